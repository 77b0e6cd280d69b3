//! How much of this node each user is taking up, so that nobody can take all of it.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::body::Bytes;
use casement_host::{Backlog, Caller, Limits, Link, Result};
use casement_protocol::{Error, ErrorCode, Event};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// Messages up to this size are not counted, so that a user who is at a limit can still approve, deny or stop.
pub(crate) const SMALL: usize = 16 * 1024;

/// Writing out more than this could keep a thread that serves everyone, and the heartbeats, waiting for too long.
const LARGE: usize = 1024 * 1024;

/// How many of one user's requests may queue for the database, and so be ahead of someone else's.
const LANES: usize = 4;

type Shares = Mutex<HashMap<String, Weak<Share>>>;

pub(crate) struct Load {
    limits: Arc<Limits>,
    users: Arc<Shares>,
    /// One share for all who have not yet proved who they are.
    anonymous: Arc<Share>,
}

/// Lives while anything is held against it.
pub(crate) struct Share {
    /// `None` for the anonymous share.
    user: Option<String>,
    taken: [AtomicUsize; 4],
    lanes: Semaphore,
    /// Copies of events are made one at a time, since each is counted only once it exists.
    copying: tokio::sync::Mutex<()>,
    /// The size of the events that wait in all of the user's links.
    backlog: Arc<AtomicUsize>,
    limits: Arc<Limits>,
    users: Arc<Shares>,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Requests,
    Sockets,
    /// Bytes of requests that are arriving or running.
    Received,
    /// Bytes of replies and events that have not left yet.
    Unread,
}

/// An amount of one kind, which is given back when this is dropped.
pub(crate) struct Hold {
    share: Arc<Share>,
    kind: Kind,
    amount: usize,
}

/// A request's place among its user's, and its body's.
pub(crate) struct Admission {
    _place: Hold,
    pub body: Hold,
}

impl Load {
    pub fn new(limits: &Limits) -> Self {
        let (limits, users) = (Arc::new(limits.clone()), Arc::<Shares>::default());
        Self { anonymous: Share::new(None, &limits, &users), limits, users }
    }

    pub fn anonymous(&self) -> &Arc<Share> {
        &self.anonymous
    }

    pub fn of(&self, caller: &Caller) -> Arc<Share> {
        let (user, mut users) = (caller.name(), self.users.lock());
        users.get(&user).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Share::new(Some(user.clone()), &self.limits, &self.users);
            users.insert(user, Arc::downgrade(&share));
            share
        })
    }
}

impl Admission {
    pub fn share(&self) -> &Arc<Share> {
        &self.body.share
    }

    pub async fn lane(&self) -> Result<SemaphorePermit<'_>> {
        let lane = self.share().lanes.acquire().await.expect("it is never closed");
        self.share().check_reading().map(|()| lane)
    }
}

impl Share {
    fn new(user: Option<String>, limits: &Arc<Limits>, users: &Arc<Shares>) -> Arc<Self> {
        let (limits, users) = (limits.clone(), users.clone());
        Arc::new(Self {
            user,
            taken: Default::default(),
            lanes: Semaphore::new(LANES),
            copying: Default::default(),
            backlog: Arc::default(),
            limits,
            users,
        })
    }

    pub fn link(&self) -> (Arc<Link>, Backlog) {
        Link::new(&self.limits, self.backlog.clone())
    }

    /// Lets in a request, of which this many bytes have arrived.
    pub fn admit(self: &Arc<Self>, received: usize) -> Result<Admission> {
        let (place, mut body) = (self.take(Kind::Requests, 1)?, self.hold(Kind::Received));
        self.check_reading()?;
        body.fit(received)?;
        Ok(Admission { _place: place, body })
    }

    pub fn take(self: &Arc<Self>, kind: Kind, amount: usize) -> Result<Hold> {
        let mut hold = self.hold(kind);
        hold.add(amount);
        // One message alone has its own limit.
        let taken = self.taken[kind as usize].load(Relaxed);
        if taken > self.limit(kind).1.max(amount) { Err(self.refusal(kind)) } else { Ok(hold) }
    }

    /// A hold on nothing yet.
    pub fn hold(self: &Arc<Self>, kind: Kind) -> Hold {
        Hold { share: self.clone(), kind, amount: 0 }
    }

    /// Fails while the user's clients have too much left to read.
    fn check_reading(&self) -> Result<()> {
        let is_behind = self.taken[Kind::Unread as usize].load(Relaxed) > self.limit(Kind::Unread).1;
        if is_behind { Err(self.refusal(Kind::Unread)) } else { Ok(()) }
    }

    /// Makes a client's own copy of an event that is not small, once the user's clients are not behind.
    pub async fn copy<T: Send + 'static>(&self, event: Arc<Event>, write: fn(&Event) -> T) -> T {
        let _alone = self.copying.lock().await;
        while self.check_reading().is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        if event.size() <= LARGE {
            return write(&event);
        }
        tokio::task::spawn_blocking(move || write(&event)).await.expect("events are plain data")
    }

    /// Fails if a reply of this size cannot be kept until it is read.
    pub fn check_reply(&self, size: usize) -> Result<()> {
        let dropped = |why: Error| why.code.because(format!("The action ran, but its reply was dropped. {why}"));
        if size <= SMALL { Ok(()) } else { self.check_reading().map_err(dropped) }
    }

    /// A response's body, which counts until it has been written.
    pub fn unread(self: &Arc<Self>, reply: Vec<u8>) -> Result<Bytes> {
        if reply.len() <= SMALL {
            return Ok(reply.into());
        }
        self.check_reply(reply.len())?;
        let mut hold = self.hold(Kind::Unread);
        hold.add(reply.len());
        Ok(until_written(reply, hold))
    }

    fn limit(&self, kind: Kind) -> (&'static str, usize) {
        match kind {
            _ if self.user.is_none() => ("anonymous_bytes", self.limits.anonymous_bytes),
            Kind::Requests => ("user_requests", self.limits.user_requests),
            Kind::Sockets => ("user_sockets", self.limits.user_sockets),
            Kind::Received | Kind::Unread => ("user_bytes", self.limits.user_bytes),
        }
    }

    fn refusal(&self, kind: Kind) -> Error {
        let (problem, advice) = match kind {
            Kind::Requests => ("Too many requests at once", "Wait for some to end"),
            Kind::Sockets => ("Too many sockets", "Close some"),
            Kind::Received => ("Too much is being sent at once", "Wait a moment"),
            Kind::Unread => ("Too much has not been read", "Read it, or hang up"),
        };
        let (name, limit) = self.limit(kind);
        ErrorCode::RequestLimitExceeded.because(format!("{problem}: `limits.{name}` is {limit}. {advice}."))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let (Some(user), mut users) = (&self.user, self.users.lock()) else { return };
        if users.get(user).is_some_and(|share| share.strong_count() == 0) {
            users.remove(user);
        }
    }
}

impl Hold {
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Makes room for a message that has grown to this size.
    pub fn fit(&mut self, size: usize) -> Result<()> {
        if size <= SMALL.max(self.amount) {
            return Ok(());
        }
        let more = size - self.amount;
        let others = self.share.taken[self.kind as usize].fetch_add(more, Relaxed) - self.amount;
        self.amount = size;
        let fits = others == 0 || others + size <= self.share.limit(self.kind).1;
        if fits { Ok(()) } else { Err(self.share.refusal(self.kind)) }
    }

    /// Counts what exists already, whatever the limit.
    pub fn add(&mut self, amount: usize) {
        self.share.taken[self.kind as usize].fetch_add(amount, Relaxed);
        self.amount += amount;
    }

    pub fn release(&mut self, amount: usize) {
        let amount = amount.min(self.amount);
        self.share.taken[self.kind as usize].fetch_sub(amount, Relaxed);
        self.amount -= amount;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.release(self.amount);
    }
}

/// Bytes that keep `guard` alive for as long as the HTTP server keeps them.
pub(crate) fn until_written(bytes: impl AsRef<[u8]> + Send + 'static, guard: impl Send + 'static) -> Bytes {
    struct Guarded<B, G>(B, G);
    impl<B: AsRef<[u8]>, G> AsRef<[u8]> for Guarded<B, G> {
        fn as_ref(&self) -> &[u8] {
            self.0.as_ref()
        }
    }
    Bytes::from_owner(Guarded(bytes, guard))
}
