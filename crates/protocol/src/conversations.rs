use crate::{ConversationId, Error, Message, RecordId, Status};

wire! {
    pub struct Conversation {
        pub conversation_id: ConversationId,
        /// Always 5, which ADP uses for conversations made through its API.
        pub r#type: u8,
        /// Taken from the first message or app, until it is set.
        pub title: String,
        /// Unix seconds.
        pub create_time: String,
        /// Unix seconds.
        pub update_time: String,
    }

    pub struct ConversationRef {
        pub conversation_id: ConversationId,
    }

    pub struct ModifyConversationRequest {
        pub conversation_id: ConversationId,
        pub title: String,
    }

    pub struct ResetInfo {
        /// Unix milliseconds.
        pub reset_time: String,
        /// The last record that the model no longer sees; empty if there was none.
        pub reset_through_record_id: String,
    }

    pub struct DescribeConversationListRequest {
        /// Part of the title, in any letter case.
        pub keyword: Option<String>,
        pub offset: Option<u32>,
        /// 20 by default, 200 at most.
        pub limit: Option<u32>,
    }

    pub struct DescribeConversationListReply {
        /// The most recently used first.
        pub conversation_list: Vec<Conversation>,
        pub total_count: String,
    }

    pub struct DescribeConversationMessageListRequest {
        pub conversation_id: ConversationId,
        /// The anchor. Empty gives the newest page.
        pub record_id: Option<String>,
        /// 0 or 1: older than the anchor. 2: newer. 3: the anchor and half the limit, rounded up, on each side.
        pub record_query_direction: Option<u8>,
        /// Counts records: 10 by default, 50 at most.
        pub limit: Option<u32>,
        /// Leaves out each `McpApp.ToolResult`, which `DescribeView` gives when it is needed.
        pub omit_tool_results: Option<bool>,
    }

    pub struct DescribeConversationMessageListReply {
        /// Oldest first.
        pub message_list: Vec<Message>,
        pub first_record_id: String,
        pub last_record_id: String,
        pub has_more_before: bool,
        pub has_more_after: bool,
        /// Every record of the page, oldest first.
        pub record_summary_list: Vec<RecordSummary>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub reset_info: Option<ResetInfo>,
        /// Subscribe after this to miss nothing.
        pub seq: i64,
    }

    pub struct RecordSummary {
        pub record_id: RecordId,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub related_record_id: Option<RecordId>,
        pub status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error_info: Option<Error>,
    }
}
