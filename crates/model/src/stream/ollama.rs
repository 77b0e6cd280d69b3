//! Lines of Ollama's `/api/chat`.

use serde_json::Value;

use super::draft::{Draft, Finish};
use super::{Flow, arguments, items, text};
use crate::Error;

pub(super) fn event(event: &Value, draft: &mut Draft) -> Result<Flow, Error> {
    let message = &event["message"];
    draft.reasoning(text(&message["thinking"]).unwrap_or_default());
    draft.tagged_text(text(&message["content"]).unwrap_or_default());
    for call in items(&message["tool_calls"]) {
        let function = &call["function"];
        let name = text(&function["name"]).unwrap_or_default();
        draft.whole_call(text(&call["id"]), name, &arguments(&function["arguments"]), None);
        draft.check_size()?;
    }
    if event["done"] != true {
        return Ok(Flow::More);
    }
    draft.finish = Some(if event["done_reason"] == "length" { Finish::OutputLimit } else { Finish::Whole });
    Ok(Flow::End)
}
