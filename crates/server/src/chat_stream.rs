//! One turn as server-sent events.

use std::{collections::HashSet, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use casement_host::{Backlog, Link, RequestId, Result};
use casement_protocol::*;
use futures::{FutureExt, Stream, StreamExt, future::BoxFuture, stream};
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Server,
    auth::{Session, Who, check_named_user},
    body::BodyLimit,
    load::{Admission, Kind, SMALL, Share, until_written},
    replies,
};

const BEHIND: &str = "This stream has missed events, as happens past `limits.backlog_events` or `limits.backlog_bytes`. \
    Resume it with `AfterSeq`.";

/// Proxies close a stream that is silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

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
    deletion: BoxFuture<'static, Error>,
    events: Backlog,
    /// Every record's events pass while a resumed stream catches up.
    backlog: usize,
    records: HashSet<RecordId>,
    running: HashSet<RecordId>,
    /// A stream is one of its user's requests until it ends.
    admission: Admission,
}

pub(crate) async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    // A bad token is reported only once the body has given the request's id.
    let bearer = match parts.headers.contains_key(header::AUTHORIZATION) {
        true => Some(server.bearer(&parts.headers).await),
        false => None,
    };
    let mut arriving = match &bearer {
        Some(Ok(session)) => server.load.of(&session.caller).hold(Kind::Received),
        _ => server.load.anonymous().hold(Kind::Received),
    };
    let body = match BodyLimit::of_chat(server.host.limits()).read(body, &mut arriving).await {
        Ok(body) => body,
        Err(error) => return refusal(ChatError::new(error, "")),
    };
    drop(arriving);
    let Preamble { mut request_id, after_seq, contents } = replies::parse(&body).unwrap_or_default();
    RequestId::reconcile(&mut request_id);
    if after_seq.is_some() && contents.is_some() {
        let error = ErrorCode::InvalidParameter
            .because("Send `Contents` to start a turn or `AfterSeq` to resume one, not both.");
        return refusal(ChatError::new(error, &request_id));
    }
    let session = match authenticate(&server, bearer, &body) {
        Ok(Some(session)) => session,
        Ok(None) => {
            let message = "No `[[credentials]]` entry has that `app_key`.".into();
            return refusal(ChatError { code: ChatError::BAD_APP_KEY, message, request_id });
        }
        Err(error) => return refusal(ChatError::new(error, &request_id)),
    };
    let host = server.host.clone();
    match host.detach(begin(server, session, body, after_seq.is_some())).await {
        Ok(following) => {
            let share = following.admission.share().clone();
            respond(stream::unfold(following, Following::next).then(move |event| counted(share.clone(), event)))
        }
        Err(error) => refusal(ChatError::new(error, &request_id)),
    }
}

/// `None` means an `AppKey` that is not ours, for which ADP has a code of its own.
fn authenticate(server: &Server, bearer: Option<Result<Session>>, body: &[u8]) -> Result<Option<Session>> {
    if let Some(session) = bearer.transpose()? {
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
    let admission = server.load.of(&caller).admit(body.len())?;
    let (link, events) = admission.share().link();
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
    Ok(Following {
        lapse,
        deletion: link.deletion().boxed(),
        backlog: if resuming { events.count() } else { 0 },
        link,
        events,
        records,
        running,
        admission,
    })
}

impl Following {
    async fn next(mut self) -> Option<(Arc<Event>, Self)> {
        while self.backlog > 0 || !self.running.is_empty() {
            let received = tokio::select! {
                biased;
                why = &mut self.lapse => Err(why),
                event = self.events.recv() => Ok(event?),
                why = &mut self.deletion => Err(why),
                // What was queued before the link was cut off is still good, so the stream ends where the gap begins.
                () = self.link.closed.cancelled() => {
                    Err(ErrorCode::RequestLimitExceeded.because(BEHIND))
                }
            };
            let event = match received {
                Ok(event) => event,
                Err(why) => {
                    (self.backlog, self.running) = Default::default();
                    return Some((Arc::new(EventBody::Error { error: ChatError::new(why, "") }.into()), self));
                }
            };
            let wanted = self.backlog > 0 || event.body.record_id().is_none_or(|id| self.records.contains(id));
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
    respond(stream::iter([frame(&EventBody::Error { error }.into()).into()]))
}

/// JSON as we write it has no line break, so it is one line of data.
fn frame(event: &Event) -> Vec<u8> {
    let mut frame = format!("event: {}\ndata: ", event.body.name()).into_bytes();
    serde_json::to_writer(&mut frame, event).expect("events are plain data");
    frame.extend(b"\n\n");
    frame
}

async fn counted(share: Arc<Share>, event: Arc<Event>) -> Bytes {
    if event.size() <= SMALL {
        return frame(&event).into();
    }
    let (frame, mut hold) = (share.copy(event, frame).await, share.hold(Kind::Unread));
    hold.add(frame.len());
    until_written(frame, hold)
}

fn respond(frames: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let frames = frames.chain(stream::iter([Bytes::from("event: done\ndata: [DONE]\n\n")])).boxed();
    let frames = stream::unfold(frames, async |mut frames| {
        let frame = tokio::time::timeout(KEEP_ALIVE, frames.next()).await.unwrap_or_else(|_| Some(":\n\n".into()))?;
        Some((Ok::<_, Infallible>(frame), frames))
    });
    // The last header tells nginx to pass events on as they come.
    let headers = [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (StatusCode::OK, headers, Body::from_stream(frames)).into_response()
}
