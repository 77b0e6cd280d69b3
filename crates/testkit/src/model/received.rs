//! A request as it arrived, and the same in one shape for all wire formats.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    pub(super) fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/chat/completions", Self::OpenAi),
            ("/messages", Self::Anthropic),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, wire)| wire)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Received {
    pub wire: Wire,
    /// With the query.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub model: String,
    pub system: String,
    /// Without the system prompt. Each tool result is a message of its own.
    pub messages: Vec<Message>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// Their schemas, in the same order.
    pub schemas: Vec<Value>,
    /// Why the request was refused, if it was.
    pub refused: Option<String>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize)]
pub struct Message {
    /// `user`, `assistant` or `tool`.
    pub role: String,
    pub text: String,
    pub calls: Vec<ReceivedCall>,
    /// The call that a `tool` message answers. Ollama has no ids, so there it is empty.
    pub call_id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReceivedCall {
    pub id: String,
    pub name: String,
    /// Parsed, or a string if it is not JSON.
    pub arguments: Value,
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A string, or the text of a list of parts.
fn text_of(content: &Value) -> String {
    items(content).iter().fold(string(content), |text, part| text + &string(&part["text"]))
}

impl Received {
    pub(super) fn new(wire: Wire, path: String, headers: BTreeMap<String, String>, body: Value) -> Self {
        let mut model = string(&body["model"]);
        let mut tools: Vec<&Value> = items(&body["tools"]).iter().collect();
        let (system, messages, schema_key);
        match wire {
            Wire::OpenAi | Wire::Ollama => {
                let (systems, others): (Vec<_>, Vec<_>) =
                    items(&body["messages"]).iter().map(chat_message).partition(|message| message.role == "system");
                (system, messages) = (systems.into_iter().map(|message| message.text).collect(), others);
                (tools, schema_key) = (tools.into_iter().map(|tool| &tool["function"]).collect(), "parameters");
            }
            Wire::Anthropic => {
                (system, schema_key) = (text_of(&body["system"]), "input_schema");
                messages = items(&body["messages"]).iter().flat_map(anthropic_messages).collect();
            }
            Wire::Gemini => {
                let name = path.split_once("/models/").and_then(|(_, rest)| rest.split_once(':'));
                model = name.map_or("", |(name, _)| name).to_owned();
                (system, schema_key) = (text_of(&body["systemInstruction"]["parts"]), "parametersJsonSchema");
                messages = items(&body["contents"]).iter().flat_map(gemini_messages).collect();
                tools = tools.into_iter().flat_map(|tool| items(&tool["functionDeclarations"])).collect();
            }
        }
        let schemas = tools.iter().map(|tool| tool[schema_key].clone()).collect();
        let tools = tools.iter().map(|tool| string(&tool["name"])).collect();
        Self { wire, path, headers, body, model, system, messages, tools, schemas, refused: None }
    }
}

fn call(id: &Value, name: &Value, arguments: &Value) -> ReceivedCall {
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    ReceivedCall { id: string(id), name: string(name), arguments: parsed.unwrap_or_else(|| arguments.clone()) }
}

fn result(id: &Value, content: &Value) -> Message {
    Message { role: "tool".to_owned(), text: text_of(content), call_id: string(id), ..Message::default() }
}

fn chat_message(message: &Value) -> Message {
    let calls = items(&message["tool_calls"]).iter();
    Message {
        role: string(&message["role"]),
        text: text_of(&message["content"]),
        calls: calls.map(|each| call(&each["id"], &each["function"]["name"], &each["function"]["arguments"])).collect(),
        call_id: string(&message["tool_call_id"]),
    }
}

/// Results first, then whatever else the message holds.
fn with_results(mut results: Vec<Message>, rest: Message) -> Vec<Message> {
    if results.is_empty() || !rest.text.is_empty() {
        results.push(rest);
    }
    results
}

fn anthropic_messages(message: &Value) -> Vec<Message> {
    let blocks = |kind: &'static str| items(&message["content"]).iter().filter(move |block| block["type"] == kind);
    let calls = blocks("tool_use").map(|block| call(&block["id"], &block["name"], &block["input"])).collect();
    with_results(
        blocks("tool_result").map(|block| result(&block["tool_use_id"], &block["content"])).collect(),
        Message { role: string(&message["role"]), text: text_of(&message["content"]), calls, ..Message::default() },
    )
}

fn gemini_messages(content: &Value) -> Vec<Message> {
    let parts = |kind: &'static str| items(&content["parts"]).iter().filter_map(move |part| part.get(kind));
    let calls = parts("functionCall").map(|part| call(&part["id"], &part["name"], &part["args"])).collect();
    let role = if content["role"] == "model" { "assistant" } else { "user" }.to_owned();
    with_results(
        parts("functionResponse").map(|part| result(&part["id"], &part["response"]["content"])).collect(),
        Message { role, text: text_of(&content["parts"]), calls, ..Message::default() },
    )
}
