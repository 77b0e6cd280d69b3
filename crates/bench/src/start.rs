//! Start to ready.

use std::{path::Path, process::Stdio, time::Instant};

use anyhow::{Result, ensure};
use casement_testkit::mcp::Fixture;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    Programs,
    node::{Database, Installation, app, plugin},
    process::{Process, free_port},
    report::{median, ms, row, table},
};

const PLUGINS: usize = 20;
const ROUNDS: usize = 7;

pub async fn run(programs: &Programs) -> Result<()> {
    let (fixture, folder) = (Fixture::http(app(vec![])).await, TempDir::new()?);
    let table_of = |number| match number % 2 {
        0 => plugin(&format!("http{number}"), &fixture),
        _ => {
            let data = folder.path().join(format!("{number}"));
            let command = json!([programs.binary, "demo", "todo", "--data-dir", data]);
            format!("[plugins.stdio{number}]\ncommand = {command}\n")
        }
    };
    let tables: String = (0..PLUGINS).map(table_of).collect();

    table("Start", &["Start, in ms", "Serves requests", "Has every plugin's tools"]);
    for (name, database, is_first) in [
        ("Casement, 20 plugins, first start", Database::Sqlite, true),
        ("Casement, 20 plugins, later starts", Database::Sqlite, false),
        ("The same on PostgreSQL", Database::Postgres, false),
    ] {
        let (mut ready, mut connected) = (vec![], vec![]);
        let mut installation = Installation::new(&programs.binary, database, &tables)?;
        for _ in 0..ROUNDS {
            if is_first {
                installation = Installation::new(&programs.binary, database, &tables)?;
            }
            let started = Instant::now();
            let process = installation.serve().await?;
            ready.push(started.elapsed());
            let reply = installation.backend().call("DescribeToolList", json!({ "UserId": "ada" })).await?;
            connected.push(started.elapsed());
            let mut plugins: Vec<_> = reply["Response"]["ToolList"].as_array().into_iter().flatten().collect();
            plugins.dedup_by_key(|tool| &tool["PluginId"]);
            ensure!(plugins.len() == PLUGINS, "only {} plugins connected", plugins.len());
            process.stop().await?;
        }
        row(&[name, &ms(median(ready)), &ms(median(connected))]);
    }
    if let Some(inspector) = &programs.inspector {
        let mut ready = vec![];
        for _ in 0..ROUNDS {
            let started = Instant::now();
            let process = start_inspector(&programs.node, inspector, &fixture, folder.path()).await?;
            ready.push(started.elapsed());
            process.stop().await?;
        }
        row(&["MCP Inspector, one server", &ms(median(ready)), "Connects only when asked"]);
    }
    Ok(())
}

async fn start_inspector(node: &Path, script: &Path, server: &Fixture, home: &Path) -> Result<Process> {
    let mut command = Command::new(node);
    command.arg(script).args(["--web", "--transport", "http", "--server-url", &server.url()]);
    command.env("HOME", home).env("HOST", "127.0.0.1").stdout(Stdio::null()).stderr(Stdio::null());
    command.env("MCP_AUTO_OPEN_ENABLED", "false").env("MCP_INSPECTOR_SECRET_STORE", "memory");
    let port = free_port()?;
    for (name, port) in
        [("CLIENT_PORT", port), ("MCP_SANDBOX_PORT", free_port()?), ("MCP_APP_ORIGIN_PORT", free_port()?)]
    {
        command.env(name, port.to_string());
    }
    Process::serve(&mut command, &format!("http://127.0.0.1:{port}/")).await
}
