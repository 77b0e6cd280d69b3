//! Incoming messages, of which only the envelope is decoded.

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::RequestId;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::Line;
use crate::callers::Question;
use crate::elicitation;
use crate::error::{Fault, UNSUPPORTED_VERSION, URL_ELICITATION_REQUIRED};
use crate::json::{self, Outline, shorten};

const MESSAGE_CHARS: usize = 4000;
const OUR_METHODS: [&str; 5] = ["initialize", "resources/", "server/", "subscriptions/", "tools/"];

pub(super) enum Incoming {
    /// `id` is `None` when the server could not read ours.
    Answer {
        id: Option<RequestId>,
        answer: Result<String, Fault>,
    },
    Request {
        id: RequestId,
        method: String,
        params: Value,
        question: Option<Question>,
    },
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(default)]
    id: Value,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

impl Envelope<'_> {
    /// Our ids are integers, which some servers give back as text or as `1.0`.
    fn answered_id(&self) -> Option<RequestId> {
        let number = self.id.as_f64().map(|id| id as i64).or_else(|| self.id.as_str()?.parse().ok());
        number.map(RequestId::Number)
    }

    /// Rules out what servers log to stdout: JSON with an `id` of its own, and copies of our requests.
    fn is_rpc(&self) -> bool {
        let is_ours = |method: &str| OUR_METHODS.iter().any(|start| method.starts_with(start));
        self.jsonrpc.is_some() && !self.method.as_deref().is_some_and(is_ours)
    }
}

/// Reads a JSON-RPC error object.
fn rpc_fault(error: &str, line: &Line) -> Fault {
    let error: Value = json::parse(error).unwrap_or_default();
    let message = error["message"].as_str().or(error.as_str()).unwrap_or("no reason was given");
    let code = error["code"].as_i64().unwrap_or(-32603);
    let has_use = matches!(code, UNSUPPORTED_VERSION | URL_ELICITATION_REQUIRED);
    let data = if has_use { error["data"].clone() } else { Value::Null };
    Fault::Rpc { code, message: shorten(&line.account.redact(message), MESSAGE_CHARS), data }
}

/// The id and error in the body of a failed HTTP response.
pub(super) fn error_in(body: &str, line: &Line) -> Option<(Option<RequestId>, Fault)> {
    let envelope: Envelope = serde_json::from_str(body).ok()?;
    Some((envelope.answered_id(), rpc_fault(envelope.error?.get(), line)))
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Delivered {
    Noise,
    Message,
    /// The answer that the caller named.
    Awaited,
}

#[derive(Clone)]
pub(super) struct Inbox {
    pub line: Arc<Line>,
    sender: mpsc::Sender<Incoming>,
}

impl Inbox {
    pub fn new(line: Arc<Line>) -> (Self, mpsc::Receiver<Incoming>) {
        let (sender, receiver) = mpsc::channel(256);
        (Self { line, sender }, receiver)
    }

    /// Passes on one message or batch. `awaited` is the request that these bytes came in reply to, where known.
    pub async fn deliver(&self, bytes: &[u8], awaited: Option<&RequestId>) -> Delivered {
        // `from_utf8` is several times faster than the lossy reader on valid text.
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let text = text.trim_start_matches('\u{feff}').trim();
        if let Some(envelopes) = envelopes(text) {
            return self.dispatch(envelopes, awaited).await;
        }
        // Output with no line break of its own ends up in front of the next message.
        let Some(start) = text.find('{') else { return Delivered::Noise };
        let repaired = json::without_non_finite_numbers(&text[start..]);
        if let Some(envelopes) = envelopes(&repaired) {
            return self.dispatch(envelopes, awaited).await;
        }
        let mut outline = Outline::default();
        outline.feed(repaired.as_bytes());
        self.fail_outlined(&outline, Fault::Malformed("an answer that is not valid JSON".into()), awaited).await
    }

    /// Fails the request that an unusable message was the answer to.
    pub async fn fail_outlined(&self, outline: &Outline, fault: Fault, awaited: Option<&RequestId>) -> Delivered {
        let text = outline.text();
        match serde_json::from_str::<Envelope>(&text) {
            Ok(envelope) if envelope.is_rpc() && envelope.method.is_none() => {
                self.answer(envelope.answered_id(), Err(fault), awaited).await
            }
            _ => Delivered::Noise,
        }
    }

    pub async fn answer(
        &self,
        id: Option<RequestId>,
        answer: Result<String, Fault>,
        awaited: Option<&RequestId>,
    ) -> Delivered {
        let id = id.or_else(|| awaited.cloned());
        let delivered = if id.is_some() && id.as_ref() == awaited { Delivered::Awaited } else { Delivered::Message };
        // It fails only once the connection is closed.
        let _ = self.sender.send(Incoming::Answer { id, answer }).await;
        delivered
    }

    async fn dispatch(&self, envelopes: Vec<Envelope<'_>>, awaited: Option<&RequestId>) -> Delivered {
        let mut best = Delivered::Noise;
        for envelope in envelopes.into_iter().filter(Envelope::is_rpc) {
            let delivered = if let Some(method) = envelope.method {
                let params = || envelope.params.and_then(|raw| json::parse(raw.get()).ok()).unwrap_or_default();
                match serde_json::from_value(envelope.id) {
                    Ok(id) => {
                        // Who is waiting is judged now, before any later answer lets a caller leave.
                        let is_question = method == elicitation::METHOD;
                        let question = is_question.then(|| self.line.callers.question(&id, awaited)).flatten();
                        let request = Incoming::Request { id, method: method.into(), params: params(), question };
                        let _ = self.sender.send(request).await;
                    }
                    Err(_) => self.notice(&method, params),
                }
                Delivered::Message
            } else {
                let answer = match (envelope.error, envelope.result.map(RawValue::get)) {
                    (Some(error), _) => Err(rpc_fault(error.get(), &self.line)),
                    (None, Some(result)) if result.starts_with('{') => Ok(result.to_owned()),
                    (None, _) => Err(Fault::Malformed("an answer whose result is not a JSON object".into())),
                };
                self.answer(envelope.answered_id(), answer, awaited).await
            };
            best = best.max(delivered);
        }
        best
    }

    /// Acts at once, so that a caller who gets the next result also sees the change announced before it.
    fn notice(&self, method: &str, params: impl Fn() -> Value) {
        let Line { catalog, callers, .. } = &*self.line;
        match method {
            "notifications/progress" => _ = callers.progress(&params()),
            "notifications/cancelled" => {
                if let Ok(id) = RequestId::deserialize(&params()["requestId"]) {
                    callers.withdraw(&id);
                }
            }
            "notifications/tools/list_changed" => catalog.tools_changed(),
            "notifications/resources/list_changed" | "notifications/resources/updated" => catalog.resources_changed(),
            "notifications/subscriptions/acknowledged" => self.may_have_missed_changes(),
            _ => {}
        }
    }

    pub fn may_have_missed_changes(&self) {
        self.line.catalog.tools_changed();
        self.line.catalog.forget_resources();
    }
}

/// One message, or a batch as 2025-03-26 allows.
fn envelopes(text: &str) -> Option<Vec<Envelope<'_>>> {
    if text.starts_with('[') { serde_json::from_str(text).ok() } else { Some(vec![serde_json::from_str(text).ok()?]) }
}
