//! What makes `serve` read its plugins again.

use std::{collections::BTreeSet, io, sync::Arc};

use casement_host::{Host, PluginSet, PluginSource};
use casement_server::Addresses;

use crate::config::{Config, Flags};

/// A file that could not start a server is refused whole, though only its plugins are applied.
pub fn source(mut flags: Flags, started_with: &Config, addresses: Addresses) -> PluginSource {
    let started_with = started_with.written().clone();
    let mut read = move || {
        let config = flags.load()?;
        flags.listen(&config)?;
        let policies = flags.settings(&config, addresses.listen)?.policies;
        let now = config.written();
        let keys: BTreeSet<_> = started_with.keys().chain(now.keys()).filter(|key| *key != "plugins").collect();
        let restart_needed = keys.into_iter().filter(|key| started_with.get(*key) != now.get(*key)).cloned().collect();
        // The bundled apps must go on trusting the addresses in force, and not the file's.
        anyhow::Ok(PluginSet { plugins: flags.plugin_specs(&config, &addresses)?, policies, restart_needed })
    };
    PluginSource::new(move || read().map_err(|error| error.to_string()))
}

#[cfg(unix)]
pub struct Hangups(tokio::signal::unix::Signal);

#[cfg(unix)]
impl Hangups {
    /// Listens from now on, so that a signal during start-up does not end the process.
    pub fn listen() -> io::Result<Self> {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).map(Self)
    }

    /// Reloads at each SIGHUP. Returns at one that means what it used to: the server's terminal has closed.
    pub async fn reload(mut self, host: &Arc<Host>) {
        use io::IsTerminal;
        let has_terminal = || io::stdout().is_terminal() || io::stderr().is_terminal();
        let had_terminal = has_terminal();
        let signal = casement_protocol::User::from_key(":sighup");
        while self.0.recv().await.is_some() && has_terminal() == had_terminal {
            // The host logs the outcome.
            let _ = host.reload_plugins(&signal).await;
        }
    }
}

#[cfg(not(unix))]
pub struct Hangups;

#[cfg(not(unix))]
impl Hangups {
    pub fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn reload(self, _: &Arc<Host>) {
        std::future::pending().await
    }
}
