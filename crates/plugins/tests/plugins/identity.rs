use std::collections::HashSet;
use std::time::Duration;

use casement_apps::ASSERTION_KEY;
use casement_plugins::{ChangeKind, ConnectionState, CredentialKind, Error, Identity, OAuth, PluginSpec, Transport};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::rig::*;

fn server() -> Value {
    let tools = json!([
        { "name": "whoami", "reply": { "whoami": true } },
        { "name": "hang", "reply": { "hang": true } },
        { "name": "leak", "reply": { "error": { "code": 1, "message": "bad key-of-ann or eyJ.ann.p.0" } } },
    ]);
    let cache = json!({ "ttlMs": 600_000, "cacheScope": "public" });
    json!({ "tools": tools, "resources": [{ "uri": "ui://v", "text": "v" }], "cache": cache })
}

fn set_env(spec: &mut PluginSpec, name: &str, value: &str) {
    let Transport::Stdio { env, .. } = &mut spec.transport else { panic!("not stdio") };
    env.insert(name.into(), value.into());
}

fn processes(cap: usize) -> Identity {
    Identity { processes: Some(cap), ..Identity::default() }
}

#[track_caller]
fn assert_wants_key(outcome: Result<Value, Error>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, Error::NeedsConnection { kind: CredentialKind::ApiKey, .. }), "{error:?}");
    assert_says(error, &[words]);
}

#[tokio::test]
async fn each_user_sends_their_own_api_key() {
    let mut spec = server();
    spec["apiKeys"] = json!({ "key-of-ann": "ann", "key-of-bob": "bob" });
    let rig = Rig::tuned(Over::Json, spec, |spec, _, _| set_header(spec, "Authorization", "Bearer {{user.api_key}}"));
    let (rig, kind) = (rig.await, CredentialKind::ApiKey);
    let plugin = &rig.plugin;
    assert_wants_key(whoami(plugin, "ann").await, "needs your API key");
    assert_eq!(plugin.connection("ann").await.unwrap(), ConnectionState::Missing(kind));
    assert_eq!(rig.requests("server/discover").len(), 0);
    for key in [" ", "a\r\nX-User: bob", "密钥", &"k".repeat(9000)] {
        assert_says(plugin.set_api_key("ann", key).await.unwrap_err(), &["one line"]);
    }
    plugin.set_api_key("ann", "mistyped").await.unwrap();
    assert_wants_key(whoami(plugin, "ann").await, "refused your API key");

    let mut changes = rig.plugins.subscribe();
    plugin.set_api_key("ann", "\u{feff} key-of-ann\r\n").await.unwrap();
    plugin.set_api_key("bob", "key-of-bob").await.unwrap();
    let change = changes.recv().await.unwrap();
    assert_eq!((change.kind, change.user.as_deref()), (ChangeKind::Tools, Some("ann")));
    let check = async |user| assert_eq!(whoami(plugin, user).await.unwrap()["account"], user);
    join_all(["ann", "bob"].repeat(20).into_iter().map(check)).await;
    assert_eq!(plugin.connection("ann").await.unwrap(), ConnectionState::Connected(kind));
    assert_says(rig.call("leak").await.unwrap_err(), &["bad [redacted] or"]);

    plugin.disconnect("ann").await.unwrap();
    assert_wants_key(whoami(plugin, "ann").await, "needs your API key");
    check("bob").await;
}

#[tokio::test]
async fn an_assertion_in_a_header_is_fresh_on_each_request() {
    let rig = Rig::tuned(Over::Json, server(), |spec, _, _| set_header(spec, "X-User", "{{user.assertion}}")).await;
    for user in ["ann", "ann", "bob"] {
        whoami(&rig.plugin, user).await.unwrap();
    }
    let sent: Vec<_> = rig.requests("tools/call").iter().map(|call| call["headers"]["x-user"].to_string()).collect();
    assert!(sent.iter().zip(["ann", "ann", "bob"]).all(|(sent, user)| sent.contains(&format!(".{user}.p."))));
    assert_eq!(sent.iter().collect::<HashSet<_>>().len(), 3);
    assert_says(rig.call("leak").await.unwrap_err(), &["or [redacted]"]);

    let mut spec = plugin(http(&rig.http().url()));
    set_header(&mut spec, "X-User", "{{user.assertion}}");
    let (_plugins, unsigned) = start(spec.transport);
    assert_says(unsigned.tools("ann").await.unwrap_err(), &["wants an assertion"]);
}

#[tokio::test]
async fn an_assertion_in_meta_tells_users_apart_even_in_one_process() {
    for (over, connections) in [(Over::Stdio, 1), (Over::Json, 2)] {
        let identity = Identity { assertion_in_meta: true, ..Identity::default() };
        let rig = Rig::identified(over, server(), identity, |_, _, _| {}).await;
        for user in ["ann", "bob"] {
            whoami(&rig.plugin, user).await.unwrap();
            rig.plugin.read_resource(user, "ui://v").await.unwrap();
            for method in ["tools/call", "resources/read"] {
                let sent = rig.requests(method).pop().unwrap();
                assert_says(&sent["params"]["_meta"][ASSERTION_KEY], &[&format!(".{user}.p.")]);
            }
        }
        assert_eq!(rig.requests("initialize").len(), connections);
    }
}

#[tokio::test]
async fn each_user_gets_a_process_with_their_own_variables() {
    let mut spec = server();
    spec["stderr"] = "started with key-of-ann\n".into();
    let tune = |spec: &mut PluginSpec, _: &mut _, _: &mut _| {
        set_env(spec, "FIXTURE_DATA", "/data/{{user.id}}");
        set_env(spec, "FIXTURE_KEY", "{{user.api_key}}");
    };
    let rig = Rig::identified(Over::Stdio, spec, processes(2), tune).await;
    assert_wants_key(whoami(&rig.plugin, "ann").await, "needs your API key");
    rig.plugin.set_api_key("ann", "key-of-ann").await.unwrap();
    let ann = whoami(&rig.plugin, "ann").await.unwrap();
    assert_eq!(ann["env"], json!({ "FIXTURE_DATA": "/data/ann", "FIXTURE_KEY": "key-of-ann" }));
    eventually(|| rig.plugin.status().stderr.contains(&"started with [redacted]".into())).await;

    rig.plugin.set_api_key("../ann", "other").await.unwrap();
    let other = whoami(&rig.plugin, "../ann").await.unwrap();
    assert_eq!(other["env"], json!({ "FIXTURE_DATA": "/data/%2E.%2Fann", "FIXTURE_KEY": "other" }));
    assert_eq!(whoami(&rig.plugin, "ann").await.unwrap()["pid"], ann["pid"]);
    rig.plugin.set_api_key("ann", "new").await.unwrap();
    assert_eq!(whoami(&rig.plugin, "ann").await.unwrap()["env"]["FIXTURE_KEY"], "new");
}

#[tokio::test]
async fn the_status_shows_nothing_that_was_said_to_one_user() {
    let spec = json!({ "methods": { "initialize": { "error": { "code": 1, "message": "Ann is suspended" } } } });
    let rig = Rig::tuned(Over::Json, spec, |spec, _, _| set_header(spec, "X-User", "{{user.id}}")).await;
    assert_says(rig.plugin.tools("ann").await.unwrap_err(), &["Ann is suspended"]);
    assert_eq!(rig.plugin.status().error.unwrap(), "Plugin \"p\" could not connect for a user. The log says why.");
    rig.set(json!({ "tools": [{ "name": "for-bob" }, { "name": "for-bob" }] }));
    assert_eq!(rig.names("bob").await, ["for-bob"]);
    assert!(rig.plugin.status().warnings.is_empty());
}

#[cfg(unix)]
fn is_running(who: &Value) -> bool {
    let pid = rustix::process::Pid::from_raw(who["pid"].as_i64().unwrap() as i32).unwrap();
    rustix::process::test_kill_process(pid).is_ok()
}

#[cfg(unix)]
#[tokio::test]
async fn at_the_cap_an_idle_process_gives_way_and_a_busy_one_does_not() {
    let mut spec = server();
    spec["linger"] = true.into();
    let rig = Rig::identified(Over::Stdio, spec, processes(1), |_, _, _| {}).await;
    let ann = whoami(&rig.plugin, "ann").await.unwrap();
    let refused = async {
        eventually(|| rig.requests("tools/call").len() == 2).await;
        whoami(&rig.plugin, "bob").await.unwrap_err()
    };
    tokio::select! {
        _ = rig.call("hang") => panic!("it hangs"),
        error = refused => assert_says(error, &["all 1 of its processes are busy"]),
    }
    let bob = whoami(&rig.plugin, "bob").await.unwrap();
    assert!(is_running(&bob) && !is_running(&ann));

    let idle =
        |_: &mut _, _: &mut _, timing: &mut casement_plugins::Timing| timing.session_idle = Duration::from_millis(30);
    let rig = Rig::identified(Over::Stdio, server(), processes(1), idle).await;
    let ann = whoami(&rig.plugin, "ann").await.unwrap();
    eventually(|| !is_running(&ann)).await;
}

#[test]
fn settings_that_cannot_work_are_refused_by_key() {
    let oauth = |oauth| Identity { oauth, ..Identity::default() };
    let app = || OAuth { client_id: Some("app".into()), ..OAuth::default() };
    let url = "https://example.com/mcp";
    for (target, identity, key) in [
        ("A={{user.id}} node", Identity::default(), "env"),
        ("A={{user.assertion}} node", processes(1), "env"),
        ("A={{user.name}} node", processes(1), "env"),
        ("node", processes(0), "processes"),
        (url, processes(1), "processes"),
        ("node", oauth(app()), "oauth"),
        ("https://me:pw@example.com/mcp", oauth(app()), "oauth"),
        (url, oauth(OAuth { client_secret: Some("s".into()), ..OAuth::default() }), "oauth.client_id"),
        (url, oauth(OAuth { client_credentials: true, ..app() }), "oauth.client_secret"),
        (url, oauth(OAuth { issuer: Some("example.com".into()), ..app() }), "oauth.issuer"),
        (url, oauth(OAuth { scopes: vec!["read write".into()], ..app() }), "oauth.scopes"),
    ] {
        assert_eq!(plugin(http(target)).validate_with(&identity).unwrap_err().key(), Some(key), "{target}");
    }
    assert_eq!(plugin(http("A={{.Name}} node")).validate(), Ok(()));
}
