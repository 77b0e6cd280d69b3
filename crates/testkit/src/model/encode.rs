//! Writes the steps of a script as each service streams them.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::received::Wire;
use super::script::Step;

/// The signature that the scripted model puts on Anthropic's thinking, and on the name of a Gemini call.
pub fn sign(text: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    format!("signed{:016x}", hasher.finish())
}

/// The Anthropic content block that is open.
#[derive(PartialEq)]
enum Block {
    Text,
    Thinking(String),
    Other,
}

pub(super) struct Encoder {
    wire: Wire,
    model: String,
    out: String,
    calls: usize,
    blocks: usize,
    block: Option<Block>,
    /// A Gemini or Ollama call whose arguments are still coming.
    pending: Option<(String, String)>,
}

impl Encoder {
    pub fn new(wire: Wire, model: String) -> Self {
        Self { wire, model, out: String::new(), calls: 0, blocks: 0, block: None, pending: None }
    }

    pub fn open(&mut self) -> String {
        match self.wire {
            Wire::OpenAi => self.chunk(json!({ "role": "assistant", "content": "" }), None),
            Wire::Anthropic => {
                let message = json!({
                    "id": "msg_scripted", "type": "message", "role": "assistant", "model": self.model, "content": [],
                    "stop_reason": null, "usage": { "input_tokens": 1, "output_tokens": 1 },
                });
                self.event(json!({ "type": "message_start", "message": message }));
                self.event(json!({ "type": "ping" }));
            }
            Wire::Gemini | Wire::Ollama => {}
        }
        std::mem::take(&mut self.out)
    }

    /// The bytes for a step that says something; nothing for any other.
    pub fn step(&mut self, step: &Step) -> String {
        match step {
            Step::Text(text) => self.text(text),
            Step::Reasoning(text) => self.reasoning(text),
            Step::Redacted(data) if self.wire == Wire::Anthropic => {
                self.start_block(Block::Other, json!({ "type": "redacted_thinking", "data": data }));
            }
            Step::Call { name, arguments } => {
                self.start_call(name);
                if let Some(arguments) = arguments {
                    self.arguments(&arguments.to_string());
                    self.send_pending();
                }
            }
            Step::Arguments(fragment) => self.arguments(fragment),
            _ => {}
        }
        std::mem::take(&mut self.out)
    }

    pub fn close(&mut self, truncated: bool) -> String {
        self.send_pending();
        let has_calls = self.calls > 0;
        let reason = |limit, calls, stop| {
            if truncated {
                limit
            } else if has_calls {
                calls
            } else {
                stop
            }
        };
        match self.wire {
            Wire::OpenAi => {
                self.chunk(json!({}), Some(reason("length", "tool_calls", "stop")));
                self.out.push_str("data: [DONE]\n\n");
            }
            Wire::Anthropic => {
                self.stop_block();
                let delta = json!({ "stop_reason": reason("max_tokens", "tool_use", "end_turn") });
                self.event(json!({ "type": "message_delta", "delta": delta, "usage": { "output_tokens": 1 } }));
                self.event(json!({ "type": "message_stop" }));
            }
            Wire::Gemini => {
                let signature = if has_calls { json!(null) } else { json!(sign("")) };
                self.part(
                    json!({ "text": "", "thoughtSignature": signature }),
                    Some(reason("MAX_TOKENS", "STOP", "STOP")),
                );
            }
            Wire::Ollama => self.line(json!({}), Some(reason("length", "stop", "stop"))),
        }
        std::mem::take(&mut self.out)
    }

    fn text(&mut self, text: &str) {
        self.send_pending();
        match self.wire {
            Wire::OpenAi => self.chunk(json!({ "content": text }), None),
            Wire::Anthropic => {
                if self.block != Some(Block::Text) {
                    self.start_block(Block::Text, json!({ "type": "text", "text": "" }));
                }
                self.block_delta(json!({ "type": "text_delta", "text": text }));
            }
            Wire::Gemini => self.part(json!({ "text": text }), None),
            Wire::Ollama => self.line(json!({ "content": text }), None),
        }
    }

    fn reasoning(&mut self, text: &str) {
        self.send_pending();
        match self.wire {
            Wire::OpenAi => self.chunk(json!({ "content": null, "reasoning_content": text }), None),
            Wire::Anthropic => {
                if let Some(Block::Thinking(so_far)) = &mut self.block {
                    so_far.push_str(text);
                } else {
                    let block = json!({ "type": "thinking", "thinking": "", "signature": "" });
                    self.start_block(Block::Thinking(text.to_owned()), block);
                }
                self.block_delta(json!({ "type": "thinking_delta", "thinking": text }));
            }
            Wire::Gemini => self.part(json!({ "text": text, "thought": true }), None),
            Wire::Ollama => self.line(json!({ "thinking": text }), None),
        }
    }

    /// Ids start again in each reply, as they do at many compatible endpoints.
    fn start_call(&mut self, name: &str) {
        self.send_pending();
        let (index, id) = (self.calls, format!("call_{}", self.calls));
        self.calls += 1;
        match self.wire {
            Wire::OpenAi => {
                let function = json!({ "name": name, "arguments": "" });
                let call = json!({ "index": index, "id": id, "type": "function", "function": function });
                self.chunk(json!({ "tool_calls": [call] }), None);
            }
            Wire::Anthropic => {
                self.start_block(Block::Other, json!({ "type": "tool_use", "id": id, "name": name, "input": {} }));
            }
            Wire::Gemini | Wire::Ollama => self.pending = Some((name.to_owned(), String::new())),
        }
    }

    fn arguments(&mut self, fragment: &str) {
        match (self.wire, &mut self.pending) {
            (_, Some((_, arguments))) => arguments.push_str(fragment),
            (Wire::Anthropic, _) => self.block_delta(json!({ "type": "input_json_delta", "partial_json": fragment })),
            _ => {
                let index = self.calls.checked_sub(1).expect("a script gives a call before its arguments");
                self.chunk(json!({ "tool_calls": [{ "index": index, "function": { "arguments": fragment } }] }), None);
            }
        }
    }

    fn send_pending(&mut self) {
        let Some((name, arguments)) = self.pending.take() else { return };
        let arguments: Value = serde_json::from_str(if arguments.is_empty() { "{}" } else { &arguments })
            .expect("Gemini and Ollama can only send arguments that are JSON");
        if self.wire == Wire::Gemini {
            let signature = (self.calls == 1).then(|| sign(&name));
            self.part(
                json!({ "functionCall": { "name": name, "args": arguments }, "thoughtSignature": signature }),
                None,
            );
        } else {
            let function = json!({ "index": self.calls - 1, "name": name, "arguments": arguments });
            self.line(json!({ "tool_calls": [{ "function": function }] }), None);
        }
    }

    fn chunk(&mut self, delta: Value, finish: Option<&str>) {
        let chunk = json!({
            "id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": self.model,
            "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }],
        });
        self.out += &format!("data: {chunk}\n\n");
    }

    fn event(&mut self, event: Value) {
        self.out += &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
    }

    fn start_block(&mut self, block: Block, content: Value) {
        self.stop_block();
        self.block = Some(block);
        self.event(json!({ "type": "content_block_start", "index": self.blocks, "content_block": content }));
    }

    fn block_delta(&mut self, delta: Value) {
        self.event(json!({ "type": "content_block_delta", "index": self.blocks, "delta": delta }));
    }

    fn stop_block(&mut self) {
        let Some(block) = self.block.take() else { return };
        if let Block::Thinking(thinking) = block {
            self.block_delta(json!({ "type": "signature_delta", "signature": sign(&thinking) }));
        }
        self.event(json!({ "type": "content_block_stop", "index": self.blocks }));
        self.blocks += 1;
    }

    fn part(&mut self, part: Value, finish: Option<&str>) {
        let content = json!({ "role": "model", "parts": [without_nulls(part)] });
        let candidate = without_nulls(json!({ "content": content, "finishReason": finish, "index": 0 }));
        self.out += &format!("data: {}\r\n\r\n", json!({ "candidates": [candidate], "modelVersion": self.model }));
    }

    fn line(&mut self, mut message: Value, finish: Option<&str>) {
        message["role"] = "assistant".into();
        message["content"] = message["content"].as_str().unwrap_or_default().into();
        let line = json!({ "model": self.model, "message": message, "done": finish.is_some(), "done_reason": finish });
        self.out += &format!("{}\n", without_nulls(line));
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
