//! The two standard transports, with safe settings.

use axum::serve::ListenerExt;
use rmcp::{
    ServiceExt,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use tokio::net::TcpListener;

use super::{AppServer, ServeError};

impl<S: Send + Sync + 'static> AppServer<S> {
    /// Serves one client on standard input and output, until it closes them. Log to standard error only.
    ///
    /// # Errors
    ///
    /// If what arrives first does not open an MCP session.
    pub async fn serve_stdio(self) -> Result<(), ServeError> {
        let session =
            self.serve(rmcp::transport::stdio()).await.map_err(|error| ServeError::Handshake(error.into()))?;
        session.waiting().await.map(drop).map_err(ServeError::Session)
    }

    /// Serves Streamable HTTP at `/mcp` until the future is dropped.
    ///
    /// It refuses requests from web pages, which carry an `Origin`, and on loopback also those for another host name.
    /// It does not authenticate: anyone else who can connect can call every tool.
    ///
    /// # Errors
    ///
    /// If the listener is not usable.
    pub async fn serve_http(self, listener: TcpListener) -> Result<(), ServeError> {
        let address = listener.local_addr().map_err(ServeError::Http)?.ip();
        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        if address.is_loopback() {
            config.allowed_hosts.push(address.to_string());
        } else {
            config = config.disable_allowed_hosts();
        }
        // Sessions stay on: before revision 2026-07-28, they are the only record of what a client supports.
        let service =
            StreamableHttpService::new(move || Ok(self.clone()), LocalSessionManager::default().into(), config);
        // An event stream is written in small pieces, which Nagle's algorithm would hold back for about 40 ms.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await.map_err(ServeError::Http)
    }
}
