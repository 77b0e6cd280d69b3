//! A result is stored once, as it was sent. The View gets that, and the model a copy derived from it.

use crate::support::*;

/// Text that is easily damaged on its way.
const AWKWARD: &str = "写周报 é e\u{301} 👩‍👩‍👧 \0 \u{1}0 \u{2028} \"\\ \r\n\ndata: [DONE]\n\n</script>";

/// Has the model call a tool, checks that its View gets `raw` by every route, and returns the status of the call
/// and what the model was told.
async fn deliver(app: &TestApp, chat: &Chat, name: &str, raw: &str) -> (String, String) {
    app.script([calls(name, json!({})), says("Ok")]);
    let mut events = chat.say("Go").await;
    let live = events.until("message.done").await["Message"].take();
    let view = chat.view(&live["Contents"][0]["McpApp"]);
    let history =
        async || chat.act("DescribeConversationMessageList", json!({"Limit": 1})).await["MessageList"][0].take();
    for message in [&live, &events.response().await["Messages"][0], &history().await] {
        assert!(message["Contents"][0]["McpApp"]["ToolResult"] == raw, "{name}");
    }
    assert!(view.act("DescribeView", json!({})).await["Message"] == live, "{name}");
    assert!(view.call(name, json!({})).await["Result"] == raw, "{name}");
    (text(&live["Status"]).into(), app.told().pop().unwrap().strip_prefix("tool: ").unwrap().into())
}

#[tokio::test]
async fn each_kind_of_result_reaches_the_view_as_sent_and_the_model_without_meta() {
    let cases = [
        (
            r#"{"content":[{"type":"text","text":"plain","_meta":{"m":"PRIVATE"}}],"structuredContent":{"s":1},"_meta":{"m":"PRIVATE"}}"#,
            "plain",
        ),
        (
            r#"{"structuredContent":{"big":12345678901234567890123},"_meta":{"m":"PRIVATE"}}"#,
            r#"{"big":12345678901234567890123}"#,
        ),
        (r#"{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"}]}"#, "[image image/png]"),
        (r#"{"content":[{"type":"text","text":"No such city"}],"isError":true}"#, "Error: No such city"),
        (r#"{"content":[],"_meta":{"m":"PRIVATE"}}"#, "The tool returned nothing."),
        (
            r#"{ "z": 1e999, "content": [{"type":"hologram"}, {"type":"text","text":"a"}], "isError": null }"#,
            "[hologram]\na",
        ),
        (r#"{"content":[{"type":"text","text":"a","annotations":{"priority":"high"}}],"structuredContent":[1]}"#, "a"),
        (r#"{"content":[{"type":"text","text":"cut \ud83d"}]}"#, "cut \u{fffd}"),
    ];
    let tools: Vec<_> =
        cases.iter().enumerate().map(|(n, (raw, _))| view_tool(&format!("t{n}"), json!({"raw": raw}))).collect();
    let app = TestApp::with_tools(tools).await;
    let chat = app.chat().await;
    for (n, (raw, expected)) in cases.into_iter().enumerate() {
        let (status, told) = deliver(&app, &chat, &format!("t{n}"), raw).await;
        assert_eq!((&*told, status == "failed"), (expected, expected.starts_with("Error")));
        assert_eq!(chat.run(&format!("t{n}"), json!({})).await["Text"], expected, "another agent is told the same");
    }
    assert!(app.model.requests().iter().all(|request| !request.body.to_string().contains("PRIVATE")));
}

#[tokio::test]
async fn a_large_result_is_whole_for_the_view_and_trimmed_for_the_model() {
    for bytes in [200_001, 5_000_001] {
        let raw = json!({"content": [{"type": "text", "text": "周".repeat(bytes / 3)}]}).to_string();
        let app = TestApp::with_tools([view_tool("large", json!({"raw": raw}))]).await;
        let (_, told) = deliver(&app, &app.chat().await, "large", &raw).await;
        assert!(told.len() < 50_000 && told.starts_with('周') && told.ends_with(&format!("of {bytes} bytes.]")));
    }
}

#[tokio::test]
async fn a_protocol_error_is_a_failed_call_in_the_servers_words() {
    let broken = view_tool("broken", json!({"error": {"code": -32603, "message": "Out of paper"}}));
    let app = TestApp::with_tools([broken]).await;
    app.script([calls("broken", json!({})), says("Sorry")]);
    let chat = app.chat().await;
    let message = chat.turn("Go").await["Messages"][0].take();
    assert!(message["Status"] == "failed" && message["Contents"][0]["McpApp"]["ToolResult"].is_null());
    assert_contains(text(&message["Contents"][1]["Text"]), "Out of paper");
    assert_contains(&app.told()[2], "Out of paper");
    chat.open_view().await.call("broken", json!({})).refused("FailedOperation", "Out of paper").await;
}

#[tokio::test]
async fn text_is_intact_on_every_path_in_either_database() {
    for toml in [String::new(), format!("database = '{}'", postgres::new_database())] {
        let mut app = TestApp::with_toml(&toml).await;
        let arguments = json!({AWKWARD: AWKWARD});
        app.script([says(AWKWARD).call("app__show", arguments.clone()).split(7), says("Ok"), says("Still here")]);
        let chat = app.chat().await;
        let events = chat.say(AWKWARD).await.all().await;
        let deltas: Vec<_> = events.iter().filter(|event| event["Type"] == "text.delta").cloned().collect();
        assert_eq!(lines(&deltas, "Text").concat(), format!("{AWKWARD}Ok"));
        let mcp_app = &events.last().unwrap()["Response"]["Messages"][1]["Contents"][0]["McpApp"];
        let view = chat.view(mcp_app);
        view.tell_model(AWKWARD).await;
        view.act("SaveViewState", json!({"State": arguments.to_string()})).await;
        chat.act("ModifyConversation", json!({"Title": AWKWARD})).await;
        let (told, messages) = (app.told(), chat.messages().await);
        assert_eq!(
            told,
            [format!("user: {AWKWARD}"), format!("assistant: {AWKWARD}[app__show]"), format!("tool: {arguments}")]
        );
        assert_eq!(lines(&messages[..2], "Contents/0/Text"), [AWKWARD; 2]);

        app.restart().await;
        assert_eq!(chat.messages().await, messages);
        assert_eq!(chat.act("DescribeConversation", json!({})).await["Title"], AWKWARD);
        let described = view.act("DescribeView", json!({})).await;
        assert_eq!((parsed(&described["ViewState"]), text(&described["ModelContext"])), (arguments.clone(), AWKWARD));
        assert_eq!(parsed(&view.call("echo", arguments.clone()).await["Result"])["structuredContent"], arguments);
        assert_eq!(lines(&app.audit("call").await, "Arguments"), vec![arguments.to_string(); 2]);
        chat.turn("Again").await;
        assert_eq!(app.told()[..3], told);
        assert_contains(&app.folder.print(&["audit", "--verify"]).await, "intact");
        assert_eq!(app.folder.path("data/casement.db").exists(), toml.is_empty());
    }
}

#[tokio::test]
async fn a_character_that_javascript_cut_in_half_costs_only_itself() {
    let app = TestApp::start().await;
    app.script([says("Ok")]);
    let chat = app.chat().await;
    let body = with(question("cut HALF"), json!({"ConversationId": chat.id})).to_string().replace("HALF", r"\ud83d");
    Events::open(chat.user.post("/adp/v2/chat").body(body)).await.response().await;
    assert_eq!(app.told(), ["user: cut \u{fffd}"]);

    let fields = json!({"PluginId": "app", "ToolName": "echo", "Arguments": r#"{"a":"cut \ud83d"}"#});
    assert_eq!(parsed(&chat.act("RunTool", fields).await["Text"]), json!({"a": "cut \u{fffd}"}));
}

#[tokio::test]
async fn a_result_that_the_reply_omits_is_still_stored() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let request = json!({"PluginId": "app", "ToolName": "show", "Arguments": r#"{"n":1}"#, "OmitResult": true});
    let reply = chat.act("RunTool", request).await;
    assert!(reply["Result"] == "" && reply["McpApp"].get("ToolResult").is_none(), "{reply}");
    assert_eq!(parsed(&chat.messages().await[0]["Contents"][0]["McpApp"]["ToolResult"])["structuredContent"]["n"], 1);
}
