//! Several nodes as one. What is stored they share through the database; what is in memory they tell or ask each other.
//!
//! A node that is alone, as on SQLite, has no peers, so nothing here costs it anything.

mod mail;
mod messages;
mod session;

use std::{collections::HashMap, time::Duration};

use casement_store::NodeId;
use futures::future::join_all;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Notify, oneshot};

use self::messages::Message;
pub(crate) use self::messages::{Notice, Query, no_answer};

/// Nodes beat once a second, and one that misses this many beats is taken for dead.
const BEATS_TO_LIVE: u32 = 5;

/// How long a question to all waits for one node.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Cluster {
    pub id: NodeId,
    state: Mutex<State>,
    has_mail: Notify,
}

#[derive(Default)]
struct State {
    line: Line,
    /// When one of this node's own beats was last counted.
    counted_at: Option<tokio::time::Instant>,
    peers: HashMap<NodeId, Peer>,
    /// Each for one node, or for all.
    outbox: Vec<(Option<NodeId>, Message)>,
    asked: HashMap<u64, (NodeId, oneshot::Sender<Value>)>,
    questions: u64,
    /// It has said goodbye, and anything more would make the others take it for a newcomer.
    has_left: bool,
}

#[derive(Default)]
enum Line {
    /// The database is not one that nodes share.
    #[default]
    None,
    Down,
    /// This many of the node's own beats have come back since it connected.
    Up(u32),
}

#[derive(Default)]
struct Peer {
    missed_beats: u32,
    /// It left a question unanswered, and nothing waits for it again until it is heard from.
    silent: bool,
}

/// Withdraws a question however its wait ends.
struct Asking<'a>(&'a Cluster, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.state.lock().asked.remove(&self.1);
    }
}

impl Cluster {
    pub fn new(id: NodeId) -> Self {
        Self { id, state: Default::default(), has_mail: Notify::new() }
    }

    pub fn count_peers(&self) -> usize {
        self.state.lock().peers.len()
    }

    /// Whether this node would hear the others.
    pub fn is_in_touch(&self) -> bool {
        !matches!(self.state.lock().line, Line::Down | Line::Up(0))
    }

    /// Whether another node has been silent for as long as this one has been listening, and that is long enough.
    pub fn has_lost(&self, node: &NodeId) -> bool {
        let state = self.state.lock();
        !state.peers.contains_key(node) && matches!(state.line, Line::None | Line::Up(BEATS_TO_LIVE..))
    }

    pub fn tell(&self, node: &NodeId, notice: Notice) {
        self.post(Some(node), Message::Notice(notice));
    }

    pub fn tell_all(&self, notice: Notice) {
        if self.count_peers() > 0 {
            self.post(None, Message::Notice(notice));
        }
    }

    /// Returns once the others have acted on it. It also reaches a node that was taken for dead, if that wakes.
    pub async fn announce(&self, notice: Notice) {
        self.post(None, Message::Notice(notice));
        self.ask_all::<()>(|| Query::Nothing).await;
    }

    /// Waits for as long as the node lives. The answer comes after all that the node said before it.
    pub async fn ask<T: DeserializeOwned>(&self, node: &NodeId, query: Query) -> Option<T> {
        let (_asking, answer) = self.send_question(node, query)?;
        serde_json::from_value(answer.await.ok()?).ok()
    }

    /// The answer of each other node, or `None` for one that gave none in time.
    pub async fn ask_all<T: DeserializeOwned>(&self, query: impl Fn() -> Query) -> Vec<Option<T>> {
        let peers: Vec<_> = self.state.lock().peers.iter().map(|(id, peer)| (id.clone(), peer.silent)).collect();
        let answers = peers.iter().map(async |(node, silent)| {
            let patience = if *silent { Duration::ZERO } else { PATIENCE };
            let answer = tokio::time::timeout(patience, self.ask(node, query())).await;
            if answer.is_err()
                && !silent
                && let Some(peer) = self.state.lock().peers.get_mut(node)
            {
                peer.silent = true;
            }
            answer.ok().flatten()
        });
        join_all(answers).await
    }

    /// The lists of all other nodes that answer, as one.
    pub async fn gather<T: DeserializeOwned>(&self, query: impl Fn() -> Query) -> Vec<T> {
        self.ask_all::<Vec<T>>(query).await.into_iter().flatten().flatten().collect()
    }

    /// Returns once this node has sent all that it has said, and heard all that the others had sent by then.
    pub async fn catch_up(&self) {
        self.ask::<()>(&self.id, Query::Nothing).await;
    }

    fn send_question(&self, node: &NodeId, query: Query) -> Option<(Asking<'_>, oneshot::Receiver<Value>)> {
        let (sender, answer) = oneshot::channel();
        let number = {
            let mut state = self.state.lock();
            if !matches!(state.line, Line::Up(_)) || !(*node == self.id || state.peers.contains_key(node)) {
                return None;
            }
            state.questions += 1;
            let number = state.questions;
            state.asked.insert(number, (node.clone(), sender));
            number
        };
        self.post(Some(node), Message::Question(number, query));
        Some((Asking(self, number), answer))
    }

    /// What is said while the line is down is lost. Nodes mend that when they meet again.
    fn post(&self, to: Option<&NodeId>, message: Message) {
        let mut state = self.state.lock();
        if !matches!(state.line, Line::Up(_)) || (state.has_left && to != Some(&self.id)) {
            return;
        }
        state.has_left |= matches!(message, Message::Goodbye);
        state.outbox.push((to.cloned(), message));
        self.has_mail.notify_one();
    }
}
