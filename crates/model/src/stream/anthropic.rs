//! Events of Anthropic's Messages API.

use std::collections::HashMap;

use serde_json::Value;

use super::draft::{Draft, Finish};
use super::{Flow, arguments, text};
use crate::{Error, Thought};

#[derive(Default)]
pub(super) struct Decoder {
    /// By the index of a content block, its position among the draft's calls.
    calls: HashMap<Option<u64>, usize>,
}

impl Decoder {
    pub fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<Flow, Error> {
        let index = event["index"].as_u64();
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => self.start(index, &event["content_block"], draft),
            "content_block_delta" => self.delta(index, &event["delta"], draft),
            "message_delta" => match text(&event["delta"]["stop_reason"]) {
                Some("max_tokens" | "model_context_window_exceeded") => draft.finish = Some(Finish::OutputLimit),
                Some("refusal") => return Err(Error::Blocked { reason: "refusal".to_owned() }),
                Some(_) => draft.finish = Some(Finish::Whole),
                None => {}
            },
            "message_stop" => return Ok(Flow::End),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn start(&mut self, index: Option<u64>, block: &Value, draft: &mut Draft) {
        self.calls.remove(&index);
        match block["type"].as_str().unwrap_or_default() {
            "text" => draft.text(text(&block["text"]).unwrap_or_default()),
            "thinking" | "redacted_thinking" => {
                draft.grow(block.to_string().len());
                draft.reasoning(text(&block["thinking"]).unwrap_or_default());
                draft.thoughts.push(Thought::Block { block: block.clone() });
            }
            "tool_use" => {
                let position = draft.open_call(text(&block["id"]), text(&block["name"]).unwrap_or_default());
                self.calls.insert(index, position);
                // Anthropic always opens with `{}`, which says nothing. Gateways may put the whole input here.
                let input = arguments(&block["input"]);
                draft.extend_call(position, if input == "{}" { "" } else { &input });
            }
            _ => {}
        }
    }

    fn delta(&self, index: Option<u64>, delta: &Value, draft: &mut Draft) {
        draft.text(text(&delta["text"]).unwrap_or_default());
        draft.reasoning(text(&delta["thinking"]).unwrap_or_default());
        draft.grow(text(&delta["signature"]).map_or(0, str::len));
        if let (Some(fragment), Some(position)) = (text(&delta["partial_json"]), self.calls.get(&index)) {
            draft.extend_call(*position, fragment);
        }
        for field in ["thinking", "signature"] {
            if let (Some(more), Some(Thought::Block { block })) = (text(&delta[field]), draft.thoughts.last_mut()) {
                match &mut block[field] {
                    Value::String(so_far) => so_far.push_str(more),
                    absent => *absent = more.into(),
                }
            }
        }
    }
}
