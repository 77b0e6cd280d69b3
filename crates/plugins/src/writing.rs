//! Writing the JSON that carries a call's payload. It is what `serde_json` would write, with strings escaped by SIMD.

use std::sync::Arc;

use json_escape_simd::escape_into;
use serde_json::{Map, Value};

/// The library reserves six times the length of what it is given, so a longer string goes in pieces.
const PIECE: usize = 1024;

/// A call's arguments, as the JSON object that will be sent. A clone shares the text.
///
/// A call in flight holds this and not the parsed value, which can take twenty times the memory.
#[derive(Clone)]
pub struct Arguments(Arc<str>);

impl From<Map<String, Value>> for Arguments {
    fn from(fields: Map<String, Value>) -> Self {
        let mut out = Vec::with_capacity(1024);
        write_value(&mut out, &fields.into());
        Self(str::from_utf8(&out).expect("JSON is UTF-8").into())
    }
}

impl Arguments {
    /// The caller vouches that this is one JSON object, on one line.
    pub fn verbatim(text: &str) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn write_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_value(out, item);
            }
            out.push(b']');
        }
        Value::Object(members) => {
            out.push(b'{');
            for (index, (name, member)) in members.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_string(out, name);
                out.push(b':');
                write_value(out, member);
            }
            out.push(b'}');
        }
        scalar => serde_json::to_writer(out, scalar).expect("writing to memory succeeds"),
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut Vec<u8>, mut text: &str) {
    // Most names and values are shorter than one vector.
    if text.len() < 32 && text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        return [b"\"", text.as_bytes(), b"\""].into_iter().for_each(|part| out.extend_from_slice(part));
    }
    if text.len() <= PIECE {
        return escape_into(text, out);
    }
    // JSON inside a string grows by about a fifth.
    out.reserve(text.len() + text.len() / 4 + 7 * PIECE);
    out.push(b'"');
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE));
        // Each piece comes in quotes. The opening one lands on our last byte, which is then put back.
        let (last, place) = (out.pop().expect("the string has begun"), out.len());
        escape_into(piece, out);
        out[place] = last;
        out.pop();
        text = rest;
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_is_what_serde_json_writes(text in r#"["\\\x00-\x20\x7fa中😀]{1,9}"#, times in 0usize..700, float: f64, int: i64) {
            let value = json!({ "z": [text.repeat(times), float, int, u64::MAX, null, []], text: {} });
            let arguments = Arguments::from(value.as_object().unwrap().clone());
            prop_assert_eq!(arguments.as_str(), value.to_string());
        }
    }
}
