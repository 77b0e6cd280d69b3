//! Engine.IO's requests, each tied to its [`Session`] before socketioxide sees it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::{
    Router,
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::{Method, StatusCode, header, request::Parts, response},
    response::{IntoResponse, Response},
};
use casement_host::Result;
use casement_protocol::{Error, ErrorCode};
use hyper::{service::Service, upgrade::OnUpgrade};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use parking_lot::Mutex;
use serde::Deserialize;
use socketioxide::service::SocketIoService;
use tungstenite::handshake::derive_accept_key;

use super::{session::Session, websocket::Metered};
use crate::{
    Server,
    body::BodyLimit,
    load::{Kind, SMALL, until_written},
    site::Site,
};

const SEPARATOR: u8 = 0x1e;
const CLOSE: &str = "1";

/// The sessions that began by polling, by their ids.
pub(super) type Sessions = Mutex<HashMap<String, Weak<Session>>>;

pub(super) struct Transports {
    pub server: Arc<Server>,
    pub engine: SocketIoService<TowerToHyperService<Router>>,
    pub sessions: Arc<Sessions>,
}

impl Transports {
    pub async fn handle(&self, request: Request) -> Result<Response> {
        let (mut sent, body) = request.into_parts();
        let limit = BodyLimit::of_actions(self.server.host.limits());
        let is_websocket = parameter(&sent, "transport") == Some("websocket");
        let session = match parameter(&sent, "sid") {
            Some(sid) => self.sessions.lock().get(sid).and_then(Weak::upgrade),
            None if is_websocket => Some(Session::new(limit, None)),
            None => Some(Session::new(limit, Some(self.server.load.anonymous().take(Kind::Received, SMALL)?))),
        };
        let session = session.ok_or_else(ended)?;
        // socketioxide keeps a session's first request, so it is given no more than it needs.
        let mut request = Request::new(());
        let query = ["EIO", "transport", "sid"].map(|name| Some(format!("{name}={}", parameter(&sent, name)?)));
        let uri = format!("{}?{}", super::PATH, query.into_iter().flatten().collect::<Vec<_>>().join("&"));
        (*request.method_mut(), *request.uri_mut()) = (sent.method.clone(), uri.parse().map_err(|_| ended())?);
        request.extensions_mut().insert((session.clone(), Site::take(&mut sent.extensions)));
        if session.ended.is_cancelled() {
            // socketioxide would otherwise keep it until a heartbeat is missed.
            *request.method_mut() = Method::POST;
            return self.ask(request.map(|()| CLOSE.into())).await.and(Err(ended()));
        }
        match sent.method {
            _ if is_websocket => self.upgrade(sent, request, session),
            Method::POST => self.post(request, body, limit, &session).await,
            _ if parameter(&sent, "sid").is_some() => self.poll(request, session).await,
            _ => self.open(request, &session).await,
        }
    }

    fn upgrade(&self, mut sent: Parts, request: Request<()>, session: Arc<Session>) -> Result<Response> {
        let (upgrade, key) = (sent.extensions.remove::<OnUpgrade>(), sent.headers.get(header::SEC_WEBSOCKET_KEY));
        let (upgrade, key) = upgrade.zip(key).ok_or_else(|| {
            ErrorCode::InvalidParameter.because("This is no WebSocket upgrade. Check that proxies pass upgrades on.")
        })?;
        let engine = self.engine.clone();
        tokio::spawn(async move {
            if let Ok(upgraded) = upgrade.await {
                // Boxed, since the library's tasks keep room for several copies of it.
                let stream = Box::new(Metered::new(TokioIo::new(upgraded), session));
                let _ = engine.call((stream, request)).await;
            }
        });
        let accept = [(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))];
        let upgrade = [(header::UPGRADE, "websocket"), (header::CONNECTION, "Upgrade")];
        Ok((StatusCode::SWITCHING_PROTOCOLS, upgrade, accept).into_response())
    }

    async fn open(&self, request: Request<()>, session: &Arc<Session>) -> Result<Response> {
        #[derive(Deserialize)]
        struct Opened {
            sid: String,
        }
        let (parts, packet) = self.ask(request.map(|()| Body::empty())).await?;
        if let Some(Ok(Opened { sid })) = packet.strip_prefix(b"0").map(serde_json::from_slice) {
            self.sessions.lock().insert(sid.clone(), Arc::downgrade(session));
            let _ = session.listed.set((Arc::downgrade(&self.sessions), sid));
        }
        Ok(Response::from_parts(parts, packet.into()))
    }

    async fn poll(&self, request: Request<()>, session: Arc<Session>) -> Result<Response> {
        struct Delivery(Arc<Session>, usize);
        impl Drop for Delivery {
            fn drop(&mut self) {
                self.0.wrote(self.1);
            }
        }
        let polling = session.ended.run_until_cancelled(self.ask(request.map(|()| Body::empty())));
        let (parts, packets) = polling.await.ok_or_else(ended)??;
        let delivery = Delivery(session, packets.len());
        Ok(Response::from_parts(parts, until_written(packets, delivery).into()))
    }

    async fn post(&self, request: Request<()>, body: Body, limit: BodyLimit, session: &Session) -> Result<Response> {
        let reading = async {
            let share = session.share();
            if share.is_none() {
                let size = body.size_hint().lower();
                session.expect(size, size, &mut None)?;
            }
            let mut hold = share.as_ref().unwrap_or(self.server.load.anonymous()).hold(Kind::Received);
            let packets = limit.read(body, &mut hold).await?;
            // They are all dispatched at once, with no pause in which the first could end.
            if memchr::memchr_iter(SEPARATOR, &packets).count() > super::packets(self.server.host.limits()) {
                let flood = "One post holds far more packets than `limits.user_requests`.";
                return Err(ErrorCode::RequestLimitExceeded.because(flood));
            }
            Ok(packets)
        };
        let packets = reading.await.inspect_err(|why| session.refuse(why.clone()))?;
        let (parts, answer) = self.ask(request.map(|()| packets.into())).await?;
        Ok(Response::from_parts(parts, answer.into()))
    }

    async fn ask(&self, request: Request) -> Result<(response::Parts, Bytes)> {
        let Ok(response) = self.engine.call(request).await;
        let (parts, body) = response.into_parts();
        Ok((parts, axum::body::to_bytes(Body::new(body), usize::MAX).await.map_err(|_| ended())?))
    }
}

fn parameter<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn ended() -> Error {
    ErrorCode::InvalidParameter.because("That Socket.IO session is unknown or has ended. Connect again.")
}
