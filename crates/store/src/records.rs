//! Writing records and messages. Each write takes the conversation's next sequence number and returns it.

use casement_protocol::{ConversationId, Message, Record, RecordId, User, now_ms};
use sqlx::AnyConnection;

use crate::{ConversationRow, Error, Result, Store, pools::rows, sql::sql};

/// What is stored with a tool call beyond its wire form.
#[derive(Default, Clone, Copy)]
pub struct CallDetails<'a> {
    /// The id under which the model knows the call.
    pub model_call_id: Option<&'a str>,
    /// The MCP definition of the tool, kept with its View.
    pub tool: &'a str,
    /// Whether the call has been let through, which gives its View the right to call.
    pub admitted: bool,
    pub result: Option<&'a str>,
}

impl Store {
    /// Adds records with their messages, and titles the conversation if it has no title yet.
    /// The records take consecutive numbers, the last of which is the returned row's `seq`.
    /// A reply to a question is refused while another is open.
    pub async fn add_records(
        &self,
        conversation: &ConversationId,
        owner: &User,
        records: &[&Record],
        request_id: &str,
        title: &str,
    ) -> Result<ConversationRow> {
        let now = now_ms();
        self.in_time(async {
        let mut transaction = self.begin().await?;
        let touch = sql!(
            "UPDATE conversations SET seq = seq + $2, updated_at = $3,
                     title = CASE WHEN title = '' THEN $4 ELSE title END,
                     folded_title = CASE WHEN title = '' THEN $5 ELSE folded_title END
                 WHERE id = $1 AND owner = $6 RETURNING *",
            conversation,
            records.len() as i64,
            now,
            title,
            title.to_lowercase(),
            owner
        );
        let row = rows(&mut *transaction, touch, ConversationRow::read).await?.pop().ok_or(Error::Deleted)?;
        if records.iter().any(|record| record.related_record_id.is_some()) {
            // The conversation's row is locked, so no other node can be between this check and its insert.
            let open = sql!(
                "SELECT id FROM records
                     WHERE conversation_id = $1 AND status = 'processing' AND related_id IS NOT NULL",
                conversation
            );
            if open.fetch_optional(&mut *transaction).await?.is_some() {
                return Err(Error::TurnRunning);
            }
        }
        for (record, seq) in records.iter().zip(row.seq + 1 - records.len() as i64..) {
            let insert = sql!(
                "INSERT INTO records
                         (id, conversation_id, first_seq, last_seq, role, related_id, request_id, status, created_at, node)
                     VALUES ($1, $2, $3, $3, $4, $5, $6, $7, $8, $9)",
                record.record_id,
                conversation,
                seq,
                record.role.as_str(),
                record.related_record_id,
                request_id,
                record.status.as_str(),
                now,
                self.node
            );
            insert.execute(&mut *transaction).await?;
            for message in &record.messages {
                write_message(&mut transaction, message, CallDetails::default(), seq).await?;
            }
        }
        transaction.commit().await?;
        Ok(row)
}).await
    }

    /// Adds a message to an open record, or brings it up to date.
    pub async fn save_message(&self, message: &Message, details: CallDetails<'_>) -> Result<i64> {
        self.in_time(async {
            let mut transaction = self.begin().await?;
            let seq = next_seq(&mut transaction, &message.conversation_id).await?;
            let touch = sql!(
                "UPDATE records SET last_seq = $2 WHERE id = $1 AND status = 'processing'",
                message.record_id,
                seq
            );
            if touch.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Err(Error::Closed);
            }
            write_message(&mut transaction, message, details, seq).await?;
            transaction.commit().await?;
            Ok(seq)
        })
        .await
    }

    pub async fn save_reply(&self, record: &RecordId, round: i64, json: &str) -> Result<()> {
        let insert = sql!(
            "INSERT INTO replies SELECT id, $2, $3 FROM records WHERE id = $1 AND status = 'processing'",
            record,
            round,
            json
        );
        self.execute(insert).await.map(drop)
    }

    /// Stores the record's final status. A message of it that is still open is stopped, with `unfinished` as its text.
    /// A record is closed once: after that this is [`Error::Closed`].
    pub async fn close_record(&self, record: &Record, unfinished: &str) -> Result<i64> {
        self.in_time(async {
            let mut transaction = self.begin().await?;
            let seq = next_seq(&mut transaction, &record.conversation_id).await?;
            let stop = sql!(
                "UPDATE messages SET status = 'stop', text = $2, last_seq = $3
                 WHERE record_id = $1 AND status IN ('pending', 'processing')",
                record.record_id,
                unfinished,
                seq
            );
            stop.execute(&mut *transaction).await?;
            let close = sql!(
                "UPDATE records SET status = $2, error_code = $3, error_message = $4, last_seq = $5
                 WHERE id = $1 AND status = 'processing'",
                record.record_id,
                record.status.as_str(),
                record.error_info.as_ref().map(|error| error.code.as_str()),
                record.error_info.as_ref().map(|error| &error.message),
                seq
            );
            if close.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Err(Error::Closed);
            }
            transaction.commit().await?;
            Ok(seq)
        })
        .await
    }
}

async fn next_seq(connection: &mut AnyConnection, conversation: &ConversationId) -> Result<i64> {
    let bump = sql!("UPDATE conversations SET seq = seq + 1 WHERE id = $1 RETURNING seq", conversation);
    rows(connection, bump, |row| row.int("seq")).await?.pop().ok_or(Error::Deleted)
}

async fn write_message(
    connection: &mut AnyConnection,
    message: &Message,
    details: CallDetails<'_>,
    seq: i64,
) -> Result<()> {
    let call = message.tool_call.as_ref();
    let upsert = sql!(
        "INSERT INTO messages (id, record_id, first_seq, last_seq, type, status, title, text,
             model_call_id, plugin_id, tool_name, origin, arguments, duration_ms)
         VALUES ($1, $2, $3, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
         ON CONFLICT (id) DO UPDATE SET last_seq = excluded.last_seq, status = excluded.status, text = excluded.text,
             arguments = excluded.arguments, duration_ms = excluded.duration_ms",
        message.message_id,
        message.record_id,
        seq,
        message.r#type.as_str(),
        message.status.as_str(),
        message.title,
        message.text(),
        details.model_call_id,
        call.map(|call| &call.plugin_id),
        call.map(|call| &call.tool_name),
        call.map(|call| call.origin.as_str()),
        call.map(|call| &call.arguments),
        call.and_then(|call| call.duration_ms)
    );
    upsert.execute(&mut *connection).await?;
    if let Some(app) = message.mcp_app() {
        let upsert = sql!(
            "INSERT INTO views (thread_id, message_id, conversation_id, resource_uri, tool, admitted)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (thread_id) DO UPDATE SET admitted = excluded.admitted",
            app.thread_id,
            message.message_id,
            message.conversation_id,
            app.resource_uri,
            details.tool,
            i64::from(details.admitted)
        );
        upsert.execute(&mut *connection).await?;
    }
    if let Some(result) = details.result {
        sql!("INSERT INTO results VALUES ($1, $2)", message.message_id, result).execute(connection).await?;
    }
    Ok(())
}
