//! Views: whose they are, which template they show, and what they keep.

mod offers;
mod prepare;
mod requests;

use std::{collections::HashMap, sync::Arc, time::Duration};

use casement_plugins::Purpose;
use casement_protocol::*;
use casement_store::{AuditEntry, ViewDetails, ViewRow};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use moka::sync::Cache;
use parking_lot::Mutex;

pub(crate) use self::offers::{Offer, OfferedCall};
pub use self::prepare::PreparedView;
use crate::{Caller, Host, Result, Template, audit, config::check_size, live::FeedId, results::context_text};

/// The model is told the contexts of this many Views, those that published last.
pub(crate) const MOST_CONTEXTS: i64 = 20;

/// How long a decision made at the command line can take to reach a View that is open.
const REMEMBERED_FOR: Duration = Duration::from_secs(2);

pub(crate) struct Views {
    settled: Cache<ThreadId, Arc<ViewRow>>,
    template_reads: Mutex<HashMap<ThreadId, TemplateRead>>,
    pub offers: offers::Offers,
}

type TemplateRead = Shared<BoxFuture<'static, Result<()>>>;

pub struct ViewDescription {
    pub owner: User,
    pub message: Message,
    pub seq: i64,
    pub details: ViewDetails,
    pub template: Result<Template>,
}

impl Default for Views {
    fn default() -> Self {
        let settled = Cache::builder().max_capacity(100_000).time_to_live(REMEMBERED_FOR).build();
        Self { settled, template_reads: Default::default(), offers: Default::default() }
    }
}

impl Views {
    pub fn forget_all(&self) {
        self.settled.invalidate_all();
    }

    pub fn forget_conversation(&self, id: &FeedId) {
        self.offers.withdraw_conversation(id);
        let own = self.settled.iter().filter(|(_, view)| view.conversation_id == id.conversation);
        own.for_each(|(thread_id, _)| self.settled.invalidate(&*thread_id));
    }
}

/// Someone else's View gets the same answer as one that does not exist.
fn no_view() -> Error {
    ErrorCode::ResourceNotFound.because("There is no View with that `ThreadId`.")
}

impl Host {
    pub(crate) async fn view(&self, caller: &Caller, thread_id: &ThreadId) -> Result<Arc<ViewRow>> {
        if thread_id.as_str().is_empty() {
            return Err(ErrorCode::MissingParameter.because("`ThreadId` is missing."));
        }
        Some(self.any_view(thread_id).await?).filter(|view| caller.acts_for(&view.owner)).ok_or_else(no_view)
    }

    pub(crate) async fn any_view(&self, thread_id: &ThreadId) -> Result<Arc<ViewRow>> {
        if let Some(view) = self.views.settled.get(thread_id) {
            return Ok(view);
        }
        let view = Arc::new(Box::pin(self.store.view(thread_id)).await?.ok_or_else(no_view)?);
        if view.admitted && view.template_hash.is_some() {
            self.views.settled.insert(thread_id.clone(), view.clone());
        }
        Ok(view)
    }

    pub(crate) fn check_view_may_act(&self, view: &ViewRow) -> Result<()> {
        if !view.admitted {
            return Err(ErrorCode::UnauthorizedOperation.because("This View's own tool call has not been let through."));
        }
        self.review.check_renders(&view.plugin_id, view.template_status.unwrap_or(TemplateStatus::Unreviewed))
    }

    /// A View of the caller's that may act, counted against its rate.
    async fn acting_view(&self, caller: &Caller, thread_id: &ThreadId) -> Result<Arc<ViewRow>> {
        let view = self.view(caller, thread_id).await?;
        self.check_view_may_act(&view)?;
        self.rates.check(&view.owner, Some(thread_id))?;
        Ok(view)
    }

    /// Gives a View its template, in the background. Everyone who asks meanwhile shares the one read.
    pub(crate) fn read_view_template(self: &Arc<Self>, owner: &User, app: &McpApp) -> TemplateRead {
        let mut reads = self.views.template_reads.lock();
        let read = reads.entry(app.thread_id.clone()).or_insert_with(|| {
            let (host, owner, app) = (self.clone(), owner.clone(), app.clone());
            let task = tokio::spawn(crate::RequestId::carry(async move {
                let thread_id = app.thread_id.clone();
                let read = async {
                    // Another read may have ended since the caller looked.
                    if host.any_view(&thread_id).await?.template_hash.is_some() {
                        return Ok(());
                    }
                    let hash =
                        host.current_template(Purpose::Opening, &app.plugin_id, owner.key(), &app.resource_uri).await?;
                    host.store.set_view_template(&app.thread_id, &hash).await?;
                    let auditing = host.clone();
                    host.tasks.spawn(async move { auditing.audit_template_use(&thread_id).await });
                    Result::Ok(())
                };
                let read = read.await;
                host.views.template_reads.lock().remove(&app.thread_id);
                read
            }));
            task.map(|ended| ended.unwrap_or_else(|_| Err(no_view()))).boxed().shared()
        });
        read.clone()
    }

    /// The row of the call that opens a View is written before its template is known.
    async fn audit_template_use(&self, thread_id: &ThreadId) -> Result<()> {
        let view = self.any_view(thread_id).await?;
        let detail = audit::detail(&format!("was given {}", view.resource_uri));
        self.audit.append(audit::view_entry(AuditKind::Template, &view, detail)).await?;
        Ok(())
    }

    /// The View's template, reading one first if it has none yet.
    pub(crate) async fn template_of(self: &Arc<Self>, view: &ViewRow) -> Result<Template> {
        let mut hash = view.template_hash.clone();
        if hash.is_none() {
            let (thread_id, plugin_id, resource_uri) =
                (view.thread_id.clone(), view.plugin_id.clone(), view.resource_uri.clone());
            self.read_view_template(&view.owner, &McpApp { thread_id, plugin_id, resource_uri, tool_result: None })
                .await?;
            hash = self.any_view(&view.thread_id).await?.template_hash.clone();
        }
        self.template(&hash.ok_or_else(no_view)?).await
    }

    pub async fn describe_view(self: &Arc<Self>, caller: &Caller, request: ThreadRef) -> Result<ViewDescription> {
        let view = self.view(caller, &request.thread_id).await?;
        let template = self.template_of(&view).await;
        let feed = self.hub.feed(&view.owner, &view.conversation_id);
        let _order = feed.order.lock().await;
        let seq = self.conversation(caller, &view.conversation_id).await?.seq;
        let message = match feed.draft(&view.message_id) {
            Some(draft) => draft,
            None => self.store.message(&view.message_id).await?.ok_or_else(no_view)?.message,
        };
        let details = self.store.view_details(&view.thread_id).await?.ok_or_else(no_view)?;
        Ok(ViewDescription { owner: view.owner.clone(), message, seq, details, template })
    }

    pub async fn save_view_state(&self, caller: &Caller, request: SaveViewStateRequest) -> Result<Empty> {
        let view = self.acting_view(caller, &request.thread_id).await?;
        check_size("The View's state", request.state.len(), "view_state_bytes", self.limits().view_state_bytes)?;
        check_json("State", &request.state, false)?;
        self.store.set_view_state(&view.thread_id, &request.state).await?;
        Ok(Empty {})
    }

    pub async fn update_model_context(&self, caller: &Caller, request: UpdateModelContextRequest) -> Result<Empty> {
        let (view, limits) = (self.acting_view(caller, &request.thread_id).await?, self.limits());
        check_size("The View's context", request.context.len(), "model_context_bytes", limits.model_context_bytes)?;
        check_json("Context", &request.context, true)?;
        let text = context_text(&request.context, limits.model_text_bytes);
        self.store.set_view_context(&view.thread_id, text.as_deref()).await?;
        Ok(Empty {})
    }

    pub async fn list_model_contexts(
        &self,
        caller: &Caller,
        request: ConversationRef,
    ) -> Result<DescribeModelContextListReply> {
        let conversation = self.conversation(caller, &request.conversation_id).await?;
        Ok(DescribeModelContextListReply {
            context_list: self.store.view_contexts(&conversation.id, MOST_CONTEXTS).await?,
        })
    }

    pub async fn report_view_event(&self, caller: &Caller, request: ReportViewEventRequest) -> Result<Empty> {
        let view = self.view(caller, &request.thread_id).await?;
        // Counted apart from the View's calls, so that it cannot silence reports about itself by using up its own rate.
        self.rates.check(&view.owner, None)?;
        let (kind, decision) = match request.kind {
            ViewReportKind::Link => (AuditKind::Link, AuditDecision::Noted),
            ViewReportKind::Download => (AuditKind::Download, AuditDecision::Noted),
            ViewReportKind::Blocked => (AuditKind::Blocked, AuditDecision::Refused),
            ViewReportKind::Failure => (AuditKind::Failure, AuditDecision::Noted),
        };
        let entry = audit::view_entry(kind, &view, self.audit_detail(&request.detail));
        self.audit.append(AuditEntry { decision, ..entry }).await?;
        Ok(Empty {})
    }
}

fn check_json(field: &str, text: &str, must_be_object: bool) -> Result<()> {
    match serde_json::from_str::<&serde_json::value::RawValue>(text) {
        Ok(json) if !must_be_object || json.get().starts_with('{') => Ok(()),
        Ok(_) => Err(ErrorCode::InvalidParameter.because(format!("`{field}` must be a JSON object."))),
        Err(error) => Err(ErrorCode::InvalidParameter.because(format!("`{field}` is not JSON: {error}."))),
    }
}
