//! Keeping the audiences of this node in step with storage, whichever node wrote to it and whatever was lost on the way.

use std::sync::Arc;

use casement_protocol::{Error, ErrorCode};
use casement_store::{ConversationRow, NodeId};
use futures::FutureExt;

use super::{Batch, Feed, Link};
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
        let mut feeds = if afresh { self.hub.all_feeds() } else { self.hub.stuck_feeds() };
        feeds.retain(|feed| feed.has_audience() && !feed.deleted.is_cancelled());
        for feeds in feeds.chunks(FEEDS_PER_QUESTION).filter(|_| afresh) {
            self.cluster.ask_all::<()>(|| Query::Watch(feeds.iter().map(|feed| feed.id.clone()).collect())).await;
        }
        // The others have a first follower on the way, who does the rest.
        feeds.retain(|feed| feed.watching.initialized());
        for feeds in feeds.chunks(FEEDS_PER_QUESTION) {
            self.bring_up_to_date(feeds).await?;
        }
        Ok(())
    }

    async fn bring_up_to_date(&self, feeds: &[Arc<Feed>]) -> Result<()> {
        let ids: Vec<_> = feeds.iter().map(|feed| &feed.id.conversation).collect();
        let rows = self.store.conversations_among(&ids).await?;
        let mut behind = vec![];
        for feed in feeds {
            match rows.iter().find(|row| feed.is_of(row)) {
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
}

impl Feed {
    /// The id of a deleted conversation may be in use again.
    pub(super) fn is_of(&self, row: &ConversationRow) -> bool {
        self.watching.get() == Some(&row.created_at) && row.id == self.id.conversation && row.owner == self.id.owner
    }
}

impl Link {
    /// For a link that follows one conversation: resolves once that has been deleted.
    pub fn deletion(&self) -> impl Future<Output = Error> + use<> {
        let deleted = self.following.lock().values().next().map(|feed| feed.deleted.clone()).unwrap_or_default();
        deleted.cancelled_owned().map(|()| casement_store::Error::Deleted.into())
    }
}
