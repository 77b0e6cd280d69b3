//! Who is waiting on a connection, so that progress and questions reach that person and no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::RequestId;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::elicitation::{Answer, CallEvent, Elicitation};
use crate::json::shorten;

/// How long a server may go on with a call that nobody waits for, and ask a question on its behalf.
const LINGER: Duration = Duration::from_secs(30);
const QUESTIONS_PER_CALL: usize = 64;
/// Keeps our progress tokens apart from the numbers that rmcp gives to all other requests.
const TOKEN_PREFIX: &str = "call-";

/// The user behind a request.
pub(crate) struct Caller {
    pub user: String,
    pub listener: Option<Listener>,
    ticket: u64,
    /// The JSON-RPC id that the request was last sent with.
    sent_as: AtomicI64,
}

impl Caller {
    pub fn new(user: &str, events: Option<mpsc::Sender<CallEvent>>) -> Arc<Self> {
        static TICKETS: AtomicU64 = AtomicU64::new(1);
        let listener = events.map(|events| {
            let (open, questions, ended) = Default::default();
            Listener { events, open, questions, ended }
        });
        Arc::new(Self {
            user: user.into(),
            listener,
            ticket: TICKETS.fetch_add(1, Ordering::Relaxed),
            sent_as: (-1).into(),
        })
    }

    pub fn note_sent(&self, id: &RequestId) {
        if let RequestId::Number(id) = id {
            self.sent_as.store(*id, Ordering::Release);
        }
    }

    pub fn progress_token(&self) -> Option<String> {
        self.listener.as_ref().map(|_| format!("{TOKEN_PREFIX}{}", self.ticket))
    }
}

/// The way to a person.
pub(crate) struct Listener {
    events: mpsc::Sender<CallEvent>,
    /// How many questions await their answer.
    open: watch::Sender<usize>,
    /// Those that came as requests, each with the means to withdraw it.
    questions: Mutex<Vec<(RequestId, CancellationToken)>>,
    pub ended: CancellationToken,
}

impl Listener {
    pub async fn ask(&self, request: &Elicitation) -> Answer {
        struct Waiting<'a>(&'a watch::Sender<usize>);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|open| *open -= 1);
            }
        }
        let (answer, answered) = oneshot::channel();
        // If nobody is reading, the sender is dropped with the event.
        let _ = self.events.send(CallEvent::Elicit { request: request.clone(), answer }).await;
        self.open.send_modify(|open| *open += 1);
        let _waiting = Waiting(&self.open);
        answered.await.unwrap_or(Answer::Cancel)
    }

    /// Returns once `limit` has passed with no question open.
    pub async fn outlast(&self, mut limit: Duration) {
        let mut open = self.open.subscribe();
        loop {
            let _ = open.wait_for(|&open| open == 0).await;
            let since = Instant::now();
            if timeout(limit, open.wait_for(|&open| open > 0)).await.is_err() {
                return;
            }
            limit = limit.saturating_sub(since.elapsed());
        }
    }
}

/// A request from the server that has found its person.
#[derive(Clone)]
pub(crate) struct Question {
    caller: Arc<Caller>,
    withdrawn: CancellationToken,
}

impl Question {
    pub async fn ask(&self, request: &Elicitation) -> Answer {
        let listener = self.caller.listener.as_ref().expect("only a listener is given a question");
        self.withdrawn.run_until_cancelled(listener.ask(request)).await.unwrap_or(Answer::Cancel)
    }
}

#[derive(Default)]
pub(crate) struct Callers {
    waiting: Mutex<HashMap<u64, Arc<Caller>>>,
    /// When each user last left a request without its answer.
    left: Mutex<HashMap<String, Instant>>,
}

/// Keeps a caller among those waiting.
pub(crate) struct Presence<'a> {
    callers: &'a Callers,
    caller: &'a Caller,
    pub was_answered: bool,
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        if !self.was_answered {
            let mut left = self.callers.left.lock();
            left.retain(|_, at| at.elapsed() < LINGER);
            left.insert(self.caller.user.clone(), Instant::now());
        }
        self.callers.waiting.lock().remove(&self.caller.ticket);
    }
}

impl Callers {
    pub fn enter<'a>(&'a self, caller: &'a Arc<Caller>) -> Presence<'a> {
        self.waiting.lock().insert(caller.ticket, caller.clone());
        Presence { callers: self, caller, was_answered: false }
    }

    /// Finds who the server's request `id` is for. `via` is our request on whose response it came, if any.
    pub fn question(&self, id: &RequestId, via: Option<&RequestId>) -> Option<Question> {
        let caller = match via {
            Some(via) => {
                let was_sent_as =
                    |caller: &&Arc<Caller>| RequestId::Number(caller.sent_as.load(Ordering::Acquire)) == *via;
                self.waiting.lock().values().find(was_sent_as).cloned()
            }
            None => self.only_one(),
        }?;
        let listener = caller.listener.as_ref()?;
        let withdrawn = listener.ended.child_token();
        let mut questions = listener.questions.lock();
        (questions.len() < QUESTIONS_PER_CALL).then(|| questions.push((id.clone(), withdrawn.clone())))?;
        Some(Question { caller: caller.clone(), withdrawn })
    }

    /// The one call that can be asked, provided that no other user could be meant.
    fn only_one(&self) -> Option<Arc<Caller>> {
        let waiting = self.waiting.lock();
        let mut listening = waiting.values().filter(|caller| caller.listener.is_some());
        let caller = listening.next().filter(|_| listening.next().is_none())?;
        let is_alone = waiting.values().all(|other| other.user == caller.user)
            && self.left.lock().iter().all(|(user, at)| *user == caller.user || at.elapsed() >= LINGER);
        is_alone.then(|| caller.clone())
    }

    pub fn withdraw(&self, id: &RequestId) {
        for listener in self.waiting.lock().values().filter_map(|caller| caller.listener.as_ref()) {
            listener.questions.lock().iter().filter(|(asked, _)| asked == id).for_each(|(_, token)| token.cancel());
        }
    }

    /// Passes on the parameters of `notifications/progress`.
    pub fn progress(&self, params: &Value) -> Option<()> {
        let ticket = params["progressToken"].as_str()?.strip_prefix(TOKEN_PREFIX)?.parse().ok()?;
        let caller = self.waiting.lock().get(&ticket)?.clone();
        let (progress, total) = (params["progress"].as_f64()?, params["total"].as_f64());
        let message = params["message"].as_str().map(|message| shorten(message, 500));
        caller.listener.as_ref()?.events.try_send(CallEvent::Progress { progress, total, message }).ok()
    }
}
