//! Plugin descriptions, nested as ADP nests them.

words! {
    PluginState {
        Connecting = "connecting",
        Ready = "ready",
        /// Casement keeps trying.
        Failed = "failed",
    }
}

wire! {
    pub struct DescribePluginRequest {
        pub plugin_id: String,
    }

    pub struct DescribePluginReply {
        pub plugin: Plugin,
    }

    pub struct DescribePluginSummaryListRequest {
        /// Part of the id or name, in any letter case.
        pub query: Option<String>,
        /// From 0.
        pub page_number: Option<usize>,
        /// All plugins by default.
        pub page_size: Option<usize>,
    }

    pub struct DescribePluginSummaryListReply {
        pub plugin_list: Vec<PluginSummary>,
        pub total_count: usize,
    }

    #[derive(Default)]
    pub struct ReloadPluginsReply {
        pub added: Vec<String>,
        /// Those with a new command, address or credential, which connect again.
        pub restarted: Vec<String>,
        /// Those that keep their connections, under a new policy.
        pub policy_changed: Vec<String>,
        pub removed: Vec<String>,
        /// Other keys of the file that have changed, and that only a restart applies.
        pub restart_needed: Vec<String>,
    }

    pub struct Plugin {
        #[serde(flatten)]
        pub head: PluginHead,
        pub tool_list: Vec<PluginTool>,
    }

    pub struct PluginSummary {
        #[serde(flatten)]
        pub head: PluginHead,
        pub tool_list: Vec<ToolSummary>,
    }

    pub struct PluginHead {
        pub plugin_id: String,
        /// 1 is available and 2 is not.
        pub status: u8,
        pub profile: PluginProfile,
        pub statistics: PluginStatistics,
        pub health: PluginHealth,
    }

    pub struct PluginProfile {
        pub name: String,
    }

    pub struct PluginStatistics {
        pub tool_count: usize,
    }

    pub struct PluginHealth {
        pub state: PluginState,
        /// The MCP revision in use.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub protocol_version: Option<String>,
        /// What went wrong, and what to do.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
        /// The last lines that the process wrote. Admins only.
        pub stderr: Vec<String>,
        /// Tools that were left out, and why.
        pub warnings: Vec<String>,
    }

    pub struct ToolSummary {
        pub tool_id: String,
    }

    pub struct PluginTool {
        pub tool_id: String,
        pub plugin_id: String,
        pub name: String,
        pub description: String,
        pub tool_config: ToolConfig,
        pub rules: ToolRules,
    }

    /// What happens when each kind of caller calls a tool.
    pub struct ToolRules {
        pub model: ToolRule,
        pub view: ToolRule,
    }

    pub struct ToolConfig {
        #[serde(rename = "MCPToolConfig")]
        pub mcp: McpToolConfig,
    }

    pub struct McpToolConfig {
        pub supports_apps: bool,
        pub meta: McpToolMeta,
    }

    pub struct McpToolMeta {
        pub ui: McpToolUi,
    }

    pub struct McpToolUi {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resource_uri: Option<String>,
        pub visibility: Vec<String>,
    }
}

words! {
    ToolRule {
        Hidden = "hidden",
        Runs = "runs",
        Asks = "asks",
        SecondPerson = "second_person",
        Denied = "denied",
    }
}
