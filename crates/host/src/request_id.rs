//! The id that ties log lines to the request, socket action or turn that caused them.
//!
//! It is a value of the task and not a tracing span, so that a request that logs nothing pays almost nothing.

use std::{cell::RefCell, sync::Arc};

use tokio::task::futures::TaskLocalFuture;

const LONGEST: usize = 128;

tokio::task_local! {
    static CURRENT: RefCell<Option<RequestId>>;
}

/// Safe to put in a header, a JSON string or a log line as it is.
#[derive(Clone)]
pub struct RequestId(Arc<str>);

type Identified<F> = TaskLocalFuture<RefCell<Option<RequestId>>, F>;

impl RequestId {
    pub fn generate() -> Self {
        Self((&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer())).into())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(&byte));
        (is_plain && (1..=LONGEST).contains(&text.len())).then(|| Self(text.into()))
    }

    pub fn current() -> Option<Self> {
        CURRENT.try_with(|id| id.borrow().clone()).ok().flatten()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn scope<F: Future>(self, work: F) -> Identified<F> {
        CURRENT.scope(Some(self).into(), work)
    }

    /// Keeps the current id on work that goes to another task.
    pub fn carry<F: Future>(work: F) -> Identified<F> {
        CURRENT.scope(Self::current().into(), work)
    }

    /// Makes the current id and a chat request's `RequestId` one: the client's if it gave one, and otherwise ours.
    pub fn reconcile(given: &mut String) {
        if let Some(id) = Self::parse(given) {
            let _ = CURRENT.try_with(|current| current.replace(Some(id)));
        } else if let Some(id) = Self::current().filter(|_| given.is_empty()) {
            given.push_str(id.as_str());
        }
    }
}
