//! Rebuilding from storage the events that a client missed.

use std::sync::Arc;

use casement_protocol::{ConversationRef, Empty, ErrorCode, EventBody, Record, Role, Status, SubscribeRequest};
use casement_store::{Span, StoredMessage, StoredRecord};

use super::Link;
use crate::{Caller, Host, Result};

const MOST_RECORDS: usize = 100;

impl Host {
    pub async fn subscribe(&self, caller: &Caller, request: SubscribeRequest) -> Result<Empty> {
        self.resume(caller, caller.link()?, request).await.map(|_| Empty {})
    }

    pub async fn unsubscribe(&self, caller: &Caller, request: ConversationRef) -> Result<Empty> {
        let feed = self.hub.feed(&request.conversation_id);
        // Waits for a subscription that is still catching up, which would otherwise outlive this.
        let _order = feed.order.lock().await;
        caller.link()?.unfollow(&feed.id);
        Ok(Empty {})
    }

    /// Follows a conversation from a sequence number, and returns the records that are still running.
    pub async fn resume(&self, caller: &Caller, link: &Arc<Link>, request: SubscribeRequest) -> Result<Vec<Record>> {
        let feed = self.hub.feed(&request.conversation_id);
        let _order = feed.order.lock().await;
        self.conversation(caller, &feed.id).await?;
        let after = request.after_seq;
        let (records, more) = self.page_of_records(&feed.id, Span::ChangedAfter(after), MOST_RECORDS, true).await?;
        if more {
            return Err(
                ErrorCode::LimitExceeded.because("Too much has changed. Read history, and subscribe from its `Seq`.")
            );
        }
        let mut missed = vec![];
        for stored in records {
            let messages = self.store.record_messages(&stored.record.record_id).await?;
            missed.extend(events_of(stored, messages).into_iter().filter(|&(seq, _)| seq > after));
        }
        missed.sort_by_key(|&(seq, _)| seq);
        let mut missed = missed.into_iter().peekable();
        while let Some((seq, body)) = missed.next() {
            // One commit can stand for several events. Only the last carries its number, so a client resumes after all.
            let last = missed.peek().is_none_or(|&(next, _)| next != seq);
            link.send(feed.event(body, last.then_some(seq)));
        }
        feed.add_follower(link, request.incremental);
        Ok(self.running.records_of(&feed.id))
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
