//! A request to OpenAI's Chat Completions, or to an imitator.

use serde_json::{Value, json};

use crate::config::{Effort, Provider};
use crate::history::{AnsweredCall, Message, Step};
use crate::{Thought, ToolSpec};

/// These refuse `max_tokens`, and many other servers know nothing else.
const COUNT_COMPLETION_TOKENS: [&str; 5] = ["gpt-5", "gpt-6", "o1", "o3", "o4"];

pub(super) fn body(provider: &Provider, system: Option<&str>, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let mut body = json!({ "model": provider.name, "stream": true });
    if provider.service == "fireworks" {
        if !provider.name.contains('/') {
            body["model"] = format!("accounts/fireworks/models/{}", provider.name).into();
        }
        // Its own default is about 2,000. It lowers a number that is too large, except for this model.
        body["max_tokens"] = if provider.name.contains("muse-glimmer-30b") { 68_000 } else { 512_000 }.into();
    }
    if let Some(tokens) = provider.max_output_tokens {
        let is_newer = COUNT_COMPLETION_TOKENS.iter().any(|family| provider.name.starts_with(family));
        body[if is_newer { "max_completion_tokens" } else { "max_tokens" }] = tokens.into();
    }
    if let Some(effort) = provider.reasoning {
        set_reasoning(&mut body, provider.service, effort);
    }
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(tool).collect();
    }
    body["messages"] = conversation(provider, system, messages).into();
    body
}

fn set_reasoning(body: &mut Value, service: &str, effort: Effort) {
    let (thinks, level) = (effort != Effort::None, effort.keyword());
    match service {
        "deepseek" => body["thinking"] = json!({ "type": if thinks { "enabled" } else { "disabled" } }),
        "omlx" => {
            body["chat_template_kwargs"] =
                json!({ "enable_thinking": thinks, "reasoning_effort": level, "preserve_thinking": false });
        }
        _ => {}
    }
    // DeepSeek has no level for "none".
    if thinks || service != "deepseek" {
        body["reasoning_effort"] = level.into();
    }
}

pub(super) fn tool(tool: &ToolSpec) -> Value {
    let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.schema });
    json!({ "type": "function", "function": function })
}

fn conversation(provider: &Provider, system: Option<&str>, messages: &[Message]) -> Vec<Value> {
    let is_mistral = provider.service == "mistral" || provider.name.to_lowercase().contains("stral");
    let mut sent = Vec::from_iter(system.map(|system| json!({ "role": "system", "content": system })));
    for message in messages {
        match message {
            Message::User(text) => {
                // Mistral's models refuse a user message straight after a result, which a stopped turn leaves.
                if is_mistral && sent.last().is_some_and(|last| last["role"] == "tool") {
                    sent.push(json!({ "role": "assistant", "content": "(No reply.)" }));
                }
                sent.push(json!({ "role": "user", "content": text }));
            }
            Message::Assistant(step) => {
                sent.push(assistant(step));
                let result =
                    |call: &AnsweredCall| json!({ "role": "tool", "tool_call_id": call.id, "content": call.result });
                sent.extend(step.calls.iter().map(result));
            }
        }
    }
    // A provider that demands its reasoning back demands the field on calls that another model made, too.
    if matches!(provider.service, "deepseek" | "kimi" | "moonshot")
        || sent.iter().any(|message| message["reasoning_content"].is_string())
    {
        for message in &mut sent {
            if message.get("tool_calls").is_some() && message.get("reasoning_content").is_none() {
                message["reasoning_content"] = " ".into();
            }
        }
    }
    sent
}

/// Reasoning goes back under the name that it came in, since providers refuse the others.
fn assistant(step: &Step) -> Value {
    let mut message = json!({ "role": "assistant", "content": step.text });
    let mut details = Vec::new();
    for thought in step.thoughts {
        match thought {
            Thought::Text { field, text } if field == "content" => {
                let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
                let answer = (!step.text.is_empty()).then(|| json!({ "type": "text", "text": step.text }));
                message["content"] = [thinking].into_iter().chain(answer).collect();
            }
            Thought::Text { field, text } => message[field] = text.as_str().into(),
            Thought::Block { block } => details.push(block.clone()),
            Thought::Signature { .. } => {}
        }
    }
    if !details.is_empty() {
        message["reasoning_details"] = details.into();
    }
    if !step.calls.is_empty() {
        message["tool_calls"] = step.calls.iter().map(tool_call).collect();
    }
    message
}

fn tool_call(call: &AnsweredCall) -> Value {
    let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
    let mut sent = json!({ "id": call.id, "type": "function", "function": function });
    if let Some(signature) = call.signature {
        sent["extra_content"] = json!({ "google": { "thought_signature": signature } });
    }
    sent
}
