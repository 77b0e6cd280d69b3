//! The keys of `casement.toml`. These types hold secrets, so they cannot be printed.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

use casement_apps::{Permission, Source};
use casement_host::{ApprovalRule, AuditConfig, Limits, TemplateMode};
use casement_plugins::OAuth;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub listen: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub database: Option<String>,
    pub public_url: Option<String>,
    pub sandbox_domain: Option<String>,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    pub model: Option<ModelTable>,
    pub encryption_key: Option<String>,
    pub credentials: Vec<CredentialTable>,
    pub issuers: Vec<IssuerTable>,
    pub sign_in: Option<SignInTable>,
    pub plugins: BTreeMap<String, PluginTable>,
    pub limits: Limits,
    pub audit: AuditConfig,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelTable {
    pub provider: Option<String>,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub context_tokens: Option<usize>,
    pub max_output_tokens: Option<u32>,
    pub reasoning: Option<String>,
    pub system_prompt: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CredentialTable {
    pub secret_id: String,
    pub secret_key: String,
    pub app_key: Option<String>,
    pub tenant: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerTable {
    pub tenant: String,
    pub issuer: String,
    pub audience: String,
    pub jwks_url: String,
    pub user_claim: Option<String>,
    pub groups_claim: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInTable {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub user_claim: Option<String>,
    pub groups_claim: Option<String>,
    pub allowed_groups: Option<Vec<String>>,
    #[serde(default)]
    pub admin_groups: Vec<String>,
    #[serde(default)]
    pub approver_groups: Vec<String>,
    pub session_hours: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginTable {
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub processes: Option<usize>,
    pub assertion: bool,
    pub oauth: OAuth,
    pub approval: ApprovalRule,
    pub templates: TemplateMode,
    pub lock: Option<PathBuf>,
    pub groups: Option<Vec<String>>,
    pub strict_csp: bool,
    pub views: Option<bool>,
    pub start_ahead: Option<bool>,
    pub view_origin: Option<String>,
    pub allowed_domains: Option<Vec<Source>>,
    pub allowed_permissions: Option<Vec<Permission>>,
    pub tools: BTreeMap<String, ToolTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolTable {
    pub approval: ApprovalRule,
}
