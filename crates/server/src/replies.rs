//! Parsing requests, and writing JSON replies.

use axum::{
    body::Body,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use casement_host::Result;
use casement_protocol::{Error, ErrorCode, Failure, McpResult};
use serde::{Serialize, de::DeserializeOwned};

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
pub(crate) fn json_bytes(status: StatusCode, body: impl Into<Body>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    (status, headers, body.into()).into_response()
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
