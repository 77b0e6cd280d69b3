//! Reading the JSON that real servers write.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

/// Parses `text`, reading half of a surrogate pair (a JavaScript string cut mid-emoji) as U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut clean = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        clean.push_str(&rest[..at]);
        rest = &rest[at..];
        let (written, length) = match unit(rest) {
            Some(0xD800..=0xDBFF) if matches!(unit(&rest[6..]), Some(0xDC00..=0xDFFF)) => (&rest[..12], 12),
            Some(0xD800..=0xDFFF) => ("\\ufffd", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        clean.push_str(written);
        rest = &rest[length..];
    }
    clean + rest
}

/// Turns the `NaN` and `Infinity` that Python writes into `null`, as JavaScript would have.
pub(crate) fn without_non_finite_numbers(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut strings = Strings::default();
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        if strings.covers(byte) || at < copied {
            continue;
        }
        let starts_here = |word: &&str| text.as_bytes()[at..].starts_with(word.as_bytes());
        if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(starts_here) {
            clean.extend([&text[copied..at], "null"]);
            copied = at + word.len();
        }
    }
    clean + &text[copied..]
}

/// Follows JSON text byte by byte to tell what is part of a string.
#[derive(Default)]
struct Strings {
    inside: bool,
    escaped: bool,
}

impl Strings {
    fn covers(&mut self, byte: u8) -> bool {
        let was_inside = self.inside;
        self.inside ^= byte == b'"' && !self.escaped;
        self.escaped = was_inside && byte == b'\\' && !self.escaped;
        was_inside || self.inside
    }
}

/// The top level of a JSON object with everything nested left empty. It finds the id of a message that cannot be
/// kept or parsed, in constant memory, wherever in the message the id stands.
#[derive(Default)]
pub(crate) struct Outline {
    text: Vec<u8>,
    depth: usize,
    strings: Strings,
}

impl Outline {
    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.strings.covers(byte) => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.text.len() < 1024 {
                self.text.push(byte);
            }
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }
}

/// `text` cut to `chars` characters, for a message.
pub fn shorten(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn escapes_read_as_lossy_utf16(units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE002, Just(0x5C), Just(0x75)], 0..8)) {
            let escape = |unit: &u16| match unit {
                0x5C => "\\\\".to_owned(),
                0x75 => "u".to_owned(),
                _ => format!("\\u{unit:04x}"),
            };
            let text = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            prop_assert_eq!(parse::<String>(&text).unwrap(), String::from_utf16_lossy(&units));
        }

        #[test]
        fn only_bare_non_finite_numbers_change(text in r#"(NaN|-Infinity|["\\é ])*"#) {
            let written = format!("[NaN,{},-Infinity,Infinity,-1]", json!(text));
            let read: Value = parse(&without_non_finite_numbers(&written)).unwrap();
            prop_assert_eq!(read, json!([null, text, null, null, -1]));
        }

        #[test]
        fn an_outline_keeps_the_top_level_however_it_is_split(text in r#"["\\{}\[\]a中]*"#, size in 1usize..9) {
            let message = json!({"result": {"id": 1, "text": [text]}, "id": 7}).to_string();
            let mut outline = Outline::default();
            message.as_bytes().chunks(size).for_each(|chunk| outline.feed(chunk));
            prop_assert_eq!(outline.text(), r#"{"result":{},"id":7}"#);
        }
    }
}
