use std::time::Duration;

use casement_plugins::{Error, Purpose};
use serde_json::{Value, json};

use crate::rig::*;

#[tokio::test]
async fn results_arrive_byte_for_byte() {
    let big = format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, "中é😀x".repeat(500_000));
    let deep = format!(r#"{{"structuredContent":{}{}}}"#, "[".repeat(999), "]".repeat(999));
    let raws = [
        r#"{"content":[{"type":"text","text":"C"}],"structuredContent":{"s":"S"},"_meta":{"m":"M"},"extra":1}"#,
        r#"{"content":[{"type":"hologram","x":1},{"type":"image","data":"AA==","mimeType":"image/png"}]}"#,
        r#"{"structuredContent":{"n":123456789012345678901234567890,"f":1.10,"e":1e999,"d":1,"d":2}}"#,
        r#"{"content":[{"type":"text","text":"cut \ud83d, nul \u0000"}], "isError" : null,"_meta":null}"#,
        r#"{"content":[{"type":"text","text":"input_required"}],"isError":true}"#,
        "{}",
        &big,
        &deep,
    ];
    let tools: Vec<_> =
        raws.iter().zip(0..).map(|(raw, n)| json!({ "name": format!("t{n}"), "reply": { "raw": raw } })).collect();
    for (over, revision) in EVERY_TRANSPORT.into_iter().zip(["2025-03-26", MODERN, "2025-11-25"]) {
        let rig = Rig::new(over, json!({ "revision": revision })).await;
        for (raw, tool) in raws.iter().zip(&tools) {
            rig.set(json!({ "revision": revision, "tools": [tool] }));
            let result = rig.call(tool["name"].as_str().unwrap()).await.unwrap();
            assert!(*result == **raw, "{over:?} changed {raw:.80}");
        }
    }
}

#[tokio::test]
async fn concurrent_calls_get_their_own_text_and_carry_their_correlation_id() {
    for over in EVERY_TRANSPORT {
        let rig = Rig::new(over, json!({ "tools": [{ "name": "回声" }] })).await;
        let call = async |n: usize| {
            let arguments = json!({ "text": format!("{n} 中文 é 😀 \n\u{2028}\0") });
            let result = rig.plugin.call_tool("ann", "回声", arguments.as_object().unwrap().clone(), "c-9").await;
            assert_eq!(structured(&result.unwrap()), arguments);
        };
        futures::future::join_all((0..64).map(call)).await;
        assert_eq!(rig.requests("tools/call")[0]["params"]["_meta"][casement_apps::CORRELATION_ID_KEY], "c-9");
    }
}

#[tokio::test]
async fn no_cap_holds_calls_back() {
    let rig = Rig::new(Over::Json, json!({ "tools": [{ "name": "hang", "reply": { "hang": true } }] })).await;
    tokio::select! {
        _ = futures::future::join_all((0..80).map(|_| rig.call("hang"))) => panic!("they hang"),
        () = eventually(|| rig.requests("tools/call").len() == 80) => {}
    }
}

#[tokio::test]
async fn an_unusable_answer_fails_only_its_own_call() {
    let text = |bytes: usize| json!({ "raw": format!(r#"{{"id":0,"t":"{}"}}"#, "x".repeat(bytes - 15)) });
    for over in EVERY_TRANSPORT {
        let rig = Rig::tuned(over, json!({}), |_, limits, _| limits.result_bytes = 1000).await;
        let call = async |reply: Value| {
            rig.set(json!({ "tools": [{ "name": "t", "reply": reply }] }));
            rig.call("t").await
        };
        for bytes in [1001, 5 << 20] {
            let error = call(text(bytes)).await.unwrap_err();
            assert!(matches!(error, Error::TooLarge { limit: 1000, .. }), "{over:?}: {error}");
        }
        assert_says(call(json!({ "raw": "{'a':1}" })).await.unwrap_err(), &["Plugin \"p\" sent"]);
        assert_says(call(json!({ "raw": "null" })).await.unwrap_err(), &["not a JSON object"]);
        let error = call(json!({ "error": { "code": -32602, "message": "No" } })).await.unwrap_err();
        assert!(matches!(error, Error::Rpc { code: -32602, message, .. } if message == "No"));
        assert_eq!(&*call(json!({ "raw": r#"{"a":NaN}"# })).await.unwrap(), r#"{"a":null}"#);
        assert_eq!(call(text(1000)).await.unwrap().len(), 1000);
        assert_eq!(rig.requests("initialize").len(), 1);
    }
}

#[tokio::test]
async fn an_answer_without_end_fails_its_call_and_the_next_is_served() {
    let tools = json!([{ "name": "endless", "reply": { "endless": "x".repeat(60_000) } }, { "name": "echo" }]);
    for over in EVERY_TRANSPORT {
        let rig = Rig::tuned(over, json!({ "tools": tools }), |_, limits, _| limits.result_bytes = 1000).await;
        let limit = if over == Over::Stdio { "`limits.result_bytes`" } else { "limit of 1000 bytes" };
        assert_says(rig.call("endless").await.unwrap_err(), &[limit]);
        rig.call("echo").await.unwrap();
        assert_eq!(rig.requests("tools/call").len(), 2);
    }
}

#[tokio::test]
async fn dropping_a_call_cancels_it_at_the_server() {
    for over in EVERY_TRANSPORT {
        for revision in ["2025-11-25", MODERN] {
            let spec = json!({ "revision": revision, "tools": [{ "name": "hang", "reply": { "hang": true } }] });
            let rig = Rig::new(over, spec).await;
            tokio::select! {
                _ = rig.call("hang") => panic!("it hangs"),
                () = eventually(|| rig.requests("tools/call").len() == 1) => {}
            }
            let id = &rig.requests("tools/call")[0]["id"];
            if over != Over::Stdio {
                eventually(|| rig.requests("closed").iter().any(|closed| closed["id"] == *id)).await;
            }
            if over == Over::Stdio || revision != MODERN {
                eventually(|| rig.requests("notifications/cancelled").iter().any(|n| n["params"]["requestId"] == *id))
                    .await;
            }
        }
    }
}

#[tokio::test]
async fn a_call_times_out_and_is_cancelled() {
    let spec = json!({ "tools": [{ "name": "hang", "reply": { "hang": true } }] });
    let rig = Rig::tuned(Over::Stdio, spec, |_, limits, _| limits.call_timeout = Duration::from_millis(50)).await;
    assert_says(rig.call("hang").await.unwrap_err(), &["\"p\" did not answer within 50ms"]);
    eventually(|| rig.requests("notifications/cancelled").len() == 1).await;
}

#[tokio::test]
async fn requests_from_the_server_are_answered_or_refused() {
    for over in [Over::Stdio, Over::Sse] {
        let methods = ["sampling/createMessage", "roots/list", "ping"];
        let tools = methods.map(|method| json!({ "name": method, "reply": { "ask": method } }));
        let rig = Rig::new(over, json!({ "stateful": true, "tools": tools })).await;
        for method in &methods[..2] {
            let error = &structured(&rig.call(method).await.unwrap())["error"];
            assert_eq!(*error, json!({ "code": -32601, "message": format!("Casement does not support {method}.") }));
        }
        assert_eq!(structured(&rig.call("ping").await.unwrap())["result"], json!({}));
    }
    let reply = json!({ "result": { "resultType": "input_required", "inputRequests": {} } });
    let rig = Rig::new(Over::Json, json!({ "revision": MODERN, "tools": [{ "name": "t", "reply": reply }] })).await;
    assert_says(rig.call("t").await.unwrap_err(), &["asked for more input"]);
}

fn offering(text: &str, cache: &Value) -> Value {
    let tools = json!([{ "name": "edit", "reply": { "notify": ["notifications/resources/list_changed"] } }]);
    json!({ "cache": cache, "tools": tools, "resources": [{ "uri": "ui://v", "text": text }] })
}

#[tokio::test]
async fn resources_are_cached_only_as_the_server_allows() {
    let private = json!({ "ttlMs": 600_000, "cacheScope": "private" });
    let public = json!({ "ttlMs": 600_000, "cacheScope": "public" });
    let brief = json!({ "ttlMs": 1, "cacheScope": "public" });
    for (cache, reads) in [(json!({}), 3), (json!({ "ttlMs": 0 }), 3), (brief, 3), (private, 2), (public, 1)] {
        let rig = Rig::new(Over::Json, offering("first", &cache)).await;
        for user in ["ann", "ann", "bob"] {
            assert_says(rig.plugin.read_resource(user, "ui://v").await.unwrap(), &["first"]);
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
        assert_eq!(rig.requests("resources/read").len(), reads, "{cache}");
        rig.set(offering("second", &cache));
        rig.call("edit").await.unwrap();
        assert_says(rig.plugin.read_resource("ann", "ui://v").await.unwrap(), &["second"]);
    }
}

#[tokio::test]
async fn what_was_read_ahead_serves_one_view_of_the_same_user() {
    let rig = Rig::new(Over::Json, offering("first", &json!({}))).await;
    let read = async |purpose, user| rig.plugin.read_resource_for(purpose, user, "ui://v").await.unwrap();
    read(Purpose::Preparing, "ann").await;
    rig.set(offering("second", &json!({})));
    assert_says(read(Purpose::Opening, "bob").await, &["second"]);
    assert_says(read(Purpose::Other, "ann").await, &["second"]);
    assert_says(read(Purpose::Opening, "ann").await, &["first"]);
    assert_says(read(Purpose::Opening, "ann").await, &["second"]);
}

#[tokio::test]
async fn what_was_read_ahead_gives_way_to_a_hint_a_notice_a_later_read_and_time() {
    for cause in ["hint", "notice", "later read", "time"] {
        let cache = if cause == "hint" { json!({ "ttlMs": 0 }) } else { json!({}) };
        let rig = Rig::tuned(Over::Json, offering("first", &cache), |_, _, timing| {
            if cause == "time" {
                timing.set_aside = Duration::from_millis(1);
            }
        })
        .await;
        let read = async |purpose| rig.plugin.read_resource_for(purpose, "ann", "ui://v").await.unwrap();
        read(Purpose::Preparing).await;
        rig.set(offering("second", &cache));
        match cause {
            "notice" => drop(rig.call("edit").await.unwrap()),
            "later read" => drop(read(Purpose::Preparing).await),
            _ => tokio::time::sleep(Duration::from_millis(3)).await,
        }
        assert!(read(Purpose::Opening).await.contains("second"), "{cause}");
    }
}

#[tokio::test]
async fn a_list_entry_is_found_on_any_page_and_the_search_ends() {
    let resources = json!([{ "uri": "ui://a" }, { "uri": "ui://b", "listMeta": { "ui": { "prefersBorder": true } } }]);
    let rig = Rig::new(Over::Json, json!({ "pageSize": 1, "resources": resources })).await;
    assert_eq!(
        rig.plugin.listed_resource_meta(Purpose::Other, "ann", "ui://b").await,
        Some(json!({ "ui": { "prefersBorder": true } }))
    );
    assert_eq!(rig.plugin.listed_resource_meta(Purpose::Other, "ann", "ui://a").await, None);
    rig.set(json!({ "methods": { "resources/list": { "result": { "resources": [], "nextCursor": "same" } } } }));
    assert_eq!(rig.plugin.listed_resource_meta(Purpose::Other, "ann", "ui://b").await, None);
    assert_eq!(rig.requests("resources/list").len(), 5);
}
