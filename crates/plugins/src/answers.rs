//! The answers to reads and lists of resources that may be used again.

use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use serde_json::{Map, Value};
use tokio::time::Instant;

use crate::catalog::Hints;
use crate::context::Context;
use crate::wire::Request;

const MOST_BYTES: u64 = 64 << 20;
const LONGEST_UNUSED: Duration = Duration::from_secs(60 * 60);

/// What a resource is wanted for. It matters only if the server gives no `ttlMs`.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The View that this user is about to open, for which the answer is set aside.
    Preparing,
    /// A new View, which takes what was set aside.
    Opening,
    Other,
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Question {
    edition: u64,
    /// `None` for an answer that the server called public.
    user: Option<String>,
    method: &'static str,
    params: Map<String, Value>,
}

impl Question {
    pub fn new(edition: u64, user: &str, request: &Request) -> Self {
        Self { edition, user: Some(user.into()), method: request.method, params: request.params.clone() }
    }

    fn public(&self) -> Self {
        Self { user: None, ..self.clone() }
    }
}

/// Each comes with the time at which it goes stale.
type Kept = Cache<Question, (Arc<str>, Instant)>;

pub(crate) struct Answers {
    context: Arc<Context>,
    cached: Kept,
    /// Apart from the others, which answers that nobody comes for would push out.
    set_aside: Kept,
}

impl Answers {
    pub fn new(context: Arc<Context>) -> Self {
        let weigh = |_: &_, (answer, _): &(Arc<str>, Instant)| u32::try_from(answer.len() + 512).unwrap_or(u32::MAX);
        let kept = |idle| Cache::builder().max_capacity(MOST_BYTES).time_to_idle(idle).weigher(weigh).build();
        Self { cached: kept(LONGEST_UNUSED), set_aside: kept(context.timing.set_aside), context }
    }

    pub fn recall(&self, question: &Question, purpose: Purpose) -> Option<Arc<str>> {
        let fresh = |(answer, expires)| (Instant::now() < expires).then_some(answer);
        let cached = |question| self.cached.get(question).and_then(fresh);
        let set_aside = || (purpose == Purpose::Opening).then(|| self.set_aside.remove(question))?.and_then(fresh);
        cached(&question.public()).or_else(|| cached(question)).or_else(set_aside)
    }

    pub fn keep(&self, question: Question, purpose: Purpose, answer: Arc<str>) {
        let hints = Hints::of(&answer);
        match hints.ttl() {
            Some(ttl) if !ttl.is_zero() => {
                // A server that knows who asks may have shaped the result, whatever its SDK says by default.
                let is_shared = hints.is_public() && !self.context.identity.assertion_in_meta;
                let question = if is_shared { question.public() } else { question };
                self.cached.insert(question, (answer, Instant::now() + ttl));
            }
            None if purpose == Purpose::Preparing => {
                self.set_aside.insert(question, (answer, Instant::now() + self.context.timing.set_aside));
            }
            _ => {}
        }
    }
}
