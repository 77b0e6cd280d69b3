//! The events that wait for one client.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use casement_protocol::Event;
use tokio::sync::{Semaphore, mpsc};

use crate::Limits;

/// A client that is behind by less than this is not why its user is over the limit.
const BLAMELESS: usize = 256 * 1024;

pub struct Backlog(mpsc::Receiver<Waiting>);

pub(super) struct Sender {
    events: mpsc::Sender<Waiting>,
    sizes: Arc<Sizes>,
    most_bytes: usize,
}

struct Sizes {
    own: AtomicUsize,
    users: Arc<AtomicUsize>,
}

struct Waiting(Arc<Event>, Arc<Sizes>);

/// `users` holds the size of all of one user's backlogs.
pub(super) fn channel(limits: &Limits, users: Arc<AtomicUsize>) -> (Sender, Backlog) {
    let (events, receiver) = mpsc::channel(limits.backlog_events.min(Semaphore::MAX_PERMITS));
    let sizes = Arc::new(Sizes { own: AtomicUsize::new(0), users });
    (Sender { events, sizes, most_bytes: limits.backlog_bytes }, Backlog(receiver))
}

impl Sender {
    /// Returns whether there was room.
    pub fn offer(&self, event: Arc<Event>) -> bool {
        let size = event.size();
        let (own, users) = (self.sizes.own.fetch_add(size, Relaxed), self.sizes.users.fetch_add(size, Relaxed));
        let waiting = Waiting(event, self.sizes.clone());
        (own <= BLAMELESS || users <= self.most_bytes) && self.events.try_send(waiting).is_ok()
    }
}

impl Backlog {
    pub async fn recv(&mut self) -> Option<Arc<Event>> {
        Some(self.0.recv().await?.0.clone())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let size = self.0.size();
        self.1.own.fetch_sub(size, Relaxed);
        self.1.users.fetch_sub(size, Relaxed);
    }
}
