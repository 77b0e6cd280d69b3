//! People whom another issuer vouches for.

use std::sync::Arc;

use casement_apps::identity::{self, KeySet};
use casement_host::Result;
use casement_protocol::{Error, ErrorCode, User};
use serde_json::Value;

use super::proof::{Proof, Roles, refused, token_id};
use crate::Server;

/// An integrator's own token service. Its users belong to its tenant.
pub struct Issuer {
    pub tenant: Arc<str>,
    pub issuer: String,
    pub audience: String,
    pub keys: KeySet,
    /// Its users are in all of these or, with a groups claim, in those of them that the claim names.
    pub groups: Vec<String>,
    pub rules: ClaimRules,
}

/// How a user and their groups are read from claims.
pub struct ClaimRules {
    pub user_claim: String,
    pub groups_claim: Option<String>,
}

impl ClaimRules {
    pub(super) fn user(&self, claims: &Value, tenant: Option<&str>) -> Result<User> {
        let name = &self.user_claim;
        // Many providers let anyone enter any address.
        if name == "email" && !matches!(&claims["email_verified"], verified if verified == true || verified == "true") {
            return Err(refused("The provider has not verified this email address."));
        }
        let id = match claim(claims, name) {
            Value::String(id) => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => return Err(refused(format!("The token has no claim `{name}` to name its user. Check `user_claim`."))),
        };
        User::new(tenant, &id).map_err(|error| refused(format!("The claim `{name}` cannot name a user: {error}.")))
    }

    pub(super) fn groups<'a>(&self, claims: &'a Value) -> Vec<&'a str> {
        match self.groups_claim.as_ref().map(|name| claim(claims, name)) {
            Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
            Some(Value::String(group)) => vec![group],
            _ => vec![],
        }
    }
}

/// A claim's name may hold dots, as a URL does, or be a path, as `realm_access.roles` is.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, step| &value[step]))
}

pub(super) fn not_verified(error: identity::Error) -> Error {
    match error {
        identity::Error::Refused(why) => refused(format!("The token was refused: {why}.")),
        unreachable => {
            tracing::warn!("{unreachable}");
            ErrorCode::FailedOperation.because("The keys of the token's issuer cannot be fetched. Try again.")
        }
    }
}

impl Server {
    pub(super) async fn read_foreign_token(&self, token: &str) -> Result<Proof> {
        // Unverified, and used only to choose whose keys must verify it.
        let stated: Value = jsonwebtoken::dangerous::insecure_decode_claims(token).unwrap_or_default();
        let issuer = self.issuers.iter().find(|issuer| stated["iss"] == issuer.issuer);
        let issuer =
            issuer.ok_or_else(|| refused("The token is not from this Casement or one of its `[[issuers]]`."))?;
        let claims: Value = issuer.keys.verify(token, &issuer.issuer, &issuer.audience).await.map_err(not_verified)?;
        let time = |name: &str| {
            let missing = || refused(format!("The token has no `{name}`, without which it could not be revoked."));
            claims[name].as_f64().map(|seconds| (seconds * 1000.0) as i64).ok_or_else(missing)
        };
        let claimed = issuer.rules.groups(&claims);
        let granted = |group: &&String| issuer.rules.groups_claim.is_none() || claimed.contains(&group.as_str());
        Ok(Proof {
            user: issuer.rules.user(&claims, Some(&issuer.tenant))?.key().into(),
            roles: Roles { groups: issuer.groups.iter().filter(granted).cloned().collect(), ..Roles::default() },
            issued_at: time("iat")?,
            expires_at: time("exp")?,
            token_id: token_id(token),
        })
    }
}
