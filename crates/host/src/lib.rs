//! What Casement does, apart from HTTP: turns, the one door for tool calls, Views, templates and the audit log.

mod audit;
mod caller;
mod catalog;
mod cluster;
mod config;
mod connections;
mod conversations;
mod door;
mod live;
mod metrics;
mod reload;
mod request_id;
mod results;
mod stopping;
mod templates;
mod turns;
mod upkeep;
mod views;

use std::{collections::HashSet, future::Future, sync::Arc};

use casement_model::Model;
use casement_plugins::{Plugin, Plugins};
use casement_protocol::{DescribeSessionReply, Error, ErrorCode, User};
use casement_store::{AuditLog, Store, sha256};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::caller::Member;
pub use crate::{
    audit::{audit_access, audit_pages, export_audit},
    caller::{Caller, Subject},
    config::{ApprovalRule, AuditConfig, HostConfig, Limits, PluginPolicy, Policies, TemplateMode, ViewOrigin},
    connections::StoredVault,
    live::{Backlog, Link},
    reload::{PluginSet, PluginSource},
    request_id::RequestId,
    templates::{Lock, Offered, Review, Template},
    views::{PreparedView, ViewDescription},
};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Host {
    config: HostConfig,
    store: Store,
    audit: AuditLog,
    plugins: Plugins,
    model: Option<Model>,
    review: Review,
    cluster: Arc<cluster::Cluster>,
    hub: Arc<live::Hub>,
    approvals: door::Approvals,
    inputs: door::Inputs,
    rates: door::Rates,
    metrics: metrics::Metrics,
    running: turns::Running,
    views: views::Views,
    /// Work that must end tidily, even though nobody may be waiting for it.
    tasks: TaskTracker,
    /// No new turn starts.
    draining: CancellationToken,
    /// What still runs is stopped.
    closing: CancellationToken,
    /// The other nodes have been told goodbye.
    left: CancellationToken,
    /// Woken when events from or to other nodes may have been lost.
    out_of_step: tokio::sync::Notify,
    /// The plugins and warnings that have been logged already.
    warned: parking_lot::Mutex<HashSet<(String, String)>>,
}

impl Host {
    /// Joins any other nodes, closes what an earlier run left open, and starts following the plugins.
    pub async fn start(config: HostConfig, store: Store, plugins: Plugins, model: Option<Model>) -> Result<Arc<Self>> {
        let changes = plugins.subscribe();
        let audit = AuditLog::open(&store).await?;
        let cluster = Arc::new(cluster::Cluster::new(store.node().clone()));
        let host = Arc::new(Self {
            review: Review::new(store.clone(), audit.clone(), config.plugins.clone(), config.ceiling.clone()),
            rates: door::Rates::new(&config.limits),
            hub: live::Hub::new(cluster.clone()),
            warned: Default::default(),
            inputs: Default::default(),
            metrics: Default::default(),
            approvals: Default::default(),
            running: Default::default(),
            views: Default::default(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            closing: CancellationToken::new(),
            left: CancellationToken::new(),
            out_of_step: Default::default(),
            cluster,
            config,
            store,
            audit,
            plugins,
            model,
        });
        host.join_cluster().await?;
        host.close_orphans().await?;
        host.until_closed(host.clone().watch_for_orphans());
        host.until_closed(host.clone().keep_in_step());
        host.until_closed(host.clone().follow_plugins(changes));
        host.until_closed(host.clone().keep_house());
        Ok(host)
    }

    /// Runs work to its end whether or not the caller stays, so that a dropped connection leaves nothing half done.
    pub async fn detach<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let ended = self.tasks.spawn(RequestId::carry(work)).await;
        ended.unwrap_or_else(|_| Err(ErrorCode::InternalError.because("Casement failed; its log has the cause.")))
    }

    pub fn limits(&self) -> &Limits {
        &self.config.limits
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn audit_log(&self) -> &AuditLog {
        &self.audit
    }

    /// Counts a request that writes against its user's rate.
    pub fn check_rate(&self, user: &User) -> Result<()> {
        self.rates.check(user, None)
    }

    /// Whether any plugin is limited to this group.
    pub fn knows_group(&self, group: &str) -> bool {
        self.config.plugins.name_group(group)
    }

    pub fn describe_session(&self, caller: &Caller) -> Result<DescribeSessionReply> {
        Ok(DescribeSessionReply {
            version: env!("CARGO_PKG_VERSION").into(),
            user_id: caller.user()?.id().into(),
            tenant: caller.user()?.tenant().map(Into::into),
            admin: caller.admin,
            approver: caller.approver,
            model: self.model.as_ref().map(Model::label),
        })
    }

    fn plugin(&self, id: &str) -> Result<Arc<Plugin>> {
        self.plugin_for(id, &Member::nobody())
    }

    fn plugin_for(&self, id: &str, member: &Member) -> Result<Arc<Plugin>> {
        Ok(self.plugin_and_policy(id, member)?.0)
    }

    /// To someone outside its groups, a plugin does not exist.
    fn plugin_and_policy(&self, id: &str, member: &Member) -> Result<(Arc<Plugin>, Arc<PluginPolicy>)> {
        // Held across both reads, so that a reload cannot come between them.
        let policies = self.config.plugins.0.read();
        let found = self.plugins.get(id).map(|plugin| (plugin, policies.of(id).clone()));
        let unknown = || ErrorCode::ResourceNotFound.because(format!("There is no plugin {:?}.", audit::short(id)));
        found.filter(|(_, policy)| member.may_use(policy)).ok_or_else(unknown)
    }

    fn plugins_for(&self, member: &Member) -> Vec<Arc<Plugin>> {
        let policies = self.config.plugins.0.read();
        self.plugins.all().into_iter().filter(|plugin| member.may_use(policies.of(plugin.id()))).collect()
    }

    fn until_closed(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(work));
    }
}

/// A plugin's own words say what went wrong and what to do.
fn plugin_failure(error: casement_plugins::Error) -> Error {
    use casement_plugins::Error::{NeedsConnection, Timeout, TooLarge};
    match error {
        NeedsConnection { .. } => ErrorCode::NotConnected.because(error.to_string()),
        Timeout { .. } => {
            ErrorCode::FailedOperation.because(format!("{error} The limit is `limits.tool_call_seconds`."))
        }
        TooLarge { .. } => ErrorCode::FailedOperation.because(format!("{error} The limit is `limits.result_bytes`.")),
        _ => ErrorCode::FailedOperation.because(error.to_string()),
    }
}
