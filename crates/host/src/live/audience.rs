//! The followers of one conversation on this node. They get the events of every node, with stored ones in order.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use casement_protocol::{Content, ConversationId, Event, EventBody, Message, RecordId, TextChange};
use casement_store::NodeId;
use serde::{Deserialize, Serialize};

use super::{Link, unfinished::Unfinished};

const SHORT_TEXT: usize = 2048;
const COMPLETED_KEPT: usize = 16;

/// Events that go out together.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub events: Vec<EventBody>,
    /// The stored event that must go out first.
    pub after: i64,
    /// Whether these stand for the commit that follows that.
    pub stored: bool,
}

pub(super) struct Audience {
    conversation: ConversationId,
    followers: Vec<Follower>,
    sources: Vec<Source>,
    drafts: Unfinished,
    /// A node that wakes after its record was closed goes on for a moment, and must not be heard.
    completed: VecDeque<RecordId>,
    /// How much of the streaming text has been sent whole, if that is less than all of it.
    replaced: Option<usize>,
    /// The last stored event that has gone out. Absent until storage has said where the conversation stands.
    pub seq: Option<i64>,
    /// While a follower catches up.
    pub paused: bool,
    /// Where it stood when it was last found waiting.
    waited_at: Option<Option<i64>>,
}

struct Follower {
    link: Weak<Link>,
    incremental: bool,
}

/// A node whose events arrive in order, though not in step with those of other nodes.
struct Source {
    node: NodeId,
    waiting: VecDeque<Batch>,
    /// These end with their node.
    questions: Unfinished,
}

impl Audience {
    pub fn new(conversation: ConversationId) -> Self {
        let (followers, sources, drafts, completed, replaced, seq, paused, waited_at) = Default::default();
        Self { conversation, followers, sources, drafts, completed, replaced, seq, paused, waited_at }
    }

    pub fn hear(&mut self, node: &NodeId, batch: Batch) {
        let index = self.sources.iter().position(|source| source.node == *node).unwrap_or_else(|| {
            // Every followed conversation has one, and nearly always needs no more room than this.
            self.sources.reserve_exact(1);
            self.sources.push(Source {
                node: node.clone(),
                waiting: VecDeque::with_capacity(1),
                questions: Unfinished::default(),
            });
            self.sources.len() - 1
        });
        self.sources[index].waiting.push_back(batch);
        self.release();
    }

    /// Sends whatever no longer waits for an earlier event.
    pub fn release(&mut self) {
        while let Some(seq) = self.seq.filter(|_| !self.paused) {
            let due = |source: &Source| source.waiting.front().map(|batch| batch.after).filter(|after| *after <= seq);
            let earliest = self.sources.iter().enumerate().filter_map(|(index, source)| Some((due(source)?, index)));
            let Some((_, index)) = earliest.min() else { return };
            let batch = self.sources[index].waiting.pop_front().expect("it is due");
            // One that comes late has been rebuilt from storage, and its number must not be given out twice.
            let number = (batch.stored && batch.after == seq).then_some(seq + 1);
            self.seq = number.or(self.seq);
            let mut events = batch.events.into_iter().peekable();
            while let Some(body) = events.next() {
                if !self.keep(index, &body) {
                    continue;
                }
                // Only the last of a commit's events carries its number, so that a client resumes after them all.
                self.send(body, number.filter(|_| events.peek().is_none()));
            }
        }
    }

    /// Whether the events of this commit have arrived.
    pub fn has(&self, seq: i64) -> bool {
        let mut waiting = self.sources.iter().flat_map(|source| &source.waiting);
        self.seq >= Some(seq) || waiting.any(|batch| batch.stored && batch.after + 1 == seq)
    }

    pub fn is_waiting(&self) -> bool {
        self.sources.iter().any(|source| !source.waiting.is_empty())
    }

    /// Whether it waits for the same event as when this was last asked.
    pub fn is_stuck(&mut self) -> bool {
        let waits_at = self.is_waiting().then_some(self.seq);
        std::mem::replace(&mut self.waited_at, waits_at) == waits_at && waits_at.is_some()
    }

    /// Takes down the questions of nodes that can no longer be relied on to do so.
    pub fn forget_nodes(&mut self, chosen: impl Fn(&NodeId) -> bool) {
        for source in self.sources.iter_mut().filter(|source| chosen(&source.node)) {
            let mut questions = Unfinished::default();
            let waiting = source.waiting.iter().flat_map(|batch| batch.events.iter().cloned());
            source.questions.events().chain(waiting).for_each(|body| _ = questions.apply(&body));
            source.waiting.push_back(Batch { events: questions.withdrawals().collect(), after: 0, stored: false });
        }
        self.release();
        self.sources.retain(|source| !chosen(&source.node) || !source.waiting.is_empty());
    }

    /// Starts sending events to a link, beginning with what is unfinished.
    pub fn add(&mut self, link: &Arc<Link>, incremental: bool) {
        self.remove(link);
        for body in self.drafts.events().chain(self.sources.iter().flat_map(|source| source.questions.events())) {
            link.send(self.event(body, None));
        }
        self.followers.push(Follower { link: Arc::downgrade(link), incremental });
    }

    /// Changes how text reaches a link. Returns whether it is a follower.
    pub fn adjust(&mut self, link: &Arc<Link>, incremental: bool) -> bool {
        let follower = self.followers.iter_mut().find(|follower| follower.is(link));
        follower.map(|follower| follower.incremental = incremental).is_some()
    }

    pub fn remove(&mut self, link: &Arc<Link>) {
        self.followers.retain(|follower| !follower.is(link) && follower.link.strong_count() > 0);
    }

    pub fn links(&self) -> impl Iterator<Item = Arc<Link>> {
        self.followers.iter().filter_map(|follower| follower.link.upgrade())
    }

    fn event(&self, body: EventBody, seq: Option<i64>) -> Arc<Event> {
        Arc::new(Event { body, conversation_id: Some(self.conversation.clone()), seq })
    }

    /// Returns whether to send it. A node repeats its questions whenever it is asked anew for its events.
    fn keep(&mut self, source: usize, body: &EventBody) -> bool {
        use EventBody::{ApprovalRequested, ApprovalResolved, InputRequested, InputResolved};
        if body.record_id().is_some_and(|id| self.completed.contains(id)) {
            return false;
        }
        if let EventBody::ResponseCompleted { response } = body {
            self.completed.truncate(COMPLETED_KEPT - 1);
            self.completed.push_front(response.record_id.clone());
        }
        match body {
            ApprovalRequested { .. } | ApprovalResolved { .. } | InputRequested { .. } | InputResolved { .. } => {
                self.sources[source].questions.apply(body).is_some()
            }
            _ => {
                self.drafts.apply(body);
                true
            }
        }
    }

    fn send(&mut self, body: EventBody, seq: Option<i64>) {
        let whole_text = self.replacement(&body).map(|change| self.event(EventBody::TextReplace(change), None));
        let is_delta = matches!(body, EventBody::TextDelta(_));
        let event = self.event(body, seq);
        self.followers.retain(|follower| {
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

    /// The whole text, when a `text.replace` is due.
    fn replacement(&mut self, body: &EventBody) -> Option<TextChange> {
        match body {
            EventBody::MessageAdded { message } if message.tool_call.is_none() => self.replaced.take().and(None),
            EventBody::MessageDone { message, .. } if message.tool_call.is_none() => {
                self.replaced.take().and_then(|_| whole_text(message))
            }
            EventBody::TextDelta(change) => {
                let wanted = self.followers.iter().any(|follower| !follower.incremental);
                let draft = self.drafts.draft(&change.message_id)?;
                let Content::Text { text } = draft.contents.first()? else { return None };
                let replaced = self.replaced.unwrap_or(text.len() - change.text.len());
                // A long text is sent whole only as it grows by a share, which keeps the total linear in its length.
                let due = text.len() <= SHORT_TEXT || text.len().abs_diff(replaced) >= text.len() / 100;
                self.replaced = (wanted && !due).then_some(replaced);
                if wanted && due { whole_text(draft) } else { None }
            }
            _ => None,
        }
    }
}

impl Follower {
    fn is(&self, link: &Arc<Link>) -> bool {
        self.link.as_ptr() == Arc::as_ptr(link)
    }
}

fn whole_text(message: &Message) -> Option<TextChange> {
    let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
    Some(TextChange { record_id, message_id, content_index: 0, text: message.text()?.into() })
}

#[cfg(test)]
mod tests;
