//! What the host does in the background: following its plugins, recovering from faults, and removing what has expired.

use std::{sync::Arc, time::Duration};

use casement_plugins::ChangeKind;
use casement_protocol::{EventBody, PluginChange, now_ms};
use futures::{StreamExt, stream};
use tokio::{
    sync::broadcast::{self, error::RecvError},
    time::{sleep, timeout},
};

use crate::{Host, Member, Result};

const PAUSE: Duration = Duration::from_secs(1);

impl Host {
    pub(crate) async fn follow_plugins(self: Arc<Self>, mut changes: broadcast::Receiver<casement_plugins::Change>) {
        let inspect = |id: &str| self.until_closed(self.clone().inspect_plugin(id.into()));
        self.plugins.all().iter().for_each(|plugin| inspect(plugin.id()));
        loop {
            let (plugin_id, kind, user) = match changes.recv().await {
                Ok(change) => (change.plugin_id, change.kind, change.user),
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            if user.is_none() {
                inspect(&plugin_id);
            }
            let change = match kind {
                ChangeKind::Status => PluginChange::Status,
                ChangeKind::Tools => PluginChange::Tools,
                ChangeKind::Resources => PluginChange::Resources,
            };
            // One that a reload removed may still be finishing its calls.
            let Ok((_, policy)) = self.plugin_and_policy(&plugin_id, &Member::nobody()) else { continue };
            let concerned =
                |member: &Member| member.may_use(&policy) && user.as_ref().is_none_or(|user| user == member.user.key());
            self.hub.tell_those(concerned, EventBody::PluginChanged { plugin_id, change }.into());
        }
    }

    /// Holds what a plugin now offers against its policy.
    pub(crate) async fn inspect_plugin(self: Arc<Self>, id: String) {
        if self.review.is_pinned(&id) {
            self.discover_templates(&id).await;
        }
        if !self.config.plugins.of(&id).tool_approvals.is_empty()
            && let Ok(tools) = self.tools_of(&id, &Member::nobody(), None).await
        {
            for warning in self.idle_rules(&id, &tools) {
                if self.warned.lock().insert((id.clone(), warning.clone())) {
                    tracing::warn!("plugin {id:?}: {warning}");
                }
            }
        }
    }

    /// Closes what a crash or an outage left open, here or on another node.
    pub(crate) async fn watch_for_orphans(self: Arc<Self>) {
        loop {
            sleep(PAUSE).await;
            // The cause of a failure is in the log, and the next round tries again.
            let _ = self.close_orphans().await;
        }
    }

    /// Makes up for what this node was not told.
    pub(crate) async fn keep_in_step(self: Arc<Self>) {
        loop {
            let afresh = timeout(PAUSE, self.out_of_step.notified()).await.is_ok();
            let pass = async {
                self.mend_audiences(afresh).await?;
                if afresh {
                    self.stop_closed_runs().await?;
                    let plugins = self.plugins.all();
                    self.until_closed(
                        stream::iter(plugins).for_each(|plugin| async move { plugin.recheck_credentials().await }),
                    );
                }
                Result::Ok(())
            };
            // An audience that is still stuck comes up again by itself.
            if pass.await.is_err() && afresh {
                sleep(PAUSE).await;
                self.out_of_step.notify_one();
            }
        }
    }

    pub(crate) async fn keep_house(self: Arc<Self>) {
        let mut ticks = tokio::time::interval(Duration::from_secs(600));
        loop {
            ticks.tick().await;
            self.rates.forget_idle();
            if let Err(error) = self.store.forget_deleted().await {
                tracing::warn!("deleted conversations may still be in the database's log: {error}");
            }
            let days = i64::from(self.config.audit.retention_days);
            if days > 0
                && let Err(error) = self.audit.prune(now_ms() - days * 86_400_000).await
            {
                tracing::warn!("old audit rows were not removed: {error}");
            }
        }
    }
}
