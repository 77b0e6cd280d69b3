//! An event from a client, with its payload as it was sent and its place in line.

use std::{convert::Infallible, sync::Arc};

use axum::body::Bytes;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use socketioxide::{
    adapter::Adapter,
    handler::{FromMessage, Value},
    socket::Socket,
};
use tokio::sync::oneshot;

/// Each of these replaces what an earlier one did, so they run in the order in which they arrived.
const ORDERED: [&str; 7] =
    ["request", "stop_generation", "Subscribe", "Unsubscribe", "OfferViewTools", "SaveViewState", "UpdateModelContext"];

/// The end of a socket's last ordered event.
#[derive(Clone, Default)]
pub(super) struct Line(Arc<Mutex<Option<oneshot::Receiver<()>>>>);

pub(super) struct Packet {
    name: String,
    body: Bytes,
    after: Option<oneshot::Receiver<()>>,
    _done: oneshot::Sender<()>,
}

/// Extractors run in arrival order, while each handler gets a task of its own.
impl<A: Adapter> FromMessage<A> for Packet {
    type Error = Infallible;

    fn from_message(socket: Arc<Socket<A>>, value: Value, _: Option<i64>) -> Result<Self, Infallible> {
        let items: Vec<&RawValue> = value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let name: String = items.first().and_then(|name| serde_json::from_str(name.get()).ok()).unwrap_or_default();
        let body = items.get(1).map(|body| body.get()).filter(|&body| body != "null").unwrap_or_default();
        let (_done, ended) = oneshot::channel();
        let line = socket.extensions.get::<Line>().filter(|_| ORDERED.contains(&&*name));
        let after = line.and_then(|line| line.0.lock().replace(ended));
        Ok(Self { name, body: Bytes::copy_from_slice(body.as_bytes()), after, _done })
    }
}

impl Packet {
    pub async fn in_turn<T>(self, work: impl AsyncFnOnce(&str, Bytes) -> T) -> T {
        if let Some(after) = self.after {
            let _ = after.await;
        }
        work(&self.name, self.body).await
    }
}
