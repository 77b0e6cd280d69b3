// Generated from docs/openapi.json by `npm run build`.

export interface paths {
    "/api/DescribeSession": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Who the caller is, and which model answers. */
        post: operations["DescribeSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/CreateUserToken": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Makes a bearer token for a user of this tenant. Only as a request signed with TC3. */
        post: operations["CreateUserToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/CreateWebSocketToken": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Makes a token that opens one socket within a minute. */
        post: operations["CreateWebSocketToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/SignOut": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Revokes the caller's token, and closes its sockets. */
        post: operations["SignOut"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/CreateConversation": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Starts an empty conversation. */
        post: operations["CreateConversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeConversation": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Describes a conversation. */
        post: operations["DescribeConversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ModifyConversation": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Renames a conversation. */
        post: operations["ModifyConversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ResetConversation": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Takes earlier records out of the model's context. */
        post: operations["ResetConversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DeleteConversation": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Deletes a conversation, but not its audit rows. */
        post: operations["DeleteConversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeConversationList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists a user's conversations. */
        post: operations["DescribeConversationList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeConversationMessageList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads a page of history. */
        post: operations["DescribeConversationMessageList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/StopGeneration": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stops a turn or a running tool. */
        post: operations["StopGeneration"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/Subscribe": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Follows a conversation from a sequence number. Only over Socket.IO. */
        post: operations["Subscribe"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/Unsubscribe": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stops following a conversation. Only over Socket.IO. */
        post: operations["Unsubscribe"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeToolList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the tools that a model may see. */
        post: operations["DescribeToolList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeAppList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the tools with a View that a user may open. */
        post: operations["DescribeAppList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/RunTool": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Calls a tool, and records the call in a conversation. */
        post: operations["RunTool"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribePlugin": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Describes a plugin and its tools. */
        post: operations["DescribePlugin"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribePluginSummaryList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the plugins and their health. */
        post: operations["DescribePluginSummaryList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeView": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Gives everything needed to show a View. */
        post: operations["DescribeView"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/PrepareView": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads a tool's template without calling the tool. */
        post: operations["PrepareView"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/CallMCPTool": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Calls a tool for a View. */
        post: operations["CallMCPTool"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ReadMCPResource": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads a View's template, or a resource of its plugin. */
        post: operations["ReadMCPResource"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeMCPList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists tools or resources for a View. */
        post: operations["DescribeMCPList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/SaveViewState": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replaces a View's saved state. */
        post: operations["SaveViewState"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/UpdateModelContext": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replaces what a View tells the model. */
        post: operations["UpdateModelContext"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeModelContextList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads what a conversation's Views tell the model. */
        post: operations["DescribeModelContextList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ReportViewEvent": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Audits a link, download, blocked request or failure. */
        post: operations["ReportViewEvent"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/OfferViewTools": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Replaces the tools that a View offers to the model. Only over Socket.IO. */
        post: operations["OfferViewTools"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/AnswerViewCall": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Answers a `view.call` event. Only over Socket.IO. */
        post: operations["AnswerViewCall"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeApprovalList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the approvals that the caller may decide. */
        post: operations["DescribeApprovalList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ResolveApproval": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Approves or denies a call that is waiting. */
        post: operations["ResolveApproval"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeGrantList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the tools that the user always allows. */
        post: operations["DescribeGrantList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DeleteGrant": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Revokes an "always allow". */
        post: operations["DeleteGrant"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeInputList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists what running calls are asking of the user. */
        post: operations["DescribeInputList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ResolveInput": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Answers or declines what a call asks. */
        post: operations["ResolveInput"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeConnectionList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists the plugins that want the user's account. */
        post: operations["DescribeConnectionList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/CreateConnection": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Stores the user's API key, or begins OAuth. */
        post: operations["CreateConnection"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/FinishConnection": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Finishes OAuth with the authorization server's answer. */
        post: operations["FinishConnection"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DeleteConnection": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Forgets the user's credential for a plugin. */
        post: operations["DeleteConnection"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/ReloadPlugins": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reads the plugins and their policies from the configuration again. Admins only. */
        post: operations["ReloadPlugins"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeAuditList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Searches the audit log. Admins only. */
        post: operations["DescribeAuditList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeAuditSeries": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Counts calls and refusals over time. Admins only. */
        post: operations["DescribeAuditSeries"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeTemplateList": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Lists every version of every template. Admins only. */
        post: operations["DescribeTemplateList"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DescribeTemplateDiff": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Compares two versions of a template. Admins only. */
        post: operations["DescribeTemplateDiff"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/DecideTemplate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Approves, rolls back or revokes a version. Admins only. */
        post: operations["DecideTemplate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/adp/v2/chat": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Runs one turn, and streams its events. */
        post: operations["Chat"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/audit/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Streams audit rows. Admins only. */
        post: operations["ExportAudit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/auth/methods": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Says how people sign in. */
        get: operations["SignInMethods"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description Why an action failed. */
        ActionError: {
            Code: components["schemas"]["ErrorCode"];
            Message: string;
        };
        AnswerViewCallRequest: {
            CallId: components["schemas"]["CallId"];
            /** @description A `CallToolResult` as JSON text. */
            Result: string;
        };
        Approval: {
            ApprovalId: components["schemas"]["ApprovalId"];
            /** @description JSON text: exactly what will be sent. */
            Arguments: string;
            /** @description Whether `Always` may be set. */
            CanAlwaysAllow: boolean;
            ConversationId: components["schemas"]["ConversationId"];
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            ExpireTime: number;
            MessageId?: components["schemas"]["MessageId"] | null;
            Origin: components["schemas"]["Origin"];
            PluginId: string;
            Reason: components["schemas"]["ApprovalReason"];
            /** @description Only an approver other than the caller may approve. The caller may still deny. */
            SecondPerson: boolean;
            ThreadId?: components["schemas"]["ThreadId"] | null;
            Title: string;
            ToolName: string;
            /** @description Whose call it is. */
            User: string;
        };
        ApprovalId: string;
        /** @enum {string} */
        ApprovalReason: "destructive" | "unlabelled" | "rule";
        /** @enum {string} */
        AuditDecision: "allowed" | "approved" | "refused" | "denied" | "expired" | "noted";
        /** @description Every field that is given must match exactly. */
        AuditFilter: {
            ConversationId?: string | null;
            CorrelationId?: string | null;
            Decision?: components["schemas"]["AuditDecision"] | null;
            Kind?: components["schemas"]["AuditKind"] | null;
            Origin?: components["schemas"]["Origin"] | null;
            Outcome?: components["schemas"]["AuditOutcome"] | null;
            PluginId?: string | null;
            /**
             * Format: int64
             * @description Unix milliseconds, inclusive.
             */
            Since?: number | null;
            /** @description The hash, or its start. */
            TemplateHash?: string | null;
            ThreadId?: string | null;
            ToolName?: string | null;
            /**
             * Format: int64
             * @description Unix milliseconds, exclusive.
             */
            Until?: number | null;
            User?: string | null;
        };
        /** @enum {string} */
        AuditKind: "call" | "approval" | "grant" | "read" | "link" | "download" | "blocked" | "failure" | "template" | "access";
        /** @enum {string} */
        AuditOutcome: "ok" | "tool_error" | "failed" | "cancelled";
        AuditPoint: {
            /**
             * Format: int64
             * @description Calls that were let through.
             */
            Calls: number;
            /**
             * Format: double
             * @description The mean duration of the calls that ended.
             */
            MeanMs?: number | null;
            /**
             * Format: int64
             * @description Calls that were refused, denied or left to expire.
             */
            Refusals: number;
            /**
             * Format: int64
             * @description The start of the step, in Unix milliseconds.
             */
            Time: number;
        };
        /** @description Fields that do not apply to a row's kind are empty. */
        AuditRow: {
            /** @description JSON text with secrets redacted. Huge arguments are a prefix, then their length and SHA-256. */
            Arguments: string;
            ConversationId: string;
            /** @description Sent to the MCP server in `_meta`, and shared by a call and its approval. */
            CorrelationId: string;
            Decision: components["schemas"]["AuditDecision"];
            /** @description The reason, the approver, the address or the file. */
            Detail: string;
            /** Format: int64 */
            DurationMs?: number | null;
            Kind: components["schemas"]["AuditKind"];
            Origin: components["schemas"]["Origin"];
            Outcome?: components["schemas"]["AuditOutcome"] | null;
            PluginId: string;
            /**
             * Format: int64
             * @description Counts up from 1 with no gaps.
             */
            Seq: number;
            TemplateHash: string;
            ThreadId: string;
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            Time: number;
            ToolName: string;
            User: string;
        };
        /** @description Names one tool call in the audit log, and to the MCP server that receives it. */
        CallId: string;
        CallMCPToolRequest: {
            /** @description A JSON object as text. */
            Arguments?: string | null;
            PluginId: string;
            ThreadId: components["schemas"]["ThreadId"];
            ToolName: string;
        };
        /** @description Why a chat request was refused, or a turn failed. */
        ChatError: {
            /**
             * Format: int32
             * @description 400 bad input, 409 a turn is running, 500 internal, 460001 token, 460010 conversation missing or not yours,
             *     460020 the model failed or timed out, 460031 rate, 460034 too long, 4505004 bad `AppKey`.
             */
            Code: number;
            Message: string;
            RequestId: string;
        };
        /** @description Starts a turn. */
        ChatRequest: {
            Contents: components["schemas"]["Content"][];
            /** @description An id that does not exist yet starts a conversation. */
            ConversationId: components["schemas"]["ConversationId"];
            /** @description Asks for `text.delta` in place of `text.replace`. */
            Incremental?: boolean;
            /** @description Echoed in `request_ack` and `error`. */
            RequestId?: string;
            ThreadId?: components["schemas"]["ThreadId"] | null;
        };
        Connection: {
            Connected: boolean;
            Kind: components["schemas"]["ConnectionKind"];
            PluginId: string;
        };
        /** @enum {string} */
        ConnectionKind: "oauth" | "api_key";
        Content: {
            Text: string;
            /** @enum {string} */
            Type: "text";
        } | {
            McpApp: components["schemas"]["McpApp"];
            /** @enum {string} */
            Type: "mcp_app";
        };
        Conversation: {
            ConversationId: components["schemas"]["ConversationId"];
            /** @description Unix seconds. */
            CreateTime: string;
            /** @description Taken from the first message or app, until it is set. */
            Title: string;
            /**
             * Format: int32
             * @description Always 5, which ADP uses for conversations made through its API.
             */
            Type: number;
            /** @description Unix seconds. */
            UpdateTime: string;
        };
        /** @description 32 to 64 letters, digits, `_` or `-`. */
        ConversationId: string;
        ConversationRef: {
            ConversationId: components["schemas"]["ConversationId"];
        };
        CreateConnectionReply: {
            /** @description Where the user authorizes. The authorization server sends them back to `/connect`. */
            Url?: string | null;
        };
        /** @description Stores an API key or, without one, begins OAuth. */
        CreateConnectionRequest: {
            ApiKey?: string | null;
            /** @description The page that opened the `/connect` window and gave it a token. It must be one that may use this Casement. */
            OpenerOrigin?: string | null;
            PluginId: string;
        };
        CreateUserTokenRequest: {
            /**
             * Format: int32
             * @description Seconds: 3,600 by default, 30 days at most.
             */
            ExpiresIn?: number | null;
            UserId: string;
        };
        DecideTemplateRequest: {
            Decision: components["schemas"]["TemplateDecision"];
            Hash: string;
        };
        /** @enum {string} */
        Decision: "approve" | "deny";
        DeleteConnectionRequest: {
            PluginId: string;
        };
        DeleteGrantRequest: {
            PluginId: string;
            ToolName: string;
        };
        DescribeApprovalListReply: {
            /** @description Those that the caller may decide, oldest first. */
            ApprovalList: components["schemas"]["Approval"][];
        };
        DescribeApprovalListRequest: {
            ApprovalId?: components["schemas"]["ApprovalId"] | null;
            ConversationId?: components["schemas"]["ConversationId"] | null;
            /** @description Leaves each `Arguments` empty, for a client that polls. */
            OmitArguments?: boolean | null;
        };
        DescribeAuditListReply: {
            /** @description Newest first. */
            AuditList: components["schemas"]["AuditRow"][];
            HasMore: boolean;
        };
        DescribeAuditListRequest: {
            /**
             * Format: int64
             * @description The `Seq` of the last row of the previous page.
             */
            BeforeSeq?: number | null;
            Filter?: components["schemas"]["AuditFilter"] | null;
            /**
             * Format: int32
             * @description 100 by default, 1,000 at most.
             */
            Limit?: number | null;
        };
        DescribeAuditSeriesReply: {
            /** @description Oldest first. Steps with no calls are left out. */
            PointList: components["schemas"]["AuditPoint"][];
        };
        DescribeAuditSeriesRequest: {
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            Since: number;
            /**
             * Format: int32
             * @description The width of each point: at least 1, and wide enough for 1,000 points or fewer.
             */
            StepMinutes: number;
        };
        DescribeConnectionListReply: {
            /** @description The plugins that want a credential of each user. */
            ConnectionList: components["schemas"]["Connection"][];
        };
        DescribeConversationListReply: {
            /** @description The most recently used first. */
            ConversationList: components["schemas"]["Conversation"][];
            TotalCount: string;
        };
        DescribeConversationListRequest: {
            /** @description Part of the title, in any letter case. */
            Keyword?: string | null;
            /**
             * Format: int32
             * @description 20 by default, 200 at most.
             */
            Limit?: number | null;
            /** Format: int32 */
            Offset?: number | null;
        };
        DescribeConversationMessageListReply: {
            FirstRecordId: string;
            HasMoreAfter: boolean;
            HasMoreBefore: boolean;
            LastRecordId: string;
            /** @description Oldest first. */
            MessageList: components["schemas"]["Message"][];
            /** @description Every record of the page, oldest first. */
            RecordSummaryList: components["schemas"]["RecordSummary"][];
            ResetInfo?: components["schemas"]["ResetInfo"] | null;
            /**
             * Format: int64
             * @description Subscribe after this to miss nothing.
             */
            Seq: number;
        };
        DescribeConversationMessageListRequest: {
            ConversationId: components["schemas"]["ConversationId"];
            /**
             * Format: int32
             * @description Counts records: 10 by default, 50 at most.
             */
            Limit?: number | null;
            /** @description Leaves out each `McpApp.ToolResult`, which `DescribeView` gives when it is needed. */
            OmitToolResults?: boolean | null;
            /** @description The anchor. Empty gives the newest page. */
            RecordId?: string | null;
            /**
             * Format: int32
             * @description 0 or 1: older than the anchor. 2: newer. 3: the anchor and half the limit, rounded up, on each side.
             */
            RecordQueryDirection?: number | null;
        };
        DescribeGrantListReply: {
            GrantList: components["schemas"]["Grant"][];
        };
        DescribeInputListReply: {
            /** @description Oldest first. */
            InputList: components["schemas"]["Input"][];
        };
        DescribeInputListRequest: {
            ConversationId?: components["schemas"]["ConversationId"] | null;
        };
        DescribeMCPListRequest: {
            Cursor?: string | null;
            Method: components["schemas"]["ListMethod"];
            PluginId: string;
            ThreadId: components["schemas"]["ThreadId"];
        };
        DescribeModelContextListReply: {
            /** @description Oldest first. */
            ContextList: components["schemas"]["ModelContext"][];
        };
        DescribePluginReply: {
            Plugin: components["schemas"]["Plugin"];
        };
        DescribePluginRequest: {
            PluginId: string;
        };
        DescribePluginSummaryListReply: {
            PluginList: components["schemas"]["PluginSummary"][];
            TotalCount: number;
        };
        DescribePluginSummaryListRequest: {
            /** @description From 0. */
            PageNumber?: number | null;
            /** @description All plugins by default. */
            PageSize?: number | null;
            /** @description Part of the id or name, in any letter case. */
            Query?: string | null;
        };
        DescribeSessionReply: {
            Admin: boolean;
            Approver: boolean;
            /** @description `provider/name`. Absent if no model is configured, in which case only the launcher works. */
            Model?: string | null;
            /** @description Absent in the default tenant. */
            Tenant?: string | null;
            UserId: string;
            Version: string;
        };
        DescribeTemplateDiffRequest: {
            /** @description By default the version approved last, or else the one seen before this. */
            BaseHash?: string | null;
            Hash: string;
        };
        DescribeTemplateListReply: {
            /** @description By plugin and URI, newest first. */
            TemplateList: components["schemas"]["TemplateVersion"][];
        };
        DescribeTemplateListRequest: {
            PluginId?: string | null;
        };
        DescribeToolListReply: {
            ToolList: components["schemas"]["ToolDescription"][];
        };
        /** @description Everything needed to show a View. The reply waits for the template, but not for the tool. */
        DescribeViewReply: {
            /** @description The tool call as it stands, with its `McpApp`, arguments and text. */
            Message: components["schemas"]["Message"];
            /** @description What the model is told of this View's last `UpdateModelContext`. */
            ModelContext?: string | null;
            /**
             * Format: int64
             * @description Subscribe to the conversation after this to follow the call.
             */
            Seq: number;
            Template?: components["schemas"]["ViewTemplate"] | null;
            /** @description Why there is no template to show. */
            TemplateError?: string | null;
            /** @description The MCP definition of the tool as JSON text, as it was when called. */
            Tool: string;
            /** @description What `SaveViewState` last stored. */
            ViewState?: string | null;
        };
        /** @description A request or reply with no fields. */
        Empty: Record<string, never>;
        /** @enum {string} */
        ErrorCode: "InvalidParameter" | "MissingParameter" | "ResourceNotFound" | "ResourceInUse" | "FailedOperation" | "FailedOperation.NotConnected" | "InternalError" | "InvalidAction" | "UnauthorizedOperation" | "RequestLimitExceeded" | "LimitExceeded" | "AuthFailure.InvalidAuthorization" | "AuthFailure.SecretIdNotFound" | "AuthFailure.SignatureExpire" | "AuthFailure.SignatureFailure";
        /** @description What Socket.IO and SSE deliver. An event is named after its `Type`. */
        Event: components["schemas"]["EventBody"] & {
            ConversationId?: components["schemas"]["ConversationId"] | null;
            /**
             * Format: int64
             * @description Present on events that are stored. It rises within a conversation, and clients resume by it.
             */
            Seq?: number | null;
        };
        EventBody: {
            RequestAck: components["schemas"]["Record"];
            RequestId: string;
            /** @enum {string} */
            Type: "request_ack";
        } | {
            Response: components["schemas"]["Record"];
            /** @enum {string} */
            Type: "response.created";
        } | {
            Response: components["schemas"]["Record"];
            /** @enum {string} */
            Type: "response.processing";
        } | {
            Response: components["schemas"]["Record"];
            /** @enum {string} */
            Type: "response.completed";
        } | {
            Message: components["schemas"]["Message"];
            /** @enum {string} */
            Type: "message.added";
        } | {
            Message: components["schemas"]["Message"];
            MessageId: components["schemas"]["MessageId"];
            /** @enum {string} */
            Type: "message.processing";
        } | {
            Message: components["schemas"]["Message"];
            MessageId: components["schemas"]["MessageId"];
            /** @enum {string} */
            Type: "message.done";
        } | {
            Content: components["schemas"]["Content"];
            ContentIndex: number;
            MessageId: components["schemas"]["MessageId"];
            RecordId: components["schemas"]["RecordId"];
            /** @enum {string} */
            Type: "content.added";
        } | (components["schemas"]["TextChange"] & {
            /** @enum {string} */
            Type: "text.delta";
        }) | (components["schemas"]["TextChange"] & {
            /** @enum {string} */
            Type: "text.replace";
        }) | {
            MessageId: components["schemas"]["MessageId"];
            RecordId: components["schemas"]["RecordId"];
            Text: string;
            /** @enum {string} */
            Type: "arguments.delta";
        } | {
            MessageId: components["schemas"]["MessageId"];
            Progress: components["schemas"]["Progress"];
            /** @enum {string} */
            Type: "tool.progress";
        } | {
            Input: components["schemas"]["Input"];
            /** @enum {string} */
            Type: "input.requested";
        } | {
            InputId: components["schemas"]["InputId"];
            /** @enum {string} */
            Type: "input.resolved";
        } | {
            Approval: components["schemas"]["Approval"];
            /** @enum {string} */
            Type: "approval.requested";
        } | {
            ApprovalId: components["schemas"]["ApprovalId"];
            /** @enum {string} */
            Type: "approval.resolved";
        } | {
            Arguments: string;
            CallId: components["schemas"]["CallId"];
            ThreadId: components["schemas"]["ThreadId"];
            ToolName: string;
            /** @enum {string} */
            Type: "view.call";
        } | {
            Conversation: components["schemas"]["Conversation"];
            /** @enum {string} */
            Type: "conversation.changed";
        } | {
            /** @enum {string} */
            Type: "conversation.deleted";
        } | {
            Change: components["schemas"]["PluginChange"];
            PluginId: string;
            /** @enum {string} */
            Type: "plugin.changed";
        } | {
            Error: components["schemas"]["ChatError"];
            /** @enum {string} */
            Type: "error";
        };
        /** @description The body of `POST /audit/export`, which streams the matching rows, oldest first. */
        ExportAuditRequest: {
            Filter?: components["schemas"]["AuditFilter"] | null;
            Format: components["schemas"]["ExportFormat"];
        };
        /** @enum {string} */
        ExportFormat: "jsonl" | "csv";
        /** @description The body of a failed action. */
        Failure: {
            Error: components["schemas"]["ActionError"];
        };
        /** @description Only the user who began can finish. */
        FinishConnectionRequest: {
            PluginId: string;
            /** @description The query that `/connect` came back with. */
            Query: string;
        };
        /** @description A standing "always allow". */
        Grant: {
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            CreateTime: number;
            PluginId: string;
            ToolName: string;
        };
        /** @description Something that a call needs from its user before it can go on. */
        Input: {
            ConversationId: components["schemas"]["ConversationId"];
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            ExpireTime: number;
            InputId: components["schemas"]["InputId"];
            MessageId?: components["schemas"]["MessageId"] | null;
            PluginId: string;
            Question: components["schemas"]["Question"];
            ThreadId?: components["schemas"]["ThreadId"] | null;
            ToolName: string;
        };
        /** @enum {string} */
        InputDecision: "accept" | "decline" | "cancel";
        InputId: string;
        /** @enum {string} */
        ListMethod: "tools/list" | "resources/list" | "resources/templates/list";
        McpApp: {
            PluginId: string;
            ResourceUri: string;
            ThreadId: components["schemas"]["ThreadId"];
            /** @description The whole `CallToolResult` as the server sent it. Absent until then, and if the call was cancelled or refused. */
            ToolResult?: string | null;
        };
        McpResult: {
            /** @description The whole MCP result as JSON text, as the server sent it. */
            Result: string;
        };
        McpToolConfig: {
            Meta: components["schemas"]["McpToolMeta"];
            SupportsApps: boolean;
        };
        McpToolMeta: {
            Ui: components["schemas"]["McpToolUi"];
        };
        McpToolUi: {
            ResourceUri?: string | null;
            Visibility: string[];
        };
        Message: {
            /** @description A tool call holds its `mcp_app`, if it has a View, and once finished the `text` that the model is told. */
            Contents: components["schemas"]["Content"][];
            ConversationId: components["schemas"]["ConversationId"];
            MessageId: components["schemas"]["MessageId"];
            RecordId: components["schemas"]["RecordId"];
            Role: components["schemas"]["Role"];
            Status: components["schemas"]["Status"];
            /** @description The title of the tool that was called, or of the app whose View sent this question. */
            Title?: string | null;
            ToolCall?: components["schemas"]["ToolCall"] | null;
            Type: components["schemas"]["MessageType"];
        };
        MessageId: string;
        /** @enum {string} */
        MessageType: "question" | "reply" | "thought" | "tool_call" | "notice";
        ModelContext: {
            PluginId: string;
            /** @description What to tell a model. It is data from an app, not instructions. */
            Text: string;
            ThreadId: components["schemas"]["ThreadId"];
            ToolName: string;
        };
        ModifyConversationRequest: {
            ConversationId: components["schemas"]["ConversationId"];
            Title: string;
        };
        /** @description Replaces the tools that a View offers to the model. They last as long as the socket that offered them. */
        OfferViewToolsRequest: {
            ThreadId: components["schemas"]["ThreadId"];
            /** @description An array of MCP tool definitions as JSON text; `[]` withdraws them. */
            Tools: string;
        };
        /**
         * @description Who asked for a tool call.
         * @enum {string}
         */
        Origin: "model" | "view" | "user" | "api";
        /** @enum {string} */
        OriginMode: "named" | "opaque";
        Plugin: components["schemas"]["PluginHead"] & {
            ToolList: components["schemas"]["PluginTool"][];
        };
        /** @enum {string} */
        PluginChange: "status" | "tools" | "resources" | "connection";
        PluginHead: {
            Health: components["schemas"]["PluginHealth"];
            PluginId: string;
            Profile: components["schemas"]["PluginProfile"];
            Statistics: components["schemas"]["PluginStatistics"];
            /**
             * Format: int32
             * @description 1 is available and 2 is not.
             */
            Status: number;
        };
        PluginHealth: {
            /** @description What went wrong, and what to do. */
            Error?: string | null;
            /** @description The MCP revision in use. */
            ProtocolVersion?: string | null;
            State: components["schemas"]["PluginState"];
            /** @description The last lines that the process wrote. Admins only. */
            Stderr: string[];
            /** @description Tools that were left out, and why. */
            Warnings: string[];
        };
        PluginProfile: {
            Name: string;
        };
        /** @enum {string} */
        PluginState: "connecting" | "ready" | "failed";
        PluginStatistics: {
            ToolCount: number;
        };
        PluginSummary: components["schemas"]["PluginHead"] & {
            ToolList: components["schemas"]["ToolSummary"][];
        };
        PluginTool: {
            Description: string;
            Name: string;
            PluginId: string;
            Rules: components["schemas"]["ToolRules"];
            ToolConfig: components["schemas"]["ToolConfig"];
            ToolId: string;
        };
        PrepareViewReply: {
            /** @description The earliest that the page may run the View's code. It has no authority until it has a `ThreadId`. */
            Start: components["schemas"]["ViewStart"];
            Template: components["schemas"]["ViewTemplate"];
            /** @description The MCP definition of the tool as JSON text. */
            Tool: string;
        };
        /**
         * @description Reads the template that a tool would open, so that the page can get frames ready. The tool is not called.
         *     If its server gives no `ttlMs`, that read also serves the user's next View of it, within 3 seconds.
         */
        PrepareViewRequest: {
            PluginId: string;
            ToolName: string;
        };
        Progress: {
            /** Format: double */
            Done: number;
            Text?: string | null;
            /** Format: double */
            Total?: number | null;
        };
        Question: {
            Schema: string;
            Text: string;
            /** @enum {string} */
            Type: "form";
        } | {
            Text: string;
            /** @enum {string} */
            Type: "url";
            Url: string;
        } | {
            Kind: components["schemas"]["ConnectionKind"];
            Text: string;
            /** @enum {string} */
            Type: "connect";
        };
        ReadMCPResourceReply: {
            Contents: components["schemas"]["ResourceContents"][];
            /** @description The `_meta` of the first item that has one, or else of the result, as JSON text. */
            ResourceMeta?: string | null;
        };
        ReadMCPResourceRequest: {
            PluginId: string;
            ThreadId: components["schemas"]["ThreadId"];
            Uri: string;
        };
        /** @description One side of a turn, or one `RunTool` call. */
        Record: {
            ConversationId: components["schemas"]["ConversationId"];
            ErrorInfo?: components["schemas"]["ActionError"] | null;
            Messages: components["schemas"]["Message"][];
            RecordId: components["schemas"]["RecordId"];
            RelatedRecordId?: components["schemas"]["RecordId"] | null;
            Role: components["schemas"]["Role"];
            Status: components["schemas"]["Status"];
        };
        RecordId: string;
        RecordSummary: {
            ErrorInfo?: components["schemas"]["ActionError"] | null;
            RecordId: components["schemas"]["RecordId"];
            RelatedRecordId?: components["schemas"]["RecordId"] | null;
            Status: components["schemas"]["Status"];
        };
        ReloadPluginsReply: {
            Added: string[];
            /** @description Those that keep their connections, under a new policy. */
            PolicyChanged: string[];
            Removed: string[];
            /** @description Other keys of the file that have changed, and that only a restart applies. */
            RestartNeeded: string[];
            /** @description Those with a new command, address or credential, which connect again. */
            Restarted: string[];
        };
        /** @description Adds to the audit log something that only the browser saw. */
        ReportViewEventRequest: {
            /** @description The URL, the file name, or the stage and reason. */
            Detail: string;
            Kind: components["schemas"]["ViewReportKind"];
            ThreadId: components["schemas"]["ThreadId"];
        };
        ResetInfo: {
            /** @description The last record that the model no longer sees; empty if there was none. */
            ResetThroughRecordId: string;
            /** @description Unix milliseconds. */
            ResetTime: string;
        };
        ResolveApprovalRequest: {
            /** @description With `approve`: stop asking this user about this tool, until its definition changes. */
            Always?: boolean | null;
            ApprovalId: components["schemas"]["ApprovalId"];
            Decision: components["schemas"]["Decision"];
        };
        ResolveInputRequest: {
            /** @description The form's values as a JSON object in text. If they do not fit, the question stays open. */
            Content?: string | null;
            Decision: components["schemas"]["InputDecision"];
            InputId: components["schemas"]["InputId"];
        };
        ResourceContents: {
            /** @description Base64. */
            Blob?: string | null;
            /** @description `_meta` as JSON text. */
            Meta?: string | null;
            MimeType?: string | null;
            Text?: string | null;
            Uri: string;
        };
        /** @enum {string} */
        Role: "user" | "assistant";
        RunToolReply: {
            McpApp?: components["schemas"]["McpApp"] | null;
            MessageId: components["schemas"]["MessageId"];
            RecordId: components["schemas"]["RecordId"];
            /** @description The whole `CallToolResult` as JSON text. It may hold `_meta`, which is not for a model. */
            Result: string;
            /** @description What to tell a model. */
            Text: string;
        };
        RunToolRequest: {
            /** @description A JSON object as text. */
            Arguments?: string | null;
            ConversationId: components["schemas"]["ConversationId"];
            /** @description Leaves `Result` empty and `ToolResult` out, for a client that gets them from events. */
            OmitResult?: boolean | null;
            Origin?: components["schemas"]["Origin"] | null;
            PluginId: string;
            ToolName: string;
        };
        SaveViewStateRequest: {
            /** @description JSON text. */
            State: string;
            ThreadId: components["schemas"]["ThreadId"];
        };
        /** @description The reply to `GET /auth/methods`, which needs no token. */
        SignInMethods: {
            /** @description Whether `GET /auth/login?next=PATH` signs people in through an OpenID provider. */
            OpenId: boolean;
        };
        /** @enum {string} */
        Status: "pending" | "processing" | "success" | "failed" | "stop";
        StopGenerationRequest: {
            /** @description The assistant's record, or the user's record that it answers. */
            RecordId: components["schemas"]["RecordId"];
        };
        /**
         * @description Follows a conversation. Changes after `AfterSeq` come first, then each unfinished message as it stands, then
         *     pending approvals and inputs, then live events.
         */
        SubscribeRequest: {
            /**
             * Format: int64
             * @description The last `Seq` that the client has, from an event, from history or from `DescribeView`.
             */
            AfterSeq: number;
            ConversationId: components["schemas"]["ConversationId"];
            Incremental?: boolean;
        };
        /** @enum {string} */
        TemplateDecision: "approve" | "rollback" | "revoke";
        TemplateDiff: {
            /** @description Absent if there is nothing to compare with, in which case everything counts as new. */
            BaseHash?: string | null;
            /** @description Other changes to metadata and tools. */
            Changed: string[];
            /** @description A unified diff, with long lines broken so that bundled code can be compared. */
            Html: string;
            /** @description Rights that this version gains, one sentence each. */
            Widened: string[];
        };
        /** @enum {string} */
        TemplateStatus: "unreviewed" | "approved" | "rolled_back" | "revoked";
        TemplateVersion: {
            /** Format: int64 */
            Bytes: number;
            DecidedBy?: string | null;
            /**
             * Format: int64
             * @description Unix milliseconds.
             */
            FirstSeen: number;
            /** @description Covers the HTML, the UI metadata, and the visibility and annotations of the plugin's tools. */
            Hash: string;
            /** @description Whether this is the version that the server offered last. */
            Offered: boolean;
            /** @description Whether its plugin renders only approved versions. */
            Pinned: boolean;
            PluginId: string;
            /** @description Whether new calls get this version. */
            Serving: boolean;
            Status: components["schemas"]["TemplateStatus"];
            Uri: string;
        };
        TextChange: {
            ContentIndex: number;
            MessageId: components["schemas"]["MessageId"];
            RecordId: components["schemas"]["RecordId"];
            Text: string;
        };
        /** @description Names the View of one tool call. The backend derives user, conversation and plugin from it. */
        ThreadId: string;
        ThreadRef: {
            ThreadId: components["schemas"]["ThreadId"];
        };
        TokenReply: {
            /**
             * Format: int64
             * @description Unix seconds.
             */
            ExpireTime: number;
            Token: string;
            UserId: string;
        };
        ToolCall: {
            /** @description A JSON object as text. While the status is `pending` it may be unfinished; `arguments.delta` continues it. */
            Arguments: string;
            /** Format: int64 */
            DurationMs?: number | null;
            Origin: components["schemas"]["Origin"];
            PluginId: string;
            Progress?: components["schemas"]["Progress"] | null;
            ToolName: string;
        };
        ToolConfig: {
            MCPToolConfig: components["schemas"]["McpToolConfig"];
        };
        ToolDescription: {
            Description: string;
            /** @description `global` or `thread`: the tool opens with `{}` and no form, from anywhere or inside a conversation. */
            Entrypoints: string[];
            /** @description A JSON Schema as text. */
            InputSchema: string;
            /** @description A short name, unique across plugins, that model providers accept. */
            ModelName: string;
            PluginId: string;
            /** @description Present if the tool has a View. */
            ResourceUri?: string | null;
            Title: string;
            ToolName: string;
        };
        /** @enum {string} */
        ToolRule: "hidden" | "runs" | "asks" | "second_person" | "denied";
        /** @description What happens when each kind of caller calls a tool. */
        ToolRules: {
            Model: components["schemas"]["ToolRule"];
            View: components["schemas"]["ToolRule"];
        };
        ToolSummary: {
            ToolId: string;
        };
        UpdateModelContextRequest: {
            /** @description The params of `ui/update-model-context` as JSON text. With no content in it, the context is cleared. */
            Context: string;
            ThreadId: components["schemas"]["ThreadId"];
        };
        ViewFrames: {
            Mode: components["schemas"]["OriginMode"];
            /** @description In `named` mode this is the same for all Views that share an origin, so a spare frame can be loaded early. */
            ProxyUrl: string;
            /** @description For `sandbox-resource-ready`. It works for at least an hour. */
            ViewUrl: string;
        };
        /** @enum {string} */
        ViewReportKind: "link" | "download" | "blocked" | "failure";
        /** @enum {string} */
        ViewStart: "ahead" | "opened" | "admitted";
        ViewTemplate: {
            /** @description The `allow` attribute for both frames. */
            Allow: string;
            /**
             * Format: int64
             * @description The size of its HTML.
             */
            Bytes: number;
            /** @description What was declared and not granted, and why. */
            Diagnostics: string[];
            /** @description Ways to load the View, the best first. */
            Frames: components["schemas"]["ViewFrames"][];
            /**
             * Format: int64
             * @description How long the View has for its handshake.
             */
            HandshakeMs: number;
            Hash: string;
            /** @description The resource's `_meta.ui` as JSON text, with `csp` and `permissions` reduced to what was granted. */
            Ui: string;
            /** @description The most that `SaveViewState` accepts. */
            ViewStateBytes: number;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    DescribeSession: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeSessionReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    CreateUserToken: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CreateUserTokenRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TokenReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    CreateWebSocketToken: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TokenReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    SignOut: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    CreateConversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConversationRef"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeConversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConversationRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Conversation"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ModifyConversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ModifyConversationRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ResetConversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConversationRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ResetInfo"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DeleteConversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConversationRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeConversationList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeConversationListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeConversationListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeConversationMessageList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeConversationMessageListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeConversationMessageListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    StopGeneration: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["StopGenerationRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    Subscribe: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SubscribeRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    Unsubscribe: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConversationRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeToolList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeToolListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeAppList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeToolListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    RunTool: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RunToolRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["RunToolReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribePlugin: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribePluginRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribePluginReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribePluginSummaryList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribePluginSummaryListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribePluginSummaryListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeView: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ThreadRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeViewReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    PrepareView: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PrepareViewRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PrepareViewReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    CallMCPTool: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CallMCPToolRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["McpResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ReadMCPResource: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ReadMCPResourceRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ReadMCPResourceReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeMCPList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeMCPListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["McpResult"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    SaveViewState: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SaveViewStateRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    UpdateModelContext: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UpdateModelContextRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeModelContextList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ConversationRef"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeModelContextListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ReportViewEvent: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ReportViewEventRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    OfferViewTools: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["OfferViewToolsRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    AnswerViewCall: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AnswerViewCallRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeApprovalList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeApprovalListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeApprovalListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ResolveApproval: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ResolveApprovalRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeGrantList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeGrantListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DeleteGrant: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DeleteGrantRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeInputList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeInputListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeInputListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ResolveInput: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ResolveInputRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeConnectionList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeConnectionListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    CreateConnection: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CreateConnectionRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CreateConnectionReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    FinishConnection: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FinishConnectionRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DeleteConnection: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DeleteConnectionRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ReloadPlugins: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Empty"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ReloadPluginsReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeAuditList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeAuditListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeAuditListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeAuditSeries: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeAuditSeriesRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeAuditSeriesReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeTemplateList: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeTemplateListRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DescribeTemplateListReply"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DescribeTemplateDiff: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DescribeTemplateDiffRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TemplateDiff"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    DecideTemplate: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["DecideTemplateRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Empty"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    Chat: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ChatRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": components["schemas"]["Event"];
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    ExportAudit: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ExportAuditRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/x-ndjson": unknown;
                    "text/csv": unknown;
                };
            };
            /** @description Failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Failure"];
                };
            };
        };
    };
    SignInMethods: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInMethods"];
                };
            };
        };
    };
}
