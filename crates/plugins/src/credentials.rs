//! Giving a plugin a user's credential, and taking it back.

use std::sync::Arc;

use crate::diagnostics::ChangeKind;
use crate::error::{Error, Fault};
use crate::identity::{ConnectionState, CredentialKind};
use crate::oauth::{Authorization, Flow};
use crate::placeholders::Placeholder;
use crate::plugin::Plugin;
use crate::vault::SecretKind;

const LONGEST_KEY: usize = 8192;

impl Plugin {
    /// That a server wants OAuth is known only once it has refused a request.
    pub async fn connection(&self, user: &str) -> Result<ConnectionState, Error> {
        let (kind, is_stored) = if self.takes_key() {
            let key = self.context.secrets.get::<String>(user, SecretKind::ApiKey).await;
            (CredentialKind::ApiKey, key.map(|key| key.is_some()))
        } else if let Some(flow) = self.flow().ok().filter(|flow| flow.required.is_cancelled()) {
            (CredentialKind::OAuth, flow.stored_token(user).await.map(|token| token.is_some()))
        } else {
            return Ok(ConnectionState::NotNeeded);
        };
        let is_stored = is_stored.map_err(|fault| self.context.unavailable(&fault))?;
        Ok(if is_stored { ConnectionState::Connected(kind) } else { ConnectionState::Missing(kind) })
    }

    pub async fn begin_authorization(&self, user: &str) -> Result<Authorization, Error> {
        self.flow()?.begin(user).await.map_err(|fault| self.context.unauthorized(&fault))
    }

    /// `query` is the callback's, without its `?`. It works once, and only for the user who began.
    pub async fn finish_authorization(&self, user: &str, query: &str) -> Result<(), Error> {
        let finished = self.flow()?.finish(user, query).await;
        finished.map(|()| self.forget(user)).map_err(|fault| self.context.unauthorized(&fault))
    }

    pub async fn set_api_key(&self, user: &str, key: &str) -> Result<(), Error> {
        // Copying from a web page or a file brings these along.
        let key = key.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
        if !self.takes_key() {
            return Err(self.refusal("it takes no API key from its users."));
        }
        if key.is_empty() || key.len() > LONGEST_KEY || !key.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return Err(self.refusal(&format!(
                "an API key is one line of up to {LONGEST_KEY} ASCII characters. Copy it again, with nothing around it."
            )));
        }
        let stored = self.context.secrets.put(user, SecretKind::ApiKey, &key).await;
        stored.map(|()| self.forget(user)).map_err(|fault| self.context.unauthorized(&fault))
    }

    /// Deletes the user's key or tokens, and revokes the tokens where the authorization server offers that.
    pub async fn disconnect(&self, user: &str) -> Result<(), Error> {
        let deleted = match self.flow() {
            Ok(flow) => flow.disconnect(user, || self.forget(user)).await,
            Err(_) => self.context.secrets.delete(user, SecretKind::ApiKey).await.map(|()| self.forget(user)),
        };
        deleted.map_err(|fault| self.context.unauthorized(&fault))
    }

    /// Drops the user's session, token and process. Their next request reads the vault again.
    fn forget(&self, user: &str) {
        self.slots.forget(user);
        self.context.diagnostics.announce(ChangeKind::Tools, user);
    }

    /// Acts on a change that another process has made to the vault.
    pub fn credential_changed(&self, user: &str, is_connected: bool) {
        self.flow().ok().filter(|_| is_connected && !self.takes_key()).inspect(|flow| flow.required.cancel());
        self.forget(user);
    }

    /// The same for changes of which no word came.
    pub async fn recheck_credentials(&self) {
        for slot in self.slots.of_users() {
            if !slot.account.matches_vault().await.unwrap_or(false) {
                self.forget(&slot.account.user);
            }
        }
    }

    fn takes_key(&self) -> bool {
        self.context.spec.transport.uses(Placeholder::ApiKey)
    }

    fn flow(&self) -> Result<&Arc<Flow>, Error> {
        let flow = self.context.oauth.as_ref().filter(|flow| flow.is_personal());
        flow.ok_or_else(|| self.refusal("its users do not sign in with OAuth."))
    }

    fn refusal(&self, reason: &str) -> Error {
        self.context.unauthorized(&Fault::Authorization(reason.into()))
    }
}
