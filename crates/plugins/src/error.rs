use std::time::Duration;

use casement_apps::net::sse;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::context::Context;
use crate::identity::CredentialKind;

pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
pub(crate) const URL_ELICITATION_REQUIRED: i64 = -32042;

/// Why a request to a plugin failed. The text is for a person and holds no configured secret.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server answered with a JSON-RPC error.
    #[error("Plugin \"{plugin}\" answered with error {code}: {message}")]
    Rpc { plugin: String, code: i64, message: String },
    #[error("Plugin \"{plugin}\" is still connecting. Try again in a moment.")]
    Connecting { plugin: String },
    /// The request did not run.
    #[error("Plugin \"{plugin}\" {reason}")]
    Unavailable { plugin: String, reason: String },
    /// The request did not run, and can be repeated once the user has given this kind of credential.
    #[error("Plugin \"{plugin}\" {reason}")]
    NeedsConnection { plugin: String, kind: CredentialKind, reason: String },
    /// A credential could not be obtained, stored or removed.
    #[error("Plugin \"{plugin}\" {reason}")]
    Authorization { plugin: String, reason: String },
    #[error("Plugin \"{plugin}\" did not answer within {after:?}. Check the server, or raise the time limit.")]
    Timeout { plugin: String, after: Duration },
    #[error(
        "Plugin \"{plugin}\" sent a result over the result size limit of {limit} bytes. Ask for less, or raise the limit."
    )]
    TooLarge { plugin: String, limit: usize },
    #[error("Plugin \"{plugin}\" {}", Fault::InputRequired)]
    InputRequired { plugin: String },
    /// The request may have run, but gave no usable result.
    #[error("Plugin \"{plugin}\" {reason}")]
    Failed { plugin: String, reason: String },
}

/// What went wrong on a connection. Each text continues a sentence that starts with the plugin's name.
#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
pub(crate) enum Fault {
    #[error("answered with error {code}: {message}")]
    Rpc { code: i64, message: String, data: Value },
    #[error("{reason}")]
    NeedsConnection { kind: CredentialKind, reason: String },
    #[error("could not be connected: {0}")]
    Authorization(String),
    /// The request did not run, and belongs on a new slot.
    #[error("is reconnecting with other credentials.")]
    Replaced,
    #[error("is still connecting.")]
    Connecting,
    #[error("has been shut down.")]
    ShutDown,
    #[error("could not be started: {0}")]
    Start(String),
    #[error("exited ({0}). Its stderr may say why.")]
    Exited(String),
    #[error("is restarting because its files changed.")]
    Rebuilt,
    #[error("cannot be reached at {url}: {cause}. Check that the server is running and that the URL is right.")]
    Unreachable { url: String, cause: String },
    #[error(
        "speaks only the retired HTTP+SSE transport. Use the server's Streamable HTTP endpoint (often /mcp), or \
         update the server."
    )]
    RetiredTransport,
    /// The server did not run the request, and a new handshake may cure that.
    #[error("{0}")]
    Forgotten(String),
    #[error("{0}")]
    Status(String),
    #[error("did not complete the MCP handshake: {0}. Check that it is an MCP server on a supported revision.")]
    Handshake(String),
    #[error("did not list its tools: {0}. The server's log may say why.")]
    NoToolList(String),
    #[error(
        "stopped before it answered ({0}). The request may have run and was not sent again: check its effect before \
         you repeat it."
    )]
    Interrupted(String),
    #[error("did not answer within {0:?}.")]
    Timeout(Duration),
    #[error("sent a message over the size limit.")]
    TooLarge,
    #[error("sent a result that is nested too deeply: `limits.result_depth` is {0}.")]
    TooDeep(usize),
    #[error("sent {0}. Check that it is a working MCP server.")]
    Malformed(String),
    #[error(
        "asked for more input than can be given here. Sampling and roots are not supported, and a question needs a \
         person to answer it. Pass everything that the tool needs in its arguments."
    )]
    InputRequired,
}

impl From<sse::TooLarge> for Fault {
    fn from(_: sse::TooLarge) -> Self {
        Self::TooLarge
    }
}

impl Fault {
    pub fn quotes_server(&self) -> bool {
        use Fault::*;
        matches!(self, Rpc { .. } | Authorization(_) | Forgotten(_) | Status(_) | Handshake(_) | NoToolList(_))
    }

    pub fn is_about_credentials(&self) -> bool {
        matches!(self, Self::NeedsConnection { .. } | Self::Authorization(_) | Self::Replaced)
    }
}

impl Context {
    pub fn unauthorized(&self, fault: &Fault) -> Error {
        Error::Authorization { plugin: self.spec.id.clone(), reason: self.diagnostics.redact(&fault.to_string()) }
    }

    /// The error of a request that was sent.
    pub fn failed(&self, fault: Fault) -> Error {
        let plugin = self.spec.id.clone();
        match fault {
            Fault::Rpc { code, message, .. } => Error::Rpc { plugin, code, message: self.diagnostics.redact(&message) },
            Fault::Timeout(after) => Error::Timeout { plugin, after },
            Fault::InputRequired => Error::InputRequired { plugin },
            Fault::TooLarge => Error::TooLarge { plugin, limit: self.limits.result_bytes },
            Fault::Unreachable { .. } | Fault::Forgotten(_) => self.unavailable(&fault),
            _ if fault.is_about_credentials() => self.unavailable(&fault),
            _ => Error::Failed { plugin, reason: self.diagnostics.redact(&fault.to_string()) },
        }
    }

    /// The error of a request that found no connection.
    pub fn unavailable(&self, fault: &Fault) -> Error {
        let plugin = self.spec.id.clone();
        match fault {
            Fault::Connecting | Fault::Rebuilt | Fault::Replaced => Error::Connecting { plugin },
            Fault::NeedsConnection { kind, reason } => {
                Error::NeedsConnection { plugin, kind: *kind, reason: reason.clone() }
            }
            _ => Error::Unavailable { plugin, reason: self.diagnostics.redact(&fault.to_string()) },
        }
    }
}
