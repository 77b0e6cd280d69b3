//! Reading a call's arguments, which must reach the plugin with the meaning that they were sent with.

use std::sync::{Arc, LazyLock};

use casement_plugins::{Arguments, Shape, Tool};
use casement_protocol::ErrorCode;
use jsonschema::json::{Array, JsonText, JsonTextDocument, JsonTextNode, Node, Object};
use memchr::memmem;
use regex::Regex;
use serde_json::{Number, Value};
use tokio::sync::Semaphore;

use crate::{Limits, Result, audit, config::check_size};

/// Reading more than this could keep one of the threads that serve everyone for too long.
const LARGE: usize = 256 * 1024;

/// The arguments as the audit log keeps them, and as they may be sent. A call with no tool needs only the first.
pub(super) async fn examine(
    text: &str,
    tool: Option<&Arc<Tool>>,
    limits: &Limits,
    redact: bool,
) -> (String, Result<Arguments>) {
    /// Large arguments take turns, which leaves half the cores free and bounds the memory for parsed values.
    static TURNS: LazyLock<Semaphore> = LazyLock::new(|| {
        Semaphore::new(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)))
    });
    if text.len() <= LARGE {
        return examine_now(text, tool, limits, redact);
    }
    Box::pin(async {
        let _turn = TURNS.acquire().await;
        let (text, tool, limits) = (text.to_owned(), tool.cloned(), limits.clone());
        let examined = tokio::task::spawn_blocking(move || examine_now(&text, tool.as_ref(), &limits, redact)).await;
        let failed = ErrorCode::InternalError.because("The arguments could not be read; Casement's log has the cause.");
        examined.unwrap_or((String::new(), Err(failed)))
    })
    .await
}

/// Parsed arguments are large, so they live no longer than this.
fn examine_now(text: &str, tool: Option<&Arc<Tool>>, limits: &Limits, redact: bool) -> (String, Result<Arguments>) {
    let examined = read(text, limits, |arguments, root| {
        let tool = tool.ok_or_else(|| ErrorCode::ResourceNotFound.because("There is no such tool."));
        (audit::arguments(text, Some(root), redact), tool.and_then(|tool| validate(root, tool)).map(|()| arguments))
    });
    examined.unwrap_or_else(|error| (audit::arguments(text, None, redact), Err(error)))
}

/// Hands over the text that would be sent, and that same text parsed, so that what is checked is what is sent.
fn read<T>(text: &str, limits: &Limits, then: impl FnOnce(Arguments, JsonTextNode) -> T) -> Result<T> {
    check_size("The arguments", text.len(), "arguments_bytes", limits.arguments_bytes)?;
    if let Some(document) = parse_if_plain(text, &check_shape(text, limits)?) {
        return Ok(then(Arguments::verbatim(text), document.root()));
    }
    let arguments = rewrite(text)?;
    let document = JsonText::parse(arguments.as_str().as_bytes()).expect("it was written from a parsed value");
    Ok(then(arguments.clone(), document.root()))
}

/// A value in memory can take forty times its text, and whatever walks it recurses.
fn check_shape(text: &str, limits: &Limits) -> Result<Shape> {
    let (problem, name, limit) = match Shape::of(text) {
        shape if shape.depth > limits.arguments_depth => ("are nested too deeply", "depth", limits.arguments_depth),
        shape if shape.values > limits.arguments_values => ("hold too many values", "values", limits.arguments_values),
        shape => return Ok(shape),
    };
    Err(ErrorCode::LimitExceeded.because(format!("The arguments {problem}: `limits.arguments_{name}` is {limit}.")))
}

/// Plain text, such as `JSON.stringify` writes, reads the same to every parser and to a person who approves it: it has
/// no padding, no letters in disguise, no repeated name and no huge number.
fn parse_if_plain<'a>(text: &'a str, shape: &Shape) -> Option<JsonTextDocument<'a>> {
    let bytes = text.as_bytes();
    let has_disguise = || [br"\u", br"\/"].iter().any(|escape| memmem::find(bytes, *escape).is_some());
    if shape.is_spaced || !text.starts_with('{') || has_disguise() {
        return None;
    }
    // A value whose name comes again is in the shape's count, and not in the document.
    JsonText::parse(bytes).ok().filter(|document| count_values(document.root()) == Some(shape.values))
}

/// Counts as a [`Shape`] does. `None` if there is a huge number.
fn count_values(value: JsonTextNode) -> Option<usize> {
    let within: usize = if let Some(object) = value.as_object() {
        object.members().map(|(_, member)| count_values(member)).sum::<Option<_>>()?
    } else if let Some(array) = value.as_array() {
        array.elements().map(count_values).sum::<Option<_>>()?
    } else {
        return (!value.as_number().is_some_and(|number| is_huge(&number))).then_some(1);
    };
    Some(1 + within.max(1))
}

/// Settles on one reading of any other text.
fn rewrite(text: &str) -> Result<Arguments> {
    let invalid = |why: String| Err(ErrorCode::InvalidParameter.because(format!("`Arguments` {why}.")));
    match casement_plugins::parse_json::<Value>(if text.trim().is_empty() { "{}" } else { text }) {
        Err(error) => invalid(format!("must be a JSON object: {error}")),
        Ok(arguments) if arguments.is_object() && has_huge_number(&arguments) && loses_digits(text) => {
            invalid("holds an integer of more than 64 bits, which would lose digits. Send it as a string".into())
        }
        Ok(Value::Object(fields)) => Ok(fields.into()),
        Ok(_) => invalid("must be a JSON object".into()),
    }
}

fn validate(arguments: JsonTextNode, tool: &Tool) -> Result<()> {
    tool.validate_text(arguments).map_err(|why| {
        ErrorCode::InvalidParameter.because(format!("The arguments do not fit the tool {:?}: {why}", tool.name))
    })
}

fn is_huge(number: &Number) -> bool {
    number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 9e18)
}

fn has_huge_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => is_huge(number),
        Value::Array(items) => items.iter().any(has_huge_number),
        Value::Object(members) => members.values().any(has_huge_number),
        _ => false,
    }
}

/// JavaScript writes floats up to 1e21 as integers, and those survive.
fn loses_digits(json: &str) -> bool {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[-+.0-9eE]+"#).expect("a valid pattern"));
    TOKEN.find_iter(json).map(|token| token.as_str()).any(|token| {
        let is_integer = token.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let fits = token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok();
        is_integer && !fits && token.parse::<f64>().is_ok_and(|float| float.to_string() != token)
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn sent(text: &str) -> Option<String> {
        read(text, &Limits::default(), |arguments, _| arguments.as_str().to_owned()).ok()
    }

    /// Valid JSON with everything that makes text other than plain.
    fn any_object() -> impl Strategy<Value = String> {
        let object = |values: BoxedStrategy<String>| {
            let member =
                (r#""(a|b|\\u0061|/|\\/|\\\\u)" {0,1}"#, values).prop_map(|(name, value)| format!("{name}:{value}"));
            prop::collection::vec(member, 0..3).prop_map(|members| format!("{{{}}}", members.join(",")))
        };
        let scalar = r#"null|7|-0\.5|123456789012345670000|"(\\"|, |\\ud83d|中)?"|\ntrue"#;
        object(
            scalar
                .prop_recursive(3, 12, 3, move |inner| {
                    let list =
                        prop::collection::vec(inner.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(",")));
                    prop_oneof![list, object(inner)]
                })
                .boxed(),
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 3000, ..Default::default() })]
        #[test]
        fn what_is_sent_has_one_spelling(text in any_object()) {
            prop_assert_eq!(sent(&text), Some(casement_plugins::parse_json::<Value>(&text).unwrap().to_string()));
        }
    }

    #[test]
    fn plain_text_is_sent_as_it_came() {
        let text = r#"{"price":1.10,"empty":[{},[]],"note":"a \"b\"\n"}"#;
        assert_eq!(sent(text).unwrap(), text);
    }

    #[test]
    fn only_integers_that_would_change_are_refused() {
        for (number, accepted) in [
            ("18446744073709551615", true),
            ("123456789012345670000", true),
            ("1e300", true),
            (r#"[1e30, "12345678901234567890123"]"#, true),
            ("12345678901234567890123", false),
            ("[-9223372036854775809]", false),
        ] {
            assert_eq!(sent(&format!(r#"{{"n":{number}}}"#)).is_some(), accepted, "{number}");
        }
    }
}
