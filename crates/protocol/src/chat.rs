use crate::{Content, ConversationId, RecordId, ThreadId};

wire! {
    /// Starts a turn.
    pub struct ChatRequest {
        /// Echoed in `request_ack` and `error`.
        #[serde(default)]
        pub request_id: String,
        /// An id that does not exist yet starts a conversation.
        pub conversation_id: ConversationId,
        pub contents: Vec<Content>,
        /// Asks for `text.delta` in place of `text.replace`.
        #[serde(default)]
        pub incremental: bool,
        /// The View that wrote this message. The message is labelled with its app.
        pub thread_id: Option<ThreadId>,
    }

    pub struct StopGenerationRequest {
        /// The assistant's record, or the user's record that it answers.
        pub record_id: RecordId,
    }

    /// Follows a conversation. Changes after `AfterSeq` come first, then each unfinished message as it stands, then
    /// pending approvals and inputs, then live events.
    pub struct SubscribeRequest {
        pub conversation_id: ConversationId,
        /// The last `Seq` that the client has, from an event, from history or from `DescribeView`.
        pub after_seq: i64,
        #[serde(default)]
        pub incremental: bool,
    }
}
