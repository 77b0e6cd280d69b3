//! Writes one assistant record: every durable change commits before its event goes out.

use std::{sync::Arc, time::Duration};

use casement_protocol::*;
use casement_store::CallDetails;
use tokio_util::sync::CancellationToken;

use super::{CANCELLED, Run, interrupted};
use crate::{Host, Member, Result, door::Halt, live::Feed};

pub(super) struct Recorder {
    pub host: Arc<Host>,
    pub feed: Arc<Feed>,
    pub owner: Member,
    /// Without its messages.
    pub record: Record,
    pub stop: CancellationToken,
    request_id: String,
}

pub(super) struct Opening {
    pub question: Option<Record>,
    pub request_id: String,
    /// For the conversation, if it has none.
    pub title: String,
}

impl Recorder {
    /// Called under [`Feed::order`].
    pub async fn open(host: &Arc<Host>, feed: &Arc<Feed>, owner: Member, opening: Opening) -> Result<Self> {
        let Opening { question, request_id, title } = opening;
        if host.closing.is_cancelled() {
            return Err(ErrorCode::InternalError.because("Casement is shutting down. Try again when it is back."));
        }
        // The id may have passed to someone else since ownership was checked.
        if feed.deleted.is_cancelled() {
            return Err(crate::conversations::no_conversation());
        }
        let request_id = crate::audit::short(&request_id);
        let mut record = Record::new(feed.id.clone(), Role::Assistant, Status::Processing);
        record.related_record_id = question.as_ref().map(|question| question.record_id.clone());
        let records: Vec<_> = question.iter().chain([&record]).collect();
        let conversation = host.store.add_records(&feed.id, &records, &request_id, &title).await?;
        let stop = host.closing.child_token();
        host.running.0.lock().insert(record.record_id.clone(), Run { record: record.clone(), stop: stop.clone() });
        if let Some(request_ack) = question {
            feed.publish(
                EventBody::RequestAck { request_id: request_id.clone(), request_ack },
                Some(conversation.seq - 1),
            );
        }
        feed.publish(EventBody::ResponseCreated { response: record.clone() }, Some(conversation.seq));
        host.announce_conversation(&conversation);
        Ok(Self { host: host.clone(), feed: feed.clone(), owner, record, stop, request_id })
    }

    /// Stores a message, then publishes the events that it gives. The last of them carries the sequence number.
    pub async fn save(&self, message: &Message, details: CallDetails<'_>, events: Vec<EventBody>) -> Result<()> {
        let _order = self.feed.order.lock().await;
        let seq = self.host.store.save_message(message, details).await?;
        let last = events.len() - 1;
        for (index, event) in events.into_iter().enumerate() {
            self.feed.publish(event, (index == last).then_some(seq));
        }
        Ok(())
    }

    pub async fn finish(&self, message: &Message, details: CallDetails<'_>) -> Result<()> {
        let done = EventBody::MessageDone { message_id: message.message_id.clone(), message: message.clone() };
        self.save(message, details, vec![done]).await
    }

    /// Starts a message of text, which is stored when it is finished.
    pub fn begin_text(&self, r#type: MessageType) -> Message {
        let mut message = self.record.new_message(r#type, Status::Processing);
        self.feed.publish(EventBody::MessageAdded { message: message.clone() }, None);
        let content = Content::Text { text: String::new() };
        self.feed.publish(content_added(&message, content.clone()), None);
        message.contents.push(content);
        message
    }

    pub fn add_text(&self, message: &mut Message, more: String) {
        if let Some(Content::Text { text }) = message.contents.first_mut() {
            *text += &more;
        }
        let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
        self.feed
            .publish(EventBody::TextDelta(TextChange { record_id, message_id, content_index: 0, text: more }), None);
    }

    pub async fn notice(&self, text: String) -> Result<()> {
        let mut message = self.begin_text(MessageType::Notice);
        self.add_text(&mut message, text);
        self.finish(&Message { status: Status::Success, ..message }, CallDetails::default()).await
    }

    /// Ends the record: well, unless there is a halt.
    pub async fn close(self, halt: Option<Halt>) {
        let mut record = self.record.clone();
        (record.status, record.error_info) = match halt {
            None => (Status::Success, None),
            Some(_) if self.host.closing.is_cancelled() => (Status::Failed, Some(interrupted())),
            Some(Halt::Stopped) => (Status::Stop, None),
            Some(Halt::Failed(error)) => (Status::Failed, Some(error)),
        };
        if let Some(error) = record.error_info.clone() {
            self.feed.publish(EventBody::Error { error: ChatError::new(error, &self.request_id) }, None);
        }
        // While storage is down the end cannot be acknowledged, and the record must not stay open once it is back.
        while let Err(error) = self.store_end(&mut record).await {
            tracing::error!("a reply could not be closed: {error}");
            if self.host.closing.run_until_cancelled(tokio::time::sleep(Duration::from_secs(2))).await.is_none() {
                break;
            }
        }
    }

    async fn store_end(&self, record: &mut Record) -> casement_store::Result<()> {
        let _order = self.feed.order.lock().await;
        let seq = match self.host.store.close_record(record, CANCELLED).await {
            Err(casement_store::Error::Deleted) => None,
            stored => Some(stored?),
        };
        let messages = self.host.store.record_messages(&record.record_id).await?;
        record.messages = messages.into_iter().map(|stored| stored.message).collect();
        self.host.running.0.lock().remove(&record.record_id);
        self.feed.publish(EventBody::ResponseCompleted { response: record.clone() }, seq);
        Ok(())
    }
}

pub(super) fn content_added(message: &Message, content: Content) -> EventBody {
    let (record_id, message_id) = (message.record_id.clone(), message.message_id.clone());
    EventBody::ContentAdded { record_id, message_id, content_index: 0, content }
}
