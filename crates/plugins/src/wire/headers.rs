//! The headers with which 2026-07-28 lets a gateway route a request without reading its body.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::ClientRequest;
use serde_json::Value;

use super::Request;
use crate::catalog::Catalog;
use crate::json::shorten;

pub(super) fn add_routing(headers: &mut HeaderMap, request: &ClientRequest, catalog: &Catalog) {
    headers.insert(const { HeaderName::from_static("mcp-method") }, encode(request.method()));
    let Some(Request { params, arguments, .. }) = Request::inside(request) else { return };
    let Some(name) = params.get("name").or_else(|| params.get("uri")).and_then(Value::as_str) else { return };
    headers.insert(const { HeaderName::from_static("mcp-name") }, encode(name));
    if let Some(arguments) = arguments
        && let Some(tool) = catalog.last_tools().get(name)
        && mirrors_any(&tool.input_schema)
    {
        add_arguments(headers, &tool.input_schema, &serde_json::from_str(arguments.as_str()).unwrap_or_default());
    }
}

fn mirrors_any(schema: &Value) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    properties.any(|property| property.get("x-mcp-header").is_some() || mirrors_any(property))
}

/// Mirrors each argument whose schema has `x-mcp-header`.
fn add_arguments(headers: &mut HeaderMap, schema: &Value, arguments: &Value) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let header = property["x-mcp-header"].as_str().and_then(|name| format!("mcp-param-{name}").parse().ok());
        match (&arguments[name], header as Option<HeaderName>) {
            (nested @ Value::Object(_), _) => add_arguments(headers, property, nested),
            (Value::String(text), Some(header)) => drop(headers.insert(header, encode(text))),
            (value @ (Value::Number(_) | Value::Bool(_)), Some(header)) => {
                headers.insert(header, encode(&value.to_string()));
            }
            _ => {}
        }
    }
}

/// A tool whose `x-mcp-header` marks cannot be honoured must be left out. The error says why.
pub(crate) fn check_mirrored(schema: &Value) -> Result<(), String> {
    fn visit(schema: &Value, taken: &mut HashSet<HeaderName>) -> Result<(), String> {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            visit(property, taken)?;
            let Some(mark) = property.get("x-mcp-header") else { continue };
            let kinds = property["type"].as_array().map_or(std::slice::from_ref(&property["type"]), Vec::as_slice);
            let mut kinds = kinds.iter().filter(|kind| *kind != "null").peekable();
            let is_simple = kinds.peek().is_some()
                && kinds.all(|kind| matches!(kind.as_str(), Some("string" | "integer" | "boolean")));
            let problem = match mark.as_str().and_then(|mark| mark.parse::<HeaderName>().ok()) {
                None => "is not a header name",
                Some(_) if !is_simple => "is on a type other than string, integer or boolean",
                Some(header) if taken.contains(&header) => "is used twice",
                Some(header) => {
                    taken.insert(header);
                    continue;
                }
            };
            return Err(format!("the x-mcp-header of `{}` {problem}", shorten(name, 80)));
        }
        Ok(())
    }
    visit(schema, &mut HashSet::new())
}

fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = if is_plain { text.parse() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse() };
    value.expect("it is printable ASCII")
}
