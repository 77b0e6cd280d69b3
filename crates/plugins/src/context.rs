//! What all of one plugin's connections share.

use std::sync::{Arc, OnceLock};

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
use crate::settings::{Greeting, Limits, Timing};
use crate::spec::{PluginSpec, Transport};
use crate::vault::Secrets;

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
