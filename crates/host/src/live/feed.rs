//! The events of one conversation, in one order for everyone who follows it.

use std::sync::{Arc, Weak};

use casement_protocol::{Approval, Content, ConversationId, Event, EventBody, Input, Message, MessageId, TextChange};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Feeds, Link};

const SHORT_TEXT: usize = 2048;

pub(crate) struct Feed {
    pub id: ConversationId,
    /// Held from a durable change until its event is out, and while a follower catches up, so that none is missed.
    pub order: tokio::sync::Mutex<()>,
    /// Held for the length of a turn.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    pub deleted: CancellationToken,
    live: Mutex<Live>,
    feeds: Arc<Feeds>,
}

/// What storage does not have yet, and who is listening.
#[derive(Default)]
struct Live {
    followers: Vec<Follower>,
    drafts: Vec<Message>,
    /// How much of the streaming text has been sent whole, if that is less than all of it.
    replaced: Option<usize>,
    approvals: Vec<Approval>,
    inputs: Vec<Input>,
}

struct Follower {
    link: Weak<Link>,
    incremental: bool,
}

impl Feed {
    pub(super) fn new(id: ConversationId, feeds: Arc<Feeds>) -> Self {
        let (order, turn, deleted, live) = Default::default();
        Self { id, order, turn, deleted, live, feeds }
    }

    pub fn event(&self, body: EventBody, seq: Option<i64>) -> Arc<Event> {
        Arc::new(Event { body, conversation_id: Some(self.id.clone()), seq })
    }

    /// Sends an event to every follower. Events with a `seq` are published under [`Feed::order`].
    pub fn publish(&self, body: EventBody, seq: Option<i64>) {
        let mut live = self.live.lock();
        let whole_text = live.apply(&body);
        let is_delta = matches!(body, EventBody::TextDelta(_));
        let event = self.event(body, seq);
        let whole_text = whole_text.map(|change| self.event(EventBody::TextReplace(change), None));
        live.followers.retain(|follower| {
            let Some(link) = follower.link.upgrade() else { return false };
            if let Some(whole_text) = whole_text.as_ref().filter(|_| !follower.incremental) {
                link.send(whole_text.clone());
            }
            if follower.incremental || !is_delta {
                link.send(event.clone());
            }
            true
        });
    }

    /// An unfinished message as it stands.
    pub fn draft(&self, id: &MessageId) -> Option<Message> {
        self.live.lock().draft(id).cloned()
    }

    /// Starts sending events to a link, beginning with what is unfinished. Called under [`Feed::order`].
    pub fn add_follower(self: &Arc<Self>, link: &Arc<Link>, incremental: bool) {
        let _replaced = link.following.lock().insert(self.id.clone(), self.clone());
        self.remove_follower(link);
        let mut live = self.live.lock();
        for message in live.drafts.iter().cloned() {
            link.send(
                self.event(EventBody::MessageProcessing { message_id: message.message_id.clone(), message }, None),
            );
        }
        for approval in live.approvals.iter().cloned() {
            link.send(self.event(EventBody::ApprovalRequested { approval }, None));
        }
        for input in live.inputs.iter().cloned() {
            link.send(self.event(EventBody::InputRequested { input }, None));
        }
        live.followers.push(Follower { link: Arc::downgrade(link), incremental });
    }

    /// Follows from now on, or only changes how text arrives if the link follows already.
    pub fn keep_follower(self: &Arc<Self>, link: &Arc<Link>, incremental: bool) {
        let mut live = self.live.lock();
        if let Some(follower) = live.followers.iter_mut().find(|follower| follower.is(link)) {
            follower.incremental = incremental;
            return;
        }
        drop(live);
        self.add_follower(link, incremental);
    }

    pub(super) fn remove_follower(&self, link: &Arc<Link>) {
        self.live.lock().followers.retain(|follower| !follower.is(link) && follower.link.strong_count() > 0);
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut feeds = self.feeds.lock();
        if feeds.get(&self.id).is_some_and(|feed| feed.strong_count() == 0) {
            feeds.remove(&self.id);
        }
    }
}

impl Follower {
    fn is(&self, link: &Arc<Link>) -> bool {
        self.link.as_ptr() == Arc::as_ptr(link)
    }
}

impl Live {
    fn draft(&mut self, id: &MessageId) -> Option<&mut Message> {
        self.drafts.iter_mut().find(|draft| draft.message_id == *id)
    }

    /// Keeps the drafts and questions as a client would. Returns the whole text when a `text.replace` is due.
    fn apply(&mut self, body: &EventBody) -> Option<TextChange> {
        match body {
            EventBody::MessageAdded { message } => {
                self.replaced.take_if(|_| message.tool_call.is_none());
                self.drafts.push(message.clone());
            }
            EventBody::MessageProcessing { message_id, message } => *self.draft(message_id)? = message.clone(),
            EventBody::MessageDone { message_id, message } => {
                self.drafts.retain(|draft| draft.message_id != *message_id);
                if message.tool_call.is_none() {
                    return self.replaced.take().and_then(|_| whole_text(message));
                }
            }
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
                let (wanted, replaced) = (self.followers.iter().any(|follower| !follower.incremental), self.replaced);
                let draft = self.draft(&change.message_id)?;
                let Content::Text { text } = draft.contents.first_mut()? else { return None };
                let replaced = replaced.unwrap_or(text.len());
                *text += &change.text;
                // A long text is sent whole only as it grows by a share, which keeps the total linear in its length.
                let due = text.len() <= SHORT_TEXT || text.len() - replaced >= text.len() / 100;
                let whole = if wanted && due { whole_text(draft) } else { None };
                self.replaced = (wanted && !due).then_some(replaced);
                return whole;
            }
            EventBody::ApprovalRequested { approval } => self.approvals.push(approval.clone()),
            EventBody::ApprovalResolved { approval_id } => self.approvals.retain(|a| a.approval_id != *approval_id),
            EventBody::InputRequested { input } => self.inputs.push(input.clone()),
            EventBody::InputResolved { input_id } => self.inputs.retain(|input| input.input_id != *input_id),
            EventBody::ToolProgress { message_id, progress } => {
                self.draft(message_id)?.tool_call.as_mut()?.progress = Some(progress.clone());
            }
            _ => {}
        }
        None
    }
}

fn whole_text(message: &Message) -> Option<TextChange> {
    let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
    Some(TextChange { record_id, message_id, content_index: 0, text: message.text()?.into() })
}
