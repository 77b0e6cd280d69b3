//! Closing the records that nothing is writing any more. Their calls are never made again.

use casement_protocol::{Record, Status};
use casement_store::{Error, OpenRecord};

use super::{CANCELLED, interrupted};
use crate::{Host, Result};

impl Host {
    /// Those of a dead node, and any of this node's whose commit it never heard of.
    pub(crate) async fn close_orphans(&self) -> Result<()> {
        let is_orphan = |open: &OpenRecord| match open.node == self.cluster.id {
            true => !self.running.has(&open.record.record_id),
            false => self.cluster.has_lost(&open.node),
        };
        let mut orphans = self.store.open_records().await?;
        orphans.retain(is_orphan);
        if !orphans.is_empty() {
            // A node that has only just started says hello before it writes.
            self.cluster.catch_up().await;
        }
        for OpenRecord { record, owner, .. } in orphans.into_iter().filter(is_orphan) {
            let feed = self.hub.feed(&owner, &record.conversation_id);
            let record = Record { status: Status::Failed, error_info: Some(interrupted()), ..record };
            let _order = feed.order.lock().await;
            match self.store.close_record(&record, CANCELLED).await {
                Err(Error::Closed | Error::Deleted) => {}
                closed => self.publish_end(&feed, record, Some(closed?)).await?,
            }
        }
        Ok(())
    }

    /// Stops the records that others closed while they took this node for dead.
    pub(crate) async fn stop_closed_runs(&self) -> Result<()> {
        for id in self.running.ids() {
            if self.store.record(&id).await?.is_some_and(|stored| stored.record.status.is_final()) {
                self.running.stop_record(&id);
            }
        }
        Ok(())
    }
}
