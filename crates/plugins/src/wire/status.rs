//! What a failed HTTP response means.

use http::StatusCode;
use rmcp::model::RequestId;

use super::Line;
use super::inbox::error_in;
use crate::error::{Fault, UNSUPPORTED_VERSION};
use crate::json::shorten;

/// The codes that SDKs and their samples give to a missing session.
const SESSION_CODES: [i64; 3] = [-32000, -32001, -32600];

pub(super) fn fault(status: StatusCode, body: &str, request: Option<&RequestId>, line: &Line) -> Fault {
    let refused = matches!(status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND);
    let denied = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    let mut detail = String::new();
    if let Some((id, Fault::Rpc { code, message, data })) = error_in(body, line) {
        let about_session =
            line.has_session() && (SESSION_CODES.contains(&code) || message.to_lowercase().contains("session"));
        let was_replaced = code == UNSUPPORTED_VERSION && line.version.get().is_some();
        let about_connection = denied || (refused && (about_session || was_replaced));
        // 2026-07-28 gives ordinary errors, such as an unknown tool, a 4xx status.
        if id.is_some() && id.as_ref() == request && !about_connection {
            return Fault::Rpc { code, message, data };
        }
        detail = format!(" ({})", shorten(&message, 500));
    }
    let advice = match status.as_u16() {
        403 if line.account.uses_oauth() => "The account that is connected may not do this. Ask the server's owner.",
        401 if line.account.uses_oauth() => "Check its `oauth` settings.",
        401 | 403 => "Check the credentials in the headers that it is sent.",
        404 | 405 => "Check that the URL is the server's MCP endpoint, which often ends in /mcp.",
        300..=399 => "Only 307 and 308 within one origin are followed: set the URL to where it leads.",
        413 => "Send smaller arguments, or raise the server's own limit.",
        429 => "Wait, then try again.",
        _ => "The server's log may say why.",
    };
    let text = format!("answered HTTP {status}{detail}. {advice}");
    if refused { Fault::Forgotten(text) } else { Fault::Status(text) }
}
