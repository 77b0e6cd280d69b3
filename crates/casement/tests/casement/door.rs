//! The checks on every tool call. A refusal reaches no plugin and leaves an audit row.

use casement_testkit::mcp::Fixture;

use crate::support::*;

#[tokio::test]
async fn someone_elses_id_looks_like_one_that_does_not_exist() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let fields = json!({
        "PluginId": "app", "ToolName": "echo", "Uri": TEMPLATE, "Method": "tools/list", "Title": "Mine",
        "State": "1", "Context": "{}", "Kind": "link", "Detail": "",
    });
    let of_conversation = "RunTool DescribeConversation ModifyConversation ResetConversation DeleteConversation \
        DescribeConversationMessageList DescribeModelContextList";
    let of_view =
        "CallMCPTool ReadMCPResource DescribeView DescribeMCPList SaveViewState UpdateModelContext ReportViewEvent";
    for stranger in [app.user("bob").await, app.user("Ada").await, app.admin()] {
        for (key, id, actions) in
            [("ConversationId", &chat.id, of_conversation), ("ThreadId", &view.thread_id, of_view)]
        {
            for action in actions.split(' ') {
                let ask = |id: &str| stranger.call(action, with(fields.clone(), json!({ key: id }))).refusal();
                let refusal = ask(id).await;
                assert_eq!((refusal.status, &*refusal.code), (404, "ResourceNotFound"), "{action}");
                assert_eq!(refusal, ask(&"0".repeat(id.len())).await, "{action}");
            }
        }
        assert_eq!(stranger.call("DescribeConversationList", json!({})).await["TotalCount"], "0");
    }
    assert_eq!(app.called(), ["show"]);
    assert_eq!(chat.act("DescribeConversation", json!({})).await["Title"], "show");
    let rows = app.audit("call").await;
    assert_eq!(lines(&rows[1..5], "User Origin Decision"), [["bob user refused"; 2], ["bob view refused"; 2]].concat());
    assert_eq!((&rows[1]["ConversationId"], &rows[3]["ThreadId"]), (&json!(chat.id), &json!(view.thread_id)));
}

#[tokio::test]
async fn a_view_reaches_only_its_own_plugin() {
    let other = Fixture::http(plugin_spec(&[tool("theirs", json!({}))])).await;
    let app = TestApp::with_toml(format!("[plugins.other]\nurl = '{}'", other.url())).await;
    app.plugin_ready("other").await;
    let view = app.chat().await.open_view().await;
    let fields = json!({"PluginId": "other", "ToolName": "echo", "Uri": "app://notes", "Method": "resources/list"});
    for action in ["CallMCPTool", "ReadMCPResource", "DescribeMCPList"] {
        view.act(action, fields.clone()).refused("UnauthorizedOperation", "its own plugin").await;
    }
    view.call("theirs", json!({})).refused("ResourceNotFound", "theirs").await;
    assert_eq!(view.read("app://notes").await["Contents"][0]["Text"], "Notes");

    assert!(["tools/call", "resources/read", "resources/list"].iter().all(|method| other.requests(method).is_empty()));
    let expected = ["app show allowed", "other echo refused", "app theirs refused"];
    assert_eq!(lines(&app.audit("call").await, "PluginId ToolName Decision"), expected);
    let reads = app.audit("read").await;
    assert_eq!(lines(&reads, "PluginId Decision"), ["other refused", "other refused", "app allowed"]);
    assert_contains(text(&reads[0]["Detail"]), "app://notes");
}

#[tokio::test]
async fn visibility_and_the_operators_rules_decide_who_may_call() {
    let app = Setup { plugin_toml: "tools.echo.approval = 'deny'", ..Default::default() }.start().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    view.call("model_only", json!({})).refused("UnauthorizedOperation", "not visible").await;
    chat.run("app_only", json!({})).refused("UnauthorizedOperation", "not visible").await;
    view.call("echo", json!({})).refused("UnauthorizedOperation", "policy").await;
    chat.run("echo", json!({})).refused("UnauthorizedOperation", "policy").await;
    let posing = json!({"PluginId": "app", "ToolName": "app_only", "Origin": "view"});
    chat.act("RunTool", posing).refused("InvalidParameter", "Origin").await;
    view.call("app_only", json!({})).await;
    chat.run("model_only", json!({})).await;

    assert_eq!(app.called(), ["show", "app_only", "model_only"]);
    assert_eq!(lines(&app.audit("call").await[1..5], "Origin Decision"), ["view refused", "user refused"].repeat(2));
    let for_model = lines(list(&chat.user.call("DescribeToolList", json!({})).await["ToolList"]), "ToolName");
    let for_view = parsed(&view.act("DescribeMCPList", json!({"Method": "tools/list"})).await["Result"]);
    let for_view = lines(list(&for_view["tools"]), "name");
    for (listed, own) in [(for_model, "model_only"), (for_view, "app_only")] {
        assert_eq!(listed, ["show", "hang", "count", own, "unlabelled", "destroy"]);
    }
}

#[tokio::test]
async fn arguments_must_be_an_object_that_fits_the_schema() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let deep = format!("{{\"n\":{}", "[".repeat(99));
    let bad =
        ["[]", "null", "7", "\"{}\"", "{\"n\":1", "{\"n\":1} x", "{}", "{\"n\":\"1\"}", "{\"n\":1,\"n\":0.5}", &deep];
    for arguments in bad {
        let fields = json!({"PluginId": "app", "ToolName": "count", "Arguments": arguments});
        view.act("CallMCPTool", fields.clone()).refused("InvalidParameter", "rguments").await;
        chat.act("RunTool", fields).refused("InvalidParameter", "rguments").await;
    }
    view.act("CallMCPTool", json!({"ToolName": "echo", "Arguments": {}}))
        .refused("InvalidParameter", "Arguments")
        .await;
    view.act("CallMCPTool", json!({})).refused("MissingParameter", "ToolName").await;
    for missing in ["ThreadId", "PluginId"] {
        view.act("CallMCPTool", json!({"ToolName": "echo", missing: ""})).refused("MissingParameter", missing).await;
    }
    assert_eq!((app.called().len(), chat.messages().await.len()), (1, 1));
    assert_eq!(lines(&app.audit("call").await[1..=2 * bad.len()], "ToolName Decision"), ["count refused"].repeat(20));

    for fields in [json!({}), json!({"Arguments": ""}), json!({"Arguments": null})] {
        let reply = view.act("CallMCPTool", with(json!({"ToolName": "echo"}), fields)).await;
        assert_eq!(parsed(&reply["Result"])["structuredContent"], json!({}));
    }
}

#[tokio::test]
async fn a_number_in_the_arguments_is_never_changed_on_the_way() {
    let app = TestApp::start().await;
    let view = app.chat().await.open_view().await;
    let call = |arguments| view.act("CallMCPTool", json!({"ToolName": "echo", "Arguments": arguments}));
    let exact = r#"{"a":18446744073709551615,"b":-9007199254740993,"c":0.1,"d":51.248178375505404}"#;
    assert_contains(text(&call(exact).await["Result"]), exact);
    call(r#"{"id":12345678901234567890123}"#).refused("InvalidParameter", "").await;
}

#[tokio::test]
async fn an_early_view_loads_but_cannot_act_until_its_call_is_let_through() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    for (ending, let_through) in [("1}", true), ("\"one\"}", false)] {
        app.script([
            Script::new().start_call("app__count").arguments("{\"n\":").gate(ending).arguments(ending),
            says("Ok"),
        ]);
        let mut events = chat.say("Count").await;
        let view = chat.view(&events.until("content.added").await["Content"]["McpApp"]);
        assert_eq!(view.read(TEMPLATE).await["Contents"][0]["Text"], "<p>First</p>");
        assert!(view.act("DescribeView", json!({})).await["Template"].is_object());
        let acts = || {
            let save = view.act("SaveViewState", json!({"State": "1"}));
            [view.call("echo", json!({})), view.read("app://notes"), view.tell_model("Hi"), save]
        };
        for action in acts() {
            action.refused("UnauthorizedOperation", "not been let through").await;
        }
        app.model.release(ending);
        events.response().await;
        for action in acts() {
            assert_eq!(action.outcome().await.is_ok(), let_through);
        }
    }
    assert_eq!(app.called(), ["count", "echo"]);
}

#[tokio::test]
async fn a_view_ends_with_its_conversation() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    view.call("echo", json!({})).await;
    chat.act("DeleteConversation", json!({})).await;
    view.call("echo", json!({})).refused("ResourceNotFound", "").await;
    assert_eq!(app.called(), ["show", "echo"]);
}

/// Repeats an action until it is refused, and returns how often it ran. An allowance refills as time passes.
async fn run_until_refused(action: impl Fn() -> Action, limit_name: &str) -> usize {
    for count in 0..20 {
        if let Err(refusal) = action().outcome().await {
            assert_eq!((refusal.status, &*refusal.code), (429, "RequestLimitExceeded"));
            assert_contains(&refusal.message, limit_name);
            return count;
        }
    }
    panic!("{limit_name} was never reached")
}

#[tokio::test]
async fn one_view_cannot_use_up_anothers_rate() {
    let app = TestApp::with_toml("limits.view_calls_per_minute = 2").await;
    let chat = app.chat().await;
    let (greedy, quiet) = (chat.open_view().await, chat.open_view().await);
    let ran = run_until_refused(|| greedy.call("echo", json!({})), "limits.view_calls_per_minute").await;
    quiet.call("echo", json!({})).await;
    assert!(ran >= 2 && app.called().len() == ran + 3);
    assert_eq!(lines(&app.audit("call").await[ran + 2..], "Decision"), ["refused", "allowed"]);
}

#[tokio::test]
async fn one_user_cannot_use_up_anothers_rate() {
    let app = TestApp::with_toml("limits.calls_per_minute = 3").await;
    let (adas, bobs) = (app.chat().await, app.user("bob").await.chat().await);
    let ran = run_until_refused(|| adas.run("echo", json!({})), "limits.calls_per_minute").await;
    bobs.run("echo", json!({})).await;
    assert!(ran >= 2 && app.called().len() == ran + 1);
}

#[tokio::test]
async fn a_flood_of_refused_calls_cannot_fill_the_audit_log() {
    let app = TestApp::with_toml("limits.calls_per_minute = 2").await;
    let user = app.user("ada").await;
    let call = json!({"ThreadId": "unknown", "PluginId": "app", "ToolName": "echo"});
    let mut audited = 0;
    for _ in 0..20 {
        audited += usize::from(user.call("CallMCPTool", call.clone()).refusal().await.status == 404);
    }
    assert!((4..20).contains(&audited), "{audited}");
    assert_eq!(app.audit("call").await.len(), audited);
}

#[tokio::test]
async fn each_size_limit_admits_its_last_byte_and_is_named_when_passed() {
    let limits = "[limits]\narguments_bytes = 100\nview_state_bytes = 100\nmodel_context_bytes = 100";
    let app = TestApp::with_toml(limits).await;
    let view = app.chat().await.open_view().await;
    let object = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    for (action, field, limit) in [
        ("CallMCPTool", "Arguments", "limits.arguments_bytes"),
        ("SaveViewState", "State", "limits.view_state_bytes"),
        ("UpdateModelContext", "Context", "limits.model_context_bytes"),
    ] {
        let send = |bytes| view.act(action, json!({"ToolName": "echo", field: object(bytes)}));
        send(100).await;
        send(101).refused("LimitExceeded", limit).await;
    }
    assert_eq!(view.act("DescribeView", json!({})).await["ViewState"], object(100));
    assert_eq!(lines(&app.audit("call").await, "ToolName Decision"), ["show allowed", "echo allowed", "echo refused"]);
    assert_eq!(app.called(), ["show", "echo"]);
}

#[tokio::test]
async fn a_plugin_that_passes_a_limit_fails_that_call_only() {
    let toml = "[limits]\nresult_bytes = 20000\ntemplate_bytes = 5".into();
    let huge = tool("huge", json!({"result": {"content": [{"type": "text", "text": "x".repeat(20_000)}]}}));
    let app = Setup { toml, tools: vec![huge], ..Default::default() }.start().await;
    let chat = app.chat().await;
    chat.run("huge", json!({})).refused("FailedOperation", "result_bytes").await;
    let described = chat.open_view().await.act("DescribeView", json!({})).await;
    assert_contains(text(&described["TemplateError"]), "limits.template_bytes");
    assert_eq!(gist(&[described["Message"].clone()]), ["tool_call success {}"]);
    assert_eq!(lines(&app.audit("call").await, "ToolName Outcome"), ["huge failed", "show ok"]);
}

#[tokio::test]
async fn a_call_that_takes_too_long_fails() {
    let app = TestApp::with_toml("limits.tool_call_seconds = 1").await;
    let chat = app.chat().await;
    chat.run("hang", json!({})).refused("FailedOperation", "tool_call_seconds").await;
    assert_eq!(lines(&chat.messages().await, "Status"), ["failed"]);
    assert_eq!(lines(&app.audit("call").await, "Outcome"), ["failed"]);
}
