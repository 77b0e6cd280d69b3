//! The authorization server, as discovered for one step.

use std::error::Error as _;

use casement_apps::net;
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, InMemoryStateStore, StoredCredentials,
};
use url::Url;

use super::records::{Client, Grant, Terms};
use super::{CLIENT_NAME, Flow, PLUGIN, application_type};
use crate::error::Fault;
use crate::json::shorten;
use crate::spec::origin;
use crate::vault::SecretKind;

const PRIVATE_HINT: &str = "If it is on your own network, set `oauth.private_addresses = true`.";
/// Longer paths may hold a key, as hosted servers' often do.
const LONGEST_PLAIN_PATH: usize = 16;

pub(super) struct Server {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    /// False where the endpoints are only those that 2025-03-26 says to assume.
    is_discovered: bool,
    pub credentials: InMemoryCredentialStore,
    pub states: InMemoryStateStore,
}

impl Server {
    pub fn issuer(&self) -> &str {
        self.metadata.issuer.as_deref().unwrap_or(&self.metadata.token_endpoint)
    }

    pub fn field(&self, name: &str) -> &serde_json::Value {
        self.metadata.additional_fields.get(name).unwrap_or(&serde_json::Value::Null)
    }

    /// The outcome of a token request that succeeded.
    pub async fn grant(&self, terms: Terms, wanted: Vec<String>) -> Result<Grant, Fault> {
        let credentials: Option<StoredCredentials> = self.credentials.load().await.ok().flatten();
        let grant = credentials.map(|credentials| Grant { terms, credentials, wanted });
        let unusable = || Fault::Authorization("its authorization server issued a token that cannot be sent.".into());
        grant.filter(|grant| grant.token(false).is_some()).ok_or_else(unusable)
    }
}

impl Flow {
    pub(super) async fn discover(&self, challenge: Option<&str>) -> Result<Server, Fault> {
        net::install_tls();
        // Both check each address after DNS resolution, and on redirects.
        let manager = if self.reach.private {
            AuthorizationManager::new_allowing_private_addresses(self.resource.clone()).await
        } else {
            AuthorizationManager::new(self.resource.clone()).await
        };
        let mut manager = manager.map_err(|error| self.explain(&error, []))?;
        if let Some(issuer) = &self.settings.issuer {
            manager.set_expected_issuer(issuer).map_err(|error| self.explain(&error, []))?;
            // `iss` guards against a server posing as another, and the operator has vouched for this one.
            manager.set_allow_missing_response_issuer(true);
        }
        let found = manager.resolve_metadata_from_challenge(challenge).await;
        let found = found.map_err(|error| self.explain(&error, []))?;
        let metadata = found.metadata;
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        for endpoint in endpoints.into_iter().chain(&metadata.registration_endpoint) {
            self.endpoint(endpoint)?;
        }
        let (credentials, states) = (InMemoryCredentialStore::new(), InMemoryStateStore::new());
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(credentials.clone());
        manager.set_state_store(states.clone());
        Ok(Server { manager, metadata, is_discovered: found.source.is_discovered(), credentials, states })
    }

    /// Discovers the server that `terms` were agreed with. `None` if the plugin has since moved to another.
    pub(super) async fn resume(&self, terms: &Terms, challenge: Option<String>) -> Result<Option<Server>, Fault> {
        let mut server = self.discover(challenge.as_ref().or(terms.challenge.as_ref()).map(String::as_str)).await?;
        if server.issuer() != terms.client.issuer {
            // Metadata that is missing for a moment must not cost users their tokens.
            let missing = || Fault::Authorization("its OAuth metadata cannot be found. Try again later.".into());
            return if server.is_discovered { Ok(None) } else { Err(missing()) };
        }
        self.introduce(&mut server, &terms.client)?;
        Ok(Some(server))
    }

    pub(super) fn endpoint(&self, text: &str) -> Result<Url, Fault> {
        let url = Url::parse(text).ok();
        let shown = url.as_ref().filter(|url| url.has_host()).map_or_else(|| "no web address".into(), origin);
        url.filter(|url| self.reach.allows(url)).ok_or_else(|| {
            Fault::Authorization(format!(
                "its authorization server names an endpoint ({shown}) that is not public HTTPS. {PRIVATE_HINT}"
            ))
        })
    }

    pub(super) fn secret_of<'a>(&'a self, client: &'a Client) -> Option<&'a str> {
        let is_configured = self.settings.client_id.as_ref() == Some(&client.id);
        if is_configured { self.settings.client_secret.as_deref() } else { client.secret.as_deref() }
    }

    pub(super) fn introduce(&self, server: &mut Server, client: &Client) -> Result<(), Fault> {
        let mut config = OAuthClientConfig::new(&client.id, client.redirect_url.as_str())
            .with_application_type(application_type(&client.redirect_url));
        config.client_secret = self.secret_of(client).map(Into::into);
        server.manager.configure_client(config).map_err(|error| self.explain(&error, []))
    }

    /// The configured client, else the metadata document, else a registration, which all users share. `doubted` is one
    /// that the server may have forgotten.
    pub(super) async fn client(&self, server: &mut Server, doubted: Option<&Client>) -> Result<Client, Fault> {
        let _turn = self.secrets.lock(PLUGIN, SecretKind::Client).await?;
        let known = self.secrets.get::<Client>(PLUGIN, SecretKind::Client).await?;
        let document = self.services.client_metadata_url.as_ref().map(Url::to_string);
        let document = document.filter(|_| *server.field("client_id_metadata_document_supported") == true);
        let given = self.settings.client_id.clone().or(document);
        let mut client = Client {
            resource: self.resource.clone(),
            issuer: server.issuer().into(),
            redirect_url: self.services.redirect_url.clone(),
            is_dynamic: given.is_none(),
            id: given.unwrap_or_default(),
            secret: None,
        };
        let is_pinned =
            |known: &Client| self.settings.client_id.as_ref() == Some(&known.id) && self.settings.issuer.is_none();
        match &known {
            Some(known) if is_pinned(known) && known.issuer != client.issuer => {
                return Err(Fault::Authorization(format!(
                    "it now names the authorization server {}, but `oauth.client_id` belongs to {}. If the move is \
                     intended, set `oauth.issuer`.",
                    shorten(&client.issuer, 200),
                    shorten(&known.issuer, 200),
                )));
            }
            Some(known) if client.is_dynamic && Some(known) != doubted => {
                let reused = Client { id: known.id.clone(), secret: known.secret.clone(), ..client.clone() };
                if reused == *known {
                    return Ok(reused);
                }
            }
            _ => {}
        }
        if client.is_dynamic {
            self.register(server, &mut client).await?;
        }
        if known.as_ref() != Some(&client) {
            self.secrets.put(PLUGIN, SecretKind::Client, &client).await?;
        }
        Ok(client)
    }

    async fn register(&self, server: &mut Server, client: &mut Client) -> Result<(), Fault> {
        if server.metadata.registration_endpoint.is_none() {
            return Err(Fault::Authorization(format!(
                "its authorization server does not register clients by itself. Register one with the redirect URL {}, \
                 and set `oauth.client_id`.",
                client.redirect_url
            )));
        }
        // rmcp takes the application type from the client that it was last given.
        self.introduce(server, client)?;
        // A client that is registered for some scopes may be refused others later, so it names none.
        let registered = server.manager.register_client(CLIENT_NAME, client.redirect_url.as_str(), &[]).await;
        let registered = registered.map_err(|error| match server.is_discovered {
            true => self.explain(&error, []),
            false => Fault::Authorization(
                "it asks for credentials, but publishes no OAuth metadata. If it takes a key, put that in its \
                 `headers`."
                    .into(),
            ),
        })?;
        (client.id, client.secret) = (registered.client_id, registered.client_secret);
        Ok(())
    }

    /// Words rmcp's error, without the `sent` secrets that the server may have echoed.
    pub(super) fn explain<'a>(&'a self, error: &AuthError, sent: impl IntoIterator<Item = Option<&'a str>>) -> Fault {
        let cause = error.source().map(net::root_cause);
        let text = cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        let path = Some(self.resource.path().trim_matches('/')).filter(|path| path.len() > LONGEST_PLAIN_PATH);
        let text = shorten(&net::redact(&text, sent.into_iter().chain([path]).flatten()), 600);
        let may_be_private =
            matches!(error, AuthError::AuthorizationServersUnavailable { .. }) || text.contains("is allowed for OAuth");
        let advice = if may_be_private { PRIVATE_HINT } else { "The authorization server's log may say more." };
        Fault::Authorization(format!("{}. {advice}", text.trim_end_matches('.')))
    }
}
