//! Users' own accounts at a plugin: API keys and OAuth.

use futures::future::join_all;

use crate::support::*;

const BY_KEY: &str = "headers.Authorization = 'Bearer {{user.api_key}}'";

fn setup(spec: Value, plugin_toml: &'static str) -> Setup {
    Setup { spec, plugin_toml, tools: vec![view_tool("whoami", json!({"whoami": true}))], ..Default::default() }
}

fn enter_key(user: &User, key: &str) -> Action {
    user.call("CreateConnection", json!({"PluginId": "app", "ApiKey": key}))
}

/// Begins OAuth and signs in. Returns the request that would finish it.
async fn authorize(app: &TestApp, user: &User, account: &str) -> Value {
    let begun = user.call("CreateConnection", json!({"PluginId": "app"})).await;
    json!({"PluginId": "app", "Query": app.plugin.approve(text(&begun["Url"]), account).unwrap()})
}

async fn account(call: Action) -> Value {
    parsed(&call.await["Result"])["structuredContent"]["account"].take()
}

/// Checks the data folder, the log and the audit log, and what the user and an admin can read.
async fn assert_kept_secret(app: &TestApp, chat: &Chat, secret: &str) {
    let files = app.folder.path("data").read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    let mut seen: String = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    seen += &app.folder.log();
    seen += &app.folder.print(&["audit", "--json"]).await;
    seen += &json!(chat.messages().await).to_string();
    for user in [&chat.user, &app.admin()] {
        for action in ["DescribePlugin", "DescribeConnectionList"] {
            seen += &user.call(action, json!({"PluginId": "app"})).await.to_string();
        }
    }
    assert!(secret.len() > 8 && seen.contains(&chat.id) && !seen.contains(secret), "{secret}");
}

#[tokio::test]
async fn a_call_waits_for_its_users_api_key_which_is_kept_secret_until_it_is_removed() {
    let mut app = setup(json!({"apiKeys": {"adas-private-key": "ann"}}), BY_KEY).start().await;
    let chat = app.chat().await;
    let (ada, bob) = (&chat.user, app.user("bob").await);
    let call = chat.run("whoami", json!({}));
    let input = ada.next_input().await;
    assert_eq!(lines(&[input], "PluginId Question/Type Question/Kind"), ["app connect api_key"]);
    enter_key(ada, " adas-private-key\n").await;
    assert_eq!(account(call).await, "ann");
    assert_eq!([ada.connections().await, bob.connections().await], [["app api_key true"], ["app api_key false"]]);
    assert!(bob.tools().await.is_empty());

    app.restart().await;
    assert_eq!(account(chat.run("whoami", json!({}))).await, "ann");
    assert_kept_secret(&app, &chat, "adas-private-key").await;

    ada.call("DeleteConnection", json!({"PluginId": "app"})).await;
    let call = chat.run("whoami", json!({}));
    ada.call("ResolveInput", json!({"InputId": ada.next_input().await["InputId"], "Decision": "decline"})).await;
    call.refused("FailedOperation.NotConnected", "").await;
    assert_eq!(
        lines(&app.audit("access").await, "User Detail"),
        ["ada entered an API key", "ada removed a connection"]
    );
    assert_eq!(app.called(), ["whoami"; 2]);
}

#[tokio::test]
async fn a_key_that_cannot_be_used_is_the_users_mistake() {
    let app = setup(json!({"apiKeys": {}}), BY_KEY).start().await;
    let ada = app.user("ada").await;
    for key in [" ", "key\r\nX-Admin: 1", &"k".repeat(100_000)] {
        assert_contains(&enter_key(&ada, key).refusal().await.message, "key");
    }
    assert_eq!(ada.connections().await, ["app api_key false"]);
}

#[tokio::test]
async fn another_encryption_key_is_refused_until_the_old_one_is_given_up() {
    let toml = "encryption_key = '${SECRET}${SECRET}-first'".into();
    let mut app = Setup { toml, ..setup(json!({"apiKeys": {"key": "ann"}}), BY_KEY) }.start().await;
    enter_key(&app.user("ada").await, "key").await;
    app.server.stop().await;
    app.folder.write("casement.toml", app.folder.read("casement.toml").replace("-first", "-second"));
    let said = app.folder.try_serve(&[]).await.err().unwrap();
    assert!(said.contains("--lost-key") && !said.contains(SECRET), "{said}");

    app.folder.print(&["rotate-keys", "--lost-key"]).await;
    app.start_again().await;
    assert_eq!(app.user("ada").await.connections().await, ["app api_key false"]);
}

#[tokio::test]
async fn only_the_user_who_began_oauth_can_finish_it_and_only_once() {
    let app = setup(json!({"oauth": {}}), "").start().await;
    let (ada, bob) = (app.user("ada").await, app.user("bob").await);
    let foreign = json!({"PluginId": "app", "OpenerOrigin": "https://evil.example"});
    ada.call("CreateConnection", foreign).refused("UnauthorizedOperation", "allowed_origins").await;

    let callback = authorize(&app, &ada, "ann").await;
    authorize(&app, &bob, "ben").await;
    bob.call("FinishConnection", callback.clone()).refusal().await;
    assert!(app.plugin.requests("/oauth/token").is_empty());
    ada.call("FinishConnection", callback.clone()).await;
    ada.call("FinishConnection", callback).refusal().await;
    assert_eq!(app.plugin.requests("/oauth/token").len(), 1);
    assert_eq!([ada.connections().await, bob.connections().await], [["app oauth true"], ["app oauth false"]]);
}

#[tokio::test]
async fn oauth_survives_restarts_refreshes_once_and_asks_again_when_it_is_revoked() {
    let mut app = setup(json!({"oauth": {}}), "").start().await;
    let chat = app.chat().await;
    let ada = &chat.user;
    let callback = authorize(&app, ada, "ann").await;
    app.restart().await;
    ada.call("FinishConnection", callback).await;
    app.restart().await;
    let view = chat.open_view().await;

    app.plugin.expire_tokens();
    assert_eq!(join_all((0..5).map(|_| account(view.call("whoami", json!({}))))).await, ["ann"; 5]);
    let grants = app.plugin.requests("/oauth/token");
    assert_eq!(lines(&grants, "params/grant_type"), ["authorization_code", "refresh_token"]);
    let sent = app.plugin.requests("tools/call").pop().unwrap();
    let access_token = text(&sent["headers"]["authorization"]).strip_prefix("Bearer ").unwrap();
    for secret in [access_token, text(&grants[1]["params"]["refresh_token"])] {
        assert_kept_secret(&app, &chat, secret).await;
    }

    app.plugin.revoke("ann");
    let call = view.call("whoami", json!({}));
    let input = ada.next_input().await;
    assert_eq!(lines(&[input], "ThreadId Question/Kind"), [format!("{} oauth", view.thread_id)]);
    ada.call("FinishConnection", authorize(&app, ada, "anne").await).await;
    assert_eq!(account(call).await, "anne");
}

#[tokio::test]
async fn users_at_once_never_get_each_others_tools_templates_or_results() {
    let only_for = |item, account| with(item, json!({"onlyFor": {"account": account}}));
    let accounts = ["ann", "ben"];
    let own_tools = accounts.map(|account| only_for(tool(account, json!({})), account));
    let spec = json!({
        "apiKeys": {"ann": "ann", "ben": "ben"},
        "tools": [view_tool("show", json!({"whoami": true})), own_tools[0], own_tools[1]],
        "resources": accounts.map(|account| only_for(json!({"uri": TEMPLATE, "text": account}), account)),
        // A server that wrongly says that its answers may be shared.
        "cache": {"ttlMs": 600_000, "cacheScope": "public"},
    });
    let app = setup(spec, BY_KEY).start().await;
    let users = [app.user("ada").await, app.user("bob").await];
    for (user, account) in users.iter().zip(accounts) {
        enter_key(user, account).await;
    }
    join_all((0..24).map(|number| (&users[number % 2], accounts[number % 2], accounts[1 - number % 2])).map(
        async |(user, own, other)| {
            let chat = user.chat().await;
            let view = chat.open_view().await;
            assert_eq!(user.tools().await, ["show", own]);
            assert_eq!(view.read(TEMPLATE).await["Contents"][0]["Text"], own);
            assert_eq!(account(view.call("show", json!({}))).await, own);
            view.call(other, json!({})).refused("ResourceNotFound", other).await;
            assert_eq!(parsed(&chat.messages().await[0]["Contents"][1]["Text"])["account"], own);
        },
    ))
    .await;
}
