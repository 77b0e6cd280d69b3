//! Reading MCP results, which are kept as the text that the server sent, and deriving the model's copy.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    contents: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

/// A content block, or the contents of a resource.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    r#type: Option<String>,
    pub text: Option<String>,
    pub blob: Option<String>,
    pub uri: Option<String>,
    pub mime_type: Option<String>,
    resource: Option<Box<Item>>,
    #[serde(rename = "_meta")]
    pub meta: Option<Box<RawValue>>,
}

fn outline(result: &str) -> Outline<'_> {
    serde_json::from_str(result).unwrap_or_default()
}

/// The items of a list that can be read; one malformed item does not lose the others.
fn items(list: Option<&RawValue>) -> Vec<Item> {
    let list: Vec<&RawValue> = list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default();
    list.into_iter().filter_map(|item| casement_plugins::parse_json(item.get()).ok()).collect()
}

/// The contents of a `resources/read` result, and the result's own `_meta`.
pub(crate) fn resource_contents(result: &str) -> (Vec<Item>, Option<&RawValue>) {
    let outline = outline(result);
    (items(outline.contents), outline.meta)
}

pub(crate) fn is_error(result: &str) -> bool {
    // Many servers write `"isError":false` in every result, which should not cost a second reading.
    let (bytes, name) = (result.as_bytes(), br#""isError""#);
    let is_true = |at: usize| {
        bytes[at + name.len()..]
            .trim_ascii_start()
            .get(1..)
            .is_some_and(|value| value.trim_ascii_start().starts_with(b"true"))
    };
    memchr::memmem::find_iter(bytes, name).any(is_true)
        && outline(result).is_error.is_some_and(|flag| flag.get() == "true")
}

/// What a model is told of a tool result: `content`, or `structuredContent` if that is empty, and never `_meta`.
pub(crate) fn result_text(result: &str, limit: usize) -> String {
    let outline = outline(result);
    let content = content_text(outline.content);
    let text = if content.trim().is_empty() { outline.structured_content.map_or("", RawValue::get) } else { &content };
    if text.is_empty() { "The tool returned nothing.".into() } else { trim(text, limit) }
}

/// What a model is told of a View's context: both kinds of content. `None` if there is neither.
pub(crate) fn context_text(context: &str, limit: usize) -> Option<String> {
    let outline = outline(context);
    let structured = outline.structured_content.map_or("", RawValue::get);
    let text = format!("{}\n{structured}", content_text(outline.content));
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| trim(text, limit))
}

fn content_text(content: Option<&RawValue>) -> String {
    items(content).into_iter().map(block_text).collect::<Vec<_>>().join("\n")
}

fn block_text(block: Item) -> String {
    let kind = block.r#type.unwrap_or_else(|| "content".into());
    let (text, uri, mime_type) = match block.resource {
        Some(resource) => (resource.text, resource.uri, resource.mime_type),
        None => (block.text, block.uri, block.mime_type),
    };
    match text {
        Some(text) => text,
        None => format!("[{}]", [Some(kind), mime_type, uri].into_iter().flatten().collect::<Vec<_>>().join(" ")),
    }
}

fn trim(text: &str, limit: usize) -> String {
    let kept = clip(text, limit);
    if kept.len() == text.len() {
        return text.into();
    }
    format!("{kept}\n[Trimmed: this is the first {} of {} bytes.]", kept.len(), text.len())
}

/// The longest start of the text that fits in `limit` bytes.
pub(crate) fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_gets_content_or_else_structured_content_and_never_meta() {
        for (result, expected) in [
            (
                r#"{"content":[{"type":"text","text":"a","_meta":{"m":1}}],"structuredContent":{"s":1},"_meta":{"m":1}}"#,
                "a",
            ),
            (
                r#"{"content":[],"structuredContent":{"s":12345678901234567890123},"_meta":{"m":1}}"#,
                r#"{"s":12345678901234567890123}"#,
            ),
            (r#"{"content":null,"structuredContent":[1],"isError":null}"#, "[1]"),
            (r#"{"content":[{"type":"text","text":" "}],"structuredContent":{"s":1}}"#, r#"{"s":1}"#),
            (r#"{"_meta":{"m":1}}"#, "The tool returned nothing."),
            (
                r#"{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},7,{"type":"hologram"}]}"#,
                "[image image/png]\n[hologram]",
            ),
            (r#"{"content":[{"type":"resource","resource":{"uri":"a://b","text":"inside"}}]}"#, "inside"),
            (r#"{"content":[{"type":"resource_link","uri":"a://b","name":"b"}]}"#, "[resource_link a://b]"),
        ] {
            assert_eq!(result_text(result, 1000), expected, "{result}");
        }
    }

    #[test]
    fn a_lone_surrogate_costs_one_character_and_not_the_text() {
        let text = result_text(r#"{"content":[{"type":"text","text":"\ud83d\ude00 cut \ud83d end"}]}"#, 1000);
        assert_eq!(text, "😀 cut \u{fffd} end");
    }

    #[test]
    fn trimming_keeps_whole_characters_and_says_so() {
        let text = result_text(r#"{"content":[{"type":"text","text":"写周报"}]}"#, 7);
        assert_eq!(text, "写周\n[Trimmed: this is the first 6 of 9 bytes.]");
    }

    #[test]
    fn only_the_top_level_flag_marks_an_error() {
        assert!(is_error(r#"{"isError": true}"#) && is_error("{\"a\":{\"isError\":false},\"isError\" :\ntrue}"));
        assert!(!is_error(r#"{"structuredContent":{"isError":true},"isError":null}"#));
    }

    #[test]
    fn context_holds_both_kinds_of_content() {
        let context = r#"{"content":[{"type":"text","text":"a"}],"structuredContent":{"s":1}}"#;
        assert_eq!(context_text(context, 100).unwrap(), "a\n{\"s\":1}");
        assert_eq!(context_text(r#"{"content":[]}"#, 100), None);
    }
}
