//! The only MCP server that the gate's host knows. It stands between Views and the server under test.
//!
//! Each trial is a user of that host, so a header tells whose request is whose.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use casement_apps::MIME_TYPE;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    Plan,
    target::{self, Answer, Target, USER},
    templates::Templates,
};

pub const TRIAL_HEADER: &str = "x-trial";

pub struct Relay {
    target: Target,
    /// The result of reading each template, so that every trial gets the one that was checked.
    templates: HashMap<String, Value>,
    allowed: HashSet<String>,
    seats: Mutex<HashMap<String, Seat>>,
    /// The latest result of each tool that a View called.
    results: Mutex<BTreeMap<String, Value>>,
}

/// What one trial is told.
#[derive(Default)]
struct Seat {
    /// The trial's first call opens its View. Whoever made the seat gets to answer it.
    opening: Option<oneshot::Sender<oneshot::Sender<Value>>>,
    /// If set, the only answers that the View gets, by tool. None of its calls is forwarded.
    replies: Option<HashMap<String, Value>>,
    /// The tools whose calls got through the host.
    called: Vec<String>,
}

impl Relay {
    pub fn new(target: &Target, templates: &Templates, plan: &Plan) -> Self {
        let read = |(uri, template): (&String, &casement_host::Offered)| {
            let item =
                json!({ "uri": uri, "mimeType": MIME_TYPE, "text": template.html, "_meta": { "ui": template.ui } });
            (uri.clone(), json!({ "contents": [item] }))
        };
        Self {
            target: target.clone(),
            templates: templates.iter().map(read).collect(),
            allowed: target.tools.iter().filter(|tool| plan.allows(tool)).map(|tool| tool.name.clone()).collect(),
            seats: Mutex::default(),
            results: Mutex::default(),
        }
    }

    /// Resolves, once the trial's opening call has arrived, to the means of answering it.
    pub fn seat(
        &self,
        trial: &str,
        replies: Option<HashMap<String, Value>>,
    ) -> oneshot::Receiver<oneshot::Sender<Value>> {
        let (opening, arrived) = oneshot::channel();
        self.seats.lock().insert(trial.into(), Seat { opening: Some(opening), replies, called: vec![] });
        arrived
    }

    /// The tools whose calls from this trial are never answered.
    pub fn withheld(&self, trial: &str) -> Vec<String> {
        let seats = self.seats.lock();
        let replies = seats.get(trial).and_then(|seat| seat.replies.as_ref());
        let answered =
            |name: &String| replies.map_or(self.allowed.contains(name), |replies| replies.contains_key(name));
        self.target.tools.iter().map(|tool| tool.name.clone()).filter(|name| !answered(name)).collect()
    }

    pub fn called(&self, trial: &str) -> Vec<String> {
        self.seats.lock().get(trial).map(|seat| seat.called.clone()).unwrap_or_default()
    }

    pub fn results(&self) -> BTreeMap<String, Value> {
        self.results.lock().clone()
    }

    async fn answer(&self, trial: &str, method: &str, params: &Value) -> Result<Value, Value> {
        let forwarded = match method {
            "initialize" => {
                let server = json!({ "name": "casement-check", "version": "" });
                let capabilities = json!({ "tools": {}, "resources": {} });
                return Ok(
                    json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": server }),
                );
            }
            "tools/list" => {
                return Ok(
                    json!({ "tools": self.target.tools.iter().map(|tool| &tool.definition).collect::<Vec<_>>() }),
                );
            }
            "tools/call" => return self.call(trial, params).await.map_err(failure),
            "resources/read" => match params["uri"].as_str().and_then(|uri| self.templates.get(uri)) {
                Some(template) => return Ok(template.clone()),
                None => "resources/read",
            },
            "resources/list" => "resources/list",
            "resources/templates/list" => "resources/templates/list",
            _ => return Err(json!({ "code": -32601, "message": "Method not found" })),
        };
        let mut params = params.as_object().cloned().unwrap_or_default();
        params.remove("_meta");
        let result = self.target.plugin.request(USER, forwarded, params).await;
        result.map_err(|error| target::sentence(&error)).and_then(|text| target::parse(&text)).map_err(failure)
    }

    async fn call(&self, trial: &str, params: &Value) -> Answer {
        let name = params["name"].as_str().unwrap_or_default();
        let (opening, reply) = {
            let mut seats = self.seats.lock();
            let seat = seats.get_mut(trial).ok_or("There is no such trial.")?;
            if seat.opening.is_none() {
                seat.called.push(name.into());
            }
            (seat.opening.take(), seat.replies.as_ref().map(|replies| replies.get(name).cloned()))
        };
        if let Some(opening) = opening {
            let (answer, answered) = oneshot::channel();
            let _ = opening.send(answer);
            return answered.await.map_err(|_| "The trial is over.".into());
        }
        match (reply, self.target.tools.get(name).filter(|_| self.allowed.contains(name))) {
            (Some(Some(reply)), _) => Ok(reply),
            (None, Some(tool)) => {
                let arguments = params["arguments"].as_object().cloned().unwrap_or_default();
                let result = self.target.call(tool, &arguments).await.map_err(|stopped| stopped.to_string())??;
                self.results.lock().insert(name.into(), result.clone());
                Ok(result)
            }
            // A made-up answer could make the View throw, and it would be blamed for that.
            _ => std::future::pending().await,
        }
    }
}

fn failure(message: String) -> Value {
    json!({ "code": -32603, "message": message })
}

pub async fn serve(State(relay): State<Arc<Relay>>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
        return StatusCode::ACCEPTED.into_response();
    };
    let trial = headers.get(TRIAL_HEADER).and_then(|trial| trial.to_str().ok()).unwrap_or_default();
    let (member, value) = match relay.answer(trial, method, &request["params"]).await {
        Ok(result) => ("result", result),
        Err(error) => ("error", error),
    };
    Json(json!({ "jsonrpc": "2.0", "id": id, member: value })).into_response()
}
