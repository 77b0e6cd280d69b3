//! The kit for app authors, on top of [`rmcp`]. The [crate's front page](crate) has a complete app.

mod app;
#[cfg(feature = "identity")]
mod caller;
mod correlation;
mod error;
mod reply;
mod sdk;
mod template;
mod tools;
mod transport;

pub use app::{AppServer, AppServerBuilder};
#[cfg(feature = "identity")]
pub use caller::Caller;
pub use correlation::CorrelationId;
pub use error::{DeclarationError, ServeError};
pub use reply::{Failure, Reply, ToolResult};
/// The version of rmcp that the kit is built on. Its macros expect this name in scope.
pub use rmcp;
pub use template::{DisplayMode, Template};
