//! Placing markup in the strings of a result.

use serde_json::Value;

/// In the attribute and the handler that `watch.js` looks for, and in the name of the tool that the handler calls.
pub const PROBE: &str = "casement-probe";

/// Members of a content block without which an SDK would drop the result before the View sees it.
const STRUCTURAL: [&str; 7] = ["type", "mimeType", "data", "blob", "uri", "annotations", "icons"];

/// Which strings get markup.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Every,
    /// Spares codes, dates and URLs, for a View that gives up when one of them is not as it expects.
    Prose,
}

pub struct Marker {
    reach: Reach,
    /// Where each probe went, by its number.
    paths: Vec<String>,
}

impl Marker {
    pub fn new(reach: Reach) -> Self {
        Self { reach, paths: vec![] }
    }

    /// `origin` names the result in evidence.
    pub fn mark(&mut self, result: &Value, origin: &str) -> Value {
        let mut result = result.clone();
        for (key, member) in result.as_object_mut().into_iter().flatten() {
            if ["content", "structuredContent", "_meta"].contains(&key.as_str()) {
                self.visit(member, &format!("{origin}{key}"), key == "content");
            }
        }
        result
    }

    pub fn path(&self, number: &str) -> Option<&str> {
        self.paths.get(number.parse::<usize>().ok()?).map(String::as_str)
    }

    fn visit(&mut self, value: &mut Value, path: &str, is_block: bool) {
        match value {
            Value::String(text) => match serde_json::from_str(text) {
                // Views parse such text, so the markup goes into its strings.
                Ok(mut inner @ (Value::Object(_) | Value::Array(_))) => {
                    self.visit(&mut inner, path, false);
                    *text = inner.to_string();
                }
                _ if self.reach == Reach::Prose && is_code(text) => {}
                _ => {
                    let number = self.paths.len();
                    *text += &format!(r#""'><img src=data:, data-{PROBE}={number} onerror=casementProbe(this)>"#);
                    self.paths.push(path.into());
                }
            },
            Value::Array(items) => {
                let path = format!("{path}[]");
                items.iter_mut().for_each(|item| self.visit(item, &path, is_block));
            }
            Value::Object(members) => {
                for (key, member) in
                    members.iter_mut().filter(|(key, _)| !is_block || !STRUCTURAL.contains(&key.as_str()))
                {
                    self.visit(member, &format!("{path}.{key}"), is_block);
                }
            }
            _ => {}
        }
    }
}

fn is_code(text: &str) -> bool {
    let is_name = text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase);
    text.is_ascii() && !text.contains(' ') && !is_name
}

/// Every string in a result that a View might show, those inside JSON text included.
pub fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => strings(&inner),
            _ => vec![text.clone()],
        },
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != "type").flat_map(|(_, it)| strings(it)).collect()
        }
        _ => vec![],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_string_is_marked_and_the_result_stays_valid() {
        let result = json!({
            "content": [{ "type": "text", "text": r#"{"name":"Ada"}"# }, { "type": "image", "data": "AA", "mimeType": "a/b" }],
            "structuredContent": { "type": "open", "rows": [{ "note": "a b", "n": 1 }] },
            "_meta": { "hint": "2026-01-15" },
        });
        let mut marker = Marker::new(Reach::Every);
        let marked = marker.mark(&result, "");
        let paths = ["content[].text.name", "structuredContent.type", "structuredContent.rows[].note", "_meta.hint"];
        assert_eq!(marker.paths, paths);
        assert_eq!(marked["content"][1], result["content"][1]);
        let inner: Value = serde_json::from_str(marked["content"][0]["text"].as_str().unwrap()).unwrap();
        assert!(inner["name"].as_str().unwrap().starts_with("Ada\"'><img "));

        let mut marker = Marker::new(Reach::Prose);
        marker.mark(&result, "");
        assert_eq!(marker.paths, [paths[0], paths[2]]);
    }
}
