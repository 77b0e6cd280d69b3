//! A request to Anthropic's Messages API.

use serde_json::{Value, json};

use crate::config::{Effort, Provider};
use crate::history::{AnsweredCall, Message, Step};
use crate::{Thought, ToolSpec};

pub(super) fn body(provider: &Provider, system: Option<&str>, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let claude = Claude::named(&provider.name);
    let max_tokens = provider.max_output_tokens.unwrap_or_else(|| claude.max_tokens());
    let mut body = json!({ "model": provider.name, "stream": true, "max_tokens": max_tokens });
    if let Some(effort) = provider.reasoning {
        claude.set_reasoning(&mut body, effort, max_tokens);
    }
    if !tools.is_empty() {
        let tool = |tool: &ToolSpec| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema });
        body["tools"] = tools.iter().map(tool).collect();
    }
    // The mark caches everything up to it, and tools come before the system prompt.
    let cached = json!({ "type": "ephemeral" });
    match system {
        Some(system) => body["system"] = json!([{ "type": "text", "text": system, "cache_control": cached }]),
        None if !tools.is_empty() => body["tools"][tools.len() - 1]["cache_control"] = cached,
        None => {}
    }
    body["messages"] = conversation(messages).into();
    body
}

fn conversation(messages: &[Message]) -> Vec<Value> {
    let result = |call: &AnsweredCall| json!({ "type": "tool_result", "tool_use_id": call.id, "content": call.result });
    let mut sent = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => sent.push(json!({ "role": "user", "content": text })),
            Message::Assistant(step) => {
                sent.push(json!({ "role": "assistant", "content": blocks(step) }));
                if !step.calls.is_empty() {
                    sent.push(json!({ "role": "user", "content": step.calls.iter().map(result).collect::<Value>() }));
                }
            }
        }
    }
    sent
}

fn blocks(step: &Step) -> Value {
    let thoughts = step.thoughts.iter().filter_map(|thought| match thought {
        Thought::Block { block } => Some(block.clone()),
        _ => None,
    });
    let text = (!step.text.is_empty()).then(|| json!({ "type": "text", "text": step.text }));
    let call =
        |call: &AnsweredCall| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments });
    thoughts.chain(text).chain(step.calls.iter().map(call)).collect()
}

/// What a model accepts, as far as its name tells. Another maker's model is treated like Claude 4.5.
struct Claude<'a> {
    name: &'a str,
    version: (u8, u8),
    always_thinks: bool,
}

impl<'a> Claude<'a> {
    fn named(name: &'a str) -> Self {
        let always_thinks = name.contains("fable") || name.contains("mythos");
        let version = super::version(name, "claude").unwrap_or(if always_thinks { (5, 0) } else { (4, 5) });
        Self { name, version, always_thinks }
    }

    /// The API demands a number, and refuses one that is larger than the model can write.
    fn max_tokens(&self) -> u32 {
        match self.version {
            (3, 0) => 4_096,
            (3, 5) => 8_192,
            (4, 0 | 1) if self.name.contains("opus") => 32_000,
            version if version >= (4, 8) && !self.name.contains("sonnet") => 128_000,
            _ => 64_000,
        }
    }

    fn set_reasoning(&self, body: &mut Value, effort: Effort, max_tokens: u32) {
        if effort == Effort::None {
            // Earlier models think only when asked, and those that always do refuse this.
            if self.version >= (5, 0) && !self.always_thinks {
                body["thinking"] = json!({ "type": "disabled" });
            }
        } else if self.version >= (4, 6) {
            let level = match effort {
                Effort::Minimal => Effort::Low,
                Effort::XHigh if self.version < (4, 7) => Effort::High,
                effort => effort,
            };
            body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
            body["output_config"] = json!({ "effort": level.keyword() });
        } else {
            // Thinking is part of the output, so a budget must be less than its limit.
            let half = (max_tokens / 2).max(Effort::Minimal.budget());
            let budget = if effort.budget() < max_tokens { effort.budget() } else { half };
            body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
        }
    }
}
