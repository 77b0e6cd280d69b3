//! Many idle users, while some turns stream.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use casement_testkit::{
    mcp::Fixture,
    model::{Script, Step},
};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::json;
use tokio::sync::{Barrier, watch};

use crate::{
    client::{Transport, with},
    node::{Database, Node, app, plugin},
    report::{row, table},
    turn::Turn,
};

const SOCKETS: usize = 10_000;
const TURNS: usize = 200;
const SESSIONS: usize = 1000;
const PIECES: usize = 500;
const PIECE_MS: u64 = 20;
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = SOCKETS)]
    sockets: usize,
    #[arg(long, default_value_t = TURNS)]
    turns: usize,
    /// Each idle socket also follows a conversation of its own
    #[arg(long)]
    follow: bool,
}

impl Default for Args {
    fn default() -> Self {
        Self { sockets: SOCKETS, turns: TURNS, follow: false }
    }
}

pub async fn run(binary: &Path, Args { sockets, turns, follow }: Args) -> Result<()> {
    let fixture = Fixture::http(app(vec![])).await;
    let node = Node::start(binary, Database::Sqlite, &plugin("app", &fixture)).await?;
    table("Capacity", &["One node, with default limits", "Resident memory"]);
    let show = |what: &str, mib: f64| row(&[what, &format!("{mib:.0} MiB")]);
    show("Just started", node.process.resident_mib()?);

    let (leave, leaving) = watch::channel(());
    let open = async |number| {
        let mut socket = node.installation.user(&format!("idle-{number}")).await?.socket().await?;
        if follow {
            let created = socket.call("CreateConversation", json!({})).await?;
            socket.call("Subscribe", with(&created, json!({ "AfterSeq": 0, "Incremental": true }))).await?;
        }
        anyhow::Ok(tokio::spawn(idle(socket, leaving.clone())))
    };
    let idlers: Vec<_> = stream::iter(0..sockets).map(open).buffer_unordered(32).try_collect().await?;
    show(&format!("{sockets} users, each with an idle socket"), node.process.resident_mib()?);

    let (cpu, started) = (node.process.cpu()?, Instant::now());
    tokio::time::timeout(PATIENCE, stream_turns(&node, turns)).await.context("a turn did not end")??;
    let cores = (node.process.cpu()? - cpu).div_duration_f64(started.elapsed());
    show(&format!("The peak, with {turns} turns streaming as well"), node.process.peak_mib()?);

    drop(leave);
    let still_open = try_join_all(idlers).await?.into_iter().collect::<Result<Vec<_>>>()?;
    for mut socket in still_open {
        socket.call("DescribeSession", json!({})).await?;
    }
    println!(
        "\nAll {} pieces of text arrived, in order, and every idle socket still answered. Streaming took {cores:.2} of a core.",
        turns * PIECES
    );
    drop(node);
    sessions(binary).await
}

/// A plugin that hands out sessions gets one for each user, on top of what the user's socket takes.
async fn sessions(binary: &Path) -> Result<()> {
    let fixture = Fixture::http(with(&app(vec![]), json!({ "stateful": true }))).await;
    let node = Node::start(binary, Database::Sqlite, &plugin("app", &fixture)).await?;
    let before = node.process.resident_mib()?;
    for number in 0..SESSIONS {
        node.installation.backend().call("DescribeToolList", json!({ "UserId": number.to_string() })).await?;
    }
    let opened = fixture.requests("initialize").len();
    ensure!(opened == SESSIONS, "{SESSIONS} users opened {opened} sessions");
    let kib = (node.process.resident_mib()? - before) * 1024.0 / SESSIONS as f64;
    println!("A user's session with a stateful HTTP plugin takes {kib:.0} KiB more.");
    Ok(())
}

/// Answers pings until it is told to leave.
async fn idle(mut transport: Transport, mut leaving: watch::Receiver<()>) -> Result<Transport> {
    loop {
        tokio::select! {
            event = transport.as_socket().context("only a socket idles")?.event() => drop(event?),
            _ = leaving.changed() => return Ok(transport),
        }
    }
}

/// Half are on sockets and half are server-sent events. None goes past its first piece until all have had theirs.
async fn stream_turns(node: &Node, count: usize) -> Result<()> {
    let pieces: Vec<_> = (0..PIECES).map(|number| format!("word{number} ")).collect();
    let rest = pieces[1..].iter();
    let script = rest.fold(Script::new().text(&pieces[0]).gate("all"), |script, piece| {
        script.step(Step::Delay(PIECE_MS)).text(piece)
    });
    let (all_streaming, mut turns) = (Arc::new(Barrier::new(count + 1)), vec![]);
    for number in 0..count {
        node.model.push(script.clone());
        let user = node.installation.user(&format!("busy-{number}")).await?;
        let conversation = user.conversation().await?;
        let mut transport = if number % 2 == 0 { user.socket().await? } else { user.http() };
        let (all_streaming, expected) = (all_streaming.clone(), pieces.concat());
        turns.push(tokio::spawn(async move {
            let (mut turn, mut text) = (Turn::start(&mut transport, &conversation).await?, String::new());
            turn.until("request_ack", &mut text).await?;
            turn.until("response.created", &mut text).await?;
            turn.until("message.added", &mut text).await?;
            turn.until("text.delta", &mut text).await?;
            all_streaming.wait().await;
            turn.until("message.done", &mut text).await?;
            ensure!(text == expected, "a turn's text was {text:?}");
            turn.finish().await
        }));
    }
    let releasing = async {
        all_streaming.wait().await;
        node.model.release("all");
        Ok(())
    };
    let mut ends = stream::iter(turns).buffer_unordered(count.max(1));
    let ending = async {
        while let Some(end) = ends.next().await {
            end??;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(releasing, ending).map(drop)
}
