//! Changing the plugins of a running server.

use casement_testkit::{mcp::Fixture, socket::Socket};
use rustix::process::{Pid, Signal, test_kill_process};

use crate::support::*;

fn edit(app: &TestApp, change: impl FnOnce(String) -> String) {
    app.folder.write("casement.toml", change(app.folder.read("casement.toml")));
}

/// The lists of the reply that are not empty.
async fn reload(app: &TestApp) -> Value {
    let mut reply = app.admin().call("ReloadPlugins", json!({})).await;
    reply.as_object_mut().unwrap().retain(|_, ids| !list(ids).is_empty());
    reply
}

#[tokio::test]
async fn sighup_adds_a_plugin_while_a_turn_and_a_session_go_on() {
    let (tools, spec) = (vec![tool("next", json!({"count": true}))], json!({"stateful": true}));
    let app = Setup { tools, spec, ..Default::default() }.start().await;
    let chat = app.chat().await;
    let count = async || parsed(&chat.run("next", json!({})).await["Result"])["structuredContent"]["count"].clone();
    assert_eq!(count().await, 1);
    app.script([calls("destroy", json!({})), says("Done")]);
    let turn = chat.say("Go").await;
    let approval = chat.user.next_approval().await;

    let other = Fixture::http(json!({"tools": [tool("novel", json!({}))]})).await;
    edit(&app, |toml| format!("{toml}\n[plugins.other]\nurl = '{}'", other.url()));
    app.server.signal(Signal::HUP);
    app.folder.logged("reloaded the plugins: added other").await;
    app.plugin_ready("other").await;
    chat.user.decide(&approval, "approve").await;
    assert_eq!(turn.response().await["Status"], "success");
    assert!(app.model.requests()[1].tools.iter().any(|tool| tool == "other__novel"));
    assert_eq!(count().await, 2);
    assert_eq!(lines(&app.audit("access").await, "User Detail"), [":sighup reloaded the plugins: added other"]);
}

#[tokio::test]
async fn a_changed_or_removed_plugin_finishes_its_calls_and_then_stops() {
    let question = json!({"message": "Well?", "requestedSchema": {"type": "object", "properties": {}}});
    let tools = [tool("who", json!({"whoami": true})), tool("ask", json!({"elicit": question}))];
    let app = TestApp::start().await;
    let table = |id: &str, value: &str| {
        format!("\n[plugins.{id}]\n{}\nenv.FIXTURE_VALUE = '{value}'", app.folder.stdio_plugin())
    };
    let base = app.folder.read("casement.toml");
    app.folder.write("spec", json!({"tools": tools}).to_string());
    edit(&app, |_| base.clone() + &table("changed", "old") + &table("kept", "") + &table("removed", ""));
    assert_eq!(reload(&app).await, json!({"Added": ["changed", "kept", "removed"]}));
    let ada = app.user("ada").await;
    let run = async |id: &str, tool: &str| ada.chat().await.act("RunTool", json!({"PluginId": id, "ToolName": tool}));
    let who = async |id: &str| {
        app.plugin_ready(id).await;
        parsed(&run(id, "who").await.await["Result"])["structuredContent"].take()
    };
    let before = [who("changed").await, who("removed").await, who("kept").await];
    let in_flight = [run("changed", "ask").await, run("removed", "ask").await];
    let inputs = async || list(&ada.call("DescribeInputList", json!({})).await["InputList"]).to_vec();
    eventually(async || (inputs().await.len() == 2).then_some(())).await;

    edit(&app, |_| base.clone() + &table("changed", "new") + &table("kept", "") + "\nstrict_csp = true");
    assert_eq!(
        reload(&app).await,
        json!({"Restarted": ["changed"], "PolicyChanged": ["kept"], "Removed": ["removed"]})
    );
    assert_eq!(who("changed").await["env"]["FIXTURE_VALUE"], "new");
    assert_eq!(who("kept").await, before[2]);
    run("removed", "who").await.refused("ResourceNotFound", "no plugin").await;

    for input in inputs().await {
        ada.call("ResolveInput", json!({"InputId": input["InputId"], "Decision": "decline"})).await;
    }
    for (call, process) in in_flight.into_iter().zip(before) {
        assert_eq!(parsed(&call.await["Result"])["structuredContent"]["action"], "decline");
        let pid = Pid::from_raw(process["pid"].as_i64().unwrap() as i32).unwrap();
        eventually(async || test_kill_process(pid).err()).await;
    }
}

#[tokio::test]
async fn a_stricter_policy_holds_for_open_views_and_for_calls_that_wait_for_approval() {
    let app = TestApp::start().await;
    let view = app.chat().await.open_view().await;
    let waiting = view.call("destroy", json!({}));
    let approval = view.user.next_approval().await;
    edit(&app, |toml| toml + "\ntools.destroy.approval = 'deny'\ntools.echo.approval = 'deny'");
    assert_eq!(reload(&app).await, json!({"PolicyChanged": ["app"]}));
    view.user.decide(&approval, "approve").await;
    waiting.refused("FailedOperation", "The policy for this call changed").await;
    view.call("echo", json!({})).refused("UnauthorizedOperation", "denied").await;

    edit(&app, |toml| toml + "\nviews = false");
    reload(&app).await;
    view.call("app_only", json!({})).refused("UnauthorizedOperation", "Views off").await;
    assert_eq!(app.called(), ["show"]);
}

#[tokio::test]
async fn a_bad_or_missing_file_changes_nothing_and_other_keys_wait_for_a_restart() {
    let app = TestApp::start().await;
    let (chat, good) = (app.chat().await, app.folder.read("casement.toml"));
    let reloading = || app.admin().call("ReloadPlugins", json!({}));
    for (mistake, cause) in [
        ("[plugins.other]\ncomand = ['x']", "plugins.other.comand: unknown field"),
        ("[plugins.other]\nurl = '${UNSET}'", "UNSET is not set"),
        ("[limits]\ntool_rounds = 0", "limits.tool_rounds"),
    ] {
        edit(&app, |_| format!("{good}\napproval = 'deny'\n{mistake}"));
        reloading().refused("FailedOperation", cause).await;
    }
    std::fs::remove_file(app.folder.path("casement.toml")).unwrap();
    app.server.signal(Signal::HUP);
    app.folder.logged("The plugins were not reloaded: cannot read casement.toml").await;
    chat.run("echo", json!({})).await;

    edit(&app, |_| format!("allowed_hosts = ['inner']\n{}\n[limits]\ntool_rounds = 3", good.replace("'test'", "'b'")));
    assert_eq!(reload(&app).await, json!({"RestartNeeded": ["allowed_hosts", "limits", "model"]}));
    chat.user.call("ReloadPlugins", json!({})).refused("UnauthorizedOperation", "admins").await;
    assert_eq!(lines(&app.audit("access").await, "User Detail"), ["admin reloaded the plugins: nothing changed"]);
}

#[tokio::test]
async fn an_admins_reload_reaches_every_node_and_tells_of_one_that_refuses() {
    let app = Setup::default().on_postgres().start().await;
    let toml = app.folder.read("casement.toml");
    app.folder.write("other.toml", &toml);
    let other = app.folder.serve(&["--config", "other.toml"]).await;
    eventually(async || app.metrics().await.contains("casement_nodes 2").then_some(())).await;
    app.folder.write("other.toml", format!("{toml}\ngroups = ['finance']"));
    reload(&app).await;
    let chat = app.chat().await;
    chat.run("echo", json!({})).await;
    chat.at(&other).run("echo", json!({})).refused("ResourceNotFound", "no plugin").await;

    app.folder.write("other.toml", "mistake = 1");
    let cause = "another has not. The plugins were not reloaded: other.toml:1";
    app.admin().call("ReloadPlugins", json!({})).refused("FailedOperation", cause).await;
}

#[tokio::test]
async fn a_tool_that_a_view_offered_earlier_is_held_to_the_new_policy() {
    let app = TestApp::start().await;
    let chat = app.chat().await;
    let tools = json!([{"name": "zoom", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]);
    let offer = json!({"ThreadId": chat.open_view().await.thread_id, "Tools": tools.to_string()});
    let mut socket = Socket::connect(&app.server.url, &chat.user.token).await.unwrap();
    assert_eq!(socket.call("OfferViewTools", &offer.to_string()).await.unwrap(), "{}");
    edit(&app, |toml| toml + "\napproval = 'deny'");
    reload(&app).await;
    app.script([Script::new().call("zoom", json!({})), says("Oh")]);
    assert_contains(&gist(list(&chat.turn("Zoom").await["Messages"]))[0], "denied by the operator's policy");
}

#[tokio::test]
async fn a_new_lock_file_replaces_the_labels_of_the_old() {
    let app = TestApp::start().await;
    edit(&app, |toml| toml + "\nlock = 'app.lock'");
    for (read_only, rule) in [(true, "runs"), (false, "asks")] {
        let echo = json!({"visibility": ["model", "app"], "annotations": {"readOnlyHint": read_only}});
        let lock = json!({"format": "casement-lock-1", "templates": {}, "tools": {"echo": echo}});
        app.folder.write("app.lock", lock.to_string());
        assert_eq!(reload(&app).await, json!({"PolicyChanged": ["app"]}));
        let plugin = app.admin().call("DescribePlugin", json!({"PluginId": "app"})).await;
        assert!(lines(list(&plugin["Plugin"]["ToolList"]), "Name Rules/Model").contains(&format!("echo {rule}")));
    }
}
