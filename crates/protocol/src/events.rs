use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Approval, ApprovalId, CallId, ChatError, Content, Conversation, ConversationId, Input, InputId, Message, MessageId,
    Progress, Record, RecordId, ThreadId,
};

wire! {
    /// What Socket.IO and SSE deliver. An event is named after its `Type`.
    pub struct Event {
        #[serde(flatten)]
        pub body: EventBody,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub conversation_id: Option<ConversationId>,
        /// Present on events that are stored. It rises within a conversation, and clients resume by it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub seq: Option<i64>,
    }

    pub struct TextChange {
        pub record_id: RecordId,
        pub message_id: MessageId,
        pub content_index: usize,
        pub text: String,
    }
}

words! {
    PluginChange {
        Status = "status",
        Tools = "tools",
        Resources = "resources",
        /// This user connected an account, or removed one. Their tools may differ too.
        Connection = "connection",
    }
}

macro_rules! event_body {
    ($($(#[$doc:meta])* $variant:ident = $name:tt $fields:tt,)*) => {
        #[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
        #[serde(tag = "Type")]
        pub enum EventBody {
            $($(#[$doc])* #[serde(rename = $name, rename_all = "PascalCase")] $variant $fields,)*
        }

        impl EventBody {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                }
            }
        }
    };
}

event_body! {
    RequestAck = "request_ack" { request_id: String, request_ack: Record },
    ResponseCreated = "response.created" { response: Record },
    /// The model is being asked again after a failure.
    ResponseProcessing = "response.processing" { response: Record },
    /// Holds every message of the record. Any other message that the client has for it was never stored.
    ResponseCompleted = "response.completed" { response: Record },
    MessageAdded = "message.added" { message: Message },
    /// The whole of an unfinished message, which replaces what the client has.
    MessageProcessing = "message.processing" { message_id: MessageId, message: Message },
    MessageDone = "message.done" { message_id: MessageId, message: Message },
    ContentAdded = "content.added" { record_id: RecordId, message_id: MessageId, content_index: usize, content: Content },
    TextDelta = "text.delta" (TextChange),
    TextReplace = "text.replace" (TextChange),
    /// Continues the `Arguments` of a pending tool call.
    ArgumentsDelta = "arguments.delta" { record_id: RecordId, message_id: MessageId, text: String },
    /// Replaces the `Progress` of a running tool call.
    ToolProgress = "tool.progress" { message_id: MessageId, progress: Progress },
    InputRequested = "input.requested" { input: Input },
    /// The question was answered, expired or withdrawn.
    InputResolved = "input.resolved" { input_id: InputId },
    ApprovalRequested = "approval.requested" { approval: Approval },
    /// The approval was decided, expired or withdrawn.
    ApprovalResolved = "approval.resolved" { approval_id: ApprovalId },
    /// The model calls a tool that a View offered on this socket. Answer with `AnswerViewCall`.
    ViewCall = "view.call" { call_id: CallId, thread_id: ThreadId, tool_name: String, arguments: String },
    /// A conversation was created, renamed or added to. Sent to all of the user's sockets.
    ConversationChanged = "conversation.changed" { conversation: Conversation },
    /// Sent to all of the user's sockets.
    ConversationDeleted = "conversation.deleted" {},
    /// Sent to the sockets of those who may use the plugin, or of the one user whose tools or connection changed.
    PluginChanged = "plugin.changed" { plugin_id: String, change: PluginChange },
    Error = "error" { error: ChatError },
}

impl From<EventBody> for Event {
    fn from(body: EventBody) -> Self {
        Self { body, conversation_id: None, seq: None }
    }
}

impl Event {
    /// Roughly how many bytes it holds.
    pub fn size(&self) -> usize {
        use EventBody::*;
        const IDS: usize = 256;
        let of_content = |content: &Content| match content {
            Content::Text { text } => text.len(),
            Content::McpApp { mcp_app } => mcp_app.tool_result.as_ref().map_or(0, |result| result.len()),
        };
        let of_message = |message: &Message| {
            let arguments = message.tool_call.as_ref().map_or(0, |call| call.arguments.len());
            IDS + arguments + message.contents.iter().map(of_content).sum::<usize>()
        };
        IDS + match &self.body {
            RequestAck { request_ack: record, .. } | ResponseCompleted { response: record } => {
                record.messages.iter().map(of_message).sum()
            }
            MessageAdded { message } | MessageProcessing { message, .. } | MessageDone { message, .. } => {
                of_message(message)
            }
            ContentAdded { content, .. } => of_content(content),
            TextDelta(change) | TextReplace(change) => change.text.len(),
            ArgumentsDelta { text, .. } | ViewCall { arguments: text, .. } => text.len(),
            ApprovalRequested { approval } => approval.arguments.len(),
            _ => 0,
        }
    }
}

impl EventBody {
    /// The record that this event is part of.
    pub fn record_id(&self) -> Option<&RecordId> {
        use EventBody::*;
        match self {
            RequestAck { request_ack: record, .. }
            | ResponseCreated { response: record }
            | ResponseProcessing { response: record }
            | ResponseCompleted { response: record } => Some(&record.record_id),
            MessageAdded { message } | MessageProcessing { message, .. } | MessageDone { message, .. } => {
                Some(&message.record_id)
            }
            TextDelta(change) | TextReplace(change) => Some(&change.record_id),
            ContentAdded { record_id, .. } | ArgumentsDelta { record_id, .. } => Some(record_id),
            _ => None,
        }
    }
}
