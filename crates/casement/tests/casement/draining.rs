//! SIGTERM lets what is running finish.

use casement_testkit::socket::Socket;
use rustix::process::Signal;

use crate::support::*;

#[tokio::test]
async fn a_turn_and_a_call_that_are_running_finish_while_new_turns_are_refused() {
    let mut app = TestApp::start().await;
    app.script([says("Wait. ").gate("g").call("app__echo", json!({})), says("Done")]);
    let chat = app.chat().await;
    let (view, idle) = (chat.open_view().await, chat.user.chat().await);
    let mut socket = Socket::connect(&app.server.url, &chat.user.token).await.unwrap();
    let call = view.call("destroy", json!({}));
    let approval = chat.user.next_approval().await;
    let mut events = chat.say("Go").await;
    events.until("text.delta").await;

    app.server.signal(Signal::TERM);
    app.server.until_readiness(0).await;
    let request = json!({"Request": with(question("More"), json!({"ConversationId": idle.id}))});
    assert_contains(&socket.call("request", &request.to_string()).await.unwrap(), "shutting down");
    let decision = json!({"ApprovalId": approval["ApprovalId"], "Decision": "approve"});
    assert_eq!(socket.call("ResolveApproval", &decision.to_string()).await.unwrap(), "{}");
    call.await;
    app.model.release("g");
    assert_eq!(events.response().await["Status"], "success");
    app.server.exited().await;

    app.start_again().await;
    assert_eq!(lines(&app.audit("call").await, "ToolName Outcome"), ["show ok", "destroy ok", "echo ok"]);
}

#[tokio::test]
async fn what_outlasts_the_drain_or_a_second_signal_is_closed_as_interrupted() {
    for (toml, signals) in [("[limits]\ndrain_seconds = 1", 1), ("[limits]\ndrain_seconds = 3600", 2)] {
        let mut app = TestApp::with_toml(toml).await;
        app.script([calls("hang", json!({}))]);
        let events = app.chat().await.say("Go").await;
        app.until_called("hang", 1).await;
        for _ in 0..signals {
            app.server.signal(Signal::TERM);
            app.server.until_readiness(0).await;
        }
        let ending = lines(&[events.response().await], "Status Messages/0/Status ErrorInfo/Message");
        assert_eq!(ending, ["failed stop Casement stopped before this reply was finished."]);
        app.server.exited().await;
    }
}

#[tokio::test]
async fn a_node_that_drains_sends_idle_sockets_to_the_others_and_is_still_followed_from_there() {
    let mut app = Setup::default().on_postgres().start().await;
    let (chat, other) = (app.chat().await, app.add_node().await);
    let mut idle = Socket::connect(&app.server.url, &app.user("bob").await.token).await.unwrap();
    app.script([calls("destroy", json!({})), says("Done")]);
    chat.say("Go").await.until("approval.requested").await;

    app.server.signal(Signal::TERM);
    while in_time(idle.event()).await.is_ok() {}
    let chat = chat.at(&other);
    let mut events = chat.resume(0).await;
    chat.user.decide(&events.until("approval.requested").await["Approval"], "approve").await;
    assert_eq!(events.response().await["Status"], "success");
    app.server.exited().await;
}

#[tokio::test]
async fn restarts_under_load_interrupt_nothing() {
    let mut app = TestApp::with_toml(NO_RATES).await;
    let user = app.user("ada").await;
    let mut load = Load::start(&app, &[user.clone(), user]);
    for _ in 0..3 {
        load.until_acknowledged(&app, 40).await;
        app.server.signal(Signal::TERM);
        app.server.exited().await;
        app.start_again().await;
    }
    assert_eq!(load.settle(&app, "SIGTERM 3 times").await, 0);
}
