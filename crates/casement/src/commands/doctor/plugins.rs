use std::sync::Arc;

use casement_host::PluginPolicy;
use casement_plugins::{Error, MemoryVault, Plugin, Plugins, Services, Timing};
use futures::future::join_all;

use super::{Finding, Grade};
use crate::config::Settings;

/// Whom a plugin is told that it is serving. No person can have this key.
const USER: &str = ":doctor";

/// Connects to each plugin and lists its tools. None is called.
pub async fn examine(settings: &Settings) -> Vec<Finding> {
    if settings.plugins.is_empty() {
        return vec![
            Grade::Warning.of("plugins", "There are none. Add a `[plugins.NAME]` table, `--mcp` or `--demo`."),
        ];
    }
    let services = Services {
        vault: Arc::new(MemoryVault::default()),
        // Signing needs the database's keys, and opening it to get them might change it.
        sign: Arc::new(|_, _| String::new()),
        redirect_url: settings.addresses.url("/"),
        client_metadata_url: None,
    };
    let timing = Timing { wait: Timing::default().connect, ..Timing::default() };
    let running = Plugins::builder().limits(settings.plugin_limits()).timing(timing).services(services).start();
    running.replace(settings.plugins.clone());
    let plugins = running.all();
    let findings = plugins.iter().map(async |plugin| connect(plugin, &settings.policies.of(plugin.id())).await);
    let findings = join_all(findings).await;
    running.shutdown().await;
    findings
}

async fn connect(plugin: &Plugin, policy: &PluginPolicy) -> Finding {
    let subject = format!("plugin {}", plugin.id());
    let (listed, status) = (plugin.tools(USER).await, plugin.status());
    match listed {
        Ok(tools) => {
            let warnings = [status.warnings, policy.idle_rules(|name| tools.get(name).is_some())].concat();
            let grade = if warnings.is_empty() { Grade::Ok } else { Grade::Warning };
            let (revision, count) = (status.protocol_version.unwrap_or_default(), tools.iter().count());
            let summary =
                format!("It speaks MCP {revision}, and lists {count} tool{}.", if count == 1 { "" } else { "s" });
            grade.of(subject, [vec![summary], warnings].concat().join("\n"))
        }
        Err(Error::NeedsConnection { .. }) => {
            Grade::Skipped.of(subject, "It lists its tools only for a user who has connected an account.")
        }
        Err(error) if plugin.takes_assertions() => {
            let caveat = "It was asked without the signed assertion that a server would send, which may be why.";
            Grade::Warning.of(subject, format!("{error}\n{caveat}"))
        }
        Err(error) => Grade::Failed.of(subject, format!("{error}{}", status.last_output())),
    }
}
