//! The keys that say who may come in.

use std::time::Duration;

use casement_apps::{identity::KeySet, net::is_loopback};
use casement_server::{Access, ClaimRules, Credential, Issuer, SignIn};
use url::Url;

use super::{Config, file::SignInTable};

const NAME_RULE: &str = "use only letters, digits, `_`, `-` and `.`";

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}

impl Config {
    pub fn access(&self) -> anyhow::Result<Access> {
        let sign_in = self.file.sign_in.as_ref().map(|table| self.sign_in(table)).transpose()?;
        Ok(Access { credentials: self.credentials()?, issuers: self.issuers()?, sign_in })
    }

    pub fn has_tenant(&self, tenant: &str) -> bool {
        let of_credentials =
            self.file.credentials.iter().map(|table| table.tenant.as_ref().unwrap_or(&table.secret_id));
        of_credentials.chain(self.file.issuers.iter().map(|table| &table.tenant)).any(|name| name.trim() == tenant)
    }

    fn credentials(&self) -> anyhow::Result<Vec<Credential>> {
        let mut credentials: Vec<Credential> = vec![];
        for (index, table) in self.file.credentials.iter().enumerate() {
            let error =
                |key: &str, message: &str| Err(self.document.error(&format!("credentials[{index}].{key}"), message));
            let [secret_id, secret_key] = [&table.secret_id, &table.secret_key].map(|text| text.trim().to_owned());
            let app_key = table.app_key.as_deref().map(|key| key.trim().to_owned());
            let tenant = table.tenant.as_deref().map_or(&*secret_id, str::trim);
            for (key, name) in [("secret_id", &*secret_id), ("tenant", tenant)] {
                if !is_name(name) {
                    return error(key, NAME_RULE);
                }
            }
            if secret_key.is_empty() || app_key.as_deref() == Some("") {
                return error(if secret_key.is_empty() { "secret_key" } else { "app_key" }, "it is empty");
            }
            if credentials.iter().any(|other| other.secret_id == secret_id) {
                return error("secret_id", "another credential has the same one");
            }
            if app_key.is_some() && credentials.iter().any(|other| other.app_key == app_key && *other.tenant != *tenant)
            {
                return error("app_key", "a credential of another tenant has the same one");
            }
            credentials.push(Credential {
                tenant: tenant.into(),
                secret_id: secret_id.clone(),
                secret_key,
                app_key,
                groups: table.groups.clone().into(),
            });
        }
        Ok(credentials)
    }

    fn issuers(&self) -> anyhow::Result<Vec<Issuer>> {
        let mut issuers: Vec<Issuer> = vec![];
        for (index, table) in self.file.issuers.iter().enumerate() {
            let key = |name| format!("issuers[{index}].{name}");
            let (tenant, issuer) = (table.tenant.trim(), table.issuer.trim());
            if !is_name(tenant) {
                return Err(self.document.error(&key("tenant"), NAME_RULE));
            }
            if issuers.iter().any(|other| other.issuer == issuer) {
                return Err(self.document.error(&key("issuer"), "another entry has the same one"));
            }
            if table.groups_claim.is_some() && table.groups.is_empty() {
                return Err(self
                    .document
                    .error(&key("groups_claim"), "also list in `groups` those that this issuer may grant"));
            }
            let user_claim = table.user_claim.clone().unwrap_or_else(|| "sub".into());
            issuers.push(Issuer {
                tenant: tenant.into(),
                issuer: issuer.into(),
                groups: table.groups.clone(),
                audience: table.audience.trim().into(),
                keys: KeySet::new(self.trusted_url(&key("jwks_url"), &table.jwks_url)?),
                rules: ClaimRules { user_claim, groups_claim: table.groups_claim.clone() },
            });
        }
        Ok(issuers)
    }

    fn sign_in(&self, table: &SignInTable) -> anyhow::Result<SignIn> {
        self.trusted_url("sign_in.issuer", &table.issuer)?;
        let mut scopes = table.scopes.clone().unwrap_or_else(|| vec!["profile".into(), "email".into()]);
        scopes.retain(|scope| scope != "openid");
        scopes.insert(0, "openid".into());
        Ok(SignIn {
            issuer: table.issuer.trim().into(),
            client_id: table.client_id.trim().into(),
            client_secret: table.client_secret.as_deref().map(|secret| secret.trim().into()),
            scopes,
            rules: ClaimRules {
                user_claim: table.user_claim.clone().unwrap_or_else(|| "sub".into()),
                groups_claim: Some(table.groups_claim.clone().unwrap_or_else(|| "groups".into())),
            },
            admin_groups: table.admin_groups.clone(),
            approver_groups: table.approver_groups.clone(),
            allowed_groups: table.allowed_groups.clone(),
            lifetime: Duration::from_secs(3600 * table.session_hours.map_or(12, |hours| u64::from(hours.get()))),
        })
    }

    /// Whoever can tamper with the answers from this address can sign in as anyone.
    fn trusted_url(&self, key: &str, text: &str) -> anyhow::Result<Url> {
        let url = Url::parse(text.trim())
            .ok()
            .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
        url.ok_or_else(|| self.document.error(key, "give an https:// URL; plain http is accepted only on loopback"))
    }
}
