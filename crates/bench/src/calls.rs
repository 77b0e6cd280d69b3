//! What an audited `CallMCPTool` costs, beside a relay on the official TypeScript SDK.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use casement_testkit::mcp::Fixture;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    Programs,
    client::{User, with},
    node::{Database, NO_RATES, Node, app, plugin},
    process::{Process, free_port},
    report::{row, table},
};

const CONNECTIONS: usize = 64;
/// Node needs this long to compile its hot code.
const WARM_UP: Duration = Duration::from_secs(3);
const MEASURED: Duration = Duration::from_secs(4);

/// Arguments of about this size that are mostly structure, as a table of data is.
pub fn records(bytes: usize) -> Value {
    let record =
        |id| json!({ "id": id, "name": format!("Item \"{id}\""), "price": id as f64 * 0.25, "tags": ["new", "红"] });
    json!({ "rows": (0..bytes / 70).map(record).collect::<Value>() })
}

pub async fn run(programs: &Programs) -> Result<()> {
    let fixture = Fixture::http(app(vec![])).await;
    table("Calls", &["Arguments", "CPU per call", "Baseline's", "Ratio", "Peak memory", "Baseline's", "Ratio"]);
    let text = |bytes| json!({ "text": "x".repeat(bytes) });
    for (name, arguments) in [
        ("100 B of text", text(100)),
        ("10 kB of text", text(10_000)),
        ("100 kB of text", text(100_000)),
        ("10 kB of records", records(10_000)),
        ("100 kB of records", records(100_000)),
    ] {
        let node = Node::start(&programs.binary, Database::Sqlite, &(plugin("app", &fixture) + NO_RATES)).await?;
        let user = node.installation.user("ada").await?;
        let request = with(&user.open_view("app", "echo").await?, json!({ "Arguments": arguments.to_string() }));
        let (micros, mib) = measure(&node.process, &user, &request, &fixture).await?;
        drop(node);

        let (folder, port) = (TempDir::new()?, free_port()?);
        let user = User { url: format!("http://127.0.0.1:{port}"), ..user };
        let mut command = Command::new(&programs.node);
        // Run from there, it finds the SDK that the browser tests use.
        command.current_dir("web");
        command.args(["--no-warnings", "--input-type=module", "--eval", include_str!("../relay.mjs")]);
        command.env("PORT", port.to_string()).env("PLUGIN_URL", fixture.url()).env("TOKEN", &user.token);
        let relay = Process::serve(command.env("AUDIT_FILE", folder.path().join("audit")), &user.url).await;
        let relay = relay.context("the baseline needs Node.js and `npm ci --prefix web`")?;
        let (base_micros, base_mib) = measure(&relay, &user, &request, &fixture).await?;

        let beside = |own: f64, base: f64, unit| format!("{own:.0} {unit} | {base:.0} {unit} | {:.2}", own / base);
        row(&[name, &beside(micros, base_micros, "µs"), &beside(mib, base_mib, "MiB")]);
    }
    Ok(())
}

/// Microseconds of CPU for a call, and the peak of resident memory in MiB.
async fn measure(server: &Process, user: &User, request: &Value, fixture: &Fixture) -> Result<(f64, f64)> {
    load(user, request, WARM_UP, fixture).await?;
    let before = server.cpu()?;
    let calls = load(user, request, MEASURED, fixture).await?;
    Ok(((server.cpu()? - before).as_secs_f64() * 1e6 / calls as f64, server.peak_mib()?))
}

/// Returns how many calls were answered.
async fn load(user: &User, request: &Value, time: Duration, fixture: &Fixture) -> Result<usize> {
    let (end, json) = (Instant::now() + time, request.to_string());
    let least = request["Arguments"].as_str().map_or(0, str::len);
    let connection = async |_| {
        let (mut transport, mut calls) = (user.http(), 0);
        while Instant::now() < end {
            let reply = transport.send("CallMCPTool", json.clone()).await?;
            ensure!(reply.len() > least, "the arguments were not echoed: {reply}");
            fixture.forget_requests();
            calls += 1;
        }
        Ok(calls)
    };
    Ok(try_join_all((0..CONNECTIONS).map(connection)).await?.into_iter().sum())
}
