use casement_protocol::{Conversation, ConversationId, ResetInfo, User, now_ms};
use sqlx::AssertSqlSafe;

use crate::{
    Result, Store,
    sql::{Bind, Cells, sql},
};

#[derive(Debug, Clone)]
pub struct ConversationRow {
    pub id: ConversationId,
    pub owner: User,
    pub title: String,
    pub created_at: i64,
    pub updated_at: i64,
    /// The number of the last durable event.
    pub seq: i64,
    pub reset: Option<ResetInfo>,
    /// Records that began at or before this event are out of the model's context.
    pub reset_seq: i64,
}

impl ConversationRow {
    pub(crate) fn read(row: &Cells) -> Result<Self> {
        let reset_through_record_id = row.maybe_text("reset_through")?.unwrap_or_default();
        Ok(Self {
            id: row.text("id")?,
            owner: row.user("owner")?,
            title: row.text("title")?,
            created_at: row.int("created_at")?,
            updated_at: row.int("updated_at")?,
            seq: row.int("seq")?,
            reset: row
                .maybe_int("reset_at")?
                .map(|at| ResetInfo { reset_time: at.to_string(), reset_through_record_id }),
            reset_seq: row.int("reset_seq")?,
        })
    }

    pub fn describe(&self) -> Conversation {
        Conversation {
            conversation_id: self.id.clone(),
            r#type: 5,
            title: self.title.clone(),
            create_time: (self.created_at / 1000).to_string(),
            update_time: (self.updated_at / 1000).to_string(),
        }
    }
}

impl Store {
    /// Does nothing if the id is taken.
    pub async fn create_conversation(&self, id: &ConversationId, owner: &User) -> Result<()> {
        let insert = sql!(
            "INSERT INTO conversations (id, owner, title, folded_title, created_at, updated_at, seq, reset_seq)
             VALUES ($1, $2, '', '', $3, $3, 0, 0) ON CONFLICT (id) DO NOTHING",
            id,
            owner,
            now_ms()
        );
        self.execute(insert).await.map(drop)
    }

    pub async fn conversation(&self, id: &ConversationId) -> Result<Option<ConversationRow>> {
        self.row(sql!("SELECT * FROM conversations WHERE id = $1", id), ConversationRow::read).await
    }

    /// Those of these that exist.
    pub async fn conversations_among(&self, ids: &[&ConversationId]) -> Result<Vec<ConversationRow>> {
        let places: Vec<_> = (1..=ids.len()).map(|place| format!("${place}")).collect();
        let select = sql!(AssertSqlSafe(format!("SELECT * FROM conversations WHERE id IN ({})", places.join(","))));
        self.rows(ids.iter().fold(select, |select, id| id.bind_to(select)), ConversationRow::read).await
    }

    /// One page of a user's conversations, most recently used first, and how many match in all.
    pub async fn conversations(
        &self,
        owner: &User,
        keyword: &str,
        offset: i64,
        limit: i64,
    ) -> Result<(Vec<ConversationRow>, i64)> {
        let literal = keyword.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let pattern = format!("%{literal}%");
        let page = sql!(
            "SELECT * FROM conversations WHERE owner = $1 AND folded_title LIKE $2 ESCAPE '!'
             ORDER BY updated_at DESC, id DESC LIMIT $3 OFFSET $4",
            owner,
            pattern,
            limit,
            offset
        );
        let count = sql!(
            "SELECT COUNT(*) AS total FROM conversations WHERE owner = $1 AND folded_title LIKE $2 ESCAPE '!'",
            owner,
            pattern
        );
        let page = self.rows(page, ConversationRow::read).await?;
        Ok((page, self.row(count, |row| row.int("total")).await?.unwrap_or(0)))
    }

    pub async fn rename_conversation(&self, id: &ConversationId, title: &str) -> Result<()> {
        let folded = title.to_lowercase();
        let update = sql!("UPDATE conversations SET title = $2, folded_title = $3 WHERE id = $1", id, title, folded);
        self.execute(update).await.map(drop)
    }

    /// Takes the records so far, and what their Views have published, out of the model's context.
    pub async fn reset_conversation(&self, id: &ConversationId) -> Result<()> {
        let mut transaction = self.begin().await?;
        let reset = sql!(
            "UPDATE conversations SET reset_at = $2, reset_seq = seq,
                 reset_through = (SELECT id FROM records WHERE conversation_id = $1 ORDER BY first_seq DESC LIMIT 1)
             WHERE id = $1",
            id,
            now_ms()
        );
        reset.execute(&mut *transaction).await?;
        let forget = sql!("UPDATE views SET context = NULL, context_at = NULL WHERE conversation_id = $1", id);
        forget.execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Removes the conversation with its records, results and Views.
    pub async fn delete_conversation(&self, id: &ConversationId, owner: &User) -> Result<()> {
        self.execute(sql!("DELETE FROM conversations WHERE id = $1 AND owner = $2", id, owner)).await.map(drop)
    }

    /// SQLite overwrites what is deleted, but earlier copies of those pages stay in its log until that is emptied.
    /// A long read, such as a backup, prevents that. It is not waited for, since every write would wait as well.
    pub async fn forget_deleted(&self) -> Result<()> {
        if self.sqlite {
            let empty_log = "PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 10000";
            self.execute(sql!(empty_log)).await?;
        }
        Ok(())
    }
}
