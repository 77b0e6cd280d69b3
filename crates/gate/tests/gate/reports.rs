use casement_gate::{Check, Outcome, Status, Terminal};
use casement_plugins::Transport;
use casement_testkit::mcp::Fixture;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn warnings_pass_unless_denied_and_a_waiver_covers_only_what_it_names() {
    let silent = |name| tool(name, json!({ "annotations": {} }));
    let fixture = Fixture::http(json!({ "tools": [silent("a"), silent("b")] })).await;
    let mut options = options(
        &fixture.url(),
        "[waive]\n'app.no-view' = 'Later'\n'action.annotations:a' = 'Legacy'\n'view.size' = 'Old'",
    );
    for (deny_warnings, outcome, status) in
        [(false, Outcome::Passed, Status::Warned), (true, Outcome::Failed, Status::Failed)]
    {
        options.deny_warnings = deny_warnings;
        let report = run(&options).await;
        let findings: Vec<_> =
            report.findings.iter().map(|it| (it.id.as_str(), it.status, it.waiver.as_deref())).collect();
        assert_eq!(
            findings,
            [
                ("action.annotations:b", status, None),
                ("app.no-view:tools/list", Status::Waived, Some("Later")),
                ("action.annotations:a", Status::Waived, Some("Legacy")),
            ]
        );
        assert_eq!((report.outcome, &report.unused_waivers[..]), (outcome, &["view.size".to_owned()][..]));
        assert!(report.junit().contains(&format!("failures=\"{}\"", u8::from(deny_warnings))));
    }
}

#[tokio::test]
async fn a_servers_words_stay_text_and_its_secrets_stay_out() {
    let secret = "4f9a1c7e2b8d6035aa";
    let said = format!("<img src=x> \u{1b}[2J\u{0} \u{202e} ]]> {secret}");
    let failing = tool(
        "a<b>",
        json!({ "reply": { "result": { "isError": true, "content": [{ "type": "text", "text": said }] } } }),
    );
    let fixture = Fixture::http(json!({ "name": "<script>", "tools": [failing] })).await;
    let mut options = options(&fixture.url(), "tools.'a<b>'.arguments = {}");
    let headers = [("Authorization".to_owned(), format!("Bearer {secret}"))].into();
    options.target = Transport::Http { url: format!("{}?key=hunter2", fixture.url()).parse().unwrap(), headers };
    let report = run(&options).await;
    assert_eq!(fixture.requests("tools/call")[0]["headers"]["authorization"], format!("Bearer {secret}"));

    let terminal = Terminal { colour: false, live: false }.summary(&report);
    for text in [&terminal, &report.html(), &report.junit()] {
        assert!(text.contains("[redacted]") && !text.contains(['\u{1b}', '\0', '\u{202e}']), "{text}");
    }
    for markup in [report.html(), report.junit()] {
        assert!(markup.contains("&lt;img src=x&gt;"));
        assert!(["<img", "<script", "a<b>", "]]>"].iter().all(|raw| !markup.contains(raw)), "{markup}");
    }
    let json = report.json();
    assert!(!json.contains(secret) && !json.contains("hunter2"));
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["findings"][0]["id"], "protocol.result:a<b>");
}

#[test]
fn the_manual_lists_every_check_with_its_severity() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/checking.md")).unwrap();
    for check in Check::ALL {
        let row = format!("| `{}` | {} |", check.id(), if check.fails() { "fails" } else { "warns" });
        assert!(manual.contains(&row), "{row}");
    }
}
