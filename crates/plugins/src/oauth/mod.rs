//! OAuth to one plugin's server.
//!
//! rmcp speaks the protocol. Each step discovers the authorization server afresh and keeps its state in the vault, so
//! it survives a restart, and a server that has moved is noticed.

mod authorize;
mod reach;
mod records;
mod server;
mod tokens;

use std::sync::Arc;
use std::time::Duration;

use casement_apps::net::is_loopback;
use parking_lot::Mutex;
use rmcp::transport::WWWAuthenticateParams;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::authorize::Authorization;
use self::reach::Reach;
use self::records::Client;
pub(crate) use self::records::Token;
use crate::identity::{OAuth, Services};
use crate::spec::Transport;
use crate::vault::{SecretKind, Secrets};

const CLIENT_NAME: &str = "Casement";
/// The user under whom the plugin's own secrets are kept.
const PLUGIN: &str = "";
const CHALLENGES_KEPT: u64 = 10_000;

/// The client metadata document, which an authorization server fetches from `url` in place of a registration.
pub fn client_metadata(url: &Url, redirect_url: &Url) -> Value {
    json!({
        "client_id": url,
        "client_name": CLIENT_NAME,
        "application_type": application_type(redirect_url),
        "redirect_uris": [redirect_url],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    })
}

/// OpenID providers let only native clients return to loopback.
fn application_type(redirect_url: &Url) -> &'static str {
    if is_loopback(redirect_url) { "native" } else { "web" }
}

pub(crate) struct Flow {
    /// The plugin's URL without its query, which may hold a key.
    resource: Url,
    reach: Reach,
    settings: OAuth,
    services: Services,
    secrets: Arc<Secrets>,
    /// Cancelled once the server is known to want OAuth.
    pub required: CancellationToken,
    /// Each user's last `WWW-Authenticate`, and anybody's under [`PLUGIN`].
    challenges: moka::sync::Cache<String, String>,
    turned_away: Mutex<Option<Instant>>,
}

impl Flow {
    /// `None` for a plugin that cannot use OAuth.
    pub fn new(transport: &Transport, settings: &OAuth, services: &Services, secrets: &Arc<Secrets>) -> Option<Self> {
        let mut resource = transport.oauth_url()?.clone();
        resource.set_query(None);
        resource.set_fragment(None);
        let required = CancellationToken::new();
        if settings.client_id.is_some() {
            required.cancel();
        }
        Some(Self {
            reach: Reach::new(&resource, settings.private_addresses),
            resource,
            settings: settings.clone(),
            services: services.clone(),
            secrets: secrets.clone(),
            required,
            challenges: moka::sync::Cache::new(CHALLENGES_KEPT),
            turned_away: Mutex::default(),
        })
    }

    /// Whether each user has a token of their own.
    pub fn is_personal(&self) -> bool {
        !self.settings.client_credentials
    }

    fn owner<'a>(&self, user: &'a str) -> &'a str {
        if self.is_personal() { user } else { PLUGIN }
    }

    /// Learns from an earlier run that OAuth is wanted. A server that serves strangers too would
    /// not say so until one of its protected tools was called.
    pub async fn recall(&self) {
        if let Ok(Some(client)) = self.secrets.get::<Client>(PLUGIN, SecretKind::Client).await
            && client.resource == self.resource
        {
            self.required.cancel();
        }
    }

    pub fn note_challenge(&self, user: &str, challenge: String) {
        self.challenges.insert(PLUGIN.into(), challenge.clone());
        self.challenges.insert(user.into(), challenge);
    }

    fn challenge(&self, user: &str) -> Option<String> {
        self.challenges.get(user).or_else(|| self.challenges.get(PLUGIN))
    }

    /// The scopes that a challenge asks for, if it says that the token has too few.
    pub fn scopes_lacking(&self, challenge: &str) -> Option<Vec<String>> {
        let challenge = WWWAuthenticateParams::parse(challenge, &self.resource);
        let scopes = challenge.scope.iter().flat_map(|scope| scope.split_whitespace());
        challenge.is_insufficient_scope().then(|| scopes.map(Into::into).collect())
    }

    pub fn note_turned_away(&self) {
        *self.turned_away.lock() = Some(Instant::now());
    }

    /// Spares each turn of a user who has not connected a handshake that is bound to fail.
    pub fn turned_away_lately(&self, within: Duration) -> bool {
        self.turned_away.lock().is_some_and(|at| at.elapsed() < within)
    }
}
