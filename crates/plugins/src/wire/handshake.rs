//! Handshake answers, reduced to what we use, so that no stray field can fail rmcp's strict decoding.

use rmcp::model::{
    ErrorCode, ErrorData, JsonRpcMessage, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde_json::{Value, json};

use super::MODERN;
use crate::error::{Fault, UNSUPPORTED_VERSION};
use crate::json::{self, shorten};

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// `None` unless the server offers the modern revision. Some old servers answer any method with `{}`.
pub(super) fn discovered(raw: &str) -> Option<ServerResult> {
    let result: Value = json::parse(raw).ok()?;
    result["supportedVersions"].as_array()?.iter().find(|version| *version == MODERN.as_str())?;
    let server = result["_meta"].get(SERVER_INFO).unwrap_or(&result["serverInfo"]);
    let reduced = json!({
        "resultType": "complete",
        "supportedVersions": [MODERN],
        "capabilities": capabilities(&result),
        "ttlMs": 0,
        "cacheScope": "private",
        "_meta": { SERVER_INFO: server_info(server) },
    });
    serde_json::from_value(reduced).ok().map(ServerResult::DiscoverResult)
}

pub(super) fn claimed_versions(raw: &str) -> Vec<String> {
    let result: Value = json::parse(raw).unwrap_or_default();
    let versions = result["supportedVersions"].as_array().into_iter().flatten().filter_map(Value::as_str);
    versions.take(20).map(|version| shorten(version, 40)).collect()
}

pub(super) fn initialized(raw: &str) -> Result<(ProtocolVersion, ServerResult), Fault> {
    let result: Value = json::parse(raw).unwrap_or_default();
    let reduced = json!({
        "protocolVersion": result["protocolVersion"].as_str().map(|version| shorten(version, 40)),
        "capabilities": capabilities(&result),
        "serverInfo": server_info(&result["serverInfo"]),
    });
    let result: rmcp::model::InitializeResult =
        serde_json::from_value(reduced).map_err(|_| Fault::Malformed("no protocolVersion".into()))?;
    Ok((result.protocol_version.clone(), ServerResult::InitializeResult(result)))
}

/// The answer to `server/discover` that makes rmcp go on with `initialize`.
pub(super) fn not_modern(id: RequestId) -> ServerJsonRpcMessage {
    JsonRpcMessage::error(
        ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "server/discover is not supported", None),
        Some(id),
    )
}

/// Whether the server refused our revision while naming it among its own, as a fleet in mid-upgrade does.
pub(super) fn invites_retry(answer: &Result<String, Fault>) -> bool {
    matches!(answer, Err(Fault::Rpc { code: UNSUPPORTED_VERSION, data, .. })
        if data["supported"].as_array().is_some_and(|versions| versions.iter().any(|version| version == MODERN.as_str())))
}

/// The answer to `server/discover` that makes rmcp ask once more.
pub(super) fn retry(id: RequestId) -> ServerJsonRpcMessage {
    let data = json!({ "supported": [MODERN] });
    JsonRpcMessage::error(ErrorData::new(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, "refused", Some(data)), Some(id))
}

pub(super) fn refused(id: RequestId, fault: Fault) -> ServerJsonRpcMessage {
    let (code, message) = match fault {
        Fault::Rpc { code, message, .. } => (ErrorCode(code as i32), message),
        Fault::Malformed(what) => (ErrorCode::PARSE_ERROR, what),
        other => (ErrorCode::INTERNAL_ERROR, other.to_string()),
    };
    JsonRpcMessage::error(ErrorData::new(code, message, None), Some(id))
}

fn capabilities(result: &Value) -> Value {
    let announces = |list: &str| json!({ "listChanged": result["capabilities"][list]["listChanged"] == true });
    json!({ "tools": announces("tools"), "resources": announces("resources") })
}

fn server_info(info: &Value) -> Value {
    json!({ "name": shorten(info["name"].as_str().unwrap_or_default(), 200), "version": "" })
}
