use crate::{ApprovalId, ConversationId, MessageId, Origin, ThreadId};

words! {
    Decision {
        Approve = "approve",
        Deny = "deny",
    }

    ApprovalReason {
        /// The tool says that it is destructive, or that it writes without saying that it is not.
        Destructive = "destructive",
        /// The model chose a tool that does not say what it does.
        Unlabelled = "unlabelled",
        /// The operator's rule asks for this tool.
        Rule = "rule",
    }
}

wire! {
    pub struct Approval {
        pub approval_id: ApprovalId,
        pub conversation_id: ConversationId,
        /// The tool call that waits, unless a View made it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub message_id: Option<MessageId>,
        /// The View that made the call.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub thread_id: Option<ThreadId>,
        /// Whose call it is.
        pub user: String,
        pub origin: Origin,
        pub plugin_id: String,
        pub tool_name: String,
        pub title: String,
        /// JSON text: exactly what will be sent.
        pub arguments: String,
        pub reason: ApprovalReason,
        /// Whether `Always` may be set.
        pub can_always_allow: bool,
        /// Only an approver other than the caller may approve. The caller may still deny.
        pub second_person: bool,
        /// Unix milliseconds.
        pub expire_time: i64,
    }

    #[derive(Default)]
    pub struct DescribeApprovalListRequest {
        pub conversation_id: Option<ConversationId>,
        /// Lists only this one.
        pub approval_id: Option<ApprovalId>,
        /// Leaves each `Arguments` empty, for a client that polls.
        pub omit_arguments: Option<bool>,
    }

    pub struct DescribeApprovalListReply {
        /// Those that the caller may decide, oldest first.
        pub approval_list: Vec<Approval>,
    }

    pub struct ResolveApprovalRequest {
        pub approval_id: ApprovalId,
        pub decision: Decision,
        /// With `approve`: stop asking this user about this tool, until its definition changes.
        pub always: Option<bool>,
    }

    /// A standing "always allow".
    pub struct Grant {
        pub plugin_id: String,
        pub tool_name: String,
        /// Unix milliseconds.
        pub create_time: i64,
    }

    pub struct DescribeGrantListReply {
        pub grant_list: Vec<Grant>,
    }

    pub struct DeleteGrantRequest {
        pub plugin_id: String,
        pub tool_name: String,
    }
}
