//! What an operator decides.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use casement_apps::{Ceiling, Permission, Source};
use casement_protocol::ErrorCode;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::{Lock, PluginSource, Result};

pub struct HostConfig {
    pub limits: Limits,
    pub audit: AuditConfig,
    pub plugins: Policies,
    /// Where a reload reads the plugins again.
    pub plugin_source: Option<PluginSource>,
    /// What no View may be granted, before each plugin's own caps.
    pub ceiling: Ceiling,
    pub system_prompt: Option<String>,
}

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// 0 is no limit.
    pub view_calls_per_minute: u32,
    /// 0 is no limit.
    pub calls_per_minute: u32,
    pub template_bytes: usize,
    pub result_bytes: usize,
    pub arguments_bytes: usize,
    pub message_bytes: usize,
    pub view_state_bytes: usize,
    pub model_context_bytes: usize,
    /// How much of one result or one View's context the model is told.
    pub model_text_bytes: usize,
    pub tool_call_seconds: u32,
    pub view_handshake_seconds: u32,
    pub approval_seconds: u32,
    pub model_idle_seconds: u32,
    /// How long running turns and calls get to finish after SIGTERM.
    pub drain_seconds: u32,
    pub tool_rounds: u32,
    pub plugin_tools: usize,
    pub plugin_sessions: usize,
    pub arguments_depth: usize,
    pub arguments_values: usize,
    pub result_depth: usize,
    pub model_reply_bytes: usize,
    pub user_requests: usize,
    pub user_plugin_calls: usize,
    pub user_turns: usize,
    pub user_approvals: usize,
    pub user_sockets: usize,
    pub user_bytes: usize,
    pub backlog_events: usize,
    pub backlog_bytes: usize,
    pub anonymous_bytes: usize,
    pub connections: usize,
    pub client_seconds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        const KIB: usize = 1024;
        const MIB: usize = 1024 * KIB;
        Self {
            view_calls_per_minute: 600,
            calls_per_minute: 3000,
            template_bytes: 16 * MIB,
            result_bytes: 32 * MIB,
            arguments_bytes: 16 * MIB,
            message_bytes: 256 * KIB,
            view_state_bytes: 256 * KIB,
            model_context_bytes: MIB,
            model_text_bytes: 48 * KIB,
            tool_call_seconds: 300,
            view_handshake_seconds: 10,
            approval_seconds: 600,
            model_idle_seconds: 300,
            drain_seconds: 20,
            tool_rounds: 25,
            plugin_tools: 2000,
            plugin_sessions: 4000,
            arguments_depth: 100,
            arguments_values: 1_000_000,
            result_depth: 1000,
            model_reply_bytes: 20 * MIB,
            user_requests: 1024,
            user_plugin_calls: 512,
            user_turns: 256,
            user_approvals: 64,
            user_sockets: 256,
            user_bytes: 256 * MIB,
            backlog_events: 8192,
            backlog_bytes: 256 * MIB,
            anonymous_bytes: 128 * MIB,
            connections: 20_000,
            client_seconds: 30,
        }
    }
}

impl Limits {
    pub fn client_patience(&self) -> Duration {
        seconds(self.client_seconds)
    }
}

pub(crate) fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

/// Refuses `what` if it is larger than the limit called `name`.
pub(crate) fn check_size(what: &str, size: usize, name: &str, limit: usize) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(ErrorCode::LimitExceeded
        .because(format!("{what}: {size} bytes is more than `limits.{name}`, which is {limit}.")))
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditConfig {
    /// 0 keeps rows for good.
    pub retention_days: u32,
    pub redact: bool,
}

impl Default for AuditConfig {
    fn default() -> Self {
        Self { retention_days: 0, redact: true }
    }
}

/// Each plugin's policy. A reload changes it for every clone.
#[derive(Debug, Clone, Default)]
pub struct Policies(pub(crate) Arc<RwLock<PolicyTable>>);

#[derive(Debug, Clone, Default)]
pub(crate) struct PolicyTable(HashMap<String, Arc<PluginPolicy>>);

impl FromIterator<(String, PluginPolicy)> for Policies {
    fn from_iter<I: IntoIterator<Item = (String, PluginPolicy)>>(policies: I) -> Self {
        let table = policies.into_iter().map(|(id, policy)| (id, Arc::new(policy)));
        Self(Arc::new(RwLock::new(PolicyTable(table.collect()))))
    }
}

impl Policies {
    pub fn of(&self, plugin_id: &str) -> Arc<PluginPolicy> {
        self.0.read().of(plugin_id).clone()
    }

    pub(crate) fn name_group(&self, group: &str) -> bool {
        self.0.read().0.values().flat_map(|policy| policy.groups.iter().flatten()).any(|known| known == group)
    }
}

impl PolicyTable {
    /// Views in history may name a plugin that is no longer configured; they get the default policy.
    pub fn of(&self, plugin_id: &str) -> &Arc<PluginPolicy> {
        static DEFAULT: LazyLock<Arc<PluginPolicy>> = LazyLock::new(Arc::default);
        self.0.get(plugin_id).unwrap_or(&DEFAULT)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PluginPolicy {
    pub approval: ApprovalRule,
    pub tool_approvals: HashMap<String, ApprovalRule>,
    pub templates: TemplateMode,
    /// Versions that passed the release gate, which count as approved.
    pub lock: Option<Arc<Lock>>,
    /// Only members of these groups may use the plugin.
    pub groups: Option<Vec<String>>,
    pub views_off: bool,
    /// No View runs before someone has asked for it.
    pub never_ahead: bool,
    pub strict_csp: bool,
    pub view_origin: ViewOrigin,
    /// The only domains that Views may be granted.
    pub domains: Option<Vec<Source>>,
    /// The only device permissions that Views may be granted.
    pub permissions: Option<Vec<Permission>>,
}

impl PluginPolicy {
    pub(crate) fn rule_for(&self, tool_name: &str) -> ApprovalRule {
        self.tool_approvals.get(tool_name).copied().unwrap_or(self.approval)
    }

    pub(crate) fn ceiling(&self, base: &Ceiling) -> Ceiling {
        let (domains, permissions) = (self.domains.clone(), self.permissions.clone());
        Ceiling { domains, permissions, strict: self.strict_csp, ..base.clone() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalRule {
    /// Follows the tool's annotations.
    #[default]
    Default,
    Allow,
    Ask,
    SecondPerson,
    Deny,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TemplateMode {
    /// The newest version renders.
    #[default]
    Track,
    /// Only approved versions render.
    Pinned,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum ViewOrigin {
    /// An origin for each user and policy.
    #[default]
    Derived,
    Opaque,
    /// One label under the sandbox domain, for servers that check `Origin`.
    Pinned(String),
}
