//! The release gate for MCP Apps: [`run`] checks one server and returns a [`Report`].
//!
//! Views render in Chrome through the production host, server and `<casement-view>`, started here on loopback. That
//! host reaches the server only through a relay, which withholds every call that is not known to be safe.

mod actions;
mod browser;
mod checks;
mod credentials;
mod csp;
mod fallback;
mod markup;
mod plan;
mod protocol;
mod relay;
mod report;
mod rig;
mod samples;
mod target;
mod templates;
mod views;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use casement_host::Lock;
use casement_plugins::{Greeting, Transport};

pub use crate::{
    checks::{Check, Layer},
    plan::{Plan, PlanError},
    report::{Finding, Outcome, Progress, Report, Status, Terminal, printable},
};
use crate::{
    target::{Connections, Target},
    views::Theatre,
};

pub struct Options {
    pub target: Transport,
    pub plan: Plan,
    /// What the server must still offer.
    pub lock: Option<Lock>,
    /// Chrome or Chromium. By default it is looked for.
    pub browser: Option<PathBuf>,
    /// How long the server gets to connect, and to answer each request.
    pub timeout: Duration,
    pub deny_warnings: bool,
}

/// Why the gate could not finish.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unfinished {
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("{0}")]
    Because(String),
}

impl From<casement_protocol::Error> for Unfinished {
    fn from(error: casement_protocol::Error) -> Self {
        Self::Because(format!("The gate's own host failed: {}", error.message))
    }
}

impl From<std::io::Error> for Unfinished {
    fn from(error: std::io::Error) -> Self {
        Self::Because(format!("The gate could not set itself up: {error}."))
    }
}

type Result<T, E = Unfinished> = std::result::Result<T, E>;

/// Checks a server until that is done or `stop` resolves. When it returns, every process that it started is gone.
pub async fn run(options: &Options, progress: &dyn Fn(Progress), stop: impl Future<Output = ()>) -> Report {
    let started = Instant::now();
    let mut gate = Gate { options, progress, report: Report::new(options), connections: Connections::default() };
    let mut theatre = None;
    let ended = tokio::select! {
        ended = Box::pin(gate.check(&mut theatre)) => ended,
        () = stop => Err(Unfinished::Because("The gate was interrupted.".into())),
    };
    tokio::join!(gate.connections.close(), Theatre::close(&mut theatre));
    gate.report.finish(ended.err(), started.elapsed())
}

/// One run. Each module adds its checks as methods.
struct Gate<'a> {
    options: &'a Options,
    progress: &'a dyn Fn(Progress),
    report: Report,
    connections: Connections,
}

impl Gate<'_> {
    async fn check(&mut self, theatre: &mut Option<Theatre>) -> Result<()> {
        self.options.plan.validate()?;
        let program = browser::find(self.options.browser.as_deref())?;

        let step = self.begin("Connection and tools");
        let target = self.connections.open(self.options, Greeting::default()).await??;
        self.options.plan.validate_against(&target.tools)?;
        self.check_tool_list(&target).await?;
        self.check_annotations(&target);
        self.end(step);

        let step = self.begin("Templates and policy");
        let templates = self.check_templates(&target).await?;
        self.check_lock(Lock::new(&target.tools, &templates));
        self.end(step);

        // The browser starts while the tools are called.
        if target.tools.iter().any(|tool| views::has_view(tool, &templates)) {
            *theatre = Some(Theatre::open(&program, &target, &templates, self.options).await?);
        }
        let step = self.begin("Tool calls");
        let samples = self.check_calls(&target).await?;
        self.end(step);

        if let Some(theatre) = theatre {
            self.check_views(theatre, &target, &templates, &samples).await?;
        }

        // A server may hold a port or a lock, so no two of its processes run at once.
        tokio::join!(self.connections.close(), Theatre::close(theatre));
        let step = self.begin("Without the UI extension");
        self.check_plain_client(&target, &templates, &samples).await?;
        self.end(step);

        let step = self.begin("Protocol revisions");
        self.check_revisions(&target).await?;
        self.end(step);
        Ok(())
    }

    fn check_lock(&mut self, offered: Lock) {
        if let Some(locked) = &self.options.lock {
            self.report.passed(Check::Widened);
            self.report.passed(Check::Changed);
            for (subject, difference) in locked.differences(&offered) {
                self.report.record(Check::Widened, &subject, difference.widened);
                self.report.record(Check::Changed, &subject, difference.changed);
            }
        }
        self.report.lock = Some(offered);
    }

    /// Ends the present connection and makes another.
    async fn reconnect(&mut self, greeting: Greeting) -> Result<Result<Target>> {
        self.connections.close().await;
        self.connections.open(self.options, greeting).await
    }

    fn begin(&mut self, what: &str) -> (String, Instant) {
        self.report.take_worst();
        (self.progress)(Progress::Began(what));
        (what.into(), Instant::now())
    }

    fn end(&mut self, (what, began): (String, Instant)) {
        (self.progress)(Progress::Ended { what: &what, status: self.report.take_worst(), took: began.elapsed() });
    }
}

/// The items of a JSON list. Anything else has none.
fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
