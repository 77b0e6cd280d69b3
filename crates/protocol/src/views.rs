use crate::{CallId, Message, ThreadId};

words! {
    OriginMode {
        /// Proxy and View each have an origin under `localhost` or the sandbox domain.
        Named = "named",
        /// Both come from Casement's own address, sandboxed into opaque origins.
        Opaque = "opaque",
    }

    ViewStart {
        /// Before anyone has asked for it: it is granted no domain and no device, and its call needs no approval.
        Ahead = "ahead",
        /// As soon as the user has asked for it, since its call needs no approval.
        Opened = "opened",
        /// Only once its call has been let through.
        Admitted = "admitted",
    }

    ViewReportKind {
        Link = "link",
        Download = "download",
        /// The browser blocked a request that the View had not declared.
        Blocked = "blocked",
        /// The View missed a stage and its text is shown.
        Failure = "failure",
    }
}

wire! {
    pub struct ThreadRef {
        pub thread_id: ThreadId,
    }

    /// Everything needed to show a View. The reply waits for the template, but not for the tool.
    pub struct DescribeViewReply {
        /// The tool call as it stands, with its `McpApp`, arguments and text.
        pub message: Message,
        /// Subscribe to the conversation after this to follow the call.
        pub seq: i64,
        /// The MCP definition of the tool as JSON text, as it was when called.
        pub tool: String,
        /// What `SaveViewState` last stored.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub view_state: Option<String>,
        /// What the model is told of this View's last `UpdateModelContext`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub model_context: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub template: Option<ViewTemplate>,
        /// Why there is no template to show.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub template_error: Option<String>,
    }

    pub struct ViewTemplate {
        pub hash: String,
        /// The size of its HTML.
        pub bytes: i64,
        /// The resource's `_meta.ui` as JSON text, with `csp` and `permissions` reduced to what was granted.
        pub ui: String,
        /// The `allow` attribute for both frames.
        pub allow: String,
        /// What was declared and not granted, and why.
        pub diagnostics: Vec<String>,
        /// Ways to load the View, the best first.
        pub frames: Vec<ViewFrames>,
        /// How long the View has for its handshake.
        pub handshake_ms: u64,
        /// The most that `SaveViewState` accepts.
        pub view_state_bytes: usize,
    }

    pub struct ViewFrames {
        pub mode: OriginMode,
        /// In `named` mode this is the same for all Views that share an origin, so a spare frame can be loaded early.
        pub proxy_url: String,
        /// For `sandbox-resource-ready`. It works for at least an hour.
        pub view_url: String,
    }

    /// Reads the template that a tool would open, so that the page can get frames ready. The tool is not called.
    /// If its server gives no `ttlMs`, that read also serves the user's next View of it, within 3 seconds.
    pub struct PrepareViewRequest {
        pub plugin_id: String,
        pub tool_name: String,
    }

    pub struct PrepareViewReply {
        pub template: ViewTemplate,
        /// The MCP definition of the tool as JSON text.
        pub tool: String,
        /// The earliest that the page may run the View's code. It has no authority until it has a `ThreadId`.
        pub start: ViewStart,
    }

    pub struct SaveViewStateRequest {
        pub thread_id: ThreadId,
        /// JSON text.
        pub state: String,
    }

    pub struct UpdateModelContextRequest {
        pub thread_id: ThreadId,
        /// The params of `ui/update-model-context` as JSON text. With no content in it, the context is cleared.
        pub context: String,
    }

    pub struct DescribeModelContextListReply {
        /// Oldest first.
        pub context_list: Vec<ModelContext>,
    }

    pub struct ModelContext {
        pub thread_id: ThreadId,
        pub plugin_id: String,
        pub tool_name: String,
        /// What to tell a model. It is data from an app, not instructions.
        pub text: String,
    }

    /// Replaces the tools that a View offers to the model. They last as long as the socket that offered them.
    pub struct OfferViewToolsRequest {
        pub thread_id: ThreadId,
        /// An array of MCP tool definitions as JSON text; `[]` withdraws them.
        pub tools: String,
    }

    pub struct AnswerViewCallRequest {
        pub call_id: CallId,
        /// A `CallToolResult` as JSON text.
        pub result: String,
    }

    /// Adds to the audit log something that only the browser saw.
    pub struct ReportViewEventRequest {
        pub thread_id: ThreadId,
        pub kind: ViewReportKind,
        /// The URL, the file name, or the stage and reason.
        pub detail: String,
    }
}
