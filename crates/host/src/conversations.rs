//! Managing conversations and reading their history.

use casement_protocol::*;
use casement_store::{ConversationRow, Span, StoredRecord};

use crate::{Caller, Host, Result, cluster::Notice, live::FeedId};

const TITLE_CHARS: usize = 200;

/// Someone else's id gets the same answer as one that does not exist.
pub(crate) fn no_conversation() -> Error {
    ErrorCode::ResourceNotFound.because("There is no such conversation.")
}

impl Host {
    pub(crate) async fn conversation(&self, caller: &Caller, id: &ConversationId) -> Result<ConversationRow> {
        self.store.conversation(id).await?.filter(|row| caller.acts_for(&row.owner)).ok_or_else(no_conversation)
    }

    async fn conversation_to_change(&self, caller: &Caller, id: &ConversationId) -> Result<ConversationRow> {
        let row = self.conversation(caller, id).await?;
        self.rates.check(&row.owner, None).map(|()| row)
    }

    pub(crate) fn announce_conversation(&self, row: &ConversationRow) {
        let body = EventBody::ConversationChanged { conversation: row.describe() };
        self.hub.tell_user(&row.owner, Event { body, conversation_id: Some(row.id.clone()), seq: None });
    }

    pub async fn create_conversation(&self, caller: &Caller) -> Result<ConversationRef> {
        self.rates.check(caller.user()?, None)?;
        let conversation_id = ConversationId::generate();
        self.store.create_conversation(&conversation_id, caller.user()?).await?;
        self.announce_conversation(&self.conversation(caller, &conversation_id).await?);
        Ok(ConversationRef { conversation_id })
    }

    pub async fn describe_conversation(&self, caller: &Caller, request: ConversationRef) -> Result<Conversation> {
        Ok(self.conversation(caller, &request.conversation_id).await?.describe())
    }

    pub async fn modify_conversation(&self, caller: &Caller, request: ModifyConversationRequest) -> Result<Empty> {
        let mut row = self.conversation_to_change(caller, &request.conversation_id).await?;
        row.title = request.title.trim().into();
        if row.title.is_empty() || row.title.chars().count() > TITLE_CHARS {
            return Err(ErrorCode::InvalidParameter.because(format!("`Title` must be 1 to {TITLE_CHARS} characters.")));
        }
        self.store.rename_conversation(&row.id, &row.title).await?;
        self.announce_conversation(&row);
        Ok(Empty {})
    }

    pub async fn reset_conversation(&self, caller: &Caller, request: ConversationRef) -> Result<ResetInfo> {
        let id = self.conversation_to_change(caller, &request.conversation_id).await?.id;
        self.store.reset_conversation(&id).await?;
        self.conversation(caller, &id).await?.reset.ok_or_else(no_conversation)
    }

    pub async fn delete_conversation(&self, caller: &Caller, request: ConversationRef) -> Result<Empty> {
        let row = self.conversation(caller, &request.conversation_id).await?;
        let feed = self.hub.feed(&row.owner, &row.id);
        let order = feed.order.lock().await;
        self.store.delete_conversation(&row.id, &row.owner).await?;
        self.forget_conversation(&feed.id);
        drop(order);
        self.cluster.announce(Notice::Deleted(feed.id.clone())).await;
        let body = EventBody::ConversationDeleted {};
        self.hub.tell_user(&row.owner, Event { body, conversation_id: Some(row.id), seq: None });
        self.store.forget_deleted().await?;
        Ok(Empty {})
    }

    /// Ends what this node holds of a conversation that has been deleted.
    pub(crate) fn forget_conversation(&self, feed: &FeedId) {
        self.hub.end_feed(feed);
        self.running.stop_all_in(feed);
        self.views.forget_conversation(feed);
    }

    pub async fn list_conversations(
        &self,
        caller: &Caller,
        request: DescribeConversationListRequest,
    ) -> Result<DescribeConversationListReply> {
        let keyword = request.keyword.unwrap_or_default();
        let limit = page_size(request.limit, 20, 200)?;
        let offset = request.offset.unwrap_or(0).into();
        let keyword = crate::results::clip(keyword.trim(), 4 * TITLE_CHARS + 4);
        let (rows, total) = self.store.conversations(caller.user()?, keyword, offset, limit as i64).await?;
        let conversation_list = rows.iter().map(ConversationRow::describe).collect();
        Ok(DescribeConversationListReply { conversation_list, total_count: total.to_string() })
    }

    pub async fn list_messages(
        &self,
        caller: &Caller,
        request: DescribeConversationMessageListRequest,
    ) -> Result<DescribeConversationMessageListReply> {
        let conversation = self.conversation(caller, &request.conversation_id).await?;
        let limit = page_size(request.limit, 10, 50)?;
        let direction = request.record_query_direction.unwrap_or(0);
        if direction > 3 {
            return Err(ErrorCode::InvalidParameter.because("`RecordQueryDirection` must be 0, 1, 2 or 3."));
        }
        let anchor = match request.record_id.filter(|id| !id.is_empty()) {
            Some(id) => {
                let anchor = self.store.record(&id.into()).await?;
                let anchor = anchor.filter(|anchor| anchor.record.conversation_id == conversation.id);
                Some(anchor.ok_or_else(|| ErrorCode::ResourceNotFound.because("There is no such record."))?)
            }
            None => None,
        };
        let with_results = request.omit_tool_results != Some(true);
        let read = async |span, limit| self.page_of_records(&conversation.id, span, limit, with_results).await;
        let (records, has_more_before, has_more_after) = match (anchor, direction) {
            (None, _) => read(Span::Before(i64::MAX), limit).await.map(|(records, more)| (records, more, false))?,
            (Some(anchor), 0 | 1) => {
                read(Span::Before(anchor.first_seq), limit).await.map(|(records, more)| (records, more, true))?
            }
            (Some(anchor), 2) => {
                read(Span::After(anchor.first_seq), limit).await.map(|(records, more)| (records, true, more))?
            }
            (Some(anchor), _) => {
                let (older, more_before) = read(Span::Before(anchor.first_seq), limit.div_ceil(2)).await?;
                let (newer, more_after) = read(Span::After(anchor.first_seq), limit.div_ceil(2)).await?;
                (older.into_iter().chain([anchor]).chain(newer).collect(), more_before, more_after)
            }
        };
        let messages = self.store.messages(&records, with_results).await?;
        let id_of = |stored: Option<&StoredRecord>| stored.map(|s| s.record.record_id.to_string()).unwrap_or_default();
        Ok(DescribeConversationMessageListReply {
            message_list: messages.into_iter().map(|stored| stored.message).collect(),
            first_record_id: id_of(records.first()),
            last_record_id: id_of(records.last()),
            has_more_before,
            has_more_after,
            record_summary_list: records.into_iter().map(|stored| summarize(stored.record)).collect(),
            reset_info: conversation.reset,
            seq: conversation.seq,
        })
    }

    /// The records of a span, and whether there are more beyond them. Large contents end a page early.
    pub(crate) async fn page_of_records(
        &self,
        id: &ConversationId,
        span: Span,
        limit: usize,
        with_results: bool,
    ) -> Result<(Vec<StoredRecord>, bool)> {
        let mut records = self.store.records(id, span, limit as i64 + 1).await?;
        let sizes = self.store.sizes(&records, with_results).await?;
        if matches!(span, Span::Before(_)) {
            records.reverse();
        }
        let (mut kept, mut bytes) = (0, 0);
        while kept < limit.min(records.len()) && bytes <= self.limits().result_bytes {
            bytes += sizes.get(&records[kept].record.record_id).unwrap_or(&0);
            kept += 1;
        }
        let more = kept < records.len();
        records.truncate(kept);
        records.sort_by_key(|stored| stored.first_seq);
        Ok((records, more))
    }
}

fn summarize(Record { record_id, related_record_id, status, error_info, .. }: Record) -> RecordSummary {
    RecordSummary { record_id, related_record_id, status, error_info }
}

/// ADP's clients send 0 for a number that they leave unset.
pub(crate) fn page_size(limit: Option<u32>, default: usize, most: usize) -> Result<usize> {
    match limit.unwrap_or(0) as usize {
        0 => Ok(default),
        limit if limit <= most => Ok(limit),
        _ => Err(ErrorCode::InvalidParameter.because(format!("`Limit` must be at most {most}."))),
    }
}
