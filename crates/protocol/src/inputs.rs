use crate::{ConnectionKind, ConversationId, InputId, MessageId, ThreadId};

words! {
    InputDecision {
        /// The form is filled in, or the user is done at the address.
        Accept = "accept",
        Decline = "decline",
        Cancel = "cancel",
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(tag = "Type", rename_all = "snake_case")]
pub enum Question {
    /// `Schema` is MCP's `requestedSchema` as JSON text.
    #[serde(rename_all = "PascalCase")]
    Form { text: String, schema: String },
    /// The server asks the user to visit an http or https address.
    #[serde(rename_all = "PascalCase")]
    Url { text: String, url: String },
    /// Ends by itself once the user connects. It can be declined, but not accepted.
    #[serde(rename_all = "PascalCase")]
    Connect { text: String, kind: ConnectionKind },
}

wire! {
    /// Something that a call needs from its user before it can go on.
    pub struct Input {
        pub input_id: InputId,
        pub conversation_id: ConversationId,
        /// The tool call that waits, if it has a message.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub message_id: Option<MessageId>,
        /// The View that made the call.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub thread_id: Option<ThreadId>,
        pub plugin_id: String,
        pub tool_name: String,
        pub question: Question,
        /// Unix milliseconds.
        pub expire_time: i64,
    }

    pub struct DescribeInputListRequest {
        pub conversation_id: Option<ConversationId>,
    }

    pub struct DescribeInputListReply {
        /// Oldest first.
        pub input_list: Vec<Input>,
    }

    pub struct ResolveInputRequest {
        pub input_id: InputId,
        pub decision: InputDecision,
        /// The form's values as a JSON object in text. If they do not fit, the question stays open.
        pub content: Option<String>,
    }
}
