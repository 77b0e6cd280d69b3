//! The records that this node is writing.

use std::collections::HashMap;

use casement_protocol::{Record, RecordId, User};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::live::FeedId;

#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<RecordId, Run>>);

struct Run {
    feed: FeedId,
    question: Option<RecordId>,
    stop: CancellationToken,
}

impl Running {
    pub(super) fn add(&self, record: &Record, feed: &FeedId, stop: &CancellationToken) {
        let run = Run { feed: feed.clone(), question: record.related_record_id.clone(), stop: stop.clone() };
        self.0.lock().insert(record.record_id.clone(), run);
    }

    pub(super) fn remove(&self, id: &RecordId) {
        self.0.lock().remove(id);
    }

    pub(super) fn has(&self, id: &RecordId) -> bool {
        self.0.lock().contains_key(id)
    }

    pub(super) fn ids(&self) -> Vec<RecordId> {
        self.0.lock().keys().cloned().collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn count_of(&self, user: &User) -> usize {
        self.0.lock().values().filter(|run| run.feed.owner == *user).count()
    }

    /// `id` may also be that of the question which the record answers. Returns whether it was running.
    pub fn stop_record(&self, id: &RecordId) -> bool {
        self.stop(|record, run| record == id || run.question.as_ref() == Some(id)) > 0
    }

    pub fn stop_all_in(&self, feed: &FeedId) {
        self.stop(|_, run| run.feed == *feed);
    }

    fn stop(&self, chosen: impl Fn(&RecordId, &Run) -> bool) -> usize {
        self.0.lock().iter().filter(|(id, run)| chosen(id, run)).inspect(|(_, run)| run.stop.cancel()).count()
    }
}
