//! What is left of a conversation that has been deleted.

use crate::support::*;

/// Whether any file in the data folder holds these bytes.
fn is_on_disk(app: &TestApp, words: &str) -> bool {
    let files = std::fs::read_dir(app.folder.path("data")).unwrap();
    files
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(words))
}

#[tokio::test]
async fn deleting_a_conversation_leaves_only_its_audit_rows_on_disk() {
    // Long texts are stored in pages of their own, and short ones among other conversations' rows.
    let marked = |what: &str, times: usize| format!("{what}-mark ").repeat(times);
    let result = |what, times| json!({"result": {"content": [{"type": "text", "text": marked(what, times)}]}});
    let app =
        TestApp::with_tools([view_tool("short", result("short", 1)), view_tool("long", result("long", 9000))]).await;
    let (doomed, kept) = (app.chat().await, app.chat().await);
    for times in [1, 3000] {
        let reply = Script::new().reasoning(&marked("thought", times)).text(&marked("reply", times));
        app.script([calls("short", json!({"a": "argument-mark"})).call("app__long", json!({})), reply, says("Fine")]);
        let response = doomed.turn(&marked("question", times)).await;
        kept.turn(&marked("kept", times)).await;
        let view = doomed.view(&response["Messages"][0]["Contents"][0]["McpApp"]);
        for _ in 0..2 {
            view.act("SaveViewState", json!({"State": json!(marked("state", times)).to_string()})).await;
            view.tell_model(&marked("context", times)).await;
        }
    }
    doomed.act("ModifyConversation", json!({"Title": "title-mark"})).await;
    let view = doomed.open_view().await;
    view.call("echo", json!({})).await;
    let content = ["question", "title", "thought", "reply", "short", "long", "state", "context"]
        .map(|what| format!("{what}-mark"));
    assert!(content.iter().all(|words| is_on_disk(&app, words)));

    doomed.act("DeleteConversation", json!({})).await;
    assert_eq!(content.iter().filter(|words| is_on_disk(&app, words)).collect::<Vec<_>>(), [""; 0]);
    view.call("echo", json!({})).refused("ResourceNotFound", "").await;
    assert!(is_on_disk(&app, "kept-mark") && kept.messages().await.len() == 4);
    assert_contains(
        text(&app.audit("call").await.iter().find(|row| row["ToolName"] == "short").unwrap()["Arguments"]),
        "argument-mark",
    );
}
