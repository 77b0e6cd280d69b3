//! Verifies signed tokens against keys that their issuer publishes.

use std::{
    sync::{PoisonError, RwLock},
    time::Duration,
};

use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation, errors::ErrorKind};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use url::Position;
pub use url::Url;

use crate::net;

const KEY_LIFETIME: Duration = Duration::from_secs(300);
/// Anyone can send a token that names an unknown key, so this is all that they can make us ask of the issuer.
const FETCH_INTERVAL: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const CLOCK_SKEW_SECONDS: u64 = 60;

/// Why a token was not accepted. Neither message holds any part of the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Nothing is known about the token, and trying again may work.
    #[error("cannot fetch the keys at {url}: {cause}")]
    KeysUnreachable {
        /// Without its credentials or query.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// The token is at fault.
    #[error("the token was refused: {0}")]
    Refused(String),
}

/// What was given to [`Trust::host`] cannot be a host's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("give the host's public URL with its scheme and no query or fragment, such as http://127.0.0.1:7340")]
pub struct NotAPublicUrl;

/// A host whose word a server takes for who is calling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trust {
    /// What its tokens carry as `iss`: its public URL without a last slash.
    pub issuer: String,
    /// Where this server can reach its keys.
    pub jwks_url: Url,
}

impl Trust {
    /// The Casement at this public URL.
    ///
    /// # Errors
    ///
    /// If `url` is not an HTTP or HTTPS URL, or has a query or a fragment, as a sign-in link does.
    pub fn host(url: &str) -> Result<Self, NotAPublicUrl> {
        // `localhost:7340` parses too, with `localhost` as its scheme.
        let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && url[Position::AfterPath..].is_empty();
        let url = Url::parse(url).ok().filter(is_plain).ok_or(NotAPublicUrl)?;
        let issuer = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { jwks_url: format!("{issuer}/.well-known/jwks.json").parse().map_err(|_| NotAPublicUrl)?, issuer })
    }
}

/// The public keys at one JWKS address, fetched when first needed and again when they are old or a token names another.
pub struct KeySet {
    url: Url,
    lifetime: Duration,
    /// With when their fetch began. Apart from `last_fetch`, so that a known key never waits for the network.
    keys: RwLock<Option<(Instant, Vec<Key>)>>,
    last_fetch: Mutex<LastFetch>,
}

#[derive(Default)]
struct LastFetch {
    began: Option<Instant>,
    /// Holds for everyone who asked before this moment. A fetch whose caller gave up leaves none.
    outcome: Option<(Instant, Result<(), Error>)>,
}

struct Key {
    id: Option<String>,
    algorithm: Option<Value>,
    public: DecodingKey,
}

impl KeySet {
    /// Fetches nothing yet.
    pub fn new(jwks_url: Url) -> Self {
        Self { url: jwks_url, lifetime: KEY_LIFETIME, keys: RwLock::default(), last_fetch: Mutex::default() }
    }

    /// How long keys are kept, which is how long a withdrawn one may still be accepted. The default is five minutes.
    #[must_use]
    pub fn with_lifetime(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }

    /// The claims of a JWT, if one of the keys signed it, its `iss` and `aud` are these, and its `exp` has not passed.
    ///
    /// # Errors
    ///
    /// If the token fails any of that, or the keys cannot be fetched.
    pub async fn verify<C: DeserializeOwned>(&self, token: &str, issuer: &str, audience: &str) -> Result<C, Error> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("it is not a signed JWT"))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(refused("it is signed with a shared secret, not a published key"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        rules.set_issuer(&[issuer]);
        rules.set_audience(&[audience]);
        rules.validate_nbf = true;
        // The issuer's clock may run ahead, which matters for `nbf`. The second line takes the grace back from `exp`.
        rules.leeway = CLOCK_SKEW_SECONDS;
        rules.reject_tokens_expiring_in_less_than = CLOCK_SKEW_SECONDS;

        let asked = Instant::now();
        let judge = |max_age| self.judge(token, &header, &rules, max_age);
        if let Some(verdict) = judge(self.lifetime) {
            return verdict;
        }
        let mut last_fetch = self.last_fetch.lock().await;
        // Whoever held the lock may have brought the key.
        if let Some(verdict) = judge(self.lifetime) {
            return verdict;
        }
        self.refresh(&mut last_fetch, asked).await?;
        judge(Duration::MAX).unwrap_or_else(|| Err(refused("none of the issuer's keys signed it")))
    }

    /// Fetches the keys now, to see whether any token could be verified with them.
    ///
    /// # Errors
    ///
    /// If they cannot be fetched, or none is a public key for signatures.
    pub async fn check(&self) -> Result<(), Error> {
        let keys = self.fetch().await.map_err(|cause| self.unreachable(cause))?;
        let is_usable = keys.iter().any(|key| key.public.family() != AlgorithmFamily::Hmac);
        if is_usable { Ok(()) } else { Err(self.unreachable("it lists no public key for signatures".into())) }
    }

    /// `None` if newer keys might tell.
    fn judge<C: DeserializeOwned>(
        &self,
        token: &str,
        header: &Header,
        rules: &Validation,
        max_age: Duration,
    ) -> Option<Result<C, Error>> {
        let cached = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        let (_, keys) = cached.as_ref().filter(|(fetched, _)| fetched.elapsed() < max_age)?;
        keys.iter().filter(|key| key.suits(header)).find_map(|key| {
            match jsonwebtoken::decode(token, &key.public, rules) {
                Ok(verified) => Some(Ok(verified.claims)),
                // A token that names no key may be from the next one.
                Err(error) if header.kid.is_none() && is_another_key(error.kind()) => None,
                Err(error) => Some(Err(refusal(error.kind()))),
            }
        })
    }

    /// Callers that queue up share the first fetch that begins after they asked, since an earlier one could have missed
    /// a new key. They share a failure that came while they waited, too, so that timeouts do not add up.
    async fn refresh(&self, last: &mut LastFetch, asked: Instant) -> Result<(), Error> {
        if let Some((_, outcome)) = last.outcome.as_ref().filter(|(time, _)| *time > asked) {
            return outcome.clone();
        }
        if let Some(previous) = last.began {
            tokio::time::sleep_until(previous + FETCH_INTERVAL).await;
        }
        let began = *last.began.insert(Instant::now());
        let (time, outcome) = match self.fetch().await {
            Ok(keys) => {
                *self.keys.write().unwrap_or_else(PoisonError::into_inner) = Some((began, keys));
                (began, Ok(()))
            }
            Err(cause) => (Instant::now(), Err(self.unreachable(cause))),
        };
        last.outcome = Some((time, outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<Vec<Key>, String> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }

        let cause = |error: reqwest::Error| net::root_cause(&error.without_url());
        let client = net::client_for(&self.url).timeout(FETCH_TIMEOUT).build().map_err(cause)?;
        let response = client.get(self.url.clone()).send().await.map_err(cause)?;
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()));
        }
        let document: Document = net::json(response, "a JSON Web Key Set").await?;
        Ok(document.keys.iter().filter_map(Key::from_jwk).collect())
    }

    fn unreachable(&self, cause: String) -> Error {
        Error::KeysUnreachable { url: net::without_secrets(&self.url), cause }
    }
}

impl std::fmt::Debug for KeySet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("KeySet").finish_non_exhaustive()
    }
}

impl Key {
    /// Issuers also publish encryption keys and kinds that we do not know. Those are skipped.
    fn from_jwk(jwk: &Value) -> Option<Self> {
        if jwk["use"].as_str().is_some_and(|purpose| purpose != "sig") {
            return None;
        }
        let public = DecodingKey::from_jwk(&Deserialize::deserialize(jwk).ok()?).ok()?;
        let algorithm = Some(jwk["alg"].clone()).filter(Value::is_string);
        Some(Self { id: jwk["kid"].as_str().map(str::to_owned), algorithm, public })
    }

    fn suits(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.public.family() == header.alg.family()
            && self.algorithm.as_ref().is_none_or(|only| *only == serde_json::json!(header.alg))
    }
}

fn is_another_key(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::InvalidSignature | ErrorKind::InvalidEcdsaKey)
}

fn refused(reason: impl Into<String>) -> Error {
    Error::Refused(reason.into())
}

fn refusal(kind: &ErrorKind) -> Error {
    match kind {
        ErrorKind::InvalidSignature => refused("its signature is wrong"),
        ErrorKind::ExpiredSignature => refused("it has expired"),
        ErrorKind::ImmatureSignature => refused("it is not valid yet; check both clocks"),
        ErrorKind::InvalidIssuer => refused("it is from another issuer (iss)"),
        ErrorKind::InvalidAudience => refused("it is meant for another audience (aud)"),
        ErrorKind::MissingRequiredClaim(claim) => refused(format!("it has no {claim} claim")),
        _ => refused("it is malformed, or lacks a claim"),
    }
}
