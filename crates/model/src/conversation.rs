//! What goes into a round and what comes out of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Everything that the model may be told in one round.
#[derive(Debug, Default, Clone)]
pub struct Prompt {
    pub system: String,
    /// Oldest first; the last is the current one. A turn is sent whole or not at all.
    pub turns: Vec<Vec<Entry>>,
    /// Most important first: a provider's limit on the number of tools cuts from the end.
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone)]
pub enum Entry {
    User(String),
    Assistant(Reply),
    /// Answers a call of the nearest `Assistant` entry before it.
    ToolResult {
        call_id: String,
        text: String,
    },
}

#[derive(Debug, Clone)]
pub struct ToolSpec {
    /// From [`tool_name`](crate::tool_name).
    pub name: String,
    pub description: String,
    /// The tool's JSON Schema, as its server gave it.
    pub schema: Value,
}

/// A piece of the reply, sent as soon as it is known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    CallStarted {
        id: String,
        name: String,
    },
    /// The next fragment of a call's arguments, for display. [`Call::arguments`] is what the tool gets.
    CallArguments {
        id: String,
        text: String,
    },
    /// The round starts again, and every delta that it has sent so far is void.
    Retrying {
        reason: String,
    },
}

/// A whole reply. Its JSON is kept in the database, so fields may be added but never renamed.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The model hit its output limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The label of the model that wrote this. Thoughts and signatures go back to that model only.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub model: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thoughts: Vec<Thought>,
}

impl Reply {
    pub fn from_text(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// Made here, never the provider's, and the same as in [`Delta::CallStarted`].
    pub id: String,
    pub name: String,
    /// `{}` if the model gave none. It may be invalid JSON, and is if the output limit fell inside the call.
    pub arguments: String,
    /// Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// Reasoning in the form in which its provider wants it back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Thought {
    /// Plain reasoning, and the field of a Chat Completions message that it came in.
    Text { field: String, text: String },
    /// An Anthropic thinking block or an entry of OpenRouter's `reasoning_details`, as it was sent.
    Block { block: Value },
    /// Gemini's signature on the text of a reply.
    Signature { signature: String },
}
