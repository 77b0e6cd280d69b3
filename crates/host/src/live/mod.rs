//! Delivering events to clients.

mod catch_up;
mod feed;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use casement_protocol::{ConversationId, Event, User};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub(crate) use self::feed::Feed;
use crate::{Caller, Host, Member};

/// A client that falls this many events behind is cut off, and resumes from storage when it returns.
const BACKLOG: usize = 8192;

/// One client's socket or stream.
pub struct Link {
    events: mpsc::Sender<Arc<Event>>,
    following: Mutex<HashMap<ConversationId, Arc<Feed>>>,
    /// Cancelled when the client has gone, or should be made to go.
    pub closed: CancellationToken,
}

impl Link {
    pub fn new() -> (Arc<Self>, mpsc::Receiver<Arc<Event>>) {
        let (events, receiver) = mpsc::channel(BACKLOG);
        (Arc::new(Self { events, following: Default::default(), closed: CancellationToken::new() }), receiver)
    }

    pub fn send(&self, event: Arc<Event>) {
        // After one event is lost no later one may pass, or the client would resume beyond the gap.
        if !self.closed.is_cancelled() && self.events.try_send(event).is_err() {
            self.closed.cancel();
        }
    }

    fn unfollow(self: &Arc<Self>, conversation: &ConversationId) {
        let feed = self.following.lock().remove(conversation);
        if let Some(feed) = feed {
            feed.remove_follower(self);
        }
    }
}

type Socket = (Arc<Link>, Member);
type Feeds = Mutex<HashMap<ConversationId, Weak<Feed>>>;

#[derive(Default)]
pub(crate) struct Hub {
    feeds: Arc<Feeds>,
    sockets: Mutex<HashMap<User, Vec<Socket>>>,
}

impl Hub {
    /// A feed lives while anything writes to it or follows it.
    pub fn feed(&self, id: &ConversationId) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        feeds.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Arc::new(Feed::new(id.clone(), self.feeds.clone()));
            feeds.insert(id.clone(), Arc::downgrade(&feed));
            feed
        })
    }

    /// Ends a deleted conversation's feed. Someone else may take the id, and must not inherit its followers.
    pub fn end_feed(&self, id: &ConversationId) {
        let feed = self.feeds.lock().remove(id);
        if let Some(feed) = feed.and_then(|feed| feed.upgrade()) {
            feed.deleted.cancel();
        }
    }

    pub fn tell_user(&self, user: &User, event: Event) {
        let event = Arc::new(event);
        self.sockets.lock().get(user).into_iter().flatten().for_each(|(link, _)| link.send(event.clone()));
    }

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
        self.hub.sockets.lock().entry(user.clone()).or_default().push((link.clone(), caller.onlooker()));
        link.closed.cancelled().await;
        self.views.offers.withdraw_all(link);
        let mut sockets = self.hub.sockets.lock();
        let links = sockets.entry(user.clone()).or_default();
        links.retain(|(other, _)| !Arc::ptr_eq(other, link));
        if links.is_empty() {
            sockets.remove(user);
        }
    }
}
