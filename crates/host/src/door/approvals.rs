//! Calls that wait for a person. The waiting call holds its own arguments, so an approval cannot be spent on others.

use std::collections::HashMap;

use casement_protocol::*;
use casement_store::AuditEntry;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Checked, Halt, Verdict, definition_hash};
use crate::{Caller, Host, Result, audit, catalog::Listed, cluster::Query, config::seconds};

#[derive(Default)]
pub(crate) struct Approvals(Mutex<HashMap<ApprovalId, Waiting>>);

struct Waiting {
    approval: Approval,
    owner: User,
    answer: oneshot::Sender<Answer>,
}

struct Answer {
    decision: Decision,
    always: bool,
    by: String,
}

impl Waiting {
    fn may_approve(&self, caller: &Caller) -> bool {
        let own = caller.acts_for(&self.owner);
        if self.approval.second_person { caller.approver && !own } else { own }
    }
}

impl Host {
    /// Returns once the call is approved. Any other end is audited here.
    pub(super) async fn obtain_approval(
        &self,
        call: &mut Checked,
        message_id: Option<&MessageId>,
        stop: &CancellationToken,
    ) -> std::result::Result<(), Halt> {
        let feed = self.hub.feed(&call.owner.user, &call.conversation_id);
        let approval = self.describe_approval(call, message_id);
        let approval_id = approval.approval_id.clone();
        let asking = if approval.second_person { "asked a second person" } else { "asked the user" };
        let (kind, decision) = (AuditKind::Approval, AuditDecision::Noted);
        self.audit.append(AuditEntry { kind, decision, detail: asking.into(), ..call.entry.clone() }).await?;
        let answer = match self.approvals.hold(&approval, &call.owner.user, self.limits().user_approvals) {
            Ok(answer) => answer,
            Err(error) => return Err(self.refuse(call.entry.clone(), error).await.into()),
        };
        feed.publish(EventBody::ApprovalRequested { approval });
        let answer = self.approvals.wait(&approval_id, answer, async {
            tokio::select! {
                () = tokio::time::sleep(seconds(self.limits().approval_seconds)) => AuditDecision::Expired,
                () = stop.cancelled() => AuditDecision::Refused,
                () = feed.deleted.cancelled() => AuditDecision::Refused,
            }
        });
        let answer = answer.await;
        feed.publish(EventBody::ApprovalResolved { approval_id });

        if let Ok(Answer { decision, by, .. }) = &answer
            && *by != call.entry.user
        {
            let decision = if *decision == Decision::Approve { AuditDecision::Approved } else { AuditDecision::Denied };
            let (user, detail) = (by.clone(), format!("decided a call by {}", call.entry.user));
            self.audit.append(AuditEntry { kind, decision, user, detail, ..call.entry.clone() }).await?;
        }

        let refusal =
            |why: &str| Halt::from(ErrorCode::UnauthorizedOperation.because(format!("The call did not run: {why}.")));
        let (decision, detail, halt) = match answer {
            Ok(Answer { decision: Decision::Approve, always, by }) => {
                if always {
                    self.save_grant(call).await?;
                }
                (call.entry.decision, call.entry.detail) = (AuditDecision::Approved, format!("approved by {by}"));
                return Ok(());
            }
            Ok(Answer { by, .. }) => (AuditDecision::Denied, format!("denied by {by}"), refusal("it was denied")),
            Err(AuditDecision::Expired) => (
                AuditDecision::Expired,
                "nobody decided".into(),
                refusal("nobody approved it within `limits.approval_seconds`"),
            ),
            Err(decision) => (decision, "cancelled while it waited for approval".into(), Halt::Stopped),
        };
        self.audit.append(AuditEntry { decision, detail, ..call.entry.clone() }).await?;
        Err(halt)
    }

    fn describe_approval(&self, call: &Checked, message_id: Option<&MessageId>) -> Approval {
        Approval {
            approval_id: ApprovalId::generate(),
            conversation_id: call.conversation_id.clone(),
            message_id: message_id.cloned(),
            thread_id: call.caller_view.clone(),
            user: call.owner.user.key().into(),
            origin: call.entry.origin,
            plugin_id: call.listed.plugin_id.clone(),
            tool_name: call.listed.tool.name.clone(),
            title: call.listed.tool.title.clone(),
            arguments: call.arguments(),
            reason: match call.verdict {
                Verdict::Ask(reason) if reason != ApprovalReason::Rule => reason,
                _ if call.listed.rights.is_destructive() => ApprovalReason::Destructive,
                _ => ApprovalReason::Rule,
            },
            can_always_allow: call.verdict.allows_always() && call.offer.is_none(),
            second_person: call.verdict == Verdict::SecondPerson,
            expire_time: now_ms() + i64::from(self.limits().approval_seconds) * 1000,
        }
    }

    pub async fn list_approvals(
        &self,
        caller: &Caller,
        request: DescribeApprovalListRequest,
    ) -> Result<DescribeApprovalListReply> {
        let mut approval_list = self.approvals.list(caller, &request);
        approval_list.extend(self.cluster.gather(|| Query::Approvals(caller.clone(), request.clone())).await);
        approval_list.sort_by_key(|approval| approval.expire_time);
        Ok(DescribeApprovalListReply { approval_list })
    }

    pub async fn resolve_approval(&self, caller: &Caller, request: ResolveApprovalRequest) -> Result<Empty> {
        let here = self.approvals.resolve(caller, &request);
        self.wherever_it_waits(here, || Query::ResolveApproval(caller.clone(), request.clone())).await
    }

    pub(super) async fn has_grant(&self, owner: &User, listed: &Listed) -> Result<bool> {
        let grants = self.store.grants(owner).await?;
        let row = grants
            .iter()
            .find(|row| row.grant.plugin_id == listed.plugin_id && row.grant.tool_name == listed.tool.name);
        Ok(row.is_some_and(|row| row.definition_hash == definition_hash(listed)))
    }

    async fn save_grant(&self, call: &Checked) -> Result<()> {
        let Listed { plugin_id, tool, .. } = &call.listed;
        self.audit_grant(&call.owner.user, plugin_id, &tool.name, "always allowed").await?;
        Ok(self.store.save_grant(&call.owner.user, plugin_id, &tool.name, &definition_hash(&call.listed)).await?)
    }

    /// Leaves out the grants that have lapsed, as far as their plugins are up to tell.
    pub async fn list_grants(&self, caller: &Caller) -> Result<DescribeGrantListReply> {
        let (user, mut grant_list) = (caller.user()?, vec![]);
        for row in self.store.grants(user).await? {
            let now = self.tools_of(&row.grant.plugin_id, &caller.member(), Some(&row.grant.tool_name)).await;
            if now.map_or(true, |tools| tools.iter().any(|listed| definition_hash(listed) == row.definition_hash)) {
                grant_list.push(row.grant);
            }
        }
        Ok(DescribeGrantListReply { grant_list })
    }

    pub async fn delete_grant(&self, caller: &Caller, request: DeleteGrantRequest) -> Result<Empty> {
        let user = caller.user()?;
        if !self.store.delete_grant(user, &request.plugin_id, &request.tool_name).await? {
            return Err(ErrorCode::ResourceNotFound.because("That tool is not always allowed."));
        }
        self.audit_grant(user, &request.plugin_id, &request.tool_name, "no longer always allowed").await?;
        Ok(Empty {})
    }

    async fn audit_grant(&self, user: &User, plugin_id: &str, tool_name: &str, detail: &str) -> Result<()> {
        let (plugin_id, tool_name, detail) = (plugin_id.into(), tool_name.into(), detail.into());
        let entry = audit::entry(AuditKind::Grant, Origin::User);
        self.audit.append(AuditEntry { user: user.key().into(), plugin_id, tool_name, detail, ..entry }).await?;
        Ok(())
    }
}

impl Approvals {
    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn list(&self, caller: &Caller, request: &DescribeApprovalListRequest) -> Vec<Approval> {
        let conversation = request.conversation_id.as_ref().filter(|id| !id.as_str().is_empty());
        let only = request.approval_id.as_ref().filter(|id| !id.as_str().is_empty());
        let copy = |approval: &mut Approval| {
            // Set aside rather than copied and cleared, since they can be megabytes.
            let omitted = (request.omit_arguments == Some(true)).then(|| std::mem::take(&mut approval.arguments));
            let copy = approval.clone();
            if let Some(arguments) = omitted {
                approval.arguments = arguments;
            }
            copy
        };
        (self.0.lock().values_mut().filter(|waiting| waiting.may_approve(caller)))
            .map(|waiting| &mut waiting.approval)
            .filter(|approval| conversation.is_none_or(|id| *id == approval.conversation_id))
            .filter(|approval| only.is_none_or(|id| *id == approval.approval_id))
            .map(copy)
            .collect()
    }

    pub fn resolve(&self, caller: &Caller, request: &ResolveApprovalRequest) -> Result<()> {
        let ResolveApprovalRequest { approval_id, decision, always } = request.clone();
        let always = decision == Decision::Approve && always == Some(true);
        let mut all = self.0.lock();
        let waiting =
            all.get(&approval_id).filter(|waiting| waiting.may_approve(caller) || caller.acts_for(&waiting.owner));
        let waiting = waiting.ok_or_else(|| {
            ErrorCode::ResourceNotFound.because("There is no such approval. It may have been decided, or have expired.")
        })?;
        if decision == Decision::Approve && !waiting.may_approve(caller) {
            return Err(ErrorCode::UnauthorizedOperation.because("This call needs the approval of a second person."));
        }
        if always && !waiting.approval.can_always_allow {
            return Err(
                ErrorCode::InvalidParameter.because("This tool must be approved each time; leave out `Always`.")
            );
        }
        if let Some(waiting) = all.remove(&approval_id) {
            let _ = waiting.answer.send(Answer { decision, always, by: caller.name() });
        }
        Ok(())
    }

    fn hold(&self, approval: &Approval, owner: &User, most: usize) -> Result<oneshot::Receiver<Answer>> {
        let mut all = self.0.lock();
        let siblings = all.values().filter(|waiting| waiting.owner == *owner);
        if siblings.count() >= most {
            let message =
                format!("Too many calls wait for approval: `limits.user_approvals` is {most}. Decide some first.");
            return Err(ErrorCode::RequestLimitExceeded.because(message));
        }
        let (answer, receiver) = oneshot::channel();
        all.insert(approval.approval_id.clone(), Waiting { approval: approval.clone(), owner: owner.clone(), answer });
        Ok(receiver)
    }

    /// The answer, or how the wait ended without one. An answer that was acknowledged always counts.
    async fn wait(
        &self,
        id: &ApprovalId,
        mut answer: oneshot::Receiver<Answer>,
        give_up: impl Future<Output = AuditDecision>,
    ) -> std::result::Result<Answer, AuditDecision> {
        tokio::select! {
            answer = &mut answer => answer.map_err(|_| AuditDecision::Refused),
            ending = give_up => {
                self.0.lock().remove(id);
                answer.try_recv().map_err(|_| ending)
            }
        }
    }
}
