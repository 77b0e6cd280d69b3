//! What one Engine.IO session takes up, on either transport. socketioxide counts packets only, and cannot be told to
//! hang up, so the bytes are counted on their way in and out of it.

use std::sync::{Arc, OnceLock, Weak};

use casement_host::Result;
use casement_protocol::{Error, ErrorCode};
use futures::task::AtomicWaker;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::transport::Sessions;
use crate::{
    body::BodyLimit,
    load::{Hold, Kind, Share},
};

/// All that a client may send before it has signed in.
const SIGN_IN_BYTES: u64 = 32 * 1024;

pub(super) struct Session {
    limit: BodyLimit,
    state: Mutex<State>,
    written: Notify,
    /// Why the client must go. Whatever it sends from then on is thrown away.
    refusal: OnceLock<Error>,
    refused: Notify,
    /// Cancelled by [`Session::hang_up`].
    pub ended: CancellationToken,
    pub reader: AtomicWaker,
    pub writer: AtomicWaker,
    /// Where polling requests find this session.
    pub listed: OnceLock<(Weak<Sessions>, String)>,
}

enum State {
    /// A session that polls holds no connection, so it is counted itself.
    Anonymous {
        received: u64,
        _place: Option<Hold>,
    },
    SignedIn {
        share: Arc<Share>,
        unread: Hold,
        _place: Hold,
    },
}

impl Session {
    pub fn new(limit: BodyLimit, place: Option<Hold>) -> Arc<Self> {
        let state = Mutex::new(State::Anonymous { received: 0, _place: place });
        let (written, refusal, refused, ended, reader, writer, listed) = Default::default();
        Arc::new(Self { limit, state, written, refusal, refused, ended, reader, writer, listed })
    }

    pub fn sign_in(&self, share: Arc<Share>) -> Result<()> {
        let mut state = self.state.lock();
        if matches!(*state, State::SignedIn { .. }) {
            return Err(ErrorCode::InvalidAuthorization.because("A connection signs in once. Open a new one."));
        }
        *state = State::SignedIn { _place: share.take(Kind::Sockets, 1)?, unread: share.hold(Kind::Unread), share };
        Ok(())
    }

    pub fn share(&self) -> Option<Arc<Share>> {
        match &*self.state.lock() {
            State::Anonymous { .. } => None,
            State::SignedIn { share, .. } => Some(share.clone()),
        }
    }

    /// Makes room, in `hold`, for a message that `more` bytes are about to bring to `size`.
    pub fn expect(&self, size: u64, more: u64, hold: &mut Option<Hold>) -> Result<()> {
        match &mut *self.state.lock() {
            State::Anonymous { received, .. } => {
                *received = received.saturating_add(more);
                let refusal = || ErrorCode::InvalidAuthorization.because("Sign in before sending anything else.");
                if *received <= SIGN_IN_BYTES { Ok(()) } else { Err(refusal()) }
            }
            State::SignedIn { share, .. } => {
                self.limit.check(size)?;
                hold.get_or_insert_with(|| share.hold(Kind::Received)).fit(size as usize)
            }
        }
    }

    /// Counts a packet that is about to be queued.
    pub fn queue(&self, bytes: usize) {
        if let State::SignedIn { unread, .. } = &mut *self.state.lock() {
            unread.add(bytes);
        }
    }

    /// Framing is written but not queued, so the count errs on the low side and always returns to 0.
    pub fn wrote(&self, bytes: usize) {
        if let State::SignedIn { unread, .. } = &mut *self.state.lock() {
            unread.release(bytes);
        }
        self.written.notify_one();
    }

    /// Waits until no more than this many bytes are on their way out.
    pub async fn caught_up(&self, window: usize) {
        while matches!(&*self.state.lock(), State::SignedIn { unread, .. } if unread.amount() > window) {
            self.written.notified().await;
        }
    }

    pub fn refuse(&self, why: Error) {
        let _ = self.refusal.set(why);
        self.refused.notify_one();
        // Only a socket that has signed in can be sent an event that says why.
        if self.share().is_none() {
            self.hang_up();
        }
    }

    pub fn is_refused(&self) -> bool {
        self.refusal.get().is_some()
    }

    pub async fn refusal(&self) -> Error {
        self.refused.notified().await;
        self.refusal.get().expect("the reason is set first").clone()
    }

    /// Breaks the transport. Unlike a client that is told to go, one that loses its transport connects again.
    pub fn hang_up(&self) {
        self.ended.cancel();
        self.reader.wake();
        self.writer.wake();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some((sessions, sid)) = self.listed.get()
            && let Some(sessions) = sessions.upgrade()
        {
            sessions.lock().remove(sid);
        }
    }
}
