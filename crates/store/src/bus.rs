//! Messages between the nodes that share a PostgreSQL database, over LISTEN and NOTIFY.
//!
//! Every node hears them in the order in which they were sent. Any role that can connect may listen and notify, so
//! they are encrypted. Those sent while a node is not connected never reach it.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use sqlx::{
    Connection, PgConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};

use crate::{Error, NodeId, Result, Store, cipher::Cipher};

/// A notification holds less than 8,000 bytes, of which a few number the piece.
const PIECE_BYTES: usize = 7900;

pub struct Bus {
    pub sender: BusSender,
    pub receiver: BusReceiver,
    /// The nodes that were listening when this one began to, which is among them.
    pub nodes: Vec<NodeId>,
}

pub struct BusSender {
    connection: PgConnection,
    cipher: Arc<Cipher>,
    everyone: String,
}

pub struct BusReceiver {
    listener: PgListener,
    cipher: Arc<Cipher>,
}

impl Store {
    /// `None` on SQLite, which only one node serves.
    pub async fn join_bus(&self) -> Result<Option<Bus>> {
        let Some(url) = &self.postgres_url else { return Ok(None) };
        let options: PgConnectOptions = url.parse()?;
        let mut connection = PgConnection::connect_with(&options).await?;
        // Channels are common to a database, whose schemas may each hold an installation.
        let everyone = sqlx::query_scalar("SELECT 'casement_' || left(md5(current_schema()), 8)");
        let everyone: String = everyone.fetch_one(&mut connection).await?;
        let own = channel(&everyone, Some(&self.node));
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(options.application_name(&own))).await?;
        listener.eager_reconnect(false);
        listener.listen_all([&*everyone, &own]).await?;
        let nodes = sqlx::query_scalar(
            "SELECT substr(application_name, length($1) + 1) FROM pg_stat_activity
             WHERE datname = current_database() AND starts_with(application_name, $1)",
        );
        let nodes: Vec<String> = nodes.bind(format!("{everyone}_")).fetch_all(&mut connection).await?;
        let cipher = Arc::new(Cipher::new(self, "casement bus"));
        Ok(Some(Bus {
            sender: BusSender { connection, cipher: cipher.clone(), everyone },
            receiver: BusReceiver { listener, cipher },
            nodes: nodes.into_iter().map(NodeId::from).collect(),
        }))
    }
}

fn channel(everyone: &str, node: Option<&NodeId>) -> String {
    node.map_or_else(|| everyone.into(), |node| format!("{everyone}_{node}"))
}

impl BusSender {
    /// Sends each message to its node, or without one to all, this node included.
    pub async fn send(&mut self, messages: Vec<(Option<NodeId>, Vec<u8>)>) -> Result<()> {
        let (mut channels, mut payloads) = (vec![], vec![]);
        for (node, message) in messages {
            let channel = channel(&self.everyone, node.as_ref());
            let text = BASE64_STANDARD.encode(self.cipher.seal(&channel, message));
            for start in (0..text.len()).step_by(PIECE_BYTES) {
                let end = text.len().min(start + PIECE_BYTES);
                // PostgreSQL drops a payload that repeats within a transaction, so each has a number.
                let mark = if end == text.len() { '.' } else { ',' };
                payloads.push(format!("{}{mark}{}", payloads.len(), &text[start..end]));
                channels.push(channel.clone());
            }
        }
        // The notifications of one transaction arrive together and in order.
        let notify = sqlx::query("SELECT count(pg_notify(c, p)) FROM unnest($1::text[], $2::text[]) AS piece (c, p)");
        notify.bind(channels).bind(payloads).execute(&mut self.connection).await?;
        Ok(())
    }
}

impl BusReceiver {
    /// The next message. After an error some may have been missed, and the bus must be joined again.
    pub async fn receive(&mut self) -> Result<Vec<u8>> {
        let foreign = || Error::Bus("something that lacks the `encryption_key` sent a notification");
        let mut text = String::new();
        loop {
            let notification = self.listener.try_recv().await?.ok_or(Error::Bus("the connection was closed"))?;
            let piece = notification.payload().trim_start_matches(|c: char| c.is_ascii_digit());
            let (mark, piece) = piece.split_at_checked(1).ok_or_else(foreign)?;
            text += piece;
            if mark == "." {
                let sealed = BASE64_STANDARD.decode(text).map_err(|_| foreign())?;
                return self.cipher.open(notification.channel(), sealed).ok_or_else(foreign);
            }
        }
    }
}
