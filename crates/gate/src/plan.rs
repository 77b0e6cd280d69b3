//! The plan: what an author tells the gate about a server.

use std::collections::BTreeMap;

use casement_plugins::{Tool, ToolList};
use casement_protocol::Decision;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Check, browser::KEYS};

pub type Arguments = Map<String, Value>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub(crate) tools: BTreeMap<String, ToolPlan>,
    pub(crate) scenarios: Vec<Scenario>,
    /// The reason for each, by the id of a finding or of a whole check.
    pub(crate) waive: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolPlan {
    pub arguments: Option<Arguments>,
    /// Overrides the default rule on whether calls reach the server.
    pub allow: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    pub name: String,
    /// The tool whose View the steps use.
    pub open: String,
    pub arguments: Option<Arguments>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub(crate) enum Step {
    Click(String),
    Type { text: String, into: String },
    Press(String),
    ExpectText { text: String, present: bool },
    ExpectCall { tool: String, arguments: Arguments },
    ExpectApproval { tool: String, decision: Decision },
    Undo { tool: String, arguments: Arguments },
    Compare { tool: String, ignore: Vec<String> },
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct WrittenStep {
    click: Option<String>,
    r#type: Option<String>,
    into: Option<String>,
    press: Option<String>,
    expect_text: Option<String>,
    expect_no_text: Option<String>,
    expect_call: Option<String>,
    expect_approval: Option<String>,
    decision: Option<Decision>,
    undo: Option<String>,
    arguments: Option<Arguments>,
    compare: Option<String>,
    ignore: Option<Vec<String>>,
}

impl TryFrom<WrittenStep> for Step {
    type Error = String;

    fn try_from(mut written: WrittenStep) -> Result<Self, String> {
        let step = if let Some(name) = written.click.take() {
            Self::Click(name)
        } else if let Some(text) = written.r#type.take() {
            Self::Type { text, into: written.into.take().ok_or("`type` needs `into`, the name of a field")? }
        } else if let Some(key) = written.press.take() {
            let names = KEYS.map(|(name, _)| name);
            let known = names.iter().find(|name| name.eq_ignore_ascii_case(key.trim()));
            Self::Press(known.ok_or_else(|| format!("`press` takes one of {}", names.join(", ")))?.to_string())
        } else if let Some(text) = written.expect_text.take() {
            Self::ExpectText { text, present: true }
        } else if let Some(text) = written.expect_no_text.take() {
            Self::ExpectText { text, present: false }
        } else if let Some(tool) = written.expect_call.take() {
            Self::ExpectCall { tool, arguments: written.arguments.take().unwrap_or_default() }
        } else if let Some(tool) = written.expect_approval.take() {
            Self::ExpectApproval { tool, decision: written.decision.take().unwrap_or(Decision::Approve) }
        } else if let Some(tool) = written.undo.take() {
            Self::Undo { tool, arguments: written.arguments.take().unwrap_or_default() }
        } else if let Some(tool) = written.compare.take() {
            Self::Compare { tool, ignore: written.ignore.take().unwrap_or_default() }
        } else {
            return Err("a step needs one of `click`, `type`, `press`, `expect_text`, `expect_no_text`, \
                        `expect_call`, `expect_approval`, `undo` and `compare`"
                .into());
        };
        match &step {
            _ if written != WrittenStep::default() => {
                Err("a step does one thing, and this one has a key too many; give that a step of its own".into())
            }
            Self::Click(text) | Self::Type { into: text, .. } | Self::ExpectText { text, .. }
                if text.trim().is_empty() =>
            {
                Err("the text to look for is empty".into())
            }
            _ => Ok(step),
        }
    }
}

/// A mistake in the plan. The caller knows its file, and so the line of the key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{key}: {message}")]
pub struct PlanError {
    /// Such as `scenarios[0].steps[2]`.
    pub key: String,
    pub message: String,
}

fn mistake<T>(key: String, message: impl Into<String>) -> Result<T, PlanError> {
    Err(PlanError { key, message: message.into() })
}

/// Whether a tool says that it changes something. `destructiveHint` means nothing unless it does.
pub(crate) fn declares_write(tool: &Tool) -> bool {
    tool.destructive == Some(true) || tool.read_only.map_or(tool.destructive.is_some(), |read_only| !read_only)
}

impl Plan {
    /// Whether a call to this tool may reach the server. This is the gate's one rule of safety.
    pub(crate) fn allows(&self, tool: &Tool) -> bool {
        let harmless = !declares_write(tool) && (tool.read_only == Some(true) || tool.ui.resource_uri.is_some());
        self.tools.get(&tool.name).and_then(|planned| planned.allow).unwrap_or(harmless)
    }

    pub(crate) fn arguments(&self, tool: &Tool) -> Option<&Arguments> {
        self.tools.get(&tool.name)?.arguments.as_ref()
    }

    /// Finds the mistakes that need no server to be seen.
    pub(crate) fn validate(&self) -> Result<(), PlanError> {
        for (id, reason) in &self.waive {
            let check = id.split(':').next().unwrap_or_default();
            if !Check::ALL.iter().any(|known| known.id() == check) {
                return mistake(
                    format!("waive.{id}"),
                    format!("there is no check {check:?}; copy the id from a report"),
                );
            }
            if reason.trim().is_empty() {
                return mistake(format!("waive.{id}"), "give the reason for the waiver");
            }
        }
        for (index, scenario) in self.scenarios.iter().enumerate() {
            if self.scenarios[..index].iter().any(|earlier| earlier.name == scenario.name) {
                return mistake(format!("scenarios[{index}].name"), "another scenario has this name");
            }
        }
        Ok(())
    }

    /// Finds the names and arguments that do not fit the server's tools.
    pub(crate) fn validate_against(&self, tools: &ToolList) -> Result<(), PlanError> {
        let find = |key: &str, name: &str| match tools.get(name) {
            Some(tool) => Ok(tool),
            None => {
                let names: Vec<_> = tools.iter().take(20).map(|tool| tool.name.as_str()).collect();
                mistake(key.into(), format!("the server has no tool {name:?}; it has {}", names.join(", ")))
            }
        };
        let fits = |key: &str, tool: &Tool, arguments: Option<&Arguments>| {
            let Some(Err(why)) = arguments.map(|arguments| tool.validate(&arguments.clone().into())) else {
                return Ok(());
            };
            mistake(format!("{key}.arguments"), format!("they do not fit the tool's schema: {why}"))
        };
        let callable = |key: &str, name: &str| match find(key, name)? {
            tool if self.allows(tool) => Ok(tool),
            _ => mistake(key.into(), format!("the gate may not call {name:?}; set `allow = true` in [tools.{name}]")),
        };
        for (name, planned) in &self.tools {
            let key = format!("tools.{name}");
            fits(&key, find(&key, name)?, planned.arguments.as_ref())?;
        }
        for (index, scenario) in self.scenarios.iter().enumerate() {
            let key = format!("scenarios[{index}]");
            let opened = callable(&format!("{key}.open"), &scenario.open)?;
            if !crate::views::opens_view(opened) {
                return mistake(format!("{key}.open"), "this tool opens no View");
            }
            fits(&key, opened, scenario.arguments.as_ref())?;
            for (index, step) in scenario.steps.iter().enumerate() {
                let key = format!("{key}.steps[{index}]");
                match step {
                    Step::ExpectCall { tool, .. } | Step::ExpectApproval { tool, .. } => drop(find(&key, tool)?),
                    Step::Undo { tool, arguments } => fits(&key, callable(&key, tool)?, Some(arguments))?,
                    Step::Compare { tool, .. } if declares_write(callable(&key, tool)?) => {
                        return mistake(key, "`compare` needs a tool that only reads");
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
