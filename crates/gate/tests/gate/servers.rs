//! The checks that need no browser.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use casement_gate::Outcome;
use serde_json::{Value, json};

use crate::support::*;

fn taking(name: &str, property: Value) -> Value {
    tool(name, json!({ "inputSchema": { "type": "object", "properties": { "a": property } } }))
}

#[tokio::test]
async fn tool_lists_and_results() {
    let output = json!({ "type": "object", "properties": { "title": { "type": "string" } }, "required": ["title"] });
    let returning = |name, result| tool(name, json!({ "outputSchema": output, "reply": { "result": result } }));
    let failed = json!({ "isError": true, "content": [{ "type": "text", "text": "No such row." }] });
    let tools = json!([
        tool("twice", json!({})), tool("Twice", json!({})), tool("twice", json!({})),
        { "description": "It has no name." },
        tool("untyped", json!({ "inputSchema": {} })),
        tool("hinted", json!({ "annotations": { "readOnlyHint": "true" } })),
        taking("invalid", json!({ "type": "string", "minLength": "long" })),
        taking("odd_pattern", json!({ "type": "string", "pattern": "^(?<=a+[^])\\cJ[" })),
        taking("valid", json!({ "type": "string", "minLength": 1 })),
        tool("dotted.name", json!({})), tool("dashed-name", json!({})),
        taking("bare_list", json!({ "type": "array" })),
        taking("typed_list", json!({ "type": "array", "items": { "type": "string" } })),
        tool("either", json!({ "inputSchema": { "type": "object", "anyOf": [{ "required": ["a"] }, {}] } })),
        taking("inner_either", json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] })),
        taking("referring", json!({ "$ref": "#" })),
        returning("fits", result(json!({ "title": "Ada" }))),
        returning("misfits", result(json!({ "title": 7 }))),
        returning("unstructured", json!({ "content": [] })),
        returning("failing", failed.clone()),
        returning("failing_as_planned", failed),
        tool("untyped_block", json!({ "reply": { "result": { "content": [{ "text": "x" }] } } })),
    ]);
    let (report, _) = check(json!({ "tools": tools, "pageSize": 2 }), "tools.failing_as_planned.arguments = {}").await;
    assert_findings(
        &report,
        &["protocol.", "app."],
        &[
            ("protocol.tool-list:twice", "more than once"),
            ("protocol.tool-list:tools[3]", "it has no name"),
            ("protocol.tool-list:untyped", "`type` is not \"object\""),
            ("protocol.tool-list:hinted", "not true or false"),
            ("protocol.tool-list:invalid", "not a valid schema"),
            ("protocol.portability:dotted.name", "Its name"),
            ("protocol.portability:bare_list", "inputSchema.a is an array without `items`"),
            ("protocol.portability:either", "`anyOf` at the top"),
            ("protocol.portability:referring", "`$ref`"),
            ("protocol.output-schema:misfits", "structuredContent/title"),
            ("protocol.output-schema:unstructured", "no `structuredContent`"),
            ("protocol.result:failing_as_planned", "No such row."),
            ("protocol.result:untyped_block", "content[0] has no string `type`"),
            ("app.no-view:tools/list", "No tool names a template"),
        ],
    );
    assert_eq!(report.outcome, Outcome::Failed);
    assert!(report.untested.iter().any(|it| it.subject == "failing" && it.reason.contains("No such row.")));
}

#[tokio::test]
async fn each_claimed_revision_is_tried() {
    let discovered = json!({ "supportedVersions": ["2026-07-28", "2025-11-25", "2025-06-18", "2099-01-01"] });
    let initialized = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
    let mut spec = json!({ "revision": "2026-07-28", "methods": { "server/discover": { "result": discovered } } });
    let (report, _) = check(spec.clone(), "").await;
    let refused = "Unsupported protocol version";
    assert_findings(
        &report,
        &["protocol."],
        &[("protocol.revision:2025-11-25", refused), ("protocol.revision:2025-06-18", refused)],
    );

    spec["methods"]["initialize"] = json!({ "result": initialized });
    let (report, _) = check(spec, "").await;
    assert_findings(&report, &["protocol."], &[("protocol.revision:2025-06-18", "answered with 2025-11-25")]);
    assert!(report.untested.iter().any(|it| it.subject == "revision 2099-01-01"));
}

/// A server with a template for each case, which is `ui://NAME` with these members over a sound one.
fn with_templates(cases: &[(&str, Value)]) -> Value {
    let resource = |(name, more): &(&str, Value)| {
        let mut resource = json!({ "uri": format!("ui://{name}"), "text": "<p>Hello</p>" });
        resource.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        resource
    };
    let tools: Vec<_> = cases.iter().map(|(name, _)| app_tool(name, &["app"])).collect();
    json!({ "tools": tools, "resources": cases.iter().map(resource).collect::<Vec<_>>() })
}

#[tokio::test]
async fn metadata_and_templates() {
    let csp = json!({ "connectDomains": [] });
    let elsewhere = json!({ "contents": [{ "uri": "ui://other", "mimeType": MIME_TYPE, "text": "<p>" }] });
    let mut spec = with_templates(&[
        ("sound", json!({ "_meta": { "ui": { "csp": csp } } })),
        ("listed", json!({ "listMeta": { "ui": { "csp": csp } } })),
        ("blob", json!({ "text": null, "blob": "PHA+", "listed": false })),
        ("plain_html", json!({ "mimeType": "text/html" })),
        ("spaced", json!({ "mimeType": "text/html; profile=mcp-app" })),
        ("flat_csp", json!({ "_meta": { "csp": csp } })),
        ("empty", json!({ "text": " " })),
        ("elsewhere", json!({ "reply": { "result": elsewhere } })),
        ("secret", json!({ "text": format!("<script>\nfetch(url, {{ key: 'ghp_{}' }})", "a1B2c3D4e".repeat(4)) })),
        ("placeholder", json!({ "text": format!("<script>\nfetch(url, {{ key: 'ghp_{}' }})", "x".repeat(36)) })),
    ]);
    let with_meta = |name, meta| tool(name, json!({ "_meta": meta }));
    let app_only = json!({ "visibility": ["app"] });
    spec["tools"].as_array_mut().unwrap().extend([
        app_tool("missing", &["app"]),
        with_meta("web_uri", json!({ "ui": { "resourceUri": "https://app.invalid/view" } })),
        with_meta("tool_csp", json!({ "ui": { "csp": csp } })),
        with_meta("flat_uri", json!({ "resourceUri": "ui://sound" })),
        with_meta("own_keys", json!({ "domain": "billing", "permissions": ["read"], "visibility": "internal" })),
        with_meta("misspelt", json!({ "ui": { "visibility": ["Model"] } })),
        with_meta("old_key", json!({ "ui": app_only, "ui/resourceUri": "ui://sound" })),
        with_meta(
            "both_keys",
            json!({ "ui": { "resourceUri": "ui://sound", "visibility": ["app"] }, "ui/resourceUri": "ui://sound" }),
        ),
    ]);
    let (report, _) = check(spec, "").await;
    let checks = ["app.no-", "app.uri", "app.mime", "app.meta", "app.depr", "app.template", "app.cred", "csp."];
    assert_findings(
        &report,
        &checks,
        &[
            ("app.mime-type:ui://plain_html", "gives \"text/html\""),
            ("app.mime-type:ui://spaced", "text/html; profile"),
            ("app.metadata:ui://flat_csp", "`_meta.csp` belongs in `_meta.ui`"),
            ("app.template:ui://empty", "It is empty"),
            ("app.template:ui://missing", "Resource not found"),
            ("app.uri:ui://elsewhere", "ui://other"),
            ("app.credentials:ui://secret", "Line 2 holds a GitHub token"),
            ("app.uri:web_uri", "https://app.invalid/view"),
            ("app.metadata:tool_csp", "`csp` is on the tool"),
            ("app.metadata:flat_uri", "`_meta.resourceUri` belongs in `_meta.ui`"),
            ("app.metadata:misspelt", "[\"Model\"]"),
            ("app.deprecated-key:old_key", "ui/resourceUri"),
        ],
    );
    assert!(!report.json().contains("a1B2c3D4e"));
    assert_eq!(report.browser, None, "none of these templates is to be rendered");
}

#[tokio::test]
async fn a_listing_may_leave_out_the_type_but_not_give_another() {
    let mut spec = with_templates(&[("untyped", json!({})), ("mistyped", json!({}))]);
    let entry = |name, kind: Value| json!({ "uri": format!("ui://{name}"), "name": name, "mimeType": kind });
    let resources = [entry("untyped", Value::Null), entry("mistyped", "text/html".into())];
    spec["methods"] = json!({ "resources/list": { "result": { "resources": resources } } });
    let (report, _) = check(spec, "").await;
    assert_findings(&report, &["app.mime"], &[("app.mime-type:ui://mistyped", "resources/list gives")]);
}

#[tokio::test]
async fn declared_policies() {
    let declaring = |list: &str, origin: &str| json!({ "_meta": { "ui": { "csp": { list: [origin] } } } });
    let loading = |html: &str| {
        let mut resource = declaring("resourceDomains", "https://cdn.invalid");
        resource["text"] = html.into();
        resource
    };
    let spec = with_templates(&[
        ("exact", declaring("connectDomains", "https://api.example.invalid")),
        ("star", declaring("connectDomains", "*")),
        ("scheme", declaring("resourceDomains", "https:")),
        ("subdomains", declaring("connectDomains", "https://*.example.invalid")),
        ("frames", declaring("frameDomains", "https://video.example.invalid")),
        ("insecure", declaring("connectDomains", "ws://api.example.invalid")),
        ("keyword", declaring("connectDomains", "'self'")),
        ("latest", loading("<script src='https://cdn.invalid/chart@latest/chart.js'></script>")),
        ("major", loading("<script type=module>import { App } from \"https://cdn.invalid/sdk@2\"</script>")),
        ("versioned", loading("<script src='https://cdn.invalid/chart@4.4.1/chart.js'></script>")),
        ("hashed", loading("<script src='https://cdn.invalid/chart.js' integrity='sha384-x'></script>")),
    ]);
    let (report, _) = check(spec, "").await;
    assert_findings(
        &report,
        &["csp."],
        &[
            ("csp.wildcard:ui://star", "connectDomains has \"*\""),
            ("csp.wildcard:ui://scheme", "resourceDomains has \"https:\""),
            ("csp.broad:ui://subdomains", "a wildcard"),
            ("csp.broad:ui://frames", "can reach any site"),
            ("csp.plain-http:ui://insecure", "ws://api.example.invalid"),
            ("csp.ignored:ui://keyword", "CSP keyword"),
            ("csp.unpinned:ui://latest", "chart@latest"),
            ("csp.unpinned:ui://major", "sdk@2"),
        ],
    );
    assert_eq!(report.browser, None, "none of these templates is to be rendered");
}

#[tokio::test]
async fn only_harmless_tools_are_called_unless_the_plan_says_otherwise() {
    let hinted = |name, annotations| tool(name, json!({ "annotations": annotations }));
    let changed = |mut tool: Value, annotations| {
        tool["annotations"] = annotations;
        tool
    };
    let tools = json!([
        hinted("reads", json!({ "readOnlyHint": true })),
        hinted("forbidden", json!({ "readOnlyHint": true })),
        hinted("silent", json!({ "title": "No hints" })),
        hinted("writes", json!({ "readOnlyHint": false })),
        hinted("adds", json!({ "destructiveHint": false })),
        hinted("confused", json!({ "readOnlyHint": true, "destructiveHint": true })),
        hinted("allowed", json!({ "destructiveHint": true })),
        hinted("allowed_for_views", json!({ "destructiveHint": true })),
        changed(app_tool("opens", &["app"]), json!({})),
        changed(app_tool("hidden_wipe", &["app"]), json!({ "destructiveHint": true })),
        changed(app_tool("hidden_add", &["app"]), json!({ "readOnlyHint": false, "destructiveHint": false })),
    ]);
    let plan =
        "[tools]\nforbidden.allow = false\nallowed = { allow = true, arguments = {} }\nallowed_for_views.allow = true";
    let (report, fixture) = check(json!({ "tools": tools }), plan).await;
    assert_eq!(called(&fixture), ["allowed", "opens", "reads"].map(String::from).into());
    assert_findings(
        &report,
        &["action."],
        &[
            ("action.annotations:silent", "neither"),
            ("action.annotations:opens", "neither"),
            ("action.destructive-app-only:hidden_wipe", "destructive"),
        ],
    );
    let untested: Vec<_> = report.untested.iter().map(|it| it.subject.as_str()).collect();
    let expected =
        ["forbidden", "silent", "writes", "adds", "confused", "allowed_for_views", "hidden_wipe", "hidden_add"];
    assert_eq!(untested, expected);
}

#[tokio::test]
async fn a_server_is_compared_with_itself() {
    let (has_ui, reads) = (AtomicBool::new(false), AtomicUsize::new(0));
    let url = server(move |method, params| {
        let ui = has_ui.load(Relaxed);
        let text = |text: &str| json!({ "content": [{ "type": "text", "text": text }] });
        match (method, params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default()) {
            ("initialize", _) => has_ui.swap(params["capabilities"]["extensions"].is_object(), Relaxed).into(),
            ("tools/list", _) => {
                let shown = ["speaks", "mute", "points", "breaks", "vanishes", "always_ui", "lax", "strict"];
                let hidden = ["leaks", "hides", "stamped", "per_connection"];
                let tools = shown.map(|name| (name, "model")).into_iter().chain(hidden.map(|name| (name, "app")));
                let tools =
                    tools.filter(|(name, to)| ui || *name == "leaks" || (*to == "model" && *name != "vanishes"));
                let tools = tools.map(|(name, to)| {
                    let mut tool = app_tool(name, &[to]);
                    tool["inputSchema"] = json!({ "type": "object" });
                    if ["lax", "strict"].contains(&name) {
                        tool["inputSchema"]["properties"] = json!({ "n": { "type": "integer" } });
                        tool["inputSchema"]["required"] = json!(["n"]);
                    }
                    tool["_meta"] = if ui || name == "always_ui" { tool["_meta"].take() } else { json!({}) };
                    tool
                });
                json!({ "tools": tools.collect::<Vec<_>>() })
            }
            ("tools/call", "mute") => json!({ "content": [], "structuredContent": { "n": 1 } }),
            ("tools/call", "points") if ui => text("See the widget."),
            ("tools/call", "breaks") if !ui => json!({ "isError": true, "content": [] }),
            ("tools/call", "strict") if !params["arguments"]["n"].is_i64() => Value::Null,
            ("tools/call", _) => text("Two people are here."),
            ("resources/read", uri @ ("ui://stamped" | "ui://per_connection" | "ui://hides")) => {
                let stamp = if uri == "ui://stamped" {
                    reads.fetch_add(1, Relaxed)
                } else {
                    (uri != "ui://hides" && ui).into()
                };
                json!({ "contents": [{ "uri": uri, "mimeType": MIME_TYPE, "text": format!("<p>\n{stamp}") }] })
            }
            _ => Value::Null,
        }
    });
    let report = run(&options(&url.await, "")).await;
    assert_findings(
        &report,
        &["app.text", "app.plain", "app.template-changes", "action."],
        &[
            ("app.text-fallback:mute", "Without the UI extension, the result has no text"),
            ("app.text-fallback:points", "With the UI extension, the only text is \"See the widget.\""),
            ("app.text-fallback:breaks", "Without the UI extension, the call failed"),
            ("app.text-fallback:vanishes", "not listed"),
            ("app.plain-metadata:always_ui", "UI metadata"),
            ("app.plain-app-only:leaks", "listed"),
            ("app.template-changes:ui://stamped", "A second read gave other HTML, from line 2"),
            ("app.template-changes:ui://per_connection", "another connection"),
            ("action.bad-arguments:lax", "without the required `n`"),
        ],
    );
}

#[tokio::test]
async fn a_server_that_stops_answering_leaves_the_gate_unfinished() {
    let fixture =
        casement_testkit::mcp::Fixture::http(json!({ "tools": [tool("dies", json!({ "reply": { "exit": 1 } }))] }))
            .await;
    let report = run(&options(&fixture.url(), "")).await;
    assert_eq!(report.outcome, Outcome::Unfinished);
    assert!(report.reason.as_ref().unwrap().starts_with("Asking for the tool \"dies\" failed."), "{report:#?}");
    assert!(report.junit().contains("errors=\"1\""));
}
