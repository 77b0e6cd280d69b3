//! One turn as server-sent events.

use std::{collections::HashSet, convert::Infallible, sync::Arc};

use axum::{
    body::Bytes,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use casement_host::{Link, Result};
use casement_protocol::*;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use serde::{Deserialize, de::IgnoredAny};
use tokio::sync::mpsc;

use crate::{
    Server,
    auth::{Session, Who, check_named_user},
    replies,
};

/// What is read before the request is known to be a chat request or a resumption.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Preamble {
    #[serde(default)]
    pub request_id: String,
    after_seq: Option<i64>,
    contents: Option<IgnoredAny>,
}

/// The events of some records, until all of those have completed.
struct Following {
    link: Arc<Link>,
    /// Resolves when the caller's token expires or is revoked.
    lapse: BoxFuture<'static, Error>,
    events: mpsc::Receiver<Arc<Event>>,
    /// Every record's events pass while a resumed stream catches up.
    backlog: usize,
    records: HashSet<RecordId>,
    running: HashSet<RecordId>,
}

pub(crate) async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    // A character that JSON escapes takes up to six bytes.
    let limit = server.host.limits().message_bytes.saturating_mul(6).saturating_add(64 * 1024);
    let body = match replies::read_body(body, limit, "message_bytes").await {
        Ok(body) => body,
        Err(error) => return refusal(ChatError::new(error, "")),
    };
    let Preamble { request_id, after_seq, contents } = replies::parse(&body).unwrap_or_default();
    if after_seq.is_some() && contents.is_some() {
        let error = ErrorCode::InvalidParameter
            .because("Send `Contents` to start a turn or `AfterSeq` to resume one, not both.");
        return refusal(ChatError::new(error, &request_id));
    }
    let session = match authenticate(&server, &parts.headers, &body).await {
        Ok(Some(session)) => session,
        Ok(None) => {
            let message = "No `[[credentials]]` entry has that `app_key`.".into();
            return refusal(ChatError { code: ChatError::BAD_APP_KEY, message, request_id });
        }
        Err(error) => return refusal(ChatError::new(error, &request_id)),
    };
    let host = server.host.clone();
    match host.detach(begin(server, session, body, after_seq.is_some())).await {
        Ok(following) => respond(stream::unfold(following, Following::next)),
        Err(error) => refusal(ChatError::new(error, &request_id)),
    }
}

/// `None` means an `AppKey` that is not ours, for which ADP has a code of its own.
async fn authenticate(server: &Server, headers: &HeaderMap, body: &[u8]) -> Result<Option<Session>> {
    if headers.contains_key(header::AUTHORIZATION) {
        let session = server.bearer(headers).await?;
        return check_named_user(&session.caller, body).map(|()| Some(session));
    }
    let who: Who = replies::parse(body)?;
    let missing = || ErrorCode::InvalidAuthorization.because("Send a bearer token, or `AppKey` and `UserId`.");
    let key = who.app_key().ok_or_else(missing)?;
    let Some(credential) = server.credentials.iter().find(|credential| credential.has_app_key(key)) else {
        return Ok(None);
    };
    let caller = credential.caller(&who)?;
    caller.user()?;
    Ok(Some(Session { caller, proof: None }))
}

async fn begin(
    server: Arc<Server>,
    Session { caller, proof }: Session,
    body: Bytes,
    resuming: bool,
) -> Result<Following> {
    let (link, events) = Link::new();
    let records = match resuming {
        true => server.host.resume(&caller, &link, replies::parse(&body)?).await?,
        false => vec![server.host.start_turn(&caller, &link, replies::parse(&body)?).await?],
    };
    let running: HashSet<_> = records.iter().map(|record| record.record_id.clone()).collect();
    let records = records.into_iter().filter_map(|record| record.related_record_id).chain(running.clone()).collect();
    let lapse = match proof {
        Some(proof) => async move { server.keyring.lapse(&proof).await }.boxed(),
        None => std::future::pending().boxed(),
    };
    Ok(Following { lapse, backlog: if resuming { events.len() } else { 0 }, link, events, records, running })
}

impl Following {
    async fn next(mut self) -> Option<(Arc<Event>, Self)> {
        while self.backlog > 0 || !self.running.is_empty() {
            let received = tokio::select! {
                biased;
                why = &mut self.lapse => Err(why),
                event = self.events.recv() => Ok(event?),
                // What was queued before the link was cut off is still good, so the stream ends where the gap begins.
                () = self.link.closed.cancelled() => {
                    Err(ErrorCode::RequestLimitExceeded.because("This stream fell too far behind. Resume it with `AfterSeq`."))
                }
            };
            let event = match received {
                Ok(event) => event,
                Err(why) => {
                    (self.backlog, self.running) = Default::default();
                    return Some((Arc::new(EventBody::Error { error: ChatError::new(why, "") }.into()), self));
                }
            };
            let wanted = self.backlog > 0 || event.record_id().is_none_or(|id| self.records.contains(id));
            self.backlog = self.backlog.saturating_sub(1);
            if let EventBody::ResponseCompleted { response } = &event.body {
                self.running.remove(&response.record_id);
            }
            if wanted {
                return Some((event, self));
            }
        }
        None
    }
}

/// ADP's clients read a refusal from the stream, so it comes with status 200 like any other event.
fn refusal(error: ChatError) -> Response {
    respond(stream::iter([Arc::new(EventBody::Error { error }.into())]))
}

fn respond(events: impl futures::Stream<Item = Arc<Event>> + Send + 'static) -> Response {
    let frames = events
        .map(|event| sse::Event::default().event(event.body.name()).json_data(&*event).expect("events are plain data"));
    let frames = frames.chain(stream::iter([sse::Event::default().event("done").data("[DONE]")]));
    // Tells nginx to pass events on as they come.
    (
        StatusCode::OK,
        [("x-accel-buffering", "no")],
        Sse::new(frames.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()),
    )
        .into_response()
}
