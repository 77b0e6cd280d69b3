//! A user's own credentials for plugins. They go in, and never come out.

words! {
    ConnectionKind {
        OAuth = "oauth",
        ApiKey = "api_key",
    }
}

wire! {
    pub struct Connection {
        pub plugin_id: String,
        pub kind: ConnectionKind,
        pub connected: bool,
    }

    pub struct DescribeConnectionListReply {
        /// The plugins that want a credential of each user.
        pub connection_list: Vec<Connection>,
    }

    /// Stores an API key or, without one, begins OAuth.
    pub struct CreateConnectionRequest {
        pub plugin_id: String,
        pub api_key: Option<String>,
        /// The page that opened the `/connect` window and gave it a token. It must be one that may use this Casement.
        pub opener_origin: Option<String>,
    }

    pub struct CreateConnectionReply {
        /// Where the user authorizes. The authorization server sends them back to `/connect`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub url: Option<String>,
    }

    /// Only the user who began can finish.
    pub struct FinishConnectionRequest {
        pub plugin_id: String,
        /// The query that `/connect` came back with.
        pub query: String,
    }

    pub struct DeleteConnectionRequest {
        pub plugin_id: String,
    }
}
