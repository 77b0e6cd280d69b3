//! Bearer tokens, ours and other issuers', and the single-use tokens that open a socket.

use axum::http::{HeaderMap, header};
use casement_host::Result;
use casement_protocol::{Empty, ErrorCode, TokenReply, User, now_ms};
use jsonwebtoken::Algorithm;

use super::proof::{Proof, Roles, Session, refused};
use crate::Server;

const SOCKET_TOKEN_MS: i64 = 60_000;
const SOCKET_SESSION_MS: i64 = 24 * 3_600_000;

impl Server {
    pub(crate) async fn bearer(&self, headers: &HeaderMap) -> Result<Session> {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match value {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => self.verify(token.trim()).await,
            _ => Err(refused("Send a token as `Authorization: Bearer …`. `casement token --user ID` makes one.")),
        }
    }

    async fn verify(&self, token: &str) -> Result<Session> {
        let keys = self.keyring.keys();
        if let Some(session) = keys.verified.get(token) {
            return self.check_session(&session).map(|()| session);
        }
        let session = self.verify_afresh(token).await?;
        keys.verified.insert(token.into(), session.clone());
        Ok(session)
    }

    async fn verify_afresh(&self, token: &str) -> Result<Session> {
        let foreign = jsonwebtoken::decode_header(token).is_ok_and(|header| header.alg != Algorithm::HS256);
        self.admit(if foreign {
            Box::pin(self.read_foreign_token(token)).await?
        } else {
            self.keyring.keys().read(token)?
        })
    }

    fn admit(&self, proof: Proof) -> Result<Session> {
        // Taking a tenant out of the configuration cuts off the tokens that its users already have.
        if let Some(tenant) = User::from_key(&proof.user).tenant() {
            let credentials = self.credentials.iter().map(|credential| &credential.tenant);
            if !credentials.chain(self.issuers.iter().map(|issuer| &issuer.tenant)).any(|known| **known == *tenant) {
                return Err(refused("The token belongs to a tenant that is no longer configured."));
            }
        }
        let session = Session::from(proof);
        self.check_session(&session).map(|()| session)
    }

    pub(crate) fn check_session(&self, session: &Session) -> Result<()> {
        session.proof.as_ref().map_or(Ok(()), |proof| self.keyring.keys().check(proof))
    }

    /// The socket that it opens ends with the caller's own token, so that one token cannot prolong another.
    pub(crate) async fn issue_single_use(&self, session: &Session) -> Result<TokenReply> {
        let (user, now) = (session.caller.user()?, now_ms());
        self.host.check_rate(user)?;
        let own = Proof {
            user: user.key().into(),
            roles: Roles { groups: session.caller.groups.clone(), ..Roles::default() },
            issued_at: now,
            expires_at: now + SOCKET_SESSION_MS,
            token_id: uuid::Uuid::new_v4().to_string(),
        };
        let proof = session.proof.as_deref().unwrap_or(&own);
        let expires_at = proof.expires_at.min(now + SOCKET_TOKEN_MS);
        let token = self.host.store().create_socket_token(&serde_json::json!(proof).to_string(), expires_at).await?;
        Ok(TokenReply { token, user_id: user.id().into(), expire_time: expires_at / 1000 })
    }

    /// Accepts a bearer token, or spends a single-use one.
    pub(crate) async fn open_socket(&self, token: &str) -> Result<Session> {
        if token.contains('.') {
            // A socket shows its token only once, so remembering the verdict would only take memory.
            return self.verify_afresh(token).await;
        }
        let proof =
            self.host.store().spend_socket_token(token).await?.and_then(|proof| serde_json::from_str(&proof).ok());
        self.admit(proof.ok_or_else(|| refused("The token is unknown, has expired, or has been used."))?)
    }

    pub(crate) async fn sign_out(&self, session: &Session) -> Result<Empty> {
        let proof = session
            .proof
            .as_ref()
            .ok_or_else(|| ErrorCode::InvalidAction.because("Only a token can be signed out."))?;
        self.keyring.revoke_token(proof).await?;
        casement_host::audit_access(self.host.audit_log(), &proof.user, "", "signed out").await?;
        Ok(Empty {})
    }
}
