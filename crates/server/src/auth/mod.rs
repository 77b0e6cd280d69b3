//! Establishing who is calling.

mod issuers;
mod keyring;
pub(crate) mod open_id;
mod proof;
mod tc3;
mod tokens;

use std::sync::Arc;

use casement_host::{Caller, Result, Subject};
use casement_protocol::{ErrorCode, User};
use casement_store::sha256;
use serde::Deserialize;

pub use self::{
    issuers::{ClaimRules, Issuer},
    keyring::Keyring,
    open_id::SignIn,
    proof::Roles,
};
pub(crate) use self::{proof::Session, tc3::verify_signature};
use crate::replies;

/// What an integrator's backend proves itself with. Its users belong to its tenant.
#[derive(Clone)]
pub struct Credential {
    pub tenant: Arc<str>,
    pub secret_id: String,
    pub secret_key: String,
    pub app_key: Option<String>,
    /// The groups that all of its users are in.
    pub groups: Arc<[String]>,
}

/// The fields by which any ADP request may say whom it is for.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Who {
    app_key: Option<String>,
    user_id: Option<String>,
    visitor_id: Option<String>,
}

impl Who {
    pub fn app_key(&self) -> Option<&str> {
        self.app_key.as_deref().filter(|key| !key.is_empty())
    }

    fn user_id(&self) -> Option<&str> {
        [&self.user_id, &self.visitor_id].into_iter().filter_map(Option::as_deref).find(|id| !id.is_empty())
    }
}

impl Credential {
    pub(crate) fn has_app_key(&self, key: &str) -> bool {
        // Comparing digests reveals nothing about the key through timing.
        self.app_key.as_deref().is_some_and(|own| sha256(own.as_bytes()) == sha256(key.as_bytes()))
    }

    pub(crate) fn caller(&self, who: &Who) -> Result<Caller> {
        if who.app_key().is_some_and(|key| !self.has_app_key(key)) {
            return Err(ErrorCode::UnauthorizedOperation.because("That `AppKey` does not belong to this credential."));
        }
        let user = who.user_id().map(|id| User::new(Some(&self.tenant), id)).transpose();
        let user =
            user.map_err(|error| ErrorCode::InvalidParameter.because(format!("`UserId` is not valid: {error}.")))?;
        Ok(Caller {
            groups: self.groups.clone(),
            ..Caller::new(Subject::Backend { tenant: self.tenant.clone(), user })
        })
    }
}

/// With a token the user is the token's, and a request that names another is refused.
pub(crate) fn check_named_user(caller: &Caller, body: &[u8]) -> Result<()> {
    let names_one = [&b"\"UserId\""[..], b"\"VisitorId\""].iter().any(|key| memchr::memmem::find(body, key).is_some());
    if names_one
        && replies::parse::<Who>(body)?.user_id().is_some_and(|id| !caller.user().is_ok_and(|user| user.id() == id))
    {
        return Err(ErrorCode::UnauthorizedOperation.because("`UserId` is not the user of this token."));
    }
    Ok(())
}
