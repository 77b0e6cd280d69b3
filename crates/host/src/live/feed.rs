//! One conversation on this node: what the node is writing to it, and who follows it here.

use std::sync::Arc;

use casement_protocol::{ConversationId, EventBody, Message, MessageId, User};
use casement_store::NodeId;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{
    Hub, Link,
    audience::{Audience, Batch},
    unfinished::Unfinished,
};
use crate::cluster::Notice;

/// A deleted conversation's id may pass to someone else, whose events must never reach the first owner.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FeedId {
    pub owner: User,
    pub conversation: ConversationId,
}

pub(crate) struct Feed {
    pub id: FeedId,
    /// Held from a commit until its events are published, and while a follower catches up.
    pub order: tokio::sync::Mutex<()>,
    pub deleted: CancellationToken,
    /// When the conversation that the audience follows was created. Set once the other nodes send their events.
    pub(super) watching: tokio::sync::OnceCell<i64>,
    state: Mutex<State>,
    hub: Arc<Hub>,
}

#[derive(Default)]
struct State {
    own: Unfinished,
    /// The last commit that this node published.
    own_seq: i64,
    audience: Option<Box<Audience>>,
}

/// Keeps events from the audience until it is dropped.
pub(super) struct Pause<'a> {
    feed: &'a Feed,
    /// The last stored event that has gone out.
    pub seq: i64,
}

impl FeedId {
    pub fn new(owner: &User, conversation: &ConversationId) -> Self {
        Self { owner: owner.clone(), conversation: conversation.clone() }
    }
}

impl Feed {
    pub(super) fn new(id: FeedId, hub: Arc<Hub>) -> Self {
        let (order, deleted, watching, state) = Default::default();
        Self { id, order, deleted, watching, state, hub }
    }

    /// Sends every follower, on any node, an event that is not stored.
    pub fn publish(&self, body: EventBody) {
        self.send(Batch { events: vec![body], after: 0, stored: false });
    }

    /// Sends the events of one commit. Called under [`Feed::order`].
    pub fn publish_stored(&self, events: Vec<EventBody>, seq: i64) {
        self.send(Batch { events, after: seq - 1, stored: true });
    }

    fn send(&self, batch: Batch) {
        let mut state = self.state.lock();
        batch.events.iter().for_each(|body| _ = state.own.apply(body));
        if batch.stored {
            state.own_seq = batch.after + 1;
        }
        for (node, _) in self.hub.watchers.lock().iter().filter(|(_, feeds)| feeds.contains(&self.id)) {
            self.hub.cluster.tell(node, Notice::Events(self.id.clone(), batch.clone()));
        }
        self.pass_on(&mut state, &self.hub.cluster.id, batch);
    }

    /// Takes events from another node.
    pub(super) fn hear(&self, node: &NodeId, batch: Batch) {
        self.pass_on(&mut self.state.lock(), node, batch);
    }

    fn pass_on(&self, state: &mut State, node: &NodeId, batch: Batch) {
        let Some(audience) = &mut state.audience else { return };
        audience.hear(node, batch);
        if audience.is_waiting() {
            self.hub.waiting.lock().insert(self.id.clone());
        }
    }

    /// An unfinished message of this node's, as it stands.
    pub fn draft(&self, id: &MessageId) -> Option<Message> {
        self.state.lock().own.draft(id).cloned()
    }

    /// Sends another node what is unfinished here, and every event from then on.
    pub(super) fn add_watcher(&self, node: &NodeId) {
        let state = self.state.lock();
        self.hub.watchers.lock().entry(node.clone()).or_default().insert(self.id.clone());
        let batch = state.introduction();
        if !batch.events.is_empty() {
            self.hub.cluster.tell(node, Notice::Events(self.id.clone(), batch));
        }
    }

    /// Opens the audience if there is none.
    pub(super) fn audience(&self) -> MappedMutexGuard<'_, Audience> {
        MutexGuard::map(self.state.lock(), |state| {
            let audience = state.audience.take().unwrap_or_else(|| {
                let mut audience = Box::new(Audience::new(self.id.conversation.clone()));
                audience.hear(&self.hub.cluster.id, state.introduction());
                audience
            });
            &mut **state.audience.insert(audience)
        })
    }

    pub(super) fn has_audience(&self) -> bool {
        self.state.lock().audience.is_some()
    }

    /// Called under [`Feed::order`].
    pub(super) fn pause(&self) -> Pause<'_> {
        let mut audience = self.audience();
        audience.paused = true;
        Pause { feed: self, seq: audience.seq.unwrap_or_default() }
    }

    pub(super) fn add_follower(self: &Arc<Self>, link: &Arc<Link>, incremental: bool) {
        {
            let mut following = link.following.lock();
            // A socket may last for days, and no client unsubscribes from what is gone.
            following.retain(|_, feed| !feed.deleted.is_cancelled());
            following.insert(self.id.conversation.clone(), self.clone());
        }
        self.audience().add(link, incremental);
    }

    /// Follows from now on, or only changes how text arrives if the link follows already.
    pub fn keep_follower(self: &Arc<Self>, link: &Arc<Link>, incremental: bool) {
        let follows = self.audience().adjust(link, incremental);
        if !follows {
            self.add_follower(link, incremental);
        }
    }
}

impl State {
    fn introduction(&self) -> Batch {
        Batch { events: self.own.events().collect(), after: self.own_seq, stored: false }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut audience = self.feed.audience();
        audience.paused = false;
        audience.release();
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut feeds = self.hub.feeds.lock();
        // If a successor has taken the id, what it watches is its own affair.
        if feeds.get(&self.id).is_none_or(|feed| feed.strong_count() == 0) {
            feeds.remove(&self.id);
            if self.state.get_mut().audience.is_some() {
                self.hub.cluster.tell_all(Notice::Unwatch(self.id.clone()));
            }
        }
    }
}
