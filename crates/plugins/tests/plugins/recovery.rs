use casement_plugins::{Error, State};
use casement_testkit::mcp::Fixture;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_call_that_is_cut_off_fails_and_is_not_replayed() {
    for over in EVERY_TRANSPORT {
        let show = json!({ "name": "show", "_meta": { "ui": { "resourceUri": "ui://v" } } });
        let tools = json!([show, { "name": "crash", "reply": { "exit": 3 } }]);
        let rig = Rig::new(over, json!({ "uiOnlyIfAdvertised": true, "tools": tools })).await;
        let before = rig.plugin.tools("ann").await.unwrap();
        let error = rig.call("crash").await.unwrap_err();
        assert!(matches!(error, Error::Failed { .. }));
        assert_says(error, &["may have run", if over == Over::Stdio { "code 3" } else { "" }]);
        rig.call("show").await.unwrap();
        assert_eq!(rig.requests("tools/call").len(), 2);
        assert!(std::sync::Arc::ptr_eq(&before, &rig.plugin.tools("ann").await.unwrap()));
    }
}

#[tokio::test]
async fn a_server_that_keeps_exiting_is_down_until_it_is_mended() {
    let broken = json!({ "stderr": "Error: no database\n", "methods": { "initialize": { "exit": 2 } } });
    let rig = Rig::new(Over::Stdio, broken).await;
    assert_says(rig.plugin.tools("ann").await.unwrap_err(), &["exited (code 2)"]);
    assert_says(rig.plugin.status().stderr.join("\n"), &["Error: no database"]);
    assert!(futures::FutureExt::now_or_never(rig.plugin.tools("ann")).unwrap().is_err());
    rig.set(json!({ "tools": [{ "name": "t" }] }));
    rig.reaches(State::Ready).await;
    assert_eq!(rig.plugin.status().error, None);
    assert_eq!(rig.names("ann").await, ["t"]);
}

#[tokio::test]
async fn an_http_server_that_goes_and_comes_back_is_noticed_without_a_request() {
    for mut spec in [json!({ "stateful": true }), json!({ "revision": MODERN })] {
        let mut rig = Rig::new(Over::Json, spec.clone()).await;
        eventually(|| rig.http().notify("notifications/message") == 1).await;
        let address = rig.http().address();
        rig.fixture.take().unwrap().stop().await;
        rig.reaches(State::Failed).await;
        eventually(|| rig.plugin.status().error.unwrap().contains("cannot be reached")).await;
        assert_says(rig.call("t").await.unwrap_err(), &["cannot be reached", &address.to_string(), "is running"]);

        spec["tools"] = json!([{ "name": "new" }]);
        let _back = Fixture::http_at(address, spec).await;
        rig.reaches(State::Ready).await;
        assert_eq!(rig.names("ann").await, ["new"]);
    }
}

#[tokio::test]
async fn a_stateless_server_may_be_replaced_by_a_stateful_one() {
    let rig = Rig::new(Over::Json, json!({})).await;
    rig.reaches(State::Ready).await;
    rig.set(json!({ "stateful": true, "tools": [{ "name": "count", "reply": { "count": true } }] }));
    for user in ["ann", "bob"] {
        let result = rig.plugin.call_tool(user, "count", Default::default(), "c").await.unwrap();
        assert_eq!(structured(&result)["count"], 1);
    }
}

#[tokio::test]
async fn shutdown_fails_open_calls() {
    for over in EVERY_TRANSPORT {
        let rig = Rig::new(over, json!({ "tools": [{ "name": "hang", "reply": { "hang": true } }] })).await;
        let stop = async {
            eventually(|| rig.requests("tools/call").len() == 1).await;
            rig.plugins.shutdown().await;
        };
        assert_says(tokio::join!(rig.call("hang"), stop).0.unwrap_err(), &["stopped before it answered"]);
    }
}
