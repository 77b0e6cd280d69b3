use std::{hash::Hash, num::NonZeroU32, sync::Arc};

use casement_protocol::{ErrorCode, ThreadId, User};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use super::seats::{Seat, Seats};
use crate::{Limits, Result};

pub(crate) struct Rates {
    views: Rate<ThreadId>,
    users: Rate<User>,
    /// Refusals that are audited. Each costs a synced row, so past this they are only counted in the metrics.
    refusals: Rate<String>,
    turns: Arc<Seats>,
    calls: Arc<Seats>,
}

struct Rate<K: Hash + Eq + Clone> {
    name: &'static str,
    per_minute: u32,
    limiter: Option<DefaultKeyedRateLimiter<K>>,
}

impl Rates {
    pub fn new(limits: &Limits) -> Self {
        Self {
            views: Rate::new("view_calls_per_minute", limits.view_calls_per_minute),
            users: Rate::new("calls_per_minute", limits.calls_per_minute),
            refusals: Rate::new("calls_per_minute", limits.calls_per_minute.saturating_mul(2)),
            turns: Seats::new("replies are being written", "user_turns", limits.user_turns),
            calls: Seats::new("calls to this plugin are open", "user_plugin_calls", limits.user_plugin_calls),
        }
    }

    /// The View is checked first, so that one which floods does not use up its user's allowance.
    pub fn check(&self, user: &User, view: Option<&ThreadId>) -> Result<()> {
        view.map_or(Ok(()), |view| self.views.check(view))?;
        self.users.check(user)
    }

    pub fn seat_turn(&self, user: &User) -> Result<Seat> {
        self.turns.take(user)
    }

    /// Counted for each plugin, so that one which hangs leaves its user room for the others.
    pub fn seat_call(&self, user: &User, plugin_id: &str) -> Result<Seat> {
        self.calls.take((user, plugin_id))
    }

    pub fn check_refusal(&self, user: &String) -> Result<()> {
        self.refusals
            .check(user)
            .map_err(|_| ErrorCode::RequestLimitExceeded.because("Too many refused calls. Wait a moment."))
    }

    pub fn forget_idle(&self) {
        self.refusals.limiter.iter().for_each(RateLimiter::retain_recent);
        self.views.limiter.iter().for_each(RateLimiter::retain_recent);
        self.users.limiter.iter().for_each(RateLimiter::retain_recent);
    }
}

impl<K: Hash + Eq + Clone> Rate<K> {
    fn new(name: &'static str, per_minute: u32) -> Self {
        Self { name, per_minute, limiter: NonZeroU32::new(per_minute).map(Quota::per_minute).map(RateLimiter::keyed) }
    }

    fn check(&self, key: &K) -> Result<()> {
        if self.limiter.as_ref().is_none_or(|limiter| limiter.check_key(key).is_ok()) {
            return Ok(());
        }
        let message = format!("Too many calls: `limits.{}` is {}. Wait a moment.", self.name, self.per_minute);
        Err(ErrorCode::RequestLimitExceeded.because(message))
    }
}
