//! Each row's seal covers its number, so a missing row leaves a gap; the head's seal covers both ends of the log.

use casement_protocol::AuditOutcome;
use ring::{
    digest::{self, Digest},
    hmac,
};

use super::AuditEntry;
use crate::{Result, sql::Cells};

#[derive(Clone)]
pub(super) struct Sealer(hmac::Key);

/// The range of rows that the log must hold.
pub(super) struct Head {
    pub first_seq: i64,
    pub last_seq: i64,
    pub last_at: i64,
    /// Set for good once a head has been found missing or altered, so that later writes cannot cover that up.
    pub tampered: bool,
}

impl AuditEntry {
    /// The text columns, in the order in which they are sealed and inserted.
    pub(super) fn cells(&self) -> [&str; 12] {
        [
            self.kind.as_str(),
            &self.user,
            self.origin.as_str(),
            &self.conversation_id,
            &self.thread_id,
            &self.plugin_id,
            &self.tool_name,
            &self.template_hash,
            &self.correlation_id,
            self.decision.as_str(),
            &self.detail,
            &self.arguments,
        ]
    }
}

pub(super) const TEXT_COLUMNS: [&str; 12] = [
    "kind",
    "actor",
    "origin",
    "conversation_id",
    "thread_id",
    "plugin_id",
    "tool_name",
    "template_hash",
    "correlation_id",
    "decision",
    "detail",
    "arguments",
];

pub(super) fn row_digest(seq: i64, at: i64, cells: [&str; 12]) -> Digest {
    let mut bytes = Vec::with_capacity(128 + cells.iter().map(|cell| cell.len()).sum::<usize>());
    bytes.extend(seq.to_be_bytes());
    bytes.extend(at.to_be_bytes());
    for cell in cells {
        bytes.extend((cell.len() as u64).to_be_bytes());
        bytes.extend(cell.as_bytes());
    }
    digest::digest(&digest::SHA256, &bytes)
}

impl Sealer {
    pub fn new(key: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()))
    }

    pub fn row(&self, digest: &Digest, ending: Option<(AuditOutcome, i64)>) -> String {
        match ending {
            Some((outcome, ms)) => {
                self.seal(&[b"row", digest.as_ref(), &ms.to_be_bytes(), outcome.as_str().as_bytes()])
            }
            None => self.seal(&[b"row", digest.as_ref()]),
        }
    }

    pub fn head(&self, head: &Head) -> String {
        let [first, last, at] = [head.first_seq, head.last_seq, head.last_at].map(i64::to_be_bytes);
        self.seal(&[b"head", &first, &last, &at, &[head.tampered.into()]])
    }

    pub fn read_head(&self, row: &Cells) -> Result<Head> {
        let mut head = Head {
            first_seq: row.int("first_seq")?,
            last_seq: row.int("last_seq")?,
            last_at: row.int("last_at")?,
            tampered: row.int("tampered")? != 0,
        };
        head.tampered |= self.head(&head) != row.text::<String>("seal")?;
        Ok(head)
    }

    fn seal(&self, parts: &[&[u8]]) -> String {
        let mut context = hmac::Context::with_key(&self.0);
        parts.iter().for_each(|part| context.update(part));
        hex::encode(&context.sign().as_ref()[..16])
    }
}
