//! Comparing what a scenario found with what it expected.

use casement_plugins::shorten;
use serde_json::Value;

use crate::target::text_of;

/// The data of a result without the members that are ignored, or its text if it has no data.
pub fn of(result: &Value, ignored: &[String]) -> Value {
    let mut state = match &result["structuredContent"] {
        Value::Null => text_of(result).into(),
        data => data.clone(),
    };
    remove(&mut state, ignored);
    state
}

fn remove(value: &mut Value, ignored: &[String]) {
    match value {
        Value::Object(members) => members.retain(|key, member| {
            remove(member, ignored);
            !ignored.contains(key)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, ignored)),
        _ => {}
    }
}

/// The first place at which two states differ.
pub fn difference(before: &Value, after: &Value, path: &str) -> Option<String> {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            old.keys().chain(new.keys()).find_map(|key| difference(&before[key], &after[key], &format!("{path}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) => (0..old.len().max(new.len()))
            .find_map(|index| difference(&before[index], &after[index], &format!("{path}[{index}]"))),
        // TOML and Python tell 5.0 from 5, and JavaScript cannot.
        (Value::Number(old), Value::Number(new)) if old.is_f64() != new.is_f64() && old.as_f64() == new.as_f64() => {
            None
        }
        _ => (before != after).then(|| {
            let [before, after] = [before, after].map(|value| shorten(&value.to_string(), 120));
            format!("{path} was {before} before the scenario, and is {after} now.")
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_without_data_is_compared_by_its_text() {
        let state =
            |text| of(&json!({ "content": [{ "type": "text", "text": text }], "structuredContent": null }), &[]);
        assert_eq!(difference(&state("1 note"), &state("1 note"), "notes"), None);
        assert!(difference(&state("1 note"), &state("2 notes"), "notes").unwrap().contains("2 notes"));
    }

    #[test]
    fn numbers_are_compared_by_value() {
        let differs = |a: Value, b: Value| difference(&json!({ "n": [a] }), &json!({ "n": [b] }), "").is_some();
        assert!(!differs(json!(5.0), json!(5)));
        assert!(differs(json!(5.5), json!(5)));
        assert!(differs(json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_992_u64)));
    }
}
