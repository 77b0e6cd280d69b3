use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// One answer to one request.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    pub steps: Vec<Step>,
    /// 200 unless given.
    pub status: Option<u16>,
    pub headers: BTreeMap<String, String>,
    /// Sent as it is, before any steps and instead of the wire format's opening and ending.
    pub body: Option<String>,
    /// Ends with the wire format's "output limit reached".
    pub truncated: bool,
    /// Writes at most this many bytes at a time, which splits characters and line ends.
    pub split: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    Text(String),
    /// Signed where the wire format signs it.
    Reasoning(String),
    /// Anthropic's encrypted thinking; nothing in other formats.
    Redacted(String),
    /// Without `arguments`, they follow as [`Step::Arguments`]. Gemini and Ollama send a call only once it is whole.
    Call {
        name: String,
        arguments: Option<Value>,
    },
    Arguments(String),
    /// Waits until the test releases this gate.
    Gate(String),
    /// Milliseconds.
    Delay(u64),
    /// Bytes for the stream, as they are.
    Raw(String),
    /// Sends these bytes again and again, until the client hangs up.
    Endless(String),
    /// Ends the response properly, but before the wire format's ending.
    Cut,
    /// Breaks the connection.
    Reset,
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    /// A response with exactly this status and body.
    pub fn raw(status: u16, body: impl Into<String>) -> Self {
        Self { status: Some(status), body: Some(body.into()), ..Self::default() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn text(self, text: &str) -> Self {
        self.step(Step::Text(text.to_owned()))
    }

    pub fn reasoning(self, text: &str) -> Self {
        self.step(Step::Reasoning(text.to_owned()))
    }

    pub fn call(self, name: &str, arguments: Value) -> Self {
        self.step(Step::Call { name: name.to_owned(), arguments: Some(arguments) })
    }

    /// Names a call whose [`arguments`](Self::arguments) follow in pieces.
    pub fn start_call(self, name: &str) -> Self {
        self.step(Step::Call { name: name.to_owned(), arguments: None })
    }

    pub fn arguments(self, fragment: &str) -> Self {
        self.step(Step::Arguments(fragment.to_owned()))
    }

    pub fn gate(self, name: &str) -> Self {
        self.step(Step::Gate(name.to_owned()))
    }

    pub fn cut(self) -> Self {
        self.step(Step::Cut)
    }

    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    pub fn split(self, bytes: usize) -> Self {
        Self { split: Some(bytes), ..self }
    }
}
