//! Which versions of a template may render. The command line uses this too, with no host running.

use std::sync::Arc;

use casement_apps::{Ceiling, Grant};
use casement_protocol::*;
use casement_store::{AuditEntry, AuditLog, NewTemplate, Sighting, Store, TemplateRow};
use moka::sync::Cache;
use serde_json::Value;

use super::{
    Lock,
    diff::{self, Version},
    versions::Versions,
};
use crate::{Policies, Result, TemplateMode, audit, door::ToolLabels};

/// Who approves the versions that a lock names. No person can have this key.
const LOCK: &str = ":lock";

pub struct Review {
    store: Store,
    audit: AuditLog,
    policies: Policies,
    ceiling: Ceiling,
    labels_by_hash: Cache<String, Arc<ToolLabels>>,
    pub(super) versions: Versions,
    /// By plugin, with the lock that they came from, which a reload may have replaced.
    locked_labels: Cache<String, (Arc<Lock>, Arc<ToolLabels>)>,
}

impl Review {
    pub fn new(store: Store, audit: AuditLog, policies: Policies, ceiling: Ceiling) -> Self {
        Self {
            store,
            audit,
            policies,
            ceiling,
            labels_by_hash: Cache::new(256),
            locked_labels: Cache::new(256),
            versions: Versions::default(),
        }
    }

    pub(crate) fn is_pinned(&self, plugin_id: &str) -> bool {
        self.policies.of(plugin_id).templates == TemplateMode::Pinned
    }

    fn lock(&self, plugin_id: &str) -> Option<Arc<Lock>> {
        self.policies.of(plugin_id).lock.clone()
    }

    /// Whether the plugin has a lock, and it names another version.
    fn is_locked_out(&self, row: &TemplateRow) -> bool {
        self.lock(&row.plugin_id).is_some_and(|lock| !lock.admits(row))
    }

    pub(crate) fn check_renders(&self, plugin_id: &str, status: TemplateStatus) -> Result<()> {
        let why = match status {
            _ if self.policies.of(plugin_id).views_off => "An operator has turned this plugin's Views off.",
            TemplateStatus::Revoked => "An operator has revoked this version of the View.",
            TemplateStatus::Unreviewed if self.is_pinned(plugin_id) => {
                "This version of the View is waiting for review."
            }
            _ => return Ok(()),
        };
        Err(ErrorCode::UnauthorizedOperation.because(why))
    }

    /// What a version is granted here, and what it declared.
    pub(crate) fn grant(&self, row: &TemplateRow) -> (Grant, Value) {
        let declared = serde_json::from_str(&row.ui).unwrap_or_default();
        (Grant::new(&declared, &self.policies.of(&row.plugin_id).ceiling(&self.ceiling)), declared)
    }

    /// For a pinned plugin, the labels that its tools are held to. With every approval withdrawn, none is trusted.
    pub(crate) async fn reviewed_tools(&self, plugin_id: &str) -> Result<Option<Arc<ToolLabels>>> {
        if !self.is_pinned(plugin_id) {
            return Ok(None);
        }
        if let Some(lock) = self.lock(plugin_id) {
            if let Some((_, labels)) = self.locked_labels.get(plugin_id).filter(|(of, _)| Arc::ptr_eq(of, &lock)) {
                return Ok(Some(labels));
            }
            let labels = Arc::new(lock.labels());
            self.locked_labels.insert(plugin_id.into(), (lock, labels.clone()));
            return Ok(Some(labels));
        }
        let versions = Box::pin(self.store.plugin_templates(plugin_id)).await?;
        let Some(latest) = versions.first() else { return Ok(None) };
        let approved = || versions.iter().filter(|row| row.status == TemplateStatus::Approved);
        let trusted = match latest.status {
            // Until there is a review, the server is held to what it first said.
            TemplateStatus::Unreviewed => Some(latest),
            // A withdrawal goes back to the labels of the version that serves in its place.
            _ => approved().find(|row| row.uri == latest.uri).or_else(|| approved().next()),
        };
        Ok(Some(match trusted {
            Some(row) => Box::pin(self.labels(row)).await?,
            None => Arc::default(),
        }))
    }

    async fn labels(&self, row: &TemplateRow) -> Result<Arc<ToolLabels>> {
        if let Some(labels) = self.labels_by_hash.get(&row.hash) {
            return Ok(labels);
        }
        let labels =
            Arc::<ToolLabels>::new(serde_json::from_str(&self.store.template_tools(row).await?).unwrap_or_default());
        self.labels_by_hash.insert(row.hash.clone(), labels.clone());
        Ok(labels)
    }

    /// Records the version that a server offers, and returns the hash of the one to serve.
    pub(crate) async fn choose(&self, offered: &NewTemplate) -> Result<String> {
        let sighting = self.store.sight_template(offered).await?;
        let mut row = self.find(&offered.hash).await?;
        if row.status == TemplateStatus::Unreviewed {
            row = self.decide_unasked(row).await?;
        }
        if sighting != Sighting::Unchanged {
            let what = if sighting == Sighting::New { "a new version" } else { "an earlier version again" };
            let held = if self.serves(&row) { "" } else { ", which is held" };
            let news = format!("the server offers {what} of {}{held}", row.uri);
            if !held.is_empty() {
                tracing::warn!(
                    "Plugin {:?} offers {what} of {:?}, which is held. See `casement templates diff {}`.",
                    row.plugin_id,
                    row.uri,
                    &row.hash[..12]
                );
            }
            self.record(&row, "", Origin::Api, news).await?;
        }
        if self.serves(&row) {
            return Ok(row.hash);
        }
        if let Some(approved) = self.last_approved(&row).await? {
            return Ok(approved.hash);
        }
        if self.is_locked_out(&row) {
            return Err(
                ErrorCode::UnauthorizedOperation.because("This version of the View is not the one in the lock.")
            );
        }
        self.check_renders(&row.plugin_id, row.status)?;
        Err(ErrorCode::UnauthorizedOperation.because("An operator has rolled back this version of the View."))
    }

    /// Applies what follows from earlier decisions and from the lock.
    async fn decide_unasked(&self, row: TemplateRow) -> Result<TemplateRow> {
        // A change to any tool makes a new version of the same HTML, which must not undo an operator's withdrawal.
        let versions = self.store.plugin_templates(&row.plugin_id).await?;
        let mut twins = versions
            .iter()
            .filter(|other| (&other.uri, &other.body_hash, &other.ui) == (&row.uri, &row.body_hash, &row.ui));
        let (decision, by) = match twins
            .next()
            .map(|twin| (twin.status, twin.decided_by.as_deref().unwrap_or_default()))
        {
            Some((TemplateStatus::Revoked, by)) if !self.is_pinned(&row.plugin_id) => (TemplateDecision::Revoke, by),
            Some((TemplateStatus::Revoked | TemplateStatus::RolledBack, _)) => return Ok(row),
            // The approval is stored, so that Views made with this version still render once the lock has moved on.
            _ if self.lock(&row.plugin_id).is_some_and(|lock| lock.admits(&row)) => (TemplateDecision::Approve, LOCK),
            _ => return Ok(row),
        };
        self.decide(&row.hash, decision, &User::from_key(by)).await
    }

    /// Whether new calls get this version while the server offers it.
    fn serves(&self, row: &TemplateRow) -> bool {
        row.status != TemplateStatus::RolledBack
            && !self.is_locked_out(row)
            && self.check_renders(&row.plugin_id, row.status).is_ok()
    }

    /// The other version of the same template that was approved last.
    async fn last_approved(&self, row: &TemplateRow) -> Result<Option<TemplateRow>> {
        let mut others = self.store.plugin_templates(&row.plugin_id).await?.into_iter();
        Ok(others.find(|other| {
            other.status == TemplateStatus::Approved
                && other.uri == row.uri
                && other.hash != row.hash
                && !self.is_locked_out(other)
        }))
    }

    pub async fn list(&self, plugin_id: Option<&str>) -> Result<Vec<TemplateVersion>> {
        let mut rows = self.store.templates().await?;
        rows.retain(|row| plugin_id.is_none_or(|id| id == row.plugin_id));
        let mut list = vec![];
        for versions in rows.chunk_by(|a, b| (&a.plugin_id, &a.uri) == (&b.plugin_id, &b.uri)) {
            let offered = versions.iter().max_by_key(|row| row.last_seen);
            let approved = versions.iter().filter(|row| row.status == TemplateStatus::Approved && self.serves(row));
            let serving = offered.filter(|row| self.serves(row)).or_else(|| approved.max_by_key(|row| row.decided_at));
            list.extend(versions.iter().map(|row| TemplateVersion {
                plugin_id: row.plugin_id.clone(),
                uri: row.uri.clone(),
                hash: row.hash.clone(),
                status: row.status,
                serving: serving.is_some_and(|serving| serving.hash == row.hash),
                offered: offered.is_some_and(|offered| offered.hash == row.hash),
                pinned: self.is_pinned(&row.plugin_id),
                bytes: row.bytes,
                first_seen: row.first_seen,
                decided_by: row.decided_by.clone(),
            }));
        }
        Ok(list)
    }

    pub async fn diff(&self, hash: &str, base_hash: Option<&str>) -> Result<TemplateDiff> {
        let row = self.find(hash).await?;
        let base = match base_hash {
            Some(hash) => Some(self.find(hash).await?),
            None => self.default_base(&row).await?,
        };
        let old = match &base {
            Some(base) => self.version(base).await?,
            None => Version::default(),
        };
        let new = self.version(&row).await?;
        let diff = tokio::task::spawn_blocking(move || diff::compare(&old, &new)).await;
        let diff = diff.map_err(|_| ErrorCode::InternalError.because("The versions could not be compared."))?;
        Ok(TemplateDiff { base_hash: base.map(|base| base.hash), ..diff })
    }

    async fn default_base(&self, row: &TemplateRow) -> Result<Option<TemplateRow>> {
        let approved = self.last_approved(row).await?;
        // On a pinned plugin an earlier version that nobody approved is no baseline: its rights were never reviewed.
        if approved.is_some() || self.is_pinned(&row.plugin_id) {
            return Ok(approved);
        }
        let earlier = |other: &TemplateRow| {
            (&other.plugin_id, &other.uri) == (&row.plugin_id, &row.uri) && other.first_seen < row.first_seen
        };
        Ok(self.store.templates().await?.into_iter().find(earlier))
    }

    async fn version(&self, row: &TemplateRow) -> Result<Version> {
        let (grant, ui) = self.grant(row);
        let (html, tools) = (self.store.template_html(row).await?, self.labels(row).await?);
        Ok(Version { rights: grant.rights(), withheld: grant.diagnostics, ui, tools, html })
    }

    pub async fn decide(&self, hash: &str, decision: TemplateDecision, by: &User) -> Result<TemplateRow> {
        let row = self.find(hash).await?;
        let (status, verb) = match decision {
            TemplateDecision::Approve if self.is_locked_out(&row) => {
                return Err(ErrorCode::InvalidParameter
                    .because("This plugin renders only what its lock names. Run `casement check --update-lock`."));
            }
            TemplateDecision::Approve => (TemplateStatus::Approved, "approved"),
            TemplateDecision::Revoke => (TemplateStatus::Revoked, "revoked"),
            TemplateDecision::Rollback if row.status == TemplateStatus::Approved => {
                (TemplateStatus::RolledBack, "rolled back")
            }
            TemplateDecision::Rollback => {
                return Err(ErrorCode::InvalidParameter
                    .because("Only an approved version can be rolled back. To go back from this one, approve the earlier one and revoke this."));
            }
        };
        self.record(&row, by.key(), Origin::User, format!("{verb} {}", row.uri)).await?;
        self.store.decide_template(&row.hash, status, by).await?;
        Ok(TemplateRow { status, ..row })
    }

    /// The version with this hash, or the only one whose hash starts so.
    async fn find(&self, hash: &str) -> Result<TemplateRow> {
        if let Some(row) = self.store.template(hash).await? {
            return Ok(row);
        }
        let start = hash.trim().to_ascii_lowercase();
        let mut rows = self.store.templates().await?;
        rows.retain(|row| start.len() >= 6 && row.hash.starts_with(&start));
        match rows.len() {
            1 => Ok(rows.remove(0)),
            0 => {
                Err(ErrorCode::ResourceNotFound
                    .because("No template has that hash. Give at least its first 6 characters."))
            }
            _ => {
                Err(ErrorCode::InvalidParameter
                    .because("Several templates have a hash that starts so. Give more of it."))
            }
        }
    }

    async fn record(&self, row: &TemplateRow, user: &str, origin: Origin, detail: String) -> Result<()> {
        let (plugin_id, template_hash, detail) = (row.plugin_id.clone(), row.hash.clone(), audit::detail(&detail));
        let entry = audit::entry(AuditKind::Template, origin);
        self.audit.append(AuditEntry { user: user.into(), plugin_id, template_hash, detail, ..entry }).await?;
        Ok(())
    }
}
