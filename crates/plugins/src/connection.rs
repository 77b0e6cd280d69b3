//! One initialized rmcp client.

use std::sync::Arc;
use std::time::Duration;

use casement_apps::{EXTENSION_ID, MIME_TYPE};
use rmcp::model::{
    CancelledNotificationParam, ClientConfig, CustomRequest, CustomResult, ErrorCode, ErrorData, ProtocolVersion,
    RequestId,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestContext, RunningService,
};
use rmcp::transport::DynamicTransportError;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::DropGuard;

use crate::account::Account;
use crate::callers::Question;
use crate::catalog::Catalog;
use crate::elicitation::{self, Answer, Elicitation};
use crate::error::{Fault, METHOD_NOT_FOUND};
use crate::settings::Greeting;
use crate::slot::Backoff;
use crate::wire::{self, Line, Request, Wire};

/// How to find out whether a server speaks 2026-07-28, which has `server/discover` in place of `initialize`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Probe {
    /// Ask, and take a short silence for a no.
    #[default]
    Quick,
    /// Ask and wait: the server is new, but slow to start.
    Patient,
    /// Do not ask: the question breaks this server.
    Skip,
}

/// Lives until the last request that uses it is done, even after its slot has moved on.
pub(crate) struct Connection {
    client: RunningService<RoleClient, Handler>,
    pub line: Arc<Line>,
    pub server_name: Option<String>,
    pub protocol_version: ProtocolVersion,
    _close: DropGuard,
}

impl Connection {
    /// Remembers the probe that worked, so that the next connection starts there.
    pub async fn open(account: &Arc<Account>, catalog: &Arc<Catalog>) -> Result<Self, Fault> {
        let context = &account.context;
        let mut attempt = match &context.greeting.revision {
            Some(revision) if revision == wire::MODERN.as_str() => Probe::Patient,
            Some(_) => Probe::Skip,
            None => *context.probe.lock(),
        };
        loop {
            let line = Line::new(account.clone(), catalog.clone());
            let fault = match Self::shake_hands(&line, attempt).await {
                Ok(connection) => {
                    // Only older revisions have sessions, and each user's would otherwise ask again.
                    *context.probe.lock() = if line.has_session() { Probe::Skip } else { attempt };
                    return Ok(connection);
                }
                Err(fault) => fault,
            };
            if fault.is_about_credentials() {
                return Err(fault);
            }
            *context.probe.lock() = Probe::Quick;
            line.closed().await;
            attempt = match fault {
                _ if attempt != Probe::Quick => return Err(fault),
                _ if line.probe_was_hasty() => Probe::Patient,
                Fault::Exited(_) | Fault::Handshake(_) if !context.is_http() => Probe::Skip,
                _ => return Err(fault),
            };
        }
    }

    async fn shake_hands(line: &Arc<Line>, probe: Probe) -> Result<Self, Fault> {
        let close = line.close.clone().drop_guard();
        let timing = line.context.timing;
        line.context.validate()?;
        line.take_seat().await;
        let wire = Wire::open(line, (probe == Probe::Quick).then_some(timing.discover))?;
        let lifecycle = match probe {
            Probe::Quick => ClientLifecycleMode::Auto { preferred_versions: modern_versions(), legacy_version: None },
            Probe::Patient => ClientLifecycleMode::Discover { preferred_versions: modern_versions() },
            Probe::Skip => ClientLifecycleMode::Initialize,
        };
        let client =
            timeout(timing.connect, Handler(line.context.greeting.clone()).serve_with_lifecycle(wire, lifecycle))
                .await
                .map_err(|_| Fault::Handshake(format!("no answer came within {:?}", timing.connect)))?
                .map_err(|error| handshake_fault(error, line))?;
        let server = client.peer_info().expect("a handshake records the server");
        Ok(Self {
            server_name: server.server_info.as_ref().map(|info| info.name.clone()).filter(|name| !name.is_empty()),
            protocol_version: server.protocol_version.clone(),
            client,
            line: line.clone(),
            _close: close,
        })
    }

    /// Sends `request` once. Dropping the future, or running out of time, cancels it at the server.
    pub async fn request(&self, request: &Arc<Request>, limit: Duration) -> Result<Arc<str>, Fault> {
        let mut presence = request.caller.as_ref().map(|caller| self.line.callers.enter(caller));
        let answering = async {
            let answer = self.exchange(request).await;
            if self.is_unfinished(&answer) { Box::pin(self.finish(request, answer)).await } else { answer }
        };
        let running_out = async {
            match request.listener() {
                Some(listener) => Box::pin(listener.outlast(limit)).await,
                None => sleep(limit).await,
            }
        };
        let result = tokio::select! {
            biased;
            result = answering => result,
            () = running_out => return Err(Fault::Timeout(limit)),
        };
        if let Some(presence) = &mut presence {
            presence.was_answered = !matches!(result, Err(Fault::Interrupted(_)));
        }
        if let Err(fault @ (Fault::Forgotten(_) | Fault::Unreachable { .. })) = &result {
            self.line.lose(fault.clone());
        }
        result.map(Into::into)
    }

    pub async fn exchange(&self, request: &Arc<Request>) -> Result<String, Fault> {
        let peer = self.client.peer();
        let answer = async {
            let handle = peer
                .send_cancellable_request(request.for_rmcp(&self.line.account), PeerRequestOptions::no_options())
                .await?;
            let mut open = OpenRequest { peer, id: Some(handle.id) };
            let answer = handle.rx.await.unwrap_or(Err(ServiceError::TransportClosed));
            open.id = None;
            answer
        };
        let fault = match answer.await {
            Ok(result) => return wire::raw_result(result),
            Err(ServiceError::McpError(error)) => {
                Fault::Rpc { code: error.code.0.into(), message: error.message.into(), data: Value::Null }
            }
            Err(ServiceError::TransportSend(error)) => transport_fault(error),
            Err(_) => Fault::Interrupted(match self.line.loss() {
                Some(Fault::Exited(how)) => format!("its process ended with {how}"),
                _ => "the connection was closed".into(),
            }),
        };
        Err(fault)
    }

    /// Under 2026-07-28 a server reports changes only while a `subscriptions/listen` request is open. Never returns.
    pub async fn listen(&self) {
        let capabilities = self.client.peer_info().map(|server| server.capabilities.clone()).unwrap_or_default();
        let tools = capabilities.tools.and_then(|tools| tools.list_changed).unwrap_or(false);
        let resources = capabilities.resources.and_then(|resources| resources.list_changed).unwrap_or(false);
        if !self.protocol_version.has_initialize() && (tools || resources) {
            let request = Request::listen(tools, resources);
            let mut backoff = Backoff::default();
            loop {
                let since = Instant::now();
                match self.exchange(&request).await {
                    Err(Fault::Rpc { code: METHOD_NOT_FOUND, .. } | Fault::NeedsConnection { .. }) => break,
                    Err(fault @ Fault::Unreachable { .. }) => self.line.lose(fault),
                    _ => {}
                }
                sleep(backoff.after(since.elapsed())).await;
            }
        }
        std::future::pending().await
    }
}

fn modern_versions() -> Vec<ProtocolVersion> {
    vec![wire::MODERN]
}

fn transport_fault(error: DynamicTransportError) -> Fault {
    error.error.downcast().map_or_else(|other| Fault::Interrupted(other.to_string()), |fault| *fault)
}

fn handshake_fault(error: ClientInitializeError, line: &Line) -> Fault {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_fault(*fallback, line),
        ClientInitializeError::TransportError { error, .. } => match transport_fault(error) {
            Fault::Interrupted(cause) => Fault::Handshake(cause),
            fault => fault,
        },
        ClientInitializeError::ConnectionClosed(_) => line.loss().unwrap_or(Fault::ShutDown),
        ClientInitializeError::JsonRpcError(error) => {
            Fault::Handshake(format!("it answered with error {}, {}", error.code.0, error.message))
        }
        ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
            let versions: Vec<_> = server_supported.iter().map(ProtocolVersion::as_str).collect();
            Fault::Handshake(format!("it speaks revision {}", versions.join(", ")))
        }
        _ => Fault::Handshake("its answer was not understood".into()),
    }
}

/// Cancels a request at the server if it is dropped before the answer.
struct OpenRequest<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let peer = self.peer.clone();
            let cancelled = CancelledNotificationParam::new(Some(id), Some("The caller stopped waiting.".into()));
            runtime.spawn(async move { peer.notify_cancelled(cancelled).await });
        }
    }
}

struct Handler(Greeting);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let Greeting { plain, revision } = &self.0;
        let revision = revision.as_deref().filter(|revision| *revision != wire::MODERN.as_str());
        let mut capabilities = json!({ "elicitation": { "form": {}, "url": {} } });
        if !plain {
            capabilities["extensions"] = json!({ EXTENSION_ID: { "mimeTypes": [MIME_TYPE] } });
        }
        let config: Value = json!({
            "protocolVersion": revision.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE.as_str()),
            "capabilities": capabilities,
            "clientInfo": { "name": "casement", "version": env!("CARGO_PKG_VERSION") },
        });
        serde_json::from_value(config).expect("the literal is a valid client configuration")
    }

    /// The wire passes every request but `ping` as a custom one.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != elicitation::METHOD {
            let message = format!("Casement does not support {}.", request.method);
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None));
        }
        let elicitation = Elicitation::read(&request.params.unwrap_or_default())
            .map_err(|why| ErrorData::invalid_params(format!("The question cannot be shown: {why}."), None))?;
        let answer = match context.extensions.get::<Question>() {
            Some(question) => question.ask(&elicitation).await,
            None => Answer::Decline,
        };
        Ok(CustomResult(elicitation.result(answer)))
    }
}
