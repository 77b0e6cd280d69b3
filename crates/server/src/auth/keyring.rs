//! Casement's own signing keys, and which tokens have been revoked.

use std::{collections::HashMap, sync::Arc, time::Duration};

use casement_host::Result;
use casement_protocol::{TokenReply, User, now_ms};
use casement_store::Store;
use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, Header, Validation,
    jwk::{Jwk, JwkSet, PublicKeyUse, ThumbprintHash},
};
use moka::sync::Cache;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Mutex, watch};

use super::proof::{Proof, Roles, Session, refused, token_id};

const TOKEN_KEY: &str = "tokens";
const ASSERTION_KEY: &str = "assertions";
const EVERYONE: &str = "everyone";
const ASSERTION_SECONDS: i64 = 300;

/// How often a server looks for changes that another process made.
const POLL: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct Keyring {
    store: Store,
    keys: watch::Sender<Arc<Keys>>,
    /// Keeps a slow reading from replacing a later one, which would bring a revoked token back.
    refreshing: Arc<Mutex<()>>,
}

/// The keys and revocations at one moment, with what has been worked out from them.
pub(super) struct Keys {
    version: i64,
    encoding: EncodingKey,
    decoding: DecodingKey,
    assertion_key: EncodingKey,
    public_key: Jwk,
    revocations: HashMap<String, i64>,
    assertions: Cache<(String, String), String>,
    /// Tokens that were good when they were last looked at, but may have expired.
    pub verified: Cache<Box<str>, Session>,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    exp: i64,
    /// `iat` in milliseconds, so that a token made just after a revocation is told from one made just before.
    issued: i64,
    #[serde(flatten)]
    roles: Roles,
}

impl Keyring {
    /// After this long, every running server knows of a change.
    pub const SPREADS_WITHIN: Duration = POLL.saturating_mul(2);

    pub async fn open(store: &Store) -> Result<Self> {
        let keys = watch::Sender::new(Arc::new(Keys::load(store).await?));
        Ok(Self { store: store.clone(), keys, refreshing: Arc::default() })
    }

    pub fn issue(&self, user: &User, roles: Roles, lifetime: Duration) -> TokenReply {
        let issued = now_ms();
        let exp = (issued as u64 + lifetime.as_millis() as u64).div_ceil(1000) as i64;
        let claims = Claims { sub: user.key().into(), exp, issued, roles };
        let token =
            jsonwebtoken::encode(&Header::default(), &claims, &self.keys().encoding).expect("HMAC signs anything");
        TokenReply { token, user_id: user.id().into(), expire_time: exp }
    }

    /// Tells a plugin who is calling, in a way that it can check against [`Keyring::public_keys`].
    pub fn assertion(&self, issuer: &str, user: &str, plugin_id: &str) -> String {
        let keys = self.keys();
        keys.assertions.get_with((user.into(), plugin_id.into()), || {
            let now = now_ms() / 1000;
            let claims =
                json!({ "iss": issuer, "aud": plugin_id, "sub": user, "iat": now, "exp": now + ASSERTION_SECONDS });
            let header = Header { kid: keys.public_key.common.key_id.clone(), ..Header::new(Algorithm::ES256) };
            jsonwebtoken::encode(&header, &claims, &keys.assertion_key).expect("the key was checked when it was loaded")
        })
    }

    pub(crate) fn public_keys(&self) -> JwkSet {
        JwkSet { keys: vec![self.keys().public_key.clone()] }
    }

    /// Refuses every token that the user has now, whoever issued it.
    pub async fn revoke_user(&self, user: &User) -> Result<()> {
        self.revoke(&format!("user:{}", user.key()), i64::MAX, &[]).await
    }

    /// Replaces the keys, and refuses every token that anyone has now.
    pub async fn rotate(&self) -> Result<()> {
        self.revoke(EVERYONE, i64::MAX, &[TOKEN_KEY, ASSERTION_KEY]).await
    }

    pub(crate) async fn revoke_token(&self, proof: &Proof) -> Result<()> {
        self.revoke(&format!("token:{}", proof.token_id), proof.expires_at, &[]).await
    }

    async fn revoke(&self, subject: &str, expires_at: i64, discarded_keys: &[&str]) -> Result<()> {
        self.store.revoke(subject, expires_at, discarded_keys).await?;
        Ok(self.refresh().await?)
    }

    /// Picks up revocations and rotations made elsewhere, for as long as it is polled.
    pub(crate) async fn follow(&self) {
        loop {
            tokio::time::sleep(POLL).await;
            let _ = self.refresh().await;
        }
    }

    async fn refresh(&self) -> casement_store::Result<()> {
        let _alone = self.refreshing.lock().await;
        if self.store.access_version().await? != self.keys().version {
            self.keys.send_replace(Arc::new(Keys::load(&self.store).await?));
        }
        Ok(())
    }

    pub(super) fn keys(&self) -> Arc<Keys> {
        self.keys.borrow().clone()
    }

    /// Resolves, with the reason, once a proof has expired or been revoked.
    pub(crate) async fn lapse(&self, proof: &Proof) -> casement_protocol::Error {
        let mut keys = self.keys.subscribe();
        loop {
            if let Err(error) = keys.borrow_and_update().check(proof) {
                return error;
            }
            let left = Duration::from_millis((proof.expires_at - now_ms()).max(1) as u64);
            let _ = tokio::time::timeout(left, keys.changed()).await;
        }
    }
}

impl Keys {
    async fn load(store: &Store) -> casement_store::Result<Self> {
        // Read first: if a change lands meanwhile, the version is behind and the next poll loads again.
        let version = store.access_version().await?;
        let secret = store.signing_key(TOKEN_KEY).await?;
        let pkcs8 = store.signing_key_or(ASSERTION_KEY, generate_key_pair).await?;
        let revocations = store.revocations().await?;
        let read = || {
            let assertion_key = EncodingKey::from_ec_der(&hex::decode(pkcs8).ok()?);
            let mut public_key = Jwk::from_encoding_key(&assertion_key, Algorithm::ES256).ok()?;
            public_key.common.key_id = Some(public_key.thumbprint(ThumbprintHash::SHA256).ok()?);
            public_key.common.public_key_use = Some(PublicKeyUse::Signature);
            Some(Self {
                version,
                encoding: EncodingKey::from_secret(secret.as_bytes()).ok()?,
                decoding: DecodingKey::from_secret(secret.as_bytes()).ok()?,
                assertion_key,
                public_key,
                revocations,
                assertions: Cache::builder().max_capacity(50_000).time_to_live(Duration::from_secs(60)).build(),
                verified: Cache::builder().max_capacity(50_000).time_to_live(Duration::from_secs(60)).build(),
            })
        };
        read().ok_or_else(|| casement_store::Error::Unsuitable("a stored signing key is damaged".into()))
    }

    /// Reads a token that Casement issued.
    pub fn read(&self, token: &str) -> Result<Proof> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.validate_exp = false;
        let decoded = jsonwebtoken::decode::<Claims>(token, &self.decoding, &validation);
        let Claims { sub, exp, issued, roles } =
            decoded.map_err(|_| refused("The token is not one that this Casement issued."))?.claims;
        Ok(Proof {
            user: sub,
            roles,
            issued_at: issued,
            expires_at: exp.saturating_mul(1000),
            token_id: token_id(token),
        })
    }

    pub fn check(&self, proof: &Proof) -> Result<()> {
        if proof.expires_at <= now_ms() {
            return Err(refused("The token has expired. Get a new one."));
        }
        let before = |subject: &str| self.revocations.get(subject).is_some_and(|&at| proof.issued_at <= at);
        let revoked = || {
            before(EVERYONE)
                || before(&format!("user:{}", proof.user))
                || self.revocations.contains_key(&format!("token:{}", proof.token_id))
        };
        if !self.revocations.is_empty() && revoked() {
            Err(refused("The token has been revoked. Sign in again."))
        } else {
            Ok(())
        }
    }
}

fn generate_key_pair() -> String {
    let pair = EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &ring::rand::SystemRandom::new());
    hex::encode(pair.expect("the system has a random source"))
}
