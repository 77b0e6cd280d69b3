use std::sync::Arc;

use crate::{ConversationId, Error, MessageId, RecordId, ThreadId};

words! {
    Role {
        User = "user",
        Assistant = "assistant",
    }

    MessageType {
        Question = "question",
        Reply = "reply",
        Thought = "thought",
        ToolCall = "tool_call",
        Notice = "notice",
    }

    Status {
        /// A tool call that has not been let through yet: its arguments are streaming, or it waits for approval.
        Pending = "pending",
        Processing = "processing",
        Success = "success",
        Failed = "failed",
        Stop = "stop",
    }

    /// Who asked for a tool call.
    Origin {
        Model = "model",
        View = "view",
        User = "user",
        Api = "api",
    }
}

impl Status {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Processing)
    }
}

wire! {
    /// One side of a turn, or one `RunTool` call.
    pub struct Record {
        pub role: Role,
        pub record_id: RecordId,
        /// The user's record that this one answers.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub related_record_id: Option<RecordId>,
        pub conversation_id: ConversationId,
        pub status: Status,
        /// Why the record failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error_info: Option<Error>,
        pub messages: Vec<Message>,
    }

    pub struct Message {
        pub message_id: MessageId,
        pub record_id: RecordId,
        pub conversation_id: ConversationId,
        pub role: Role,
        pub r#type: MessageType,
        pub status: Status,
        /// The title of the tool that was called, or of the app whose View sent this question.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        /// A tool call holds its `mcp_app`, if it has a View, and once finished the `text` that the model is told.
        pub contents: Vec<Content>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tool_call: Option<ToolCall>,
    }

    pub struct ToolCall {
        pub plugin_id: String,
        pub tool_name: String,
        pub origin: Origin,
        /// A JSON object as text. While the status is `pending` it may be unfinished; `arguments.delta` continues it.
        pub arguments: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub duration_ms: Option<i64>,
        /// What the server last reported, while the call runs.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub progress: Option<Progress>,
    }

    pub struct Progress {
        pub done: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub total: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub text: Option<String>,
    }

    pub struct McpApp {
        pub thread_id: ThreadId,
        pub plugin_id: String,
        pub resource_uri: String,
        /// The whole `CallToolResult` as the server sent it. Absent until then, and if the call was cancelled or refused.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(value_type = Option<String>)]
        pub tool_result: Option<Arc<str>>,
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(tag = "Type", rename_all = "snake_case")]
pub enum Content {
    #[serde(rename_all = "PascalCase")]
    Text { text: String },
    #[serde(rename_all = "PascalCase")]
    McpApp { mcp_app: McpApp },
}

impl Record {
    /// A record with no messages yet.
    pub fn new(conversation_id: ConversationId, role: Role, status: Status) -> Self {
        let record_id = RecordId::generate();
        Self { role, record_id, related_record_id: None, conversation_id, status, error_info: None, messages: vec![] }
    }

    /// A message of this record with no contents yet.
    pub fn new_message(&self, r#type: MessageType, status: Status) -> Message {
        Message {
            message_id: MessageId::generate(),
            record_id: self.record_id.clone(),
            conversation_id: self.conversation_id.clone(),
            role: self.role,
            r#type,
            status,
            title: None,
            contents: vec![],
            tool_call: None,
        }
    }
}

impl Message {
    pub fn text(&self) -> Option<&str> {
        self.contents.iter().find_map(|content| match content {
            Content::Text { text } => Some(text.as_str()),
            Content::McpApp { .. } => None,
        })
    }

    pub fn mcp_app(&self) -> Option<&McpApp> {
        self.contents.iter().find_map(|content| match content {
            Content::McpApp { mcp_app } => Some(mcp_app),
            Content::Text { .. } => None,
        })
    }
}
