//! Servers without a reasoning parser leave a model's thinking at the start of its text, in `<think>` tags.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct ThinkTags {
    state: State,
    /// What may turn out to be part of a tag.
    held: String,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    #[default]
    Start,
    Thinking,
    JustClosed,
    Answering,
}

impl ThinkTags {
    /// Splits the next piece of content into reasoning and text, either of which may be empty.
    pub fn push(&mut self, content: &str) -> (String, String) {
        self.held.push_str(content);
        let mut reasoning = String::new();
        if self.state == State::Start {
            match self.held.trim_start() {
                start if start.starts_with(OPEN) => {
                    self.held = start[OPEN.len()..].to_owned();
                    self.state = State::Thinking;
                }
                start if OPEN.starts_with(start) && self.held.len() < 2 * OPEN.len() => return Default::default(),
                _ => self.state = State::Answering,
            }
        }
        if self.state == State::Thinking {
            let Some((thinking, rest)) = self.held.split_once(CLOSE) else {
                let partial = (1..CLOSE.len()).find(|length| self.held.ends_with(&CLOSE[..*length])).unwrap_or(0);
                return (self.held.drain(..self.held.len() - partial).collect(), String::new());
            };
            (reasoning, self.held) = (thinking.to_owned(), rest.to_owned());
            self.state = State::JustClosed;
        }
        if self.state == State::JustClosed {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.state = State::Answering;
            }
        }
        (reasoning, std::mem::take(&mut self.held))
    }

    /// What is still held when the stream ends.
    pub fn finish(&mut self) -> (String, String) {
        let held = std::mem::take(&mut self.held);
        if self.state == State::Thinking { (held, String::new()) } else { (String::new(), held) }
    }
}
