//! Chooses how much of a conversation the model is sent.

use crate::history::{self, Message};
use crate::{Entry, Thought, ToolSpec};

/// What roles, ids and separators cost in each message, call and tool.
const OVERHEAD_TOKENS: usize = 8;
/// A shortened result keeps at least this much of its start.
const MIN_RESULT_BYTES: usize = 200;
const SHORTENED: &str = "\n[The rest of this result was left out to fit the context window.]";

/// Errs on the high side: English prose has about four characters to a token, JSON three and Chinese one.
fn tokens(text: &str) -> usize {
    text.len().div_ceil(3)
}

pub(crate) fn history_budget(input_tokens: usize, system: &str, tools: &[ToolSpec]) -> usize {
    let tool = |tool: &ToolSpec| {
        OVERHEAD_TOKENS + tokens(&tool.name) + tokens(&tool.description) + tokens(&tool.schema.to_string())
    };
    input_tokens.saturating_sub(tokens(system) + tools.iter().map(tool).sum::<usize>())
}

fn size(messages: &[Message]) -> usize {
    let thought = |thought: &Thought| match thought {
        Thought::Text { text, .. } => tokens(text),
        Thought::Block { block } => block["thinking"].as_str().map_or(0, tokens),
        Thought::Signature { .. } => 0,
    };
    let message = |message: &Message| match message {
        Message::User(text) => tokens(text),
        Message::Assistant(step) => {
            let calls = step.calls.iter().map(|call| {
                2 * OVERHEAD_TOKENS + tokens(&call.name) + tokens(&call.arguments.to_string()) + tokens(&call.result)
            });
            tokens(&step.text) + step.thoughts.iter().map(thought).chain(calls).sum::<usize>()
        }
    };
    messages.iter().map(|each| OVERHEAD_TOKENS + message(each)).sum()
}

/// The newest turns that fit a budget.
pub(crate) struct Window<'a> {
    pub messages: Vec<Message<'a>>,
    turns: &'a [Vec<Entry>],
    model: &'a str,
    size: usize,
    current_turn_size: usize,
}

impl<'a> Window<'a> {
    /// The current turn is always in. If it is over the budget even when shortened, the provider has the last word,
    /// since the budget rests on an estimate.
    pub fn fit(turns: &'a [Vec<Entry>], model: &'a str, budget: usize) -> Self {
        let mut newest_first = turns.iter().rev().map(|turn| history::messages(turn, model));
        let mut current = newest_first.next().unwrap_or_default();
        let whole_size = size(&current);
        shorten_results(&mut current, whole_size.saturating_sub(budget));
        let current_turn_size = size(&current);

        let mut room = budget.saturating_sub(whole_size);
        let mut kept = vec![current];
        for turn in newest_first {
            let Some(left) = room.checked_sub(size(&turn)) else { break };
            room = left;
            kept.push(turn);
        }
        let size = kept.iter().map(|turn| size(turn)).sum();
        Self { messages: history::join(kept.into_iter().rev().flatten()), turns, model, size, current_turn_size }
    }

    /// About half as much, or `None` if nothing more can go. Every old turn goes before the current one is touched.
    pub fn smaller(&self) -> Option<Self> {
        let floor = if self.size > self.current_turn_size { self.current_turn_size } else { 0 };
        Some(Self::fit(self.turns, self.model, floor.max(self.size / 2))).filter(|smaller| smaller.size < self.size)
    }
}

/// Saves `excess` tokens if it can, oldest result first.
fn shorten_results(messages: &mut [Message], mut excess: usize) {
    for message in messages {
        let Message::Assistant(step) = message else { continue };
        for result in step.calls.iter_mut().map(|call| &mut call.result) {
            let keep = result.len().saturating_sub(3 * excess + SHORTENED.len()).max(MIN_RESULT_BYTES);
            if excess > 0 && keep + SHORTENED.len() < result.len() {
                let before = tokens(result);
                result.truncate(result.floor_char_boundary(keep));
                result.push_str(SHORTENED);
                excess = excess.saturating_sub(before - tokens(result));
            }
        }
    }
}
