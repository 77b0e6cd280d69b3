//! Chunks of Gemini's `streamGenerateContent`.

use serde_json::Value;

use super::draft::{Draft, Finish};
use super::{Flow, arguments, items, text};
use crate::{Error, Thought};

const FILTERS: &[&str] = &["SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"];

pub(super) fn event(event: &Value, draft: &mut Draft) -> Result<Flow, Error> {
    if let Some(reason) = text(&event["promptFeedback"]["blockReason"]) {
        return Err(Error::Blocked { reason: keyword(reason) });
    }
    let candidate = &event["candidates"][0];
    for part in items(&candidate["content"]["parts"]) {
        let signature = text(&part["thoughtSignature"]);
        if let Some(call) = part.get("functionCall").filter(|call| call.is_object()) {
            let name = text(&call["name"]).unwrap_or_default();
            draft.whole_call(text(&call["id"]), name, &arguments(&call["args"]), signature);
            draft.check_size()?;
            continue;
        }
        if let Some(signature) = signature {
            draft.thoughts = vec![Thought::Signature { signature: signature.to_owned() }];
        }
        let content = text(&part["text"]).unwrap_or_default();
        if part["thought"] == true { draft.reasoning(content) } else { draft.text(content) }
    }
    draft.finish = match text(&candidate["finishReason"]) {
        None | Some("FINISH_REASON_UNSPECIFIED") => return Ok(Flow::More),
        Some("STOP") => Some(Finish::Whole),
        Some("MAX_TOKENS") => Some(Finish::OutputLimit),
        Some(reason) if FILTERS.contains(&reason) => return Err(Error::Blocked { reason: reason.to_owned() }),
        // Such as MALFORMED_FUNCTION_CALL, which another try usually cures.
        Some(reason) => return Err(Error::cut_short(&format!("finish reason {}", keyword(reason)))),
    };
    Ok(Flow::End)
}

/// Only as much of a reason as looks like one of Gemini's constants goes into a message.
fn keyword(reason: &str) -> String {
    reason.chars().take_while(|c| c.is_ascii_uppercase() || *c == '_').take(40).collect()
}
