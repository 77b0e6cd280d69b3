use std::sync::Arc;

use crate::{ConversationId, McpApp, MessageId, Origin, RecordId, ThreadId};

wire! {
    #[schema(as = CallMCPToolRequest)]
    pub struct CallMcpToolRequest {
        pub thread_id: ThreadId,
        pub plugin_id: String,
        pub tool_name: String,
        /// A JSON object as text.
        pub arguments: Option<String>,
    }

    pub struct McpResult {
        /// The whole MCP result as JSON text, as the server sent it.
        #[schema(value_type = String)]
        pub result: Arc<str>,
    }

    pub struct RunToolRequest {
        pub conversation_id: ConversationId,
        pub plugin_id: String,
        pub tool_name: String,
        /// A JSON object as text.
        pub arguments: Option<String>,
        /// `model` (the default under TC3) or `user` (the default with a bearer token).
        pub origin: Option<Origin>,
        /// Leaves `Result` empty and `ToolResult` out, for a client that gets them from events.
        pub omit_result: Option<bool>,
    }

    pub struct RunToolReply {
        /// The whole `CallToolResult` as JSON text. It may hold `_meta`, which is not for a model.
        #[schema(value_type = String)]
        pub result: Arc<str>,
        /// What to tell a model.
        pub text: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mcp_app: Option<McpApp>,
        pub record_id: RecordId,
        pub message_id: MessageId,
    }

    pub struct DescribeToolListReply {
        pub tool_list: Vec<ToolDescription>,
    }

    pub struct ToolDescription {
        pub plugin_id: String,
        pub tool_name: String,
        /// A short name, unique across plugins, that model providers accept.
        pub model_name: String,
        pub title: String,
        pub description: String,
        /// A JSON Schema as text.
        pub input_schema: String,
        /// Present if the tool has a View.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resource_uri: Option<String>,
        /// `global` or `thread`: the tool opens with `{}` and no form, from anywhere or inside a conversation.
        pub entrypoints: Vec<String>,
    }

    #[schema(as = ReadMCPResourceRequest)]
    pub struct ReadMcpResourceRequest {
        pub thread_id: ThreadId,
        pub plugin_id: String,
        pub uri: String,
    }

    #[schema(as = ReadMCPResourceReply)]
    pub struct ReadMcpResourceReply {
        pub contents: Vec<ResourceContents>,
        /// The `_meta` of the first item that has one, or else of the result, as JSON text.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resource_meta: Option<String>,
    }

    pub struct ResourceContents {
        pub uri: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mime_type: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub text: Option<String>,
        /// Base64.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub blob: Option<String>,
        /// `_meta` as JSON text.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub meta: Option<String>,
    }

    #[schema(as = DescribeMCPListRequest)]
    pub struct DescribeMcpListRequest {
        pub thread_id: ThreadId,
        pub plugin_id: String,
        pub method: ListMethod,
        pub cursor: Option<String>,
    }
}

words! {
    ListMethod {
        /// Only the tools that Views may call.
        Tools = "tools/list",
        Resources = "resources/list",
        ResourceTemplates = "resources/templates/list",
    }
}
