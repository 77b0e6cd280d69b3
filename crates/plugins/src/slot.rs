//! Keeps one connection alive: a plugin's only one, or one user's.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::account::Account;
use crate::catalog::Catalog;
use crate::connection::Connection;
use crate::context::Context;
use crate::error::Fault;
use crate::sources::Sources;
use crate::wire::Request;

const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// Something that lasted this long was healthy, so the delays start over.
const HEALTHY: Duration = Duration::from_secs(10);
/// The longest delay before a restart that requests will sit through.
const BRIEF_DELAY: Duration = Duration::from_secs(1);
/// Limits the work caused by a server that announces changes without pause.
const RELIST_PAUSE: Duration = Duration::from_millis(250);
const SHORTEST_PROBE: Duration = Duration::from_secs(3);

/// No delay the first time, then one that doubles.
#[derive(Default)]
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub fn after(&mut self, lasted: Duration) -> Duration {
        let delay = if lasted >= HEALTHY { Duration::ZERO } else { self.0 };
        self.0 = (delay * 2).clamp(FIRST_DELAY, LONGEST_DELAY);
        delay
    }
}

#[derive(Clone)]
enum Phase {
    /// Requests wait `until` then, and fail with `otherwise`.
    Connecting {
        until: Instant,
        otherwise: Fault,
    },
    Ready(Arc<Connection>),
    Down {
        fault: Fault,
        since: Instant,
    },
}

/// What a slot tells its plugin.
pub(crate) enum Report<'a> {
    Ready(&'a Connection),
    Reconnecting(&'a Fault),
    Down(&'a Fault),
}

pub(crate) struct Slot {
    context: Arc<Context>,
    pub account: Arc<Account>,
    pub catalog: Arc<Catalog>,
    phase: watch::Sender<Phase>,
    retry_now: Notify,
    /// Told when a request has run out of time.
    pub timed_out: Notify,
    sources: Mutex<Sources>,
    last_used: Mutex<Instant>,
}

impl Slot {
    pub fn new(account: Arc<Account>) -> Self {
        let (context, now) = (account.context.clone(), Instant::now());
        Self {
            catalog: Arc::new(Catalog::new(&account)),
            phase: watch::Sender::new(Phase::Connecting {
                until: now + context.timing.wait,
                otherwise: Fault::Connecting,
            }),
            retry_now: Notify::new(),
            timed_out: Notify::new(),
            sources: Mutex::default(),
            last_used: Mutex::new(now),
            context,
            account,
        }
    }

    pub fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    pub fn is_ready(&self) -> bool {
        matches!(&*self.phase.borrow(), Phase::Ready(connection) if connection.line.loss().is_none())
    }

    pub async fn connection(&self) -> Result<Arc<Connection>, Fault> {
        let mut changes = self.phase.subscribe();
        // Once per request, or a server that rewrites its own files would never be let to answer.
        let mut may_retry = true;
        loop {
            let phase = changes.borrow_and_update().clone();
            let rebuilt = || may_retry && self.sources.lock().changed();
            let (until, otherwise) = match phase {
                _ if self.context.stop.is_cancelled() => return Err(Fault::ShutDown),
                Phase::Connecting { until, otherwise } => (until, otherwise),
                Phase::Ready(connection) => {
                    if rebuilt() {
                        may_retry = false;
                        connection.line.lose(Fault::Rebuilt);
                    }
                    let Some(fault) = connection.line.loss() else { return Ok(connection) };
                    (Instant::now() + self.context.timing.wait, fault)
                }
                Phase::Down { fault, since } => {
                    if let Some(reason) = self.account.retirement() {
                        return Err(reason);
                    }
                    // Knocking at an HTTP server is cheap, and one that is back answers at once.
                    let wait = match () {
                        () if rebuilt() => self.context.timing.connect,
                        () if may_retry && self.context.is_http() && since.elapsed() >= FIRST_DELAY => FIRST_DELAY,
                        () => return Err(fault),
                    };
                    may_retry = false;
                    self.retry(wait, fault);
                    continue;
                }
            };
            if Instant::now() >= until || timeout_at(until, changes.changed()).await.is_err() {
                return Err(otherwise);
            }
        }
    }

    fn retry(&self, wait: Duration, otherwise: Fault) {
        self.phase.send_if_modified(|phase| {
            let is_down = matches!(phase, Phase::Down { .. });
            if is_down {
                *phase = Phase::Connecting { until: Instant::now() + wait, otherwise };
                self.retry_now.notify_one();
            }
            is_down
        });
    }

    /// Lets go of the connection, and wakes whoever waits for one.
    pub fn close(&self) {
        self.phase.send_replace(Phase::Down { fault: Fault::ShutDown, since: Instant::now() });
    }

    /// Connects, and reconnects with backoff. Returns only a refusal that trying again cannot cure.
    pub async fn supervise(&self, report: impl Fn(Report)) -> Fault {
        if let Some(flow) = self.context.oauth.as_ref().filter(|_| !self.account.uses_oauth()) {
            flow.recall().await;
        }
        if let Some(reason) = self.account.retirement() {
            return reason;
        }
        let timing = self.context.timing;
        let mut backoff = Backoff::default();

        loop {
            *self.sources.lock() = Sources::of(&self.context.spec);
            let connection = match self.connect().await {
                Ok(connection) => connection,
                Err(fault @ (Fault::NeedsConnection { .. } | Fault::Replaced)) => return fault,
                Err(fault) => {
                    self.rest(fault, backoff.after(Duration::ZERO).max(FIRST_DELAY), &report).await;
                    continue;
                }
            };
            let since = Instant::now();
            report(Report::Ready(&connection));
            self.phase.send_replace(Phase::Ready(connection.clone()));
            let line = connection.line.clone();
            let fault = tokio::select! {
                fault = line.lost() => fault,
                () = connection.listen() => unreachable!(),
                () = self.keep_tools_fresh(&connection) => unreachable!(),
                () = self.catalog.announce_resources(RELIST_PAUSE) => unreachable!(),
                fault = self.until_unresponsive(&connection) => fault,
            };
            drop(connection);

            let (delay, wait) = match fault {
                Fault::Rebuilt => (Duration::ZERO, timing.connect),
                // The server is up, and a request is waiting to be repeated.
                Fault::Forgotten(_) => (backoff.after(since.elapsed()).min(FIRST_DELAY), timing.wait),
                _ => (backoff.after(since.elapsed()), timing.wait),
            };
            if delay > BRIEF_DELAY {
                self.rest(fault, delay, &report).await;
                continue;
            }
            let otherwise = if matches!(fault, Fault::Unreachable { .. }) { fault.clone() } else { Fault::Connecting };
            self.phase.send_replace(Phase::Connecting { until: Instant::now() + delay + wait, otherwise });
            if !matches!(fault, Fault::Forgotten(_) | Fault::Rebuilt) {
                report(Report::Reconnecting(&fault));
            }
            if !self.context.is_http() {
                // The old process may hold a port or a lock that the new one needs.
                line.closed().await;
            }
            sleep(delay).await;
        }
    }

    async fn connect(&self) -> Result<Arc<Connection>, Fault> {
        let connection = Connection::open(&self.account, &self.catalog).await?;
        self.catalog.forget_resources();
        let listed = self.catalog.reload(&connection).await;
        listed.map_err(|fault| match connection.line.loss().unwrap_or(fault) {
            Fault::Interrupted(cause) => Fault::NoToolList(cause),
            Fault::Timeout(after) => Fault::NoToolList(format!("no answer came within {after:?}")),
            Fault::Rpc { code, message, .. } => Fault::NoToolList(format!("error {code}, {message}")),
            fault => fault,
        })?;
        Ok(Arc::new(connection))
    }

    async fn rest(&self, fault: Fault, delay: Duration, report: &impl Fn(Report)) {
        report(Report::Down(&fault));
        self.phase.send_replace(Phase::Down { fault, since: Instant::now() });
        tokio::select! {
            () = sleep(delay) => {}
            () = self.retry_now.notified() => {}
        }
    }

    /// A process that is stuck never exits, so after a request has run out of time it must show that it is there.
    async fn until_unresponsive(&self, connection: &Connection) -> Fault {
        let patience =
            self.context.limits.call_timeout.clamp(SHORTEST_PROBE, self.context.timing.connect.max(SHORTEST_PROBE));
        loop {
            self.timed_out.notified().await;
            let probe = Request::list("tools/list", None, None);
            if !self.context.is_http() && timeout(patience, connection.exchange(&probe)).await.is_err() {
                let fault = Fault::Exited("no answer to anything".into());
                connection.line.lose(fault.clone());
                connection.line.close.cancel();
                return fault;
            }
        }
    }

    /// Lists again when told to, and now and then where nothing else would show that a server changed or died.
    async fn keep_tools_fresh(&self, connection: &Connection) {
        let polls = self.context.is_http() && !connection.line.has_session() && self.account.user.is_empty();
        loop {
            tokio::select! {
                () = self.catalog.outdated.notified() => {}
                () = sleep(self.context.timing.relist), if polls => {}
            }
            if let Err(fault) = self.catalog.reload(connection).await {
                match fault {
                    Fault::Status(_) | Fault::Timeout(_) if polls => connection.line.lose(fault),
                    _ => tracing::debug!("{}", self.context.failed(fault)),
                }
            }
            sleep(RELIST_PAUSE).await;
        }
    }
}
