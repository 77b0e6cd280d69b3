//! Turns what a provider says about a failure into an [`Error`].

use std::time::Duration;

use casement_apps::net;
use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::time::timeout;

use crate::Error;
use crate::config::Provider;

const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(5);
const MAX_DETAIL_CHARS: usize = 400;

/// No status or code for an overlong prompt is shared between providers, so their wording has to do.
const TOO_LONG: &[&str] = &[
    "context_length",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "input token count",
    "range of input length",
    "maximum prompt length",
    "prompt exceeds max length",
    "exceeded model token limit",
    "reduce the length",
    "too many tokens",
    "request_too_large",
];
const WRONG_KEY: &[&str] =
    &["api key not valid", "api_key_invalid", "invalid_api_key", "authentication_error", "incorrect api key"];
const NO_CREDIT: &[&str] = &["insufficient_quota", "credit balance", "insufficient balance"];

pub(crate) fn from_transport(provider: &Provider, error: reqwest::Error) -> Error {
    let is_connect = error.is_connect();
    let detail = presentable(provider, &net::root_cause(&error.without_url()));
    if is_connect {
        Error::Unreachable { address: provider.address.clone(), detail }
    } else {
        Error::CutShort { detail }
    }
}

/// The status says enough, so an explanation that is endless, slow or broken is not waited for.
pub(crate) async fn from_response(provider: &Provider, response: Response) -> Error {
    let (status, retry_after) = (response.status().as_u16(), retry_after(response.headers()));
    let reading = timeout(BODY_PATIENCE.min(provider.idle_timeout), net::body_within(response, MAX_BODY_BYTES));
    let body = reading.await.ok().and_then(Result::ok).unwrap_or_default();
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
    classify(provider, status, &body, &format!("HTTP {status}: {}", message(&body)), retry_after)
}

/// An error that arrives inside a stream whose status was 200.
pub(crate) fn from_event(provider: &Provider, event: &Value) -> Option<Error> {
    let error = match &event["error"] {
        Value::Object(fields) if !fields.is_empty() => &event["error"],
        Value::String(text) if !text.is_empty() => &event["error"],
        _ if event["object"] == "error" || event["type"] == "error" => event,
        _ => Some(&event["choices"][0]["error"]).filter(|error| error.is_object())?,
    };
    let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
    let status = match (code, error["type"].as_str()) {
        (Some(code @ 400..=599), _) => code as u16,
        (_, Some("rate_limit_error")) => 429,
        (_, Some("invalid_request_error")) => 400,
        _ => 500,
    };
    Some(classify(provider, status, error, &message(error), None))
}

fn classify(provider: &Provider, status: u16, body: &Value, detail: &str, retry_after: Option<Duration>) -> Error {
    let said = body.to_string().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let detail = presentable(provider, detail);
    let retry_after = retry_after.or_else(|| google_retry_delay(body));
    match status {
        _ if status == 402 || says(NO_CREDIT) => Error::NoCredit { detail },
        429 => Error::RateLimited { detail, retry_after },
        _ if status == 401 || status == 403 || says(WRONG_KEY) => Error::Unauthorized { detail },
        _ if status == 413 || says(TOO_LONG) => Error::TooLong { detail },
        _ if matches!(status, 300..=399 | 404 | 405) || says(&["model_not_found"]) => {
            Error::NotFound { name: provider.name.clone(), address: provider.address.clone(), detail }
        }
        408 | 500.. => Error::Unavailable { detail, retry_after },
        _ => Error::Rejected { detail },
    }
}

fn message(body: &Value) -> String {
    let places = ["/error/message", "/0/error/message", "/message", "/error", "/detail", ""];
    match places.iter().find_map(|place| body.pointer(place)?.as_str()) {
        Some(text) if text.trim().is_empty() => "no explanation".to_owned(),
        Some(text) => text.to_owned(),
        None => body.to_string(),
    }
}

/// One short line without secrets. They go first, so that shortening cannot leave half of one.
fn presentable(provider: &Provider, text: &str) -> String {
    let text = net::redact(text, provider.secrets.iter().map(String::as_str));
    let mut chars = text.split_whitespace().flat_map(|word| word.chars().chain([' '])).filter(|c| !c.is_control());
    let line: String = chars.by_ref().take(MAX_DETAIL_CHARS).collect();
    let line = line.trim_end_matches([' ', '.']);
    if chars.next().is_some() { format!("{line}…") } else { line.to_owned() }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let exact = header("retry-after-ms").and_then(seconds).map(|pause| pause / 1000);
    exact.or_else(|| header("retry-after").and_then(seconds)).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

fn google_retry_delay(body: &Value) -> Option<Duration> {
    let details = body["error"]["details"].as_array()?;
    details.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
