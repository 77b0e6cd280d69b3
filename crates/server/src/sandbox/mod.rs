//! Page → proxy → View, each on an origin of its own. These origins serve documents and no API.

mod documents;
mod tickets;

use std::sync::Arc;

use axum::{
    Extension,
    body::Bytes,
    extract::{Path, State},
    http::{Method, StatusCode, Uri, header, request::Parts},
    response::{Html, IntoResponse, Response},
};
use casement_host::{Result, Template, ViewOrigin};
use casement_protocol::{OriginMode, User, ViewFrames, ViewTemplate, now_ms};
use casement_store::Store;
use moka::sync::Cache;

use self::{documents::Form, tickets::Signer};
use crate::{
    Server, replies,
    site::{PROXY_LABEL, Site, Zone},
};

/// The policy of every response that is not one of our documents.
pub(crate) const INERT: &str = "default-src 'none'; frame-ancestors 'none'; sandbox";

/// Shows `casement doctor` whose sandbox this is, and whether a reverse proxy lets a View's largest headers through.
pub const PROBE_PATH: &str = "/probe";
const LARGEST_HEADERS: usize = 12 * 1024;

const OPAQUE: &str = "sandbox allow-scripts allow-forms";
const CACHED_DOCUMENT_BYTES: u64 = 64 * 1024 * 1024;

pub(crate) struct Sandbox {
    signer: Signer,
    /// View documents, by the hash of their template's HTML.
    documents: Cache<(String, Form), Bytes>,
}

impl Sandbox {
    pub async fn open(store: &Store) -> Result<Self> {
        let documents = Cache::builder().weigher(|_, html: &Bytes| html.len().try_into().unwrap_or(u32::MAX));
        let documents = documents.max_capacity(CACHED_DOCUMENT_BYTES).build();
        Ok(Self { signer: Signer::new(&store.signing_key("sandbox").await?), documents })
    }
}

/// Views share an origin only if they have the same user, plugin and rights.
fn policy_of(template: &Template) -> String {
    format!("{}; {}", template.grant.content_security_policy(), template.grant.allow_attribute())
}

impl Server {
    pub(crate) fn describe_template(&self, site: &Site, owner: &User, template: Template) -> ViewTemplate {
        let (signer, policy) = (&self.sandbox.signer, policy_of(&template));
        let label = match &template.origin {
            ViewOrigin::Derived => Some(signer.label(owner, &template.row.plugin_id, &policy)),
            ViewOrigin::Pinned(label) => Some(label.clone()),
            ViewOrigin::Opaque => None,
        };
        let ticket = |label| signer.ticket(&template.row.hash, label, &policy, now_ms());
        let named = site.zone.as_ref().zip(label.as_deref()).map(|(zone, label)| ViewFrames {
            mode: OriginMode::Named,
            proxy_url: format!("{}/proxy/{label}", zone.origin(PROXY_LABEL)),
            view_url: format!("{}/view/{}", zone.origin(label), ticket(Some(label))),
        });
        let [proxy_url, view_url] =
            ["proxy", "view"].map(|part| format!("{}/sandbox/{part}/{}", site.origin, ticket(None)));
        let limits = self.host.limits();
        ViewTemplate {
            frames: named.into_iter().chain([ViewFrames { mode: OriginMode::Opaque, proxy_url, view_url }]).collect(),
            ui: template.ui.to_string(),
            allow: template.grant.allow_attribute(),
            diagnostics: template.grant.diagnostics,
            hash: template.row.hash,
            bytes: template.row.bytes,
            handshake_ms: u64::from(limits.view_handshake_seconds) * 1000,
            view_state_bytes: limits.view_state_bytes,
        }
    }

    /// `extra` is the rest of the policy: who may frame the View, or what makes its origin opaque.
    async fn view_document(&self, ticket: &str, label: Option<&str>, form: Form, extra: &str) -> Result<Response> {
        let ticket = self.sandbox.signer.read(ticket, label, now_ms())?;
        let template = self.host.template(ticket.template_hash).await?;
        ticket.check_policy(&policy_of(&template))?;
        let key = (template.row.body_hash.clone(), form);
        let html = match self.sandbox.documents.get(&key) {
            Some(html) => html,
            None => {
                let html = Bytes::from(documents::view(&self.host.store().template_html(&template.row).await?, form));
                self.sandbox.documents.insert(key, html.clone());
                html
            }
        };
        let policy = format!("{}; {extra}", template.grant.content_security_policy());
        let allowlist = [("connection-allowlist", template.grant.connection_allowlist())];
        Ok((allowlist, document(policy, "private, max-age=3600", html)).into_response())
    }
}

/// Serves a request for a label under `localhost` or the sandbox domain.
pub(crate) async fn named(server: &Server, zone: &Zone, label: &str, request: Parts) -> Response {
    let pages = server.addresses.pages(Some(zone));
    let ancestors = format!("frame-ancestors {} {pages}", zone.origin(PROXY_LABEL));
    let path = request.uri.path();
    let response = match (label, path.strip_prefix("/proxy/"), path.strip_prefix("/view/")) {
        _ if request.method != Method::GET => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ if path == PROBE_PATH => {
            let keys = replies::json(StatusCode::OK, &server.keyring.public_keys());
            ([("x-padding", "-".repeat(LARGEST_HEADERS))], keys).into_response()
        }
        (PROXY_LABEL, Some(view_label), _) if is_view_label(view_label) => {
            let view_origin = zone.origin(view_label);
            proxy_document(&view_origin, &view_origin, &format!("frame-ancestors {pages}"))
        }
        (PROXY_LABEL, ..) => StatusCode::NOT_FOUND.into_response(),
        (_, _, Some(ticket)) => server
            .view_document(ticket, Some(label), Form::of(&request.uri), &ancestors)
            .await
            .unwrap_or_else(replies::failure),
        _ => StatusCode::NOT_FOUND.into_response(),
    };
    // Keeps `document.domain` from joining sibling origins, and asks for a process of their own.
    ([("origin-agent-cluster", "?1")], response).into_response()
}

pub(crate) async fn opaque_proxy(
    State(server): State<Arc<Server>>,
    Extension(site): Extension<Site>,
    Path(ticket): Path<String>,
) -> Response {
    if let Err(error) = server.sandbox.signer.read(&ticket, None, now_ms()) {
        return replies::failure(error);
    }
    let path = format!("/sandbox/view/{ticket}");
    // A navigation carries no Origin, so behind a reverse proxy it cannot be told from a direct one. Both are named.
    let view_urls = format!("{}{path} {}{path}", site.origin, site.direct_origin);
    proxy_document("null", &view_urls, &format!("frame-ancestors 'self' {}; {OPAQUE}", server.addresses.pages(None)))
}

/// It has no `frame-ancestors`, since no source can name its parent, whose origin is opaque too.
pub(crate) async fn opaque_view(State(server): State<Arc<Server>>, Path(ticket): Path<String>, uri: Uri) -> Response {
    server.view_document(&ticket, None, Form::of(&uri), OPAQUE).await.unwrap_or_else(replies::failure)
}

fn proxy_document(view_origin: &str, frames: &str, extra: &str) -> Response {
    let (html, script_source) = documents::proxy(view_origin);
    let policy = format!(
        "default-src 'none'; script-src {script_source}; frame-src {frames}; form-action 'none'; base-uri 'none'; {extra}"
    );
    document(policy, "no-cache", html.into())
}

fn document(policy: String, caching: &'static str, html: Bytes) -> Response {
    let fixed = [
        ("cache-control", caching),
        ("referrer-policy", "no-referrer"),
        ("x-dns-prefetch-control", "off"),
        ("cross-origin-resource-policy", "cross-origin"),
    ];
    ([(header::CONTENT_SECURITY_POLICY, policy)], fixed, Html(html)).into_response()
}

/// Whether a View's origin may have this label.
pub fn is_view_label(label: &str) -> bool {
    let plain = label.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    plain && (1..=63).contains(&label.len()) && label.trim_matches('-') == label && label != PROXY_LABEL
}
