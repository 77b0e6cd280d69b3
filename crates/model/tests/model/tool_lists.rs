//! Names for tools, and lists that a provider will not take whole.

use std::collections::HashMap;

use casement_model::tool_name;
use proptest::prelude::*;

use super::faults::Log;
use super::*;

fn is_legal(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

#[test]
fn names_are_readable_and_stable() {
    assert_eq!(tool_name("todo", "show_todos"), "todo__show_todos");
    assert_eq!(tool_name("my-app", "get-time"), "my-app__get-time");
    assert_eq!(tool_name("files", "fs.read"), "files_fs_read_d66490b7e3e9");
    assert_eq!(tool_name("待办", "查询"), "tool_224b5e21503f");
}

#[test]
fn no_two_pairs_share_a_name() {
    let long = "x".repeat(60);
    let mut words = vec![String::new(), format!("{long}1"), format!("{long}2"), tool_name("a", ".")];
    for length in 1..=3 {
        let word = |n: usize| (0..length).map(|place| ['a', '_', '.', '1', '名'][n / 5_usize.pow(place) % 5]).collect();
        words.extend((0..5_usize.pow(length)).map(word));
    }
    let mut seen = HashMap::new();
    for pair in words.iter().flat_map(|plugin| words.iter().map(move |tool| (plugin, tool))) {
        let name = tool_name(pair.0, pair.1);
        assert!(is_legal(&name), "{name}");
        assert_eq!(seen.insert(name, pair), None, "{pair:?}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]
    #[test]
    fn every_name_is_legal(plugin in ".{0,80}", tool in ".{0,200}") {
        prop_assert!(is_legal(&tool_name(&plugin, &tool)));
    }
}

#[tokio::test]
async fn a_providers_limit_on_tools_is_learned_once() {
    let log = Log::start();
    for (label, count, expected) in [(WIRES[0], 130, [130, 128, 128]), (WIRES[2], 513, [513, 512, 512])] {
        let rig = Rig::new(label).await;
        let prompt = Prompt { tools: (0..count).map(|n| tool(&format!("p__t{n}"), json!({}))).collect(), ..ask() };
        rig.sent(&prompt).await;
        assert_eq!(rig.sent(&prompt).await.tools[..2], ["p__t0", "p__t1"]);
        assert_eq!(rig.server.requests().iter().map(|sent| sent.tools.len()).collect::<Vec<_>>(), expected);
    }
    assert_eq!(log.text().matches("takes at most 128 tools").count(), 2);
}

#[tokio::test]
async fn a_tool_that_the_provider_refuses_is_left_out_until_it_changes() {
    let complaints = [
        "Invalid schema for function 'todo__show': '\\p{L}' is not a 'regex'.",
        "tools.1.custom.input_schema: JSON schema is invalid.",
        "* GenerateContentRequest.tools[0].function_declarations[1].parameters: bad enum",
    ];
    for (label, complaint) in WIRES.into_iter().zip(complaints) {
        let rig = Rig::new(label).await;
        rig.server.push(Script::raw(400, json!({ "error": { "message": complaint } }).to_string()));
        assert_eq!(rig.sent(&ask()).await.tools, ["todo__add"]);
        assert_eq!(rig.sent(&ask()).await.tools, ["todo__add"]);
        let mut changed = ask();
        changed.tools[1].schema = json!({ "properties": { "all": {} } });
        assert_eq!(rig.sent(&changed).await.tools, ["todo__add", "todo__show"]);
    }
}

#[tokio::test]
async fn a_tool_whose_schema_is_unusable_is_left_out_with_one_warning() {
    let doubling = (0..30).map(|n| {
        let next = json!({ "$ref": format!("#/$defs/d{}", (n + 1) % 30) });
        (format!("d{n}"), json!({ "properties": { "a": next, "b": next } }))
    });
    let tools = vec![
        tool("remote", json!({ "properties": { "a": { "$ref": "https://example.com/a.json" } } })),
        tool("dangling", json!({ "properties": { "a": { "$ref": "#/$defs/gone" } } })),
        tool("exploding", json!({ "$ref": "#/$defs/d0", "$defs": doubling.collect::<Value>() })),
        tool("mistyped", json!({ "properties": { "a": { "type": "int" } } })),
        tool("list", json!({ "type": "array" })),
        tool("chinese", json!({ "properties": { "标题": { "type": "string" } } })),
        tool("fine", json!({})),
    ];
    let prompt = Prompt { tools, ..ask() };
    assert_eq!(Rig::new(WIRES[0]).await.sent(&prompt).await.tools, ["chinese", "fine"]);

    let (log, rig) = (Log::start(), Rig::new(WIRES[1]).await);
    for _ in 0..2 {
        assert_eq!(rig.sent(&prompt).await.tools, ["fine"]);
    }
    assert_eq!(log.text().matches("is not offered this tool").count(), 6, "{}", log.text());
}
