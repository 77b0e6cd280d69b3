//! Limits on how many of something one user has going at once.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{BuildHasher, Hash, RandomState},
    sync::Arc,
};

use casement_protocol::ErrorCode;
use parking_lot::Mutex;

use crate::Result;

pub(super) struct Seats {
    what: &'static str,
    name: &'static str,
    most: usize,
    /// Owners are known by a keyed hash, which saves copying their names for each call.
    hasher: RandomState,
    taken: Mutex<HashMap<u64, usize>>,
}

/// Free again once it is dropped.
pub(crate) struct Seat(Arc<Seats>, u64);

impl Seats {
    pub fn new(what: &'static str, name: &'static str, most: usize) -> Arc<Self> {
        Arc::new(Self { what, name, most, hasher: RandomState::new(), taken: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, owner: impl Hash) -> Result<Seat> {
        let (owner, mut taken) = (self.hasher.hash_one(owner), self.taken.lock());
        let count = taken.entry(owner).or_default();
        if *count >= self.most {
            let message =
                format!("Too many {}: `limits.{}` is {}. Wait for one to end.", self.what, self.name, self.most);
            return Err(ErrorCode::RequestLimitExceeded.because(message));
        }
        *count += 1;
        Ok(Seat(self.clone(), owner))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = self.0.taken.lock().entry(self.1) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
