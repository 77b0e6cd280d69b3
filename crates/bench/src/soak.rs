//! A steady stream of visitors, for long enough to show a leak.

use std::{path::Path, pin::pin, time::Duration};

use anyhow::{Result, ensure};
use casement_testkit::{
    mcp::Fixture,
    model::{Script, Step},
};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::{
    client::with,
    node::{Database, Node, app, plugin},
    report::{row, table},
    turn::Turn,
};

/// Users who come back.
const REGULARS: usize = 100;
/// Every user gets a session with the stateful plugin. At the default they would still be adding up when the soak ends.
const SESSIONS: &str = "[limits]\nplugin_sessions = 300\n";
const PERIODS: u32 = 10;
/// How far the last periods' memory may lie above that of the middle ones.
const MOST_GROWTH: f64 = 1.1;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 30)]
    minutes: u32,
    #[arg(long, default_value_t = 4)]
    visits_per_second: u32,
    /// Use PostgreSQL
    #[arg(long)]
    postgres: bool,
}

pub async fn run(binary: &Path, args: Args) -> Result<()> {
    let stateless = Fixture::http(app(vec![])).await;
    let stateful = Fixture::http(with(&app(vec![]), json!({ "stateful": true, "sse": true }))).await;
    let tables = plugin("app", &stateless) + &plugin("stateful", &stateful) + SESSIONS;
    let database = if args.postgres { Database::Postgres } else { Database::Sqlite };
    let node = Node::start(binary, database, &tables).await?;

    let mut pace = interval(Duration::from_secs(1) / args.visits_per_second);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let arrivals = stream::poll_fn(|context| pace.poll_tick(context).map(Some)).enumerate();
    let mut visits = pin!(arrivals.map(|(number, _)| visit(&node, number)).buffer_unordered(64));

    table("Soak", &["Minute", "Visits", "Mean allocated memory", "Open files"]);
    let (started, period) = (Instant::now(), Duration::from_mins(args.minutes.into()) / PERIODS);
    let (mut count, mut means) = (0, vec![]);
    for end in (1..=PERIODS).map(|number| period * number) {
        let mut samples = vec![];
        while started.elapsed() < end {
            visits.next().await.transpose()?;
            samples.push(node.process.allocated_mib()?);
            node.model.forget_requests();
            stateless.forget_requests();
            stateful.forget_requests();
        }
        count += samples.len();
        let mib = mean(&samples);
        let minute = end.as_secs_f64() / 60.0;
        row(&[minute.to_string(), count.to_string(), format!("{mib:.1} MiB"), node.process.open_files()?.to_string()]);
        means.push(mib);
    }
    let (middle, last) = (mean(&means[4..6]), mean(&means[8..]));
    ensure!(last <= middle * MOST_GROWTH, "memory grew from {middle:.1} MiB in the middle to {last:.1} MiB at the end");
    Ok(())
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Every other visitor is new. Each signs in, chats on a socket and by HTTP, works in a View, and leaves.
async fn visit(node: &Node, number: usize) -> Result<()> {
    let (id, plugin) = match number % 2 {
        0 => (format!("new-{number}"), "app"),
        _ => (format!("regular-{}", number / 2 % REGULARS), "stateful"),
    };
    let user = node.installation.user(&id).await?;
    let (mut socket, mut http) = (user.socket().await?, user.http());
    socket.call("DescribeAppList", json!({})).await?;
    let view = user.open_view(plugin, "echo").await?;
    let conversation = &view["ConversationId"];

    let reply = (0..20).fold(Script::new(), |script, _| script.step(Step::Delay(20)).text("Some more words. "));
    node.model.push(Script::new().call("app__echo", json!({ "visit": number })));
    node.model.push(reply.clone());
    Turn::start(&mut socket, conversation).await?.finish().await?;
    for size in [10, 100, 100, 1000, 20_000] {
        let arguments = json!({ "text": "x".repeat(size) }).to_string();
        socket.call("CallMCPTool", with(&view, json!({ "Arguments": arguments }))).await?;
    }
    ensure!(socket.call("CallMCPTool", with(&view, json!({ "ToolName": id }))).await.is_err(), "{id} is no tool");
    socket.call("SaveViewState", with(&view, json!({ "State": number.to_string() }))).await?;
    socket.call("OfferViewTools", with(&view, json!({ "Tools": r#"[{"name": "look"}]"# }))).await?;

    node.model.push(reply);
    let mut turn = Turn::start(&mut http, conversation).await?;
    if number.is_multiple_of(5) {
        // The turn goes on without its client.
        return turn.until("text.delta", &mut String::new()).await.map(drop);
    }
    turn.finish().await?;
    socket.call("DescribeConversationMessageList", view.clone()).await?;
    if number.is_multiple_of(3) {
        socket.call("DeleteConversation", view).await?;
    }
    if number % 20 == 2 {
        user.call("SignOut", json!({})).await?;
    }
    Ok(())
}
