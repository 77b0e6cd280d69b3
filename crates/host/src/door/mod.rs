//! The one door. A tool call reaches a plugin only as `Call` → [`Checked`] → [`Admitted`], and nothing outside this
//! module can make the last two.
//!
//! The rarer waits are boxed, since every call would otherwise allocate and copy the room for them.

mod approvals;
mod arguments;
mod inputs;
mod policy;
mod rates;
mod seats;

use std::{pin::pin, sync::Arc, time::Instant};

use casement_plugins::{Arguments, CallOptions};
use casement_protocol::{
    AuditDecision, AuditKind, AuditOutcome, CallId, ConversationId, Error, ErrorCode, MessageId, Origin, ThreadId, User,
};
use casement_store::{AuditEntry, AuditReceipt, ViewRow};
use tokio_util::sync::CancellationToken;

pub(crate) use self::{
    approvals::Approvals,
    inputs::Inputs,
    policy::{Labels, Rights, ToolLabels, Verdict},
    rates::Rates,
};
use self::{inputs::Asker, seats::Seat};
use crate::{Caller, Host, Member, Result, audit, catalog::Listed, plugin_failure, results, sha256, views::Offer};

/// On whose authority a call is made.
pub(crate) enum Authority<'a> {
    /// A caller who claims this View.
    View(&'a Caller, ThreadId),
    /// A caller who claims this conversation.
    Conversation(&'a Caller, ConversationId),
    /// A turn, whose conversation was checked when it began.
    Turn(&'a Member, ConversationId),
}

/// A request to call a tool, about which nothing is known to be true yet.
pub(crate) struct Call<'a> {
    pub authority: Authority<'a>,
    pub origin: Origin,
    pub plugin_id: &'a str,
    pub tool_name: &'a str,
    pub arguments: &'a str,
    /// Set if the tool is one that a View offers, and not the plugin's own.
    pub offer: Option<Offer>,
    pub stop: &'a CancellationToken,
}

/// Whose call it is, and the tool that it names.
struct Target {
    owner: Member,
    conversation_id: ConversationId,
    caller_view: Option<ThreadId>,
    listed: Listed,
    seat: Seat,
}

/// A call that may run once any approval is given.
pub(crate) struct Checked {
    pub owner: Member,
    pub conversation_id: ConversationId,
    pub listed: Listed,
    verdict: Verdict,
    arguments: Arguments,
    /// The View that is calling.
    caller_view: Option<ThreadId>,
    offer: Option<Offer>,
    entry: AuditEntry,
    seat: Seat,
}

/// A call whose audit row is durable.
pub(crate) struct Admitted {
    owner: User,
    conversation_id: ConversationId,
    message_id: Option<MessageId>,
    caller_view: Option<ThreadId>,
    listed: Listed,
    arguments: Arguments,
    offer: Option<Offer>,
    id: CallId,
    receipt: AuditReceipt,
    _seat: Seat,
}

/// Why a call gave no result.
#[derive(Clone)]
pub(crate) enum Halt {
    Stopped,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Halt {
    pub fn into_error(self) -> Error {
        match self {
            Self::Stopped => ErrorCode::FailedOperation.because("The call was cancelled."),
            Self::Failed(error) => error,
        }
    }
}

impl Host {
    /// Checks ownership, rate, plugin, visibility, policy and arguments. A refusal is audited.
    pub(crate) async fn check(&self, call: Call<'_>) -> Result<Checked> {
        let mut entry = audit::entry(AuditKind::Call, call.origin);
        entry.correlation_id = CallId::generate().to_string();
        entry.plugin_id = audit::short(call.plugin_id);
        entry.tool_name = audit::short(call.tool_name);
        match self.run_checks(call, &mut entry).await {
            Ok(checked) => Ok(checked),
            Err(error) => Err(Box::pin(self.refuse(entry, error)).await),
        }
    }

    async fn run_checks(&self, call: Call<'_>, entry: &mut AuditEntry) -> Result<Checked> {
        let target = self.find_target(&call, entry).await;
        let (tool, redact) = (target.as_ref().ok().map(|target| &target.listed.tool), self.config.audit.redact);
        let arguments;
        (entry.arguments, arguments) = arguments::examine(call.arguments, tool, self.limits(), redact).await;
        let Target { owner, conversation_id, caller_view, listed, seat } = target?;
        let mut verdict = listed.rights.verdict(call.origin);
        let refusal =
            |why| Err(ErrorCode::UnauthorizedOperation.because(format!("The tool {:?} {why}.", call.tool_name)));
        match verdict {
            Verdict::Hidden if caller_view.is_some() => return refusal("is not visible to Views"),
            Verdict::Hidden => return refusal("is not visible to the model"),
            Verdict::Deny => return refusal("is denied by the operator's policy"),
            _ => {}
        }
        let arguments = arguments?;
        if call.offer.is_none() && verdict.allows_always() && Box::pin(self.has_grant(&owner.user, &listed)).await? {
            (verdict, entry.detail) = (Verdict::Run, "always allowed by the user".into());
        }
        let entry = std::mem::replace(entry, audit::entry(AuditKind::Call, call.origin));
        Ok(Checked { owner, conversation_id, listed, verdict, arguments, caller_view, offer: call.offer, entry, seat })
    }

    async fn find_target(&self, call: &Call<'_>, entry: &mut AuditEntry) -> Result<Target> {
        let (owner, conversation_id, caller_view) = match &call.authority {
            Authority::View(caller, thread_id) => {
                let view = self.check_view(caller, thread_id, call.plugin_id, entry).await?;
                (caller.member_as(&view.owner), view.conversation_id.clone(), Some(thread_id.clone()))
            }
            Authority::Conversation(caller, id) => {
                (entry.user, entry.conversation_id) = (caller.name(), audit::short(id.as_str()));
                (caller.member_as(&Box::pin(self.conversation(caller, id)).await?.owner), id.clone(), None)
            }
            Authority::Turn(owner, id) => ((*owner).clone(), id.clone(), None),
        };
        if caller_view.is_none() {
            (entry.user, entry.conversation_id) = (owner.user.key().into(), conversation_id.to_string());
            self.rates.check(&owner.user, None)?;
        }
        let seat = self.rates.seat_call(&owner.user, call.plugin_id)?;
        let listed = match &call.offer {
            Some(offer) => {
                entry.thread_id = offer.view.thread_id.to_string();
                entry.detail = "a tool that the View offers".into();
                self.offered_tool(offer, &owner)?
            }
            None => {
                let (plugin_id, tool_name, thread_id) = (call.plugin_id, call.tool_name, caller_view.as_ref());
                let asker = Asker {
                    owner: &owner.user,
                    conversation_id: &conversation_id,
                    message_id: None,
                    thread_id,
                    plugin_id,
                    tool_name,
                };
                let finding = pin!(self.connecting(asker, || self.find_tool(plugin_id, &owner, tool_name)));
                call.stop.run_until_cancelled(finding).await.ok_or_else(|| Halt::Stopped.into_error())??
            }
        };
        Ok(Target { owner, conversation_id, caller_view, listed, seat })
    }

    /// Checks that a View is the caller's, may act, reaches only its own plugin, and keeps to its rate.
    pub(crate) async fn check_view(
        &self,
        caller: &Caller,
        thread_id: &ThreadId,
        plugin_id: &str,
        entry: &mut AuditEntry,
    ) -> Result<Arc<ViewRow>> {
        let view = self.view(caller, thread_id).await.inspect_err(|_| {
            (entry.user, entry.thread_id) = (caller.name(), audit::short(thread_id.as_str()));
        })?;
        audit::describe_view(entry, &view);
        if plugin_id.is_empty() {
            return Err(ErrorCode::MissingParameter.because("`PluginId` is missing."));
        }
        if view.plugin_id != plugin_id {
            return Err(ErrorCode::UnauthorizedOperation.because("A View can reach only its own plugin."));
        }
        self.plugin_for(plugin_id, &caller.member_as(&view.owner))?;
        self.check_view_may_act(&view)?;
        self.rates.check(&view.owner, Some(thread_id))?;
        Ok(view)
    }

    pub(crate) async fn find_tool(&self, plugin_id: &str, owner: &Member, name: &str) -> Result<Listed> {
        if plugin_id.is_empty() {
            return Err(ErrorCode::ResourceNotFound.because(format!("No plugin has a tool {:?}.", audit::short(name))));
        }
        self.tools_of(plugin_id, owner, Some(name)).await?.pop().ok_or_else(|| {
            ErrorCode::ResourceNotFound
                .because(format!("The plugin {plugin_id:?} has no tool {:?}.", audit::short(name)))
        })
    }

    /// A View's tool under its plugin's present policy, which may be newer than the offer.
    fn offered_tool(&self, offer: &Offer, owner: &Member) -> Result<Listed> {
        let (_, policy) = self.plugin_and_policy(&offer.listed.plugin_id, owner)?;
        Ok(Listed { rights: Rights::new(&offer.listed.tool, &policy, None), ..offer.listed.clone() })
    }

    /// Audits a refusal and hands its error back.
    pub(crate) async fn refuse(&self, mut entry: AuditEntry, error: Error) -> Error {
        self.metrics.refusals.inc();
        if let Err(flooding) = self.rates.check_refusal(&entry.user) {
            return flooding;
        }
        // A validator's message quotes the value that it rejects, which may be a secret.
        let quotes_arguments = error.code == ErrorCode::InvalidParameter && self.config.audit.redact;
        let why = if quotes_arguments { "The arguments are not valid." } else { &error.message };
        entry.detail =
            audit::detail(&if entry.detail.is_empty() { why.into() } else { format!("{why} ({})", entry.detail) });
        entry.decision = AuditDecision::Refused;
        self.audit.append(entry).await.map_or_else(Error::from, |_| error)
    }

    /// Waits for approval if the call needs it, then writes the audit row.
    pub(crate) async fn admit(
        &self,
        mut call: Checked,
        message_id: Option<&MessageId>,
        stop: &CancellationToken,
    ) -> std::result::Result<Admitted, Halt> {
        call.entry.decision = AuditDecision::Allowed;
        if call.needs_approval() {
            Box::pin(self.obtain_approval(&mut call, message_id, stop)).await?;
            // What was approved must still be what would run.
            if let Err(error) = Box::pin(self.check_unchanged(&call)).await {
                return Err(Box::pin(self.refuse(call.entry, error)).await.into());
            }
        }
        let id = call.entry.correlation_id.clone().into();
        let receipt = self.audit.append(call.entry).await?;
        Ok(Admitted {
            owner: call.owner.user,
            conversation_id: call.conversation_id,
            message_id: message_id.cloned(),
            caller_view: call.caller_view,
            listed: call.listed,
            arguments: call.arguments,
            offer: call.offer,
            id,
            receipt,
            _seat: call.seat,
        })
    }

    async fn check_unchanged(&self, call: &Checked) -> Result<()> {
        if let Some(thread_id) = &call.caller_view {
            self.check_view_may_act(&*self.any_view(thread_id).await?)?;
        }
        let Listed { plugin_id, tool, .. } = &call.listed;
        let now = match &call.offer {
            Some(offer) => self.offered_tool(offer, &call.owner)?,
            None => self.find_tool(plugin_id, &call.owner, &tool.name).await?,
        };
        let changed = |what| {
            Err(ErrorCode::FailedOperation
                .because(format!("{what} changed while it waited for approval. Call it again.")))
        };
        if now.tool.definition != tool.definition {
            return changed("The tool");
        }
        if now.rights.verdict(call.entry.origin).strictness() > call.verdict.strictness() {
            return changed("The policy for this call");
        }
        Ok(())
    }

    /// Ends a call that will not be made after all.
    pub(crate) fn withdraw(&self, call: Admitted) {
        self.audit.conclude(call.receipt, AuditOutcome::Cancelled, std::time::Duration::ZERO);
    }

    /// Makes the call, and adds its outcome to its audit row.
    pub(crate) async fn send(&self, call: Admitted, stop: &CancellationToken) -> std::result::Result<Arc<str>, Halt> {
        let started = Instant::now();
        let calling = async {
            match &call.offer {
                Some(offer) => Box::pin(self.call_view_tool(offer, call.id.clone(), call.arguments.as_str())).await,
                None => self.call_plugin(&call).await,
            }
        };
        let ended = stop.run_until_cancelled(pin!(calling)).await;
        let (outcome, result) = match ended {
            Some(Ok(result)) if results::is_error(&result) => (AuditOutcome::ToolError, Ok(result)),
            Some(Ok(result)) => (AuditOutcome::Ok, Ok(result)),
            Some(Err(error)) => (AuditOutcome::Failed, Err(error.into())),
            None => (AuditOutcome::Cancelled, Err(Halt::Stopped)),
        };
        self.metrics.count_call(&call.listed.plugin_id, outcome, started.elapsed());
        self.audit.conclude(call.receipt, outcome, started.elapsed());
        result
    }

    async fn call_plugin(&self, call: &Admitted) -> Result<Arc<str>> {
        let (Listed { plugin_id, tool, .. }, owner) = (&call.listed, &call.owner);
        let (message_id, thread_id) = (call.message_id.as_ref(), call.caller_view.as_ref());
        let asker = Asker {
            owner,
            conversation_id: &call.conversation_id,
            message_id,
            thread_id,
            plugin_id,
            tool_name: &tool.name,
        };
        let plugin = self.plugin(plugin_id)?;
        let (sender, events) = tokio::sync::mpsc::channel(16);
        let attempt = || async {
            let arguments = call.arguments.clone();
            let options = CallOptions { correlation_id: call.id.as_str(), events: Some(sender.clone()) };
            plugin.call_tool_with(owner.key(), &tool.name, arguments, options).await.map_err(plugin_failure)
        };
        tokio::select! {
            biased;
            ended = self.connecting(asker, attempt) => ended,
            never = self.attend_call(asker, events) => never,
        }
    }
}

impl Checked {
    pub fn needs_approval(&self) -> bool {
        self.verdict != Verdict::Run
    }

    /// The arguments exactly as they will be sent.
    pub fn arguments(&self) -> String {
        self.arguments.as_str().into()
    }

    /// Names in the audit row the View that this call opens.
    pub fn opens(&mut self, thread_id: &ThreadId) {
        self.entry.thread_id = thread_id.to_string();
    }
}

fn definition_hash(listed: &Listed) -> String {
    let mut definition = listed.tool.definition.clone();
    definition.sort_all_objects();
    sha256(definition.to_string())
}
