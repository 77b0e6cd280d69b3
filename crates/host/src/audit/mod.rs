//! What goes into audit rows, and the actions that read them.

mod export;
mod redact;

use casement_protocol::*;
use casement_store::{AuditEntry, AuditLog, Order, ViewRow};
use jsonschema::json::JsonTextNode;

pub use self::export::{audit_pages, export_audit};
use crate::{Caller, Host, Result, conversations::page_size, results::clip, sha256};

/// Arguments longer than this are kept as a prefix and a hash.
const ARGUMENT_BYTES: usize = 2048;
const MOST_POINTS: i64 = 1000;

pub(crate) fn entry(kind: AuditKind, origin: Origin) -> AuditEntry {
    AuditEntry {
        kind,
        origin,
        decision: AuditDecision::Noted,
        user: String::new(),
        conversation_id: String::new(),
        thread_id: String::new(),
        plugin_id: String::new(),
        tool_name: String::new(),
        template_hash: String::new(),
        correlation_id: String::new(),
        detail: String::new(),
        arguments: String::new(),
    }
}

/// Records a change in who may do what, outside any call.
pub async fn audit_access(log: &AuditLog, user: &str, plugin_id: &str, what: &str) -> Result<()> {
    let (user, plugin_id, detail) = (user.into(), plugin_id.into(), detail(what));
    log.append(AuditEntry { user, plugin_id, detail, ..entry(AuditKind::Access, Origin::User) }).await?;
    Ok(())
}

/// A row about something that a View did or was given.
pub(crate) fn view_entry(kind: AuditKind, view: &ViewRow, detail: String) -> AuditEntry {
    let mut entry = AuditEntry { plugin_id: view.plugin_id.clone(), detail, ..entry(kind, Origin::View) };
    describe_view(&mut entry, view);
    entry
}

pub(crate) fn describe_view(entry: &mut AuditEntry, view: &ViewRow) {
    entry.user = view.owner.key().into();
    entry.conversation_id = view.conversation_id.to_string();
    entry.thread_id = view.thread_id.to_string();
    entry.template_hash = view.template_hash.clone().unwrap_or_default();
}

/// A name that a caller supplied, cut to a length that no real one has.
pub(crate) fn short(name: &str) -> String {
    clip(name, 256).into()
}

pub(crate) fn detail(text: &str) -> String {
    clip(text, ARGUMENT_BYTES).into()
}

/// The arguments as the log keeps them. `parsed` is absent if they are not a JSON object.
pub(crate) fn arguments(sent: &str, parsed: Option<JsonTextNode>, redact: bool) -> String {
    let (kept, whole) = match parsed {
        Some(value) => redact::json_prefix(value, ARGUMENT_BYTES, redact),
        // With no structure there is no telling which part is a secret.
        None if redact => (String::new(), false),
        None => (detail(sent), sent.len() <= ARGUMENT_BYTES),
    };
    if whole { kept } else { format!("{kept}… ({} bytes, sha256 {})", sent.len(), sha256(sent)) }
}

impl Host {
    /// An address or other text from a View, as the log keeps it.
    pub(crate) fn audit_detail(&self, text: &str) -> String {
        let text = clip(text, ARGUMENT_BYTES);
        if self.config.audit.redact { redact::text(text).into_owned() } else { text.into() }
    }

    pub async fn list_audit(&self, _: &Caller, request: DescribeAuditListRequest) -> Result<DescribeAuditListReply> {
        let limit = page_size(request.limit, 100, 1000)?;
        let order = Order::NewestBefore(request.before_seq.unwrap_or(i64::MAX));
        self.audit.flush().await?;
        let mut audit_list = self.audit.search(&request.filter.unwrap_or_default(), order, limit as i64 + 1).await?;
        let has_more = audit_list.len() > limit;
        audit_list.truncate(limit);
        Ok(DescribeAuditListReply { audit_list, has_more })
    }

    pub async fn audit_series(
        &self,
        _: &Caller,
        request: DescribeAuditSeriesRequest,
    ) -> Result<DescribeAuditSeriesReply> {
        let step_ms = i64::from(request.step_minutes) * 60_000;
        if step_ms == 0 || request.since < 0 || (now_ms() - request.since) / step_ms > MOST_POINTS {
            let advice =
                format!("`StepMinutes` must be at least 1, and give at most {MOST_POINTS} points from `Since`.");
            return Err(ErrorCode::InvalidParameter.because(advice));
        }
        self.audit.flush().await?;
        Ok(DescribeAuditSeriesReply { point_list: self.audit.series(request.since, step_ms).await? })
    }
}
