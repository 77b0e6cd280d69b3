//! The labels of View origins, and the tickets in View URLs.

use casement_host::Result;
use casement_protocol::{Error, ErrorCode, User};
use casement_store::sha256;
use ring::hmac;

const HOUR_MS: i64 = 3_600_000;

pub(super) struct Signer(hmac::Key);

pub(super) struct Ticket<'a> {
    pub template_hash: &'a str,
    policy_hash: &'a str,
}

fn stale() -> Error {
    ErrorCode::ResourceNotFound.because("This View's address has expired. Reload the page.")
}

impl Signer {
    pub fn new(key: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()))
    }

    pub fn label(&self, user: &User, plugin_id: &str, policy: &str) -> String {
        let tag =
            hmac::sign(&self.0, serde_json::json!(["label", user.key(), plugin_id, policy]).to_string().as_bytes());
        format!("v{}", hex::encode(&tag.as_ref()[..16]))
    }

    /// Lets one template load, under one policy, on the origin with this label or on an opaque one.
    /// It is the same throughout an hour, so that browsers can cache the document, and lasts one hour more.
    pub fn ticket(&self, template_hash: &str, label: Option<&str>, policy: &str, now: i64) -> String {
        let claims = format!("{template_hash}.{}.{}", short_hash(policy), now / HOUR_MS + 2);
        format!("{claims}.{}", hex::encode(hmac::sign(&self.0, signed(&claims, label).as_bytes())))
    }

    pub fn read<'a>(&self, ticket: &'a str, label: Option<&str>, now: i64) -> Result<Ticket<'a>> {
        let read = || {
            let (claims, tag) = ticket.rsplit_once('.')?;
            hmac::verify(&self.0, signed(claims, label).as_bytes(), &hex::decode(tag).ok()?).ok()?;
            let [template_hash, policy_hash, last_hour] = claims.split('.').collect::<Vec<_>>()[..] else {
                return None;
            };
            (now / HOUR_MS < last_hour.parse().ok()?).then_some(Ticket { template_hash, policy_hash })
        };
        read().ok_or_else(stale)
    }
}

impl Ticket<'_> {
    /// After the operator changes a policy, an origin that was made for the old one must not serve the new.
    pub fn check_policy(&self, policy: &str) -> Result<()> {
        (short_hash(policy) == self.policy_hash).then_some(()).ok_or_else(stale)
    }
}

fn signed(claims: &str, label: Option<&str>) -> String {
    serde_json::json!(["ticket", claims, label]).to_string()
}

fn short_hash(text: &str) -> String {
    sha256(text)[..16].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_only_on_its_origin_under_its_policy_and_in_its_time() {
        let signer = Signer::new("key");
        let ticket = signer.ticket("abc", Some("one"), "policy", HOUR_MS - 1);
        let read = signer.read(&ticket, Some("one"), 2 * HOUR_MS - 1).unwrap();
        assert_eq!(read.template_hash, "abc");
        assert!(read.check_policy("policy").is_ok() && read.check_policy("wider").is_err());
        assert!(signer.read(&ticket, Some("one"), 2 * HOUR_MS).is_err());
        assert!(signer.read(&ticket, Some("two"), 0).is_err());
        assert!(signer.read(&ticket, None, 0).is_err());
        assert!(signer.read(&ticket.replacen("abc", "abd", 1), Some("one"), 0).is_err());
    }
}
