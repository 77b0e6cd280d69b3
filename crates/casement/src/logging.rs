//! What is logged, and how a line looks.

use std::{fmt, io};

use casement_gate::printable;
use casement_host::RequestId;
use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    layer::SubscriberExt,
    registry::LookupSpan,
    util::SubscriberInitExt,
};

#[derive(clap::Args)]
pub struct Options {
    /// How much to log [default: info]
    #[arg(
        long,
        global = true,
        value_name = "LEVEL",
        env = "CASEMENT_LOG",
        ignore_case = true,
        help_heading = "Logging"
    )]
    log: Option<Verbosity>,
    /// How to write each line
    #[arg(long, global = true, value_name = "FORMAT", env = "CASEMENT_LOG_FORMAT", ignore_case = true)]
    #[arg(default_value = "text", help_heading = "Logging")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Verbosity {
    Off,
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn start(args: Options, default: Verbosity) {
    let level = match args.log.unwrap_or(default) {
        Verbosity::Off => LevelFilter::OFF,
        Verbosity::Error => LevelFilter::ERROR,
        Verbosity::Warn => LevelFilter::WARN,
        Verbosity::Info => LevelFilter::INFO,
        Verbosity::Debug => LevelFilter::DEBUG,
    };
    // Below their errors, libraries log headers, frames and statements whole. rmcp's errors quote authorization codes.
    let targets = Targets::new()
        .with_default(level.min(LevelFilter::ERROR))
        .with_target("rmcp::transport::auth", LevelFilter::OFF)
        .with_target("casement", level);
    // A full disk or a closed pipe under the log must not stop the server.
    let lines = tracing_subscriber::fmt::layer().log_internal_errors(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(targets).with(lines.event_format(args.log_format)).init();
    std::panic::set_hook(Box::new(move |panic| match level {
        LevelFilter::OFF => eprintln!("{panic}"),
        _ => tracing::error!("{panic}"),
    }));
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut fields = Fields::default();
        event.record(&mut fields);
        fields.0.extend(RequestId::current().map(|id| ("request_id".into(), id.as_str().into())));
        let (time, level) = (format!("{:.3}", jiff::Timestamp::now()), *event.metadata().level());
        match self {
            Self::Text => writeln!(out, "{time} {level:>5} {}", text(fields.0)),
            Self::Json => writeln!(out, "{}", json(time, level, fields.0)),
        }
    }
}

/// Further lines of a message are indented and values are quoted, so that nothing can pose as a line of its own.
fn text(mut fields: Map<String, Value>) -> String {
    let message = fields.shift_remove("message").unwrap_or_default();
    let lines: Vec<_> = message.as_str().unwrap_or_default().lines().map(printable).collect();
    let pairs = fields.iter().map(|(name, value)| printable(&format!(" {name}={value}")));
    lines.join("\n  ") + &pairs.collect::<String>()
}

fn json(time: String, level: Level, fields: Map<String, Value>) -> Value {
    let head = [("time", time), ("level", level.as_str().to_ascii_lowercase())];
    head.into_iter().map(|(name, value)| (name.to_owned(), Value::from(value))).chain(fields).collect()
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn add(&mut self, field: &Field, value: impl Into<Value>) {
        // These say where in a library a line came from.
        if !field.name().starts_with("log.") {
            self.0.insert(field.name().into(), value.into());
        }
    }
}

impl tracing::field::Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }
}
