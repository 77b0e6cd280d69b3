//! The `casement` command.

mod commands;
mod config;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};
use commands::{audit, check, demo, revoke, serve, templates, token};
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A self-hosted host for MCP Apps.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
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
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = Cli::parse().command;
    // The gate reports what goes wrong itself, and log lines would break its progress lines.
    start_logging(if matches!(command, Command::Check(_)) {
        "off"
    } else {
        "warn,casement=info,rmcp=error,sqlx=error"
    });
    let outcome = match command {
        Command::Check(args) => return check::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Demo(args) => demo::run(args).await,
        Command::Token(args) => token::run(args).await,
        Command::Revoke(args) => revoke::user(args).await,
        Command::RotateKeys(args) => revoke::rotate_keys(args).await,
        Command::Audit(args) => audit::run(args).await,
        Command::Templates(args) => templates::run(args).await,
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

fn start_logging(default: &str) {
    let filter = EnvFilter::try_from_env("CASEMENT_LOG").unwrap_or_else(|_| default.into());
    // rmcp logs authorization codes.
    let filter = filter.add_directive("rmcp::transport::auth=off".parse().expect("a valid directive"));
    let colour = io::IsTerminal::is_terminal(&io::stderr());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(colour)
        .with_target(false)
        .init();
}
