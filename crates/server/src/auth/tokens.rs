//! Bearer tokens, and the single-use tokens that open a socket.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use casement_host::{Caller, Result, Subject};
use casement_protocol::{Error, ErrorCode, TokenReply, User, now_ms};
use casement_store::Store;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use moka::sync::Cache;
use serde::{Deserialize, Serialize};

const SOCKET_TOKEN_MS: i64 = 60_000;
const SOCKET_SESSION_MS: i64 = 24 * 3_600_000;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Roles {
    pub admin: bool,
    pub approver: bool,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    exp: i64,
    #[serde(flatten)]
    roles: Roles,
}

/// A caller, and the Unix millisecond at which their proof runs out.
#[derive(Clone)]
pub(crate) struct Session {
    pub caller: Caller,
    pub expires_at: i64,
}

pub struct Tokens {
    store: Store,
    encoding: EncodingKey,
    decoding: DecodingKey,
    verified: Cache<Box<str>, Session>,
}

fn refused(why: &str) -> Error {
    ErrorCode::InvalidAuthorization.because(why)
}

impl Session {
    pub fn expired() -> Error {
        refused("The token has expired. Get a new one.")
    }
}

impl Tokens {
    pub async fn open(store: &Store) -> Result<Self> {
        let key = store.signing_key("tokens").await?;
        let keys = EncodingKey::from_secret(key.as_bytes()).ok().zip(DecodingKey::from_secret(key.as_bytes()).ok());
        let (encoding, decoding) =
            keys.ok_or_else(|| ErrorCode::InternalError.because("The stored signing key is damaged."))?;
        Ok(Self { store: store.clone(), encoding, decoding, verified: Cache::new(50_000) })
    }

    pub fn issue(&self, user: &User, roles: Roles, lifetime: Duration) -> TokenReply {
        let exp = (now_ms() as u64 + lifetime.as_millis() as u64).div_ceil(1000) as i64;
        let claims = Claims { sub: user.key().into(), exp, roles };
        let token = jsonwebtoken::encode(&Header::default(), &claims, &self.encoding).expect("HMAC signs anything");
        TokenReply { token, user_id: user.id().into(), expire_time: exp }
    }

    pub(crate) fn bearer(&self, headers: &HeaderMap) -> Result<Session> {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match value {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => self.verify(token.trim()),
            _ => Err(refused("Send a token as `Authorization: Bearer …`. `casement token --user ID` makes one.")),
        }
    }

    fn verify(&self, token: &str) -> Result<Session> {
        let session = match self.verified.get(token) {
            Some(session) => session,
            None => {
                let mut validation = Validation::new(Algorithm::HS256);
                validation.validate_exp = false;
                let Claims { sub, exp, roles } = jsonwebtoken::decode::<Claims>(token, &self.decoding, &validation)
                    .map_err(|_| refused("The token is not one that this Casement issued."))?
                    .claims;
                let person = Caller::new(Subject::Person(User::from_key(&sub)));
                let caller = Caller { admin: roles.admin, approver: roles.admin || roles.approver, ..person };
                let session = Session { caller, expires_at: exp.saturating_mul(1000) };
                self.verified.insert(token.into(), session.clone());
                session
            }
        };
        if session.expires_at <= now_ms() { Err(Session::expired()) } else { Ok(session) }
    }

    /// The socket that it opens lasts no longer than `proof_expires_at`, so that one token cannot prolong another.
    pub(crate) async fn issue_single_use(&self, user: &User, proof_expires_at: i64) -> Result<TokenReply> {
        let session_ends = proof_expires_at.min(now_ms() + SOCKET_SESSION_MS);
        let expires_at = session_ends.min(now_ms() + SOCKET_TOKEN_MS);
        let token = self.store.create_socket_token(user, expires_at, session_ends).await?;
        Ok(TokenReply { token, user_id: user.id().into(), expire_time: expires_at / 1000 })
    }

    /// Accepts a bearer token, or spends a single-use one.
    pub(crate) async fn open_socket(&self, token: &str) -> Result<Session> {
        if token.contains('.') {
            return self.verify(token);
        }
        let spent = self.store.spend_socket_token(token).await?;
        let (user, expires_at) =
            spent.ok_or_else(|| refused("The token is unknown, has expired, or has been used."))?;
        Ok(Session { caller: Caller::new(Subject::Person(user)), expires_at })
    }
}
