//! Keeping the audiences of this node in step with storage, whichever node wrote to it and whatever was lost on the way.

use std::sync::Arc;

use casement_protocol::ErrorCode;
use casement_store::{ConversationRow, NodeId};

use super::{Batch, Feed};
use crate::{Host, Result, cluster::Query, conversations::no_conversation};

const FEEDS_PER_QUESTION: usize = 500;

impl Host {
    /// A feed whose audience has had all that is stored by now, and will get the rest from any node.
    pub(crate) async fn feed_to_follow(&self, row: &ConversationRow) -> Result<Arc<Feed>> {
        let feed = self.hub.feed(&row.owner, &row.id);
        drop(feed.audience());
        let watching = feed.watching.get_or_init(async || {
            self.cluster.ask_all::<()>(|| Query::Watch(vec![feed.id.clone()])).await;
            row.created_at
        });
        watching.await;
        self.bring_up_to_date(std::slice::from_ref(&feed)).await?;
        if feed.deleted.is_cancelled() { Err(no_conversation()) } else { Ok(feed) }
    }

    /// Mends the audiences that wait for an event which has not come. `afresh` mends all, after nodes came or went.
    pub(crate) async fn mend_audiences(&self, afresh: bool) -> Result<()> {
        let mut feeds = self.hub.all_feeds();
        feeds.retain(|feed| {
            feed.watching.initialized() && !feed.deleted.is_cancelled() && (afresh || feed.audience().is_stuck())
        });
        for feeds in feeds.chunks(FEEDS_PER_QUESTION) {
            if afresh {
                self.cluster.ask_all::<()>(|| Query::Watch(feeds.iter().map(|feed| feed.id.clone()).collect())).await;
            }
            self.bring_up_to_date(feeds).await?;
        }
        Ok(())
    }

    async fn bring_up_to_date(&self, feeds: &[Arc<Feed>]) -> Result<()> {
        let mut behind = vec![];
        for feed in feeds {
            match self.conversation_of(feed).await? {
                Some(row) if feed.audience().seq < Some(row.seq) => behind.push((feed, row.seq)),
                Some(_) => {}
                None => self.forget_conversation(&feed.id),
            }
        }
        if !behind.is_empty() {
            self.cluster.ask_all::<()>(|| Query::Flush(behind.iter().map(|(feed, _)| feed.id.clone()).collect())).await;
        }
        for (feed, seq) in behind {
            let _order = feed.order.lock().await;
            let had = *feed.audience().seq.get_or_insert(seq);
            // What no node has sent by now was lost with its node or its connection.
            if had < seq {
                self.rebuild(feed, had, seq).await?;
            }
            feed.audience().release();
        }
        Ok(())
    }

    async fn rebuild(&self, feed: &Feed, after: i64, through: i64) -> Result<()> {
        let mut events = match self.stored_events(feed, after, through).await {
            Err(error) if error.code != ErrorCode::InternalError => {
                // Its clients start again from history.
                self.hub.abandon(feed);
                return Ok(());
            }
            events => events?.into_iter().peekable(),
        };
        let (storage, mut audience) = (NodeId::default(), feed.audience());
        for seq in after + 1..=through {
            let events = std::iter::from_fn(|| events.next_if(|(of, _)| *of == seq)).map(|(_, body)| body).collect();
            if !audience.has(seq) {
                audience.hear(&storage, Batch { events, after: seq - 1, stored: true });
            }
        }
        Ok(())
    }

    /// `None` if it has been deleted, even though its id may be in use again.
    pub(super) async fn conversation_of(&self, feed: &Feed) -> Result<Option<ConversationRow>> {
        let row = self.store.conversation(&feed.id.conversation).await?;
        Ok(row.filter(|row| row.owner == feed.id.owner && feed.watching.get() == Some(&row.created_at)))
    }
}
