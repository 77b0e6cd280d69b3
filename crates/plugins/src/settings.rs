use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connection::Probe;
use crate::diagnostics::Diagnostics;
use crate::error::Fault;
use crate::identity::{Identity, Signer};
use crate::oauth::Flow;
use crate::placeholders::Placeholder;
use crate::spec::{PluginSpec, Transport};
use crate::vault::Secrets;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest tool result or resource.
    pub result_bytes: usize,
    pub result_depth: usize,
    /// The most users who have a session or process of their own with one plugin.
    pub sessions: usize,
    /// The most tools taken from one plugin.
    pub tools: usize,
    pub call_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            result_bytes: 32 << 20,
            result_depth: 1000,
            sessions: 4000,
            tools: 2000,
            call_timeout: Duration::from_secs(300),
        }
    }
}

impl Limits {
    /// Where reading a message stops. A low result limit must still let the handshake and tool list through.
    pub(crate) fn message_bytes(&self) -> usize {
        const ENVELOPE: usize = 4096;
        self.result_bytes.max(4 << 20).saturating_add(ENVELOPE)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long after a connection starts, or a list is asked for again, requests wait for it.
    pub wait: Duration,
    /// How long a server may be silent on `server/discover` before it is taken for an older one.
    pub discover: Duration,
    /// The deadline for a handshake, and for a tool list. It covers `npx` downloading its package.
    pub connect: Duration,
    /// How often an HTTP server's tools are listed again when it gives no `ttlMs`.
    pub relist: Duration,
    /// How long a user's session lives unused.
    pub session_idle: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            wait: Duration::from_secs(5),
            discover: Duration::from_secs(1),
            connect: Duration::from_secs(60),
            relist: Duration::from_secs(30),
            session_idle: Duration::from_secs(30 * 60),
        }
    }
}

/// How Casement introduces itself, for a check that plays another kind of client.
#[derive(Clone, Debug, Default)]
pub struct Greeting {
    /// Leaves out the MCP Apps extension.
    pub plain: bool,
    /// Asks for this revision alone. An older server may still answer with another.
    pub revision: Option<String>,
}

/// What all of one plugin's connections share.
pub(crate) struct Context {
    pub spec: PluginSpec,
    pub identity: Identity,
    pub limits: Limits,
    pub timing: Timing,
    pub greeting: Greeting,
    pub diagnostics: Diagnostics,
    pub signer: Option<Signer>,
    pub secrets: Arc<Secrets>,
    pub oauth: Option<Arc<Flow>>,
    /// One for each process that may run, where users have their own.
    pub seats: Option<Arc<Semaphore>>,
    /// One connection pool for all sessions.
    pub http: OnceLock<Result<reqwest::Client, Fault>>,
    pub probe: Mutex<Probe>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
}

impl Context {
    pub fn is_http(&self) -> bool {
        matches!(self.spec.transport, Transport::Http { .. })
    }

    /// Whether each user needs a connection of their own from the start.
    pub fn identifies_user(&self) -> bool {
        self.identity.processes.is_some()
            || self.is_http()
                && (self.identity.assertion_in_meta || self.spec.transport.placeholders().next().is_some())
    }

    pub fn signs(&self) -> bool {
        self.identity.assertion_in_meta || self.spec.transport.uses(Placeholder::Assertion)
    }

    pub fn assertion(&self, user: &str) -> Option<String> {
        self.signer.as_ref().filter(|_| !user.is_empty()).map(|sign| sign(user, &self.spec.id))
    }

    pub fn validate(&self) -> Result<(), Fault> {
        self.spec.validate_with(&self.identity).map_err(|error| Fault::Start(format!("{error}.")))?;
        if self.signs() && self.signer.is_none() {
            return Err(Fault::Start("it wants an assertion of the user, which only `casement serve` signs.".into()));
        }
        Ok(())
    }
}
