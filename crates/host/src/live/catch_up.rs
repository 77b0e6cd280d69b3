//! Rebuilding from storage the events that a client missed.

use std::sync::Arc;

use casement_protocol::{ConversationRef, Empty, ErrorCode, Event, EventBody, Record, Role, Status, SubscribeRequest};
use casement_store::{Span, StoredMessage, StoredRecord};

use super::{Feed, Link};
use crate::{Caller, Host, Result, conversations::no_conversation};

const MOST_RECORDS: usize = 100;

impl Host {
    pub async fn subscribe(&self, caller: &Caller, request: SubscribeRequest) -> Result<Empty> {
        self.resume(caller, caller.link()?, request).await.map(|_| Empty {})
    }

    pub async fn unsubscribe(&self, caller: &Caller, request: ConversationRef) -> Result<Empty> {
        caller.link()?.unfollow(&request.conversation_id);
        Ok(Empty {})
    }

    /// Follows a conversation from a sequence number, and returns the records that are still running.
    pub async fn resume(&self, caller: &Caller, link: &Arc<Link>, request: SubscribeRequest) -> Result<Vec<Record>> {
        let feed = self.feed_to_follow(&self.conversation(caller, &request.conversation_id).await?).await?;
        let _order = feed.order.lock().await;
        let pause = feed.pause();
        let running = self.store.records_open_at(&request.conversation_id, pause.seq).await?;
        let mut missed = self.stored_events(&feed, request.after_seq, pause.seq).await?.into_iter().peekable();
        while let Some((seq, body)) = missed.next() {
            // One commit can stand for several events. Only the last carries its number, so a client resumes after all.
            let seq = missed.peek().is_none_or(|&(next, _)| next != seq).then_some(seq);
            link.send(Arc::new(Event { body, conversation_id: Some(request.conversation_id.clone()), seq }));
        }
        feed.add_follower(link, request.incremental);
        Ok(running)
    }

    /// The events with numbers in this range, in order.
    pub(super) async fn stored_events(&self, feed: &Feed, after: i64, through: i64) -> Result<Vec<(i64, EventBody)>> {
        let mut events = vec![];
        if after >= through {
            return Ok(events);
        }
        let changed = self.page_of_records(&feed.id.conversation, Span::ChangedAfter(after), MOST_RECORDS, true);
        let (records, more) = changed.await?;
        if more {
            return Err(
                ErrorCode::LimitExceeded.because("Too much has changed. Read history, and subscribe from its `Seq`.")
            );
        }
        for stored in records {
            let messages = self.store.record_messages(&stored.record.record_id).await?;
            events.extend(events_of(stored, messages).into_iter().filter(|&(seq, _)| after < seq && seq <= through));
        }
        events.sort_by_key(|&(seq, _)| seq);
        // On another node the id may have passed to someone else meanwhile.
        let row = self.store.conversation(&feed.id.conversation).await?;
        row.filter(|row| feed.is_of(row)).map(|_| events).ok_or_else(no_conversation)
    }
}

/// The durable events of a record, as far as its present state shows them.
fn events_of(stored: StoredRecord, messages: Vec<StoredMessage>) -> Vec<(i64, EventBody)> {
    let StoredRecord { record, request_id, first_seq, last_seq } = stored;
    let whole = Record { messages: messages.iter().map(|stored| stored.message.clone()).collect(), ..record.clone() };
    if record.role == Role::User {
        return vec![(first_seq, EventBody::RequestAck { request_id, request_ack: whole })];
    }
    let response = Record { status: Status::Processing, error_info: None, ..record };
    let mut events = vec![(first_seq, EventBody::ResponseCreated { response })];
    for StoredMessage { message, first_seq, last_seq, .. } in messages {
        if message.tool_call.is_some() {
            let mut message = message.clone();
            (message.status, message.contents) = (Status::Pending, vec![]);
            events.push((first_seq, EventBody::MessageAdded { message }));
        }
        if message.status.is_final() {
            events.push((last_seq, EventBody::MessageDone { message_id: message.message_id.clone(), message }));
        }
    }
    if whole.status.is_final() {
        events.push((last_seq, EventBody::ResponseCompleted { response: whole }));
    }
    events
}
