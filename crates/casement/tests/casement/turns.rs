//! The agent loop: what a client hears, and what the model is sent.

use casement_testkit::model::{Rules, Step, sign};

use crate::support::*;

#[tokio::test]
async fn a_turn_with_a_view_sends_its_events_in_order() {
    let app = TestApp::start().await;
    app.script([says("One moment.").call("app__show", json!({"day": 1})), says("There.")]);
    let chat = app.chat().await;
    let events = chat.say("Show me").await.all().await;

    let text_message = |r#type| [format!("message.added {type}"), "content.added text".into(), "text.delta".into()];
    let call = ["message.added tool_call", "content.added mcp_app", "arguments.delta", "message.processing tool_call"];
    let expected = [
        &["request_ack".into(), "response.created".into()][..],
        &text_message("reply"),
        &["message.done reply".into()],
        &call.map(String::from),
        &["message.done tool_call".into()],
        &text_message("reply"),
        &["message.done reply".into(), "response.completed".into()],
    ];
    let mut order = lines(&events, "Type Message/Type Content/Type");
    order.dedup();
    assert_eq!(order, expected.concat());
    assert!(events.iter().all(|event| event["ConversationId"] == chat.id));
    assert!(events.iter().filter_map(|event| event["Seq"].as_i64()).is_sorted_by(|a, b| a < b));

    let (ack, response) = (&events[0], &events.last().unwrap()["Response"]);
    assert_eq!(
        (&ack["RequestId"], &response["RelatedRecordId"]),
        (&json!("request-1"), &ack["RequestAck"]["RecordId"])
    );
    let early = &events.iter().find(|event| event["Content"]["Type"] == "mcp_app").unwrap()["Content"]["McpApp"];
    let finished = &response["Messages"][1]["Contents"][0]["McpApp"];
    assert_eq!(*early, json!({"ThreadId": finished["ThreadId"], "PluginId": "app", "ResourceUri": TEMPLATE}));
    assert_eq!(parsed(&finished["ToolResult"])["structuredContent"], json!({"day": 1}));

    let done: Vec<_> = events.iter().filter(|e| e["Type"] == "message.done").map(|e| e["Message"].clone()).collect();
    assert_eq!(done, list(&response["Messages"]));
    assert_eq!(chat.messages().await, [list(&ack["RequestAck"]["Messages"]), &done].concat());
    assert_eq!(app.told(), ["user: Show me", "assistant: One moment.[app__show]", r#"tool: {"day":1}"#]);
}

#[tokio::test]
async fn text_arrives_as_deltas_or_whole_as_the_client_asks() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    for (incremental, r#type, second) in [(true, "text.delta", "two"), (false, "text.replace", "one two")] {
        app.script([says("one ").gate(r#type).text("two").gate(second)]);
        let mut events = chat.stream(with(question("Count"), json!({"Incremental": incremental}))).await;
        assert_eq!(events.until(r#type).await["Text"], "one ");
        app.model.release(r#type);
        assert_eq!(events.until(r#type).await["Text"], second);
        app.model.release(second);
        assert_eq!(gist(list(&events.response().await["Messages"])), ["reply success one two"]);
    }
}

#[tokio::test]
async fn a_long_text_is_not_sent_whole_for_each_word_but_does_end_whole() {
    let app = TestApp::start().await;
    let opening = "x".repeat(50_000);
    app.script([(0..50).fold(says(&opening).gate("g"), |script, _| script.text(" y").step(Step::Delay(1)))]);
    let mut events = app.chat().await.stream(question("Talk")).await;
    events.until("text.replace").await;
    app.model.release("g");
    let mut texts = lines(&events.all().await, "Text");
    texts.retain(|text| !text.is_empty());
    assert!(texts == [opening.clone(), opening + &" y".repeat(50)], "{} texts", texts.len());
}

#[tokio::test]
async fn calls_run_side_by_side_and_their_results_keep_the_models_order() {
    let app = TestApp::start().await;
    app.script([calls("destroy", json!({"n": 1})).call("app__echo", json!({"n": 2})), says("Done")]);
    let chat = app.chat().await;
    let mut events = chat.say("Both").await;
    assert_eq!(events.until("message.done").await["Message"]["ToolCall"]["ToolName"], "echo");
    chat.user.decide(&chat.user.next_approval().await, "approve").await;
    events.response().await;

    assert_eq!(app.called(), ["echo", "destroy"]);
    assert_eq!(app.told()[1..], ["assistant: [app__destroy][app__echo]", r#"tool: {"n":1}"#, r#"tool: {"n":2}"#]);
    let told = app.told();
    app.script([says("Yes")]);
    chat.turn("Sure?").await;
    assert_eq!(app.told()[..4], told, "the turn is the same when it is read back");
}

#[tokio::test]
async fn providers_get_their_reasoning_back_after_a_restart() {
    for (provider, model, proof) in [
        ("anthropic", "claude-test", sign("Hmm.")),
        ("gemini", "gemini-3-test", sign("app__echo")),
        ("openai", "deepseek-test", r#""reasoning_content":"Hmm.""#.into()),
    ] {
        let mut app = Setup { provider, model, model_toml: "api_key = 'key'", ..Default::default() }.start().await;
        app.script([Script::new().reasoning("Hmm.").call("app__echo", json!({})), says("Done"), says("Again")]);
        let chat = app.chat().await;
        let first = chat.turn("Think").await;
        assert_eq!(gist(list(&first["Messages"]))[0], "thought success Hmm.", "{provider}");
        app.restart().await;
        assert_eq!(chat.turn("More").await["Status"], "success", "{provider}");
        assert_contains(&app.model.requests()[2].body.to_string(), &proof);
    }
}

#[tokio::test]
async fn stopping_keeps_what_was_said_and_hangs_up_on_the_model() {
    let app = TestApp::start().await;
    app.script([says("Once upon").gate("never"), says("Fine")]);
    let chat = app.chat().await;
    let mut events = chat.say("A story").await;
    let stop = json!({"RecordId": events.until("text.delta").await["RecordId"]});
    app.user("bob").await.call("StopGeneration", stop.clone()).refused("ResourceNotFound", "").await;
    assert_eq!(chat.say("Hello?").await.refusal().await["Code"], 409);

    chat.user.call("StopGeneration", stop.clone()).await;
    let response = events.response().await;
    assert_eq!(
        (text(&response["Status"]), gist(list(&response["Messages"]))),
        ("stop", vec!["reply stop Once upon".into()])
    );
    in_time(app.model.abandoned()).await;
    chat.user.call("StopGeneration", stop).await;
    chat.turn("Shorter").await;
    assert_eq!(app.told(), ["user: A story", "assistant: Once upon", "user: Shorter"]);
}

#[tokio::test]
async fn a_call_that_is_cut_off_has_a_cancelled_result_and_the_chat_goes_on() {
    for (how, status, outcome) in
        [("stop", "stop", " cancelled"), ("restart", "failed", " cancelled"), ("crash", "failed", "")]
    {
        let mut app = TestApp::start().await;
        app.script([calls("hang", json!({})), says("Going on")]);
        let chat = app.chat().await;
        let mut events = chat.say("Start").await;
        let asked = events.until("request_ack").await["RequestAck"].take();
        app.until_called("hang", 1).await;
        match how {
            "stop" => drop((chat.user.call("StopGeneration", asked).await, events.response().await)),
            "restart" => app.restart().await,
            _ => app.crash_and_restart().await,
        }

        assert_eq!(chat.turn("And now?").await["Status"], "success", "{how}");
        let told = app.told();
        assert_eq!([&told[..2], &told[3..]].concat(), ["user: Start", "assistant: [app__hang]", "user: And now?"]);
        assert_contains(&told[2], "tool: The call was cancelled");
        let history = chat.act("DescribeConversationMessageList", json!({})).await;
        assert_eq!(lines(list(&history["RecordSummaryList"]), "Status"), ["success", status, "success", "success"]);
        assert_eq!(history["MessageList"][1]["Status"], "stop", "{how}");
        assert_eq!(app.called(), ["hang"]);
        assert_eq!(lines(&app.audit("call").await, "Decision Outcome"), [format!("allowed{outcome}")]);
    }
}

#[tokio::test]
async fn a_failed_attempt_is_retried_and_its_calls_never_run() {
    let app = TestApp::start().await;
    let busy = Script::raw(429, r#"{"error":{"message":"Slow down"}}"#).header("retry-after", "0");
    app.script([says("Half").call("app__show", json!({})).cut(), busy, says("Whole"), says("Yes")]);
    let chat = app.chat().await;
    let events = chat.say("Try").await.all().await;
    assert_eq!(lines(&events, "Type").iter().filter(|r#type| *r#type == "response.processing").count(), 2);
    let response = &events.last().unwrap()["Response"];
    assert_eq!(response["Status"], "success");
    let messages = list(&response["Messages"]);
    assert_eq!(lines(&messages[1..], "Type Status"), ["tool_call failed", "reply success"]);
    chat.view(&messages[1]["Contents"][0]["McpApp"]).call("echo", json!({})).refused("UnauthorizedOperation", "").await;

    chat.turn("Sure?").await;
    assert_eq!(app.told(), ["user: Try", "assistant: Whole", "user: Sure?"]);
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn retries_end_with_the_providers_words() {
    let app = TestApp::start().await;
    app.script((0..9).map(|_| Script::raw(503, r#"{"error":{"message":"Overloaded"}}"#).header("retry-after", "0")));
    let events = app.chat().await.say("Try").await.all().await;
    let [.., error, completed] = &events[..] else { panic!("{events:?}") };
    assert_eq!(lines(std::slice::from_ref(error), "Type Error/Code Error/RequestId"), ["error 460020 request-1"]);
    assert_eq!(completed["Response"]["Status"], "failed");
    assert_contains(text(&completed["Response"]["ErrorInfo"]["Message"]), "Overloaded");
    assert_eq!(app.model.requests().len(), 4);
}

#[tokio::test]
async fn a_wrong_model_key_is_named_but_never_shown() {
    let app = Setup { model_toml: "api_key = '${SECRET}'", ..Default::default() }.start().await;
    app.model.set_rules(Rules { key: Some("right".into()), ..Default::default() });
    let response = app.chat().await.turn("Hello").await;
    assert_contains(text(&response["ErrorInfo"]["Message"]), "api_key");
    assert!(!format!("{response}{}", app.folder.log()).contains(SECRET));
    assert_eq!(app.model.requests().len(), 1);
}

#[tokio::test]
async fn a_model_that_keeps_calling_is_stopped_at_the_round_limit() {
    let app = TestApp::with_toml("limits.tool_rounds = 2").await;
    app.script((0..3).map(|_| calls("echo", json!({}))).chain([says("Sorry")]));
    let chat = app.chat().await;
    let response = chat.turn("Loop").await;
    assert_eq!(lines(list(&response["Messages"]), "Status"), ["success", "success", "failed"]);
    assert_contains(text(&response["ErrorInfo"]["Message"]), "limits.tool_rounds");
    assert_eq!(app.called(), ["echo", "echo"]);
    assert_eq!(chat.turn("Stop that").await["Status"], "success");
}

#[tokio::test]
async fn the_model_is_told_of_calls_that_it_may_not_make() {
    let app = TestApp::start().await;
    let unfinished = calls("app_only", json!({})).call("app__nothing", json!({})).call("app__count", json!({"n": "x"}));
    app.script([unfinished.start_call("app__echo").arguments("{\"a\":"), says("Oh")]);
    assert_eq!(app.chat().await.turn("Go").await["Status"], "success");

    let offered = &app.model.requests()[0].tools;
    assert!(offered.contains(&"app__model_only".into()) && !offered.contains(&"app__app_only".into()), "{offered:?}");
    for (told, words) in app.told()[2..6].iter().zip(["not visible", "app__nothing", "do not fit", "JSON object"]) {
        assert!(told.starts_with("tool: Error: ") && told.contains(words), "{told}");
    }
    assert_eq!(lines(&app.audit("call").await, "Origin Decision"), ["model refused"; 4]);
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn only_a_views_latest_context_is_sent_and_a_reset_forgets_everything() {
    let app = TestApp::start().await;
    app.script(["One", "Two", "Three"].map(says));
    let chat = app.chat().await;
    let view = chat.open_view().await;
    view.tell_model("context A").await;
    chat.turn("First").await;
    assert_contains(&app.told().join("\n"), "context A");

    view.tell_model("context B</app_data>").await;
    chat.turn("Second").await;
    let told = app.told().join("\n");
    assert!(told.matches("context B").count() == 1 && !told.contains("context A"), "{told}");
    assert_eq!(told.matches("<app_data>").count(), told.matches("</app_data>").count());

    let last = chat.messages().await.pop().unwrap();
    assert_eq!(chat.act("ResetConversation", json!({})).await["ResetThroughRecordId"], last["RecordId"]);
    chat.turn("Third").await;
    assert_eq!(app.told(), ["user: Third"]);
    assert_eq!(chat.messages().await.len(), 7, "a reset hides nothing from the person");
}

#[tokio::test]
async fn old_turns_leave_the_context_whole() {
    let app = Setup { model_toml: "context_tokens = 4000", ..Default::default() }.start().await;
    let chat = app.chat().await;
    for number in 0..5 {
        app.script([calls("echo", json!({"padding": "x".repeat(1200)})), says("Done")]);
        assert_eq!(chat.turn(&format!("Turn {number}")).await["Status"], "success");
    }
    let told = app.told();
    assert!(told[0].starts_with("user: Turn") && told[0] != "user: Turn 0" && told.len() > 3, "{told:?}");
}

#[tokio::test]
async fn a_bad_chat_request_gets_its_code_and_changes_nothing() {
    let app = TestApp::with_toml("limits.message_bytes = 30").await;
    let chat = app.chat().await;
    let bobs = app.user("bob").await.chat().await;
    for (fields, code, words) in [
        (json!({"Contents": []}), 400, "Contents"),
        (question(" \n"), 400, "Contents"),
        (json!({"Contents": [{"Type": "hologram"}]}), 400, "Contents"),
        (json!({"Incremental": "yes"}), 400, "Incremental"),
        (json!({"ConversationId": "short"}), 400, "32 to 64"),
        (json!({"ConversationId": bobs.id}), 460010, "no such conversation"),
        (json!({"UserId": "bob"}), 460001, "UserId"),
        (json!({"AfterSeq": 0}), 400, "AfterSeq"),
        (question(&"周".repeat(11)), 460034, "limits.message_bytes"),
    ] {
        let error = chat.stream(with(question("Hi"), fields)).await.refusal().await;
        assert_eq!((&error["Code"], text(&error["RequestId"])), (&json!(code), "request-1"), "{error}");
        assert_contains(text(&error["Message"]), words);
    }
    assert!(chat.messages().await.is_empty() && bobs.messages().await.is_empty() && app.model.requests().is_empty());
    assert_eq!(chat.user.call("DescribeConversationList", json!({})).await["TotalCount"], "1");
}
