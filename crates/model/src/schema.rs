//! Rewrites a tool's JSON Schema into the plain form that providers accept.
//!
//! The result only guides the model, and drops what providers stumble on. The host checks arguments against the original.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::services::Wire;

type Object = Map<String, Value>;

/// Inlining can grow a schema exponentially, so what it copies is counted.
const MAX_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 32;
const TYPES: &[&str] = &["object", "array", "string", "number", "integer", "boolean", "null"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("its schema refers to {0:?}, which is not part of it")]
    Reference(String),
    #[error("its schema is too large or too deep once references are filled in")]
    TooLarge,
    #[error("its schema has the unknown type {0}")]
    Type(Value),
    #[error("its arguments are not an object")]
    NotAnObject,
    #[error("Anthropic does not allow an argument named {0:?}")]
    PropertyName(String),
}

pub(crate) fn adapt(schema: &Value, wire: Wire) -> Result<Value, Unusable> {
    let mut inliner = Inliner { root: schema, open: vec![schema], bytes: 0 };
    let mut root = flatten(inliner.schema(schema, 0)?);
    if root.get("type").is_some_and(|types| !type_names(types).any(|name| name == "object")) {
        return Err(Unusable::NotAnObject);
    }
    root.insert("type".into(), "object".into());
    root.retain(|keyword, _| !matches!(keyword.as_str(), "enum" | "const" | "items"));
    let properties = root.entry("properties").or_insert(json!({}));
    let is_refused = |name: &&String| {
        !(1..=64).contains(&name.len()) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    match properties.as_object().and_then(|properties| properties.keys().find(is_refused)) {
        Some(name) if wire == Wire::Anthropic => Err(Unusable::PropertyName(name.clone())),
        _ => Ok(root.into()),
    }
}

fn type_names(types: &Value) -> impl Iterator<Item = &Value> {
    types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter()
}

struct Inliner<'a> {
    root: &'a Value,
    /// The targets that are being filled in, to notice a cycle.
    open: Vec<&'a Value>,
    bytes: usize,
}

impl<'a> Inliner<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Result<Object, Unusable> {
        self.bytes += 2;
        if depth > MAX_DEPTH || self.bytes > MAX_BYTES {
            return Err(Unusable::TooLarge);
        }
        let Some(fields) = schema.as_object() else { return Ok(Object::new()) };
        let mut plain = match schema["$ref"].as_str() {
            Some(reference) => self.reference(reference, depth + 1)?,
            None => Object::new(),
        };
        for (keyword, value) in fields {
            match (self.keyword(keyword, value, depth + 1)?, plain.get_mut(keyword)) {
                (Some(Value::Object(own)), Some(Value::Object(referred))) => referred.extend(own),
                (Some(value), _) => drop(plain.insert(keyword.clone(), value)),
                (None, _) => {}
            }
        }
        // Tuples are written differently in each draft, and `items` beside one describes only its tail.
        if let Some(tuple) = schema["prefixItems"].as_array().or(schema["items"].as_array()) {
            let mut members = self.list(tuple, depth + 1)?;
            members.dedup();
            let tail = schema.get("additionalItems").or(schema.get("items").filter(|items| !items.is_array()));
            let is_closed = tail == Some(&Value::Bool(false))
                || schema["maxItems"].as_u64().is_some_and(|most| most <= tuple.len() as u64);
            plain.insert("items".into(), if is_closed { any_of(members) } else { json!({}) });
        }
        if plain.get("type").is_some_and(|types| type_names(types).any(|name| name == "array")) {
            plain.entry("items").or_insert(json!({}));
        }
        Ok(plain)
    }

    /// The value to keep under `keyword`, if any.
    fn keyword(&mut self, keyword: &str, value: &'a Value, depth: usize) -> Result<Option<Value>, Unusable> {
        Ok(match (keyword, value) {
            ("type", _) if !type_names(value).all(|name| TYPES.iter().any(|known| name == known)) => {
                return Err(Unusable::Type(value.clone()));
            }
            ("properties" | "patternProperties", Value::Object(members)) => {
                let mut plain = Object::new();
                for (name, member) in members {
                    self.bytes += name.len();
                    plain.insert(name.clone(), self.schema(member, depth)?.into());
                }
                Some(plain.into())
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(members)) if !members.is_empty() => {
                Some(self.list(members, depth)?.into())
            }
            ("items" | "additionalProperties" | "propertyNames", Value::Object(_)) => {
                Some(self.schema(value, depth)?.into())
            }
            ("additionalProperties" | "uniqueItems", Value::Bool(_))
            | ("required" | "enum" | "examples", Value::Array(_))
            | ("title" | "description" | "format" | "pattern", Value::String(_))
            | ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf", Value::Number(_))
            | ("minLength" | "maxLength" | "minItems" | "maxItems", Value::Number(_))
            | ("minProperties" | "maxProperties", Value::Number(_))
            | ("type" | "const" | "default", _) => {
                self.bytes += keyword.len() + value.to_string().len();
                Some(value.clone())
            }
            _ => None,
        })
    }

    fn list(&mut self, members: &'a [Value], depth: usize) -> Result<Vec<Value>, Unusable> {
        members.iter().map(|member| self.schema(member, depth).map(Value::Object)).collect()
    }

    fn reference(&mut self, reference: &str, depth: usize) -> Result<Object, Unusable> {
        let pointer = reference.strip_prefix('#').map(|pointer| percent_decode_str(pointer).decode_utf8_lossy());
        let target = pointer.and_then(|pointer| self.root.pointer(&pointer));
        let target = target.ok_or_else(|| Unusable::Reference(reference.to_owned()))?;
        if self.open.iter().any(|open| std::ptr::eq(*open, target)) {
            let mut outline = Object::new();
            if let Some(types) = target.get("type") {
                outline.extend(self.keyword("type", types, depth)?.map(|types| ("type".to_owned(), types)));
            }
            outline.insert("description".into(), "Nested: the same shape as the value that holds it.".into());
            return Ok(outline);
        }
        self.open.push(target);
        let plain = self.schema(target, depth);
        self.open.pop();
        plain
    }
}

fn any_of(mut members: Vec<Value>) -> Value {
    match members.len() {
        0 | 1 => members.pop().unwrap_or(json!({})),
        _ => json!({ "anyOf": members }),
    }
}

/// OpenAI and Anthropic refuse `anyOf`, `oneOf` and `allOf` at the top, so their branches become one object.
fn flatten(mut root: Object) -> Object {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else { continue };
        let objects = branches.into_iter().filter_map(|branch| match branch {
            Value::Object(branch) => Some(Value::Object(flatten(branch))),
            _ => None,
        });
        let branches: Vec<Value> = objects.collect();

        let mut variants = Object::new();
        let mut demands = Object::new();
        for branch in &branches {
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                if let Value::Array(seen) = variants.entry(name).or_insert(json!([]))
                    && seen.last() != Some(property)
                {
                    seen.push(property.clone());
                }
            }
            for name in names(&branch["required"]) {
                let count = demands.entry(name).or_insert(json!(0));
                *count = json!(count.as_u64().unwrap_or(0) + 1);
            }
        }
        if let Value::Object(properties) = root.entry("properties").or_insert(json!({})) {
            for (name, seen) in variants {
                if let Value::Array(seen) = seen {
                    properties.entry(name).or_insert_with(|| any_of(seen));
                }
            }
        }
        let mut required: BTreeSet<&str> = root.get("required").map(names).unwrap_or_default();
        let is_demanded = |count: &Value| keyword == "allOf" || *count == branches.len();
        required.extend(demands.iter().filter(|(_, count)| is_demanded(count)).map(|(name, _)| name.as_str()));
        if !required.is_empty() {
            let required = json!(required);
            root.insert("required".into(), required);
        }
    }
    root
}

fn names(required: &Value) -> BTreeSet<&str> {
    required.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}
