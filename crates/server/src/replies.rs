//! Reading request bodies, and writing JSON replies.

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use casement_host::{Limits, Result};
use casement_protocol::{Error, ErrorCode, Failure, McpResult};
use serde::{Serialize, de::DeserializeOwned};

/// Room for the largest arguments once they are escaped inside a string.
pub(crate) fn body_limit(limits: &Limits) -> usize {
    let largest =
        limits.arguments_bytes.max(limits.model_context_bytes).max(limits.message_bytes).max(limits.view_state_bytes);
    largest.saturating_mul(2).saturating_add(64 * 1024)
}

pub(crate) async fn read_body(body: Body, limit: usize, limit_name: &str) -> Result<Bytes> {
    let too_large =
        || ErrorCode::LimitExceeded.because(format!("The request is larger than `limits.{limit_name}` allows."));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|error| {
        match error.into_inner().is::<http_body_util::LengthLimitError>() {
            true => too_large(),
            false => ErrorCode::InvalidParameter.because("The request's body was cut short."),
        }
    })
}

/// An empty body is a request with no fields.
pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = match body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii() {
        [] => b"{}",
        body @ [b'{', ..] => body,
        _ => return Err(ErrorCode::InvalidParameter.because("The request must be a JSON object.")),
    };
    let text = str::from_utf8(body).map_err(|_| ErrorCode::InvalidParameter.because("The request must be UTF-8."))?;
    casement_plugins::parse_json(text).map_err(|error| {
        // Tracking the path costs time, so it is done only once there is an error to explain.
        let path = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body)).err();
        let path =
            path.filter(|error| error.path().iter().next().is_some()).map(|error| format!(" at `{}`", error.path()));
        let reason = error.to_string();
        let code =
            if reason.starts_with("missing field") { ErrorCode::MissingParameter } else { ErrorCode::InvalidParameter };
        code.because(format!(
            "The request is not valid{}: {}.",
            path.unwrap_or_default(),
            &reason[..reason.floor_char_boundary(300)]
        ))
    })
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("wire types are plain data")
}

/// The same as [`to_json`], but several times faster for a large result.
pub(crate) fn result_to_json(McpResult { result }: &McpResult) -> Vec<u8> {
    let mut json = br#"{"Result":"#.to_vec();
    casement_plugins::write_json_string(&mut json, result);
    json.push(b'}');
    json
}

/// The type has no charset: with one, Tencent's Python SDK takes an error for an empty success.
pub(crate) fn json_bytes(status: StatusCode, body: Vec<u8>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    (status, headers, Body::from(body)).into_response()
}

pub(crate) fn json(status: StatusCode, value: &impl Serialize) -> Response {
    json_bytes(status, to_json(value))
}

pub(crate) fn status_of(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.code.http_status()).expect("error codes map to real statuses")
}

pub(crate) fn failure(error: Error) -> Response {
    json(status_of(&error), &Failure { error })
}
