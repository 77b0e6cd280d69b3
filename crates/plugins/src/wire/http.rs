//! Streamable HTTP: a POST per message, answered as JSON or as an event stream.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use casement_apps::net;
use casement_apps::net::sse::{Parser, Resume};
use futures::FutureExt;
use futures::future::{AbortHandle, BoxFuture, abortable, ready};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::{Client, Response, redirect};
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::inbox::{Delivered, Inbox};
use super::{Line, MODERN, headers, request, status};
use crate::error::Fault;
use crate::placeholders::Placeholder;
use crate::slot::Backoff;
use crate::spec::origin;

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const EVENT_STREAM: &str = "text/event-stream";
const ERROR_BODY: usize = 64 << 10;
/// The deadline for what nobody waits on: a goodbye, a notification, the end of an answered stream.
const ASIDE: Duration = Duration::from_secs(2);
const RESUME_DELAY: Duration = Duration::from_millis(500);

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
    /// The templates of those that are filled anew for each request.
    fresh_headers: BTreeMap<String, String>,
    inbox: Inbox,
    open: Mutex<HashMap<RequestId, AbortHandle>>,
    initialized: Notify,
}

impl Endpoint {
    pub fn open(url: &Url, headers: &BTreeMap<String, String>, inbox: Inbox) -> Result<Arc<Self>, Fault> {
        let expires = |template: &str| Placeholder::all_in(template).any(|used| used == Placeholder::Assertion);
        let (fresh_headers, lasting) = headers.clone().into_iter().partition(|(_, template)| expires(template));
        let endpoint = Arc::new(Self {
            client: inbox.line.context.http.get_or_init(|| client(url)).clone()?,
            url: url.clone(),
            headers: inbox.line.account.headers(&lasting),
            fresh_headers,
            inbox,
            open: Mutex::default(),
            initialized: Notify::new(),
        });
        let _ = endpoint.line().heard.set(Instant::now());
        endpoint.line().spawn(endpoint.clone().keep_session());
        Ok(endpoint)
    }

    fn line(&self) -> &Line {
        &self.inbox.line
    }

    pub fn send(self: &Arc<Self>, message: ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Fault>> {
        let endpoint = self.clone();
        let is_modern = self.line().version.get() == Some(&MODERN);
        let mut post = self.request(Method::POST);
        *post.body_mut() = Some(request::encode(&message).into());
        let sent = match message {
            JsonRpcMessage::Request(sent) => sent,
            JsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    let open = cancelled.params.request_id.as_ref().and_then(|id| self.open.lock().remove(id));
                    open.inspect(|open| open.abort());
                    // Closing the response is the cancellation.
                    if is_modern {
                        return ready(Ok(())).boxed();
                    }
                }
                let is_initialized = matches!(sent.notification, ClientNotification::InitializedNotification(_));
                return async move { endpoint.tell(post, is_initialized).await }.boxed();
            }
            // A person may have typed this answer, so it gets longer than an aside.
            _ => {
                let limit = self.line().context.timing.connect;
                return async move { endpoint.post_within(limit, post).await }.boxed();
            }
        };
        let purpose = match sent.request {
            ClientRequest::DiscoverRequest(_) => Purpose::Discover,
            ClientRequest::InitializeRequest(_) => Purpose::Initialize,
            _ => Purpose::Work,
        };
        if is_modern || purpose == Purpose::Discover {
            post.headers_mut().insert(VERSION, MODERN.as_str().parse().expect("a date is a valid header"));
            headers::add_routing(post.headers_mut(), &sent.request, &self.line().catalog);
        }
        let id = sent.id.clone();
        let (exchange, abort) = abortable(async move {
            let outcome = endpoint.ask(post, &id, purpose).await;
            endpoint.open.lock().remove(&id);
            outcome
        });
        self.open.lock().insert(sent.id, abort);
        exchange.map(|outcome| outcome.unwrap_or(Ok(()))).boxed()
    }

    fn request(&self, method: Method) -> reqwest::Request {
        let mut headers = self.headers.clone();
        let account = &self.line().account;
        if !self.fresh_headers.is_empty() {
            headers.extend(account.headers(&self.fresh_headers));
        }
        headers.extend(account.token().map(|token| (AUTHORIZATION, token.header.clone())));
        let accept = if method == Method::GET { EVENT_STREAM } else { "application/json, text/event-stream" };
        headers.insert(ACCEPT, HeaderValue::from_static(accept));
        if method == Method::POST {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        headers.extend(self.line().session.get().map(|session| (SESSION, session.clone())));
        headers.extend(self.line().version.get().and_then(|version| Some((VERSION, version.as_str().parse().ok()?))));
        // The builder turns a user and password in the URL into basic authentication.
        self.client.request(method, self.url.clone()).headers(headers).build().expect("the URL was validated")
    }

    async fn execute(&self, request: reqwest::Request, id: Option<&RequestId>) -> Result<Response, Fault> {
        let response = if self.line().account.uses_oauth() {
            Box::pin(self.transmit_with_token(request)).await?
        } else {
            let response = self.transmit(request).await?;
            if is_refusal(&response) {
                Box::pin(self.line().account.refused(response.status(), response.headers(), None, false)).await?;
            }
            response
        };
        self.accept(response, id).await
    }

    async fn transmit(&self, request: reqwest::Request) -> Result<Response, Fault> {
        self.client.execute(request).await.map_err(|error| self.network_fault(error))
    }

    /// Sends a request once more if its token was refused and could be renewed: a refused request has not run.
    async fn transmit_with_token(&self, request: reqwest::Request) -> Result<Response, Fault> {
        let account = &self.line().account;
        let mut token = account.usable_token().await?;
        let mut may_repeat = true;
        loop {
            let mut copy = request.try_clone().expect("the body is not a stream");
            copy.headers_mut().remove(AUTHORIZATION);
            copy.headers_mut().extend(token.as_ref().map(|token| (AUTHORIZATION, token.header.clone())));
            let response = self.transmit(copy).await?;
            if !is_refusal(&response) {
                return Ok(response);
            }
            let renewed = account.refused(response.status(), response.headers(), token.as_ref(), may_repeat).await?;
            if renewed.is_none() {
                return Ok(response);
            }
            (token, may_repeat) = (renewed, false);
        }
    }

    async fn accept(&self, response: Response, id: Option<&RequestId>) -> Result<Response, Fault> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = timeout(ASIDE, self.body(response, ERROR_BODY)).await.ok().and_then(Result::ok).unwrap_or_default();
        Err(status::fault(status, &String::from_utf8_lossy(&body), id, self.line()))
    }

    async fn post_within(&self, limit: Duration, post: reqwest::Request) -> Result<(), Fault> {
        timeout(limit, self.execute(post, None)).await.map_or(Ok(()), |sent| sent.map(drop))
    }

    /// Posts a notification.
    async fn tell(&self, post: reqwest::Request, is_initialized: bool) -> Result<(), Fault> {
        if !is_initialized {
            return self.post_within(ASIDE, post).await;
        }
        // A server that objects to the notification may still serve requests, and the next one will show it.
        let _ = self.execute(post, None).await;
        self.initialized.notify_one();
        Ok(())
    }

    async fn ask(&self, post: reqwest::Request, id: &RequestId, purpose: Purpose) -> Result<(), Fault> {
        let Err(fault) = self.exchange(post, id, purpose).await else { return Ok(()) };
        match (purpose, fault) {
            (_, fault @ (Fault::Unreachable { .. } | Fault::RetiredTransport)) => Err(fault),
            (_, fault) if fault.is_about_credentials() => Err(fault),
            (Purpose::Initialize, Fault::Forgotten(_) | Fault::Status(_)) if self.is_retired().await => {
                Err(Fault::RetiredTransport)
            }
            // Old servers refuse `server/discover` in every possible way.
            (Purpose::Discover, fault) | (_, fault @ Fault::Rpc { .. }) => {
                self.inbox.answer(None, Err(fault), Some(id)).await;
                Ok(())
            }
            (_, fault) => Err(fault),
        }
    }

    async fn exchange(&self, post: reqwest::Request, id: &RequestId, purpose: Purpose) -> Result<(), Fault> {
        let mut response = self.execute(post, Some(id)).await?;
        if purpose == Purpose::Initialize
            && let Some(session) = response.headers().get(SESSION)
        {
            self.line().session.get_or_init(|| session.clone());
        }
        if response.status() == StatusCode::ACCEPTED && purpose == Purpose::Work && self.line().has_session() {
            // The answer will come on the session's own stream.
            return Ok(());
        }
        if !is_event_stream(&response) {
            let body = self.body(response, self.line().context.limits.message_bytes()).await?;
            return match self.inbox.deliver(&body, Some(id)).await {
                Delivered::Awaited => Ok(()),
                _ => Err(Fault::Malformed("an HTTP response that holds no MCP answer".into())),
            };
        }
        let mut resume = Resume::default();
        loop {
            let cut = match self.read_events(&mut response, Some(id), &mut resume).await {
                Ok(true) => break,
                Ok(false) => Fault::Interrupted("its event stream ended".into()),
                Err(fault @ Fault::Interrupted(_)) => fault,
                Err(fault) => return Err(fault),
            };
            if resume.last_id.is_none() || !self.line().has_session() {
                return Err(cut);
            }
            sleep(resume.retry.unwrap_or(RESUME_DELAY)).await;
            // Whatever goes wrong now, the request has been received, and must not look refused.
            response = self.open_stream(&resume).await.map_err(|_| cut)?;
        }
        if purpose == Purpose::Work {
            // A connection returns to the pool only once its response has been read to the end.
            let _ = timeout(ASIDE, self.body(response, ERROR_BODY)).await;
        }
        Ok(())
    }

    /// Delivers events until the answer to `awaited` (true) or the end of the stream (false).
    async fn read_events(
        &self,
        response: &mut Response,
        awaited: Option<&RequestId>,
        resume: &mut Resume,
    ) -> Result<bool, Fault> {
        let mut parser = Parser::default();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.network_fault(error))? {
            let mut answered = false;
            for event in parser.feed(&chunk, self.line().context.limits.message_bytes(), resume)? {
                if event.name == b"endpoint" {
                    return Err(Fault::RetiredTransport);
                }
                answered |= self.inbox.deliver(&event.data, awaited).await == Delivered::Awaited;
            }
            if answered {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn body(&self, response: Response, limit: usize) -> Result<Bytes, Fault> {
        if response.content_length().is_some_and(|announced| announced > limit as u64) {
            return Err(Fault::TooLarge);
        }
        let body = net::body_within(response, limit).await.map_err(|error| self.network_fault(error))?;
        if body.len() > limit { Err(Fault::TooLarge) } else { Ok(body) }
    }

    async fn open_stream(&self, resume: &Resume) -> Result<Response, Fault> {
        let mut get = self.request(Method::GET);
        let response = match resume.last_id.as_deref().and_then(|id| HeaderValue::from_bytes(id).ok()) {
            Some(id) => {
                get.headers_mut().insert("last-event-id", id);
                self.execute(get, None).await?
            }
            // The session's stream is optional, so its refusal says nothing about the user's credentials.
            None => self.accept(self.transmit(get).await?, None).await?,
        };
        if is_event_stream(&response) { Ok(response) } else { Err(Fault::Malformed("no event stream".into())) }
    }

    /// The retired transport greets a GET with an `endpoint` event.
    async fn is_retired(&self) -> bool {
        let mut resume = Resume::default();
        let greeting = async { self.read_events(&mut self.open_stream(&resume).await?, None, &mut resume).await };
        matches!(timeout(ASIDE, greeting).await, Ok(Err(Fault::RetiredTransport)))
    }

    /// Listens on the session's stream until the line is closed, then ends the session.
    async fn keep_session(self: Arc<Self>) {
        let line = self.line();
        line.close.run_until_cancelled(self.listen()).await;
        line.close.cancelled().await;
        self.open.lock().drain().for_each(|(_, open)| open.abort());
        if line.has_session() {
            let _ = timeout(ASIDE, self.client.execute(self.request(Method::DELETE))).await;
        }
    }

    async fn listen(&self) {
        self.initialized.notified().await;
        let mut backoff = Backoff::default();
        let mut has_worked = false;
        while self.line().has_session() {
            let since = Instant::now();
            // Listing again replaces resuming, which also steps over an event that was too large.
            let mut resume = Resume::default();
            match self.open_stream(&resume).await {
                Ok(mut response) => {
                    if std::mem::replace(&mut has_worked, true) {
                        self.inbox.may_have_missed_changes();
                    }
                    let _ = self.read_events(&mut response, None, &mut resume).await;
                }
                Err(fault @ Fault::Unreachable { .. }) => return self.line().lose(fault),
                Err(Fault::Interrupted(_)) => {}
                // The stream is optional, and a server without one answers 405, 404 or 400.
                Err(_) if !has_worked => return,
                // A request will tell whether the session is really gone.
                Err(_) => self.inbox.may_have_missed_changes(),
            }
            sleep(backoff.after(since.elapsed()).max(resume.retry.unwrap_or_default())).await;
        }
    }

    fn network_fault(&self, error: reqwest::Error) -> Fault {
        let error = error.without_url();
        let cause = net::root_cause(&error);
        if error.is_connect() {
            Fault::Unreachable { url: origin(&self.url), cause }
        } else {
            Fault::Interrupted(cause)
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Discover,
    Initialize,
    Work,
}

fn is_refusal(response: &Response) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn is_event_stream(response: &Response) -> bool {
    let start = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().get(..EVENT_STREAM.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}

fn client(url: &Url) -> Result<Client, Fault> {
    let home = url.origin();
    // Python servers redirect /mcp to /mcp/. Any other origin would be handed the configured headers.
    let redirects = redirect::Policy::custom(move |attempt| {
        let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let follows = keeps_body && attempt.url().origin() == home && attempt.previous().len() < 5;
        if follows { attempt.follow() } else { attempt.stop() }
    });
    let builder = net::client_for(url)
        .redirect(redirects)
        .referer(false)
        .connect_timeout(Duration::from_secs(10))
        // Node and uvicorn close idle connections at 5 s, and a call that meets that cannot be repeated.
        .pool_idle_timeout(Duration::from_secs(4));
    builder.build().map_err(|error| Fault::Start(format!("no HTTP client could be made: {}.", error.without_url())))
}
