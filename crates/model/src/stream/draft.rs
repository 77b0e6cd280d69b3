//! The reply as it grows. Every wire format writes into this, and this alone sends deltas.

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::TOO_LARGE;
use super::fragments::Arguments;
use super::think_tags::ThinkTags;
use crate::{Call, Delta, Error, Reply, Thought, ToolSpec, names};

const MAX_CALLS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finish {
    Whole,
    OutputLimit,
}

pub(super) struct DraftCall {
    id: String,
    pub provider_id: Option<String>,
    pub name: String,
    pub arguments: Arguments,
    pub signature: Option<String>,
    pub is_announced: bool,
    /// How much of the arguments has gone out as deltas.
    sent: usize,
}

pub(super) struct Draft<'a> {
    pub calls: Vec<DraftCall>,
    pub thoughts: Vec<Thought>,
    /// Cleared by anything that follows it, since some endpoints put a finish reason after each call.
    pub finish: Option<Finish>,
    text: String,
    think_tags: ThinkTags,
    bytes: usize,
    most_bytes: usize,
    tools: &'a [ToolSpec],
    deltas: &'a UnboundedSender<Delta>,
}

impl<'a> Draft<'a> {
    pub fn new(tools: &'a [ToolSpec], deltas: &'a UnboundedSender<Delta>, most_bytes: usize) -> Self {
        let (calls, thoughts, text, think_tags) = Default::default();
        Self { calls, thoughts, finish: None, text, think_tags, bytes: 0, most_bytes, tools, deltas }
    }

    pub fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    /// Counts what the reply has gained towards its size limit.
    pub fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn check_size(&self) -> Result<(), Error> {
        match () {
            () if self.bytes > self.most_bytes => Err(TOO_LARGE),
            () if self.calls.len() > MAX_CALLS => Err(Error::Endless { limit: "256 tool calls" }),
            () => Ok(()),
        }
    }

    fn send(&mut self, bytes: usize, delta: Delta) {
        self.grow(bytes);
        self.finish = None;
        let _ = self.deltas.send(delta);
    }

    pub fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.push_str(text);
            self.send(text.len(), Delta::Text(text.to_owned()));
        }
    }

    pub fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.send(text.len(), Delta::Reasoning(text.to_owned()));
        }
    }

    /// Text that may begin with reasoning in `<think>` tags.
    pub fn tagged_text(&mut self, content: &str) {
        let (reasoning, text) = self.think_tags.push(content);
        self.reasoning(&reasoning);
        self.text(&text);
    }

    /// Returns the position of the new call.
    pub fn open_call(&mut self, provider_id: Option<&str>, name: &str) -> usize {
        self.grow(provider_id.map_or(0, str::len));
        self.calls.push(DraftCall {
            id: names::new_call_id(),
            provider_id: provider_id.map(str::to_owned),
            name: name.to_owned(),
            arguments: Arguments::default(),
            signature: None,
            is_announced: false,
            sent: 0,
        });
        self.calls.len() - 1
    }

    /// Adds to a call's arguments, and sends whatever is new about the call.
    pub fn extend_call(&mut self, position: usize, fragment: &str) {
        self.grow(fragment.len());
        let call = &mut self.calls[position];
        call.arguments.push(fragment);
        // A few endpoints stream the name in pieces, too.
        let name_may_grow = call.arguments.is_untouched()
            && self.tools.iter().all(|tool| tool.name != call.name)
            && self.tools.iter().any(|tool| tool.name.starts_with(&call.name));
        if !call.name.is_empty() && !name_may_grow {
            // Calls are announced in order, and an earlier name can no longer grow.
            for earlier in 0..position {
                if !self.calls[earlier].is_announced && !self.calls[earlier].name.is_empty() {
                    self.publish(earlier);
                }
            }
            self.publish(position);
        }
    }

    /// A call that arrives in one piece. One that has come before under the same id is a repeat.
    pub fn whole_call(&mut self, provider_id: Option<&str>, name: &str, arguments: &str, signature: Option<&str>) {
        let arguments = if arguments.is_empty() { "{}" } else { arguments };
        let is_repeat = |call: &DraftCall| {
            call.provider_id.as_deref() == provider_id && call.name == name && call.arguments.equals(arguments)
        };
        if provider_id.is_none() || !self.calls.iter().any(is_repeat) {
            let position = self.open_call(provider_id, name);
            self.sign_call(position, signature);
            self.extend_call(position, arguments);
        }
    }

    pub fn sign_call(&mut self, position: usize, signature: Option<&str>) {
        if let Some(signature) = signature {
            self.grow(signature.len());
            self.calls[position].signature = Some(signature.to_owned());
        }
    }

    fn publish(&mut self, position: usize) {
        let call = &mut self.calls[position];
        let (id, text) = (call.id.clone(), call.arguments.text()[call.sent..].to_owned());
        call.sent += text.len();
        if !std::mem::replace(&mut call.is_announced, true) {
            let name = call.name.clone();
            self.send(name.len(), Delta::CallStarted { id: id.clone(), name });
        }
        if !text.is_empty() {
            self.send(0, Delta::CallArguments { id, text });
        }
    }

    pub fn into_reply(mut self, model: &str) -> Result<Reply, Error> {
        let finish = self.finish;
        let (reasoning, text) = self.think_tags.finish();
        self.reasoning(&reasoning);
        self.text(&text);
        self.calls.retain(|call| !call.name.is_empty() || !call.arguments.text().is_empty());
        if self.calls.iter().any(|call| call.name.is_empty()) {
            return Err(Error::cut_short("a tool call had no name"));
        }
        // A proxy may close a broken stream with the proper end marker, but it gives no finish reason.
        let is_empty = self.text.is_empty() && self.calls.is_empty();
        if finish.is_none() && (is_empty || self.calls.iter().any(|call| call.arguments.is_cut())) {
            return Err(Error::cut_short("the stream ended before the model did"));
        }

        let truncated = finish == Some(Finish::OutputLimit);
        for position in 0..self.calls.len() {
            let is_interrupted = truncated && position + 1 == self.calls.len();
            self.calls[position].arguments.close(is_interrupted);
            self.publish(position);
        }
        // OpenRouter ties an encrypted thought to its call by id, and the call goes back under ours.
        for thought in &mut self.thoughts {
            if let Thought::Block { block } = thought
                && let Some(Value::String(id)) = block.get_mut("id")
                && let Some(call) = self.calls.iter().find(|call| call.provider_id.as_ref() == Some(id))
            {
                id.clone_from(&call.id);
            }
        }
        let calls = self.calls.into_iter().map(|call| Call {
            id: call.id,
            name: call.name,
            arguments: call.arguments.into_json(),
            signature: call.signature,
        });
        Ok(Reply {
            text: self.text,
            calls: calls.collect(),
            truncated,
            model: model.to_owned(),
            thoughts: self.thoughts,
        })
    }
}
