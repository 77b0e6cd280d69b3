//! How Casement's crates send a request to another server, and read its answer.

mod secrets;
pub mod sse;

use std::error::Error;

use bytes::Bytes;
use reqwest::{ClientBuilder, Response, redirect::Policy};
use serde::de::DeserializeOwned;
use url::{Host, Url};

pub use self::secrets::{redact, secrets_in, without_secrets};

const MAX_DOCUMENT_BYTES: usize = 256 * 1024;

/// Whether a connection to this URL stays on the machine. One to `0.0.0.0` or `::` does.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// Chooses the process's TLS provider, unless it has one. A client that another library builds needs this first.
pub fn install_tls() {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no tools beyond a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A client that follows no redirect, which could carry a key to another host.
pub fn client() -> ClientBuilder {
    install_tls();
    ClientBuilder::new().user_agent(concat!("casement/", env!("CARGO_PKG_VERSION"))).redirect(Policy::none())
}

/// A [`client`] for this URL's origin alone. Loopback is reached without a proxy.
pub fn client_for(url: &Url) -> ClientBuilder {
    match (is_loopback(url), url.scheme()) {
        // No TLS can follow, so do not spend time on the system's certificates, or fail without them.
        (true, "http") => client().no_proxy().tls_certs_only([]),
        (true, _) => client().no_proxy(),
        (false, _) => client(),
    }
}

/// Reads a body until it ends or passes `limit`. If the result is longer than that, the rest was left unread.
pub async fn body_within(mut response: Response, limit: usize) -> reqwest::Result<Bytes> {
    let announced = response.content_length().and_then(|length| usize::try_from(length).ok()).unwrap_or(0);
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        if body.is_empty() && chunk.len() == announced {
            return Ok(chunk);
        }
        body.reserve(announced.min(limit).saturating_sub(body.len()));
        body.extend_from_slice(&chunk);
    }
    Ok(body.into())
}

/// A small JSON document, such as a provider's metadata. The error says what is wrong with it.
pub async fn json<T: DeserializeOwned>(response: Response, expected: &str) -> Result<T, String> {
    let body = body_within(response, MAX_DOCUMENT_BYTES).await.map_err(|error| root_cause(&error.without_url()))?;
    if body.len() > MAX_DOCUMENT_BYTES {
        return Err(format!("its answer is larger than {} KiB", MAX_DOCUMENT_BYTES / 1024));
    }
    serde_json::from_slice(&body).map_err(|error| format!("its answer is not {expected}: {error}"))
}

/// The innermost error, which is the one that says something, such as "connection refused".
pub fn root_cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_known_in_every_spelling() {
        let is = |host: &str| is_loopback(&format!("http://{host}/").parse().unwrap());
        for host in ["LOCALHOST", "localhost.", "a.localhost:1", "127.1", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(is(host), "{host}");
        }
        for host in ["localhost.example.com", "notlocalhost", "localhost@example.com", "10.0.0.1", "[::2]"] {
            assert!(!is(host), "{host}");
        }
    }
}
