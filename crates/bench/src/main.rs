//! Benchmarks that drive a built `casement` on loopback and print Markdown tables. They read `/proc`, so they need
//! Linux. docs/performance.md has the method.

mod actions;
mod calls;
mod capacity;
mod client;
mod large;
mod node;
mod process;
mod report;
mod soak;
mod start;
mod turn;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Casement's server benchmarks. With no command, all but the soak.
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    programs: Programs,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
struct Programs {
    /// The build to measure
    #[arg(long, global = true, default_value = "target/release/casement")]
    binary: PathBuf,
    /// The Node.js that runs the baseline and the Inspector
    #[arg(long, global = true, default_value = "node")]
    node: PathBuf,
    /// The official Inspector's `mcp-inspector` script, to time its start as well
    #[arg(long, global = true)]
    inspector: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// CPU and memory for audited calls, beside a relay on the official TypeScript SDK
    Calls,
    /// Start to ready, with 20 plugins
    Start,
    /// Every action, on each transport and database
    Actions,
    /// Large inputs, long replies, slow tools, a full audit log and `casement check`
    Large,
    /// Idle sockets, while turns stream
    Capacity(capacity::Args),
    /// Memory under a long mixed load
    Soak(soak::Args),
}

#[tokio::main]
async fn main() -> Result<()> {
    let Cli { mut programs, command } = Cli::parse();
    let missing = format!("there is no {}; `cargo build --release` makes it", programs.binary.display());
    programs.binary = programs.binary.canonicalize().context(missing)?;
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;

    let all = || {
        vec![Command::Calls, Command::Start, Command::Actions, Command::Large, Command::Capacity(Default::default())]
    };
    for command in command.map_or_else(all, |command| vec![command]) {
        match command {
            Command::Calls => calls::run(&programs).await?,
            Command::Start => start::run(&programs).await?,
            Command::Actions => actions::run(&programs.binary).await?,
            Command::Large => large::run(&programs.binary).await?,
            Command::Capacity(args) => capacity::run(&programs.binary, args).await?,
            Command::Soak(args) => soak::run(&programs.binary, args).await?,
        }
    }
    Ok(())
}
