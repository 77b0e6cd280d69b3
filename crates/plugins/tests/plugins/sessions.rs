use std::time::Duration;

use casement_plugins::State;
use serde_json::{Value, json};

use crate::rig::*;

fn counter(stateful: bool) -> Value {
    let tools = json!([{ "name": "count", "reply": { "count": true } }, { "name": "hang", "reply": { "hang": true } }]);
    json!({ "stateful": stateful, "tools": tools, "resources": [{ "uri": "ui://v", "text": "v" }] })
}

async fn count(rig: &Rig, user: &str) -> Value {
    structured(&rig.plugin.call_tool(user, "count", Default::default(), "c").await.unwrap())["count"].take()
}

#[tokio::test]
async fn each_user_has_one_session_and_shutdown_ends_them() {
    let rig = Rig::new(Over::Sse, counter(true)).await;
    let firsts = futures::future::join_all(["ann", "bob", "cy"].map(|user| count(&rig, user))).await;
    assert_eq!(firsts, [1, 1, 1]);
    assert_eq!(count(&rig, "ann").await, 2);
    assert_eq!(rig.requests("initialize").len(), 3, "the start-up session went to the first user");
    assert_eq!(rig.requests("server/discover").len(), 1);
    rig.plugins.shutdown().await;
    assert_eq!(rig.requests("DELETE").len(), 3);
}

#[tokio::test]
async fn a_stateless_server_has_one_connection() {
    let rig = Rig::new(Over::Json, counter(false)).await;
    assert_eq!([count(&rig, "ann").await, count(&rig, "bob").await], [1, 2]);
    assert_eq!(rig.requests("initialize").len(), 1);
}

#[tokio::test]
async fn a_session_is_released_when_idle_but_not_during_a_call() {
    let idle = Duration::from_millis(30);
    let rig = Rig::tuned(Over::Json, counter(true), |_, _, timing| timing.session_idle = idle).await;
    let meanwhile = async {
        eventually(|| rig.requests("tools/call").len() == 1).await;
        tokio::time::sleep(idle * 4).await;
        assert_eq!(count(&rig, "ann").await, 1);
    };
    tokio::select! {
        _ = rig.call("hang") => panic!("it hangs"),
        () = meanwhile => assert_eq!(rig.requests("initialize").len(), 1),
    }
    eventually(|| rig.requests("DELETE").len() == 1).await;
    assert_eq!(count(&rig, "ann").await, 1);
}

#[tokio::test]
async fn users_named_in_a_header_share_nothing() {
    let spec = json!({
        "tools": [{ "name": "all" }, { "name": "admin", "onlyFor": { "x-user": "id=acme:ann" } }],
        "resources": [{ "uri": "ui://v", "text": "v" }],
        "cache": { "ttlMs": 600_000, "cacheScope": "public" },
    });
    let rig = Rig::tuned(Over::Json, spec, |spec, _, _| set_header(spec, "X-User", "id={{ user.id }}")).await;
    assert_eq!(rig.names("acme:ann").await, ["all", "admin"]);
    assert_eq!(rig.names("bob").await, ["all"]);
    for user in ["é", "%C3%A9", "a\r\nb: c "] {
        rig.plugin.read_resource(user, "ui://v").await.unwrap();
    }
    let users = |method| rig.requests(method).iter().map(|r| r["headers"]["x-user"].clone()).collect::<Vec<_>>();
    assert_eq!(users("resources/read"), ["id=%C3%A9", "id=%25C3%25A9", "id=a%0D%0Ab:%20c%20"]);
    assert_eq!(users("initialize").len(), 5, "none is in nobody's name");

    rig.set(json!({ "status": 403 }));
    assert_says(rig.plugin.tools("eve").await.unwrap_err(), &["403"]);
    assert_eq!(rig.plugin.status().state, State::Ready);
}

#[tokio::test]
async fn a_forgotten_session_is_replaced_on_every_method() {
    for status in [404, 400] {
        let mut spec = counter(true);
        (spec["forgottenStatus"], spec["cache"]) = (status.into(), json!({ "ttlMs": 0 }));
        let rig = Rig::new(Over::Json, spec).await;
        assert_eq!(count(&rig, "ann").await, 1);

        rig.http().forget_sessions();
        let mut counts = futures::future::join_all([(); 5].map(|()| count(&rig, "ann"))).await;
        counts.sort_by_key(Value::as_u64);
        assert_eq!(counts, [1, 2, 3, 4, 5], "each ran once, in one new session");
        rig.http().forget_sessions();
        rig.plugin.read_resource("ann", "ui://v").await.unwrap();
        rig.http().forget_sessions();
        rig.plugin.list_resources("ann", None).await.unwrap();
        rig.http().forget_sessions();
        rig.plugin.list_resource_templates("ann", None).await.unwrap();
        rig.http().forget_sessions();
        tokio::time::sleep(Duration::from_millis(110)).await;
        assert_eq!(rig.names("ann").await, ["count", "hang"]);
        assert_eq!(rig.requests("initialize").len(), 6);
    }
}

#[tokio::test]
async fn only_a_refusal_of_the_session_is_retried_and_only_once() {
    for (status, code, message, calls) in
        [(404, -32001, "Session not found", 2), (400, -32602, "Bad argument", 1), (500, -32000, "Session broke", 1)]
    {
        let reply = json!({ "status": status, "error": { "code": code, "message": message } });
        let rig = Rig::new(Over::Json, json!({ "stateful": true, "tools": [{ "name": "t", "reply": reply }] })).await;
        assert_says(rig.call("t").await.unwrap_err(), &[message]);
        assert_eq!(rig.requests("tools/call").len(), calls);
    }
}

#[tokio::test]
async fn a_stream_that_the_server_ends_early_is_resumed() {
    let reply = json!({ "resume": true, "count": true });
    let rig = Rig::new(Over::Sse, json!({ "stateful": true, "tools": [{ "name": "count", "reply": reply }] })).await;
    assert_eq!(count(&rig, "ann").await, 1);
    assert!(rig.requests("GET").iter().any(|get| get["headers"]["last-event-id"] == "1"));
}
