//! The protocol layer: revisions, the tool list, and results.

use std::collections::{BTreeMap, HashSet};

use casement_plugins::{Greeting, Tool, shorten};
use jsonschema::{Draft, Validator, error::ValidationErrorKind as Kind};
use serde_json::Value;

use crate::{
    Check, Gate, Result, items,
    plan::{Arguments, declares_write},
    samples,
    target::{Answer, Target, success},
};

const KNOWN_REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const SCHEMA_ERRORS_SHOWN: usize = 3;

/// The call that the gate made to a tool, or would have made.
pub struct Sample {
    pub arguments: Arguments,
    pub result: Answer,
}

/// By tool name. The error says why there are not even arguments.
pub type Samples = BTreeMap<String, Answer<Sample>>;

impl Gate<'_> {
    pub(crate) async fn check_tool_list(&mut self, target: &Target) -> Result<()> {
        let status = target.plugin.status();
        (self.report.server, self.report.revision) = (status.server_name, status.protocol_version);
        self.report.tools = target.tools.len();

        let (definitions, trouble) = target.list("tools/list", "tools").await?;
        self.report.record(Check::ToolList, "tools/list", trouble);
        let mut names = HashSet::new();
        for (index, definition) in definitions.iter().enumerate() {
            let name = definition["name"].as_str().filter(|name| !name.trim().is_empty());
            let subject = name.map_or_else(|| format!("tools[{index}]"), Into::into);
            let repeated = name.is_some_and(|name| !names.insert(name)).then(|| "It is listed more than once.".into());
            self.report.record(Check::ToolList, &subject, repeated.into_iter().chain(definition_problems(definition)));
            self.check_tool_metadata(&subject, definition);
        }
        for tool in target.tools.iter().filter(|tool| tool.ui.visibility.model) {
            let problems = casement_model::portability_problems(&tool.name, &tool.input_schema);
            self.report.record(Check::Portability, &tool.name, problems);
        }
        Ok(())
    }

    /// Calls each tool that may be called, once.
    pub(crate) async fn check_calls(&mut self, target: &Target) -> Result<Samples> {
        let mut samples = Samples::new();
        for tool in target.tools.iter() {
            let sample = match self.arguments_for(tool) {
                Ok(arguments) => Ok(Sample { result: self.call_sample(target, tool, &arguments).await?, arguments }),
                Err(why) => Err(why),
            };
            match &sample {
                Ok(Sample { arguments, result: Ok(_) }) => self.check_validation(target, tool, arguments).await?,
                Ok(Sample { result: Err(why), .. }) | Err(why) => self.report.untested(&tool.name, why),
            }
            samples.insert(tool.name.clone(), sample);
        }
        Ok(samples)
    }

    pub(crate) fn arguments_for(&self, tool: &Tool) -> Answer<Arguments> {
        self.options.plan.arguments(tool).cloned().map_or_else(|| samples::fitting(tool), Ok)
    }

    async fn call_sample(&mut self, target: &Target, tool: &Tool, arguments: &Arguments) -> Result<Answer> {
        let plan = &self.options.plan;
        let planned = plan.arguments(tool).is_some();
        // A write that is allowed for a scenario's sake must not also be made with arguments that nobody chose.
        let refusal = match () {
            () if !plan.allows(tool) && declares_write(tool) => "it is declared to write",
            () if !plan.allows(tool) && plan.tools.get(&tool.name).is_some_and(|it| it.allow.is_some()) => {
                "the plan forbids it"
            }
            () if !plan.allows(tool) => "it is not declared read-only",
            () if !planned && !arguments.is_empty() && declares_write(tool) => {
                "it writes, and the plan has no arguments"
            }
            () if !planned && tool.ui.resource_uri.is_none() && tool.read_only != Some(true) => {
                "it may write, and the plan has no arguments"
            }
            () => "",
        };
        if !refusal.is_empty() {
            return Ok(Err(format!("Not called: {refusal}.")));
        }
        let answer = target.call(tool, arguments).await?;
        if let Ok(result) = &answer {
            self.check_result(tool, result);
        }
        let answer = success(answer);
        if planned {
            let failure = answer.as_ref().err().map(|why| format!("The call with the plan's arguments failed. {why}"));
            self.report.record(Check::Result, &tool.name, failure);
        }
        Ok(answer.map_err(|why| format!("The call failed. {why}")))
    }

    pub(crate) fn check_result(&mut self, tool: &Tool, result: &Value) {
        self.report.record(Check::Result, &tool.name, result_problems(result));
        let schema = &tool.definition["outputSchema"];
        if !schema.is_object() || result["isError"] == true {
            return;
        }
        let Ok(Some(validator)) = compile(schema) else {
            return self
                .report
                .untested(&format!("outputSchema of {}", tool.name), "The gate cannot apply the schema.");
        };
        let problems = match &result["structuredContent"] {
            Value::Null => vec!["The tool has an output schema, but the result has no `structuredContent`.".into()],
            structured => (validator.iter_errors(structured).take(SCHEMA_ERRORS_SHOWN))
                .map(|error| format!("structuredContent{}: {}", error.instance_path(), error.masked()))
                .collect(),
        };
        self.report.record(Check::OutputSchema, &tool.name, problems);
    }

    pub(crate) async fn check_revisions(&mut self, target: &Target) -> Result<()> {
        let status = target.plugin.status();
        self.report.passed(Check::Revision);
        for revision in status.claimed_versions.iter().filter(|it| Some(*it) != status.protocol_version.as_ref()) {
            if !KNOWN_REVISIONS.contains(&revision.as_str()) {
                self.report.untested(&format!("revision {revision}"), "Casement does not speak it.");
                continue;
            }
            let problem = match self.reconnect(Greeting { plain: false, revision: Some(revision.clone()) }).await? {
                Ok(other) => (other.plugin.status().protocol_version.filter(|spoken| spoken != revision))
                    .map(|spoken| format!("Asked for it, the server answered with {spoken}.")),
                Err(refusal) => Some(refusal.to_string()),
            };
            self.report.record(Check::Revision, revision, problem);
        }
        Ok(())
    }
}

/// `None` for a schema that may be sound, but needs another document or a regular expression that we cannot read.
fn compile(schema: &Value) -> Answer<Option<Validator>> {
    let options = || jsonschema::options().offline().should_validate_formats(false);
    // Older generators write draft 7 without saying so.
    let as_draft_7 = |error| options().with_draft(Draft::Draft7).build(schema).map_err(|_| error);
    match options().build(schema).or_else(as_draft_7) {
        Ok(validator) => Ok(Some(validator)),
        Err(error) if matches!(error.kind(), Kind::Referencing(_) | Kind::Format { .. }) => Ok(None),
        Err(error) => Err(shorten(&error.to_string(), 200)),
    }
}

fn definition_problems(definition: &Value) -> Vec<String> {
    let mut problems = vec![];
    if let Err(why) = Tool::from_definition(definition.clone()) {
        return vec![format!("Hosts leave it out, since {why}.")];
    }
    if definition["inputSchema"]["type"] != "object" {
        problems.push("Its `inputSchema` is missing, or its `type` is not \"object\".".into());
    }
    for key in ["inputSchema", "outputSchema"].into_iter().filter(|key| !definition[key].is_null()) {
        problems.extend(compile(&definition[key]).err().map(|why| format!("Its `{key}` is not a valid schema: {why}")));
    }
    for key in ["title", "description"].into_iter().filter(|key| !definition[key].is_null()) {
        problems.extend((!definition[key].is_string()).then(|| format!("Its `{key}` is not a string.")));
    }
    let hints = definition["annotations"].as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("Hint"));
    let mistyped = hints.filter(|(_, value)| !value.is_boolean() && !value.is_null());
    problems.extend(mistyped.map(|(key, value)| format!("Its `annotations.{key}` is {value}, not true or false.")));
    problems
}

fn result_problems(result: &Value) -> Vec<String> {
    if !result["content"].is_array() {
        return vec!["The result has no list `content`.".into()];
    }
    let problem = |(index, block): (usize, &Value)| {
        let needed = match block["type"].as_str() {
            None => "type",
            Some("text") => "text",
            Some("image" | "audio") => "data",
            Some("resource_link") => "uri",
            Some(_) => return None,
        };
        (!block[needed].is_string()).then(|| format!("content[{index}] has no string `{needed}`."))
    };
    items(&result["content"]).enumerate().filter_map(problem).collect()
}
