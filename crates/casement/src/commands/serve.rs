use std::{io, net::SocketAddr, time::Duration};

use anyhow::anyhow;
use casement_host::{Host, HostConfig};
use casement_plugins::Plugins;
use casement_protocol::User;
use casement_server::{Keyring, Roles, Server, plugin_services};
use casement_store::Secrets;
use tokio::net::{TcpListener, TcpSocket};

use super::{reload, stop_signal};
use crate::config::{Flags, Settings};

const SIGN_IN_USER: &str = "admin";
const SIGN_IN_LIFETIME: Duration = Duration::from_secs(30 * 86_400);

pub async fn run(mut flags: Flags) -> anyhow::Result<()> {
    let config = flags.load()?;
    let listener = listen(flags.listen(&config)?)?;
    let settings = flags.settings(&config, listener.local_addr()?)?;
    let plugin_limits = settings.plugin_limits();
    let Settings { location, addresses, access, limits, model, plugins: specs, policies } = settings;
    let (stop, hurry, hangups) = (stop_signal(1)?, stop_signal(2)?, reload::Hangups::listen()?);
    // A write past a limit on file size must fail, as on a full disk, and not end the process.
    #[cfg(unix)]
    drop(tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into())?);
    let store = config.open_store().await?;
    let _claim = store.claim()?;

    let host_config = HostConfig {
        limits,
        audit: config.file.audit.clone(),
        plugins: policies,
        plugin_source: Some(reload::source(flags, &config, addresses.clone())),
        ceiling: addresses.ceiling(),
        system_prompt: config.file.model.as_ref().and_then(|model| model.system_prompt.clone()),
    };
    let advice = advice(specs.is_empty(), model.is_none());
    let keyring = Keyring::open(&store).await?;
    let services = plugin_services(&addresses, &keyring, Secrets::new(&store));
    let plugins = Plugins::builder().limits(plugin_limits).services(services);
    let plugins = specs.into_iter().fold(plugins, |plugins, (spec, identity)| plugins.plugin(spec, identity)).start();
    let host = Host::start(host_config, store.clone(), plugins, model).await?;
    let hurried = host.clone();
    tokio::spawn(async move {
        hurry.await;
        hurried.interrupt()
    });
    let mut link = format!("{}/", addresses.page_origin());
    // With a provider to sign in through, an admin's token need not be written where logs are collected.
    if access.sign_in.is_none() {
        let roles = Roles { admin: true, ..Roles::default() };
        link += &format!("#token={}", keyring.issue(&User::new(None, SIGN_IN_USER)?, roles, SIGN_IN_LIFETIME).token);
    }
    let server = Server::new(host.clone(), addresses, keyring, access).await?;
    println!("Casement is ready. Sign in at:\n\n  {link}\n\nData is kept in {}.{advice}", location.data_dir.display());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, node = &**store.node(), "serving");
    let stop = async {
        tokio::select! {
            () = stop => {}
            () = hangups.reload(&host) => {}
        }
    };
    server.serve(listener, stop).await?;
    let _ = tokio::time::timeout(Duration::from_secs(2), store.close()).await;
    tracing::info!("stopped");
    Ok(())
}

fn advice(no_plugins: bool, no_model: bool) -> String {
    let plugins = no_plugins.then_some("\nThere are no apps yet. Add `--demo`, or `--mcp NAME=URL_OR_COMMAND`.");
    let model =
        no_model.then_some("\nThere is no model, so only the launcher works. To chat, add `--model PROVIDER/NAME`.");
    plugins.into_iter().chain(model).collect()
}

pub(super) fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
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
