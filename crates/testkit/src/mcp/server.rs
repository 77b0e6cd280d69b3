//! What the fixture answers, on either transport.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::oauth::Authority;

pub const MODERN: &str = "2026-07-28";
const UI_EXTENSION: &str = "io.modelcontextprotocol/ui";

pub enum Source {
    Memory(Mutex<Value>),
    File(PathBuf),
}

/// Messages on their way to the client.
pub type Outbox = mpsc::UnboundedSender<String>;

/// Where the answer goes, and where the question went.
type Question = (oneshot::Sender<Value>, mpsc::WeakUnboundedSender<String>);

#[derive(Default)]
pub struct Session {
    count: AtomicU64,
    has_ui: AtomicBool,
    was_sent_away: AtomicBool,
}

pub struct Server {
    source: Source,
    log: Option<PathBuf>,
    pub received: Mutex<Vec<Value>>,
    pub sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// Stands in on stdio and for stateless HTTP.
    pub no_session: Arc<Session>,
    /// Each with the id of its subscription, if it has one.
    pub listeners: Mutex<Vec<(Outbox, Value)>>,
    /// Answers that wait for their stream to be resumed.
    pub held: Mutex<Vec<String>>,
    pub authority: Mutex<Authority>,
    questions: Mutex<HashMap<String, Question>>,
}

impl Server {
    pub fn new(source: Source, log: Option<PathBuf>) -> Arc<Self> {
        let (received, sessions, no_session, listeners, held, authority, questions) = Default::default();
        Arc::new(Self { source, log, received, sessions, no_session, listeners, held, authority, questions })
    }

    pub fn spec(&self) -> Value {
        match &self.source {
            Source::Memory(spec) => spec.lock().clone(),
            Source::File(path) => {
                serde_json::from_slice(&std::fs::read(path).expect("the spec file exists")).expect("the spec is JSON")
            }
        }
    }

    pub fn set(&self, spec: Value) {
        let Source::Memory(current) = &self.source else { unreachable!("a `Fixture` keeps its spec in memory") };
        *current.lock() = spec;
    }

    /// Logs a message, and returns it with its headers.
    pub fn receive(&self, mut message: Value, headers: Value) -> Value {
        message["headers"] = headers;
        message["pid"] = std::process::id().into();
        if let Some(path) = &self.log {
            let mut file = std::fs::File::options().create(true).append(true).open(path).expect("the log opens");
            file.write_all(format!("{message}\n").as_bytes()).expect("the log is writable");
        } else if matches!(self.source, Source::Memory(_)) {
            self.received.lock().push(message.clone());
        }
        if message["method"].is_null()
            && let Some((asker, _)) = self.questions.lock().remove(message["id"].as_str().unwrap_or_default())
        {
            let _ = asker.send(json!({ "result": message["result"], "error": message["error"] }));
        }
        message
    }

    pub fn notify(&self, method: &str) -> usize {
        let mut listeners = self.listeners.lock();
        listeners.retain(|(outbox, subscription)| outbox.send(notification(method, subscription, json!({}))).is_ok());
        listeners.len()
    }

    pub fn withdraw_questions(&self) {
        for (id, (_, outbox)) in self.questions.lock().iter() {
            let withdrawal = notification("notifications/cancelled", &Value::Null, json!({ "requestId": id }));
            outbox.upgrade().map(|outbox| outbox.send(withdrawal));
        }
    }

    /// Plays `reply`. Returns the answer, or `None` to leave without one.
    pub async fn answer(&self, request: &Value, reply: &Value, session: &Session, outbox: &Outbox) -> Option<String> {
        let spec = self.spec();
        for step in items(&reply["progress"]) {
            let token = json!({ "progressToken": request["params"]["_meta"]["progressToken"] });
            let _ = outbox.send(notification("notifications/progress", &Value::Null, completed(step, &[], token)));
        }
        if let Some(delay) = reply["delayMs"].as_u64() {
            tokio::time::sleep(Duration::from_millis(delay)).await;
        }
        if reply["hang"] == true {
            return std::future::pending().await;
        }
        for method in items(&reply["notify"]).filter_map(Value::as_str) {
            if spec["revision"] == MODERN {
                self.notify(method);
            } else {
                let _ = outbox.send(notification(method, &Value::Null, json!({})));
            }
        }
        if !reply["exit"].is_null() {
            return None;
        }
        let (member, text) = if let Some(page) = reply.get("visit")
            && !session.was_sent_away.fetch_xor(true, Ordering::Relaxed)
        {
            let error = json!({ "code": -32042, "message": "Visit the page", "data": { "elicitations": [page] } });
            ("error", error.to_string())
        } else if let Some(raw) = reply["raw"].as_str() {
            ("result", raw.to_owned())
        } else if let Some((member, value)) = ["result", "error"].iter().find_map(|key| Some((key, reply.get(key)?))) {
            (*member, value.to_string())
        } else if let Some(method) = reply["ask"].as_str() {
            ("result", structured(&self.ask(method, &json!({}), outbox).await).to_string())
        } else if let Some(params) = reply.get("elicit") {
            ("result", self.elicit(&spec, params, request, outbox).await.to_string())
        } else if reply["whoami"] == true {
            let env: Value = std::env::vars().filter(|(name, _)| name.starts_with("FIXTURE_")).collect();
            let who = json!({ "account": request["headers"]["account"], "pid": std::process::id(), "env": env });
            ("result", structured(&who).to_string())
        } else if reply["count"] == true {
            let count = session.count.fetch_add(1, Ordering::Relaxed) + 1;
            ("result", structured(&json!({ "count": count })).to_string())
        } else {
            match self.usual_result(&spec, request, session, outbox).await {
                Ok(result) => ("result", result.to_string()),
                Err((code, message)) => ("error", json!({ "code": code, "message": message }).to_string()),
            }
        };
        // The id comes last, as the TypeScript SDK writes it.
        Some(format!(r#"{{"{member}":{text},"jsonrpc":"2.0","id":{}}}"#, request["id"]))
    }

    async fn elicit(&self, spec: &Value, params: &Value, request: &Value, outbox: &Outbox) -> Value {
        const METHOD: &str = "elicitation/create";
        if spec["revision"] != MODERN {
            let response = self.ask(METHOD, params, outbox).await;
            return structured(if response["error"].is_null() { &response["result"] } else { &response });
        }
        match request["params"]["inputResponses"].get("question") {
            Some(answer) if request["params"]["requestState"] == "asked" => structured(answer),
            _ => json!({
                "resultType": "input_required",
                "inputRequests": { "question": { "method": METHOD, "params": params } },
                "requestState": "asked",
            }),
        }
    }

    async fn ask(&self, method: &str, params: &Value, outbox: &Outbox) -> Value {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = format!("question-{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let (asker, response) = oneshot::channel();
        self.questions.lock().insert(id.clone(), (asker, outbox.downgrade()));
        let _ = outbox.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
        response.await.unwrap_or_default()
    }

    async fn usual_result(
        &self,
        spec: &Value,
        request: &Value,
        session: &Session,
        outbox: &Outbox,
    ) -> Result<Value, (i64, &'static str)> {
        let params = &request["params"];
        let revision = spec["revision"].as_str().unwrap_or("2025-11-25");
        let is_modern = revision == MODERN;
        let server = json!({ "name": spec["name"].as_str().unwrap_or("fixture"), "version": "1.0.0" });
        let capabilities = json!({ "tools": { "listChanged": true }, "resources": { "listChanged": true } });
        let has_ui = |capabilities: &Value| capabilities["extensions"][UI_EXTENSION]["mimeTypes"].is_array();
        let mut result = match request["method"].as_str().unwrap_or_default() {
            "initialize" if is_modern => return Err((-32022, "Unsupported protocol version")),
            "initialize" => {
                session.has_ui.store(has_ui(&params["capabilities"]), Ordering::Relaxed);
                return Ok(json!({ "protocolVersion": revision, "capabilities": capabilities, "serverInfo": server }));
            }
            "server/discover" if is_modern => json!({
                "supportedVersions": [MODERN],
                "capabilities": capabilities,
                "_meta": { "io.modelcontextprotocol/serverInfo": server },
            }),
            "subscriptions/listen" if is_modern => {
                let granted = json!({ "notifications": params["notifications"] });
                self.listeners.lock().push((outbox.clone(), request["id"].clone()));
                let _ = outbox.send(notification("notifications/subscriptions/acknowledged", &request["id"], granted));
                std::future::pending().await
            }
            "ping" => return Ok(json!({})),
            "tools/list" => {
                let shows_ui = spec["uiOnlyIfAdvertised"] != true
                    || session.has_ui.load(Ordering::Relaxed)
                    || has_ui(&params["_meta"]["io.modelcontextprotocol/clientCapabilities"]);
                let hidden: &[&str] =
                    if shows_ui { &["reply", "onlyFor", "scope"] } else { &["reply", "onlyFor", "scope", "_meta"] };
                let listed = |tool| completed(tool, hidden, json!({ "inputSchema": { "type": "object" } }));
                page(
                    spec,
                    params,
                    "tools",
                    items(&spec["tools"]).filter(|tool| is_for(tool, request)).map(listed).collect(),
                )
            }
            "tools/call" => {
                target(spec, request).ok_or((-32602, "Unknown tool"))?;
                return Ok(structured(params.get("arguments").unwrap_or(&json!({}))));
            }
            "resources/list" => {
                let entry = |resource: &Value| {
                    let mut entry = json!({ "uri": resource["uri"], "name": resource["uri"] });
                    resource.get("listMeta").inspect(|&meta| entry["_meta"] = meta.clone());
                    entry
                };
                let listed = items(&spec["resources"])
                    .filter(|resource| resource["listed"] != false && is_for(resource, request));
                page(spec, params, "resources", listed.map(entry).collect())
            }
            "resources/templates/list" => {
                page(spec, params, "resourceTemplates", items(&spec["resourceTemplates"]).cloned().collect())
            }
            "resources/read" => {
                let resource = target(spec, request).ok_or((-32002, "Resource not found"))?;
                let mut defaults = json!({ "mimeType": "text/html;profile=mcp-app" });
                if let Some(file) = resource["file"].as_str() {
                    defaults["text"] = std::fs::read_to_string(file).expect("the resource's file exists").into();
                }
                json!({ "contents": [completed(resource, &["file", "listMeta", "listed", "onlyFor", "reply", "scope"], defaults)] })
            }
            _ => return Err((-32601, "Method not found")),
        };
        result = completed(&result, &[], spec["cache"].clone());
        if is_modern {
            result = completed(&result, &[], json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "private" }));
        }
        Ok(result)
    }
}

/// The reply that the spec prescribes for a request, or `null` for the usual one.
pub fn reply_for(spec: &Value, request: &Value) -> Value {
    let method = request["method"].as_str().unwrap_or_default();
    match (method, spec["discover"].as_str()) {
        ("server/discover", Some("ignore")) => json!({ "hang": true }),
        ("server/discover", Some("exit")) => json!({ "exit": 1 }),
        _ => spec["methods"].get(method).or_else(|| target(spec, request)?.get("reply")).cloned().unwrap_or_default(),
    }
}

/// The tool or resource that a request names.
pub fn target<'a>(spec: &'a Value, request: &Value) -> Option<&'a Value> {
    let (list, key) = match request["method"].as_str()? {
        "tools/call" => ("tools", "name"),
        "resources/read" => ("resources", "uri"),
        _ => return None,
    };
    items(&spec[list]).find(|item| item[key] == request["params"][key] && is_for(item, request))
}

fn is_for(item: &Value, request: &Value) -> bool {
    item["onlyFor"].as_object().into_iter().flatten().all(|(name, value)| request["headers"][name] == *value)
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `value` without the `hidden` members, and with those of `defaults` that it lacks.
pub fn completed(value: &Value, hidden: &[&str], defaults: Value) -> Value {
    let mut value = value.clone();
    if let Value::Object(members) = &mut value {
        members.retain(|key, _| !hidden.contains(&key.as_str()));
        for (key, default) in defaults.as_object().into_iter().flatten() {
            members.entry(key).or_insert_with(|| default.clone());
        }
    }
    value
}

fn page(spec: &Value, params: &Value, key: &str, all: Vec<Value>) -> Value {
    let start = params["cursor"].as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0).min(all.len());
    let end = spec["pageSize"].as_u64().map_or(all.len(), |size| all.len().min(start + size as usize));
    let mut page = json!({ key: all[start..end] });
    if end < all.len() {
        page["nextCursor"] = end.to_string().into();
    }
    page
}

fn structured(value: &Value) -> Value {
    json!({ "content": [{ "type": "text", "text": value.to_string() }], "structuredContent": value })
}

fn notification(method: &str, subscription: &Value, mut params: Value) -> String {
    if !subscription.is_null() {
        params["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": subscription });
    }
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}
