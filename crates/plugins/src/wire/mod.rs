//! The transport under rmcp.
//!
//! rmcp numbers requests, shakes hands and matches answers. Its own transports decode every result into typed
//! structures, which drops what they do not know, so this one passes a result through as an opaque string instead.

mod handshake;
mod headers;
mod http;
mod inbox;
mod process;
mod request;
mod status;
mod stdio;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomRequest, CustomResult, GetExtensions, JsonRpcMessage, PingRequest,
    ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerRequest, ServerResult,
};
use serde_json::Value;
use tokio::sync::{SetOnce, mpsc};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::headers::check_mirrored;
use self::inbox::{Inbox, Incoming};
pub(crate) use self::request::Request;
use crate::account::Account;
use crate::callers::Callers;
use crate::catalog::Catalog;
use crate::context::Context;
use crate::error::{Fault, HEADER_MISMATCH, METHOD_NOT_FOUND, UNSUPPORTED_VERSION};
use crate::spec::Transport;

/// The revision without `initialize` or sessions.
pub(crate) const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// The state of one connection that its transport and its users share.
pub(crate) struct Line {
    pub context: Arc<Context>,
    pub account: Arc<Account>,
    pub callers: Callers,
    catalog: Arc<Catalog>,
    /// Cancel this to end the process or the session.
    pub close: CancellationToken,
    tasks: TaskTracker,
    loss: OnceLock<Fault>,
    lost: CancellationToken,
    version: OnceLock<ProtocolVersion>,
    session: OnceLock<::http::HeaderValue>,
    probe_was_hasty: AtomicBool,
    /// When the server took up our first message.
    heard: SetOnce<Instant>,
}

impl Line {
    pub fn new(account: Arc<Account>, catalog: Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self {
            close: account.context.stop.child_token(),
            context: account.context.clone(),
            account,
            callers: Callers::default(),
            catalog,
            tasks: TaskTracker::new(),
            loss: OnceLock::new(),
            lost: CancellationToken::new(),
            version: OnceLock::new(),
            session: OnceLock::new(),
            probe_was_hasty: AtomicBool::new(false),
            heard: SetOnce::new(),
        })
    }

    /// Marks the connection as unfit for new requests. Open ones go on.
    pub fn lose(&self, fault: Fault) {
        self.loss.get_or_init(|| fault);
        self.lost.cancel();
    }

    pub fn loss(&self) -> Option<Fault> {
        self.loss.get().cloned()
    }

    pub async fn lost(&self) -> Fault {
        self.lost.cancelled().await;
        self.loss().expect("the fault is set first")
    }

    /// Waits briefly for the process or session to be gone, which an open call can delay.
    pub async fn closed(&self) {
        self.tasks.close();
        let _ = timeout(process::GRACE * 3, self.tasks.wait()).await;
    }

    /// Waits until one more process may run, and keeps that place until this line's process is gone.
    pub async fn take_seat(self: &Arc<Self>) {
        let Some(seats) = self.context.seats.clone() else { return };
        let (seat, line) = (seats.acquire_owned().await, self.clone());
        self.context.tasks.spawn(async move {
            line.close.cancelled().await;
            line.closed().await;
            drop(seat);
        });
    }

    pub fn has_session(&self) -> bool {
        self.session.get().is_some()
    }

    /// Whether a server that was given up on as old has since shown itself to be modern.
    pub fn probe_was_hasty(&self) -> bool {
        self.probe_was_hasty.load(Ordering::Relaxed)
    }

    /// Runs the task that cleans up after this connection. Shutdown waits for it.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.context.tasks.spawn(self.tasks.track_future(task));
    }
}

enum Outbox {
    Stdio(mpsc::UnboundedSender<Vec<u8>>),
    Http(Arc<http::Endpoint>),
}

pub(crate) struct Wire {
    line: Arc<Line>,
    outbox: Outbox,
    incoming: mpsc::Receiver<Incoming>,
    patience: Option<Duration>,
    step: Step,
    /// A `server/discover` that was given up on.
    abandoned: Option<RequestId>,
    /// The HTTP status with which `server/discover` failed. It is the true cause if the server turns out to be modern.
    rebuff: Option<Fault>,
}

/// The handshake request that awaits its answer.
enum Step {
    Discover(RequestId),
    Initialize(RequestId),
    None,
}

impl Wire {
    /// `patience` is how long `server/discover` may go unanswered.
    pub fn open(line: &Arc<Line>, patience: Option<Duration>) -> Result<Self, Fault> {
        let (inbox, incoming) = Inbox::new(line.clone());
        let outbox = match &line.context.spec.transport {
            Transport::Stdio { command, env, cwd } => {
                let env = line.account.environment(env);
                Outbox::Stdio(stdio::serve(process::Process::spawn(command, &env, cwd.as_deref())?, inbox))
            }
            Transport::Http { url, headers } => Outbox::Http(http::Endpoint::open(url, headers, inbox)?),
        };
        Ok(Self { line: line.clone(), outbox, incoming, patience, step: Step::None, abandoned: None, rebuff: None })
    }

    /// What rmcp should see of a message, if anything.
    fn translate(&mut self, incoming: Incoming) -> Option<ServerJsonRpcMessage> {
        let (id, answer) = match incoming {
            Incoming::Request { id, method, .. } if method == "ping" => {
                return Some(JsonRpcMessage::request(ServerRequest::PingRequest(PingRequest::default()), id));
            }
            Incoming::Request { id, method, params, question } => {
                let mut request = ServerRequest::CustomRequest(CustomRequest::new(method, Some(params)));
                if let Some(question) = question {
                    request.extensions_mut().insert(question);
                }
                return Some(JsonRpcMessage::request(request, id));
            }
            Incoming::Answer { id, answer } => (id, answer),
        };
        if id.is_some() && id == self.abandoned {
            if answer.is_ok_and(|result| handshake::discovered(&result).is_some())
                && matches!(self.step, Step::Initialize(_))
            {
                // The server was only slow, and has now been sent both handshakes.
                self.line.probe_was_hasty.store(true, Ordering::Relaxed);
                self.line.close.cancel();
            }
            return None;
        }
        let awaits = |awaited: &RequestId| id.as_ref().is_none_or(|id| id == awaited);
        if matches!(&self.step, Step::Discover(id) if awaits(id)) {
            match &answer {
                Ok(raw) => self
                    .line
                    .context
                    .diagnostics
                    .update(|status| status.claimed_versions = handshake::claimed_versions(raw)),
                Err(fault @ Fault::Status(_)) => self.rebuff = Some(fault.clone()),
                Err(_) => {}
            }
        }
        let (id, (version, result)) = match &self.step {
            Step::None => return Some(opaque(id?, answer)),
            Step::Discover(id) if awaits(id) && handshake::invites_retry(&answer) => {
                return Some(handshake::retry(id.clone()));
            }
            Step::Discover(id) if awaits(id) => match answer.ok().and_then(|raw| handshake::discovered(&raw)) {
                Some(result) => (id.clone(), (MODERN, result)),
                None => {
                    let refusal = handshake::not_modern(id.clone());
                    self.step = Step::None;
                    return Some(refusal);
                }
            },
            Step::Initialize(id) if awaits(id) => match answer.and_then(|raw| handshake::initialized(&raw)) {
                Ok(initialized) => (id.clone(), initialized),
                Err(fault) => {
                    let is_modern = matches!(
                        fault,
                        Fault::Rpc { code: HEADER_MISMATCH | METHOD_NOT_FOUND | UNSUPPORTED_VERSION, .. }
                    );
                    self.line.probe_was_hasty.store(is_modern && self.abandoned.is_some(), Ordering::Relaxed);
                    if let Some(rebuff) = self.rebuff.take().filter(|_| is_modern) {
                        self.line.lose(rebuff);
                        self.line.close.cancel();
                        return None;
                    }
                    return Some(handshake::refused(id.clone(), fault));
                }
            },
            _ => return None,
        };
        self.line.version.get_or_init(|| version);
        self.step = Step::None;
        Some(JsonRpcMessage::response(result, id))
    }
}

impl rmcp::transport::Transport<RoleClient> for Wire {
    type Error = Fault;

    fn send(&mut self, mut message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Fault>> + Send + 'static {
        let mut patience = None;
        if let JsonRpcMessage::Request(sent) = &mut message {
            match sent.request {
                ClientRequest::DiscoverRequest(_) => {
                    patience = self.patience;
                    self.step = Step::Discover(sent.id.clone());
                }
                ClientRequest::InitializeRequest(_) => {
                    if let Step::Discover(id) = std::mem::replace(&mut self.step, Step::Initialize(sent.id.clone())) {
                        self.abandoned = Some(id);
                    }
                }
                _ => Request::leave_trail(&mut sent.request, &sent.id),
            }
        }
        let sending: BoxFuture<_> = match &self.outbox {
            Outbox::Stdio(lines) => {
                // If the process is gone, `receive` says so, with the reason.
                let _ = lines.send(request::encode(&message));
                ready(Ok(())).boxed()
            }
            Outbox::Http(endpoint) => endpoint.send(message),
        };
        match patience {
            Some(patience) => timeout(patience, sending).map(|sent| sent.unwrap_or(Ok(()))).boxed(),
            None => sending,
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let silence = async {
                let (Step::Discover(id), Some(patience)) = (&self.step, self.patience) else { return None };
                sleep_until(*self.line.heard.wait().await + patience).await;
                Some(id.clone())
            };
            let incoming = tokio::select! {
                biased;
                incoming = self.incoming.recv() => incoming?,
                () = self.line.close.cancelled() => return None,
                Some(id) = silence => return Some(handshake::not_modern(id)),
            };
            if let Some(message) = self.translate(incoming) {
                return Some(message);
            }
            if self.line.close.is_cancelled() {
                return None;
            }
        }
    }

    async fn close(&mut self) -> Result<(), Fault> {
        self.line.lose(Fault::ShutDown);
        self.line.close.cancel();
        Ok(())
    }
}

/// Wraps an answer so that rmcp carries it without looking inside: a result as a string, a fault as an object.
fn opaque(id: RequestId, answer: Result<String, Fault>) -> ServerJsonRpcMessage {
    let value = answer.map_or_else(|fault| serde_json::json!({ "fault": fault }), Value::String);
    JsonRpcMessage::response(ServerResult::CustomResult(CustomResult(value)), id)
}

/// Undoes [`opaque`].
pub(crate) fn raw_result(result: ServerResult) -> Result<String, Fault> {
    match result {
        ServerResult::CustomResult(CustomResult(Value::String(raw))) => Ok(raw),
        ServerResult::CustomResult(CustomResult(mut wrapped)) => {
            Err(serde_json::from_value(wrapped["fault"].take()).expect("`opaque` wrote it"))
        }
        _ => unreachable!("after the handshake, every answer is opaque"),
    }
}
