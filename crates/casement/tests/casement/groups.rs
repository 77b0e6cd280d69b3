//! Plugins that only some groups may use.

use crate::support::*;

async fn finance_only() -> TestApp {
    let toml = "[[credentials]]\nsecret_id = 'in'\nsecret_key = 'k'\napp_key = 'in'\ngroups = ['finance']\n\
        [[credentials]]\nsecret_id = 'out'\nsecret_key = 'k'\napp_key = 'out'";
    Setup { toml: toml.into(), plugin_toml: "groups = ['finance', 'audit']", ..Default::default() }.start().await
}

#[tokio::test]
async fn to_anyone_outside_its_groups_a_plugin_does_not_exist() {
    let app = finance_only().await;
    let member = app.user_with("ada", &["--group", "sales", "--group", "audit"]).await;
    member.chat().await.open_view().await.call("echo", json!({})).await;

    let outsider = app.user_with("bob", &["--group", "sales"]).await;
    let chat = outsider.chat().await;
    for action in ["RunTool", "PrepareView", "DescribePlugin", "CreateConnection", "DeleteConnection"] {
        let refusal = chat.act(action, json!({"PluginId": "app", "ToolName": "show"})).refusal().await;
        let unknown = chat.act(action, json!({"PluginId": "xyz", "ToolName": "show"})).refusal().await;
        assert_eq!((refusal.status, refusal.message), (404, unknown.message.replace("xyz", "app")), "{action}");
    }
    for (action, field) in [("DescribeAppList", "ToolList"), ("DescribePluginSummaryList", "PluginList")] {
        assert_eq!(outsider.call(action, json!({})).await[field], json!([]));
    }
    app.script([calls("echo", json!({})), says("Oh")]);
    assert_eq!(chat.turn("Go").await["Messages"][0]["Status"], "failed");
    assert!(app.model.requests()[0].tools.is_empty() && outsider.tools().await.is_empty());

    app.admin().chat().await.run("echo", json!({})).refused("ResourceNotFound", "").await;
    assert_eq!(app.called(), ["show", "echo"]);
}

#[tokio::test]
async fn someone_who_has_left_the_group_keeps_their_history_but_their_views_cannot_call() {
    let app = finance_only().await;
    let chat = app.user_with("ada", &["--group", "finance"]).await.chat().await;
    let view = View { user: app.user("ada").await, ..chat.open_view().await };
    assert_eq!(view.act("DescribeView", json!({})).await["Message"]["Status"], "success");
    let listing = view.act("DescribeMCPList", json!({"Method": "tools/list"}));
    for action in [view.call("echo", json!({})), view.read("app://notes"), listing] {
        action.refused("ResourceNotFound", "plugin").await;
    }
    assert_eq!(app.called(), ["show"]);
}

#[tokio::test]
async fn a_tenants_users_are_in_its_credentials_groups() {
    let app = finance_only().await;
    for (app_key, has_tools) in [("in", true), ("out", false)] {
        app.script([says("Ok")]);
        let who = json!({"AppKey": app_key, "UserId": "ada", "ConversationId": app_key.repeat(16)});
        let chat = request(reqwest::Method::POST, format!("{}/adp/v2/chat", app.server.url));
        Events::open(chat.json(&with(question("Hi"), who))).await.response().await;
        assert_eq!(app.model.requests().pop().unwrap().tools.is_empty(), !has_tools);
    }
}
