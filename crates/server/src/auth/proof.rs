//! What a token establishes.

use std::sync::Arc;

use casement_host::{Caller, Subject};
use casement_protocol::{Error, ErrorCode, User};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Roles {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub admin: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approver: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub groups: Arc<[String]>,
}

/// Times are Unix milliseconds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Proof {
    pub user: String,
    pub roles: Roles,
    pub issued_at: i64,
    pub expires_at: i64,
    /// Names the token, so that it can be revoked alone.
    pub token_id: String,
}

/// A caller, with the token that they showed unless they are a backend.
#[derive(Clone)]
pub(crate) struct Session {
    pub caller: Caller,
    pub proof: Option<Arc<Proof>>,
}

impl From<Proof> for Session {
    fn from(proof: Proof) -> Self {
        let Roles { admin, approver, groups } = proof.roles.clone();
        let person = Caller::new(Subject::Person(User::from_key(&proof.user)));
        Self { caller: Caller { admin, approver: admin || approver, groups, ..person }, proof: Some(Arc::new(proof)) }
    }
}

pub(super) fn refused(why: impl Into<String>) -> Error {
    ErrorCode::InvalidAuthorization.because(why)
}

/// Leaves out the signature, of which one token can have several valid spellings.
pub(super) fn token_id(token: &str) -> String {
    let signed = token.rsplit_once('.').map_or(token, |(signed, _)| signed);
    super::sha256(signed.as_bytes())
}
