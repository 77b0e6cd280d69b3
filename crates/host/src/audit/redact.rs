//! Keeping what looks like a secret out of the log.

use std::{borrow::Cow, sync::LazyLock};

use jsonschema::json::{Array, JsonTextNode, Node, Object};
use regex::Regex;
use serde_json::Value;

use crate::results::clip;

const REDACTED: &str = "[redacted]";

/// The end of a name whose value is a secret. `max_tokens` and `keyword` do not match.
const SECRET_NAME: &str = "(?:passwords?|passwd|passphrase|pwd|secrets?|token|credentials?|authorization|cookies?|signature\
    |(?:api|access|private|secret|signing|app)[-_. ]?keys?)";

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?i-u){SECRET_NAME}$")).expect("a valid pattern"));

/// Each group captures what comes before a secret and stays; the rest of a match goes.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*)",
        r"(?-u:\b)(?:(?:sk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|hf_|npm_)[A-Za-z0-9_-]{16,}",
        r"(?-u:\b)(?:AKIA|ASIA|AKID)[A-Za-z0-9]{16,}",
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{8,}",
        r"((?i-u:\b(?:bearer|basic) ))[A-Za-z0-9._~+/=-]{16,}",
        r"(://[^/:@ ]*:)[^/@ ]+(@)",
        &format!(r#"((?i-u:{SECRET_NAME})(?:=|" ?: ?"))[^&" ]+"#),
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});

pub(super) fn text(text: &str) -> Cow<'_, str> {
    // Replacing allocates even where nothing matches.
    if !VALUE.is_match(text) {
        return text.into();
    }
    VALUE.replace_all(text, format!("${{1}}${{2}}${{4}}{REDACTED}${{3}}"))
}

/// Writes at most `limit` bytes of a value as JSON, and says whether that was all of it.
pub(super) fn json_prefix(value: JsonTextNode, limit: usize, redact: bool) -> (String, bool) {
    let mut writer = Writer { out: Vec::new(), limit, redact };
    let ended = writer.value(value).is_some();
    let mut json = String::from_utf8(writer.out).expect("JSON is UTF-8");
    let whole = ended && json.len() <= limit;
    json.truncate(json.floor_char_boundary(limit));
    (json, whole)
}

struct Writer {
    out: Vec<u8>,
    limit: usize,
    redact: bool,
}

/// Each method gives `None` once the limit is passed.
impl Writer {
    fn value(&mut self, value: JsonTextNode) -> Option<()> {
        if let Some(array) = value.as_array() {
            self.out.push(b'[');
            for (index, item) in array.elements().enumerate() {
                self.out.extend((index > 0).then_some(b','));
                self.value(item)?;
            }
            self.out.push(b']');
        } else if let Some(object) = value.as_object() {
            self.out.push(b'{');
            for (index, (name, member)) in object.members().enumerate() {
                self.out.extend((index > 0).then_some(b','));
                self.string(&name)?;
                self.out.push(b':');
                if self.redact && NAME.is_match(&name) { self.string(REDACTED)? } else { self.value(member)? }
            }
            self.out.push(b'}');
        } else {
            match &*value.to_value() {
                Value::String(string) => self.string(string)?,
                scalar => serde_json::to_writer(&mut self.out, scalar).ok()?,
            }
        }
        (self.out.len() <= self.limit).then_some(())
    }

    fn string(&mut self, string: &str) -> Option<()> {
        // A secret that straddles the limit must be seen whole to be recognised.
        let seen = clip(string, self.limit + 512);
        casement_plugins::write_json_string(&mut self.out, &if self.redact { text(seen) } else { seen.into() });
        if seen.len() < string.len() {
            self.out.pop();
            return None;
        }
        (self.out.len() <= self.limit).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use jsonschema::json::JsonText;
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn json_prefix(value: &Value, limit: usize, redact: bool) -> (String, bool) {
        super::json_prefix(JsonText::parse(value.to_string().as_bytes()).unwrap().root(), limit, redact)
    }

    #[test]
    fn secrets_go_by_name_and_by_shape_and_the_rest_stays() {
        let key = format!("sk-{}", "a1".repeat(12));
        let arguments = json!({
            "title": "写周报", "max_tokens": 5, "keyword": "task-list-for-the-whole-week",
            "Password": "hunter2", "nested": [{"x-api-key": {"v": 1}, "accessToken": 7}],
            "note": format!("use {key} today"), "db": "postgres://bob:hunter2@db/x", "url": "https://a.test/?q=1&token=abc&z=2",
            "header": "Bearer abcdefghijklmnopqrstuvwxyz", "inner": r#"{"password": "hunter2"}"#,
        });
        let expected = json!({
            "title": "写周报", "max_tokens": 5, "keyword": "task-list-for-the-whole-week",
            "Password": "[redacted]", "nested": [{"x-api-key": "[redacted]", "accessToken": "[redacted]"}],
            "note": "use [redacted] today", "db": "postgres://bob:[redacted]@db/x", "url": "https://a.test/?q=1&token=[redacted]&z=2",
            "header": "Bearer [redacted]", "inner": r#"{"password": "[redacted]"}"#,
        });
        assert_eq!(json_prefix(&arguments, 2048, true), (expected.to_string(), true));
    }

    #[test]
    fn a_secret_across_the_limit_leaves_no_part_behind() {
        let arguments = json!({"t": format!("{} sk-{}", "x".repeat(80), "Z".repeat(40))});
        let (kept, _) = json_prefix(&arguments, 96, true);
        assert!(!kept.contains('Z'), "{kept}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn without_redaction_the_prefix_is_the_start_of_the_json(name in ".{0,9}", text in ".{0,900}", limit in 0..400usize) {
            let value = json!({ name: [1.5, null, text], "z": {} });
            let (kept, whole) = json_prefix(&value, limit, false);
            let json = value.to_string();
            prop_assert_eq!(&kept, clip(&json, limit));
            prop_assert_eq!(whole, kept == json);
        }
    }
}
