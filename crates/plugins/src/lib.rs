//! Supervised connections to MCP servers, over stdio and Streamable HTTP.
//!
//! [`Plugins`] holds one [`Plugin`] per configured server. A plugin routes each user to a slot, which keeps one
//! connection alive. A connection is an rmcp client on a transport of ours, which hands results over as the JSON
//! text that the server sent.

mod catalog;
mod connection;
mod diagnostics;
mod error;
mod import;
mod json;
mod plugin;
mod settings;
mod slot;
mod sources;
mod spec;
mod tool;
mod wire;

use std::sync::Arc;

use tokio::sync::broadcast;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

pub use diagnostics::{Change, ChangeKind, State, Status};
pub use error::Error;
pub use import::{ImportError, Imported, import_mcp_servers};
pub use json::{parse as parse_json, shorten};
pub use plugin::Plugin;
pub use settings::{Greeting, Limits, Timing};
pub use spec::{PluginSpec, SpecError, Transport};
pub use tool::{Tool, ToolList};

/// Every configured plugin. Dropping the last clone stops them; [`Plugins::shutdown`] also waits for that.
#[derive(Clone)]
pub struct Plugins(Arc<Running>);

struct Running {
    plugins: Vec<Arc<Plugin>>,
    changes: broadcast::Sender<Change>,
    tasks: TaskTracker,
    stop: DropGuard,
}

impl Plugins {
    /// Returns at once and connects in parallel. Must be called inside a Tokio runtime.
    pub fn start(specs: Vec<PluginSpec>, limits: Limits) -> Self {
        Self::start_with(specs, limits, Timing::default())
    }

    pub fn start_with(specs: Vec<PluginSpec>, limits: Limits, timing: Timing) -> Self {
        Self::start_as(specs, limits, timing, Greeting::default())
    }

    pub fn start_as(specs: Vec<PluginSpec>, limits: Limits, timing: Timing, greeting: Greeting) -> Self {
        let changes = broadcast::Sender::new(256);
        let (stop, tasks) = (CancellationToken::new(), TaskTracker::new());
        let start = |spec| {
            Plugin::start(settings::Context {
                diagnostics: diagnostics::Diagnostics::new(&spec, changes.clone()),
                spec,
                limits,
                timing,
                greeting: greeting.clone(),
                http: Default::default(),
                probe: Default::default(),
                stop: stop.child_token(),
                tasks: tasks.clone(),
            })
        };
        let plugins = specs.into_iter().map(start).collect();
        Self(Arc::new(Running { plugins, changes, tasks, stop: stop.drop_guard() }))
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Plugin>> {
        self.iter().find(|plugin| plugin.id() == id)
    }

    /// In the order they were configured.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.0.plugins.iter()
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Change> {
        self.0.changes.subscribe()
    }

    /// Fails open calls, ends sessions and waits until every child process is gone.
    pub async fn shutdown(&self) {
        self.0.stop.token().cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
