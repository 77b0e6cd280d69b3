use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::{Json, Router, routing::post};
use casement_gate::{Options, Report};
use casement_plugins::Transport;
use casement_testkit::mcp::Fixture;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

pub fn options(url: &str, plan: &str) -> Options {
    Options {
        target: Transport::parse(url).unwrap(),
        plan: toml::from_str(plan).unwrap(),
        lock: None,
        browser: None,
        timeout: Duration::from_secs(60),
        deny_warnings: false,
    }
}

pub async fn run(options: &Options) -> Report {
    casement_gate::run(options, &|_| {}, std::future::pending()).await
}

pub async fn check(spec: Value, plan: &str) -> (Report, Fixture) {
    let fixture = Fixture::http(spec).await;
    (run(&options(&fixture.url(), plan)).await, fixture)
}

/// Asserts that the findings whose ids start with one of `prefixes` are exactly these, each with such evidence.
#[track_caller]
pub fn assert_findings(report: &Report, prefixes: &[&str], expected: &[(&str, &str)]) {
    assert_eq!(report.reason, None);
    let findings = || report.findings.iter().filter(|it| prefixes.iter().any(|prefix| it.id.starts_with(prefix)));
    let found: BTreeSet<_> = findings().map(|finding| finding.id.as_str()).collect();
    assert_eq!(found, expected.iter().map(|(id, _)| *id).collect(), "{:#?}", findings().collect::<Vec<_>>());
    for (id, evidence) in expected {
        let finding = findings().find(|finding| finding.id == *id).unwrap();
        assert!(finding.evidence.iter().any(|line| line.contains(evidence)), "no {evidence:?} in {finding:#?}");
    }
}

/// The names of the tools that were called, each once.
pub fn called(fixture: &Fixture) -> BTreeSet<String> {
    fixture.requests("tools/call").iter().map(|call| call["params"]["name"].as_str().unwrap().to_owned()).collect()
}

pub fn result(structured: Value) -> Value {
    json!({ "content": [{ "type": "text", "text": "Two people are here." }], "structuredContent": structured })
}

/// A read-only tool with a sound result, and with `more` over it.
pub fn tool(name: &str, more: Value) -> Value {
    let reply = json!({ "result": result(json!({ "title": "Ada Lovelace", "state": "open" })) });
    let mut tool = json!({ "name": name, "annotations": { "readOnlyHint": true }, "reply": reply });
    tool.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    tool
}

/// A tool that names the template `ui://NAME`. An app-only one opens no View, so no browser is started for it.
pub fn app_tool(name: &str, visibility: &[&str]) -> Value {
    tool(name, json!({ "_meta": { "ui": { "resourceUri": format!("ui://{name}"), "visibility": visibility } } }))
}

/// A View that does all that it should, until `script` replaces a handler in `on` or adds to it.
pub fn view(script: &str) -> String {
    format!("{}<script>{script}</script><script>on.load()</script>", include_str!("view.html"))
}

/// Serves `routes` on loopback until the test ends, and returns their origin.
pub async fn serve(routes: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    origin
}

/// An MCP server for what the fixture cannot describe. `answer` gets the method and its parameters, and may return null.
pub async fn server(answer: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> String {
    let answer = Arc::new(answer);
    let handle = move |Json(request): Json<Value>| async move {
        let method = request["method"].as_str().unwrap();
        let (member, value) = match (method, answer(method, &request["params"])) {
            ("initialize", _) => ("result", json!({ "protocolVersion": "2025-11-25", "capabilities": {} })),
            (_, Value::Null) => ("error", json!({ "code": -32601, "message": "Method not found" })),
            (_, result) => ("result", result),
        };
        match request.get("id") {
            Some(id) => Ok(Json(json!({ "jsonrpc": "2.0", "id": id, member: value }))),
            None => Err(axum::http::StatusCode::ACCEPTED),
        }
    };
    serve(Router::new().route("/", post(handle))).await
}
