//! All that `serve` runs with, from the file and its flags together.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{anyhow, bail};
use casement_demo::App;
use casement_host::{Limits, Policies};
use casement_model::Model;
use casement_plugins::{Identity, PluginSpec, Transport, import_mcp_servers};
use casement_server::{Access, Addresses};
use casement_store::Location;

use super::{Config, Needs, Source, parse_listen};

const DEMO: &str = "`--demo`";

#[derive(Clone, clap::Args)]
pub struct Flags {
    #[command(flatten)]
    source: Source,
    /// The address to listen on [default: 127.0.0.1:7340]
    #[arg(long, value_name = "ADDR", value_parser = parse_listen)]
    listen: Option<SocketAddr>,
    /// Add the bundled apps
    #[arg(long)]
    demo: bool,
    /// Add an MCP server; may be repeated
    #[arg(long, value_name = "NAME=URL_OR_COMMAND")]
    mcp: Vec<String>,
    /// Add the servers in a Claude Desktop, Cursor or VS Code file
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,
    /// The model, such as openai/gpt-5 or ollama/qwen3
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// Where to reach the model, if not at its provider's usual address
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
}

pub struct Settings {
    pub location: Location,
    pub addresses: Addresses,
    pub access: Access,
    pub limits: Limits,
    pub model: Option<Model>,
    pub plugins: Vec<(PluginSpec, Identity)>,
    pub policies: Policies,
}

impl Settings {
    pub fn plugin_limits(&self) -> casement_plugins::Limits {
        casement_plugins::Limits {
            result_bytes: self.limits.result_bytes,
            result_depth: self.limits.result_depth,
            sessions: self.limits.plugin_sessions,
            tools: self.limits.plugin_tools,
            call_timeout: Duration::from_secs(self.limits.tool_call_seconds.into()),
        }
    }
}

impl Flags {
    /// From now on they name the file that was found, so that losing it is an error and not an empty configuration.
    pub fn load(&mut self) -> anyhow::Result<Config> {
        self.source.config = self.source.path();
        self.source.load(Needs::Everything)
    }

    pub fn listen(&self, config: &Config) -> anyhow::Result<SocketAddr> {
        self.listen.map_or_else(|| config.listen(), Ok)
    }

    /// Checks every key. `listen` is the address that was bound.
    pub fn settings(&self, config: &Config, listen: SocketAddr) -> anyhow::Result<Settings> {
        let addresses = config.addresses(listen)?;
        Ok(Settings {
            location: config.location()?,
            model: config.model(self.model.as_deref(), self.model_url.clone())?,
            policies: config.policies()?,
            access: config.access()?,
            limits: config.limits()?,
            plugins: self.plugin_specs(config, &addresses)?,
            addresses,
        })
    }

    /// The plugins from every source. A `[plugins.NAME]` table with no command or URL only sets that plugin's policy.
    pub fn plugin_specs(&self, config: &Config, addresses: &Addresses) -> anyhow::Result<Vec<(PluginSpec, Identity)>> {
        let mut sourced: Vec<_> =
            config.plugin_specs()?.into_iter().map(|spec| ("the configuration file", spec)).collect();
        for flag in &self.mcp {
            let named = flag.split_once('=').filter(|(name, _)| !name.trim().is_empty() && !name.contains(['/', ':']));
            let (id, target) = named.ok_or_else(|| {
                anyhow!("`--mcp` takes NAME=URL_OR_COMMAND, such as `--mcp docs=http://127.0.0.1:3001/mcp`")
            })?;
            let spec = Transport::parse(target).map(|transport| PluginSpec {
                id: id.trim().into(),
                transport,
                restart_on_change: true,
            });
            sourced.push((
                "`--mcp`",
                spec.and_then(|spec| spec.validate().map(|()| spec))
                    .map_err(|error| anyhow!("`--mcp {id}`: {error}"))?,
            ));
        }
        if let Some(path) = &self.mcp_config {
            let imported = import_mcp_servers(path, &super::read(path)?, &|name| std::env::var(name).ok())?;
            imported.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            sourced.extend(imported.specs.into_iter().map(|spec| ("`--mcp-config`", spec)));
        }
        for app in App::ALL.into_iter().filter(|_| self.demo) {
            let [program, data_dir] = [std::env::current_exe()?, config.location()?.data_dir.join("demo")]
                .map(|path| path.display().to_string());
            let trust =
                ["--trust", &addresses.page_origin(), "--trust-keys", &addresses.local_keys_url()].map(String::from);
            let command = [&program, "demo", app.name(), "--data-dir", &data_dir]
                .map(String::from)
                .into_iter()
                .chain(trust)
                .collect();
            let transport = Transport::Stdio { command, env: BTreeMap::new(), cwd: None };
            sourced.push((DEMO, PluginSpec { id: app.name().into(), transport, restart_on_change: false }));
        }
        for (index, (source, spec)) in sourced.iter().enumerate() {
            if let Some((first, _)) = sourced[..index].iter().find(|(_, other)| other.id == spec.id) {
                bail!("the plugin {:?} is defined twice, by {first} and by {source}; rename or remove one", spec.id);
            }
        }
        config.check_every_policy_has_a_plugin(|id| sourced.iter().any(|(_, spec)| spec.id == id))?;
        let identified = sourced.into_iter().map(|(source, spec)| {
            let identity = config.identity(&spec)?;
            Ok((spec, Identity { assertion_in_meta: identity.assertion_in_meta || source == DEMO, ..identity }))
        });
        identified.collect()
    }
}
