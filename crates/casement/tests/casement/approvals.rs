//! Calls that wait for a person.

use futures::future::{Either, join_all, select};

use crate::support::*;

/// Denies the approval that some work asks for, and returns its reason; or `runs` if the work ends unasked.
async fn verdict(user: &User, work: impl Future) -> String {
    match select(Box::pin(work), Box::pin(user.next_approval())).await {
        Either::Left(_) => "runs".into(),
        Either::Right((approval, work)) => {
            user.decide(&approval, "deny").await;
            work.await;
            lines(&[approval], "Reason CanAlwaysAllow").remove(0)
        }
    }
}

fn run_as_model(chat: &Chat, tool: &str) -> Action {
    chat.act("RunTool", json!({"PluginId": "app", "ToolName": tool, "Origin": "model"}))
}

#[tokio::test]
async fn the_default_table_holds_for_every_kind_of_caller() {
    const ASKS: &str = "destructive false";
    let table = [
        (json!({"destructiveHint": true, "readOnlyHint": true}), true, ASKS, ASKS),
        (json!({"readOnlyHint": true}), false, "runs", "runs"),
        (json!({"destructiveHint": false, "readOnlyHint": false}), false, "runs", "runs"),
        (json!({"readOnlyHint": false}), true, ASKS, ASKS),
        (json!({}), true, "runs", "runs"),
        (json!({"idempotentHint": true}), false, "runs", "unlabelled true"),
    ];
    let names = (0..table.len()).map(|row| format!("row{row}"));
    let tools = table.iter().zip(names.clone()).map(|((annotations, opens_view, ..), name)| {
        with(if *opens_view { view_tool } else { tool }(&name, json!({})), json!({"annotations": annotations}))
    });
    let app = TestApp::with_tools(tools.collect::<Vec<_>>()).await;
    let chat = app.chat().await;
    let (view, ada) = (chat.open_view().await, &chat.user);
    for ((_, _, by_person, by_model), name) in table.iter().zip(names) {
        app.script([calls(&name, json!({})), says("Ok")]);
        let verdicts = [
            verdict(ada, view.call(&name, json!({})).outcome()).await,
            verdict(ada, chat.run(&name, json!({})).outcome()).await,
            verdict(ada, chat.turn("Go")).await,
            verdict(ada, run_as_model(&chat, &name).outcome()).await,
        ];
        assert_eq!(verdicts, [*by_person, *by_person, *by_model, *by_model], "{name}");
        let ran = app.called().iter().filter(|called| **called == name).count();
        assert_eq!(ran, verdicts.iter().filter(|verdict| *verdict == "runs").count(), "{name}");
    }
}

#[tokio::test]
async fn a_tools_rule_beats_its_plugins_which_beats_the_hints() {
    let plugin_toml = "approval = 'ask'\ntools.destroy.approval = 'allow'\ntools.show.approval = 'default'";
    let app = Setup { plugin_toml, ..Default::default() }.start().await;
    let chat = app.chat().await;
    for (tool, expected) in [("echo", "rule false"), ("destroy", "runs"), ("show", "runs")] {
        assert_eq!(verdict(&chat.user, chat.run(tool, json!({})).outcome()).await, expected);
    }
    assert_eq!(app.called(), ["destroy", "show"]);
}

#[tokio::test]
async fn an_approval_is_one_users_and_is_used_once() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let (view, ada) = (chat.open_view().await, &chat.user);
    let call = view.call("destroy", json!({"id": 7}));
    let approval = ada.next_approval().await;
    assert_eq!(
        lines(std::slice::from_ref(&approval), "User Origin ToolName Arguments"),
        [r#"ada view destroy {"id":7}"#]
    );
    for stranger in [app.user("bob").await, app.admin()] {
        assert!(stranger.approvals().await.is_empty());
        stranger.decide(&approval, "approve").refused("ResourceNotFound", "").await;
    }
    ada.decide(&approval, "always").refused("InvalidParameter", "each time").await;
    assert_eq!(app.called(), ["show"]);

    let answers = join_all((0..8).map(|_| ada.decide(&approval, "approve").outcome())).await;
    assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), 1);
    assert_eq!(parsed(&call.await["Result"])["structuredContent"], json!({"id": 7}));
    let again = view.call("destroy", json!({"id": 7}));
    ada.decide(&ada.next_approval().await, "deny").await;
    again.refused("UnauthorizedOperation", "denied").await;

    assert_eq!(app.called(), ["show", "destroy"]);
    let rows = app.audit("call").await;
    assert_eq!(lines(&rows[1..], "Decision Detail Outcome"), ["approved approved by ada ok", "denied denied by ada"]);
    assert_eq!(lines(&app.audit("approval").await, "CorrelationId"), lines(&rows[1..], "CorrelationId"));
}

#[tokio::test]
async fn a_call_that_needs_approval_gets_no_view_until_it_has_it() {
    let risky = with(view_tool("risky", json!({})), json!({"annotations": {"destructiveHint": true}}));
    let app = TestApp::with_tools([risky]).await;
    let chat = app.chat().await;
    for (decision, contents, told) in [("deny", "text", "denied"), ("approve", "mcp_app text", "{}")] {
        app.script([calls("risky", json!({})), says("Ok")]);
        let mut events = chat.say("Go").await;
        let approval = events.until("approval.requested").await["Approval"].take();
        assert!(!json!(events.seen).to_string().contains("McpApp"));
        chat.user.decide(&approval, decision).await;
        assert_eq!(events.until("approval.resolved").await["ApprovalId"], approval["ApprovalId"]);
        let response = events.response().await;
        assert_eq!(response["Messages"][0]["MessageId"], approval["MessageId"]);
        assert_eq!(lines(list(&response["Messages"]), "Contents/0/Type Contents/1/Type")[0], contents);
        assert_contains(&app.told().pop().unwrap(), told);
    }
    assert_eq!(app.called(), ["risky"]);
}

#[tokio::test]
async fn a_second_person_must_be_an_approver_and_someone_else() {
    let app = Setup { plugin_toml: "approval = 'second_person'", ..Default::default() }.start().await;
    let (ada, grace) = (app.user_with("ada", &["--admin"]).await, app.user_with("grace", &["--approver"]).await);
    let call = ada.chat().await.run("echo", json!({}));
    let approval = grace.next_approval().await;
    assert!(ada.approvals().await.is_empty());
    ada.decide(&approval, "approve").refused("UnauthorizedOperation", "second person").await;
    app.user("bob").await.decide(&approval, "approve").refused("ResourceNotFound", "").await;
    assert!(app.called().is_empty());
    grace.decide(&approval, "approve").await;
    call.await;
    assert_eq!(lines(&app.audit("call").await, "User Detail"), ["ada approved by grace"]);
}

#[tokio::test]
async fn an_approval_expires() {
    let app = TestApp::with_toml("limits.approval_seconds = 1").await;
    app.script([calls("destroy", json!({})), says("Too late")]);
    let chat = app.chat().await;
    let mut events = chat.say("Go").await;
    let approval = events.until("approval.requested").await["Approval"].take();
    events.until("approval.resolved").await;
    chat.user.decide(&approval, "approve").refused("ResourceNotFound", "").await;
    events.response().await;
    assert_contains(&app.told()[2], "limits.approval_seconds");
    assert_eq!(lines(&app.audit("call").await, "Decision Outcome"), ["expired"]);
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn always_allow_is_one_users_and_lasts_until_it_is_revoked_or_the_tool_changes() {
    let mut app = TestApp::start().await;
    let chat = app.chat().await;
    let ada = &chat.user;
    let allow_always = async || {
        let call = run_as_model(&chat, "unlabelled");
        ada.decide(&ada.next_approval().await, "always").await;
        call.await;
    };
    let next = async |chat: &Chat| verdict(&chat.user, run_as_model(chat, "unlabelled").outcome()).await;
    let grants =
        async || lines(list(&ada.call("DescribeGrantList", json!({})).await["GrantList"]), "PluginId ToolName");

    allow_always().await;
    app.restart().await;
    assert_eq!((next(&chat).await, grants().await), ("runs".into(), vec!["app unlabelled".into()]));
    assert_eq!(next(&app.user("bob").await.chat().await).await, "unlabelled true");

    ada.call("DeleteGrant", json!({"PluginId": "app", "ToolName": "unlabelled"})).await;
    assert_eq!(next(&chat).await, "unlabelled true");

    allow_always().await;
    app.redefine_tool("unlabelled", "Now it sends mail.").await;
    assert_eq!((next(&chat).await, grants().await), ("unlabelled true".into(), vec![]));
    assert_eq!((app.called().len(), app.audit("grant").await.len()), (3, 3));
}

#[tokio::test]
async fn a_tool_that_changes_while_it_waits_does_not_run() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let call = chat.run("destroy", json!({}));
    let approval = chat.user.next_approval().await;
    app.redefine_tool("destroy", "Destroys even more.").await;
    chat.user.decide(&approval, "approve").await;
    call.refused("FailedOperation", "changed").await;
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn stopping_or_deleting_withdraws_an_approval() {
    let app = TestApp::start().await;
    app.script([calls("destroy", json!({}))]);
    let chat = app.chat().await;
    let view = chat.open_view().await;
    let mut events = chat.say("Go").await;
    let record = events.until("response.created").await["Response"].take();
    events.until("approval.requested").await;
    chat.user.call("StopGeneration", record).await;
    assert_eq!(
        gist(list(&events.response().await["Messages"])),
        ["tool_call stop The call was cancelled before it ran."]
    );
    assert!(chat.user.approvals().await.is_empty());

    let call = view.call("destroy", json!({}));
    chat.user.next_approval().await;
    chat.act("DeleteConversation", json!({})).await;
    call.refused("FailedOperation", "cancelled").await;
    assert!(chat.user.approvals().await.is_empty());
    assert_eq!(app.called(), ["show"]);
}

#[tokio::test]
async fn nothing_that_was_waiting_runs_after_a_crash() {
    let mut app = TestApp::start().await;
    let chat = app.chat().await;
    let call = chat.run("destroy", json!({}));
    let approval = chat.user.next_approval().await;
    app.crash_and_restart().await;
    call.unanswered().await;
    assert!(chat.user.approvals().await.is_empty());
    chat.user.decide(&approval, "approve").refused("ResourceNotFound", "").await;
    assert_eq!(lines(&chat.messages().await, "Status"), ["stop"]);
    assert!(app.called().is_empty());
}

#[tokio::test]
async fn a_users_views_cannot_pile_up_approvals_without_end() {
    let app = TestApp::start().await;
    let views = [app.chat().await.open_view().await, app.chat().await.open_view().await];
    let calls = views.iter().cycle().take(65).map(|view| Box::pin(view.call("destroy", json!({})).refusal()));
    assert_eq!(futures::future::select_all(calls).await.0.code, "RequestLimitExceeded");
    assert_eq!(views[0].user.approvals().await.len(), 64);
}
