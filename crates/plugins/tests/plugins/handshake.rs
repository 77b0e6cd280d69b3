use std::sync::Arc;
use std::time::Duration;

use casement_apps::{EXTENSION_ID, MIME_TYPE};
use casement_plugins::{Error, Limits, PluginSpec, Plugins, State, Timing};
use casement_testkit::mcp::Fixture;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{from_value, json};

use crate::rig::*;

#[tokio::test]
async fn every_revision_is_told_of_the_ui_extension() {
    let tools = json!([{ "name": "show", "_meta": { "ui": { "resourceUri": "ui://v" } } }]);
    for over in EVERY_TRANSPORT {
        for revision in ["2025-03-26", "2025-06-18", "2025-11-25", MODERN] {
            let rig = Rig::new(over, json!({ "revision": revision, "uiOnlyIfAdvertised": true, "tools": tools })).await;
            let listed = rig.plugin.tools("ann").await.unwrap();
            assert_eq!(listed.get("show").unwrap().definition["_meta"], tools[0]["_meta"]);
            let status = rig.plugin.status();
            assert_eq!(
                (status.server_name.unwrap(), status.protocol_version.unwrap()),
                ("fixture".into(), revision.into())
            );

            rig.call("show").await.unwrap();
            let call = &rig.requests("tools/call")[0];
            let advertised = match revision {
                MODERN => call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"].clone(),
                _ => rig.requests("initialize")[0]["params"]["capabilities"].clone(),
            };
            let extensions = json!({ EXTENSION_ID: { "mimeTypes": [MIME_TYPE] } });
            assert_eq!(advertised, json!({ "extensions": extensions, "elicitation": { "form": {}, "url": {} } }));
            assert!(over == Over::Stdio || call["headers"]["mcp-protocol-version"] == revision);
        }
    }
}

#[tokio::test]
async fn an_old_server_may_meet_discover_in_any_way() {
    let replies = [
        json!({ "exit": 1 }),
        json!({ "result": {} }),
        json!({ "result": { "supportedVersions": ["2025-11-25"] } }),
        json!({ "error": { "code": -32022, "message": "No", "data": { "supported": ["2025-11-25"] } }, "status": 400 }),
        json!({ "error": "broken", "status": 500 }),
        json!({ "hang": true }),
    ];
    for over in EVERY_TRANSPORT {
        for reply in &replies {
            let spec = json!({ "methods": { "server/discover": reply }, "tools": [{ "name": "t" }] });
            let patience = if reply["hang"] == true { Duration::from_millis(50) } else { LONG };
            let rig = Rig::tuned(over, spec, |_, _, timing| timing.discover = patience).await;
            assert_eq!(rig.names("ann").await, ["t"], "{over:?} {reply}");
        }
    }
}

#[tokio::test]
async fn a_slow_modern_server_is_not_taken_for_an_old_one() {
    let stuck_on_initialize = (Over::Stdio, json!({ "hang": true }));
    for (over, initialize) in EVERY_TRANSPORT.map(|over| (over, json!({}))).into_iter().chain([stuck_on_initialize]) {
        let methods = json!({ "server/discover": { "delayMs": 200 }, "initialize": initialize });
        let spec = json!({ "revision": MODERN, "methods": methods });
        let rig = Rig::tuned(over, spec, |_, _, timing| timing.discover = Duration::from_millis(10)).await;
        rig.plugin.tools("ann").await.unwrap();
        assert_eq!(rig.plugin.status().protocol_version.unwrap(), MODERN);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_that_is_slow_to_load_is_started_once() {
    let spec = json!({ "revision": MODERN, "startDelayMs": 3100 });
    let rig = Rig::tuned(Over::Stdio, spec, |_, _, timing| timing.discover = Duration::from_secs(3)).await;
    rig.plugin.tools("ann").await.unwrap();
    assert_eq!(rig.requests("server/discover").len(), 1);
}

#[tokio::test]
async fn a_sloppy_handshake_works_and_an_unknown_revision_is_named() {
    let sloppy =
        json!({ "result": { "protocolVersion": "2025-06-18", "capabilities": { "tools": true }, "serverInfo": null } });
    let rig = Rig::new(Over::Json, json!({ "methods": { "initialize": sloppy }, "tools": [{ "name": "t" }] })).await;
    assert_eq!(rig.names("ann").await, ["t"]);

    let rig = Rig::new(Over::Json, json!({ "revision": "2023-01-01" })).await;
    assert_says(rig.plugin.tools("ann").await.unwrap_err(), &["revision 2023-01-01"]);
}

#[tokio::test]
async fn a_wrong_endpoint_says_what_to_do_and_shows_no_secret() {
    let elsewhere = Fixture::http(json!({})).await;
    let denied = json!({ "status": 403, "error": { "code": 1, "message": "No" } });
    let echo = json!({ "initialize": { "error": { "code": 1, "message": "bad header-secret, query-secret" } } });
    for (spec, advice) in [
        (json!({ "retired": true }), "retired HTTP+SSE"),
        (json!({ "status": 401 }), "401 Unauthorized. Check the credentials"),
        (json!({ "revision": MODERN, "methods": { "server/discover": denied } }), "403 Forbidden"),
        (json!({ "status": 404 }), "often ends in /mcp"),
        (json!({ "status": 200 }), "no MCP answer"),
        (json!({ "methods": { "tools/list": { "exit": 1 } } }), "did not list its tools"),
        (json!({ "status": 307, "location": elsewhere.url() }), "where it leads"),
        (json!({ "methods": echo }), "bad [redacted], [redacted]"),
    ] {
        let fixture = Fixture::http(spec).await;
        let mut spec = plugin(http(&format!("http://me:url-secret@{}/mcp?key=query-secret", fixture.address())));
        set_header(&mut spec, "X-Key", "Bearer header-secret");
        assert!(!format!("{spec:?}").contains("secret"));
        let (_plugins, plugin) = start(spec.transport);
        let error = plugin.tools("ann").await.unwrap_err().to_string();
        assert_says(&error, &["Plugin \"p\"", advice]);
        assert!(!error.contains("secret"), "{error}");
        assert_eq!(plugin.status().state, State::Failed);
    }
    assert!(elsewhere.requests("initialize").is_empty());
}

#[tokio::test]
async fn a_redirect_within_the_origin_is_followed() {
    let rig = Rig::new(Over::Json, json!({ "status": 307, "location": "/moved" })).await;
    assert_says(rig.plugin.tools("ann").await.unwrap_err(), &["404 Not Found"]);
}

#[tokio::test]
async fn a_silent_plugin_delays_no_other_and_is_waited_for_once() {
    let silent = Fixture::http(json!({ "methods": { "initialize": { "hang": true } } })).await;
    let good = Fixture::http(json!({})).await;
    let specs = vec![plugin(http(&silent.url())), PluginSpec { id: "good".into(), ..plugin(http(&good.url())) }];
    let plugins = Plugins::start_with(specs, Limits::default(), Timing { wait: Duration::from_millis(50), ..PATIENT });
    eventually(|| plugins.get("good").unwrap().status().state == State::Ready).await;
    let silent = plugins.get("p").unwrap();
    assert!(matches!(silent.tools("ann").await, Err(Error::Connecting { .. })));
    let at_once = futures::FutureExt::now_or_never(silent.tools("ann"));
    assert!(matches!(at_once, Some(Err(Error::Connecting { .. }))));
    plugins.shutdown().await;
    assert_says(silent.tools("ann").await.unwrap_err(), &["shut down"]);
}

/// rmcp's own server, which refuses a request whose routing headers or `_meta` are wrong.
#[derive(Clone)]
struct Strict;

impl ServerHandler for Strict {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(rmcp::model::ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
    }

    fn get_tool(&self, _: &str) -> Option<rmcp::model::Tool> {
        let nested = json!({ "properties": { "n": { "type": "integer", "x-mcp-header": "N" } } });
        let properties = json!({ "region": { "type": "string", "x-mcp-header": "Region" }, "more": nested });
        from_value(json!({ "name": "查找", "inputSchema": { "type": "object", "properties": properties } })).ok()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.get_tool("").into_iter().collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(rmcp::model::CallToolResult::structured(call.arguments.into()).into())
    }
}

#[tokio::test]
async fn a_real_modern_server_accepts_our_requests() {
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(Strict), sessions, StreamableHttpServerConfig::default());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (_plugins, plugin) = start(http(&format!("http://{}/mcp", listener.local_addr().unwrap())));
    tokio::spawn(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).into_future());

    for region in ["eu", " 华东\n", "=?base64?AA==?="] {
        let arguments = json!({ "region": region, "more": { "n": 7 } });
        let result = plugin.call_tool("ann", "查找", arguments.as_object().unwrap().clone(), "c").await.unwrap();
        assert_eq!(structured(&result), arguments);
    }
    assert_eq!(plugin.status().protocol_version.unwrap(), MODERN);
    assert!(matches!(plugin.read_resource("ann", "ui://none").await, Err(Error::Rpc { code: -32601, .. })));
}
