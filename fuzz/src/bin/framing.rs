//! What a plugin writes, as an event stream and as a line of JSON. The first byte says how it is split.
#![no_main]

#[path = "../../../crates/plugins/src/json.rs"]
mod json;
#[path = "../../../crates/apps/src/net"]
mod wire {
    pub mod sse;

    /// The name and data of each event, and the id to resume after.
    pub fn read(bytes: &[u8], split: usize, limit: usize) -> Option<crate::Stream> {
        let (mut parser, mut resume, mut events) = (sse::Parser::default(), sse::Resume::default(), vec![]);
        for chunk in bytes.chunks(split) {
            let completed = parser.feed(chunk, limit, &mut resume).ok()?;
            events.extend(completed.into_iter().map(|event| (event.name, event.data)));
        }
        Some((events, resume.last_id))
    }
}

use serde_json::Value;

type Stream = (Vec<(Vec<u8>, Vec<u8>)>, Option<Vec<u8>>);

/// The HTML standard's algorithm, on a whole stream. Empty lines before an event's data mean nothing in JSON.
fn by_the_standard(text: &str) -> Stream {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut last_id, mut id, mut name, mut data) = (vec![], None, None, "", vec![]);
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() => {
                let whole = std::mem::take(&mut data).join("\n").trim_start_matches('\n').as_bytes().to_vec();
                events.extend((!whole.is_empty()).then(|| (name.into(), whole)));
                (last_id, name) = (id, "");
            }
            "data" => data.push(value),
            "event" => name = value,
            "id" if !value.contains('\0') => id = Some(value),
            _ => {}
        }
    }
    (events, last_id.filter(|id| !id.is_empty()).map(Vec::from))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&split, bytes)) = input.split_first() else { return };
    let split = usize::from(split % 16) + 1;
    let limited = wire::read(bytes, split, 40);
    assert_eq!(limited, wire::read(bytes, usize::MAX, 40), "the split changes what is read");
    assert!(limited.is_none_or(|(events, _)| events.iter().all(|(_, data)| data.len() <= 40)));

    let mut outline = json::Outline::default();
    bytes.chunks(split).for_each(|chunk| outline.feed(chunk));
    let Ok(text) = str::from_utf8(bytes) else { return };
    // A mark is forgiven at the start of any line, where the standard allows it only on the first.
    if text.rfind('\u{feff}').is_none_or(|at| at == 0) {
        assert_eq!(wire::read(bytes, split, usize::MAX).unwrap(), by_the_standard(text));
    }
    let (repaired, lenient) = (json::without_non_finite_numbers(text), json::parse::<Value>(text));
    let Ok(value) = serde_json::from_str::<Value>(text) else { return };
    assert!(repaired == text && lenient.unwrap() == value, "sound JSON is changed");
    if value["id"].is_number() && text.len() < 1024 {
        assert_eq!(serde_json::from_str::<Value>(&outline.text()).unwrap()["id"], value["id"]);
    }
});
