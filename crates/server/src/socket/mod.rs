//! Socket.IO: chat requests, events, and actions with acknowledgements.

mod packet;

use std::{sync::Arc, time::Duration};

use axum::{Router, body::Bytes};
use casement_host::{Link, Result};
use casement_protocol::*;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use socketioxide::{
    SendError, SocketError, SocketIo,
    extract::{AckSender, SocketRef, TryData},
    handler::ConnectHandler,
};
use tokio::sync::{Mutex, mpsc};

use self::packet::Packet;
use crate::{Server, actions::Context, chat_stream::Preamble, replies, site::Site};

const PATH: &str = "/adp/v2/chat/conn/";

/// Packets that may wait for one client. Events queue in its link, which bounds them; this is room for replies.
const PACKETS: usize = 2048;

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

pub(crate) fn routes(server: &Arc<Server>) -> Router<Arc<Server>> {
    let limit = replies::body_limit(server.host.limits());
    let (service, io) = SocketIo::builder()
        .req_path(PATH)
        .max_buffer_size(PACKETS)
        .max_payload(limit as u64)
        .ws_max_message_size(limit)
        .ws_max_frame_size(limit)
        .connect_timeout(Duration::from_secs(10))
        .build_svc();
    let server = server.clone();
    let authenticate = async move |socket: SocketRef, TryData(auth): TryData<Auth>| {
        let missing = |_| ErrorCode::InvalidAuthorization.because("Connect with `auth: {token}`.");
        let session = server.open_socket(&auth.map_err(missing)?.token).await?;
        attach(&socket, Context { server, session, site: Site::take(&mut socket.req_parts().extensions.clone()) });
        Result::Ok(())
    };
    io.ns("/", start.with(authenticate));
    Router::new().route_service(PATH, service)
}

/// What a socket holds between its authentication and its start.
#[derive(Clone)]
struct Attached {
    context: Context,
    events: Arc<Mutex<mpsc::Receiver<Arc<Event>>>>,
}

/// Handlers are set before the client hears that it is connected, so that its first event is never dropped.
fn attach(socket: &SocketRef, mut context: Context) {
    let (link, events) = Link::new();
    context.session.caller.link = Some(link.clone());
    socket.extensions.insert(Attached { context: context.clone(), events: Arc::new(events.into()) });
    socket.on_disconnect(async move || link.closed.cancel());
    socket.extensions.insert(packet::Line::default());
    socket.on_fallback(async move |ack: AckSender, packet: Packet| {
        let reply = packet.in_turn(async |name, body| receive(context, name, body).await).await;
        let reply = reply.unwrap_or_else(|error| replies::to_json(&Failure { error }));
        let _ = ack.send(serde_json::from_slice::<&RawValue>(&reply).expect("a reply is JSON"));
    });
}

async fn receive(context: Context, name: &str, body: Bytes) -> Result<Vec<u8>> {
    context.server.check_session(&context.session)?;
    let link = context.caller().link.clone().expect("a socket's caller has its link");
    let host = context.server.host.clone();
    let (request_id, outcome) = match name {
        "request" => {
            let preamble = replies::parse::<Value>(&body)
                .ok()
                .and_then(|mut body| Preamble::deserialize(body.get_mut("Request")?.take()).ok());
            let start = async {
                host.start_turn(context.caller(), &link, replies::parse::<ChatEnvelope>(&body)?.request).await
            };
            (preamble.unwrap_or_default().request_id, start.await.map(drop))
        }
        "stop_generation" => {
            let stop = async {
                host.stop_generation(context.caller(), replies::parse::<StopEnvelope>(&body)?.stop_generation).await
            };
            (String::new(), stop.await.map(drop))
        }
        action => return context.run(action, body).await,
    };
    // ADP's clients ask for no acknowledgement, and learn of a refusal from an event.
    outcome.map(|()| replies::to_json(&Empty {})).inspect_err(|error| {
        link.send(Arc::new(EventBody::Error { error: ChatError::new(error.clone(), &request_id) }.into()));
    })
}

async fn start(socket: SocketRef) {
    let Some(Attached { context, events }) = socket.extensions.remove() else { return };
    let mut events = events.lock().await;
    let (Some(link), Some(proof)) = (&context.caller().link, &context.session.proof) else { return };
    let delivering = async {
        tokio::select! {
            biased;
            why = context.server.keyring.lapse(proof) => {
                let error = ChatError::new(why, "");
                let _ = socket.emit("error", &Event::from(EventBody::Error { error }));
            }
            () = forward(&socket, &mut events) => {}
            () = link.closed.cancelled() => {}
        }
        link.closed.cancel();
    };
    tokio::join!(context.server.host.attend(context.caller(), link), delivering);
    // A client that is told to go stays away. One whose connection just drops comes back after a restart.
    if !context.server.host.is_closing() {
        let _ = socket.disconnect();
    }
}

async fn forward(socket: &SocketRef, events: &mut mpsc::Receiver<Arc<Event>>) {
    while let Some(event) = events.recv().await {
        loop {
            match socket.emit(event.body.name(), &*event) {
                Ok(()) => break,
                Err(SendError::Socket(SocketError::InternalChannelFull)) => {
                    tokio::time::sleep(Duration::from_millis(10)).await
                }
                Err(_) => return,
            }
        }
    }
}
