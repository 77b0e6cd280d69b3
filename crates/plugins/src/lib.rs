//! Supervised connections to MCP servers, over stdio and Streamable HTTP.
//!
//! [`Plugins`] holds one [`Plugin`] per configured server. A plugin routes each user to a slot, which keeps one
//! connection alive in the name of one account. A connection is an rmcp client on a transport of ours, which hands
//! results over as the JSON text that the server sent.

mod account;
mod answers;
mod callers;
mod catalog;
mod connection;
mod context;
mod credentials;
mod diagnostics;
mod elicitation;
mod error;
mod identity;
mod import;
mod json;
mod oauth;
mod placeholders;
mod plugin;
mod rounds;
mod settings;
mod shape;
mod slot;
mod slots;
mod sources;
mod spec;
mod tool;
mod vault;
mod wire;
mod writing;

use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::{Semaphore, broadcast};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

pub use answers::Purpose;
pub use diagnostics::{Change, ChangeKind, State, Status};
pub use elicitation::{Answer, CallEvent, CallOptions, Elicitation};
pub use error::Error;
pub use identity::{ConnectionState, CredentialKind, Identity, OAuth, Services, Signer};
pub use import::{ImportError, Imported, import_mcp_servers};
pub use json::{parse as parse_json, shorten};
pub use oauth::{Authorization, client_metadata};
pub use plugin::Plugin;
pub use settings::{Greeting, Limits, Timing};
pub use shape::Shape;
pub use spec::{PluginSpec, SpecError, Transport};
pub use tool::{Tool, ToolList};
pub use vault::{MemoryVault, SecretKey, SecretKind, Vault, VaultError};
pub use writing::{Arguments, write_string as write_json_string};

/// Every configured plugin. Dropping the last clone stops them; [`Plugins::shutdown`] also waits for that.
#[derive(Clone)]
pub struct Plugins(Arc<Running>);

struct Running {
    plugins: RwLock<Vec<Arc<Plugin>>>,
    limits: Limits,
    timing: Timing,
    greeting: Greeting,
    services: Option<Services>,
    vault: Arc<dyn Vault>,
    changes: broadcast::Sender<Change>,
    tasks: TaskTracker,
    stop: DropGuard,
}

#[derive(Default)]
pub struct Builder {
    plugins: Vec<(PluginSpec, Identity)>,
    limits: Limits,
    timing: Timing,
    greeting: Greeting,
    services: Option<Services>,
}

impl Builder {
    pub fn plugin(mut self, spec: PluginSpec, identity: Identity) -> Self {
        self.plugins.push((spec, identity));
        self
    }

    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    pub fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub fn greeting(self, greeting: Greeting) -> Self {
        Self { greeting, ..self }
    }

    pub fn services(self, services: Services) -> Self {
        Self { services: Some(services), ..self }
    }

    /// Returns at once and connects in parallel. Must be called inside a Tokio runtime.
    pub fn start(self) -> Plugins {
        let Self { plugins, limits, timing, greeting, services } = self;
        let vault = services.as_ref().map_or_else(|| Arc::new(MemoryVault::default()) as _, |s| s.vault.clone());
        let running = Plugins(Arc::new(Running {
            plugins: RwLock::default(),
            limits,
            timing,
            greeting,
            services,
            vault,
            changes: broadcast::Sender::new(256),
            tasks: TaskTracker::new(),
            stop: CancellationToken::new().drop_guard(),
        }));
        running.replace(plugins);
        running
    }
}

impl Running {
    fn start(&self, spec: PluginSpec, identity: Identity) -> Arc<Plugin> {
        let services = self.services.as_ref();
        let secrets = Arc::new(vault::Secrets::new(&spec.id, self.vault.clone()));
        let oauth = services.and_then(|s| oauth::Flow::new(&spec.transport, &identity.oauth, s, &secrets));
        Plugin::start(context::Context {
            diagnostics: diagnostics::Diagnostics::new(&spec, self.changes.clone()),
            seats: identity.processes.map(|cap| Arc::new(Semaphore::new(cap.min(Semaphore::MAX_PERMITS)))),
            spec,
            identity,
            limits: self.limits,
            timing: self.timing,
            greeting: self.greeting.clone(),
            signer: services.map(|services| services.sign.clone()),
            secrets,
            oauth: oauth.map(Arc::new),
            http: Default::default(),
            probe: Default::default(),
            stop: self.stop.token().child_token(),
            tasks: self.tasks.clone(),
        })
    }
}

impl Plugins {
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub fn start_with(specs: Vec<PluginSpec>, limits: Limits, timing: Timing) -> Self {
        Self::start_as(specs, limits, timing, Greeting::default())
    }

    pub fn start_as(specs: Vec<PluginSpec>, limits: Limits, timing: Timing, greeting: Greeting) -> Self {
        let builder = Self::builder().limits(limits).timing(timing).greeting(greeting);
        specs.into_iter().fold(builder, |builder, spec| builder.plugin(spec, Identity::default())).start()
    }

    pub fn get(&self, id: &str) -> Option<Arc<Plugin>> {
        self.0.plugins.read().iter().find(|plugin| plugin.id() == id).cloned()
    }

    /// In the order they were configured.
    pub fn all(&self) -> Vec<Arc<Plugin>> {
        self.0.plugins.read().clone()
    }

    /// Makes these the plugins. One that is unchanged keeps running; any other stops when its last request ends.
    pub fn replace(&self, wanted: Vec<(PluginSpec, Identity)>) {
        let mut plugins = self.0.plugins.write();
        let keep_or_start = |(spec, identity)| {
            let same = plugins.iter().find(|plugin| plugin.is(&spec, &identity)).cloned();
            same.unwrap_or_else(|| self.0.start(spec, identity))
        };
        *plugins = wanted.into_iter().map(keep_or_start).collect();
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
