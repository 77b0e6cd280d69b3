//! The audit log: rows are committed in groups, and sealed with a key that the database does not hold.

mod seal;
mod search;
mod verify;
mod writer;

use std::time::Duration;

use casement_protocol::{AuditDecision, AuditKind, AuditOutcome, Origin};
use ring::digest::Digest;
use tokio::sync::{mpsc, oneshot};

use self::{
    seal::{Head, Sealer},
    writer::{Job, Writer},
};
pub use self::{search::Order, verify::Verdict};
use crate::{
    Error, Result, Store,
    database::{file_error, private_file},
    sql::sql,
};

/// A row before it has a number, a time and an outcome.
#[derive(Debug, Clone)]
pub struct AuditEntry {
    pub kind: AuditKind,
    pub user: String,
    pub origin: Origin,
    pub conversation_id: String,
    pub thread_id: String,
    pub plugin_id: String,
    pub tool_name: String,
    pub template_hash: String,
    pub correlation_id: String,
    pub decision: AuditDecision,
    pub detail: String,
    pub arguments: String,
}

/// Proof that a row is durable, and the means to add its outcome.
pub struct AuditReceipt {
    seq: i64,
    digest: Digest,
}

#[derive(Clone)]
pub struct AuditLog {
    store: Store,
    sealer: Sealer,
    jobs: mpsc::UnboundedSender<Job>,
}

/// Gives a new log its head. A log that was in use and has lost its head gets one with no seal, which shows.
pub(crate) async fn create_head(store: &Store) -> Result<()> {
    if store.row(sql!("SELECT seal FROM audit_head"), |_| Ok(())).await?.is_none() {
        let empty = Head { first_seq: 1, last_seq: 0, last_at: 0, tampered: false };
        let seal = if store.audit_mark.exists() { String::new() } else { Sealer::new(&store.key).head(&empty) };
        let insert = sql!(
            "INSERT INTO audit_head VALUES (1, COALESCE((SELECT MAX(seq) FROM audit), 0), 0, 0, $1, 1)
             ON CONFLICT DO NOTHING",
            seal
        );
        store.execute(insert).await?;
    }
    private_file().open(&store.audit_mark).map(drop).map_err(file_error(&store.audit_mark))
}

impl AuditLog {
    /// Starts the task that writes, which ends when the last clone is dropped.
    pub async fn open(store: &Store) -> Result<Self> {
        let sealer = Sealer::new(&store.key);
        // Unbounded, because whoever adds a row waits for it: the queue is never longer than the calls in flight.
        let (jobs, queue) = mpsc::unbounded_channel();
        let writer = Writer { store: store.clone(), sealer: sealer.clone() };
        tokio::spawn(writer.run(queue));
        Ok(Self { store: store.clone(), sealer, jobs })
    }

    /// Returns once the row is durable.
    pub async fn append(&self, entry: AuditEntry) -> Result<AuditReceipt> {
        self.ask(|done| Job::Append(Box::new(entry), done)).await
    }

    /// Adds the outcome to a row, without waiting.
    pub fn conclude(&self, receipt: AuditReceipt, outcome: AuditOutcome, duration: Duration) {
        let _ = self.jobs.send(Job::Conclude(receipt, outcome, duration.as_millis() as i64));
    }

    /// Waits until every outcome given so far is written.
    pub async fn flush(&self) -> Result<()> {
        self.ask(Job::Flush).await
    }

    /// Removes rows older than this time, in steps that let calls through in between.
    pub async fn prune(&self, before: i64) -> Result<()> {
        let writer = Writer { store: self.store.clone(), sealer: self.sealer.clone() };
        while writer.prune_some(before).await? {}
        Ok(())
    }

    async fn ask<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job) -> Result<T> {
        let (done, answer) = oneshot::channel();
        let _ = self.jobs.send(job(done));
        answer.await.map_err(|_| Error::Audit("its writer has stopped".into()))?
    }
}
