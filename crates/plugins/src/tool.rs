use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::thread;

use casement_apps::ToolUi;
use jsonschema::Draft;
use jsonschema::json::{Array, JsonText, JsonTextNode, Node, Object};
use serde_json::{Value, json};

use crate::json::shorten;

type Validator = jsonschema::Validator<JsonText>;

const LONGEST_NAME: usize = 512;
const PROBLEMS_SHOWN: usize = 3;

/// The validator recurses through references without limit. These bound it, in the levels that [`detour`] counts.
const LONGEST_DETOUR: usize = 4000;
const LEVELS_ON_ANY_STACK: usize = 500;
const STACK_PER_LEVEL: usize = 1024;

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    /// `title`, else `annotations.title`, else the name.
    pub title: String,
    pub description: String,
    pub input_schema: Value,
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub ui: ToolUi,
    /// The whole MCP definition, always with an `inputSchema`.
    pub definition: Value,
    /// With the schema's [`detour`].
    validator: OnceLock<Option<(Validator, usize)>>,
}

impl Tool {
    pub fn from_definition(mut definition: Value) -> Result<Self, String> {
        let name = definition["name"].as_str().filter(|name| !name.trim().is_empty());
        let name = name.ok_or("it has no name")?.to_owned();
        if name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(format!("its name is over {LONGEST_NAME} bytes long or holds a control character"));
        }
        match &mut definition["inputSchema"] {
            Value::Object(schema) => drop(schema.entry("type").or_insert_with(|| "object".into())),
            schema @ (Value::Null | Value::Bool(true)) => *schema = json!({ "type": "object" }),
            _ => return Err("its inputSchema is not an object".into()),
        }
        let annotations = &definition["annotations"];
        let titles = [&definition["title"], &annotations["title"]];
        let title = titles.into_iter().filter_map(Value::as_str).find(|title| !title.trim().is_empty());
        Ok(Self {
            title: title.unwrap_or(&name).to_owned(),
            name,
            description: definition["description"].as_str().unwrap_or_default().to_owned(),
            input_schema: definition["inputSchema"].clone(),
            read_only: annotations["readOnlyHint"].as_bool(),
            destructive: annotations["destructiveHint"].as_bool(),
            ui: ToolUi::from_meta(definition.get("_meta")),
            definition,
            validator: OnceLock::new(),
        })
    }

    /// Checks arguments against the input schema. Where the schema itself is at fault, the server has the last word.
    pub fn validate(&self, arguments: &Value) -> Result<(), String> {
        let text = arguments.to_string();
        self.validate_text(JsonText::parse(text.as_bytes()).map_err(|error| error.to_string())?.root())
    }

    /// The same for arguments that have not been built into a tree.
    pub fn validate_text(&self, arguments: JsonTextNode) -> Result<(), String> {
        if arguments.as_object().is_none() {
            return Err("the arguments must be a JSON object".into());
        }
        let Some((validator, detour)) = self.validator.get_or_init(|| self.compile_if_safe()) else { return Ok(()) };
        let levels = if *detour == 0 { 0 } else { detour * depth(arguments) };
        if levels <= LEVELS_ON_ANY_STACK {
            return Self::check(validator, arguments);
        }
        thread::scope(|scope| {
            let roomy = thread::Builder::new().stack_size((1 << 20) + levels * STACK_PER_LEVEL);
            let checking = roomy.spawn_scoped(scope, || Self::check(validator, arguments));
            let checked = checking.map_err(|error| format!("there is no memory to check them ({error})"))?.join();
            checked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn check(validator: &Validator, arguments: JsonTextNode) -> Result<(), String> {
        let Err(first) = validator.validate(arguments) else { return Ok(()) };
        let describe = |error: jsonschema::ValidationError| {
            let path = error.instance_path().as_str().trim_start_matches('/');
            let field =
                if path.is_empty() { "the arguments object".into() } else { format!("`{}`", shorten(path, 100)) };
            let problem = shorten(&error.masked_with(&field).to_string(), 300);
            if path.is_empty() || problem.contains(&field) { problem } else { format!("in {field}: {problem}") }
        };
        // Listing every error costs memory for each one, so only small arguments get more than the first.
        if depth(arguments) > 2 || arguments.as_object().is_some_and(|fields| fields.len() > 100) {
            return Err(describe(first));
        }
        Err(validator.iter_errors(arguments).take(PROBLEMS_SHOWN).map(describe).collect::<Vec<_>>().join("; "))
    }

    fn compile_if_safe(&self) -> Option<(Validator, usize)> {
        let detour = detour(&self.input_schema, 1);
        if detour > LONGEST_DETOUR {
            tracing::warn!(
                tool = self.name,
                "Arguments are not checked, since the input schema has too many references"
            );
            return None;
        }
        Some((self.compile()?, detour))
    }

    fn compile(&self) -> Option<Validator> {
        let options = || jsonschema::options_for::<JsonText>().offline().should_validate_formats(false);
        let error = match options().build(&self.input_schema) {
            Ok(validator) => return Some(validator),
            Err(error) => shorten(&error.masked().to_string(), 300),
        };
        let mut schema = self.input_schema.clone();
        drop_unusable_references(&mut schema, &self.input_schema);
        // Older generators write draft 7 (tuples as `items: [..]`) without saying so.
        let drafts = [Draft::Draft202012, Draft::Draft7];
        let validator = drafts.into_iter().find_map(|draft| options().with_draft(draft).build(&schema).ok());
        let checked = if validator.is_some() { "may be checked only in part" } else { "are not checked" };
        tracing::warn!(tool = self.name, "Arguments {checked}, since the input schema has a fault: {error}");
        validator
    }
}

/// The most levels of a schema that references can lead through for one value: each is followed at most once.
fn detour(schema: &Value, level: usize) -> usize {
    let is_reference = ["$ref", "$dynamicRef", "$recursiveRef"].iter().any(|key| schema[key].is_string());
    level * usize::from(is_reference) + children(schema).map(|child| detour(child, level + 1)).sum::<usize>()
}

fn depth(value: JsonTextNode) -> usize {
    let members = value.as_object().into_iter().flat_map(|object| object.members().map(|(_, member)| member));
    let items = value.as_array().into_iter().flat_map(|array| array.elements());
    1 + members.chain(items).map(depth).max().unwrap_or(0)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// Leaves only references into `root` itself, so that the rest of the schema can still be enforced.
fn drop_unusable_references(schema: &mut Value, root: &Value) {
    let resolves = |target: &str| target.strip_prefix('#').is_some_and(|path| root.pointer(path).is_some());
    match schema {
        Value::Object(members) => members.retain(|key, member| {
            drop_unusable_references(member, root);
            !matches!(key.as_str(), "$ref" | "$schema") || member.as_str().is_none_or(resolves)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_unusable_references(item, root)),
        _ => {}
    }
}

/// A plugin's tools, in the server's order, with unique names.
#[derive(Debug, Default)]
pub struct ToolList {
    tools: Vec<Arc<Tool>>,
    positions: HashMap<String, usize>,
}

impl ToolList {
    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.positions.get(name).map(|&position| &self.tools[position])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.iter()
    }

    pub fn len(&self) -> usize {
        self.tools.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    pub(crate) fn push(&mut self, tool: Tool) {
        self.positions.insert(tool.name.clone(), self.tools.len());
        self.tools.push(Arc::new(tool));
    }
}

impl PartialEq for ToolList {
    fn eq(&self, other: &Self) -> bool {
        self.iter().map(|tool| &tool.definition).eq(other.iter().map(|tool| &tool.definition))
    }
}
