//! Nodes that share a PostgreSQL database act as one, whichever of them a request reaches.

use casement_testkit::socket::Socket;
use futures::future::join_all;
use rustix::process::Signal;

use crate::support::*;

async fn two_nodes(setup: Setup) -> (TestApp, Server) {
    let app = setup.on_postgres().start().await;
    let other = app.add_node().await;
    (app, other)
}

async fn ask(socket: &mut Socket, action: &str, fields: Value) -> Value {
    let reply: Value = in_time(socket.call(action, &fields.to_string())).await.unwrap().parse().unwrap();
    assert!(reply.get("Error").is_none(), "{reply}");
    reply
}

/// The events up to and including the next of this type.
async fn events_until(socket: &mut Socket, r#type: &str) -> Vec<Value> {
    let mut events: Vec<Value> = vec![];
    while events.last().is_none_or(|event| event["Type"] != r#type) {
        events.push(in_time(socket.event()).await.unwrap());
    }
    events
}

async fn follow(chat: &Chat, node: &Server) -> Socket {
    let mut socket = Socket::connect(&node.url, &chat.user.token).await.unwrap();
    ask(&mut socket, "Subscribe", json!({"ConversationId": chat.id, "AfterSeq": 0, "Incremental": true})).await;
    socket
}

#[tokio::test]
async fn nodes_that_start_together_on_an_empty_database_share_keys_and_one_audit_log() {
    let database = format!("database = '{}'", postgres::new_database());
    let folders =
        [(); 4].map(|()| Folder::with_config(format!("{database}\nencryption_key = '${{SECRET}}${{SECRET}}-key'")));
    let nodes = join_all(folders.iter().map(|folder| folder.serve(&[]))).await;
    for (node, issuer) in nodes.iter().zip(nodes.iter().cycle().skip(1)) {
        let post = request(reqwest::Method::POST, format!("{}/api/SignOut", node.url));
        Action::send(post.bearer_auth(&issuer.admin_token).json(&json!({}))).await;
    }
    assert_contains(&folders[0].print(&["audit", "--verify"]).await, "intact");

    let keyless = Folder::with_config(database).try_serve(&[]).await.err().unwrap();
    assert_contains(&keyless, "the same `encryption_key`");
}

#[tokio::test]
async fn a_follower_on_another_node_gets_the_very_events_of_a_turn() {
    let large = json!({"result": {"content": [], "structuredContent": {"text": "写".repeat(300_000)}}});
    let (app, other) = two_nodes(Setup { tools: vec![view_tool("large", large)], ..Default::default() }).await;
    let first = Script::new().reasoning("Hmm").text("Look").call("app__large", json!({})).call("app__echo", json!({}));
    app.script([first, says("Here ").text("it is")]);
    let chat = app.chat().await;
    let mut far = follow(&chat, &other).await;
    let near = chat.say("Go").await.all().await;
    let (of_user, far): (Vec<_>, Vec<_>) = (events_until(&mut far, "response.completed").await.into_iter())
        .partition(|event| event["Type"] == "conversation.changed" || event["Type"] == "plugin.changed");
    assert!(far == near, "{:?}\n{:?}", lines(&far, "Type Seq"), lines(&near, "Type Seq"));
    assert!(lines(&of_user, "Conversation/Title").contains(&"Go".into()));
}

#[tokio::test]
async fn followers_that_join_on_any_node_while_all_nodes_write_get_every_commit_once_and_in_order() {
    const CALLS: i64 = 36;
    let (app, second) = two_nodes(Setup::default()).await;
    let third = app.add_node().await;
    let (chat, nodes) = (app.chat().await, [&app.server, &second, &third]);
    let mut followers = vec![];
    let mut calls = vec![];
    for (number, node) in (0..CALLS).zip(nodes.iter().cycle()) {
        calls.push(chat.at(node).run("show", json!({"n": number})).into_future());
        if number % 4 == 1 {
            followers.push(follow(&chat, node).await);
        }
    }
    join_all(calls).await;
    let last = chat.act("DescribeConversationMessageList", json!({})).await["Seq"].as_i64().unwrap();
    for mut socket in followers {
        let mut events: Vec<Value> = vec![];
        while events.last().is_none_or(|event| event["Seq"] != last) {
            events.push(in_time(socket.event()).await.unwrap());
        }
        assert!(events.iter().filter_map(|event| event["Seq"].as_i64()).is_sorted_by(|a, b| a < b));
        for r#type in ["response.created", "message.added", "message.done", "response.completed"] {
            assert_eq!(events.iter().filter(|event| event["Type"] == r#type).count() as i64, CALLS, "{type}");
        }
    }
}

#[tokio::test]
async fn one_turn_runs_at_a_time_and_can_be_joined_and_stopped_from_another_node() {
    let (app, other) = two_nodes(Setup::default()).await;
    app.script([says("Half ").gate("never").text("and half"), says("Next")]);
    let chats = [app.chat().await; 1].map(|chat| [chat.at(&other), chat]).concat();
    let mut rivals = join_all(chats.iter().map(|chat| chat.say("Go"))).await;
    let firsts = join_all(rivals.iter_mut().map(Events::next)).await;
    let loser = firsts.iter().position(|event| event.as_ref().unwrap()["Error"]["Code"] == 409).unwrap();
    let (mut winner, chat) = (rivals.swap_remove(1 - loser), &chats[loser]);
    let delta = winner.until("text.delta").await;

    let mut joined = chat.resume(winner.seq()).await;
    assert_eq!(gist(&[joined.until("message.processing").await["Message"].take()]), ["reply processing Half "]);
    chat.act("StopGeneration", json!({"RecordId": delta["RecordId"]})).await;
    assert_eq!(chat.turn("Again").await["Status"], "success");
    for events in [winner, joined] {
        assert_eq!(gist(list(&events.response().await["Messages"])), ["reply stop Half "]);
    }
    assert_eq!(app.told(), ["user: Go", "assistant: Half ", "user: Again"]);
}

#[tokio::test]
async fn approvals_and_questions_are_answered_on_any_node_by_those_who_may() {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let tools = vec![tool("form", json!({"elicit": {"message": "Name?", "requestedSchema": schema}}))];
    let (app, other) = two_nodes(Setup { tools, spec: json!({"revision": "2026-07-28"}), ..Default::default() }).await;
    let chat = app.chat().await;
    let (ada, bob) = (chat.user.at(&other), app.user("bob").await.at(&other));
    let mut far = follow(&chat, &other).await;

    let call = chat.open_view().await.call("destroy", json!({}));
    let approval = events_until(&mut far, "approval.requested").await.pop().unwrap()["Approval"].take();
    assert_eq!((ada.approvals().await, bob.approvals().await), (vec![approval.clone()], vec![]));
    bob.decide(&approval, "approve").refused("ResourceNotFound", "no such approval").await;
    ada.decide(&approval, "always").refused("InvalidParameter", "each time").await;
    let decisions = [&ada, &chat.user].map(|user| user.decide(&approval, "approve").outcome());
    assert_eq!(join_all(decisions).await.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    call.await;
    events_until(&mut far, "approval.resolved").await;

    let call = chat.run("form", json!({}));
    let answer =
        json!({"InputId": ada.next_input().await["InputId"], "Decision": "accept", "Content": r#"{"name":"A"}"#});
    bob.call("ResolveInput", answer.clone()).refused("ResourceNotFound", "no such question").await;
    ada.call("ResolveInput", answer).await;
    assert_eq!(parsed(&call.await["Result"])["structuredContent"]["content"]["name"], "A");
    assert_eq!(app.called().iter().filter(|name| *name == "destroy").count(), 1);
}

#[tokio::test]
async fn a_view_works_on_every_node_until_its_template_is_revoked_or_its_conversation_deleted() {
    let (app, other) = two_nodes(Setup::default()).await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let template = view.act("DescribeView", json!({})).await["Template"].take();
    let url = reqwest::Url::parse(text(&template["Frames"][0]["ViewUrl"])).unwrap();
    let elsewhere = request(reqwest::Method::GET, format!("{}{}", other.url, url.path()));
    let host = format!("{}:{}", url.host_str().unwrap(), other.url.rsplit(':').next().unwrap());
    assert_contains(&elsewhere.header("host", host).send().await.unwrap().text().await.unwrap(), "<p>First</p>");

    let far = view.at(&other);
    for decision in ["revoke", "approve"] {
        let before = far.call("echo", json!({})).outcome().await.is_ok();
        app.admin().call("DecideTemplate", json!({"Hash": template["Hash"], "Decision": decision})).await;
        assert_eq!([before, far.call("echo", json!({})).outcome().await.is_ok()], [decision == "revoke", !before]);
    }

    app.script([calls("hang", json!({}))]);
    let events = chat.at(&other).say("Go").await;
    app.until_called("hang", 1).await;
    let follower = chat.resume(0).await;
    chat.act("DeleteConversation", json!({})).await;
    far.call("echo", json!({})).refused("ResourceNotFound", "no View").await;
    for events in [events, follower] {
        assert!(
            lines(&events.all().await, "Type Error/Code Response/Status").pop().is_some_and(|last| [
                "error 460010",
                "response.completed stop"
            ]
            .contains(&&*last))
        );
    }
}

#[tokio::test]
async fn the_model_calls_a_tool_that_a_view_offers_on_another_node_and_only_its_user_has_a_say() {
    let (app, other) = two_nodes(Setup::default()).await;
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let mut socket = Socket::connect(&other.url, &chat.user.token).await.unwrap();
    let tools = json!([{"name": "zoom", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]);
    let offer = json!({"ThreadId": view.thread_id, "Tools": tools.to_string()});
    ask(&mut socket, "OfferViewTools", offer.clone()).await;
    app.script([Script::new().call("zoom", json!({"by": 2})), says("Done")]);
    let events = chat.say("Zoom").await;
    let call = events_until(&mut socket, "view.call").await.pop().unwrap();
    assert_eq!(parsed(&call["Arguments"]), json!({"by": 2}));
    let bob = app.user("bob").await;
    for node in [&app.server, &other] {
        let mut bobs = Socket::connect(&node.url, &bob.token).await.unwrap();
        let answer = json!({"CallId": call["CallId"], "Result": "{}"});
        assert_contains(&bobs.call("AnswerViewCall", &answer.to_string()).await.unwrap(), "No call with that");
        assert_contains(&bobs.call("OfferViewTools", &offer.to_string()).await.unwrap(), "no View");
        ask(&mut bobs, "OfferViewTools", with(offer.clone(), json!({"Tools": "[]"}))).await;
    }
    let result = json!({"content": [{"type": "text", "text": "Zoomed"}]}).to_string();
    ask(&mut socket, "AnswerViewCall", json!({"CallId": call["CallId"], "Result": result})).await;
    assert_eq!(gist(list(&events.response().await["Messages"])), ["tool_call success Zoomed", "reply success Done"]);
}

#[tokio::test]
async fn oauth_begins_on_one_node_ends_on_another_and_is_refreshed_once() {
    let tools = vec![view_tool("whoami", json!({"whoami": true}))];
    let (app, other) = two_nodes(Setup { spec: json!({"oauth": {}}), tools, ..Default::default() }).await;
    let chat = app.chat().await;
    let (near, far) = (&chat.user, chat.user.at(&other));
    let waiting = chat.run("whoami", json!({}));
    far.next_input().await;
    let begun = near.call("CreateConnection", json!({"PluginId": "app"})).await;
    let query = app.plugin.approve(text(&begun["Url"]), "ann").unwrap();
    far.call("FinishConnection", json!({"PluginId": "app", "Query": query})).await;
    let view = chat.view(&waiting.await["McpApp"]);
    let views = [view.at(&other), view];
    views[0].call("whoami", json!({})).await;

    for _ in 0..3 {
        app.plugin.expire_tokens();
        join_all(views.iter().cycle().take(6).map(|view| view.call("whoami", json!({})).into_future())).await;
    }
    let grants = lines(&app.plugin.requests("/oauth/token"), "params/grant_type");
    assert_eq!(grants, ["authorization_code", "refresh_token", "refresh_token", "refresh_token"]);
}

#[tokio::test]
async fn an_api_key_that_is_removed_on_one_node_is_not_used_on_another() {
    let plugin_toml = "headers.Authorization = 'Bearer {{user.api_key}}'";
    let setup = Setup { spec: json!({"apiKeys": {"key": "ann"}}), plugin_toml, ..Default::default() };
    let (app, other) = two_nodes(setup).await;
    let ada = app.user("ada").await;
    ada.call("CreateConnection", json!({"PluginId": "app", "ApiKey": "key"})).await;
    assert!(!ada.at(&other).tools().await.is_empty());
    ada.call("DeleteConnection", json!({"PluginId": "app"})).await;
    assert!(ada.at(&other).tools().await.is_empty());
}

#[tokio::test]
async fn the_turns_of_a_dead_node_are_closed_as_interrupted_and_no_call_is_made_again() {
    let (app, mut doomed) = two_nodes(Setup::default()).await;
    app.script([calls("hang", json!({})).call("app__destroy", json!({})), says("Sorry")]);
    let chat = app.chat().await;
    let approval = chat.at(&doomed).say("Go").await.until("approval.requested").await["Approval"].take();
    app.until_called("hang", 1).await;
    let mut events = chat.resume(0).await;
    events.until("approval.requested").await;

    doomed.kill().await;
    events.until("approval.resolved").await;
    let ending = lines(&[events.response().await], "Status Messages/0/Status Messages/1/Status ErrorInfo/Message");
    assert_eq!(ending, ["failed stop stop Casement stopped before this reply was finished."]);
    chat.user.decide(&approval, "approve").refused("ResourceNotFound", "no such approval").await;
    assert_eq!(chat.turn("Well?").await["Status"], "success");
    assert_eq!(app.called(), ["hang"]);
}

#[tokio::test]
async fn a_node_that_was_taken_for_dead_cannot_go_on_with_its_turn_and_then_rejoins() {
    let (app, frozen) = two_nodes(Setup::default()).await;
    app.script([says("I will ").gate("g").call("app__echo", json!({})), says("Instead"), says("Back")]);
    let chat = app.chat().await;
    let mut zombie = chat.at(&frozen).say("Go").await;
    zombie.until("text.delta").await;

    frozen.signal(Signal::STOP);
    app.model.release("g");
    assert_eq!(chat.resume(0).await.response().await["Status"], "failed");
    chat.turn("Again").await;
    frozen.signal(Signal::CONT);
    assert_eq!(zombie.response().await["Status"], "failed");

    let mut near = follow(&chat, &app.server).await;
    chat.at(&frozen).turn("Once more").await;
    while !events_until(&mut near, "message.done").await.pop().unwrap().to_string().contains("Back") {}
    let history =
        ["question success Go", "question success Again", "reply success Instead", "question success Once more"];
    assert_eq!(gist(&chat.messages().await)[..4], history);
    assert!(app.called().is_empty());
}
