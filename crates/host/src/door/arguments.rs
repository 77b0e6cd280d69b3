//! Reading a call's arguments, which must reach the plugin with the meaning that they were sent with.

use std::sync::{Arc, LazyLock};

use casement_plugins::{Arguments, Shape, Tool};
use casement_protocol::ErrorCode;
use regex::Regex;
use serde_json::Value;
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
    let parsed = parse(text, limits);
    let audited = audit::arguments(text, parsed.as_ref().ok(), redact);
    let tool = tool.ok_or_else(|| ErrorCode::ResourceNotFound.because("There is no such tool."));
    (audited, parsed.and_then(|parsed| validate(parsed, tool?)))
}

fn parse(text: &str, limits: &Limits) -> Result<Value> {
    check_size("The arguments", text.len(), "arguments_bytes", limits.arguments_bytes)?;
    check_shape(text, limits)?;
    let invalid = |why: String| Err(ErrorCode::InvalidParameter.because(format!("`Arguments` {why}.")));
    match casement_plugins::parse_json::<Value>(if text.trim().is_empty() { "{}" } else { text }) {
        Err(error) => invalid(format!("must be a JSON object: {error}")),
        Ok(arguments) if !arguments.is_object() => invalid("must be a JSON object".into()),
        Ok(arguments) if has_huge_number(&arguments) && loses_digits(text) => {
            invalid("holds an integer of more than 64 bits, which would lose digits. Send it as a string".into())
        }
        Ok(arguments) => Ok(arguments),
    }
}

/// What is sent is written from what was checked, so that no other reading of the caller's text can reach the plugin.
fn validate(mut parsed: Value, tool: &Tool) -> Result<Arguments> {
    tool.validate(&parsed).map_err(|why| {
        ErrorCode::InvalidParameter.because(format!("The arguments do not fit the tool {:?}: {why}", tool.name))
    })?;
    Ok(parsed.as_object_mut().map(std::mem::take).unwrap_or_default().into())
}

/// A value in memory can take forty times its text, and whatever walks it recurses.
fn check_shape(text: &str, limits: &Limits) -> Result<()> {
    let (problem, name, limit) = match Shape::of(text) {
        shape if shape.depth > limits.arguments_depth => ("are nested too deeply", "depth", limits.arguments_depth),
        shape if shape.values > limits.arguments_values => ("hold too many values", "values", limits.arguments_values),
        _ => return Ok(()),
    };
    Err(ErrorCode::LimitExceeded.because(format!("The arguments {problem}: `limits.arguments_{name}` is {limit}.")))
}

fn has_huge_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 9e18),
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
    use super::*;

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
            assert_eq!(parse(&format!(r#"{{"n": {number}}}"#), &Limits::default()).is_ok(), accepted, "{number}");
        }
    }
}
