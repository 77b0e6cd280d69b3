//! Changing the plugins and their policies while serving.

use std::sync::Arc;

use casement_plugins::{Identity, PluginSpec};
use casement_protocol::{ErrorCode, EventBody, PluginChange, ReloadPluginsReply, User};
use tokio::sync::Mutex;

use crate::{Host, Member, Policies, Result, audit_access, cluster::Query, config::PolicyTable};

/// What the configuration says now.
pub struct PluginSet {
    pub plugins: Vec<(PluginSpec, Identity)>,
    pub policies: Policies,
    /// The other keys that differ from those in force.
    pub restart_needed: Vec<String>,
}

type Read = dyn FnMut() -> std::result::Result<PluginSet, String> + Send;

/// Reads the configuration, or says what is wrong with it. Its lock lets one reload run at a time.
pub struct PluginSource(Mutex<Box<Read>>);

impl PluginSource {
    pub fn new(read: impl FnMut() -> std::result::Result<PluginSet, String> + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(read)))
    }
}

impl Host {
    /// Behind a load balancer, an admin cannot choose the node that they reach. Each reads its own file.
    pub async fn reload_every_node(self: &Arc<Self>, by: &User) -> Result<ReloadPluginsReply> {
        let changes = self.reload_plugins(by).await?;
        let answers = self.cluster.ask_all::<Result<ReloadPluginsReply>>(|| Query::ReloadPlugins(by.clone())).await;
        let fault = answers.into_iter().find_map(|answer| match answer {
            Some(reloaded) => reloaded.err().map(|error| error.message),
            None => Some("It did not answer. Try again.".into()),
        });
        let failure =
            |why| ErrorCode::FailedOperation.because(format!("One node has reloaded, but another has not. {why}"));
        fault.map_or(Ok(changes), |why| Err(failure(why)))
    }

    /// Applies all of the new set or none of it, and logs which.
    pub async fn reload_plugins(self: &Arc<Self>, by: &User) -> Result<ReloadPluginsReply> {
        let reloaded = self.try_reload(by).await;
        reloaded.inspect_err(|error| tracing::error!("{}", error.message))
    }

    async fn try_reload(self: &Arc<Self>, by: &User) -> Result<ReloadPluginsReply> {
        let refusal = |why: &str| ErrorCode::FailedOperation.because(format!("The plugins were not reloaded: {why}"));
        let source = self.config.plugin_source.as_ref().ok_or_else(|| refusal("this host has no configuration."))?;
        let mut read = source.0.lock().await;
        let PluginSet { plugins, policies, restart_needed } = read().map_err(|why| refusal(&why))?;
        let (old, new) = (self.config.plugins.0.read().clone(), policies.0.read().clone());
        let changes = ReloadPluginsReply { restart_needed, ..self.compare(&plugins, &old, &new) };
        let summary = summary(&changes);
        audit_access(&self.audit, by.key(), "", &summary).await.map_err(|error| refusal(&error.message))?;
        {
            let mut policies = self.config.plugins.0.write();
            self.plugins.replace(plugins);
            *policies = new.clone();
        }
        tracing::info!("{summary}");
        if !changes.restart_needed.is_empty() {
            tracing::warn!("only a restart applies the changes to: {}", changes.restart_needed.join(", "));
        }
        let ReloadPluginsReply { added, restarted, policy_changed, removed, .. } = &changes;
        for id in [added, restarted, policy_changed, removed].into_iter().flatten() {
            self.until_closed(self.clone().inspect_plugin(id.clone()));
            let (was, is) = (!added.contains(id), !removed.contains(id));
            let concerned = |member: &Member| was && member.may_use(old.of(id)) || is && member.may_use(new.of(id));
            let event = EventBody::PluginChanged { plugin_id: id.clone(), change: PluginChange::Tools };
            self.hub.tell_those(concerned, event.into());
        }
        Ok(changes)
    }

    fn compare(&self, wanted: &[(PluginSpec, Identity)], old: &PolicyTable, new: &PolicyTable) -> ReloadPluginsReply {
        let running = self.plugins.all();
        let gone = running.iter().filter(|plugin| wanted.iter().all(|(spec, _)| spec.id != plugin.id()));
        let mut changes =
            ReloadPluginsReply { removed: gone.map(|plugin| plugin.id().into()).collect(), ..Default::default() };
        for (spec, identity) in wanted {
            let list = match self.plugins.get(&spec.id) {
                None => &mut changes.added,
                Some(plugin) if !plugin.is(spec, identity) => &mut changes.restarted,
                Some(_) if old.of(&spec.id) != new.of(&spec.id) => &mut changes.policy_changed,
                Some(_) => continue,
            };
            list.push(spec.id.clone());
        }
        changes
    }
}

fn summary(changes: &ReloadPluginsReply) -> String {
    let lists = [
        ("added", &changes.added),
        ("restarted", &changes.restarted),
        ("changed the policy of", &changes.policy_changed),
        ("removed", &changes.removed),
    ];
    let done = lists.iter().filter(|(_, ids)| !ids.is_empty()).map(|(verb, ids)| format!("{verb} {}", ids.join(", ")));
    let done = done.collect::<Vec<_>>().join("; ");
    format!("reloaded the plugins: {}", if done.is_empty() { "nothing changed" } else { &done })
}
