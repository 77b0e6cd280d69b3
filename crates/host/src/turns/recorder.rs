//! Writes one assistant record: every durable change commits before its event goes out.

use std::{sync::Arc, time::Duration};

use casement_protocol::*;
use casement_store::{
    CallDetails,
    Error::{Closed, Deleted},
};
use tokio_util::sync::CancellationToken;

use super::{CANCELLED, interrupted};
use crate::{Host, Link, Member, Result, door::Halt, live::Feed};

pub(super) struct Recorder {
    pub host: Arc<Host>,
    pub feed: Arc<Feed>,
    pub owner: Member,
    /// Without its messages.
    pub record: Record,
    pub stop: CancellationToken,
    request_id: String,
}

#[derive(Clone, Copy)]
pub(super) struct Opening<'a> {
    pub question: Option<&'a Record>,
    pub request_id: &'a str,
    /// For the conversation, if it has none.
    pub title: &'a str,
    /// Follows the conversation from the first event on, with text in pieces or not.
    pub follower: Option<(&'a Arc<Link>, bool)>,
}

impl Recorder {
    pub async fn open(host: &Arc<Host>, feed: &Arc<Feed>, owner: Member, opening: Opening<'_>) -> Result<Self> {
        let Opening { question, request_id, title, follower } = opening;
        host.check_takes_work()?;
        let mut record = Record::new(feed.id.conversation.clone(), Role::Assistant, Status::Processing);
        record.related_record_id = question.map(|question| question.record_id.clone());
        let (stop, request_id) = (host.closing.child_token(), crate::audit::short(request_id));
        // Before the commit, since an open record that is not running is closed as an orphan.
        host.running.add(&record, &feed.id, &stop);
        let this = Self { host: host.clone(), feed: feed.clone(), owner, record, stop, request_id };

        let _order = feed.order.lock().await;
        let records: Vec<_> = question.into_iter().chain([&this.record]).collect();
        let adding = host.store.add_records(&feed.id.conversation, &feed.id.owner, &records, &this.request_id, title);
        let conversation = adding.await?;
        if let Some((link, incremental)) = follower {
            feed.keep_follower(link, incremental);
        }
        if let Some(request_ack) = question.cloned() {
            let ack = EventBody::RequestAck { request_id: this.request_id.clone(), request_ack };
            feed.publish_stored(vec![ack], conversation.seq - 1);
        }
        feed.publish_stored(vec![EventBody::ResponseCreated { response: this.record.clone() }], conversation.seq);
        host.announce_conversation(&conversation);
        Ok(this)
    }

    /// Stores a message, then publishes the events that it gives.
    pub async fn save(&self, message: &Message, details: CallDetails<'_>, events: Vec<EventBody>) -> Result<()> {
        let _order = self.feed.order.lock().await;
        let saved = self.host.store.save_message(message, details).await;
        if matches!(saved, Err(Closed | Deleted)) {
            self.stop.cancel();
        }
        self.feed.publish_stored(events, saved?);
        Ok(())
    }

    pub async fn finish_text(&self, message: &Message) -> Result<()> {
        let done = EventBody::MessageDone { message_id: message.message_id.clone(), message: message.clone() };
        self.save(message, CallDetails::default(), vec![done]).await
    }

    /// Starts a message of text, which is stored when it is finished.
    pub fn begin_text(&self, r#type: MessageType) -> Message {
        let mut message = self.record.new_message(r#type, Status::Processing);
        self.feed.publish(EventBody::MessageAdded { message: message.clone() });
        let content = Content::Text { text: String::new() };
        self.feed.publish(content_added(&message, content.clone()));
        message.contents.push(content);
        message
    }

    pub fn add_text(&self, message: &mut Message, more: String) {
        if let Some(Content::Text { text }) = message.contents.first_mut() {
            *text += &more;
        }
        let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
        self.feed.publish(EventBody::TextDelta(TextChange { record_id, message_id, content_index: 0, text: more }));
    }

    pub async fn notice(&self, text: String) -> Result<()> {
        let mut message = self.begin_text(MessageType::Notice);
        self.add_text(&mut message, text);
        self.finish_text(&Message { status: Status::Success, ..message }).await
    }

    /// Ends the record: well, unless there is a halt.
    pub async fn close(self, halt: Option<Halt>) {
        let mut record = self.record.clone();
        (record.status, record.error_info) = match halt {
            None => (Status::Success, None),
            Some(_) if self.host.closing.is_cancelled() => (Status::Failed, Some(interrupted())),
            Some(_) if self.feed.deleted.is_cancelled() => (Status::Stop, None),
            Some(Halt::Stopped) => (Status::Stop, None),
            Some(Halt::Failed(error)) => (Status::Failed, Some(error)),
        };
        self.host.metrics.note_end(&record);
        let Err(mut error) = self.store_end(record.clone(), true).await else { return };
        // While storage is down the end cannot be acknowledged, and the record must not stay open once it is back.
        self.host.clone().tasks.spawn(async move {
            loop {
                tracing::error!("a reply could not be closed: {error}");
                let pause = self.host.closing.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1)));
                let Some(()) = pause.await else { return };
                let Err(again) = self.store_end(record.clone(), false).await else { return };
                error = again;
            }
        });
    }

    async fn store_end(&self, record: Record, tells_error: bool) -> casement_store::Result<()> {
        let (store, _order) = (&self.host.store, self.feed.order.lock().await);
        let closed = store.close_record(&record, CANCELLED).await;
        // An error names no record, so after another node has closed this one it would be taken for the next turn's.
        if let Some(error) = record.error_info.clone().filter(|_| tells_error && !matches!(closed, Err(Closed))) {
            self.feed.publish(EventBody::Error { error: ChatError::new(error, &self.request_id) });
        }
        let (record, seq) = match closed {
            // By another node, or by an attempt whose answer was lost. What is stored stands.
            Err(Closed | Deleted) => match store.record(&record.record_id).await? {
                Some(stored) => (stored.record, Some(stored.last_seq)),
                None => (record, None),
            },
            closed => (record, Some(closed?)),
        };
        self.host.publish_end(&self.feed, record, seq).await
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.host.running.remove(&self.record.record_id);
    }
}

impl Host {
    /// Called under [`Feed::order`]. A record whose conversation has been deleted has no number.
    pub(super) async fn publish_end(
        &self,
        feed: &Feed,
        record: Record,
        seq: Option<i64>,
    ) -> casement_store::Result<()> {
        let messages = self.store.record_messages(&record.record_id).await?;
        let response = Record { messages: messages.into_iter().map(|stored| stored.message).collect(), ..record };
        match seq {
            Some(seq) => feed.publish_stored(vec![EventBody::ResponseCompleted { response }], seq),
            None => feed.publish(EventBody::ResponseCompleted { response }),
        }
        Ok(())
    }
}

pub(super) fn content_added(message: &Message, content: Content) -> EventBody {
    let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
    EventBody::ContentAdded { record_id, message_id, content_index: 0, content }
}
