//! Views in a real browser. Each faulty one differs from `view.html` only by its faults.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use casement_gate::{Outcome, Report, Status};
use casement_testkit::mcp::Fixture;
use serde_json::{Value, json};

use crate::support::*;

const BROWSER_CHECKS: [&str; 5] = ["view.", "csp.eval", "csp.unused", "csp.unpinned", "action.no-gesture"];

fn spec(views: &[(&str, &str)]) -> Value {
    let mut tools: Vec<_> = views.iter().map(|(name, _)| app_tool(name, &["model", "app"])).collect();
    tools.extend([
        tool("read", json!({})),
        tool("write", json!({ "annotations": { "readOnlyHint": false, "destructiveHint": false } })),
        tool("unlabelled", json!({ "annotations": {} })),
        tool("for_the_model", json!({ "_meta": { "ui": { "visibility": ["model"] } } })),
    ]);
    let resource = |(name, script): &(&str, &str)| json!({ "uri": format!("ui://{name}"), "text": view(script) });
    json!({ "tools": tools, "resources": views.iter().map(resource).collect::<Vec<_>>(), "uiOnlyIfAdvertised": true })
}

async fn check_views(views: &[(&str, &str)]) -> (Report, Fixture) {
    check(spec(views), "").await
}

async fn site() -> String {
    let script = get(([(CONTENT_TYPE.as_str(), "text/javascript"), ("access-control-allow-origin", "*")], ""));
    serve(Router::new().route("/{*file}", script)).await
}

#[tokio::test]
async fn a_view_that_comes_close_to_every_fault_passes() {
    let site = site().await;
    let port = site.rsplit(':').next().unwrap();
    let script = format!(
        r#"
        const {{ load, data }} = on;
        on.load = () => setTimeout(load, 700);
        try {{ new Function(""); }} catch {{}}
        try {{ null.x; }} catch {{}}
        const handledLate = Promise.reject(new Error("handled"));
        setTimeout(() => handledLate.catch(() => {{}}), 20);
        import(["http://127.0.0.1", "{port}/lib@1.2.3/lib.js"].join(":"));
        document.body.style.cssText = "margin: 0; height: 40px; transition: height 0.4s";
        onclick = () => call("write");
        on.teardown = (id) => send({{ id, error: {{ code: -32601, message: "Method not found" }} }});
        on.data = async (result) => {{
          data(result);
          out.title = (await call("read")).structuredContent.title;
          document.body.style.height = "200px";
          call("unlabelled", {{ n: 1 }});
        }};"#
    );
    let mut spec = spec(&[("close", &script)]);
    spec["resources"][0]["_meta"] = json!({ "ui": { "csp": { "resourceDomains": [site] } } });
    let (report, fixture) = check(spec, "").await;
    assert_findings(&report, &BROWSER_CHECKS, &[]);
    let not_run: Vec<_> = report.checks.iter().filter(|it| it.status == Status::NotRun).map(|it| it.id.id()).collect();
    assert_eq!(
        not_run,
        [
            "protocol.output-schema",
            "app.plain-app-only",
            "action.bad-arguments",
            "action.scenario",
            "lock.widened",
            "lock.changed"
        ]
    );
    assert_eq!(report.outcome, Outcome::Passed);

    assert_eq!(called(&fixture), ["close", "for_the_model", "read"].map(String::from).into());
    assert_eq!(json!(report.withheld), json!([{ "view": "close", "tool": "unlabelled", "arguments": "{\"n\":1}" }]));
    assert_eq!(report.html().matches("src=\"data:image/webp;base64,").count(), 9);
}

#[tokio::test]
async fn views_that_do_not_render() {
    let (report, _) = check_views(&[
        ("crashes", "on.load = () => missing()"),
        ("leaves", "on.data = () => location.href = '/elsewhere'"),
        ("half", "on.initialized = () => { throw new Error('half way') }"),
        ("blank", "on.context = ({ theme }) => theme === 'dark' ? on.data = () => {} : out.style.color = 'white'"),
    ])
    .await;
    assert_findings(
        &report,
        &BROWSER_CHECKS,
        &[
            ("view.handshake:crashes", "never sent `ui/initialize`"),
            ("view.error:crashes", "ReferenceError: missing is not defined"),
            ("view.handshake:leaves", "The host gave up on it"),
            ("view.handshake:half", "never `ui/notifications/initialized`"),
            ("view.error:half", "Uncaught (in promise) Error: half way"),
            ("view.blank:blank", "empty after the result has arrived. [dark, wide; dark, narrow]"),
            ("view.blank:blank", "cannot be told from its background. [light, wide; light, narrow]"),
        ],
    );
}

#[tokio::test]
async fn views_that_misbehave() {
    let (site, unused) = (site().await, site().await);
    let reckless = format!(
        r#"
        document.body.style.minHeight = "100vh";
        fetch("{site}/data").catch(() => {{}});
        import("{site}/" + "lib.js");
        const {{ data }} = on;
        on.data = (result) => {{
          data(result);
          call("nothing"), call("for_the_model");
          setTimeout(() => call("write"), 1000);
          if (innerWidth < 500) throw new Error("too narrow");
        }};"#
    );
    let mut spec = spec(&[("reckless", &reckless)]);
    let csp = json!({ "resourceDomains": [site], "connectDomains": [unused] });
    spec["resources"][0]["_meta"] = json!({ "ui": { "csp": csp } });
    let (report, fixture) = check(spec, "").await;
    assert_findings(
        &report,
        &BROWSER_CHECKS,
        &[
            ("view.size:reckless", "follows that of its frame"),
            ("view.request:reckless", "/data (connect-src)"),
            ("view.call:reckless", "\"nothing\", which the server does not list"),
            ("view.call:reckless", "\"for_the_model\", which is not visible to apps"),
            ("view.error:reckless", "[light, narrow; dark, narrow]"),
            ("action.no-gesture:reckless", "\"write\""),
            ("csp.unused:ui://reckless", &unused),
            ("csp.unpinned:ui://reckless", "/lib.js"),
        ],
    );
    assert!(!called(&fixture).contains("write"));
}

#[tokio::test]
async fn views_that_cannot_take_trouble() {
    let fragile = r#"
        const { initialized } = on;
        on.initialized = () => { initialized(); setTimeout(() => out.textContent || (on.result = () => {}), 1500) };
        on.data = ({ title }) => { out.innerHTML += `<b>${title}</b>`; setTimeout(() => eval("out.dataset.drawn = String(Date.now())")) };
        on.error = ({ structuredContent }) => structuredContent.title;
        on.cancelled = () => { throw new Error("not now") };
        on.teardown = () => {};"#;
    let picky = r#"
        const icons = { open: { name: "door" } };
        on.data = ({ state, title }) => { out.title = icons[state].name; out.innerHTML = title };"#;
    let (report, _) = check_views(&[("fragile", fragile), ("picky", picky)]).await;
    assert_findings(
        &report,
        &BROWSER_CHECKS,
        &[
            ("view.late-result:fragile", "its frame is empty"),
            ("view.repeated-result:fragile", "shows \"Ada Lovelace\" once more"),
            ("view.error-result:fragile", "TypeError"),
            ("view.cancelled:fragile", "not now"),
            ("view.teardown:fragile", "did not answer"),
            ("csp.eval:fragile", "It tried to evaluate \"out.dataset.drawn"),
            ("view.markup:fragile", "structuredContent.title became an element, and its script ran"),
            ("view.markup-call:fragile", "sent `tools/call`"),
            ("view.markup:picky", "structuredContent.title"),
            ("view.markup-call:picky", "sent `tools/call`"),
        ],
    );
}

#[tokio::test]
async fn a_view_is_not_blamed_for_what_the_gate_withholds() {
    let mut spec = spec(&[
        ("starved", "on.data = async () => out.textContent = (await call('unlabelled')).structuredContent.title"),
        ("writer", "let height = 100; setInterval(() => resize(height += 7), 150)"),
    ]);
    spec["tools"][1]["annotations"] = json!({ "destructiveHint": true });
    let (report, fixture) = check(spec, "").await;
    assert_findings(
        &report,
        &BROWSER_CHECKS,
        &[
            ("view.untried:starved", "waits for \"unlabelled\""),
            ("view.untried:writer", "declared to write"),
            ("view.size:writer", "never came to rest"),
        ],
    );
    assert_eq!(called(&fixture), ["for_the_model", "read", "starved"].map(String::from).into());
}

#[tokio::test]
async fn a_declared_origin_that_is_down_is_no_verdict_on_the_view() {
    // Bound and never listening, so that no other test can get the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let down = format!("http://{}", socket.local_addr().unwrap());
    let mut spec = spec(&[("remote", &format!("on.load = () => import('{down}/sdk@1.0.0')"))]);
    spec["resources"][0]["_meta"] = json!({ "ui": { "csp": { "resourceDomains": [down] } } });
    let (report, _) = check(spec, "").await;
    assert!(report.reason.as_ref().unwrap().contains("/sdk@1.0.0, which cannot be reached"), "{report:#?}");
    assert!(report.findings.iter().all(|finding| finding.status != Status::Failed), "{report:#?}");
}
