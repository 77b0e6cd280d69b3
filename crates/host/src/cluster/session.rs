//! Staying on the bus, and noticing who comes and goes.
//!
//! Time is counted in this node's own beats as they come back. So a node that lags, or that the database has been away
//! from, never takes the others for dead.

use std::{convert::Infallible, sync::Arc, time::Duration};

use casement_protocol::ErrorCode;
use casement_store::{Bus, BusReceiver, BusSender, Error, NodeId};
use tokio::time::{Instant, MissedTickBehavior, timeout};

use super::{BEATS_TO_LIVE, Line, Message, Peer};
use crate::{Host, Result};

const BEAT: Duration = Duration::from_secs(1);
const REJOIN_AFTER: Duration = Duration::from_millis(300);

/// A connection that has carried nothing for this long has been cut without a word.
const DEADLINE: Duration = Duration::from_secs(10);

type Ended = casement_store::Result<Infallible>;

impl Host {
    /// Returns once the other nodes, if the database can have any, know of this one.
    pub(crate) async fn join_cluster(self: &Arc<Self>) -> Result<()> {
        let Some(bus) = self.store.join_bus().await? else { return Ok(()) };
        self.greet(&bus);
        tokio::spawn(self.left.clone().run_until_cancelled_owned(self.clone().stay_in_touch(bus)));
        self.cluster.catch_up().await;
        if !self.cluster.is_in_touch() {
            return Err(ErrorCode::InternalError.because(
                "PostgreSQL did not deliver a notification. `database` must reach it directly, or through a pooler in session mode.",
            ));
        }
        Ok(())
    }

    pub(crate) async fn leave_cluster(&self) {
        self.cluster.post(None, &Message::Goodbye);
        let _ = timeout(BEAT, self.cluster.catch_up()).await;
        self.left.cancel();
    }

    fn greet(&self, bus: &Bus) {
        {
            let mut state = self.cluster.state.lock();
            let others = bus.nodes.iter().filter(|node| **node != self.cluster.id);
            (state.line, state.peers) = (Line::Up(0), others.map(|node| (node.clone(), Peer::default())).collect());
        }
        self.cluster.post(None, &Message::Hello);
        self.cluster.post(None, &Message::Beat);
    }

    async fn stay_in_touch(self: Arc<Self>, mut bus: Bus) {
        loop {
            let Err(error) = tokio::select! {
                ended = self.send_mail(bus.sender) => ended,
                ended = self.read_mail(bus.receiver) => ended,
                never = self.beat() => never,
            };
            tracing::warn!("lost touch with PostgreSQL, and will keep trying: {error}");
            {
                let mut state = self.cluster.state.lock();
                (state.line, state.outbox, state.asked) = (Line::Down, Default::default(), Default::default());
            }
            bus = loop {
                tokio::time::sleep(REJOIN_AFTER).await;
                if let Ok(Ok(Some(bus))) = timeout(DEADLINE, self.store.join_bus()).await {
                    break bus;
                }
            };
            tracing::info!("back in touch with PostgreSQL");
            self.store.reconnect();
            self.greet(&bus);
            self.hub.forget_nodes(|_| true);
            self.out_of_step.notify_one();
        }
    }

    async fn beat(&self) -> Ended {
        let mut ticks = tokio::time::interval_at(Instant::now() + BEAT, BEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            self.cluster.post(None, &Message::Beat);
        }
    }

    /// Whatever has gathered during one statement goes out in the next.
    async fn send_mail(&self, mut sender: BusSender) -> Ended {
        loop {
            self.cluster.has_mail.notified().await;
            let mail = std::mem::take(&mut self.cluster.state.lock().outbox);
            if !mail.is_empty() {
                sender.send(mail).await?;
            }
        }
    }

    async fn read_mail(self: &Arc<Self>, mut receiver: BusReceiver) -> Ended {
        let mut own_turn = Instant::now();
        loop {
            let mail = tokio::time::timeout_at(own_turn + DEADLINE, receiver.receive()).await;
            let mail = mail.map_err(|_| Error::Bus("this node's own notifications do not come back"))??;
            let mut lines = mail.split(|byte| *byte == b'\n');
            let from = NodeId::from(String::from_utf8_lossy(lines.next().unwrap_or_default()));
            if from == self.cluster.id {
                own_turn = Instant::now();
            }
            for line in lines {
                match serde_json::from_slice(line) {
                    Ok(message) => self.hear(&from, message),
                    Err(_) => {
                        tracing::warn!("node {from} sent what this one cannot read; run one version on all nodes")
                    }
                }
            }
        }
    }

    fn hear(self: &Arc<Self>, from: &NodeId, message: Message<'_>) {
        let is_own = *from == self.cluster.id;
        if !is_own {
            let is_new = self.cluster.state.lock().peers.insert(from.clone(), Peer::default()).is_none();
            let says_hello = matches!(message, Message::Hello);
            if is_new && !says_hello {
                self.cluster.post(Some(from), &Message::Hello);
            }
            if is_new || says_hello {
                tracing::info!("in touch with node {from}");
                self.start_afresh_with(from);
            }
        }
        match message {
            Message::Beat if is_own => self.count_beat(),
            Message::Question(number, query) => {
                let (host, from, answer) = (self.clone(), from.clone(), self.answer(from, query));
                tokio::spawn(async move { host.cluster.post(Some(&from), &Message::Answer(number, answer.await)) });
            }
            Message::Answer(number, answer) => {
                if let Some((_, waiting)) = self.cluster.state.lock().asked.remove(&number) {
                    let _ = waiting.send(answer);
                }
            }
            _ if is_own => {}
            Message::Beat | Message::Hello => {}
            Message::Goodbye => {
                tracing::info!("node {from} has left");
                self.part_with(from);
            }
            Message::Notice(notice) => self.take_notice(from, notice),
        }
    }

    fn count_beat(&self) {
        let mut dead = vec![];
        {
            let mut state = self.cluster.state.lock();
            // Beats that a stall held back arrive together, before those of the others can.
            if matches!(state.line, Line::Up(1..)) && state.counted_at.is_some_and(|at| at.elapsed() < BEAT / 2) {
                return;
            }
            state.counted_at = Some(Instant::now());
            if let Line::Up(beats) = &mut state.line {
                *beats = beats.saturating_add(1);
            }
            for (node, peer) in &mut state.peers {
                peer.missed_beats += 1;
                dead.extend((peer.missed_beats >= BEATS_TO_LIVE).then(|| node.clone()));
            }
        }
        for node in dead {
            tracing::warn!("node {node} has gone silent, so its turns will be closed");
            self.part_with(&node);
        }
    }

    fn part_with(&self, node: &NodeId) {
        self.cluster.state.lock().peers.remove(node);
        self.start_afresh_with(node);
    }

    fn start_afresh_with(&self, node: &NodeId) {
        self.cluster.state.lock().asked.retain(|_, (asked, _)| asked != node);
        self.hub.forget_nodes(|other| other == node);
        self.out_of_step.notify_one();
    }
}
