//! Reading records and messages.

use std::collections::HashMap;

use casement_protocol::{Content, ConversationId, Error, McpApp, Message, MessageId, Record, RecordId, ToolCall, User};

use crate::{
    NodeId, Result, Store,
    sql::{Cells, sql},
};

/// Which records of a conversation to read.
#[derive(Clone, Copy)]
pub enum Span {
    /// The newest that began before this sequence number.
    Before(i64),
    /// The oldest that began after it.
    After(i64),
    /// The oldest that changed after it.
    ChangedAfter(i64),
}

pub struct StoredRecord {
    /// Without its messages.
    pub record: Record,
    pub request_id: String,
    pub first_seq: i64,
    pub last_seq: i64,
}

/// A record that has not been closed.
pub struct OpenRecord {
    pub record: Record,
    pub owner: User,
    pub node: NodeId,
}

pub struct StoredMessage {
    pub message: Message,
    pub model_call_id: Option<String>,
    pub first_seq: i64,
    pub last_seq: i64,
}

/// Selects messages with their Views. `$1` is 1 to include the results that those Views were given.
macro_rules! messages_where {
    ($condition:literal) => {
        concat!(
            "SELECT m.*, r.conversation_id, r.role, v.thread_id, v.resource_uri,
                 (SELECT json FROM results WHERE message_id = v.message_id AND $1 = 1) AS result
             FROM records r JOIN messages m ON m.record_id = r.id LEFT JOIN views v ON v.message_id = m.id WHERE ",
            $condition,
            " ORDER BY r.first_seq, m.first_seq"
        )
    };
}

impl Store {
    /// Up to `limit` records, oldest first.
    pub async fn records(&self, conversation: &ConversationId, span: Span, limit: i64) -> Result<Vec<StoredRecord>> {
        let (text, seq) = match span {
            Span::Before(seq) => (
                "SELECT * FROM records WHERE conversation_id = $1 AND first_seq < $2 ORDER BY first_seq DESC LIMIT $3",
                seq,
            ),
            Span::After(seq) => {
                ("SELECT * FROM records WHERE conversation_id = $1 AND first_seq > $2 ORDER BY first_seq LIMIT $3", seq)
            }
            Span::ChangedAfter(seq) => {
                ("SELECT * FROM records WHERE conversation_id = $1 AND last_seq > $2 ORDER BY last_seq LIMIT $3", seq)
            }
        };
        let mut records = self.rows(sql!(text, conversation, seq, limit), read_record).await?;
        records.sort_by_key(|stored| stored.first_seq);
        Ok(records)
    }

    pub async fn record(&self, id: &RecordId) -> Result<Option<StoredRecord>> {
        self.row(sql!("SELECT * FROM records WHERE id = $1", id), read_record).await
    }

    /// Those of every conversation.
    pub async fn open_records(&self) -> Result<Vec<OpenRecord>> {
        let select = sql!(
            "SELECT r.*, c.owner FROM records r JOIN conversations c ON c.id = r.conversation_id
             WHERE r.status = 'processing'"
        );
        self.rows(select, |row| {
            Ok(OpenRecord { record: read_record(row)?.record, owner: row.user("owner")?, node: row.text("node")? })
        })
        .await
    }

    /// The records of a conversation that were open just after the event with this number.
    pub async fn records_open_at(&self, conversation: &ConversationId, seq: i64) -> Result<Vec<Record>> {
        let select = sql!(
            "SELECT * FROM records WHERE conversation_id = $1 AND status = 'processing' AND first_seq <= $2
             UNION SELECT * FROM records WHERE conversation_id = $1 AND last_seq > $2 AND first_seq <= $2",
            conversation,
            seq
        );
        self.rows(select, |row| Ok(read_record(row)?.record)).await
    }

    /// The messages of consecutive records, in order.
    pub async fn messages(&self, records: &[StoredRecord], with_results: bool) -> Result<Vec<StoredMessage>> {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(vec![]) };
        let select = sql!(
            messages_where!("r.conversation_id = $2 AND r.first_seq BETWEEN $3 AND $4"),
            i64::from(with_results),
            first.record.conversation_id,
            first.first_seq,
            last.first_seq
        );
        self.rows(select, read_message).await
    }

    /// The size of what [`Store::messages`] would give for each of these records.
    pub async fn sizes(&self, records: &[StoredRecord], with_results: bool) -> Result<HashMap<RecordId, usize>> {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(HashMap::new()) };
        let select = sql!(
            "SELECT r.id, CAST(SUM(COALESCE(octet_length(m.arguments), 0) + COALESCE(octet_length(m.text), 0)
                 + COALESCE((SELECT octet_length(json) FROM results WHERE message_id = v.message_id AND $1 = 1), 0)
             ) AS BIGINT) AS bytes
             FROM records r JOIN messages m ON m.record_id = r.id LEFT JOIN views v ON v.message_id = m.id
             WHERE r.conversation_id = $2 AND r.first_seq BETWEEN $3 AND $4 GROUP BY r.id",
            i64::from(with_results),
            first.record.conversation_id,
            first.first_seq,
            last.first_seq
        );
        Ok(self.rows(select, |row| Ok((row.text("id")?, row.int("bytes")? as usize))).await?.into_iter().collect())
    }

    /// The messages of one record, with their results.
    pub async fn record_messages(&self, record: &RecordId) -> Result<Vec<StoredMessage>> {
        self.rows(sql!(messages_where!("r.id = $2"), 1, record), read_message).await
    }

    pub async fn message(&self, id: &MessageId) -> Result<Option<StoredMessage>> {
        self.row(sql!(messages_where!("m.id = $2"), 1, id), read_message).await
    }

    /// The model's replies in consecutive records, in order within each.
    pub async fn replies(&self, records: &[StoredRecord]) -> Result<HashMap<RecordId, Vec<String>>> {
        let mut replies = HashMap::<_, Vec<_>>::new();
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(replies) };
        let select = sql!(
            "SELECT p.record_id, p.json FROM records r JOIN replies p ON p.record_id = r.id
             WHERE r.conversation_id = $1 AND r.first_seq BETWEEN $2 AND $3 ORDER BY r.first_seq, p.round",
            first.record.conversation_id,
            first.first_seq,
            last.first_seq
        );
        for (record, json) in self.rows(select, |row| Ok((row.text("record_id")?, row.text("json")?))).await? {
            replies.entry(record).or_default().push(json);
        }
        Ok(replies)
    }
}

fn read_record(row: &Cells) -> Result<StoredRecord> {
    let error = row.maybe_word("error_code")?.zip(row.maybe_text("error_message")?);
    Ok(StoredRecord {
        record: Record {
            role: row.word("role")?,
            record_id: row.text("id")?,
            related_record_id: row.maybe_text("related_id")?,
            conversation_id: row.text("conversation_id")?,
            status: row.word("status")?,
            error_info: error.map(|(code, message)| Error { code, message }),
            messages: vec![],
        },
        request_id: row.text("request_id")?,
        first_seq: row.int("first_seq")?,
        last_seq: row.int("last_seq")?,
    })
}

fn read_message(row: &Cells) -> Result<StoredMessage> {
    let mut contents = vec![];
    if let Some(thread_id) = row.maybe_text("thread_id")? {
        let mcp_app = McpApp {
            thread_id,
            plugin_id: row.text("plugin_id")?,
            resource_uri: row.text("resource_uri")?,
            tool_result: row.maybe_text("result")?,
        };
        contents.push(Content::McpApp { mcp_app });
    }
    contents.extend(row.maybe_text("text")?.map(|text| Content::Text { text }));
    let tool_call = match row.maybe_word("origin")? {
        Some(origin) => Some(ToolCall {
            plugin_id: row.text("plugin_id")?,
            tool_name: row.text("tool_name")?,
            origin,
            arguments: row.text("arguments")?,
            duration_ms: row.maybe_int("duration_ms")?,
            progress: None,
        }),
        None => None,
    };
    Ok(StoredMessage {
        message: Message {
            message_id: row.text("id")?,
            record_id: row.text("record_id")?,
            conversation_id: row.text("conversation_id")?,
            role: row.word("role")?,
            r#type: row.word("type")?,
            status: row.word("status")?,
            title: row.maybe_text("title")?,
            contents,
            tool_call,
        },
        model_call_id: row.maybe_text("model_call_id")?,
        first_seq: row.int("first_seq")?,
        last_seq: row.int("last_seq")?,
    })
}
