use std::{
    collections::BTreeMap,
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{anyhow, bail};
use casement_demo::App;
use casement_host::{Host, HostConfig};
use casement_plugins::{Identity, PluginSpec, Plugins, Transport, import_mcp_servers};
use casement_protocol::User;
use casement_server::{Addresses, Keyring, Roles, Server, plugin_services};
use casement_store::Secrets;
use tokio::net::{TcpListener, TcpSocket};

use super::stop_signal;
use crate::config::{self, Config, Needs, Source};

const DEMO: &str = "`--demo`";
const SIGN_IN_USER: &str = "admin";
const SIGN_IN_LIFETIME: Duration = Duration::from_secs(30 * 86_400);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The address to listen on [default: 127.0.0.1:7340]
    #[arg(long, value_name = "ADDR", value_parser = config::parse_listen)]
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

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = args.source.load(Needs::Everything)?;
    let location = config.location()?;
    let model = config.model(args.model.as_deref(), args.model_url.clone())?;
    let (policies, access, limits) = (config.policies()?, config.access()?, config.limits()?);
    raise_file_limit();
    let listener = listen(args.listen.map_or_else(|| config.listen(), Ok)?)?;
    let addresses = config.addresses(listener.local_addr()?)?;
    let specs = plugin_specs(&args, &config, &location.data_dir, &addresses)?;
    let stop = stop_signal()?;
    let store = config.open_store().await?;
    let _claim = store.claim().await?;

    let plugin_limits = casement_plugins::Limits {
        result_bytes: limits.result_bytes,
        tools: limits.plugin_tools,
        call_timeout: Duration::from_secs(limits.tool_call_seconds.into()),
    };
    let host_config = HostConfig {
        limits,
        audit: config.file.audit.clone(),
        plugins: policies,
        ceiling: addresses.ceiling(),
        system_prompt: config.file.model.as_ref().and_then(|model| model.system_prompt.clone()),
    };
    let advice = advice(specs.is_empty(), model.is_none());
    let keyring = Keyring::open(&store).await?;
    let services = plugin_services(&addresses, &keyring, Secrets::new(&store));
    let plugins = Plugins::builder().limits(plugin_limits).services(services);
    let plugins = specs.into_iter().fold(plugins, |plugins, (spec, identity)| plugins.plugin(spec, identity)).start();
    let host = Host::start(host_config, store.clone(), plugins, model).await?;
    let mut link = format!("{}/", addresses.page_origin());
    // With a provider to sign in through, an admin's token need not be written where logs are collected.
    if access.sign_in.is_none() {
        let roles = Roles { admin: true, ..Roles::default() };
        link += &format!("#token={}", keyring.issue(&User::new(None, SIGN_IN_USER)?, roles, SIGN_IN_LIFETIME).token);
    }
    let server = Server::new(host, addresses, keyring, access).await?;
    println!("Casement is ready. Sign in at:\n\n  {link}\n\nData is kept in {}.{advice}", location.data_dir.display());
    server.serve(listener, stop).await?;
    let _ = tokio::time::timeout(Duration::from_secs(2), store.close()).await;
    Ok(())
}

fn advice(no_plugins: bool, no_model: bool) -> String {
    let plugins = no_plugins.then_some("\nThere are no apps yet. Add `--demo`, or `--mcp NAME=URL_OR_COMMAND`.");
    let model =
        no_model.then_some("\nThere is no model, so only the launcher works. To chat, add `--model PROVIDER/NAME`.");
    plugins.into_iter().chain(model).collect()
}

/// The plugins from every source. A `[plugins.NAME]` table with no command or URL only sets that plugin's policy.
fn plugin_specs(
    args: &Args,
    config: &Config,
    data_dir: &Path,
    addresses: &Addresses,
) -> anyhow::Result<Vec<(PluginSpec, Identity)>> {
    let mut sourced: Vec<_> = config.plugin_specs()?.into_iter().map(|spec| ("the configuration file", spec)).collect();
    for flag in &args.mcp {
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
            spec.and_then(|spec| spec.validate().map(|()| spec)).map_err(|error| anyhow!("`--mcp {id}`: {error}"))?,
        ));
    }
    if let Some(path) = &args.mcp_config {
        let imported = import_mcp_servers(path, &config::read(path)?, &|name| std::env::var(name).ok())?;
        imported.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        sourced.extend(imported.specs.into_iter().map(|spec| ("`--mcp-config`", spec)));
    }
    for app in App::ALL.into_iter().filter(|_| args.demo) {
        let [program, data_dir] =
            [std::env::current_exe()?, data_dir.join("demo")].map(|path| path.display().to_string());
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

fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        // On Windows the same option would let two servers share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    bind().map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            anyhow!("{address} is in use. Stop the program that has it, or choose another port with `--listen`.")
        }
        _ => anyhow!("cannot listen on {address}: {error}. Choose another address with `--listen`."),
    })
}

/// Each client and each user's session with a plugin is a socket, and the usual allowance is only 1,024.
fn raise_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.unwrap_or(u64::MAX).min(65_536);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
    }
}
