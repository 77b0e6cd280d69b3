//! Chat Completions chunks, as OpenAI sends them and as its imitators do.

use serde_json::Value;

use super::draft::{Draft, DraftCall, Finish};
use super::{Flow, arguments, items, text};
use crate::{Error, Thought};

#[derive(Default)]
pub(super) struct Decoder {
    /// One for each call of the draft.
    slots: Vec<Slot>,
    saw_delta: bool,
}

struct Slot {
    index: Option<u64>,
    /// The name came again after the arguments were whole, which may be the start of another call.
    renamed: bool,
}

/// One entry of `tool_calls`. No field of it can be trusted to be there, or to be unique.
struct Piece<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    fragment: &'a str,
}

impl Piece<'_> {
    fn opens_object(&self) -> bool {
        self.fragment.trim_start().starts_with('{')
    }

    fn has_id_of(&self, call: &DraftCall) -> bool {
        self.id.is_some() && self.id == call.provider_id.as_deref()
    }
}

enum Place {
    Continues(usize),
    Starts { name: String },
    Repeats,
}

impl Decoder {
    pub fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<Flow, Error> {
        let choice = &event["choices"][0];
        // A whole `message` stands in for the deltas, or repeats them.
        self.saw_delta |= choice["delta"].is_object();
        let delta = if self.saw_delta { &choice["delta"] } else { &choice["message"] };

        if let Some((field, reasoning)) =
            ["reasoning_content", "reasoning"].into_iter().find_map(|field| Some((field, text(&delta[field])?)))
        {
            add_reasoning(draft, field, reasoning);
        }
        items(&delta["reasoning_details"]).iter().for_each(|detail| add_detail(draft, detail));
        add_content(draft, &delta["content"]);
        draft.text(text(&delta["refusal"]).unwrap_or_default());
        for entry in items(&delta["tool_calls"]) {
            self.call(entry, &entry["function"], draft);
            draft.check_size()?;
        }
        if delta["function_call"].is_object() {
            self.call(&Value::Null, &delta["function_call"], draft);
        }

        match text(&choice["finish_reason"]).map(str::to_ascii_lowercase).as_deref() {
            None | Some("null") => {}
            Some("length" | "max_tokens" | "model_length") => draft.finish = Some(Finish::OutputLimit),
            Some(reason @ ("content_filter" | "sensitive")) => return Err(Error::Blocked { reason: reason.into() }),
            Some(reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource")) => {
                return Err(Error::cut_short(&format!("finish reason {reason}")));
            }
            Some(_) => draft.finish = draft.finish.or(Some(Finish::Whole)),
        }
        Ok(Flow::More)
    }

    fn call(&mut self, entry: &Value, function: &Value, draft: &mut Draft) {
        let fragment = arguments(&function["arguments"]);
        let index = entry["index"].as_u64().or_else(|| entry["index"].as_str()?.parse().ok());
        let piece = Piece { index, id: text(&entry["id"]), name: text(&function["name"]), fragment: &fragment };
        let position = match self.place(&piece, &draft.calls) {
            Place::Repeats => return,
            Place::Starts { name } => {
                self.slots.push(Slot { index, renamed: false });
                draft.open_call(piece.id, &name)
            }
            Place::Continues(position) => {
                let call = &mut draft.calls[position];
                if let Some(name) = piece.name.filter(|name| *name != call.name && !call.is_announced) {
                    call.name.push_str(name);
                }
                self.slots[position].renamed |= piece.name.is_some() && call.arguments.is_whole();
                if let (None, Some(id)) = (&call.provider_id, piece.id) {
                    call.provider_id = Some(id.to_owned());
                    draft.grow(id.len());
                }
                position
            }
        };
        draft.sign_call(position, text(&entry["extra_content"]["google"]["thought_signature"]));
        draft.extend_call(position, piece.fragment);
    }

    fn place(&self, piece: &Piece, calls: &[DraftCall]) -> Place {
        let starts = || Place::Starts { name: piece.name.unwrap_or_default().to_owned() };
        let Some(position) = self.nearest(piece, calls) else { return starts() };
        let call = &calls[position];
        let same_id = piece.has_id_of(call);
        let other_id = !same_id && piece.id.is_some() && call.provider_id.is_some();
        let could_begin = piece.fragment.is_empty() || piece.opens_object();
        let other_name = piece.name.is_some_and(|name| name != call.name);
        if (other_name && call.is_announced) || (other_id && piece.name.is_some() && could_begin) {
            return starts();
        }
        if !call.arguments.is_whole() || !piece.opens_object() {
            return Place::Continues(position);
        }
        // A second object has begun where one is already whole.
        let is_named_anew = !same_id && (piece.name.is_some() || self.slots[position].renamed);
        if !is_named_anew && call.arguments.text().is_empty() {
            Place::Continues(position)
        } else if !is_named_anew && (piece.fragment.trim() == "{}" || call.arguments.equals(piece.fragment)) {
            Place::Repeats
        } else {
            Place::Starts { name: call.name.clone() }
        }
    }

    /// The call that a piece would belong to if it starts none.
    fn nearest(&self, piece: &Piece, calls: &[DraftCall]) -> Option<usize> {
        let same_index = |position: &usize| piece.index.is_none() || self.slots[*position].index == piece.index;
        let same_id = |position: &usize| piece.has_id_of(&calls[*position]);
        let newest_first = || (0..calls.len()).rev();
        let mut candidates = newest_first().filter(same_index);
        let is_resent = |position: &usize| {
            let call = &calls[*position];
            same_id(position) && piece.name == Some(&call.name) && call.arguments.equals(piece.fragment)
        };
        candidates.clone().find(same_id).or_else(|| candidates.next()).or_else(|| match (piece.name, piece.id) {
            // The index is new. That starts a call, unless the endpoint counts chunks with it.
            (Some(_), _) => {
                newest_first().find(|position| self.slots[*position].index.is_none() && is_resent(position))
            }
            (None, Some(_)) => newest_first().find(same_id),
            (None, None) => newest_first().next().filter(|last| !calls[*last].arguments.is_whole()),
        })
    }
}

fn add_content(draft: &mut Draft, content: &Value) {
    draft.tagged_text(text(content).unwrap_or_default());
    // Mistral's reasoning models send typed chunks instead of a string.
    for chunk in items(content) {
        for thinking in items(&chunk["thinking"]).iter().filter_map(|part| text(&part["text"])) {
            add_reasoning(draft, "content", thinking);
        }
        draft.text(text(&chunk["text"]).unwrap_or_default());
    }
}

fn add_reasoning(draft: &mut Draft, field: &str, reasoning: &str) {
    draft.reasoning(reasoning);
    match draft.thoughts.first_mut() {
        Some(Thought::Text { text, .. }) => text.push_str(reasoning),
        _ => draft.thoughts.insert(0, Thought::Text { field: field.to_owned(), text: reasoning.to_owned() }),
    }
}

/// OpenRouter streams each of its `reasoning_details` in pieces, and wants them back whole.
fn add_detail(draft: &mut Draft, detail: &Value) {
    let Some(fields) = detail.as_object() else { return };
    draft.grow(detail.to_string().len());
    match draft.thoughts.last_mut() {
        Some(Thought::Block { block })
            if block["type"] == detail["type"] && block["index"] == detail["index"] && detail.get("data").is_none() =>
        {
            for (key, value) in fields {
                match (&mut block[key], text(value)) {
                    (Value::String(so_far), Some(more)) if key == "text" || key == "summary" => so_far.push_str(more),
                    (field, Some(_)) => *field = value.clone(),
                    (field @ Value::Null, None) => *field = value.clone(),
                    _ => {}
                }
            }
        }
        _ => draft.thoughts.push(Thought::Block { block: detail.clone() }),
    }
}
