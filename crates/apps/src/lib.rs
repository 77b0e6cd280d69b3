#![cfg_attr(feature = "server", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "server"), doc = "The vocabulary of MCP Apps. Turn on the `server` feature to write an app.")]
#![warn(missing_docs)]

#[cfg(feature = "identity")]
pub mod identity;
#[cfg(feature = "net")]
#[doc(hidden)]
pub mod net;
mod policy;
#[cfg(feature = "server")]
pub mod server;
mod tool;

pub use policy::{Ceiling, DomainList, Grant, Permission, Source, SourceError};
pub use tool::{Entrypoint, LEGACY_RESOURCE_URI_KEY, ToolUi, Visibility};

/// The key under which clients and servers advertise MCP Apps in `capabilities.extensions`.
pub const EXTENSION_ID: &str = "io.modelcontextprotocol/ui";

/// The media type of a template.
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

/// The key in a request's `_meta` under which Casement passes on the id of the call's audit record.
pub const CORRELATION_ID_KEY: &str = "casement/correlationId";

/// The key in a request's `_meta` under which Casement sends a signed statement of who is calling.
pub const ASSERTION_KEY: &str = "casement/assertion";

/// What the URI of every template starts with.
pub const URI_PREFIX: &str = "ui://";
