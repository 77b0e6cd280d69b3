//! Counts and gauges for Prometheus.

use std::time::Duration;

use casement_plugins::State;
use casement_protocol::AuditOutcome;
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

use crate::Host;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    calls: Family<Labels<2>, Histogram, fn() -> Histogram>,
    pub refusals: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            calls: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10))),
            refusals: Counter::default(),
        }
    }
}

impl Metrics {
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
    /// In the OpenMetrics text format.
    pub fn metrics_text(&self) -> String {
        let mut registry = Registry::with_prefix("casement");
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
