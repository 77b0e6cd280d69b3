//! Counts and gauges for Prometheus, and the log lines that go with them.

use std::time::Duration;

use casement_plugins::State;
use casement_protocol::{AuditOutcome, ErrorCode, Record, User};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{Host, Subject};

type Labels<const N: usize> = [(&'static str, String); N];
type Words<const N: usize> = [(&'static str, &'static str); N];
type Durations<L> = Family<L, Histogram, fn() -> Histogram>;

pub(crate) struct Metrics {
    actions: Durations<Words<2>>,
    calls: Durations<Labels<2>>,
    turns: Family<Words<1>, Counter>,
    pub refusals: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 10));
        Self {
            actions: Family::new_with_constructor(histogram),
            calls: Family::new_with_constructor(histogram),
            turns: Family::default(),
            refusals: Counter::default(),
        }
    }
}

impl Metrics {
    /// A record that answers no question is a direct call, which is counted as one.
    pub fn note_end(&self, record: &Record) {
        if record.related_record_id.is_none() {
            return;
        }
        let (conversation, outcome) = (record.conversation_id.as_str(), record.status.as_str());
        self.turns.get_or_create(&[("outcome", outcome)]).inc();
        match &record.error_info {
            Some(error) => tracing::warn!(conversation, "a turn failed: {error}"),
            None => tracing::debug!(conversation, outcome, "a turn ended"),
        }
    }

    pub fn count_call(&self, plugin_id: &str, outcome: AuditOutcome, duration: Duration) {
        self.calls
            .get_or_create(&[plugin_label(plugin_id), ("outcome", outcome.as_str().into())])
            .observe(duration.as_secs_f64());
    }
}

/// The encoder does not escape label values.
fn plugin_label(id: &str) -> (&'static str, String) {
    ("plugin", id.replace(['"', '\\', '\n'], "_"))
}

impl Host {
    /// A failure's message is not logged, since it may quote the request.
    pub fn note_action(&self, action: &'static str, by: &Subject, failure: Option<ErrorCode>, duration: Duration) {
        let (outcome, ms) = (failure.map_or("ok", ErrorCode::as_str), duration.as_millis() as u64);
        self.metrics.actions.get_or_create(&[("action", action), ("outcome", outcome)]).observe(duration.as_secs_f64());
        let user = by.user().map(User::key);
        match failure {
            Some(code) if code.http_status() >= 500 => tracing::warn!(action, user, outcome, ms, "an action failed"),
            _ => tracing::debug!(action, user, outcome, ms, "action"),
        }
    }

    /// In the OpenMetrics text format.
    pub fn metrics_text(&self) -> String {
        let mut registry = Registry::with_prefix("casement");
        registry.register("action_seconds", "Actions of signed-in callers", self.metrics.actions.clone());
        registry.register("turns", "Turns that have ended", self.metrics.turns.clone());
        registry.register("tool_call_seconds", "Tool calls that were sent", self.metrics.calls.clone());
        registry.register(
            "refusals",
            "Calls and reads that a check or a policy refused",
            self.metrics.refusals.clone(),
        );
        for (name, help, count) in [
            ("nodes", "Nodes that this one is in touch with, and itself", self.cluster.count_peers() + 1),
            ("sockets", "Connected sockets", self.hub.count_sockets()),
            ("running_records", "Turns and direct tool calls that are running", self.running.count()),
            ("pending_approvals", "Calls that wait for a person", self.approvals.count()),
        ] {
            registry.register(name, help, ConstGauge::new(count as i64));
        }
        let ready = Family::<Labels<1>, Gauge>::default();
        for plugin in self.plugins.all() {
            ready.get_or_create(&[plugin_label(plugin.id())]).set(matches!(plugin.status().state, State::Ready).into());
        }
        registry.register("plugin_ready", "Whether a plugin is connected", ready);
        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to memory succeeds");
        text
    }
}
