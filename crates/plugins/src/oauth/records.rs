//! What OAuth keeps in the vault.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use http::HeaderValue;
use oauth2::TokenResponse;
use rmcp::transport::{StoredAuthorizationState, StoredCredentials};
use serde::{Deserialize, Serialize};
use url::Url;

/// How many seconds before its end a token is renewed, and the pause after that failed.
const MARGIN: u64 = 30;

/// Casement as one authorization server knows it.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Client {
    /// A plugin's name can be given to another server, which must get nothing that was meant for this one.
    pub resource: Url,
    pub issuer: String,
    pub redirect_url: Url,
    pub id: String,
    /// Only from a dynamic registration. A configured secret stays in the configuration.
    pub secret: Option<String>,
    pub is_dynamic: bool,
}

/// What was asked of the authorization server.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Terms {
    pub client: Client,
    pub scopes: Vec<String>,
    /// It says where the server's metadata is, which cannot always be guessed.
    pub challenge: Option<String>,
}

/// An authorization that waits for its callback.
#[derive(Deserialize, Serialize)]
pub(super) struct Begun {
    pub terms: Terms,
    pub state: StoredAuthorizationState,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Grant {
    pub terms: Terms,
    pub credentials: StoredCredentials,
    /// Scopes that the server has asked for since.
    pub wanted: Vec<String>,
}

impl Grant {
    pub fn access_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.access_token().secret())
    }

    pub fn refresh_token(&self) -> Option<&str> {
        Some(self.credentials.token_response.as_ref()?.refresh_token()?.secret())
    }

    /// All that the next token should allow.
    pub fn scopes(&self) -> impl Iterator<Item = &String> {
        self.terms.scopes.iter().chain(&self.wanted)
    }

    /// `None` if it cannot stand in a header. One that cannot be renewed is used until the server refuses it.
    pub fn token(&self, is_renewable: bool) -> Option<Token> {
        let secret = self.access_token()?;
        let mut header = HeaderValue::try_from(format!("Bearer {secret}")).ok()?;
        header.set_sensitive(true);
        let life = self.credentials.token_response.as_ref()?.expires_in().map(|life| life.as_secs());
        let due = life.filter(|&life| is_renewable && life > 0).zip(self.credentials.token_received_at);
        let due = due.map_or(u64::MAX, |(life, received)| received.saturating_add(life - MARGIN.min(life / 2)));
        Some(Token { secret: secret.into(), header, due: due.into() })
    }
}

/// An access token in use.
pub(crate) struct Token {
    pub secret: String,
    pub header: HeaderValue,
    due: AtomicU64,
}

impl Token {
    pub fn is_due(&self) -> bool {
        now() >= self.due.load(Ordering::Relaxed)
    }

    pub fn postpone(&self) {
        self.due.store(now() + MARGIN, Ordering::Relaxed);
    }
}

/// Seconds since 1970, as rmcp records them.
pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
