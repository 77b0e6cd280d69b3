use std::collections::{HashSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};

use super::encode::Encoder;
use super::rules::{self, Refusal};
use super::{Received, Rules, Script, Step, Wire};

#[derive(Default)]
pub(super) struct Stage {
    pub scripts: VecDeque<Script>,
    pub requests: Vec<Received>,
    pub rules: Rules,
    pub reached: HashSet<String>,
    pub released: HashSet<String>,
    pub abandoned: bool,
}

pub(super) type Shared = watch::Sender<Stage>;
type Handle = State<Arc<Shared>>;

pub(super) async fn wait(shared: &Shared, is_ready: impl FnMut(&Stage) -> bool) {
    shared.subscribe().wait_for(is_ready).await.map(drop).expect("the sender is borrowed, so it is alive");
}

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let queue = async |State(shared): Handle, Json(scripts): Json<Vec<Script>>| {
        shared.send_modify(|stage| stage.scripts.extend(scripts));
    };
    let requests = async |State(shared): Handle| Json(shared.borrow().requests.clone());
    let reached = async |State(shared): Handle, Path(gate): Path<String>| {
        wait(&shared, |stage| stage.reached.contains(&gate)).await;
    };
    let release = async |State(shared): Handle, Path(gate): Path<String>| {
        shared.send_modify(|stage| stage.released.extend([gate]));
    };
    let routes = Router::new()
        .route("/script/replies", post(queue))
        .route("/script/requests", get(requests))
        .route("/script/gates/{name}", get(reached).post(release))
        .fallback(post(answer))
        .layer(DefaultBodyLimit::disable())
        .with_state(shared);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, routes).await.expect("axum retries accept errors");
}

async fn answer(State(shared): Handle, uri: Uri, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let Some(wire) = Wire::of(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap_or_default().to_owned()));
    let mut request = Received::new(wire, uri.to_string(), headers.collect(), body);
    let encoder = Encoder::new(wire, request.model.clone());

    let mut outcome = Err(Refusal::invalid("The scripted model has no reply queued"));
    shared.send_modify(|stage| {
        if let Err(refusal) = rules::check(&request, &stage.rules) {
            outcome = Err(refusal);
        } else if let Some(script) = stage.scripts.pop_front() {
            outcome = Ok(script);
        }
        request.refused = outcome.as_ref().err().map(|refusal| refusal.message.clone());
        stage.requests.push(request);
    });
    let script = outcome.unwrap_or_else(|refusal| Script::raw(refusal.status, refusal.body(wire).to_string()));

    let content_type = match (script.status, wire) {
        (Some(300..), _) => "application/json",
        (_, Wire::Ollama) => "application/x-ndjson",
        _ => "text/event-stream",
    };
    let mut response = Response::builder().status(script.status.unwrap_or(200));
    if !script.headers.contains_key("content-type") {
        response = response.header("content-type", content_type);
    }
    for (name, value) in &script.headers {
        response = response.header(name, value);
    }
    let (out, mut chunks) = mpsc::channel(1);
    tokio::spawn(async move {
        let finished = tokio::select! {
            biased;
            finished = play(script, encoder, &shared, &out) => finished,
            () = out.closed() => None,
        };
        shared.send_modify(|stage| stage.abandoned |= finished.is_none());
    });
    let body = Body::from_stream(futures::stream::poll_fn(move |context| chunks.poll_recv(context)));
    response.body(body).expect("a script has a valid status and headers")
}

/// `None` if the client hung up.
async fn play(
    script: Script,
    mut encoder: Encoder,
    shared: &Shared,
    out: &mpsc::Sender<io::Result<Bytes>>,
) -> Option<()> {
    let split = script.split.unwrap_or(usize::MAX);
    let is_framed = script.body.is_none();
    write(out, script.body.unwrap_or_else(|| encoder.open()), split).await?;
    for step in script.steps {
        match step {
            Step::Gate(gate) => {
                shared.send_modify(|stage| stage.reached.extend([gate.clone()]));
                wait(shared, |stage| stage.released.contains(&gate)).await;
            }
            Step::Delay(milliseconds) => tokio::time::sleep(Duration::from_millis(milliseconds)).await,
            Step::Raw(bytes) => write(out, bytes, split).await?,
            Step::Endless(bytes) => loop {
                write(out, bytes.clone(), split).await?;
            },
            Step::Cut => return Some(()),
            Step::Reset => {
                // hyper drops what it has not flushed when a body fails, and flushes only while the body has nothing.
                drop(out.reserve().await.ok()?);
                tokio::task::yield_now().await;
                return out.send(Err(io::ErrorKind::ConnectionReset.into())).await.ok();
            }
            step => write(out, encoder.step(&step), split).await?,
        }
    }
    if is_framed {
        write(out, encoder.close(script.truncated), split).await?;
    }
    Some(())
}

async fn write(out: &mpsc::Sender<io::Result<Bytes>>, text: String, split: usize) -> Option<()> {
    let mut bytes = Bytes::from(text);
    while !bytes.is_empty() {
        out.send(Ok(bytes.split_to(split.clamp(1, bytes.len())))).await.ok()?;
    }
    Some(())
}
