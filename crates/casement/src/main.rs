//! The `casement` command.

mod commands;
mod config;
mod logging;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use commands::{audit, check, demo, doctor, revoke, serve, storage, templates, token};
use logging::Verbosity;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A self-hosted host for MCP Apps.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the chat page, the API and the sandbox
    Serve(config::Flags),
    /// Run a bundled app as a plain MCP server
    Demo(demo::Args),
    /// Check an MCP App before it ships
    Check(check::Args),
    /// Print a bearer token
    Token(token::Args),
    /// Revoke every token that a user has
    Revoke(revoke::Args),
    /// Replace the signing keys, which signs everyone out
    RotateKeys(revoke::RotateArgs),
    /// Search, export or verify the audit log
    Audit(audit::Args),
    /// Review the versions of View templates
    Templates(templates::Args),
    /// Check the configuration, database, model, plugins and addresses, and say how to mend them
    Doctor(config::Flags),
    /// Copy the SQLite database to a file, even while serving
    Backup(storage::BackupArgs),
    /// Copy the SQLite database into the empty PostgreSQL one that `database` names
    MoveToPostgres(config::Source),
    /// Print a script that completes commands and flags in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { command, logging } = Cli::parse();
    // These two report what goes wrong themselves.
    let reports = matches!(command, Command::Check(_) | Command::Doctor(_));
    logging::start(logging, if reports { Verbosity::Off } else { Verbosity::Info });
    let outcome = match command {
        Command::Check(args) => return check::run(args).await,
        Command::Doctor(flags) => return doctor::run(flags).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Demo(args) => demo::run(args).await,
        Command::Token(args) => token::run(args).await,
        Command::Revoke(args) => revoke::user(args).await,
        Command::RotateKeys(args) => revoke::rotate_keys(args).await,
        Command::Audit(args) => audit::run(args).await,
        Command::Templates(args) => templates::run(args).await,
        Command::Backup(args) => storage::back_up(args).await,
        Command::MoveToPostgres(source) => storage::move_to_postgres(source).await,
        Command::Completions { shell } => print_completions(shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has all that it wants.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn print_completions(shell: Shell) -> anyhow::Result<()> {
    // Written to memory first, since the generator panics if its output closes.
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "casement", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
