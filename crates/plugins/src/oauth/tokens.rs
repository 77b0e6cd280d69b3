//! The life of a grant: renewed, widened and revoked.

use std::time::Duration;

use casement_apps::net;
use http::header::CONTENT_TYPE;
use rmcp::transport::{AuthError, ClientCredentialsConfig, CredentialStore};
use tokio::time::{Instant, sleep, timeout};
use url::form_urlencoded;

use super::records::{Grant, Terms, Token};
use super::{Flow, PLUGIN};
use crate::error::Fault;
use crate::vault::SecretKind;

const KEEPING_DEADLINE: Duration = Duration::from_secs(120);
const REVOCATION_DEADLINE: Duration = Duration::from_secs(10);
const SCOPES_KEPT: usize = 200;

impl Flow {
    pub(super) async fn grant(&self, user: &str) -> Result<Option<Grant>, Fault> {
        let grant = self.secrets.get::<Grant>(self.owner(user), SecretKind::Tokens).await?;
        // A token of Casement's own is worth keeping only while it is that of the configured client.
        let is_current =
            |grant: &Grant| self.is_personal() || self.settings.client_id.as_ref() == Some(&grant.terms.client.id);
        Ok(grant.filter(|grant| grant.terms.client.resource == self.resource).filter(is_current))
    }

    pub async fn stored_token(&self, user: &str) -> Result<Option<Token>, Fault> {
        Ok(self.grant(user).await?.and_then(|grant| self.token_of(&grant)))
    }

    fn token_of(&self, grant: &Grant) -> Option<Token> {
        grant.token(!self.is_personal() || grant.refresh_token().is_some())
    }

    /// A token other than `stale`. `None` means that the user has to connect.
    pub async fn renew(&self, user: &str, stale: Option<&Token>) -> Result<Option<Token>, Fault> {
        let owner = self.owner(user);
        let _turn = self.secrets.lock(owner, SecretKind::Tokens).await?;
        let grant = self.grant(user).await?;
        let stored = grant.as_ref().and_then(|grant| self.token_of(grant));
        // Another of the user's slots may have been first.
        if let Some(token) = stored.filter(|token| !token.is_due() && stale.is_none_or(|s| s.secret != token.secret)) {
            return Ok(Some(token));
        }
        let renewed = match grant {
            _ if !self.is_personal() => Some(self.obtain(grant).await?),
            Some(grant) => self.refresh(user, grant).await?,
            None => return Ok(None),
        };
        match &renewed {
            Some(grant) => self.keep(owner, grant).await?,
            None => self.secrets.delete(owner, SecretKind::Tokens).await?,
        }
        Ok(renewed.and_then(|grant| self.token_of(&grant)))
    }

    /// Waits out a short outage of the vault, since the refresh token that is stored there has been spent.
    async fn keep(&self, owner: &str, grant: &Grant) -> Result<(), Fault> {
        let give_up = Instant::now() + KEEPING_DEADLINE;
        loop {
            match self.secrets.put(owner, SecretKind::Tokens, grant).await {
                Err(_) if Instant::now() < give_up => sleep(Duration::from_secs(1)).await,
                stored => return stored,
            }
        }
    }

    /// `None` if the grant is over. A failure that may pass is an error, and costs the user nothing.
    async fn refresh(&self, user: &str, grant: Grant) -> Result<Option<Grant>, Fault> {
        if grant.refresh_token().is_none() {
            return Ok(None);
        }
        let Some(server) = self.resume(&grant.terms, self.challenges.get(user)).await? else { return Ok(None) };
        let refreshed = async {
            server.credentials.save(grant.credentials.clone()).await?;
            server.manager.refresh_token().await
        };
        let is_about_client = |text: &str| text.contains("invalid_client") || text.contains("unauthorized_client");
        match refreshed.await {
            Ok(_) => server.grant(grant.terms, grant.wanted).await.map(Some),
            Err(AuthError::TokenRefreshRejected(_) | AuthError::AuthorizationRequired) => Ok(None),
            // A mistyped `oauth.client_secret` gives the same answer, and must not disconnect everybody.
            Err(AuthError::TokenRefreshFailed(text))
                if is_about_client(&text) && self.settings.client_id.as_ref() != Some(&grant.terms.client.id) =>
            {
                Ok(None)
            }
            Err(error) => Err(self.explain(&error, [grant.refresh_token(), self.secret_of(&grant.terms.client)])),
        }
    }

    /// The client credentials grant.
    async fn obtain(&self, earlier: Option<Grant>) -> Result<Grant, Fault> {
        let challenge = self.challenge(PLUGIN).or_else(|| earlier.as_ref()?.terms.challenge.clone());
        let mut server = self.discover(challenge.as_deref()).await?;
        let client = self.client(&mut server, None).await?;
        let mut scopes = self.scopes(&server, earlier.as_ref()).await;
        scopes.retain(|scope| scope != "offline_access");
        let secret = self.secret_of(&client);
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: client.id.clone(),
            client_secret: secret.unwrap_or_default().into(),
            scopes: scopes.clone(),
            resource: Some(self.resource.to_string()),
        };
        let obtained = async {
            server.manager.validate_client_credentials_metadata(&config)?;
            server.manager.configure_client_credentials(&config)?;
            server.manager.exchange_client_credentials(&config).await
        };
        obtained.await.map_err(|error| self.explain(&error, [secret]))?;
        server.grant(Terms { client, scopes, challenge }, Vec::new()).await
    }

    /// Notes scopes for the next authorization. False if the last one already asked for them all.
    pub async fn want(&self, user: &str, mut scopes: Vec<String>) -> Result<bool, Fault> {
        let _turn = self.secrets.lock(self.owner(user), SecretKind::Tokens).await?;
        let Some(mut grant) = self.grant(user).await? else { return Ok(true) };
        scopes.retain(|scope| !grant.terms.scopes.contains(scope));
        if scopes.is_empty() {
            return Ok(false);
        }
        scopes.retain(|scope| !grant.wanted.contains(scope));
        scopes.truncate(SCOPES_KEPT.saturating_sub(grant.scopes().count()));
        if !scopes.is_empty() {
            grant.wanted.extend(scopes);
            self.secrets.put(self.owner(user), SecretKind::Tokens, &grant).await?;
        }
        Ok(true)
    }

    /// Deletes the user's tokens, runs `deleted`, and then asks the authorization server to revoke them.
    pub async fn disconnect(&self, user: &str, deleted: impl FnOnce()) -> Result<(), Fault> {
        self.secrets.delete(user, SecretKind::Authorizations).await?;
        let turn = self.secrets.lock(user, SecretKind::Tokens).await?;
        let grant = self.grant(user).await?;
        self.secrets.delete(user, SecretKind::Tokens).await?;
        drop(turn);
        deleted();
        if let Some(grant) = grant {
            let revoked = timeout(REVOCATION_DEADLINE, self.revoke(&grant)).await;
            if let Err(fault) = revoked.unwrap_or(Err(Fault::Timeout(REVOCATION_DEADLINE))) {
                tracing::warn!("A user's tokens are deleted but may still be valid, since their plugin {fault}");
            }
        }
        Ok(())
    }

    /// RFC 7009, which rmcp lacks.
    async fn revoke(&self, grant: &Grant) -> Result<(), Fault> {
        let Some(server) = self.resume(&grant.terms, None).await? else { return Ok(()) };
        let Some(endpoint) = server.field("revocation_endpoint").as_str() else { return Ok(()) };
        let endpoint = self.endpoint(endpoint)?;
        let failed = |error: reqwest::Error| Fault::Authorization(format!("revoking failed: {}.", error.without_url()));
        let mut http = net::client_for(&endpoint);
        if let Some(name) = endpoint.domain() {
            http = http.resolve_to_addrs(name, &self.reach.resolve(name).await);
        }
        let http = http.build().map_err(failed)?;

        let client = &grant.terms.client;
        let methods = server.field("token_endpoint_auth_methods_supported").as_array();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        for (kind, token) in [("refresh_token", grant.refresh_token()), ("access_token", grant.access_token())] {
            let Some(token) = token else { continue };
            let mut post = http.post(endpoint.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            let mut fields = vec![("token", token), ("token_type_hint", kind), ("client_id", &client.id)];
            match self.secret_of(client) {
                Some(secret) if takes_basic => post = post.basic_auth(encoded(&client.id), Some(encoded(secret))),
                secret => fields.extend(secret.map(|secret| ("client_secret", secret))),
            }
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
            post.body(form).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;
        }
        Ok(())
    }
}
