//! A request to Ollama's `/api/chat`.

use serde_json::{Value, json};

use super::openai;
use crate::ToolSpec;
use crate::config::{Effort, Provider};
use crate::history::{AnsweredCall, Message};

pub(super) fn body(provider: &Provider, system: Option<&str>, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let mut body = json!({ "model": provider.name, "stream": true });
    if let Some(tokens) = provider.max_output_tokens {
        body["options"] = json!({ "num_predict": tokens });
    }
    if let Some(effort) = provider.reasoning {
        body["think"] = match effort {
            Effort::None => false.into(),
            Effort::Minimal => "low".into(),
            Effort::XHigh => "max".into(),
            effort => effort.keyword().into(),
        };
    }
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(openai::tool).collect();
    }
    body["messages"] = conversation(system, messages).into();
    body
}

fn conversation(system: Option<&str>, messages: &[Message]) -> Vec<Value> {
    let call = |call: &AnsweredCall| json!({ "function": { "name": call.name, "arguments": call.arguments } });
    let result = |call: &AnsweredCall| json!({ "role": "tool", "tool_name": call.name, "content": call.result });
    let mut sent = Vec::from_iter(system.map(|system| json!({ "role": "system", "content": system })));
    for message in messages {
        match message {
            Message::User(text) => sent.push(json!({ "role": "user", "content": text })),
            Message::Assistant(step) => {
                let mut message = json!({ "role": "assistant", "content": step.text });
                if !step.calls.is_empty() {
                    message["tool_calls"] = step.calls.iter().map(call).collect();
                }
                sent.push(message);
                sent.extend(step.calls.iter().map(result));
            }
        }
    }
    sent
}
