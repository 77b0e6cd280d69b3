//! An event from a client, with its payload as it was sent, its place in line, and the means to answer it.

use std::sync::Arc;

use axum::body::Bytes;
use casement_host::{Link, RequestId, Result};
use casement_protocol::{ChatError, Error, ErrorCode, EventBody, Failure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use socketioxide::{
    adapter::LocalAdapter,
    extract::AckSender,
    handler::{FromMessage, FromMessageParts, Value},
    socket::Socket,
};
use tokio::sync::oneshot;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::session::Session;
use crate::{
    chat_stream::Preamble,
    load::{Admission, Share},
    replies,
};

/// Each of these replaces what an earlier one did, so they run in the order in which they arrived.
const ORDERED: [&str; 7] =
    ["request", "stop_generation", "Subscribe", "Unsubscribe", "OfferViewTools", "SaveViewState", "UpdateModelContext"];

/// What the packets of a socket that has signed in have in common.
pub(super) struct Line {
    pub session: Arc<Session>,
    pub share: Arc<Share>,
    pub link: Arc<Link>,
    /// The end of the last ordered event.
    pub last: Mutex<Option<oneshot::Receiver<()>>>,
}

pub(super) struct Packet {
    body: Bytes,
    admission: Admission,
    answer: Answer,
    after: Option<oneshot::Receiver<()>>,
    done: oneshot::Sender<()>,
}

struct Answer {
    name: String,
    request_id: String,
    line: Arc<Line>,
    ack: Option<AckSender>,
    /// A node that drains moves only the sockets that wait for no answer.
    _open: TaskTrackerToken,
}

/// Extractors run in arrival order, while each handler gets a task of its own. A packet that is refused here gets none.
impl FromMessage<LocalAdapter> for Packet {
    type Error = Error;

    fn from_message(socket: Arc<Socket>, mut value: Value, ack_id: Option<i64>) -> Result<Self> {
        let line = socket.extensions.get::<Arc<Line>>();
        let line = line.ok_or_else(|| ErrorCode::InvalidAuthorization.because("The socket has not signed in."))?;
        let Ok(ack) = AckSender::from_message_parts(&socket, &mut value, &ack_id);
        let items: Vec<&RawValue> = value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let name: String = items.first().and_then(|name| serde_json::from_str(name.get()).ok()).unwrap_or_default();
        let body = items.get(1).map(|body| body.get()).filter(|&body| body != "null").unwrap_or_default();
        let request_id = if name == "request" { request_id(body) } else { String::new() };
        let answer = Answer { _open: line.link.requests.token(), name, request_id, line, ack: ack_id.map(|_| ack) };
        let admission = match answer.line.share.admit(body.len()) {
            Ok(admission) => admission,
            Err(why) => {
                answer.send(Err(why.clone()));
                return Err(why);
            }
        };
        let (done, ended) = oneshot::channel();
        let after = ORDERED.contains(&&*answer.name).then(|| answer.line.last.lock().replace(ended)).flatten();
        Ok(Self { body: Bytes::copy_from_slice(body.as_bytes()), admission, answer, after, done })
    }
}

fn request_id(body: &str) -> String {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Envelope {
        request: Preamble,
    }
    replies::parse::<Envelope>(body.as_bytes()).unwrap_or_default().request.request_id
}

impl Packet {
    pub async fn in_turn(self, work: impl AsyncFnOnce(&str, Bytes, Admission) -> Result<Vec<u8>>) {
        if let Some(after) = self.after {
            let _ = after.await;
        }
        let id = RequestId::parse(&self.answer.request_id).unwrap_or_else(RequestId::generate);
        let reply = id.scope(work(&self.answer.name, self.body, self.admission)).await;
        drop(self.done);
        self.answer.send(reply);
    }
}

impl Answer {
    fn send(self, reply: Result<Vec<u8>>) {
        let Line { session, share, link, .. } = &*self.line;
        // ADP's clients ask for no acknowledgement, and learn of a refusal from an event.
        if let (Err(error), "request" | "stop_generation") = (&reply, &*self.name) {
            link.send(Arc::new(EventBody::Error { error: ChatError::new(error.clone(), &self.request_id) }.into()));
        }
        let Some(ack) = self.ack else { return };
        let reply = reply.and_then(|reply| share.check_reply(reply.len()).map(|()| reply));
        let reply = reply.unwrap_or_else(|error| replies::to_json(&Failure { error }));
        session.queue(reply.len());
        // Without its acknowledgement a client would wait for ever.
        if ack.send(serde_json::from_slice::<&RawValue>(&reply).expect("a reply is JSON")).is_err() {
            session.hang_up();
        }
    }
}
