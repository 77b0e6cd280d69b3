//! The built web pages and scripts, which are part of the binary.

use std::{io::Write, sync::Arc};

use axum::{
    body::Bytes,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use flate2::{Compression, write::GzEncoder};
use moka::sync::Cache;

use crate::Server;

#[derive(rust_embed::Embed)]
#[folder = "assets"]
struct Files;

/// Compresses each file once.
pub(crate) struct Assets(Cache<[u8; 32], Bytes>);

impl Default for Assets {
    fn default() -> Self {
        Self(Cache::new(256))
    }
}

/// A script that the sandbox's documents hold inline.
pub(crate) fn inline_script(name: &str) -> String {
    let file = Files::get(name).expect("the web build is part of the binary");
    String::from_utf8_lossy(&file.data).trim().into()
}

/// Whether pages on any origin may load this path.
pub(crate) fn is_shared(path: &str) -> bool {
    path == "/embed.js" || path.starts_with("/static/")
}

pub(crate) async fn chat_page(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    page(&server, "index.html", &headers)
}

pub(crate) async fn console_page(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    page(&server, "console.html", &headers)
}

/// The window in which a user authorizes a plugin. It must be able to hear from the page that opened it.
pub(crate) async fn connect_page(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    let mut response = page(&server, "connect.html", &headers);
    response.headers_mut().remove("cross-origin-opener-policy");
    response
}

pub(crate) async fn shared_file(State(server): State<Arc<Server>>, request: Request) -> Response {
    let name = &request.uri().path()[1..];
    if name.contains("..") {
        return StatusCode::NOT_FOUND.into_response();
    }
    let caching = if name.starts_with("static/") { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [("access-control-allow-origin", "*"), ("cross-origin-resource-policy", "cross-origin")];
    (headers, server.assets.file(name, caching, request.headers())).into_response()
}

fn page(server: &Server, name: &str, headers: &HeaderMap) -> Response {
    let frames = server.addresses.frames();
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
         connect-src {frames}; frame-src {frames}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    // A model can be talked into writing a link whose host name holds a secret, so no name is looked up unasked.
    let fixed = [
        ("x-dns-prefetch-control", "off"),
        ("referrer-policy", "no-referrer"),
        ("cross-origin-opener-policy", "same-origin-allow-popups"),
    ];
    ([(header::CONTENT_SECURITY_POLICY, policy)], fixed, server.assets.file(name, "no-cache", headers)).into_response()
}

impl Assets {
    fn file(&self, name: &str, caching: &'static str, request: &HeaderMap) -> Response {
        let Some(file) = Files::get(name) else { return StatusCode::NOT_FOUND.into_response() };
        let hash = file.metadata.sha256_hash();
        let etag = format!("W/\"{}\"", hex::encode(&hash[..12]));
        let mentions = |name, word: &str| {
            request.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
        };
        let mut response = if mentions(header::IF_NONE_MATCH, &etag) {
            StatusCode::NOT_MODIFIED.into_response()
        } else if mentions(header::ACCEPT_ENCODING, "gzip") {
            ([(header::CONTENT_ENCODING, "gzip")], self.0.get_with(hash, || gzip(&file.data))).into_response()
        } else {
            file.data.into_response()
        };
        let media_type = file.metadata.mimetype();
        let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, format!("{media_type}{charset}").parse().expect("a known media type"));
        headers.insert(header::ETAG, etag.parse().expect("hex digits"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(caching));
        headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        response
    }
}

fn gzip(data: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(vec![], Compression::best());
    encoder.write_all(data).and_then(|()| encoder.finish()).expect("writing to memory succeeds").into()
}
