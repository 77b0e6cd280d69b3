//! What the audit log holds, how it is read, and how tampering shows.

use crate::support::*;

/// A stopped Casement whose log has four rows.
async fn four_calls() -> Folder {
    let mut app = TestApp::start().await;
    let chat = app.chat().await;
    for n in 1..=4 {
        chat.run("echo", json!({"n": n})).await;
    }
    app.server.stop().await;
    app.folder
}

async fn printed_rows(folder: &Folder, filters: &[&str]) -> Vec<Value> {
    let printed = folder.print(&[&["audit", "--json"], filters].concat()).await;
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn a_row_says_who_did_what_and_the_server_gets_its_correlation_id() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    view.call("echo", json!({"title": "写周报"})).await;
    let rows = app.audit("call").await;
    let expected = json!({
        "User": "ada", "Origin": "view", "ConversationId": chat.id, "ThreadId": view.thread_id, "PluginId": "app",
        "ToolName": "echo", "TemplateHash": view.act("DescribeView", json!({})).await["Template"]["Hash"],
        "Arguments": r#"{"title":"写周报"}"#, "Decision": "allowed", "Outcome": "ok",
    });
    assert_eq!(rows[1], with(rows[1].clone(), expected));
    assert!(rows[1]["DurationMs"].is_i64() && rows[0]["ThreadId"] == view.thread_id);
    let received = lines(&app.plugin.requests("tools/call"), "params/_meta/casement~1correlationId");
    assert_eq!(received, lines(&rows, "CorrelationId"));
    assert_ne!(received[0], received[1]);
}

#[tokio::test]
async fn secrets_are_redacted_in_the_log_but_reach_the_tool() {
    let app = TestApp::start().await;
    let view = app.chat().await.open_view().await;
    let arguments = json!({"password": SECRET, "note": format!("https://a.test/?token={SECRET}")});
    assert_eq!(parsed(&view.call("echo", arguments.clone()).await["Result"])["structuredContent"], arguments);
    view.call("count", json!({"n": {"password": SECRET}})).refusal().await;
    view.act("CallMCPTool", json!({"ToolName": "echo", "Arguments": format!("{{\"password\":\"{SECRET}")}))
        .refusal()
        .await;
    let address = format!("https://ada:{SECRET}@a.test/");
    view.read(&address).refusal().await;
    view.act("ReportViewEvent", json!({"Kind": "link", "Detail": address})).await;
    view.call("echo", json!({"file": "x".repeat(1_000_000)})).await;

    let rows = app.audit("call").await;
    assert_eq!(
        parsed(&rows[1]["Arguments"]),
        json!({"password": "[redacted]", "note": "https://a.test/?token=[redacted]"})
    );
    let huge = text(&rows[4]["Arguments"]);
    assert!(
        huge.len() < 4096 && huge.starts_with(r#"{"file":"xxx"#) && huge.contains("1000011 bytes, sha256 "),
        "{huge}"
    );
    let everything = app.folder.print(&["audit", "--json"]).await + &app.folder.log();
    assert!(everything.contains(r#""Kind":"link""#) && !everything.contains(SECRET), "{everything}");
}

#[tokio::test]
async fn redaction_can_be_turned_off() {
    let app = TestApp::with_toml("audit.redact = false").await;
    app.chat().await.run("echo", json!({"password": SECRET})).await;
    assert_contains(text(&app.audit("call").await[0]["Arguments"]), SECRET);
}

#[tokio::test]
async fn a_call_does_not_run_when_its_row_cannot_be_written() {
    let app = TestApp::start().await;
    app.script([calls("echo", json!({})), says("It failed")]);
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let waiting = view.call("destroy", json!({}));
    let approval = chat.user.next_approval().await;
    app.folder.sql("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'no room'); END").await;
    chat.user.decide(&approval, "approve").await;
    for action in [waiting, view.call("echo", json!({})), chat.run("echo", json!({})), view.read("app://notes")] {
        action.refused("InternalError", "storage").await;
    }
    assert_eq!(chat.turn("Go").await["Messages"][0]["Status"], "failed");
    assert_eq!(app.called(), ["show"]);
    assert_contains(&app.folder.log(), "no room");

    app.folder.sql("DROP TRIGGER full").await;
    view.call("echo", json!({})).await;
    assert_contains(&app.folder.print(&["audit", "--verify"]).await, "intact");
}

#[tokio::test]
async fn the_log_outlives_a_conversation_and_reads_the_same_everywhere() {
    let app = TestApp::start().await;
    let (adas, bobs) = (app.chat().await, app.user("bob").await.chat().await);
    adas.run("echo", json!({})).await;
    bobs.run("=cmd|calc\u{1b}[2J", json!({})).refusal().await;
    adas.run("app_only", json!({})).refusal().await;
    adas.act("DeleteConversation", json!({})).await;

    let rows = app.audit("call").await;
    assert_eq!(printed_rows(&app.folder, &[]).await, rows);
    for (filters, expected) in [
        (&["--conversation", &adas.id][..], &["1", "3"][..]),
        (&["--user", "ada", "--decision", "refused", "--since", "1h"], &["3"]),
        (&["--until", "2020-01-01"], &[]),
    ] {
        assert_eq!(lines(&printed_rows(&app.folder, filters).await, "Seq"), expected, "{filters:?}");
    }
    let page = app.admin().call("DescribeAuditList", json!({"BeforeSeq": 3, "Limit": 1})).await;
    assert_eq!(page, json!({"AuditList": [rows[1]], "HasMore": true}));
    let table = app.folder.print(&["audit"]).await;
    assert!(table.lines().count() == 3 && !table.contains('\u{1b}'), "{table}");

    let csv = app.folder.print(&["audit", "--csv"]).await;
    assert_contains(&csv, ",'=cmd|calc");
    let export = app.admin().post("/audit/export").json(&json!({"Format": "csv"})).send().await.unwrap();
    assert_eq!(export.bytes().await.unwrap(), csv);
}

#[tokio::test]
async fn verify_finds_edited_deleted_and_truncated_rows() {
    for (tampering, finding) in [
        ("UPDATE audit SET actor = 'bob' WHERE seq = 2", "row 2 has been altered"),
        ("DELETE FROM audit WHERE seq = 2", "row 2 is missing"),
        ("DELETE FROM audit WHERE seq > 2", "rows 3 to 4 are missing"),
        ("DELETE FROM audit WHERE seq > 2; UPDATE audit_head SET last_seq = 2", "missing"),
        ("DELETE FROM audit; DELETE FROM audit_head; DELETE FROM signing_keys", "missing"),
    ] {
        let folder = four_calls().await;
        assert_eq!(folder.print(&["audit", "--verify"]).await, "Rows 1 to 4 are intact.\n");
        folder.sql(tampering).await;
        assert_contains(&folder.complaint(&["audit", "--verify"]).await, finding);
        folder.serve(&[]).await.stop().await;
        assert_contains(&folder.complaint(&["audit", "--verify"]).await, finding);
    }
}

/// A row from 2020, sealed with `OLD_KEY`. That it verifies also shows that the seal has kept its format.
const OLD_ROW: &str = "
    INSERT INTO audit (seq, at, kind, actor, origin, conversation_id, thread_id, plugin_id, tool_name, template_hash,
        correlation_id, decision, detail, arguments, seal)
    VALUES (1, 1600000000000, 'call', 'ada', 'view', '', '', 'app', 'echo', '', '', 'allowed', '', '{}',
        'c45522787772be727340c05a818166e4');
    UPDATE audit_head SET last_seq = 1, last_at = 1600000000000, seal = '168c369cfef3332e186001f932042d45'";
const OLD_KEY: &str = "a-key-for-tests-that-is-long-enough";

#[tokio::test]
async fn rows_are_kept_for_good_unless_a_retention_is_set() {
    let mut app = TestApp::with_toml(format!("encryption_key = '{OLD_KEY}'")).await;
    app.folder.sql(OLD_ROW).await;
    app.restart().await;
    app.chat().await.run("echo", json!({})).await;
    assert_eq!(app.folder.print(&["audit", "--verify"]).await, "Rows 1 to 2 are intact.\n");

    app.folder.write("casement.toml", app.folder.read("casement.toml") + "\n[audit]\nretention_days = 30");
    app.restart().await;
    eventually(async || (lines(&app.audit("call").await, "Seq") == ["2"]).then_some(())).await;
    assert_eq!(app.folder.print(&["audit", "--verify"]).await, "Rows 2 to 2 are intact.\n");
}
