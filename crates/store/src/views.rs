use casement_protocol::{ConversationId, MessageId, ModelContext, TemplateStatus, ThreadId, User, now_ms};

use crate::{Result, Store, sql::sql};

/// What a View's authority rests on.
#[derive(Debug, Clone)]
pub struct ViewRow {
    pub thread_id: ThreadId,
    pub owner: User,
    pub conversation_id: ConversationId,
    pub message_id: MessageId,
    pub plugin_id: String,
    /// The title of the tool that opened it.
    pub title: String,
    pub resource_uri: String,
    /// Whether its own tool call has been let through.
    pub admitted: bool,
    /// Absent until a template has been read for it.
    pub template_hash: Option<String>,
    pub template_status: Option<TemplateStatus>,
}

pub struct ViewDetails {
    pub tool: String,
    pub state: Option<String>,
    pub context: Option<String>,
}

impl Store {
    pub async fn view(&self, thread: &ThreadId) -> Result<Option<ViewRow>> {
        let select = sql!(
            "SELECT c.owner, v.conversation_id, v.message_id, m.plugin_id, m.title, v.resource_uri, v.admitted,
                 v.template_hash, t.status
             FROM views v JOIN messages m ON m.id = v.message_id JOIN conversations c ON c.id = v.conversation_id
                 LEFT JOIN templates t ON t.hash = v.template_hash
             WHERE v.thread_id = $1",
            thread
        );
        self.row(select, |row| {
            Ok(ViewRow {
                thread_id: thread.clone(),
                owner: row.user("owner")?,
                conversation_id: row.text("conversation_id")?,
                message_id: row.text("message_id")?,
                plugin_id: row.text("plugin_id")?,
                title: row.text("title")?,
                resource_uri: row.text("resource_uri")?,
                admitted: row.int("admitted")? == 1,
                template_hash: row.maybe_text("template_hash")?,
                template_status: row.maybe_word("status")?,
            })
        })
        .await
    }

    pub async fn view_details(&self, thread: &ThreadId) -> Result<Option<ViewDetails>> {
        self.row(sql!("SELECT tool, state, context FROM views WHERE thread_id = $1", thread), |row| {
            let (state, context) = (row.maybe_text("state")?, row.maybe_text("context")?);
            Ok(ViewDetails { tool: row.text("tool")?, state, context })
        })
        .await
    }

    /// A View keeps the first template that it is given.
    pub async fn set_view_template(&self, thread: &ThreadId, hash: &str) -> Result<()> {
        let update =
            sql!("UPDATE views SET template_hash = $2 WHERE thread_id = $1 AND template_hash IS NULL", thread, hash);
        self.execute(update).await.map(drop)
    }

    pub async fn set_view_state(&self, thread: &ThreadId, state: &str) -> Result<()> {
        self.execute(sql!("UPDATE views SET state = $2 WHERE thread_id = $1", thread, state)).await.map(drop)
    }

    pub async fn set_view_context(&self, thread: &ThreadId, context: Option<&str>) -> Result<()> {
        let at = context.map(|_| now_ms());
        let update = sql!("UPDATE views SET context = $2, context_at = $3 WHERE thread_id = $1", thread, context, at);
        self.execute(update).await.map(drop)
    }

    /// The contexts published most recently, oldest first.
    pub async fn view_contexts(&self, conversation: &ConversationId, limit: i64) -> Result<Vec<ModelContext>> {
        let select = sql!(
            "SELECT v.thread_id, m.plugin_id, m.tool_name, v.context
             FROM views v JOIN messages m ON m.id = v.message_id
             WHERE v.conversation_id = $1 AND v.context_at IS NOT NULL ORDER BY v.context_at DESC LIMIT $2",
            conversation,
            limit
        );
        let newest_first = self.rows(select, |row| {
            Ok(ModelContext {
                thread_id: row.text("thread_id")?,
                plugin_id: row.text("plugin_id")?,
                tool_name: row.text("tool_name")?,
                text: row.text("context")?,
            })
        });
        Ok(newest_first.await?.into_iter().rev().collect())
    }
}
