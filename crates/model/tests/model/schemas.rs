//! What becomes of a tool's schema.

use proptest::prelude::*;

use super::*;

#[tokio::test]
async fn schemas_are_made_plain_for_every_provider() {
    let (string, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    let object = |properties: Value| json!({ "type": "object", "properties": properties });
    let nested = json!({ "type": "object", "description": "Nested: the same shape as the value that holds it." });
    let ordinary = json!({
        "type": "object",
        "properties": { "items": { "type": ["string", "null"], "default": { "$ref": "#/x" } }, "type": number },
        "required": ["type"],
        "additionalProperties": false,
    });
    let cases = [
        (ordinary.clone(), ordinary),
        (json!(null), object(json!({}))),
        (
            json!({ "$ref": "#/$defs/base", "properties": { "b": number }, "$defs": { "base": object(json!({ "a": string })) } }),
            object(json!({ "a": string, "b": number })),
        ),
        (json!({ "$schema": "http://json-schema.org/draft-07/schema#", "required": null }), object(json!({}))),
        (
            json!({
                "properties": { "a": { "$ref": "#/$defs/a%20b", "description": "Own" }, "b": { "$ref": "#/properties/a" } },
                "$defs": { "a b": { "type": "string", "description": "Shared" } },
            }),
            object(json!({
                "a": { "type": "string", "description": "Own" },
                "b": { "type": "string", "description": "Own" },
            })),
        ),
        (
            object(json!({ "children": { "type": "array", "items": { "$ref": "#" } } })),
            object(json!({ "children": { "type": "array", "items": nested } })),
        ),
        (
            object(json!({
                "bare": { "type": ["array", "null"] },
                "pair": { "type": "array", "items": [string, number], "maxItems": 2 },
                "old": { "type": "number", "minimum": 0, "exclusiveMinimum": true, "required": true },
                "anything": true,
            })),
            object(json!({
                "bare": { "type": ["array", "null"], "items": {} },
                "pair": { "type": "array", "items": { "anyOf": [string, number] }, "maxItems": 2 },
                "old": { "type": "number", "minimum": 0 },
                "anything": {},
            })),
        ),
        (
            json!({ "anyOf": [
                { "properties": { "kind": { "const": "a" }, "id": number }, "required": ["kind", "id"] },
                { "properties": { "kind": { "const": "b" }, "name": string }, "required": ["kind"] },
            ] }),
            json!({
                "type": "object",
                "properties": { "kind": { "anyOf": [{ "const": "a" }, { "const": "b" }] }, "id": number, "name": string },
                "required": ["kind"],
            }),
        ),
        (
            json!({ "allOf": [{ "properties": { "a": string }, "required": ["a"] }, { "properties": { "b": number } }] }),
            json!({ "type": "object", "properties": { "a": string, "b": number }, "required": ["a"] }),
        ),
    ];
    let tools = cases.iter().enumerate().map(|(n, (schema, _))| tool(&format!("t{n}"), schema.clone())).collect();
    let prompt = Prompt { tools, ..ask() };
    for label in WIRES {
        let sent = Rig::new(label).await.sent(&prompt).await;
        assert_eq!(sent.schemas.len(), cases.len());
        for (schema, (_, expected)) in sent.schemas.iter().zip(&cases) {
            assert_eq!(schema, expected, "{label}");
        }
    }
}

#[test]
fn no_schema_fails_a_round() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let rig = runtime.block_on(Rig::new(WIRES[0]));
    let words = &["object", "array", "string", "#", "#/$defs/a", "#/properties/a", "#/anyOf/0", "a"][..];
    let keys =
        &["type", "properties", "items", "prefixItems", "anyOf", "allOf", "not", "$ref", "$defs", "required", "a"];
    let leaf = prop_oneof![prop::sample::select(words).prop_map(Value::from), any::<bool>().prop_map(Value::from)];
    let schema = leaf.prop_recursive(5, 40, 4, |inner| {
        let fields = prop::collection::vec((prop::sample::select(&keys[..]), inner.clone()), 0..4);
        prop_oneof![3 => fields.prop_map(Value::from_iter), 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    proptest!(seeded(30), |(schemas in prop::collection::vec(schema, 100))| {
        let tools = schemas.into_iter().enumerate().map(|(n, schema)| tool(&format!("t{n}"), schema)).collect();
        let sent = runtime.block_on(rig.sent(&Prompt { tools, ..ask() }));
        prop_assert!(!sent.tools.is_empty() && !json!(sent.schemas).to_string().contains("\"$ref\":\""));
    });
}
