//! Staying on the bus, and noticing who comes and goes.
//!
//! Time is counted in this node's own beats as they come back. So a node that lags, or that the database has been away
//! from, never takes the others for dead.

use std::{convert::Infallible, sync::Arc, time::Duration};

use casement_protocol::ErrorCode;
use casement_store::{Bus, BusReceiver, BusSender, Error, NodeId};
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{Instant, MissedTickBehavior, timeout},
};

use super::{
    BEATS_TO_LIVE, Line, Message, Peer,
    mail::{self, Inbox},
};
use crate::{Host, Result};

const BEAT: Duration = Duration::from_secs(1);
const REJOIN_AFTER: Duration = Duration::from_millis(300);

/// A connection that has carried nothing for this long has been cut without a word.
const DEADLINE: Duration = Duration::from_secs(10);

type Ended = casement_store::Result<Infallible>;

fn stopping(_: tokio::task::JoinError) -> Error {
    Error::Bus("this node is stopping")
}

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
        self.cluster.post(None, Message::Goodbye);
        let _ = timeout(BEAT, self.cluster.catch_up()).await;
        self.left.cancel();
    }

    fn greet(&self, bus: &Bus) {
        {
            let mut state = self.cluster.state.lock();
            let others = bus.nodes.iter().filter(|node| **node != self.cluster.id);
            (state.line, state.peers) = (Line::Up(0), others.map(|node| (node.clone(), Peer::default())).collect());
        }
        self.cluster.post(None, Message::Hello);
        self.cluster.post(None, Message::Beat);
    }

    async fn stay_in_touch(self: Arc<Self>, mut bus: Bus) {
        loop {
            let Err(error) = self.exchange_mail(bus).await;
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

    async fn exchange_mail(self: &Arc<Self>, bus: Bus) -> Ended {
        let sender = Mutex::new(bus.sender);
        tokio::select! {
            ended = self.send_mail(&sender) => ended,
            ended = self.beat(&sender) => ended,
            ended = self.read_mail(bus.receiver) => ended,
        }
    }

    /// Beats go out between the parcels of other mail, and so never wait for the end of a large message.
    async fn beat(&self, sender: &Mutex<BusSender>) -> Ended {
        let mut ticks = tokio::time::interval_at(Instant::now() + BEAT, BEAT);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let mut sender = sender.lock().await;
            if !self.cluster.state.lock().has_left {
                sender.send(mail::pack(&self.cluster.id, vec![(None, Message::Beat)]).concat()).await?;
            }
        }
    }

    /// Whatever has gathered during one round goes out in the next.
    async fn send_mail(&self, sender: &Mutex<BusSender>) -> Ended {
        loop {
            self.cluster.has_mail.notified().await;
            let (from, messages) = (self.cluster.id.clone(), std::mem::take(&mut self.cluster.state.lock().outbox));
            for parcel in spawn_blocking(move || mail::pack(&from, messages)).await.map_err(stopping)? {
                sender.lock().await.send(parcel).await?;
            }
        }
    }

    async fn read_mail(self: &Arc<Self>, mut receiver: BusReceiver) -> Ended {
        let (mut inbox, mut deadline) = (Inbox::default(), Instant::now() + DEADLINE);
        loop {
            let piece = tokio::time::timeout_at(deadline, receiver.receive()).await;
            let piece = piece.map_err(|_| Error::Bus("this node's own notifications do not come back"))??;
            let Some((from, letter)) = inbox.take(&piece) else { continue };
            let messages = if letter.len() > mail::PIECE_BYTES {
                let began = Instant::now();
                let read = spawn_blocking(move || mail::read(&letter)).await.map_err(stopping)?;
                deadline += began.elapsed();
                read
            } else {
                mail::read(&letter)
            };
            for message in messages {
                match message {
                    Some(message) => self.hear(&from, message),
                    None => tracing::warn!("node {from} sent what this one cannot read; run one version on all nodes"),
                }
            }
            if from == self.cluster.id {
                deadline = Instant::now() + DEADLINE;
                inbox.keep_only(|node| *node == from || self.cluster.state.lock().peers.contains_key(node));
            }
        }
    }

    fn hear(self: &Arc<Self>, from: &NodeId, message: Message) {
        let is_own = *from == self.cluster.id;
        if !is_own {
            let is_new = self.cluster.state.lock().peers.insert(from.clone(), Peer::default()).is_none();
            let says_hello = matches!(message, Message::Hello);
            if is_new && !says_hello {
                self.cluster.post(Some(from), Message::Hello);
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
                tokio::spawn(async move { host.cluster.post(Some(&from), Message::Answer(number, answer.await)) });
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
