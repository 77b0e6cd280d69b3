//! The DevTools protocol, and what the gate learns from its events.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use casement_plugins::{parse_json, shorten};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{mpsc, oneshot},
};

/// The function by which `watch.js` says whose document it is in.
const CLAIM: &str = "casementClaim";
/// Bounds what a View can make the gate remember.
const MOST_KEPT: usize = 2000;

/// A DevTools session, and an id that is unique only within it.
type Scoped = (String, u64);
type Waiting = HashMap<u64, oneshot::Sender<Result<Value, String>>>;

pub struct Request {
    pub url: String,
    pub is_script: bool,
    /// The network error, if it reached nobody.
    pub unreachable: Option<String>,
}

pub struct DevTools {
    outbox: mpsc::UnboundedSender<String>,
    next_id: AtomicU64,
    /// `None` once the browser has gone.
    waiting: Mutex<Option<Waiting>>,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    /// The trial of each script context.
    claims: HashMap<Scoped, String>,
    /// Uncaught errors: the context, the error's own id, and its text.
    errors: Vec<(Scoped, u64, String)>,
    requests: HashMap<String, Request>,
}

impl DevTools {
    pub fn connect(mut input: ChildStdin, output: ChildStdout) -> Arc<Self> {
        let (outbox, mut outgoing) = mpsc::unbounded_channel::<String>();
        let waiting = Mutex::new(Some(Waiting::new()));
        let devtools = Arc::new(Self { outbox, next_id: AtomicU64::new(1), waiting, heard: Mutex::default() });
        tokio::spawn(async move {
            while let Some(message) = outgoing.recv().await
                && input.write_all(message.as_bytes()).await.is_ok()
            {}
        });
        let reader = devtools.clone();
        tokio::spawn(async move {
            let mut messages = BufReader::new(output).split(0);
            while let Ok(Some(message)) = messages.next_segment().await {
                reader.receive(parse_json(&String::from_utf8_lossy(&message)).unwrap_or_default());
            }
            *reader.waiting.lock() = None;
        });
        devtools
    }

    /// An empty `session` means the browser itself.
    pub async fn call(&self, session: &str, method: &str, params: Value) -> Result<Value, String> {
        let (answer, answered) = oneshot::channel();
        if let Some(waiting) = self.waiting.lock().as_mut() {
            waiting.insert(self.send(session, method, params), answer);
        } else {
            drop(answer);
        }
        answered.await.unwrap_or_else(|_| Err("it exited".into()))
    }

    fn send(&self, session: &str, method: &str, params: Value) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let mut message = json!({ "id": id, "method": method, "params": params });
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        // If the browser has gone, the reader finds out.
        let _ = self.outbox.send(format!("{message}\0"));
        id
    }

    /// A frame on another site has a target of its own, and so do the frames and workers in it. Each waits for us.
    pub fn attach_to_children(&self, session: &str) {
        let params = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true });
        self.send(session, "Target.setAutoAttach", params);
    }

    fn prepare(&self, session: &str, kind: &Value) {
        self.send(session, "Network.enable", json!({ "maxTotalBufferSize": 1, "maxResourceBufferSize": 1 }));
        if kind == "iframe" {
            self.send(session, "Page.enable", json!({}));
            self.send(session, "Runtime.enable", json!({}));
            self.send(session, "Runtime.addBinding", json!({ "name": CLAIM }));
            let watch = json!({ "source": include_str!("../../browser/watch.js"), "runImmediately": true });
            self.send(session, "Page.addScriptToEvaluateOnNewDocument", watch);
        }
        self.attach_to_children(session);
        self.send(session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn receive(&self, mut message: Value) {
        if let Some(id) = message["id"].as_u64() {
            if let Some(answer) = self.waiting.lock().as_mut().and_then(|waiting| waiting.remove(&id)) {
                let error = message["error"]["message"].as_str().map(str::to_owned);
                let _ = answer.send(error.map_or_else(|| Ok(message["result"].take()), Err));
            }
            return;
        }
        let (session, params) = (text(&message["sessionId"]), &message["params"]);
        let scoped = |id: &Value| (session.clone(), id.as_u64().unwrap_or_default());
        let mut heard = self.heard.lock();
        match message["method"].as_str().unwrap_or_default() {
            "Target.attachedToTarget" if !session.is_empty() => {
                self.prepare(&text(&params["sessionId"]), &params["targetInfo"]["type"]);
            }
            "Runtime.bindingCalled" => {
                heard.claims.insert(scoped(&params["executionContextId"]), text(&params["payload"]));
            }
            "Runtime.exceptionThrown" if heard.errors.len() < MOST_KEPT => {
                let details = &params["exceptionDetails"];
                let id = details["exceptionId"].as_u64().unwrap_or_default();
                heard.errors.push((scoped(&details["executionContextId"]), id, describe(details)));
            }
            // A rejection that was handled after all.
            "Runtime.exceptionRevoked" => {
                heard.errors.retain(|((of, _), id, _)| *of != session || params["exceptionId"] != *id);
            }
            "Network.requestWillBeSent" | "Network.webSocketCreated" if heard.requests.len() < MOST_KEPT => {
                let url = text(params.get("url").unwrap_or(&params["request"]["url"]));
                if !url.starts_with("data:") {
                    // Each hop of a redirect has the same id. The last one keeps it.
                    let request = Request { url, is_script: params["type"] == "Script", unreachable: None };
                    if let Some(hop) = heard.requests.insert(text(&params["requestId"]), request) {
                        heard.requests.insert(hop.url.clone(), hop);
                    }
                }
            }
            "Network.loadingFailed" => {
                let error = text(&params["errorText"]);
                let is_network =
                    ["_NAME_", "_CONNECTION_", "_INTERNET_", "_ADDRESS_", "_TIMED_OUT"].map(|it| error.contains(it));
                if let Some(request) = heard.requests.get_mut(&text(&params["requestId"])) {
                    request.unreachable = is_network.contains(&true).then_some(error);
                }
            }
            _ => {}
        }
    }

    /// The uncaught errors of a trial since this was last asked.
    pub fn take_errors(&self, trial: &str) -> Vec<String> {
        let Heard { claims, errors, .. } = &mut *self.heard.lock();
        let ours = errors.extract_if(.., |(context, ..)| claims.get(context).is_some_and(|owner| owner == trial));
        ours.map(|(.., text)| text).collect()
    }

    /// The requests of every frame since this was last asked. It forgets all else too.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut *self.heard.lock()).requests.into_values().collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn describe(details: &Value) -> String {
    let exception = &details["exception"];
    let thrown = exception["description"].as_str().map_or_else(|| exception["value"].to_string(), Into::into);
    // The stack is left out, since the URLs in it hold the View's ticket.
    let message = thrown.split("\n    at ").next().unwrap_or_default();
    let line = details["lineNumber"].as_u64().unwrap_or_default() + 1;
    format!("{} {} (line {line})", text(&details["text"]), shorten(message, 300))
}
