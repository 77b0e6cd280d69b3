//! The production host and server, on loopback with a folder of their own, and the page that embeds their Views.

use std::{collections::HashMap, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    response::Html,
    routing::{get, post},
    serve::ListenerExt,
};
use casement_host::{AuditConfig, Caller, Host, HostConfig, Limits, Link, PluginPolicy, Policies, Subject, ViewOrigin};
use casement_plugins::{PluginSpec, Plugins, Timing, Transport};
use casement_protocol::*;
use casement_server::{Access, Addresses, Keyring, Roles, Server};
use casement_store::{Location, Store};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{net::TcpListener, sync::oneshot, task::JoinHandle};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Result, Unfinished,
    plan::Arguments,
    relay::{self, Relay, TRIAL_HEADER},
};

/// The relay is configured twice. Each id is also the label of its Views' origin, by which `watch.js` knows the second.
pub const PLUGIN: &str = "app";
pub const STRICT_PLUGIN: &str = "strict";

/// The host's deadlines are by the clock, so they are set where no busy machine meets them. The gate keeps its own.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Rig {
    pub relay: Arc<Relay>,
    pub origin: String,
    pub stage_url: String,
    host: Arc<Host>,
    keyring: Keyring,
    stop: CancellationToken,
    serving: JoinHandle<std::io::Result<()>>,
    _relaying: AbortOnDropHandle<std::io::Result<()>>,
    _folder: TempDir,
}

/// A tool call that has opened a View, and waits for the gate to end it.
pub struct OpenCall {
    pub token: String,
    pub thread_id: ThreadId,
    caller: Caller,
    record_id: RecordId,
    answer: Option<oneshot::Sender<Value>>,
}

impl OpenCall {
    pub fn answer(&mut self, result: Value) {
        // If the host has stopped listening, the wait for the result's delivery says so.
        let _ = self.answer.take().map(|answer| answer.send(result));
    }
}

impl Rig {
    pub async fn start(relay: Relay) -> Result<Self> {
        let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let (listener, backstage) = (bind().await?, bind().await?);
        let stage_origin = format!("http://{}", backstage.local_addr()?);
        let addresses = Addresses {
            listen: listener.local_addr()?,
            public_url: None,
            sandbox_domain: None,
            allowed_origins: vec![stage_origin.clone()],
            allowed_hosts: vec![],
        };
        let origin = addresses.page_origin();

        // The relay speaks to the server with the author's credentials, so nobody else on the machine may find it.
        let relay_path = format!("/{}", uuid::Uuid::new_v4());
        let relay = Arc::new(relay);
        let page = Html(include_str!("../browser/stage.html").replace("EMBED", &format!("{origin}/embed.js")));
        let script = |text: &'static str| get(([(CONTENT_TYPE, "text/javascript")], text));
        let routes = Router::new()
            .route("/", get(page))
            .route("/stage.js", script(include_str!("../browser/stage.js")))
            .route("/trial.js", script(include_str!("../browser/trial.js")))
            .route(&relay_path, post(relay::serve).layer(DefaultBodyLimit::disable()))
            .with_state(relay.clone());
        let backstage = backstage.tap_io(|stream| drop(stream.set_nodelay(true)));
        let relaying = AbortOnDropHandle::new(tokio::spawn(axum::serve(backstage, routes).into_future()));

        let folder = tempfile::Builder::new().prefix("casement-check-").tempdir()?;
        let store =
            Store::open(&Location { data_dir: folder.path().into(), postgres_url: None }).await.map_err(Error::from)?;
        let keyring = Keyring::open(&store).await?;
        let plugins = plugins(&format!("{stage_origin}{relay_path}"));
        let host = Host::start(host_config(&addresses), store, plugins, None).await?;
        let server = Server::new(host.clone(), addresses, keyring.clone(), Access::default()).await?;
        let stop = CancellationToken::new();
        let serving = tokio::spawn(server.serve(listener, stop.clone().cancelled_owned()));
        Ok(Self {
            relay,
            origin,
            stage_url: stage_origin,
            host,
            keyring,
            stop,
            serving,
            _relaying: relaying,
            _folder: folder,
        })
    }

    pub async fn stop(&mut self) {
        self.host.interrupt();
        self.stop.cancel();
        if !self.serving.is_finished() {
            let _ = (&mut self.serving).await;
        }
    }

    /// Runs a tool as the user `trial`, as far as the relay. `replies` is as in [`Relay::seat`].
    pub async fn call(
        &self,
        trial: &str,
        plugin_id: &str,
        (tool_name, arguments): (&str, &Arguments),
        replies: Option<HashMap<String, Value>>,
    ) -> Result<OpenCall> {
        let user = User::from_key(trial);
        let token = self.keyring.issue(&user, Roles::default(), 6 * PATIENCE).token;
        let (link, mut events) = Link::new(self.host.limits(), Arc::default());
        let caller = Caller { link: Some(link), ..Caller::new(Subject::Person(user)) };
        let conversation_id = self.host.create_conversation(&caller).await?.conversation_id;
        let follow = SubscribeRequest { conversation_id: conversation_id.clone(), after_seq: 0, incremental: true };
        self.host.subscribe(&caller, follow).await?;

        let arrived = self.relay.seat(trial, replies);
        let request = RunToolRequest {
            omit_result: None,
            conversation_id,
            plugin_id: plugin_id.into(),
            tool_name: tool_name.into(),
            arguments: Some(Value::from(arguments.clone()).to_string()),
            origin: None,
        };
        let (host, user) = (self.host.clone(), caller.clone());
        let running = tokio::spawn(async move { host.run_tool(&user, request).await });
        let opening = async {
            while let Some(event) = events.recv().await {
                match &event.body {
                    // Only the relay is called, so the gate may approve in the person's place.
                    EventBody::ApprovalRequested { approval } => {
                        self.decide(&caller, approval, Decision::Approve).await?
                    }
                    EventBody::MessageProcessing { message, .. } if let Some(app) = message.mcp_app() => {
                        return Ok((app.thread_id.clone(), message.record_id.clone(), arrived.await.ok()));
                    }
                    _ => {}
                }
            }
            Err(Unfinished::Because("The gate's own host stopped.".into()))
        };
        tokio::select! {
            opened = opening => {
                let (thread_id, record_id, answer) = opened?;
                Ok(OpenCall { token, thread_id, caller, record_id, answer })
            }
            ended = running => {
                let why = ended.ok().and_then(|ended| ended.err()).map(|error| error.message).unwrap_or_default();
                Err(Unfinished::Because(format!("The gate's own host did not open the View of {tool_name:?}. {why}")))
            }
        }
    }

    pub async fn cancel(&self, call: &OpenCall) -> Result<()> {
        self.host.stop_generation(&call.caller, StopGenerationRequest { record_id: call.record_id.clone() }).await?;
        Ok(())
    }

    /// Decides the approval that this call's View is waiting for, if there is one for this tool.
    pub async fn decide_pending(&self, call: &OpenCall, tool_name: &str, decision: Decision) -> Result<bool> {
        let pending = self.host.list_approvals(&call.caller, DescribeApprovalListRequest::default());
        match pending.await?.approval_list.iter().find(|approval| approval.tool_name == tool_name) {
            Some(approval) => self.decide(&call.caller, approval, decision).await.map(|()| true),
            None => Ok(false),
        }
    }

    async fn decide(&self, caller: &Caller, approval: &Approval, decision: Decision) -> Result<()> {
        let request = ResolveApprovalRequest { approval_id: approval.approval_id.clone(), decision, always: None };
        self.host.resolve_approval(caller, request).await?;
        Ok(())
    }
}

fn plugins(relay_url: &str) -> Plugins {
    let headers = [(TRIAL_HEADER.to_owned(), "{{user.id}}".to_owned())].into();
    let transport = Transport::Http { url: relay_url.parse().expect("the gate made the URL"), headers };
    let spec = |id: &str| PluginSpec { id: id.into(), transport: transport.clone(), restart_on_change: false };
    let limits = casement_plugins::Limits { call_timeout: PATIENCE, ..Default::default() };
    let timing = Timing { wait: PATIENCE, discover: PATIENCE, connect: PATIENCE, ..Timing::default() };
    Plugins::start_with(vec![spec(PLUGIN), spec(STRICT_PLUGIN)], limits, timing)
}

fn host_config(addresses: &Addresses) -> HostConfig {
    // One origin for all of a plugin's trials lets them share a browser process.
    let policy = |id: &str| {
        let view_origin = ViewOrigin::Pinned(id.into());
        (id.to_owned(), PluginPolicy { view_origin, strict_csp: id == STRICT_PLUGIN, ..PluginPolicy::default() })
    };
    HostConfig {
        limits: Limits { view_handshake_seconds: PATIENCE.as_secs() as u32, ..Limits::default() },
        audit: AuditConfig::default(),
        plugins: Policies::from_iter([PLUGIN, STRICT_PLUGIN].map(policy)),
        plugin_source: None,
        ceiling: addresses.ceiling(),
        system_prompt: None,
    }
}
