use std::sync::Arc;
use std::time::Duration;

use casement_plugins::{ChangeKind, State, Tool};
use serde_json::{Value, json};

use crate::rig::*;

const CHANGED: &str = "notifications/tools/list_changed";

fn named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({ "name": name })).collect()
}

#[tokio::test]
async fn a_bad_or_repeated_tool_does_not_lose_the_list() {
    let raw = r#"{"tools":[{"name":"a","title":"First"},7,{"description":"nameless"},{"name":"bad","inputSchema":"x"},{"name":"a"},{"name":"查找.x","description":"cut \ud83d","annotations":null,"inputSchema":null},{"name":"huge","inputSchema":{"maximum":1e999}}],"nextCursor":null}"#;
    let rig = Rig::new(Over::Stdio, json!({ "methods": { "tools/list": { "raw": raw } } })).await;
    assert_eq!(rig.names("ann").await, ["a", "查找.x"]);
    let tools = rig.plugin.tools("ann").await.unwrap();
    assert_eq!(tools.get("a").unwrap().title, "First");
    assert_eq!(tools.get("查找.x").unwrap().description, "cut \u{fffd}");
    assert_eq!(tools.get("查找.x").unwrap().definition["inputSchema"], json!({ "type": "object" }));
    let warnings = rig.plugin.status().warnings;
    assert_eq!(warnings.len(), 5);
    assert_says(warnings.join("\n"), &["no name", "inputSchema is not an object", "more than once", "huge"]);
}

#[tokio::test]
async fn paging_finds_every_tool_up_to_the_limit() {
    let spec = json!({ "pageSize": 1, "tools": named(&["a", "b", "c"]) });
    let rig = Rig::tuned(Over::Json, spec.clone(), |_, limits, _| limits.tools = 3).await;
    assert_eq!(rig.names("ann").await, ["a", "b", "c"]);
    assert_eq!(rig.plugin.status().warnings, [""; 0]);

    let rig = Rig::tuned(Over::Json, spec, |_, limits, _| limits.tools = 2).await;
    assert_eq!(rig.names("ann").await, ["a", "b"]);
    assert_says(&rig.plugin.status().warnings[0], &["first 2 tools", "limit"]);
}

#[tokio::test]
async fn paging_that_never_ends_is_bounded() {
    let looping = json!({ "result": { "tools": named(&["a"]), "nextCursor": "again" } });
    let rig = Rig::new(Over::Json, json!({ "methods": { "tools/list": looping } })).await;
    assert_eq!(rig.names("ann").await, ["a"]);
    assert_eq!(rig.requests("tools/list").len(), 2);

    let rig = Rig::new(Over::Json, json!({ "pageSize": 1, "tools": named(&["a"; 100]) })).await;
    assert_eq!(rig.names("ann").await, ["a"]);
    assert_eq!(rig.requests("tools/list").len(), 21);
    assert_says(rig.plugin.status().warnings.join("\n"), &["never end"]);
}

#[tokio::test]
async fn all_pages_together_are_held_to_the_size_of_one_message() {
    let tools = ["a", "b", "c"].map(|name| json!({ "name": name, "description": "x".repeat(1_500_000) }));
    let spec = json!({ "pageSize": 1, "tools": tools });
    let rig = Rig::tuned(Over::Json, spec, |_, limits, _| limits.result_bytes = 4 << 20).await;
    assert_eq!(rig.names("ann").await, ["a", "b"]);
    assert_says(&rig.plugin.status().warnings[0], &["first 2 tools", "limits.result_bytes"]);
}

#[tokio::test]
async fn a_server_without_tools_is_ready() {
    let refusal = json!({ "error": { "code": -32601, "message": "Method not found" } });
    let rig = Rig::new(Over::Json, json!({ "methods": { "tools/list": refusal } })).await;
    assert!(rig.plugin.tools("ann").await.unwrap().is_empty());
    assert_eq!(rig.plugin.status().state, State::Ready);
}

#[tokio::test]
async fn the_list_is_cached_until_a_change_is_announced() {
    for over in EVERY_TRANSPORT {
        let unlock = json!({ "name": "unlock", "reply": { "notify": [CHANGED] } });
        let rig = Rig::new(over, json!({ "tools": [unlock] })).await;
        let first = rig.plugin.tools("ann").await.unwrap();
        assert!(Arc::ptr_eq(&first, &rig.plugin.tools("bob").await.unwrap()));
        assert_eq!(rig.requests("tools/list").len(), 1);

        rig.call("unlock").await.unwrap();
        assert!(Arc::ptr_eq(&first, &rig.plugin.tools("ann").await.unwrap()), "nothing really changed");
        rig.set(json!({ "tools": [unlock, { "name": "new" }] }));
        rig.call("unlock").await.unwrap();
        assert_eq!(rig.names("ann").await, ["unlock", "new"]);
    }
}

#[tokio::test]
async fn a_change_arrives_on_a_session_stream_or_a_subscription() {
    for mut spec in [json!({ "stateful": true }), json!({ "revision": MODERN, "cache": { "ttlMs": 600_000 } })] {
        let rig = Rig::new(Over::Json, spec.clone()).await;
        assert!(rig.names("ann").await.is_empty());
        let mut changes = rig.plugins.subscribe();
        eventually(|| rig.http().notify("notifications/resources/list_changed") == 1).await;
        assert_eq!(changes.recv().await.unwrap().kind, ChangeKind::Resources);
        spec["tools"] = named(&["new"]);
        rig.set(spec);
        rig.http().notify(CHANGED);
        assert_eq!(changes.recv().await.unwrap().kind, ChangeKind::Tools);
        assert_eq!(rig.names("ann").await, ["new"]);
    }
}

#[tokio::test]
async fn the_list_expires_by_its_ttl_or_by_polling() {
    let rig = Rig::new(Over::Stdio, json!({ "cache": { "ttlMs": 0 } })).await;
    assert!(rig.names("ann").await.is_empty());
    rig.set(json!({ "tools": named(&["new"]) }));
    tokio::time::sleep(Duration::from_millis(110)).await;
    assert_eq!(rig.names("ann").await, ["new"]);

    let rig = Rig::tuned(Over::Json, json!({}), |_, _, timing| timing.relist = Duration::from_millis(20)).await;
    assert!(rig.names("ann").await.is_empty());
    let mut changes = rig.plugins.subscribe();
    rig.set(json!({ "tools": named(&["new"]) }));
    assert_eq!(changes.recv().await.unwrap().kind, ChangeKind::Tools);
}

#[tokio::test]
async fn a_server_too_busy_to_list_keeps_its_last_list() {
    let spec = json!({ "cache": { "ttlMs": 0 }, "tools": named(&["a"]) });
    let rig = Rig::tuned(Over::Stdio, spec, |_, _, timing| timing.wait = Duration::from_millis(20)).await;
    rig.reaches(State::Ready).await;
    rig.set(json!({ "methods": { "tools/list": { "hang": true } } }));
    tokio::time::sleep(Duration::from_millis(110)).await;
    assert_eq!(rig.names("ann").await, ["a"]);
}

fn tool(schema: Value) -> Tool {
    Tool::from_definition(json!({ "name": "t", "inputSchema": schema })).unwrap()
}

#[test]
fn a_definition_gives_title_and_hints() {
    let annotations = json!({ "title": "Tidy", "readOnlyHint": false, "destructiveHint": "yes" });
    let tool = Tool::from_definition(json!({ "name": "t", "title": " ", "annotations": annotations })).unwrap();
    assert_eq!((&*tool.title, tool.read_only, tool.destructive), ("Tidy", Some(false), None));
}

#[test]
fn validation_names_the_field_and_not_its_value() {
    let tool = tool(json!({
        "properties": { "n": { "$ref": "#/$defs/n" }, "tags": { "items": { "enum": ["a"] } }, "at": { "format": "date" } },
        "$defs": { "n": { "type": "integer" } },
        "required": ["n"],
        "additionalProperties": false,
    }));
    assert_eq!(tool.validate(&json!({ "n": 1, "at": "today" })), Ok(()));
    assert_eq!(tool.validate(&json!({ "n": "x".repeat(9999) })).unwrap_err(), "`n` is not of type \"integer\"");
    assert_says(tool.validate(&json!({ "other": 1 })).unwrap_err(), &["\"n\" is a required", "other"]);
    assert_says(tool.validate(&json!({ "n": 1, "tags": ["a", "b"] })).unwrap_err(), &["`tags/1`"]);
    assert!(tool.validate(&json!({ "n": 1, "x".repeat(9999): 1 })).unwrap_err().len() < 400);
    assert_says(tool.validate(&json!([])).unwrap_err(), &["JSON object"]);
}

#[test]
fn draft_7_tuples_and_schemas_that_refer_to_themselves_are_checked() {
    let tuple = tool(json!({ "properties": { "p": { "items": [{ "type": "number" }] } } }));
    assert_says(tuple.validate(&json!({ "p": ["x"] })).unwrap_err(), &["`p/0`"]);
    let cycle = json!({ "a": { "allOf": [{ "$ref": "#/$defs/b" }] }, "b": { "anyOf": [{ "$ref": "#/$defs/a" }] } });
    for schema in [json!({ "$ref": "#" }), json!({ "$ref": "#/$defs/a", "$defs": cycle })] {
        assert_eq!(tool(schema).validate(&json!({})), Ok(()));
    }
}

#[tokio::test]
async fn a_reference_to_a_url_or_file_is_never_followed_and_the_rest_is_still_checked() {
    let fixture = casement_testkit::mcp::Fixture::http(json!({})).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "false").unwrap();
    for target in [fixture.url(), format!("file://{}", file.path().display()), "#/missing".into()] {
        let tool = tool(json!({ "properties": { "a": { "$ref": target } }, "required": ["a"] }));
        assert_eq!(tool.validate(&json!({ "a": 1 })), Ok(()));
        assert_says(tool.validate(&json!({})).unwrap_err(), &["required"]);
    }
    assert!(fixture.requests("GET").is_empty());
}
