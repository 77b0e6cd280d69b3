use crate::Origin;

words! {
    AuditKind {
        /// A tool call, or its refusal.
        Call = "call",
        /// A request for approval, and how it ended.
        Approval = "approval",
        /// An "always allow" that was given or revoked.
        Grant = "grant",
        /// A resource read by a View.
        Read = "read",
        Link = "link",
        Download = "download",
        Blocked = "blocked",
        /// A View that could not be shown.
        Failure = "failure",
        /// A version that a server offered, that was decided on, or that a View was given.
        Template = "template",
        /// Signing in or out, revoking tokens, and connecting an account to a plugin.
        Access = "access",
    }

    AuditDecision {
        /// Let through by policy.
        Allowed = "allowed",
        /// Let through by a person.
        Approved = "approved",
        /// Stopped by a check or by policy.
        Refused = "refused",
        /// Stopped by a person.
        Denied = "denied",
        /// Nobody decided in time.
        Expired = "expired",
        /// Recorded, with nothing to decide.
        Noted = "noted",
    }

    AuditOutcome {
        Ok = "ok",
        /// The tool answered with `isError`.
        ToolError = "tool_error",
        /// There was no answer from the server.
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

wire! {
    /// Fields that do not apply to a row's kind are empty.
    pub struct AuditRow {
        /// Counts up from 1 with no gaps.
        pub seq: i64,
        /// Unix milliseconds.
        pub time: i64,
        pub kind: AuditKind,
        pub user: String,
        pub origin: Origin,
        pub conversation_id: String,
        pub thread_id: String,
        pub plugin_id: String,
        pub tool_name: String,
        pub template_hash: String,
        /// Sent to the MCP server in `_meta`, and shared by a call and its approval.
        pub correlation_id: String,
        /// JSON text with secrets redacted. Huge arguments are a prefix, then their length and SHA-256.
        pub arguments: String,
        pub decision: AuditDecision,
        /// The reason, the approver, the address or the file.
        pub detail: String,
        /// Absent if nothing was sent, or if no end was seen.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub outcome: Option<AuditOutcome>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub duration_ms: Option<i64>,
    }

    /// Every field that is given must match exactly.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AuditFilter {
        pub kind: Option<AuditKind>,
        pub user: Option<String>,
        pub origin: Option<Origin>,
        pub conversation_id: Option<String>,
        pub thread_id: Option<String>,
        pub plugin_id: Option<String>,
        pub tool_name: Option<String>,
        /// The hash, or its start.
        pub template_hash: Option<String>,
        pub correlation_id: Option<String>,
        pub decision: Option<AuditDecision>,
        pub outcome: Option<AuditOutcome>,
        /// Unix milliseconds, inclusive.
        pub since: Option<i64>,
        /// Unix milliseconds, exclusive.
        pub until: Option<i64>,
    }

    pub struct DescribeAuditListRequest {
        pub filter: Option<AuditFilter>,
        /// The `Seq` of the last row of the previous page.
        pub before_seq: Option<i64>,
        /// 100 by default, 1,000 at most.
        pub limit: Option<u32>,
    }

    pub struct DescribeAuditListReply {
        /// Newest first.
        pub audit_list: Vec<AuditRow>,
        pub has_more: bool,
    }

    /// The body of `POST /audit/export`, which streams the matching rows, oldest first.
    pub struct ExportAuditRequest {
        pub filter: Option<AuditFilter>,
        pub format: ExportFormat,
    }

    pub struct DescribeAuditSeriesRequest {
        /// Unix milliseconds.
        pub since: i64,
        /// The width of each point: at least 1, and wide enough for 1,000 points or fewer.
        pub step_minutes: u32,
    }

    pub struct DescribeAuditSeriesReply {
        /// Oldest first. Steps with no calls are left out.
        pub point_list: Vec<AuditPoint>,
    }

    pub struct AuditPoint {
        /// The start of the step, in Unix milliseconds.
        pub time: i64,
        /// Calls that were let through.
        pub calls: i64,
        /// Calls that were refused, denied or left to expire.
        pub refusals: i64,
        /// The mean duration of the calls that ended.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mean_ms: Option<f64>,
    }
}

words! {
    ExportFormat {
        JsonLines = "jsonl",
        Csv = "csv",
    }
}
