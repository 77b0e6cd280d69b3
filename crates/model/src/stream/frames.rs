//! Parses the payload of a frame.

use serde_json::Value;

use crate::Error;

/// A parsed value takes about 100 bytes however short its text, so size alone does not bound a frame's memory.
const MAX_VALUES: usize = 500_000;

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    Json(Value),
    Done,
}

#[derive(Default)]
pub(super) struct FrameParser {
    /// The escaped first half of a surrogate pair that ended a string, until a later frame brings the second.
    high_surrogate: Option<String>,
}

impl FrameParser {
    /// Usually one event. A keep-alive has none, and a server that puts no blank line between events gives several.
    pub fn parse(&mut self, frame: &str) -> Result<Vec<Event>, Error> {
        // One of these comes before every value. Those in strings count too, but no model writes so many at once.
        if frame.len() > MAX_VALUES && frame.bytes().filter(|byte| b",[{".contains(byte)).nth(MAX_VALUES).is_some() {
            return Err(Error::Endless { limit: "500,000 values in one event" });
        }
        if let Ok(event) = serde_json::from_str(frame) {
            return Ok(vec![Event::Json(Value::Object(event))]);
        }
        let mut events = Vec::new();
        for line in self.pair_surrogates(frame).lines().map(str::trim) {
            if line == "[DONE]" {
                events.push(Event::Done);
            } else if line.starts_with('{') {
                let event = serde_json::from_str(line).map_err(|_| Error::cut_short("an event was not valid JSON"))?;
                events.push(Event::Json(event));
            }
        }
        Ok(events)
    }

    /// Servers written on UTF-16 strings can split an emoji between two events, and serde refuses each half.
    fn pair_surrogates(&mut self, frame: &str) -> String {
        let mut repaired = String::with_capacity(frame.len());
        let mut rest = frame;
        while let Some(start) = rest.find('\\') {
            repaired.push_str(&rest[..start]);
            rest = &rest[start..];
            let length = match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
                (Some(0xD800..=0xDBFF), _) if rest[6..].starts_with('"') => {
                    self.high_surrogate = Some(rest[..6].to_owned());
                    rest = &rest[6..];
                    continue;
                }
                (Some(unit @ 0xD800..=0xDFFF), _) => {
                    match self.high_surrogate.take().filter(|_| unit >= 0xDC00) {
                        Some(high) => repaired.extend([&high, &rest[..6]]),
                        None => repaired.push(char::REPLACEMENT_CHARACTER),
                    }
                    rest = &rest[6..];
                    continue;
                }
                _ if rest.starts_with("\\\\") => 2,
                _ => 1,
            };
            repaired.push_str(&rest[..length]);
            rest = &rest[length..];
        }
        repaired + rest
    }
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}
