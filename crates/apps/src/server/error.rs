use std::fmt;

use crate::SourceError;

/// A mistake in an app's templates or tools, found before it serves anything.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum DeclarationError {
    #[error("{uri:?} cannot name a template: write a ui:// URI without spaces, such as ui://my-app/view.html")]
    TemplateUri { uri: String },
    #[error("template {uri} is declared twice: give each template a URI of its own")]
    DuplicateTemplate { uri: String },
    #[error("template {uri} holds no HTML: pass the document itself, for example with include_str!")]
    NotHtml { uri: String },
    #[error("template {uri} cannot declare {entry:?} in {list}: {reason}")]
    Origin { uri: String, list: &'static str, entry: String, reason: SourceError },
    #[error("template {uri} prefers a display mode that it does not support: add it to display_modes")]
    PreferredDisplayMode { uri: String },
    #[error("tool {tool} opens {uri}, which is not declared: add a Template with that URI")]
    UndeclaredTemplate { tool: String, uri: String },
    #[error("tool {tool} is an entrypoint but opens no View: start from ToolUi::opens")]
    EntrypointWithoutTemplate { tool: String },
    #[error("tool {tool} is an entrypoint, so hosts call it with no arguments: make {argument} optional")]
    EntrypointNeedsArgument { tool: String, argument: String },
    #[error("tool {tool} is visible to neither the model nor a View: give it a Visibility that allows one")]
    Invisible { tool: String },
    #[error("tool {tool} declares {key}, which hosts ignore on a tool: move it to the Template")]
    PolicyOnTool { tool: String, key: &'static str },
}

/// Why a server stopped before its client had finished with it.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum ServeError {
    #[error("no MCP session began on standard input ({0}); this program is meant to be started by an MCP host")]
    Handshake(Box<rmcp::service::ServerInitializeError>),
    #[error("the MCP session ended unexpectedly: {0}")]
    Session(tokio::task::JoinError),
    #[error("cannot serve HTTP: {0}")]
    Http(std::io::Error),
}

// An error returned from `main` is printed with `Debug`, and that is where these two are meant to be read.
impl fmt::Debug for DeclarationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
