//! The events of one conversation, in one order for everyone who follows it.

use std::sync::{Arc, Weak};

use casement_protocol::{Approval, Content, ConversationId, Event, EventBody, Message, MessageId, TextChange};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Feeds, Link};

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
    approvals: Vec<Approval>,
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
        let event = self.event(body, seq);
        let whole_text = whole_text.map(|change| self.event(EventBody::TextReplace(change), None));
        live.followers.retain(|follower| {
            let event = whole_text.as_ref().filter(|_| !follower.incremental).unwrap_or(&event);
            follower.link.upgrade().map(|link| link.send(event.clone())).is_some()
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

    /// Keeps the drafts and approvals as a client would. For a text delta that someone wants whole, returns the whole.
    fn apply(&mut self, body: &EventBody) -> Option<TextChange> {
        match body {
            EventBody::MessageAdded { message } => self.drafts.push(message.clone()),
            EventBody::MessageProcessing { message_id, message } => *self.draft(message_id)? = message.clone(),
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
                let wanted_whole = self.followers.iter().any(|follower| !follower.incremental);
                if let Content::Text { text } =
                    self.draft(&change.message_id)?.contents.get_mut(change.content_index)?
                {
                    *text += &change.text;
                    return wanted_whole.then(|| TextChange { text: text.clone(), ..change.clone() });
                }
            }
            EventBody::ApprovalRequested { approval } => self.approvals.push(approval.clone()),
            EventBody::ApprovalResolved { approval_id } => self.approvals.retain(|a| a.approval_id != *approval_id),
            _ => {}
        }
        None
    }
}
