use std::{
    io::{self, Write},
    pin::pin,
    str::FromStr,
};

use anyhow::bail;
use casement_host::{audit_pages, export_audit};
use casement_protocol::*;
use casement_store::AuditLog;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures::TryStreamExt;

use super::{printable, token::parse_lifetime, utc};
use crate::config::{Needs, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object per line
    #[arg(long, group = "output")]
    json: bool,
    /// Print CSV
    #[arg(long, group = "output")]
    csv: bool,
    /// Check that no row has been altered or removed
    #[arg(long, group = "output", conflicts_with = "Filters")]
    verify: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// What the row is about
    #[arg(long, ignore_case = true, value_parser = one_of::<AuditKind>(AuditKind::WORDS))]
    kind: Option<AuditKind>,
    /// The bare id in the default tenant, and tenant:id in any other
    #[arg(long)]
    user: Option<String>,
    /// Who acted
    #[arg(long, ignore_case = true, value_parser = one_of::<Origin>(Origin::WORDS))]
    origin: Option<Origin>,
    /// The conversation that it happened in
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// The View that acted, or that the call opened
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// The plugin's id in the configuration
    #[arg(long, value_name = "ID")]
    plugin: Option<String>,
    /// The tool's name, as its server gives it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A template's hash, or its start
    #[arg(long, value_name = "HASH")]
    template: Option<String>,
    /// Shared by a call and its approval
    #[arg(long, value_name = "ID")]
    correlation: Option<String>,
    /// A check or a policy refuses, and a person denies
    #[arg(long, ignore_case = true, value_parser = one_of::<AuditDecision>(AuditDecision::WORDS))]
    decision: Option<AuditDecision>,
    /// How the call ended
    #[arg(long, ignore_case = true, value_parser = one_of::<AuditOutcome>(AuditOutcome::WORDS))]
    outcome: Option<AuditOutcome>,
    /// A time such as 2027-01-31T09:00Z, a UTC date, or an age such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<i64>,
    /// The end of the period, in the same forms
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<i64>,
}

/// Help and shell completions list the words.
fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse())
}

fn parse_time(text: &str) -> Result<i64, String> {
    let instant = text.parse().or_else(|_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?));
    let age = || parse_lifetime(text).map(|age| now_ms() - age.as_millis() as i64);
    let time = instant.map(jiff::Timestamp::as_millisecond).or_else(|_| age());
    time.map_err(|_| "give a time such as 2027-01-31T09:00Z, a date, or an age such as 2h or 7d".into())
}

impl From<Filters> for AuditFilter {
    fn from(filters: Filters) -> Self {
        Self {
            kind: filters.kind,
            user: filters.user,
            origin: filters.origin,
            conversation_id: filters.conversation,
            thread_id: filters.thread,
            plugin_id: filters.plugin,
            tool_name: filters.tool,
            template_hash: filters.template,
            correlation_id: filters.correlation,
            decision: filters.decision,
            outcome: filters.outcome,
            since: filters.since,
            until: filters.until,
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let log = AuditLog::open(&args.source.load(Needs::Storage)?.open_existing().await?).await?;
    let mut out = io::stdout();
    if args.verify {
        return verify(&log).await;
    }
    if args.json || args.csv {
        let format = if args.csv { ExportFormat::Csv } else { ExportFormat::JsonLines };
        let mut chunks = pin!(export_audit(log, args.filters.into(), format));
        while let Some(chunk) = chunks.try_next().await? {
            out.write_all(&chunk)?;
        }
        return Ok(());
    }
    let mut pages = pin!(audit_pages(log, args.filters.into()));
    while let Some(rows) = pages.try_next().await? {
        out.write_all(rows.iter().map(line).collect::<String>().as_bytes())?;
    }
    Ok(())
}

fn line(row: &AuditRow) -> String {
    let target =
        [&*row.plugin_id, &row.tool_name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
    let ending =
        row.outcome.zip(row.duration_ms).map(|(outcome, ms)| format!("{outcome} in {ms} ms")).unwrap_or_default();
    let rest = [&*row.user, &target, &ending, &row.arguments, &row.detail].into_iter().filter(|part| !part.is_empty());
    let rest = rest.map(printable).collect::<Vec<_>>().join("  ");
    format!("{:>6}  {}  {:<8}  {:<8}  {:<5}  {rest}\n", row.seq, utc(row.time), row.kind, row.decision, row.origin)
}

pub(super) async fn verify(log: &AuditLog) -> anyhow::Result<()> {
    let verdict = log.verify().await?;
    if !verdict.faults.is_empty() {
        bail!("the audit log has been tampered with:\n  {}", verdict.faults.join("\n  "));
    }
    match verdict.rows.is_empty() {
        true => println!("The audit log is empty and intact."),
        false => println!("Rows {} to {} are intact.", verdict.rows.start(), verdict.rows.end()),
    }
    Ok(())
}
