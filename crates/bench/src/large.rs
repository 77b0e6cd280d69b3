//! Large inputs, long replies, slow tools, a full audit log and `casement check`.

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use casement_testkit::{mcp::Fixture, model::Script};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    calls::records,
    client::{HTTP, Transport, User, text, with},
    node::{Database, NO_RATES, Node, TEMPLATE, app, plugin, tool},
    report::{Timings, median, ms, row, table},
    turn::Turn,
};

const ROUNDS: usize = 5;
const AUDIT_ROWS: usize = 20_000;

/// One plugin on one database, with the rows of the table that have been measured on it.
struct Stage {
    node: Node,
    user: User,
    /// Names the View of `echo`, and its conversation.
    view: Value,
    fixture: Fixture,
    rows: Vec<(&'static str, [String; 2])>,
}

pub async fn run(binary: &Path) -> Result<()> {
    table("Large", &["Work", "SQLite: HTTP or SSE", "Socket.IO", "PostgreSQL: HTTP or SSE", "Socket.IO"]);
    let parts = [Part::Turns, Part::Template, Part::Payloads, Part::Tools, Part::SlowTool, Part::Console];
    for part in parts {
        let (sqlite, postgres) =
            (part.run(binary, Database::Sqlite).await?, part.run(binary, Database::Postgres).await?);
        for ((name, [a, b]), (_, [c, d])) in sqlite.into_iter().zip(postgres) {
            row(&[name, &a, &b, &c, &d]);
        }
    }
    check(binary).await
}

#[derive(Clone, Copy)]
enum Part {
    Turns,
    Template,
    Payloads,
    Tools,
    SlowTool,
    Console,
}

impl Part {
    async fn run(self, binary: &Path, database: Database) -> Result<Vec<(&'static str, [String; 2])>> {
        let fixture = Fixture::http(self.plugin()).await;
        let node = Node::start(binary, database, &(plugin("app", &fixture) + NO_RATES)).await?;
        let user = node.installation.user("ada").await?;
        let mut stage = Stage { view: user.open_view("app", "echo").await?, node, user, fixture, rows: vec![] };
        match self {
            Self::Turns => stage.turns().await?,
            Self::Template => stage.template().await?,
            Self::Payloads => stage.payloads().await?,
            Self::Tools => stage.tools().await?,
            Self::SlowTool => stage.slow_tool().await?,
            Self::Console => stage.console().await?,
        }
        Ok(stage.rows)
    }

    fn plugin(self) -> Value {
        match self {
            Self::Turns | Self::Console => app(vec![]),
            Self::SlowTool => app(vec![tool("slow", json!({ "delayMs": 200 }))]),
            Self::Template => {
                let script: String =
                    (0..80_000).map(|n| format!("function f{n:06}(a) {{ return a < 1 ? \"x\" : 'y'; }}\n")).collect();
                let resource = json!({ "uri": TEMPLATE, "text": format!("<!doctype html><script>{script}</script>") });
                with(&app(vec![]), json!({ "resources": [resource], "cache": { "ttlMs": 3_600_000 } }))
            }
            Self::Payloads => {
                let result = json!({ "content": [], "structuredContent": records(5_000_000) });
                app(vec![
                    tool("large", json!({ "raw": result.to_string() })),
                    tool("sink", json!({ "result": { "content": [] } })),
                ])
            }
            Self::Tools => {
                let field = json!({ "type": "string", "description": "What to look for, in a few words" });
                let schema = json!({ "type": "object", "properties": { "query": field, "place": field } });
                let about = json!({ "description": "Finds things. ".repeat(10), "inputSchema": schema });
                app((1..2000).map(|number| with(&tool(&format!("find_{number}"), json!({})), about.clone())).collect())
            }
        }
    }
}

impl Stage {
    /// Adds a row for work that is done over HTTP and then on a socket.
    async fn time(
        &mut self,
        name: &'static str,
        work: impl AsyncFn(&Node, &mut Transport) -> Result<()>,
    ) -> Result<()> {
        let mut cells = <[String; 2]>::default();
        for (cell, mut transport) in cells.iter_mut().zip([self.user.http(), self.user.socket().await?]) {
            let mut timings = Timings::default();
            for _ in 0..ROUNDS {
                timings.add(&self.node.process, work(&self.node, &mut transport)).await.context(name)?;
                self.fixture.forget_requests();
                self.node.model.forget_requests();
            }
            *cell = timings.to_string();
        }
        self.rows.push((name, cells));
        Ok(())
    }

    async fn action(&mut self, name: &'static str, action: &str, fields: Value) -> Result<()> {
        let json = with(&self.view, fields).to_string();
        self.time(name, async |_, transport| transport.send(action, json.clone()).await.map(drop)).await
    }

    /// Adds a row for what only HTTP serves.
    async fn fetch(&mut self, name: &'static str, request: impl Fn() -> reqwest::RequestBuilder) -> Result<()> {
        let mut timings = Timings::default();
        for _ in 0..ROUNDS {
            timings.add(&self.node.process, text(request())).await.context(name)?;
        }
        self.rows.push((name, [timings.to_string(), String::new()]));
        Ok(())
    }

    async fn turn(&mut self, name: &'static str, rounds: &[Script]) -> Result<()> {
        let conversation = self.user.conversation().await?;
        self.turn_in(&conversation, name, rounds).await
    }

    async fn turn_in(&mut self, conversation: &Value, name: &'static str, rounds: &[Script]) -> Result<()> {
        let turn = async |node: &Node, transport: &mut Transport| {
            rounds.iter().for_each(|round| node.model.push(round.clone()));
            Turn::start(transport, conversation).await?.finish().await.map(drop)
        };
        self.time(name, turn).await
    }

    async fn turns(&mut self) -> Result<()> {
        let short = [Script::new().text("Hello.")];
        self.turn("A turn with a short reply", &short).await?;
        self.turn("A turn with a tool call", &[Script::new().call("app__echo", json!({})), short[0].clone()]).await?;
        let long = (0..5000).fold(Script::new(), |script, number| script.text(&format!("**word** {number}\n")));
        self.turn("A reply in 5,000 pieces", &[long]).await?;
        let (mut http, conversation) = (self.user.http(), self.user.conversation().await?);
        for _ in 0..250 {
            self.node.model.push(short[0].clone());
            Turn::start(&mut http, &conversation).await?.finish().await?;
        }
        self.turn_in(&conversation, "A short reply after 250 turns", &short).await?;
        let page = json!({ "ConversationId": conversation, "Limit": 50 });
        self.action("50 records of that history", "DescribeConversationMessageList", page).await
    }

    async fn template(&mut self) -> Result<()> {
        self.action("Cached 4 MB template: `RunTool`", "RunTool", json!({})).await?;
        self.action("… `PrepareView`", "PrepareView", json!({})).await?;
        self.action("… `DescribeView`", "DescribeView", json!({})).await?;
        self.action("… `ReadMCPResource`", "ReadMCPResource", json!({ "Uri": TEMPLATE })).await?;
        let view = self.user.call("DescribeView", self.view.clone()).await?;
        let frames = view["Template"]["Frames"].as_array().and_then(|frames| frames.last()).context("no frames")?;
        let url = frames["ViewUrl"].as_str().context("no URL")?;
        self.fetch("… the View's document", || HTTP.get(url)).await
    }

    async fn payloads(&mut self) -> Result<()> {
        let arguments = json!({ "ToolName": "sink", "Arguments": records(5_000_000).to_string() });
        self.action("5 MB of arguments: `CallMCPTool`", "CallMCPTool", arguments).await?;
        self.action("5 MB result: `CallMCPTool`", "CallMCPTool", json!({ "ToolName": "large" })).await?;
        self.action("… `RunTool`", "RunTool", json!({ "ToolName": "large" })).await?;
        self.view = self.user.open_view("app", "large").await?;
        self.action("… `DescribeView`", "DescribeView", json!({})).await?;
        self.action("… history", "DescribeConversationMessageList", json!({})).await?;
        let conversation = self.view["ConversationId"].clone();
        self.turn_in(&conversation, "… a later turn", &[Script::new().text("Hello.")]).await
    }

    async fn tools(&mut self) -> Result<()> {
        self.action("2,000 tools: `DescribeToolList`", "DescribeToolList", json!({})).await?;
        self.action("… `DescribePlugin`", "DescribePlugin", json!({})).await?;
        self.action("… `DescribePluginSummaryList`", "DescribePluginSummaryList", json!({})).await?;
        self.action("… `DescribeMCPList`", "DescribeMCPList", json!({ "Method": "tools/list" })).await?;
        self.action("… `PrepareView`", "PrepareView", json!({})).await?;
        self.action("… `CallMCPTool`", "CallMCPTool", json!({})).await?;
        self.turn("… a turn", &[Script::new().text("Hello.")]).await
    }

    async fn slow_tool(&mut self) -> Result<()> {
        let call = with(&self.view, json!({ "ToolName": "slow" })).to_string();
        for (name, count) in [("A tool that takes 200 ms: one call", 1), ("… fifty at once", 50)] {
            let mut cells = <[String; 2]>::default();
            for (cell, on_socket) in cells.iter_mut().zip([false, true]) {
                let open = async |_| if on_socket { self.user.socket().await } else { Ok(self.user.http()) };
                let (mut transports, mut timings) = (try_join_all((0..count).map(open)).await?, Timings::default());
                for _ in 0..3 {
                    let calls = transports.iter_mut().map(|transport| transport.send("CallMCPTool", call.clone()));
                    timings.add(&self.node.process, try_join_all(calls)).await?;
                }
                *cell = timings.to_string();
            }
            self.rows.push((name, cells));
        }
        Ok(())
    }

    async fn console(&mut self) -> Result<()> {
        let call = async |_| self.user.call("CallMCPTool", self.view.clone()).await.map(drop);
        stream::iter(0..AUDIT_ROWS).map(call).buffer_unordered(64).try_collect::<()>().await?;
        self.user = self.node.installation.admin().await?;
        self.action("20,000 audit rows: the newest 100", "DescribeAuditList", json!({})).await?;
        let unindexed = json!({ "Filter": { "ToolName": "none" } });
        self.action("… a search that no index serves", "DescribeAuditList", unindexed).await?;
        let day = json!({ "Since": jiff::Timestamp::now().as_millisecond() - 86_400_000, "StepMinutes": 30 });
        self.action("… the console's chart", "DescribeAuditSeries", day).await?;
        let admin = self.user.clone();
        self.fetch("… exporting all", || admin.post("/audit/export", json!({ "Format": "jsonl" }).to_string())).await
    }
}

async fn check(binary: &Path) -> Result<()> {
    let (mut times, folder) = (vec![], TempDir::new()?);
    for _ in 0..3 {
        let (started, mut command) = (Instant::now(), Command::new(binary));
        command.args(["check", "--"]).arg(binary).args(["demo", "todo", "--data-dir", "data"]).current_dir(&folder);
        let output = command.output().await?;
        times.push(started.elapsed());
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    }
    println!("\n`casement check` on the todo app, with its View rendered in Chromium, took {} ms.", ms(median(times)));
    Ok(())
}
