/** The official View SDK, which `Template::inline_sdk` puts in the page. */
declare const McpApps: typeof import("@modelcontextprotocol/ext-apps");
