//! The body of a request, in each API's shape.

mod anthropic;
mod gemini;
mod ollama;
mod openai;

use serde_json::Value;

use crate::ToolSpec;
use crate::config::Provider;
use crate::history::Message;
use crate::services::Wire;

pub(crate) fn body(provider: &Provider, system: &str, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let body = match provider.wire {
        Wire::OpenAi => openai::body,
        Wire::Anthropic => anthropic::body,
        Wire::Gemini => gemini::body,
        Wire::Ollama => ollama::body,
    };
    body(provider, Some(system).filter(|system| !system.trim().is_empty()), messages, tools)
}

/// The version after `family` in a model's name: (4, 5) in `claude-sonnet-4-5-20250929`, (3, 0) in `gemini-3-pro`.
fn version(name: &str, family: &str) -> Option<(u8, u8)> {
    let words = name.split_once(family)?.1.split(|c: char| !c.is_ascii_alphanumeric());
    // A date is too large to pass for a number here.
    let mut numbers = words.map(|word| word.parse().ok()).skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}
