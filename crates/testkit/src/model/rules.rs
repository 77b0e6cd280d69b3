//! What the real services refuse.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::encode::sign;
use super::received::{Received, Wire, items, string};

/// Checks that a test may turn on. Those that always apply depend on the model's name, as in life: `deepseek…` wants
/// its reasoning back, `gemini-3…` its signatures, and `mistral…` has its own rules for ids and roles.
#[derive(Debug, Default, Clone)]
pub struct Rules {
    /// Any other key is refused, and echoed in the refusal.
    pub key: Option<String>,
    /// A larger request body is refused as too long for the context window.
    pub context_bytes: Option<usize>,
}

pub(super) struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: 400, message: message.into() }
    }

    pub fn body(&self, wire: Wire) -> Value {
        let message = &self.message;
        let kind = if self.status == 401 { "authentication_error" } else { "invalid_request_error" };
        match wire {
            Wire::OpenAi => json!({ "error": { "message": message, "type": "invalid_request_error" } }),
            Wire::Anthropic => json!({ "type": "error", "error": { "type": kind, "message": message } }),
            Wire::Gemini => {
                json!({ "error": { "code": self.status, "message": message, "status": "INVALID_ARGUMENT" } })
            }
            Wire::Ollama => json!({ "error": message }),
        }
    }
}

fn demand(holds: bool, message: impl Into<String>) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::invalid(message)) }
}

pub(super) fn check(request: &Received, rules: &Rules) -> Result<(), Refusal> {
    check_key(request, rules)?;
    demand(request.wire == Wire::Gemini || request.body["stream"] == true, "The scripted model only streams")?;
    check_tools(request)?;
    check_messages(request)?;
    match request.wire {
        Wire::OpenAi => check_openai(request)?,
        Wire::Anthropic => check_anthropic(request)?,
        Wire::Gemini => check_gemini(request)?,
        Wire::Ollama => {}
    }
    let too_long = match request.wire {
        Wire::OpenAi => "This model's maximum context length is 8192 tokens. Please reduce the length of the messages.",
        Wire::Anthropic => "prompt is too long: 210000 tokens > 200000 maximum",
        Wire::Gemini => "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        Wire::Ollama => "the input length exceeds the context length",
    };
    demand(rules.context_bytes.is_none_or(|limit| request.body.to_string().len() <= limit), too_long)
}

fn check_key(request: &Received, rules: &Rules) -> Result<(), Refusal> {
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let given = match request.wire {
        Wire::OpenAi | Wire::Ollama => header("authorization").strip_prefix("Bearer ").unwrap_or_default(),
        Wire::Anthropic => header("x-api-key"),
        Wire::Gemini => header("x-goog-api-key"),
    };
    match &rules.key {
        Some(key) if key != given && request.wire == Wire::Gemini => {
            Err(Refusal::invalid("API key not valid. Please pass a valid API key."))
        }
        Some(key) if key != given => {
            Err(Refusal { status: 401, message: format!("Incorrect API key provided: {given}") })
        }
        _ => Ok(()),
    }
}

fn is_legal_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn check_tools(request: &Received) -> Result<(), Refusal> {
    let count = request.tools.len();
    demand(count > 0 || request.body.get("tools").is_none(), "Invalid 'tools': empty array.")?;
    match request.wire {
        Wire::OpenAi => {
            demand(count <= 128, "Invalid 'tools': array too long. Expected an array with maximum length 128")?
        }
        Wire::Gemini => demand(count <= 512, "At most 512 function declarations can be specified.")?,
        Wire::Anthropic | Wire::Ollama => {}
    }
    let mut seen = HashSet::new();
    for (name, schema) in request.tools.iter().zip(&request.schemas) {
        demand(is_legal_name(name), "A tool's name does not match '^[a-zA-Z0-9_-]{1,64}$'")?;
        demand(seen.insert(name), "Tool names must be unique.")?;
        // Worded without the tool's name, so that a client which has not adapted it fails instead of dropping it.
        let is_plain = ["anyOf", "oneOf", "allOf", "enum", "not"].iter().all(|keyword| schema.get(keyword).is_none());
        demand(schema["type"] == "object" && is_plain, "A schema must be a plain object at the top level")?;
        demand(!has_bare_array(schema), "array schema missing items")?;
    }
    Ok(())
}

fn has_bare_array(schema: &Value) -> bool {
    let mut children = schema.as_object().into_iter().flat_map(|fields| fields.values()).chain(items(schema));
    (schema["type"] == "array" && schema.get("items").is_none()) || children.any(has_bare_array)
}

fn check_messages(request: &Received) -> Result<(), Refusal> {
    let messages = &request.messages;
    demand(messages.first().is_some_and(|first| first.role == "user"), "The first message must be the user's")?;
    demand(messages.last().is_some_and(|last| last.role != "assistant"), "The last message must not be the model's")?;
    let mut open: Vec<&str> = Vec::new();
    let mut ids = HashSet::new();
    for message in messages {
        if message.role == "tool" {
            let answered = open.iter().position(|id| *id == message.call_id);
            open.remove(answered.ok_or_else(|| Refusal::invalid("A tool result answers no call just before it"))?);
            continue;
        }
        demand(open.is_empty(), "A tool call must be followed by its result")?;
        demand(!message.text.trim().is_empty() || !message.calls.is_empty(), "A message must not be empty")?;
        for call in &message.calls {
            demand(is_legal_name(&call.name), "A call's name does not match '^[a-zA-Z0-9_-]{1,64}$'")?;
            demand(call.arguments.is_object(), "A call's arguments must be a JSON object")?;
            let id_is_fine = is_legal_name(&call.id) && call.id.len() <= 40 && ids.insert(&call.id);
            demand(id_is_fine || request.wire == Wire::Ollama, "Call ids must be unique, short and plain")?;
            open.push(&call.id);
        }
    }
    demand(open.is_empty(), "A tool call must be followed by its result")
}

fn check_openai(request: &Received) -> Result<(), Refusal> {
    for message in items(&request.body["messages"]) {
        let owes_reasoning = request.model.starts_with("deepseek") && message.get("tool_calls").is_some();
        let complaint = "The `reasoning_content` in the thinking mode must be passed back to the API.";
        demand(!owes_reasoning || message["reasoning_content"].is_string(), complaint)?;
    }
    if request.model.starts_with("mistral") {
        for [earlier, message] in request.messages.array_windows() {
            demand(earlier.role != "tool" || message.role != "user", "Unexpected role 'user' after role 'tool'")?;
            let id_is_fine = |id: &str| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
            let complaint = "Tool call id must be a-z, A-Z, 0-9, with a length of 9.";
            demand(message.calls.iter().all(|call| id_is_fine(&call.id)), complaint)?;
        }
    }
    Ok(())
}

fn check_anthropic(request: &Received) -> Result<(), Refusal> {
    demand(request.headers.contains_key("anthropic-version"), "anthropic-version: header is required")?;
    demand(request.body["max_tokens"].is_u64(), "max_tokens: Field required")?;
    let messages = items(&request.body["messages"]);
    for block in messages.iter().flat_map(|message| items(&message["content"])) {
        let is_signed = block["type"] != "thinking" || block["signature"] == sign(&string(&block["thinking"]));
        demand(is_signed, "Invalid `signature` in `thinking` block")?;
        demand(block["type"] != "text" || !string(&block["text"]).trim().is_empty(), "text blocks must be non-empty")?;
    }
    if let [.., assistant, results] = messages
        && request.body["thinking"]["type"] == "enabled"
        && results["content"][0]["type"] == "tool_result"
    {
        let complaint = "When `thinking` is enabled, a final `assistant` message must start with a thinking block";
        demand(string(&assistant["content"][0]["type"]).ends_with("thinking"), complaint)?;
    }
    Ok(())
}

fn check_gemini(request: &Received) -> Result<(), Refusal> {
    demand(request.path.contains("alt=sse"), "The scripted model only streams SSE")?;
    let contents = items(&request.body["contents"]);
    for [earlier, content] in contents.array_windows() {
        let count = |content: &Value, kind| items(&content["parts"]).iter().filter_map(|part| part.get(kind)).count();
        let complaint = "The number of function response parts must equal the number of function call parts";
        demand(count(earlier, "functionCall") == count(content, "functionResponse"), complaint)?;
        let Some(part) = items(&content["parts"]).iter().find(|part| part.get("functionCall").is_some()) else {
            continue;
        };
        demand(earlier["role"] == "user", "A function call turn must come immediately after a user turn")?;
        match part["thoughtSignature"].as_str() {
            Some("skip_thought_signature_validator") => {}
            Some(signature) => {
                demand(signature == sign(&string(&part["functionCall"]["name"])), "Corrupted thought signature.")?;
            }
            None => demand(!request.model.starts_with("gemini-3"), "Function call is missing a thought_signature")?,
        }
    }
    Ok(())
}
