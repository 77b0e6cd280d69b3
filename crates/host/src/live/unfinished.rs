//! What a conversation has that storage does not: messages in the making, and questions that wait for a person.

use casement_protocol::{Approval, Content, EventBody, Input, Message, MessageId};

#[derive(Default)]
pub(super) struct Unfinished {
    drafts: Vec<Message>,
    approvals: Vec<Approval>,
    inputs: Vec<Input>,
}

impl Unfinished {
    pub fn draft(&mut self, id: &MessageId) -> Option<&mut Message> {
        self.drafts.iter_mut().find(|draft| draft.message_id == *id)
    }

    /// Follows an event as a client would. `None` means that it changed nothing.
    pub fn apply(&mut self, body: &EventBody) -> Option<()> {
        match body {
            EventBody::MessageAdded { message } | EventBody::MessageProcessing { message, .. } => {
                match self.draft(&message.message_id) {
                    Some(draft) => draft.clone_from(message),
                    None => self.drafts.push(message.clone()),
                }
            }
            EventBody::MessageDone { message_id, .. } => self.drafts.retain(|draft| draft.message_id != *message_id),
            EventBody::ResponseCompleted { response } => {
                self.drafts.retain(|draft| draft.record_id != response.record_id)
            }
            EventBody::ContentAdded { message_id, content, .. } => {
                self.draft(message_id)?.contents.push(content.clone())
            }
            EventBody::ArgumentsDelta { message_id, text, .. } => {
                self.draft(message_id)?.tool_call.as_mut()?.arguments += text;
            }
            EventBody::TextDelta(change) => {
                let Content::Text { text } = self.draft(&change.message_id)?.contents.first_mut()? else { return None };
                *text += &change.text;
            }
            EventBody::ToolProgress { message_id, progress } => {
                self.draft(message_id)?.tool_call.as_mut()?.progress = Some(progress.clone());
            }
            EventBody::ApprovalRequested { approval } => {
                let is_new = self.approvals.iter().all(|known| known.approval_id != approval.approval_id);
                is_new.then(|| self.approvals.push(approval.clone()))?
            }
            EventBody::ApprovalResolved { approval_id } => {
                self.approvals.extract_if(.., |approval| approval.approval_id == *approval_id).next()?;
            }
            EventBody::InputRequested { input } => {
                let is_new = self.inputs.iter().all(|known| known.input_id != input.input_id);
                is_new.then(|| self.inputs.push(input.clone()))?
            }
            EventBody::InputResolved { input_id } => {
                self.inputs.extract_if(.., |input| input.input_id == *input_id).next()?;
            }
            _ => return None,
        }
        Some(())
    }

    /// The events that bring a newcomer to this state.
    pub fn events(&self) -> impl Iterator<Item = EventBody> {
        let drafts = self.drafts.iter().cloned();
        (drafts.map(|message| EventBody::MessageProcessing { message_id: message.message_id.clone(), message }))
            .chain(self.approvals.iter().cloned().map(|approval| EventBody::ApprovalRequested { approval }))
            .chain(self.inputs.iter().cloned().map(|input| EventBody::InputRequested { input }))
    }

    /// The events that take the questions down.
    pub fn withdrawals(&self) -> impl Iterator<Item = EventBody> {
        (self
            .approvals
            .iter()
            .map(|approval| EventBody::ApprovalResolved { approval_id: approval.approval_id.clone() }))
        .chain(self.inputs.iter().map(|input| EventBody::InputResolved { input_id: input.input_id.clone() }))
    }
}
