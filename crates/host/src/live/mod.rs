//! Delivering events to clients.

mod audience;
mod backlog;
mod catch_up;
mod feed;
mod in_step;
mod unfinished;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak, atomic::AtomicUsize},
};

use casement_protocol::{ConversationId, Event, User};
use casement_store::NodeId;
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::backlog::Backlog;
pub(crate) use self::{
    audience::Batch,
    feed::{Feed, FeedId},
};
use crate::{
    Caller, Host, Limits, Member,
    cluster::{Cluster, Notice},
};

/// One client's socket or stream. A client that falls too far behind is cut off, and resumes from storage.
pub struct Link {
    events: backlog::Sender,
    following: Mutex<HashMap<ConversationId, Arc<Feed>>>,
    /// Cancelled when the client has gone, or should be made to go.
    pub closed: CancellationToken,
    /// Holds a token for each request that came over it and has no answer yet.
    pub requests: TaskTracker,
}

impl Link {
    /// `users_backlog` is shared by all the links of one user.
    pub fn new(limits: &Limits, users_backlog: Arc<AtomicUsize>) -> (Arc<Self>, Backlog) {
        let ((events, backlog), (following, closed)) = (backlog::channel(limits, users_backlog), Default::default());
        (Arc::new(Self { events, following, closed, requests: TaskTracker::new() }), backlog)
    }

    pub fn send(&self, event: Arc<Event>) {
        // After one event is lost no later one may pass, or the client would resume beyond the gap.
        if !self.closed.is_cancelled() && !self.events.offer(event) {
            self.closed.cancel();
        }
    }

    fn unfollow(self: &Arc<Self>, conversation: &ConversationId) {
        let feed = self.following.lock().remove(conversation);
        if let Some(feed) = feed {
            feed.audience().remove(self);
        }
    }
}

type Socket = (Arc<Link>, Member);

pub(crate) struct Hub {
    cluster: Arc<Cluster>,
    feeds: Mutex<HashMap<FeedId, Weak<Feed>>>,
    /// The feeds that each other node has followers for. Nothing else is sent to it.
    watchers: Mutex<HashMap<NodeId, HashSet<FeedId>>>,
    /// The feeds whose audiences may be waiting for an earlier event.
    waiting: Mutex<HashSet<FeedId>>,
    sockets: Mutex<HashMap<User, Vec<Socket>>>,
}

impl Hub {
    pub fn new(cluster: Arc<Cluster>) -> Arc<Self> {
        let (feeds, watchers, waiting, sockets) = Default::default();
        Arc::new(Self { cluster, feeds, watchers, waiting, sockets })
    }

    /// A feed lives while anything writes to it or follows it.
    pub fn feed(self: &Arc<Self>, owner: &User, conversation: &ConversationId) -> Arc<Feed> {
        let id = FeedId::new(owner, conversation);
        let mut feeds = self.feeds.lock();
        let known = feeds.get(&id).and_then(Weak::upgrade);
        let feed = known.clone().filter(|feed| !feed.deleted.is_cancelled()).unwrap_or_else(|| {
            let feed = Arc::new(Feed::new(id.clone(), self.clone()));
            feeds.insert(id, Arc::downgrade(&feed));
            feed
        });
        // Dropping a feed takes this lock.
        drop(feeds);
        feed
    }

    fn known_feed(&self, id: &FeedId) -> Option<Arc<Feed>> {
        self.feeds.lock().get(id).and_then(Weak::upgrade)
    }

    fn all_feeds(&self) -> Vec<Arc<Feed>> {
        self.feeds.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Those whose audiences wait for the same event as when this was last asked.
    fn stuck_feeds(&self) -> Vec<Arc<Feed>> {
        let listed = std::mem::take(&mut *self.waiting.lock());
        let is_stuck = |feed: &Arc<Feed>| {
            let mut audience = feed.audience();
            if audience.is_waiting() {
                self.waiting.lock().insert(feed.id.clone());
            }
            audience.is_stuck()
        };
        listed.iter().filter_map(|id| self.known_feed(id)).filter(|feed| feed.has_audience()).filter(is_stuck).collect()
    }

    pub fn end_feed(&self, id: &FeedId) {
        self.known_feed(id).inspect(|feed| feed.deleted.cancel());
    }

    /// Cuts off the followers of a feed that cannot be mended, and has the next one start from storage.
    fn abandon(&self, feed: &Feed) {
        let links: Vec<_> = {
            let mut audience = feed.audience();
            audience.seq = None;
            audience.links().collect()
        };
        links.iter().for_each(|link| link.closed.cancel());
    }

    /// Takes events from another node.
    pub fn hear(&self, node: &NodeId, id: &FeedId, batch: Batch) {
        if let Some(feed) = self.known_feed(id) {
            feed.hear(node, batch);
        }
    }

    pub fn add_watcher(self: &Arc<Self>, node: &NodeId, id: &FeedId) {
        self.feed(&id.owner, &id.conversation).add_watcher(node);
    }

    pub fn remove_watcher(&self, node: &NodeId, id: &FeedId) {
        self.watchers.lock().get_mut(node).map(|feeds| feeds.remove(id));
    }

    /// Returns once the events of every commit that has begun in these feeds are published.
    pub async fn flush(&self, ids: &[FeedId]) {
        for feed in ids.iter().filter_map(|id| self.known_feed(id)) {
            drop(feed.order.lock().await);
        }
    }

    pub fn forget_nodes(&self, chosen: impl Fn(&NodeId) -> bool) {
        let chosen = |node: &NodeId| *node != self.cluster.id && chosen(node);
        self.watchers.lock().retain(|node, _| !chosen(node));
        self.all_feeds()
            .iter()
            .filter(|feed| feed.has_audience())
            .for_each(|feed| feed.audience().forget_nodes(chosen));
    }

    /// Reaches the user's sockets on every node.
    pub fn tell_user(&self, user: &User, event: Event) {
        let event = Arc::new(event);
        self.tell_user_here(user, &event);
        self.cluster.tell_all(Notice::ForUser(user.clone(), event));
    }

    pub fn tell_user_here(&self, user: &User, event: &Arc<Event>) {
        self.sockets.lock().get(user).into_iter().flatten().for_each(|(link, _)| link.send(event.clone()));
    }

    /// On this node only.
    pub fn tell_those(&self, chosen: impl Fn(&Member) -> bool, event: Event) {
        let (event, sockets) = (Arc::new(event), self.sockets.lock());
        sockets.values().flatten().filter(|(_, member)| chosen(member)).for_each(|(link, _)| link.send(event.clone()));
    }

    pub fn close_links(&self) {
        self.sockets.lock().values().flatten().for_each(|(link, _)| link.closed.cancel());
    }

    pub fn count_sockets(&self) -> usize {
        self.sockets.lock().values().map(Vec::len).sum()
    }
}

impl Host {
    /// Sends a socket its user's events until it closes, then forgets it and the tools that its Views offered.
    pub async fn attend(&self, caller: &Caller, link: &Arc<Link>) {
        let user = &caller.member().user;
        let socket = (link.clone(), caller.onlooker());
        self.hub.sockets.lock().entry(user.clone()).or_insert_with(|| Vec::with_capacity(1)).push(socket);
        link.closed.run_until_cancelled(std::pin::pin!(self.until_socket_should_move(user, link))).await;
        link.closed.cancel();
        self.views.offers.withdraw_all(user, link);
        let mut sockets = self.hub.sockets.lock();
        let links = sockets.entry(user.clone()).or_default();
        links.retain(|(other, _)| !Arc::ptr_eq(other, link));
        if links.is_empty() {
            sockets.remove(user);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn followed_feed(hub: &Arc<Hub>, link: &Arc<Link>) -> Arc<Feed> {
        let feed = hub.feed(&User::from_key("ada"), &ConversationId::generate());
        feed.audience().seq = Some(0);
        feed.audience().release();
        feed.add_follower(link, true);
        feed
    }

    fn hub_and_link() -> (Arc<Hub>, Arc<Link>) {
        (Hub::new(Arc::new(Cluster::new("here".into()))), Link::new(&Limits::default(), Arc::default()).0)
    }

    #[test]
    fn only_a_feed_that_waits_is_looked_at_and_only_until_its_gap_is_filled() {
        let (hub, link) = hub_and_link();
        let (calm, feed) = (followed_feed(&hub, &link), followed_feed(&hub, &link));
        calm.publish_stored(vec![], 1);
        feed.publish_stored(vec![], 2);
        let look = || (hub.stuck_feeds().len(), hub.waiting.lock().len());
        assert_eq!([look(), look(), look()], [(0, 1), (1, 1), (1, 1)]);
        hub.hear(&"there".into(), &feed.id, Batch { events: vec![], after: 0, stored: true });
        assert_eq!(look(), (0, 0));
    }

    #[test]
    fn a_socket_does_not_collect_deleted_conversations() {
        let (hub, link) = hub_and_link();
        followed_feed(&hub, &link);
        for _ in 0..10 {
            hub.end_feed(&followed_feed(&hub, &link).id);
        }
        assert_eq!(hub.all_feeds().len(), 2);
    }
}
