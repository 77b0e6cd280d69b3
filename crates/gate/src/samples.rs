//! Arguments made from a tool's schema: some that fit it, and some that do not.

use casement_plugins::Tool;
use serde_json::{Value, json};

use crate::{items, plan::Arguments};

/// Bounds the values that one schema can ask for, through recursion or `minItems`.
const MOST_VALUES: usize = 1000;
const MOST_DEPTH: usize = 32;
const LONGEST_TEXT: u64 = 10_000;

/// The required arguments, from the schema's own examples and defaults where it has them.
pub fn fitting(tool: &Tool) -> Result<Arguments, String> {
    let value = Deriver { root: &tool.input_schema, left: MOST_VALUES }.value(&tool.input_schema, 0);
    tool.validate(&value).map_err(|why| format!("No arguments could be derived from its schema: {why}."))?;
    Ok(value.as_object().cloned().unwrap_or_default())
}

/// Variants of `fitting` arguments that the schema refuses, each with what is wrong with it.
pub fn unfitting(tool: &Tool, fitting: &Arguments) -> Vec<(String, Arguments)> {
    let refused = |(_, arguments): &(String, Arguments)| tool.validate(&arguments.clone().into()).is_err();
    let without = items(&tool.input_schema["required"]).filter_map(Value::as_str).map(|name| {
        let mut arguments = fitting.clone();
        arguments.remove(name);
        (format!("without the required `{name}`"), arguments)
    });
    // No lenient parser turns an object into a number or a string, or this word into a list.
    let names = tool.input_schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let mistyped = names.flat_map(|name| [json!({ "wrong": true }), json!("wrong")].map(|wrong| (name, wrong))).map(
        |(name, wrong)| {
            let mut arguments = fitting.clone();
            let what = format!("with `{name}` set to {wrong}");
            arguments.insert(name.clone(), wrong);
            (what, arguments)
        },
    );
    without.filter(refused).take(1).chain(mistyped.filter(refused).take(1)).collect()
}

struct Deriver<'a> {
    root: &'a Value,
    left: usize,
}

impl Deriver<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        if self.left == 0 || depth > MOST_DEPTH {
            return Value::Null;
        }
        self.left -= 1;
        let given = [&schema["const"], &schema["examples"][0], &schema["default"], &schema["enum"][0]];
        if let Some(given) = given.into_iter().find(|given| !given.is_null()) {
            return given.clone();
        }
        let referred = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        let chosen = ["anyOf", "oneOf"].map(|key| items(&schema[key]).find(|branch| branch["type"] != "null"));
        let parts = referred.into_iter().chain(chosen.into_iter().flatten()).chain(items(&schema["allOf"]));
        let mut value = self.own_value(schema, depth);
        for part in parts {
            match (&mut value, self.value(part, depth + 1)) {
                (Value::Object(own), Value::Object(more)) => own.extend(more),
                (_, Value::Null) => {}
                (_, other) => value = other,
            }
        }
        value
    }

    fn own_value(&mut self, schema: &Value, depth: usize) -> Value {
        let kind = items(&schema["type"]).find(|kind| *kind != "null").unwrap_or(&schema["type"]);
        match kind.as_str().or(schema.get("required").map(|_| "object")) {
            Some("object") => {
                let names = items(&schema["required"]).filter_map(Value::as_str);
                let member = |name: &str| match self.value(&schema["properties"][name], depth + 1) {
                    Value::Null => (name.to_owned(), "example".into()),
                    value => (name.to_owned(), value),
                };
                Value::Object(names.map(member).collect())
            }
            Some("array") => {
                let count = schema["minItems"].as_u64().unwrap_or(1).min(schema["maxItems"].as_u64().unwrap_or(100));
                let item = |index: usize| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
                (0..count.min(self.left as u64) as usize).map(|index| self.value(item(index), depth + 1)).collect()
            }
            Some("string") => text(schema).into(),
            Some("integer" | "number") => number(schema),
            Some("boolean") => false.into(),
            _ => Value::Null,
        }
    }
}

fn text(schema: &Value) -> String {
    // Names under .invalid never resolve, so a server that follows one reaches nobody.
    let text = match schema["format"].as_str().unwrap_or_default() {
        "date" => "2026-01-15",
        "date-time" => "2026-01-15T12:00:00Z",
        "time" => "12:00:00Z",
        "email" => "someone@example.invalid",
        "uri" | "url" => "https://example.invalid/",
        "hostname" => "example.invalid",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => "example",
    };
    let bound = |key: &str, otherwise| schema[key].as_u64().unwrap_or(otherwise).min(LONGEST_TEXT) as usize;
    text.chars().cycle().take(text.len().max(bound("minLength", 0)).min(bound("maxLength", u64::MAX))).collect()
}

fn number(schema: &Value) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let step = bound("multipleOf").unwrap_or(1.0);
    let low = bound("minimum").or(bound("exclusiveMinimum")).unwrap_or(f64::MIN);
    let high = bound("maximum").or(bound("exclusiveMaximum")).unwrap_or(f64::MAX);
    let inside = |n: &f64| {
        (low..=high).contains(n) && ![bound("exclusiveMinimum"), bound("exclusiveMaximum")].contains(&Some(*n))
    };
    let (first, last) = ((low / step).ceil() * step, (high / step).floor() * step);
    let near_high = if high < step { [last, last - step] } else { [first, first + step] };
    match [step].into_iter().chain(near_high).find(inside).unwrap_or(low.midpoint(high)) {
        whole if whole.fract() == 0.0 => (whole as i64).into(),
        fraction => fraction.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tool(schema: Value) -> Tool {
        Tool::from_definition(json!({ "name": "t", "inputSchema": schema })).unwrap()
    }

    fn requiring(property: Value) -> Tool {
        tool(json!({ "type": "object", "properties": { "a": property }, "required": ["a"] }))
    }

    fn schemas() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            (-50..50, 0..50)
                .prop_map(|(low, span)| json!({ "type": "integer", "minimum": low, "maximum": low + span })),
            (-50..50).prop_map(|low| json!({ "type": "integer", "exclusiveMinimum": low, "multipleOf": 7 })),
            (-50..50).prop_map(|high| json!({ "type": "number", "exclusiveMaximum": high })),
            Just(json!({ "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1 })),
            (0..20, 0..9)
                .prop_map(|(low, span)| json!({ "type": "string", "minLength": low, "maxLength": low + span })),
            Just(json!({ "type": ["null", "boolean"] })),
            Just(json!({ "enum": ["x", "y"] })),
        ];
        leaf.prop_recursive(3, 12, 2, |inner| {
            prop_oneof![
                (inner.clone(), 0..3)
                    .prop_map(|(item, low)| json!({ "type": "array", "items": item, "minItems": low })),
                inner.clone().prop_map(|inner| json!({ "anyOf": [{ "type": "null" }, inner] })),
                inner.prop_map(|inner| json!({ "type": "object", "properties": { "b": inner }, "required": ["b"] })),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn derived_arguments_fit_and_their_variants_do_not(schema in schemas()) {
            let tool = requiring(schema);
            let arguments = fitting(&tool).map_err(TestCaseError::fail)?;
            prop_assert_eq!(unfitting(&tool, &arguments).len(), 2);
        }
    }

    #[test]
    fn the_schemas_own_examples_come_first() {
        let derived = |property| fitting(&requiring(property)).unwrap()["a"].clone();
        assert_eq!(derived(json!({ "type": "string", "examples": ["HEAD"], "default": "main" })), "HEAD");
        assert_eq!(derived(json!({ "type": "string", "default": "main" })), "main");
        assert_eq!(derived(json!({ "type": "string", "format": "uri" })), "https://example.invalid/");
    }

    #[test]
    fn a_schema_that_cannot_be_met_is_given_up_quickly() {
        let endless = json!({ "type": "array", "items": { "$ref": "#/properties/a" }, "minItems": 100 });
        for property in [endless, json!({ "type": "string", "pattern": "^[0-9]+$" })] {
            assert!(fitting(&requiring(property)).unwrap_err().starts_with("No arguments could be derived"));
        }
        assert_eq!(unfitting(&tool(json!({ "type": "object" })), &Arguments::new()), []);
    }
}
