//! What providers refuse in a tool as it is written. Casement adapts most of it; other hosts pass it on.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::services::Wire;
use crate::{names, schema};

/// One sentence for each reason why some provider would refuse this tool.
pub fn portability_problems(name: &str, input_schema: &Value) -> BTreeSet<String> {
    let mut problems = BTreeSet::new();
    if names::legal_name(name) != name {
        problems.insert("Its name is not a letter followed by at most 63 letters, digits, `_` or `-`.".into());
    }
    // Anthropic's rules are those of the others, and one more.
    if let Err(unusable) = schema::adapt(input_schema, Wire::Anthropic) {
        problems.insert(format!("It cannot be offered to every model: {unusable}."));
    }
    for keyword in ["allOf", "anyOf", "oneOf"].into_iter().filter(|keyword| input_schema.get(keyword).is_some()) {
        problems.insert(format!("Its schema has `{keyword}` at the top, which OpenAI and Anthropic refuse."));
    }
    visit(input_schema, "inputSchema", &mut problems);
    problems
}

fn visit(schema: &Value, path: &str, problems: &mut BTreeSet<String>) {
    if schema["$ref"].is_string() {
        problems.insert(format!("{path} uses `$ref`, which not every provider resolves."));
    }
    if schema["type"] == "array" && schema.get("items").is_none() {
        problems.insert(format!("{path} is an array without `items`."));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        visit(property, &format!("{path}.{name}"), problems);
    }
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    for inner in branches.chain(schema.get("items")).chain(schema.get("additionalProperties")) {
        visit(inner, path, problems);
    }
}
