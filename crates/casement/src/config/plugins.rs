//! The `[plugins.NAME]` tables.

use std::{path::Path, sync::Arc};

use casement_host::{Lock, PluginPolicy, Policies, TemplateMode, ViewOrigin};
use casement_plugins::{Identity, PluginSpec, Transport};
use casement_server::is_view_label;

use super::{Config, file::PluginTable};

impl Config {
    fn plugin_error(&self, id: &str, key: &str, message: impl std::fmt::Display) -> anyhow::Error {
        self.document.error(format!("plugins.{id}.{key}").trim_end_matches('.'), message)
    }

    pub fn plugin_specs(&self) -> anyhow::Result<Vec<PluginSpec>> {
        let mut specs = vec![];
        for (id, table) in &self.file.plugins {
            let Some(transport) = self.transport(id, table)? else { continue };
            let spec = PluginSpec { id: id.clone(), transport, restart_on_change: false };
            specs.push(spec);
        }
        Ok(specs)
    }

    /// How a plugin from any source tells its users apart. It is checked against the plugin here.
    pub fn identity(&self, spec: &PluginSpec) -> anyhow::Result<Identity> {
        let Some(table) = self.file.plugins.get(&spec.id) else { return Ok(Identity::default()) };
        let oauth = table.oauth.clone();
        let identity = Identity { processes: table.processes, assertion_in_meta: table.assertion, oauth };
        spec.validate_with(&identity)
            .map_err(|error| self.plugin_error(&spec.id, error.key().unwrap_or_default(), error))?;
        Ok(identity)
    }

    fn transport(&self, id: &str, table: &PluginTable) -> anyhow::Result<Option<Transport>> {
        let (has_command, has_url) = (table.command.is_some(), table.url.is_some());
        for (key, misplaced, why) in [
            ("url", has_url && has_command, "a plugin has `command` or `url`, not both"),
            ("env", !table.env.is_empty() && !has_command, "this goes with `command`"),
            ("cwd", table.cwd.is_some() && !has_command, "this goes with `command`"),
            ("headers", !table.headers.is_empty() && !has_url, "this goes with `url`"),
        ] {
            if misplaced {
                return Err(self.plugin_error(id, key, why));
            }
        }
        if let Some(url) = &table.url {
            let url = url
                .trim()
                .parse()
                .map_err(|error| self.plugin_error(id, "url", format!("it is not a URL: {error}")))?;
            return Ok(Some(Transport::Http { url, headers: table.headers.clone() }));
        }
        let Some(command) = table.command.clone() else { return Ok(None) };
        let cwd = Some(self.beside_file(table.cwd.as_deref().unwrap_or(Path::new("")))?);
        Ok(Some(Transport::Stdio { command, env: table.env.clone(), cwd }))
    }

    /// A policy for a plugin that does not exist is a misspelt name, which would leave the real one unguarded.
    pub fn check_every_policy_has_a_plugin(&self, exists: impl Fn(&str) -> bool) -> anyhow::Result<()> {
        match self.file.plugins.keys().find(|id| !exists(id)) {
            Some(id) => {
                Err(self.plugin_error(id, "", "give `command` or `url`, or add a plugin of this name with `--mcp`"))
            }
            None => Ok(()),
        }
    }

    pub fn policies(&self) -> anyhow::Result<Policies> {
        let policy = |(id, table): (&String, &PluginTable)| Ok((id.clone(), self.policy(id, table)?));
        self.file.plugins.iter().map(policy).collect()
    }

    fn lock(&self, id: &str, path: &Path) -> anyhow::Result<Lock> {
        let path = self.beside_file(path)?;
        let text = super::read(&path).map_err(|error| self.plugin_error(id, "lock", error))?;
        serde_json::from_str(&text).map_err(|error| {
            let why = format!("{} is not a lock that `casement check --update-lock` wrote: {error}", path.display());
            self.plugin_error(id, "lock", why)
        })
    }

    fn policy(&self, id: &str, table: &PluginTable) -> anyhow::Result<PluginPolicy> {
        let label_of =
            |table: &PluginTable| table.view_origin.as_deref().map(|label| label.trim().to_ascii_lowercase());
        let view_origin = match label_of(table) {
            None => ViewOrigin::Derived,
            Some(label) if label == "opaque" => ViewOrigin::Opaque,
            Some(label) if !is_view_label(&label) => {
                let why = "give \"opaque\", or one DNS label other than \"proxy\", such as \"maps\"";
                return Err(self.plugin_error(id, "view_origin", why));
            }
            Some(label)
                if self
                    .file
                    .plugins
                    .iter()
                    .any(|(other, table)| other != id && label_of(table).as_ref() == Some(&label)) =>
            {
                return Err(self.plugin_error(
                    id,
                    "view_origin",
                    "another plugin has this origin, and could read this one's Views",
                ));
            }
            Some(label) => ViewOrigin::Pinned(label),
        };
        Ok(PluginPolicy {
            approval: table.approval,
            tool_approvals: table.tools.iter().map(|(name, tool)| (name.clone(), tool.approval)).collect(),
            templates: if table.lock.is_some() { TemplateMode::Pinned } else { table.templates },
            lock: table.lock.as_deref().map(|path| self.lock(id, path)).transpose()?.map(Arc::new),
            groups: table.groups.clone(),
            views_off: table.views == Some(false),
            never_ahead: table.start_ahead == Some(false),
            strict_csp: table.strict_csp,
            view_origin,
            domains: table.allowed_domains.clone(),
            permissions: table.allowed_permissions.clone(),
        })
    }
}
