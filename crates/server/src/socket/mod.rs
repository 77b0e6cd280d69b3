//! Socket.IO: chat requests, events, and actions with acknowledgements.

mod packet;
mod read_ahead;
mod session;
mod transport;
mod websocket;

use std::{sync::Arc, time::Duration};

use axum::{Router, body::Bytes, extract::Request, routing::any};
use casement_host::{Backlog, Limits, Result};
use casement_protocol::*;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use serde::Deserialize;
use socketioxide::{
    ParserConfig, SocketIo,
    extract::{SocketRef, TryData},
    handler::ConnectHandler,
};

use self::{
    packet::{Line, Packet},
    session::Session,
    transport::Transports,
};
use crate::{
    SOCKET_PATH as PATH, Server,
    actions::Context,
    body::BodyLimit,
    load::{Admission, SMALL},
    replies,
    site::Site,
};

/// Events stay in their backlog, shared between clients, while more than this many bytes are on their way out.
const WINDOW: usize = 64 * 1024;

/// How long a client has to read the last thing that it was told.
const FAREWELL: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Auth {
    token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ChatEnvelope {
    request: ChatRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StopEnvelope {
    stop_generation: StopGenerationRequest,
}

/// Packets that may wait for one client: a reply to each of its requests, and a window's worth of events.
fn packets(limits: &Limits) -> usize {
    limits.user_requests.min(1 << 20) + 4096
}

pub(crate) fn routes(server: &Arc<Server>) -> Router<Arc<Server>> {
    let limits = server.host.limits();
    let largest = BodyLimit::of_actions(limits).bytes;
    let (engine, io) = SocketIo::builder()
        .req_path(PATH)
        .max_buffer_size(packets(limits))
        .max_payload(largest as u64)
        .ws_read_buffer_size(256)
        .ws_max_message_size(largest)
        .ws_max_frame_size(largest)
        .with_parser(ParserConfig::common().max_incoming_binaries(16).max_incoming_binary_buf_size(SMALL))
        .connect_timeout(limits.client_patience())
        .build_with_inner_svc(TowerToHyperService::new(Router::new()));
    let transports = Arc::new(Transports { server: server.clone(), engine, sessions: Arc::default() });
    let server = server.clone();
    let authenticate = async move |socket: SocketRef, TryData(auth): TryData<Auth>| {
        let missing = |_| ErrorCode::InvalidAuthorization.because("Connect with `auth: {token}`.");
        let session = server.open_socket(&auth.map_err(missing)?.token).await?;
        let (transport, site): (Arc<Session>, Site) =
            socket.req_parts().extensions.get().cloned().expect("`Transports` made the request");
        attach(&socket, transport, Context { server, session, site })
    };
    io.ns("/", start.with(authenticate));
    let handle = async move |request: Request| transports.handle(request).await.unwrap_or_else(replies::failure);
    Router::new().route(PATH, any(handle))
}

/// What a socket holds between its authentication and its start.
struct Attached {
    context: Context,
    line: Arc<Line>,
    events: Backlog,
}

/// Handlers are set before the client hears that it is connected, so that its first event is never dropped.
fn attach(socket: &SocketRef, session: Arc<Session>, mut context: Context) -> Result<()> {
    let share = context.server.load.of(context.caller());
    session.sign_in(share.clone())?;
    let (link, events) = share.link();
    context.session.caller.link = Some(link.clone());
    let line = Arc::new(Line { session, share, link: link.clone(), last: Mutex::default() });
    socket.extensions.insert(line.clone());
    socket.extensions.insert(Arc::new(Attached { context: context.clone(), line, events }));
    socket.on_disconnect(async move || link.closed.cancel());
    socket.on_fallback(async move |packet: Packet| {
        packet.in_turn(async |name, body, admission| receive(context, name, body, admission).await).await;
    });
    Ok(())
}

async fn receive(context: Context, name: &str, body: Bytes, admission: Admission) -> Result<Vec<u8>> {
    context.server.check_session(&context.session)?;
    let (host, caller) = (&context.server.host, context.caller());
    match name {
        "request" => {
            let link = caller.link.as_ref().expect("a socket's caller has its link");
            host.start_turn(caller, link, replies::parse::<ChatEnvelope>(&body)?.request).await?;
        }
        "stop_generation" => {
            host.stop_generation(caller, replies::parse::<StopEnvelope>(&body)?.stop_generation).await?;
        }
        action => return context.run(action, body, admission).await,
    }
    Ok(replies::to_json(&Empty {}))
}

async fn start(socket: SocketRef) {
    let attached = socket.extensions.remove::<Arc<Attached>>().and_then(Arc::into_inner);
    let Some(Attached { context, line, mut events }) = attached else { return };
    let (Line { session, link, .. }, Some(proof)) = (&*line, &context.session.proof) else { return };
    let tell = |why| drop(socket.emit("error", &Event::from(EventBody::Error { error: ChatError::new(why, "") })));
    let delivering = async {
        tokio::select! {
            biased;
            why = context.server.keyring.lapse(proof) => {
                tell(why);
                // A client that is told to go stays away, which is right only when its token is no good.
                let _ = socket.clone().disconnect();
            }
            why = session.refusal() => tell(why),
            () = link.closed.cancelled() => {
                let _ = Box::pin(tokio::time::timeout(FAREWELL, session.caught_up(0))).await;
                session.hang_up();
            }
            () = session.ended.cancelled() => {}
            () = forward(&socket, &line, &mut events) => {}
        }
        link.closed.cancel();
    };
    // Boxed, so that an idle socket holds the room for each only once.
    tokio::join!(Box::pin(context.server.host.attend(context.caller(), link)), Box::pin(delivering));
    let session = Arc::downgrade(session);
    drop((socket, context, line, events));
    tokio::time::sleep(FAREWELL).await;
    session.upgrade().inspect(|session| session.hang_up());
}

async fn forward(socket: &SocketRef, Line { session, share, .. }: &Line, events: &mut Backlog) {
    while let Some(event) = events.recv().await {
        session.caught_up(WINDOW).await;
        let write = |event: &Event| serde_json::value::to_raw_value(event).expect("events are plain data");
        let json = if event.size() > SMALL { Box::pin(share.copy(event.clone(), write)).await } else { write(&event) };
        session.queue(json.get().len());
        if socket.emit(event.body.name(), &json).is_err() {
            return;
        }
    }
}
