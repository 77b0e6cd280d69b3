//! Casement over HTTP: actions, authentication, Socket.IO and SSE, the pages, and the sandbox origins.

mod actions;
mod api;
mod assets;
mod auth;
mod body;
mod chat_stream;
mod gateway;
mod listener;
mod load;
mod replies;
mod sandbox;
mod signed;
mod site;
mod socket;

use std::{future::Future, io, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::Response,
    routing::{get, post},
};
use casement_host::{Host, Result, StoredVault};
use casement_plugins::Services;
use casement_protocol::ErrorCode;
use casement_store::Secrets;
use tokio::net::TcpListener;

use crate::auth::open_id;
pub use crate::{
    actions::openapi,
    auth::{ClaimRules, Credential, Issuer, Keyring, Roles, SignIn},
    sandbox::{PROBE_PATH, is_view_label},
    site::{Addresses, PROXY_LABEL},
};

const CONNECT_PATH: &str = "/connect";
const CLIENT_METADATA_PATH: &str = "/oauth/client.json";
pub const PUBLIC_KEYS_PATH: &str = "/.well-known/jwks.json";
pub const SOCKET_PATH: &str = "/adp/v2/chat/conn/";

/// What plugins need of this server in order to act for its users.
pub fn plugin_services(addresses: &Addresses, keyring: &Keyring, secrets: Secrets) -> Services {
    let (issuer, keyring) = (addresses.page_origin(), keyring.clone());
    Services {
        vault: Arc::new(StoredVault(secrets)),
        sign: Arc::new(move |user, plugin_id| keyring.assertion(&issuer, user, plugin_id)),
        redirect_url: addresses.url(CONNECT_PATH),
        client_metadata_url: Some(addresses.url(CLIENT_METADATA_PATH)).filter(|url| url.scheme() == "https"),
    }
}

/// Who may come in, besides those with a token from the [`Keyring`].
#[derive(Default)]
pub struct Access {
    pub credentials: Vec<Credential>,
    pub issuers: Vec<Issuer>,
    pub sign_in: Option<SignIn>,
}

pub struct Server {
    host: Arc<Host>,
    addresses: Addresses,
    keyring: Keyring,
    credentials: Vec<Credential>,
    issuers: Vec<Issuer>,
    provider: Option<open_id::Provider>,
    sandbox: sandbox::Sandbox,
    assets: assets::Assets,
    load: load::Load,
}

impl Server {
    pub async fn new(host: Arc<Host>, addresses: Addresses, keyring: Keyring, access: Access) -> Result<Arc<Self>> {
        let Access { credentials, issuers, sign_in } = access;
        let (provider, sandbox) = (sign_in.map(open_id::Provider::new), sandbox::Sandbox::open(host.store()).await?);
        Ok(Arc::new(Self {
            load: load::Load::new(host.limits()),
            host,
            addresses,
            keyring,
            credentials,
            issuers,
            provider,
            sandbox,
            assets: Default::default(),
        }))
    }

    /// Serves until `stop` resolves, then lets the host drain and shuts it down.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, stop: impl Future<Output = ()>) -> io::Result<()> {
        let stopping = tokio_util::sync::CancellationToken::new();
        let serving = tokio::spawn(listener::serve(self.clone(), self.routes(), listener, stopping.clone()));
        let until_drained = async {
            stop.await;
            stopping.cancel();
            self.host.drain().await;
        };
        tokio::select! {
            () = until_drained => {}
            () = self.keyring.follow() => {}
        }
        self.host.shutdown().await;
        // The last replies get a moment to leave. A client that never hangs up must not hold the process.
        tokio::time::timeout(Duration::from_secs(1), serving).await.map_or(Ok(()), |served| Ok(served?))
    }

    fn routes(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/", get(front_door).post(signed::handle))
            .route("/c/{conversation}", get(assets::chat_page))
            .route("/console", get(assets::console_page))
            .route(CONNECT_PATH, get(assets::connect_page))
            .route(CLIENT_METADATA_PATH, get(client_metadata))
            .route("/embed.js", get(assets::shared_file))
            .route("/static/{*file}", get(assets::shared_file))
            .route("/sandbox/proxy/{ticket}", get(sandbox::opaque_proxy))
            .route("/sandbox/view/{ticket}", get(sandbox::opaque_view))
            .route("/api/{action}", post(api::handle))
            .route("/audit/export", post(api::export_audit))
            .route("/adp/v2/chat", post(chat_stream::handle))
            .merge(socket::routes(self))
            .route("/openapi.json", get(async || replies::json(StatusCode::OK, &openapi())))
            .route("/auth/methods", get(open_id::methods))
            .route("/auth/login", get(open_id::login))
            .route("/auth/callback", get(open_id::callback))
            .route(PUBLIC_KEYS_PATH, get(public_keys))
            .route("/metrics", get(api::metrics))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .with_state(self.clone())
    }
}

/// An SDK that was told to use GET must get an error that it can read, and not the chat page.
async fn front_door(server: State<Arc<Server>>, headers: HeaderMap) -> Response {
    if headers.contains_key("x-tc-action") {
        return signed::refusal(ErrorCode::InvalidParameter.because("Send actions with POST and a JSON body."));
    }
    assets::chat_page(server, headers).await
}

async fn public_keys(State(server): State<Arc<Server>>) -> Response {
    replies::json(StatusCode::OK, &server.keyring.public_keys())
}

async fn client_metadata(State(server): State<Arc<Server>>) -> Response {
    let [own, redirect] = [CLIENT_METADATA_PATH, CONNECT_PATH].map(|path| server.addresses.url(path));
    replies::json(StatusCode::OK, &casement_plugins::client_metadata(&own, &redirect))
}

async fn readiness(State(server): State<Arc<Server>>) -> (StatusCode, String) {
    match server.host.unreadiness().await {
        None => (StatusCode::OK, "ready\n".into()),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}
