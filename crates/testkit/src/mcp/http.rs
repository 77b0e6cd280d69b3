use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::serve::ListenerExt;
use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};

use super::oauth::fields;
use super::server::{MODERN, Server, Session, reply_for};

#[derive(Clone)]
struct Site {
    server: Arc<Server>,
    stop: watch::Receiver<()>,
}

impl Site {
    fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stop = self.stop.clone();
        async move { drop(stop.changed().await) }
    }

    fn stream(&self, events: impl Stream<Item = String> + Send + 'static) -> Response {
        let body = Body::from_stream(events.take_until(self.stopped()).map(Ok::<_, Infallible>));
        ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
    }
}

pub async fn serve(listener: TcpListener, server: Arc<Server>, stop: watch::Receiver<()>) {
    let site = Site { server, stop };
    let stopped = site.stopped();
    let app = Router::new()
        .route("/mcp", any(handle))
        .fallback(authorize)
        .layer(DefaultBodyLimit::disable())
        .with_state(site);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    axum::serve(listener, app).with_graceful_shutdown(stopped).await.expect("serving never fails");
}

fn as_json(headers: &HeaderMap) -> Value {
    headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect()
}

async fn authorize(State(Site { server, .. }): State<Site>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let encoded = if body.is_empty() { uri.query().unwrap_or_default().as_bytes() } else { &body };
    let params = serde_json::from_slice(&body).unwrap_or_else(|_| fields(encoded));
    let request = server.receive(json!({ "method": uri.path(), "params": params }), as_json(&headers));
    let spec = server.spec();
    let Some(settings) = spec.get("oauth") else { return StatusCode::NOT_FOUND.into_response() };
    let is_token = uri.path() == "/oauth/token";
    if let Some(status) = status(&settings["tokenStatus"]).filter(|_| is_token) {
        // Careless servers echo what they were sent.
        let error = json!({ "error": "temporarily_unavailable", "error_description": request["params"].to_string() });
        return (status, axum::Json(error)).into_response();
    }
    let response = server.authority.lock().serve(settings, uri.path(), &request);
    if let Some(delay) = settings["tokenDelayMs"].as_u64().filter(|_| is_token) {
        tokio::time::sleep(Duration::from_millis(delay)).await;
    }
    response
}

async fn handle(State(site): State<Site>, method: Method, headers: HeaderMap, body: Bytes) -> Response {
    let server = &site.server;
    let spec = server.spec();
    let message = serde_json::from_slice(&body).unwrap_or_else(|_| json!({ "method": method.as_str() }));
    let mut request = server.receive(message, as_json(&headers));
    match server.authority.lock().admit(&spec, &request) {
        Ok(account) => request["headers"]["account"] = account.into(),
        Err(refusal) => return *refusal,
    }

    if let Some(status) = status(&spec["status"]) {
        return (status, [(LOCATION, spec["location"].as_str().unwrap_or("/"))]).into_response();
    }
    if spec["retired"] == true {
        let greeting = stream::iter(["event: endpoint\ndata: /messages?sessionId=1\n\n".to_owned()]);
        return match method {
            Method::GET => site.stream(greeting.chain(stream::pending())),
            _ => (StatusCode::NOT_FOUND, "Cannot POST /mcp").into_response(),
        };
    }
    if request["method"] == "server/discover" && spec["revision"] != MODERN && reply_for(&spec, &request).is_null() {
        return refusal(StatusCode::BAD_REQUEST, "Bad Request: Unsupported protocol version");
    }

    let mut session = server.no_session.clone();
    let mut new_session = None;
    let named = request["headers"]["mcp-session-id"].as_str().unwrap_or_default();
    if spec["stateful"] == true && request["method"] == "initialize" {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = format!("{}-{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        session = Arc::default();
        server.sessions.lock().insert(id.clone(), session.clone());
        new_session = Some([("mcp-session-id", id)]);
    } else if spec["stateful"] == true {
        let Some(found) = server.sessions.lock().get(named).cloned() else {
            return refusal(status(&spec["forgottenStatus"]).unwrap_or(StatusCode::NOT_FOUND), "No valid session ID");
        };
        session = found;
    }

    match method {
        Method::DELETE => {
            server.sessions.lock().remove(named);
            StatusCode::OK.into_response()
        }
        Method::GET if request["headers"]["last-event-id"].is_string() => {
            site.stream(stream::iter(std::mem::take(&mut *server.held.lock())).map(event))
        }
        Method::GET if spec["stateful"] == true => {
            let (outbox, outgoing) = mpsc::unbounded_channel();
            server.listeners.lock().push((outbox, Value::Null));
            site.stream(events(outgoing))
        }
        Method::POST if request["method"].is_null() || request["id"].is_null() => StatusCode::ACCEPTED.into_response(),
        Method::POST => (new_session, respond(&site, &spec, request, session).await).into_response(),
        _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    }
}

async fn respond(site: &Site, spec: &Value, request: Value, session: Arc<Session>) -> Response {
    let reply = reply_for(spec, &request);
    let status = status(&reply["status"]).unwrap_or(StatusCode::OK);
    if let Some(text) = reply["endless"].as_str() {
        let mut response = site.stream(stream::repeat(text.to_owned()));
        if spec["sse"] != true {
            response.headers_mut().insert(CONTENT_TYPE, "application/json".parse().expect("a valid header"));
        }
        return response;
    }
    let must_stream = request["method"] == "subscriptions/listen"
        || ["ask", "elicit", "notify", "progress"].iter().any(|key| !reply[key].is_null());
    let resumes = reply["resume"] == true;
    let (outbox, mut outgoing) = mpsc::unbounded_channel();
    let server = site.server.clone();
    tokio::spawn(async move {
        if resumes {
            let answer = server.answer(&request, &reply, &session, &outbox).await;
            return server.held.lock().extend(answer);
        }
        tokio::select! {
            answer = server.answer(&request, &reply, &session, &outbox) => drop(answer.map(|answer| outbox.send(answer))),
            () = outbox.closed() => drop(server.receive(json!({ "method": "closed", "id": request["id"] }), json!({}))),
        }
    });
    if spec["sse"] == true || must_stream {
        let opening = resumes.then(|| "id: 1\nretry: 10\ndata:\n\n".to_owned());
        return site.stream(stream::iter(opening).chain(events(outgoing)));
    }
    let answer = tokio::select! {
        answer = outgoing.recv() => answer,
        () = site.stopped() => None,
    };
    let cut = || Body::from_stream(stream::iter([Err::<String, _>("the fixture left without answering")]));
    (status, [(CONTENT_TYPE, "application/json")], answer.map_or_else(cut, Body::from)).into_response()
}

fn events(mut outgoing: mpsc::UnboundedReceiver<String>) -> impl Stream<Item = String> {
    stream::poll_fn(move |context| outgoing.poll_recv(context)).map(event)
}

fn event(message: String) -> String {
    format!("event: message\ndata: {message}\n\n")
}

fn status(code: &Value) -> Option<StatusCode> {
    StatusCode::from_u16(code.as_u64()?.try_into().ok()?).ok()
}

/// As the TypeScript SDK words it.
fn refusal(status: StatusCode, message: &str) -> Response {
    let error = json!({ "jsonrpc": "2.0", "error": { "code": -32000, "message": message }, "id": null });
    (status, axum::Json(error)).into_response()
}
