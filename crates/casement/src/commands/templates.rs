use std::io::{self, Write};

use anyhow::{anyhow, bail};
use casement_host::Review;
use casement_protocol::{TemplateDecision, TemplateDiff, TemplateStatus, TemplateVersion};
use casement_store::AuditLog;

use super::{operator, printable, utc};
use crate::config::{Needs, Source};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every version that a server has offered
    List {
        /// Only this plugin's
        plugin: Option<String>,
        /// Print one JSON object per line
        #[arg(long)]
        json: bool,
    },
    /// Show what a version changes, widened rights first
    Diff {
        /// A hash or its start, or a plugin's id for the one version that waits
        version: String,
        /// The version to compare with [default: the one approved last]
        base: Option<String>,
    },
    /// Let a version render
    Approve {
        /// A hash or its start
        hash: String,
    },
    /// Stop serving an approved version, so that the one approved before it serves again
    Rollback {
        /// A hash or its start, or a plugin's id for the one version that serves
        version: String,
    },
    /// Stop a version from rendering anywhere, history included
    Revoke {
        /// A hash or its start
        hash: String,
    },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = args.source.load(Needs::Storage)?;
    let store = config.open_existing().await?;
    let ceiling = config.addresses(config.listen()?)?.ceiling();
    let review = Review::new(store.clone(), AuditLog::open(&store).await?, config.policies()?, ceiling);
    let (hash, decision) = match args.command {
        Command::List { plugin, json } => return Ok(print_list(&review.list(plugin.as_deref()).await?, json)?),
        Command::Diff { version, base } => {
            let hash =
                one_version(&review, version, "waits", |v| v.offered && v.status == TemplateStatus::Unreviewed).await?;
            return Ok(print_diff(&review.diff(&hash, base.as_deref()).await?)?);
        }
        Command::Approve { hash } => (hash, TemplateDecision::Approve),
        Command::Rollback { version } => {
            (one_version(&review, version, "serves", |v| v.serving).await?, TemplateDecision::Rollback)
        }
        Command::Revoke { hash } => (hash, TemplateDecision::Revoke),
    };
    let row = review.decide(&hash, decision, &operator()?).await?;
    let versions = review.list(Some(&row.plugin_id)).await?;
    let serving = versions.iter().find(|version| version.uri == row.uri && version.serving);
    println!("{} of {} is now {}.", short(&row.hash), printable(&row.uri), row.status.as_str().replace('_', " "));
    println!("New calls get {}.", serving.map_or("text, since no version may render", |version| short(&version.hash)));
    Ok(())
}

/// The hash that a person means by a plugin's id. Anything else is taken to be a hash already.
async fn one_version(
    review: &Review,
    name: String,
    verb: &str,
    wanted: fn(&TemplateVersion) -> bool,
) -> anyhow::Result<String> {
    let versions = review.list(Some(&name)).await?;
    if versions.is_empty() {
        return Ok(name);
    }
    let mut hashes = versions.into_iter().filter(wanted).map(|version| version.hash);
    let hash = hashes.next().ok_or_else(|| anyhow!("no version of the plugin {name:?} {verb}"))?;
    if hashes.next().is_some() {
        bail!("more than one version of the plugin {name:?} {verb}; give a hash from `casement templates list`");
    }
    Ok(hash)
}

fn short(hash: &str) -> &str {
    &hash[..12]
}

fn print_list(versions: &[TemplateVersion], json: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if json {
        return versions.iter().try_for_each(|version| writeln!(out, "{}", serde_json::json!(version)));
    }
    if versions.is_empty() {
        return writeln!(
            out,
            "No template of such a plugin has been seen. One is recorded when its tool is called, or when a pinned plugin connects."
        );
    }
    writeln!(out, "{:<12}  {:<11}  {:<7}  {:<20}  PLUGIN AND URI", "HASH", "STATUS", "", "FIRST SEEN")?;
    for version in versions {
        let held = version.pinned && version.offered && version.status == TemplateStatus::Unreviewed;
        let state = if version.serving {
            "serving"
        } else if held {
            "held"
        } else {
            ""
        };
        let (hash, seen, name) =
            (short(&version.hash), utc(version.first_seen), format!("{} {}", version.plugin_id, version.uri));
        writeln!(out, "{hash}  {:<11}  {state:<7}  {seen}  {}", version.status, printable(&name))?;
    }
    Ok(())
}

fn print_diff(diff: &TemplateDiff) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "Compared with {}.", diff.base_hash.as_deref().map_or("nothing, so all of it is new", short))?;
    for (heading, lines) in [("Widened rights", &diff.widened), ("Other changes", &diff.changed)] {
        writeln!(out, "\n{heading}:{}", if lines.is_empty() { " none" } else { "" })?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    writeln!(out, "\nHTML:{}", if diff.html.is_empty() { " the same" } else { "" })?;
    diff.html.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
}
