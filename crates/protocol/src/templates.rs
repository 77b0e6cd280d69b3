words! {
    TemplateStatus {
        /// Nobody has reviewed it. It renders unless the plugin is pinned.
        Unreviewed = "unreviewed",
        Approved = "approved",
        /// It no longer serves new calls. Views that were made with it still render.
        RolledBack = "rolled_back",
        /// It renders nowhere, history included.
        Revoked = "revoked",
    }

    TemplateDecision {
        Approve = "approve",
        /// Stops serving this version, so that the one approved before it serves again.
        Rollback = "rollback",
        Revoke = "revoke",
    }
}

wire! {
    pub struct TemplateVersion {
        pub plugin_id: String,
        pub uri: String,
        /// Covers the HTML, the UI metadata, and the visibility and annotations of the plugin's tools.
        pub hash: String,
        pub status: TemplateStatus,
        /// Whether new calls get this version.
        pub serving: bool,
        /// Whether this is the version that the server offered last.
        pub offered: bool,
        /// Whether its plugin renders only approved versions.
        pub pinned: bool,
        pub bytes: i64,
        /// Unix milliseconds.
        pub first_seen: i64,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub decided_by: Option<String>,
    }

    pub struct DescribeTemplateListRequest {
        pub plugin_id: Option<String>,
    }

    pub struct DescribeTemplateListReply {
        /// By plugin and URI, newest first.
        pub template_list: Vec<TemplateVersion>,
    }

    pub struct DescribeTemplateDiffRequest {
        pub hash: String,
        /// By default the version approved last, or else the one seen before this.
        pub base_hash: Option<String>,
    }

    pub struct TemplateDiff {
        /// Absent if there is nothing to compare with, in which case everything counts as new.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub base_hash: Option<String>,
        /// Rights that this version gains, one sentence each.
        pub widened: Vec<String>,
        /// Other changes to metadata and tools.
        pub changed: Vec<String>,
        /// A unified diff, with long lines broken so that bundled code can be compared.
        pub html: String,
    }

    pub struct DecideTemplateRequest {
        pub hash: String,
        pub decision: TemplateDecision,
    }
}
