//! One user, or one plugin, that takes all it can, while others are served.

use crate::support::*;

/// Sends one more than the limit, checks that exactly one is refused, and returns the rest, which are still open.
async fn fill(limit: usize, name: &str, action: impl Fn() -> Action) -> Vec<impl Future> {
    let all = (0..=limit).map(|_| Box::pin(action().outcome()));
    let (first, _, open) = in_time(futures::future::select_all(all)).await;
    let refusal = first.unwrap_err();
    assert_eq!(refusal.status, 429);
    assert_contains(&refusal.message, &format!("`limits.{name}` is {limit}"));
    open
}

#[tokio::test]
async fn requests_at_once_are_counted_over_every_transport_until_their_work_ends() {
    let app = TestApp::with_toml("limits.user_requests = 3").await;
    let chat = app.chat().await;
    let (mut socket, polling) = (Raw::socket(&app, &chat.user).await, Polling::signed_in(&app, &chat.user).await);
    let hang = json!({"ConversationId": chat.id, "PluginId": "app", "ToolName": "hang"}).to_string();
    for count in 1..=3 {
        let mut gone = Raw::post(&app, "/api/RunTool", &chat.user.authorization(), Some(hang.len())).await;
        gone.send(&hang).await;
        app.until_called("hang", count).await;
    }

    chat.run("echo", json!({})).refused("RequestLimitExceeded", "limits.user_requests").await;
    assert_contains(text(&chat.say("Hi").await.refusal().await["Message"]), "limits.user_requests");
    socket.emit(1, "DescribeSession", json!({})).await;
    socket.until("limits.user_requests").await;
    polling.post(r#"421["DescribeSession"]"#.into()).await;
    polling.until("limits.user_requests").await;
    assert_contains(&polling.post(["42[\"A\"]"; 5000].join("\x1e")).await, "limits.user_requests");
    app.user("bob").await.chat().await.run("echo", json!({})).await;

    let mut rows = app.audit("call").await;
    rows.retain(|row| row["User"] == "ada");
    assert_eq!(lines(&rows, "ToolName Decision"), ["hang allowed"; 3]);
    app.plugin.stop().await;
    eventually(async || chat.user.call("DescribeSession", json!({})).outcome().await.ok()).await;
}

#[tokio::test]
async fn a_plugin_that_hangs_takes_up_only_its_own_calls_of_one_user() {
    let other = casement_testkit::mcp::Fixture::http(plugin_spec(&[])).await;
    let app = TestApp::with_toml(format!("limits.user_plugin_calls = 4\nplugins.other.url = '{}'", other.url())).await;
    app.plugin_ready("other").await;
    let chat = app.chat().await;
    let _hanging = fill(4, "user_plugin_calls", || chat.run("hang", json!({}))).await;
    chat.act("RunTool", json!({"PluginId": "other", "ToolName": "echo"})).await;
    app.user("bob").await.chat().await.run("echo", json!({})).await;
    app.until_called("hang", 4).await;
    chat.act("DeleteConversation", json!({})).await;
    let chat = chat.user.chat().await;
    eventually(async || chat.run("echo", json!({})).outcome().await.ok()).await;
}

#[tokio::test]
async fn approvals_turns_and_sockets_are_limited_for_each_user() {
    let app = TestApp::with_toml("[limits]\nuser_approvals = 2\nuser_turns = 1\nuser_sockets = 2").await;
    let (adas, bobs) = (app.chat().await, app.user("bob").await.chat().await);
    let _waiting = fill(2, "user_approvals", || adas.run("destroy", json!({}))).await;
    let asked = bobs.run("destroy", json!({}));
    bobs.user.decide(&bobs.user.next_approval().await, "approve").await;
    asked.await;

    app.script([says("Slowly").gate("done"), says("Bob's"), says("Again")]);
    let (running, second) = (adas.say("One").await, adas.user.chat().await);
    app.model.reached("done").await;
    assert_contains(text(&second.say("Two").await.refusal().await["Message"]), "limits.user_turns");
    assert_eq!(bobs.turn("Hi").await["Status"], "success");
    app.model.release("done");
    running.response().await;
    assert_eq!(second.turn("Two").await["Status"], "success");

    let sign_in = async |user: &User| {
        let mut raw = Raw::websocket(&app).await;
        raw.packet(&format!("40{}", json!({"token": user.token}))).await;
        raw.until("{\"").await
    };
    let (socket, _polling) = (Raw::socket(&app, &adas.user).await, Polling::signed_in(&app, &adas.user).await);
    assert_contains(&sign_in(&adas.user).await, "limits.user_sockets");
    assert_contains(&sign_in(&bobs.user).await, "40{");
    drop(socket);
    eventually(async || sign_in(&adas.user).await.contains("40{").then_some(())).await;
}

#[tokio::test]
async fn replies_that_nobody_reads_take_no_more_than_their_users_share() {
    let result = json!({"content": [], "_meta": {"padding": "x".repeat(8 * MIB)}});
    let tools = vec![view_tool("large", json!({"result": result}))];
    let app = Setup { toml: "limits.user_bytes = 16_000_000".into(), tools, ..Setup::capped() }.start().await;
    let chat = app.chat().await;
    chat.run("large", json!({})).await;
    let (history, mut unread) = (json!({"ConversationId": chat.id}).to_string(), vec![]);
    for _ in 0..2 * MEMORY_CAP / (8 * MIB) {
        let path = "/api/DescribeConversationMessageList";
        let mut raw = Raw::post(&app, path, &chat.user.authorization(), Some(history.len())).await;
        raw.send(&history).await;
        unread.push(raw);
    }
    let refusal = eventually(async || chat.user.call("DescribeSession", json!({})).outcome().await.err()).await;
    assert_contains(&refusal.message, "limits.user_bytes");
    app.user("bob").await.chat().await.run("echo", json!({})).await;
    drop(unread);
    eventually(async || chat.run("echo", json!({})).outcome().await.ok()).await;
}

#[tokio::test]
async fn the_session_that_has_been_idle_longest_makes_room_for_a_new_user() {
    let setup =
        Setup { toml: "limits.plugin_sessions = 2".into(), spec: json!({"stateful": true}), ..Default::default() };
    let app = setup.start().await;
    let mut chats = vec![];
    for user in ["ada", "bob", "cy"] {
        chats.push(app.user(user).await.chat().await);
    }
    let _busy = chats[0].run("hang", json!({}));
    app.until_called("hang", 1).await;
    chats[1].run("echo", json!({})).await;
    let _also_busy = chats[2].run("hang", json!({}));
    app.until_called("hang", 2).await;
    chats[1].run("echo", json!({})).refused("FailedOperation", "limits.plugin_sessions").await;
    let open = || app.plugin.requests("initialize").len() - app.plugin.requests("DELETE").len();
    eventually(async || (open() == 2).then_some(())).await;
}

#[tokio::test]
async fn the_tools_that_one_users_views_offer_are_bounded_across_conversations() {
    use casement_testkit::socket::Socket;
    let app = TestApp::start().await;
    let (ada, bob) = (app.user("ada").await, app.user("bob").await);
    let large = json!([{"name": "look", "description": "x".repeat(1_000_000)}]).to_string();
    let offer = async |socket: &mut Socket, view: &View, tools: &str| {
        socket.call("OfferViewTools", &json!({"ThreadId": view.thread_id, "Tools": tools}).to_string()).await.unwrap()
    };
    let views = futures::future::join_all([&ada; 9].map(async |user| user.chat().await.open_view().await)).await;
    let mut socket = Socket::connect(&app.server.url, &ada.token).await.unwrap();
    for view in views[..8].iter().chain([&views[0]]) {
        assert_eq!(offer(&mut socket, view, &large).await, "{}");
    }
    assert_contains(&offer(&mut socket, &views[8], &large).await, "at most 8 MiB");
    assert_eq!(offer(&mut socket, &views[0], "[]").await, "{}");
    assert_eq!(offer(&mut socket, &views[8], &large).await, "{}");

    let mut bobs = Socket::connect(&app.server.url, &bob.token).await.unwrap();
    assert_eq!(offer(&mut bobs, &bob.chat().await.open_view().await, &large).await, "{}");
}
