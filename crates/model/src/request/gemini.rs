//! A request to Gemini's `streamGenerateContent`.

use serde_json::{Value, json};

use super::version;
use crate::config::{Effort, Provider};
use crate::history::{AnsweredCall, Message, Step};
use crate::{Thought, ToolSpec};

/// From Gemini 3 on, the first call of a step must be signed. Google gives this for calls that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(provider: &Provider, system: Option<&str>, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let is_since_3 = version(&provider.name, "gemini") >= Some((3, 0));
    let takes_levels = is_since_3 || version(&provider.name, "gemma") >= Some((4, 0));
    let mut body = json!({});
    if let Some(tokens) = provider.max_output_tokens {
        body["generationConfig"]["maxOutputTokens"] = tokens.into();
    }
    if let Some(thinking) = provider.reasoning.and_then(|effort| thinking(effort, takes_levels)) {
        body["generationConfig"]["thinkingConfig"] = thinking;
    }
    if let Some(system) = system {
        body["systemInstruction"] = json!({ "parts": [{ "text": system }] });
    }
    if !tools.is_empty() {
        // `parameters` would take only OpenAPI's subset of JSON Schema.
        let tool = |tool: &ToolSpec| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema });
        body["tools"] = json!([{ "functionDeclarations": tools.iter().map(tool).collect::<Value>() }]);
    }
    body["contents"] = conversation(messages, is_since_3).into();
    body
}

fn thinking(effort: Effort, takes_levels: bool) -> Option<Value> {
    let level = match effort {
        // No level turns thinking off.
        Effort::None => return (!takes_levels).then(|| json!({ "thinkingBudget": 0 })),
        _ if !takes_levels => return Some(json!({ "thinkingBudget": effort.budget(), "includeThoughts": true })),
        Effort::XHigh | Effort::Max => Effort::High,
        effort => effort,
    };
    Some(json!({ "thinkingLevel": level.keyword().to_ascii_uppercase(), "includeThoughts": true }))
}

fn conversation(messages: &[Message], demands_signatures: bool) -> Vec<Value> {
    let result = |call: &AnsweredCall| {
        let response = json!({ "name": call.name, "content": call.result });
        json!({ "functionResponse": { "id": call.id, "name": call.name, "response": response } })
    };
    let mut sent = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => sent.push(json!({ "role": "user", "parts": [{ "text": text }] })),
            Message::Assistant(step) => {
                sent.push(json!({ "role": "model", "parts": parts(step, demands_signatures) }));
                if !step.calls.is_empty() {
                    sent.push(json!({ "role": "user", "parts": step.calls.iter().map(result).collect::<Value>() }));
                }
            }
        }
    }
    sent
}

fn parts(step: &Step, demands_signatures: bool) -> Vec<Value> {
    // It belongs to the text, or to the first call if there is none.
    let mut loose = step.thoughts.iter().find_map(|thought| match thought {
        Thought::Signature { signature } => Some(signature.as_str()),
        _ => None,
    });
    let mut parts = Vec::new();
    if !step.text.is_empty() {
        parts.push(signed(json!({ "text": step.text }), loose.take()));
    }
    let mut stand_in = loose.or(demands_signatures.then_some(UNSIGNED));
    for call in &step.calls {
        let part = json!({ "functionCall": { "id": call.id, "name": call.name, "args": call.arguments } });
        parts.push(signed(part, call.signature.or(stand_in.take())));
    }
    parts
}

fn signed(mut part: Value, signature: Option<&str>) -> Value {
    if let Some(signature) = signature {
        part["thoughtSignature"] = signature.into();
    }
    part
}
