//! Reshapes stored entries into messages that no provider refuses.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::{Entry, Reply, Thought, names};

const NO_RESULT: &str = "The call was cancelled before it returned a result.";
const EMPTY_RESULT: &str = "(no output)";
const OPENING: &str = "(The conversation begins.)";
const GO_ON: &str = "(Continue.)";

pub(crate) enum Message<'a> {
    User(String),
    Assistant(Step<'a>),
}

pub(crate) struct Step<'a> {
    pub text: String,
    pub thoughts: &'a [Thought],
    pub calls: Vec<AnsweredCall<'a>>,
}

/// A call holds its result, so nothing can send one without the other.
pub(crate) struct AnsweredCall<'a> {
    pub id: String,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
    pub signature: Option<&'a str>,
    pub result: String,
}

/// The messages of one turn, as `model` is to see them.
pub(crate) fn messages<'a>(turn: &'a [Entry], model: &str) -> Vec<Message<'a>> {
    let message = |(position, entry): (usize, &'a Entry)| match entry {
        Entry::User(text) if !text.trim().is_empty() => Some(Message::User(text.clone())),
        Entry::Assistant(reply) if !reply.text.trim().is_empty() || !reply.calls.is_empty() => {
            Some(Message::Assistant(step(reply, &turn[position + 1..], model)))
        }
        _ => None,
    };
    turn.iter().enumerate().filter_map(message).collect()
}

fn step<'a>(reply: &'a Reply, later: &[Entry], model: &str) -> Step<'a> {
    let mut results = HashMap::new();
    for entry in later.iter().take_while(|entry| !matches!(entry, Entry::Assistant(_))) {
        if let Entry::ToolResult { call_id, text } = entry {
            results.insert(call_id, if text.trim().is_empty() { EMPTY_RESULT } else { text });
        }
    }
    let is_own = reply.model == model;
    let calls = reply.calls.iter().map(|call| AnsweredCall {
        id: call.id.clone(),
        name: names::legal_name(&call.name),
        // Providers refuse anything but an object here, and the model should still see what it got wrong.
        arguments: serde_json::from_str(&call.arguments)
            .map_or_else(|_| json!({ "invalid_json": call.arguments }), Value::Object),
        signature: call.signature.as_deref().filter(|_| is_own),
        result: (*results.get(&call.id).unwrap_or(&NO_RESULT)).to_owned(),
    });
    Step {
        text: if reply.text.trim().is_empty() { String::new() } else { reply.text.clone() },
        thoughts: if is_own { &reply.thoughts } else { &[] },
        calls: calls.collect(),
    }
}

/// Makes the user open the conversation and the roles alternate, leaves the model something to answer, and gives every
/// call a legal id of its own.
pub(crate) fn join<'a>(messages: impl Iterator<Item = Message<'a>>) -> Vec<Message<'a>> {
    let mut joined: Vec<Message> = Vec::new();
    let mut ids = HashSet::new();
    for mut message in messages {
        if let Message::Assistant(step) = &mut message {
            for call in &mut step.calls {
                while !names::is_legal_call_id(&call.id) || !ids.insert(call.id.clone()) {
                    call.id = names::call_id_from(format!("{}:{}", call.id, ids.len()).as_bytes());
                }
            }
        }
        match (joined.last_mut(), message) {
            (Some(Message::User(earlier)), Message::User(text)) => add_paragraph(earlier, &text),
            (Some(Message::Assistant(earlier)), Message::Assistant(step)) if earlier.calls.is_empty() => {
                add_paragraph(&mut earlier.text, &step.text);
                (earlier.thoughts, earlier.calls) = (step.thoughts, step.calls);
            }
            (None, message @ Message::Assistant(_)) => joined.extend([Message::User(OPENING.to_owned()), message]),
            (_, message) => joined.push(message),
        }
    }
    if joined.last().is_none_or(|last| matches!(last, Message::Assistant(step) if step.calls.is_empty())) {
        joined.push(Message::User(GO_ON.to_owned()));
    }
    joined
}

fn add_paragraph(text: &mut String, paragraph: &str) {
    if !paragraph.is_empty() {
        text.extend(["\n\n", paragraph]);
    }
}
