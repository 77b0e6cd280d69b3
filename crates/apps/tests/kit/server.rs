//! The kit as a client sees it, in plain JSON-RPC.

use casement_apps::{
    CORRELATION_ID_KEY, EXTENSION_ID, Entrypoint, MIME_TYPE, Permission, ToolUi, Visibility,
    server::{
        AppServer, CorrelationId, DisplayMode, Reply, Template, ToolResult,
        rmcp::{
            self, ServiceExt,
            handler::server::tool::ToolRouter,
            model::{CallToolResult, MetaObject, Tool, object},
            tool, tool_router,
        },
    },
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const VIEW: &str = "ui://test/view.html";

struct Tools;

#[tool_router]
impl Tools {
    #[tool(meta = ToolUi::opens(VIEW).entrypoint(Entrypoint::Thread).into())]
    fn show(&self, CorrelationId(id): CorrelationId) -> ToolResult {
        Ok(Reply::new("Shown.", json!({ "id": id }))?.with_meta("test/hint", 1))
    }

    #[tool(meta = ToolUi::app_only().into())]
    fn poll(&self) -> ToolResult {
        Reply::new("Polled.", json!({}))
    }

    #[tool(meta = MetaObject(object(json!({ "ui/resourceUri": VIEW, "test/other": 1 }))))]
    fn data_only(&self) -> CallToolResult {
        CallToolResult::structured(json!({ "count": 1 }))
    }
}

fn template() -> Template {
    Template::new(VIEW, "\u{feff}<p>é</p>")
}

fn with_views() -> Value {
    json!({ "extensions": { EXTENSION_ID: { "mimeTypes": [MIME_TYPE] } } })
}

pub struct Client(BufReader<DuplexStream>);

impl Client {
    fn connect(template: Template) -> Self {
        Self::to(AppServer::builder("test", "1").template(template).build(Tools, Tools::tool_router()).unwrap())
    }

    pub fn to(server: AppServer<impl Send + Sync + 'static>) -> Self {
        let (near, far) = tokio::io::duplex(64 * 1024);
        tokio::spawn(async move { server.serve(far).await.unwrap().waiting().await });
        Self(BufReader::new(near))
    }

    async fn session(template: Template, capabilities: Value) -> Self {
        Self::connect(template).initialized(capabilities).await
    }

    pub async fn initialized(mut self, capabilities: Value) -> Self {
        let info = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info });
        let answer = self.request("initialize", hello).await;
        assert!(answer["result"]["capabilities"]["extensions"][EXTENSION_ID].is_object());
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        self
    }

    async fn send(&mut self, message: Value) {
        self.0.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).await;
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Each tool's `_meta`, by name.
    async fn tools(&mut self, params: Value) -> Value {
        let answer = self.request("tools/list", params).await;
        let tools = answer["result"]["tools"].as_array().unwrap().iter();
        tools.map(|tool| (tool["name"].as_str().unwrap(), tool["_meta"].clone())).collect()
    }
}

#[tokio::test]
async fn a_host_gets_ui_metadata_and_the_template() {
    let template = template()
        .connect_to("API.example.com")
        .load_from("https://*.example.com")
        .frame_from("https://video.example.com")
        .base_uri("https://cdn.example.com")
        .permission(Permission::ClipboardWrite)
        .display_modes([DisplayMode::Inline, DisplayMode::Pip])
        .preferred_display_mode(DisplayMode::Pip)
        .prefers_border(false);
    let mut client = Client::session(template, with_views()).await;

    let tools = client.tools(json!({})).await;
    let show = json!({ "resourceUri": VIEW, "visibility": ["model", "app"], "entrypoints": [{ "type": "thread" }] });
    assert_eq!(tools["show"], json!({ "ui": show }));
    assert_eq!(tools["poll"], json!({ "ui": { "visibility": ["app"] } }));

    let meta = json!({ "ui": {
        "csp": {
            "connectDomains": ["https://api.example.com"], "resourceDomains": ["https://*.example.com"],
            "frameDomains": ["https://video.example.com"], "baseUriDomains": ["https://cdn.example.com"],
        },
        "permissions": { "clipboardWrite": {} },
        "availableDisplayModes": ["inline", "pip"], "preferredDisplayMode": "pip", "prefersBorder": false,
    }});
    assert_eq!(
        client.request("resources/list", json!({})).await["result"]["resources"],
        json!([{ "uri": VIEW, "name": "test/view.html", "mimeType": MIME_TYPE, "_meta": meta }])
    );
    assert_eq!(
        client.request("resources/read", json!({ "uri": VIEW })).await["result"]["contents"],
        json!([{ "uri": VIEW, "mimeType": MIME_TYPE, "text": "<p>é</p>", "_meta": meta }])
    );
    assert_eq!(client.request("resources/read", json!({ "uri": "ui://other" })).await["error"]["code"], -32002);
}

#[tokio::test]
async fn other_clients_get_plain_tools() {
    let extension = |settings| json!({ "extensions": { EXTENSION_ID: settings } });
    for capabilities in [json!({}), extension(json!({})), extension(json!({ "mimeTypes": ["text/html"] }))] {
        let mut client = Client::session(template(), capabilities).await;
        assert_eq!(client.tools(json!({})).await, json!({ "data_only": { "test/other": 1 }, "show": null }));
        assert_eq!(client.request("resources/list", json!({})).await["result"]["resources"], json!([]));
        let hidden = client.request("tools/call", json!({ "name": "poll" })).await;
        assert_eq!(hidden["error"]["code"], -32602);
        assert_eq!(hidden, client.request("tools/call", json!({ "name": "missing" })).await);
    }
}

#[tokio::test]
async fn without_a_session_each_request_is_judged_alone() {
    let mut client = Client::connect(template());
    for (capabilities, shows_views) in [(with_views(), true), (json!({}), false), (with_views(), true)] {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        assert_eq!(client.tools(json!({ "_meta": meta })).await.get("poll").is_some(), shows_views);
        let called = client.request("tools/call", json!({ "name": "poll", "_meta": meta })).await;
        assert_eq!(called["result"]["content"][0]["text"] == "Polled.", shows_views);
    }
}

#[tokio::test]
async fn a_tool_reads_a_well_formed_correlation_id() {
    let mut client = Client::session(template(), with_views()).await;
    for (sent, read) in [
        (json!("c-42"), json!("c-42")),
        (json!("forged\nline"), json!(null)),
        (json!("a".repeat(129)), json!(null)),
        (json!(42), json!(null)),
    ] {
        let answer =
            client.request("tools/call", json!({ "name": "show", "_meta": { CORRELATION_ID_KEY: sent } })).await;
        assert_eq!(answer["result"]["structuredContent"], json!({ "id": read }));
        assert_eq!(answer["result"]["_meta"], json!({ "test/hint": 1 }));
    }
}

#[tokio::test]
async fn a_result_needs_readable_text() {
    for text in ["", " \n", "…", r#"{"count":1}"#, " [1, 2]"] {
        assert!(Reply::new(text, json!({})).unwrap_err().to_string().contains("no readable text"), "{text}");
    }
    for text in ["42", "完成", "[x] milk"] {
        assert!(Reply::new(text, json!({})).is_ok(), "{text}");
    }
    assert!(Reply::new("Two numbers.", [1, 2]).unwrap_err().to_string().contains("not a JSON object"));

    let mut client = Client::session(template(), with_views()).await;
    assert_eq!(client.request("tools/call", json!({ "name": "data_only" })).await["result"]["isError"], true);
}

fn refusal(templates: Vec<Template>, router: ToolRouter<Tools>) -> String {
    let app = templates.into_iter().fold(AppServer::builder("test", "1"), |app, template| app.template(template));
    format!("{:?}", app.build(Tools, router).err().expect("the app is refused"))
}

#[test]
fn a_mistake_in_a_template_stops_the_start() {
    let inline_only = template().display_modes([DisplayMode::Inline]);
    for (templates, expected) in [
        (vec![template().connect_to("*")], r#"cannot declare "*" in connectDomains: its wildcard covers every site"#),
        (vec![template().load_from("https://a.com b.com")], "in resourceDomains: it holds a space"),
        (vec![Template::new("https://a.com/view", "<p>")], "write a ui:// URI"),
        (vec![Template::new("ui://", "<p>")], "write a ui:// URI"),
        (vec![Template::new(VIEW, "view.html")], "holds no HTML"),
        (vec![template(), template()], "is declared twice"),
        (vec![inline_only.preferred_display_mode(DisplayMode::Pip)], "add it to display_modes"),
    ] {
        let message = refusal(templates, ToolRouter::new());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_mistake_in_a_tool_stops_the_start() {
    let cases: [(MetaObject, _); 6] = [
        (ToolUi::opens("ui://typo").into(), "tool search opens ui://typo, which is not declared"),
        (ToolUi::opens("view.html").into(), "tool search opens view.html, which is not declared"),
        (ToolUi::model_only().entrypoint(Entrypoint::Global).into(), "opens no View"),
        (ToolUi::opens(VIEW).entrypoint(Entrypoint::Global).into(), "make query optional"),
        (ToolUi::opens(VIEW).visible_to(Visibility { model: false, app: false }).into(), "visible to neither"),
        (MetaObject(object(json!({ "ui": { "csp": {} } }))), "move it to the Template"),
    ];
    for (meta, expected) in cases {
        let tool = Tool::new("search", "", object(json!({ "type": "object", "required": ["query"] }))).with_meta(meta);
        let message = refusal(vec![template()], ToolRouter::new().with_route((tool, Tools::poll)));
        assert!(message.contains(expected), "{message}");
    }
}
