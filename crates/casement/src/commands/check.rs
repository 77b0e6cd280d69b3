use std::{
    collections::BTreeMap,
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use casement_gate::{Options, Outcome, Plan, Terminal};
use casement_host::Lock;
use casement_plugins::{PluginSpec, Transport};

use super::{printable, stop_signal};
use crate::config::{self, Document, Needs};

const DEFAULT_LOCK: &str = "casement.lock";
const UNFINISHED: u8 = 2;

#[derive(clap::Args)]
#[command(
    override_usage = "casement check [OPTIONS] <URL>\n       casement check [OPTIONS] -- <COMMAND>...",
    after_help = "Exits with 0 on a pass, 1 when a check fails, and 2 when it could not finish."
)]
pub struct Args {
    /// The server's Streamable HTTP endpoint
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// The command that starts the server on stdio
    #[arg(last = true)]
    command: Vec<String>,
    /// Arguments for tools, scenarios and waivers, in TOML
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Fail if templates or tools differ from this file
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Write the lock instead, if the checks pass [default file: casement.lock]
    #[arg(long)]
    update_lock: bool,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as one HTML file, with screenshots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Send a header to the URL; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// Give the command a variable, with its present value if none is given; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", conflicts_with = "url")]
    env: Vec<String>,
    /// How long the server gets to connect, and to answer each request
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=600))]
    timeout: u64,
    /// Chrome or Chromium [default: the first that is found]
    #[arg(long, value_name = "PATH", env = "CASEMENT_BROWSER")]
    browser: Option<PathBuf>,
}

pub async fn run(args: Args) -> ExitCode {
    check(&args).await.unwrap_or_else(|error| {
        let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
        eprintln!("error: {}", lines.join("\n  "));
        ExitCode::from(UNFINISHED)
    })
}

async fn check(args: &Args) -> anyhow::Result<ExitCode> {
    let (document, plan) = match &args.plan {
        Some(path) => {
            Document::parse(path.clone(), &config::read(path)?, Needs::Everything, &|name| std::env::var(name).ok())?
        }
        None => (Document::default(), Plan::default()),
    };
    let options = Options {
        target: target(args)?,
        plan,
        lock: args.lock.as_deref().filter(|_| !args.update_lock).map(read_lock).transpose()?,
        browser: args.browser.clone(),
        timeout: Duration::from_secs(args.timeout),
        deny_warnings: args.deny_warnings,
    };

    let live = io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    let terminal = Terminal { live, colour: live && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) };
    let mut report =
        casement_gate::run(&options, &|progress| show(&terminal.progress(progress)), stop_signal(1)?).await;
    if let Some(error) = &report.plan_error {
        report.reason = Some(document.error(&error.key, &error.message).to_string());
    }
    show(&terminal.summary(&report));

    for (path, text) in [(&args.json, report.json()), (&args.junit, report.junit()), (&args.html, report.html())] {
        path.iter().try_for_each(|path| write(path, &text))?;
    }
    let lock_path = args.lock.as_deref().unwrap_or(Path::new(DEFAULT_LOCK));
    match (report.outcome, &report.lock) {
        _ if !args.update_lock => {}
        (Outcome::Passed, Some(lock)) => write(lock_path, &(serde_json::to_string_pretty(lock)? + "\n"))?,
        _ => show(&format!("  {} was not written: a lock records only what has passed.\n", lock_path.display())),
    }
    match report.reason {
        Some(reason) => bail!(reason),
        None => Ok(if report.outcome == Outcome::Passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

fn target(args: &Args) -> anyhow::Result<Transport> {
    let transport = match args.url.as_deref().map(Transport::parse).transpose()? {
        Some(Transport::Http { url, .. }) => {
            let header = |line: &String| {
                let (name, value) = line.split_once(':').context("`--header` takes \"NAME: VALUE\"")?;
                Ok((name.trim().to_owned(), value.trim().to_owned()))
            };
            Transport::Http { url, headers: args.header.iter().map(header).collect::<anyhow::Result<_>>()? }
        }
        Some(Transport::Stdio { .. }) => {
            bail!("that is not a URL. Put a command after `--`: casement check -- node server.js")
        }
        None => {
            let variable = |text: &String| match text.split_once('=') {
                Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
                None => Ok((text.clone(), std::env::var(text).map_err(|_| anyhow!("`--env {text}`: it is not set"))?)),
            };
            let env = args.env.iter().map(variable).collect::<anyhow::Result<BTreeMap<_, _>>>()?;
            Transport::Stdio { command: args.command.clone(), env, cwd: None }
        }
    };
    let spec = PluginSpec { id: "server".into(), transport, restart_on_change: false };
    spec.validate()?;
    Ok(spec.transport)
}

fn read_lock(path: &Path) -> anyhow::Result<Lock> {
    let text = config::read(path).map_err(|error| anyhow!("{error}. `--update-lock` creates a lock."))?;
    serde_json::from_str(&text).with_context(|| format!("{} is not a lock that `--update-lock` wrote", path.display()))
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    show(&format!("  Wrote {}\n", path.display()));
    Ok(())
}

/// A reader that has gone, such as `head`, must not stop the gate or change its exit code.
fn show(text: &str) {
    let mut out = io::stdout();
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}
