use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Parser;

/// An MCP server for tests, described by a JSON file. The `casement_testkit::mcp` module documents the file.
#[derive(Parser)]
struct Arguments {
    spec: PathBuf,
    /// Serve HTTP at this loopback address, and print the URL. Without it, serve stdio.
    #[arg(long)]
    listen: Option<SocketAddr>,
    /// Append each message received to this file.
    #[arg(long)]
    log: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { spec, listen, log } = Arguments::parse();
    casement_testkit::mcp::run(&spec, listen, log.as_deref()).await;
}
