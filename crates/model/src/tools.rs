//! Decides which tools a provider is offered, so that one bad tool never fails every conversation.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

use crate::services::Wire;
use crate::{ToolSpec, schema};

/// Views name their own tools, so there is no end to the names.
const MAX_REPORTED: usize = 10_000;

pub(crate) struct Toolbox {
    wire: Wire,
    learned: Mutex<Learned>,
}

#[derive(Default)]
struct Learned {
    /// The provider has refused more tools than [`usual_limit`].
    limit: Option<usize>,
    /// Fingerprints of the tools that the provider has refused. A tool gets another chance once its schema changes.
    refused: HashSet<u64>,
    /// Names of the tools whose absence has been logged.
    reported: HashSet<String>,
}

/// Services that speak one wire format differ in whether they enforce its limit, so it applies once one has said so.
fn usual_limit(wire: Wire) -> usize {
    if wire == Wire::Gemini { 512 } else { 128 }
}

impl Toolbox {
    pub fn new(wire: Wire) -> Self {
        Self { wire, learned: Mutex::default() }
    }

    /// The tools to send, with their schemas adapted.
    pub fn offer(&self, tools: &[ToolSpec]) -> Vec<ToolSpec> {
        let mut offered = Vec::new();
        for tool in tools {
            let adapted = schema::adapt(&tool.schema, self.wire).map(|schema| ToolSpec {
                name: tool.name.clone(),
                description: tool.description.clone(),
                schema,
            });
            let mut learned = self.learned.lock();
            match adapted {
                Err(unusable) => learned.report(&tool.name, &unusable.to_string()),
                Ok(tool) if !learned.refused.is_empty() && learned.refused.contains(&fingerprint(&tool)) => {}
                Ok(_) if learned.limit == Some(offered.len()) => {
                    learned.report(&tool.name, &format!("the provider takes at most {} tools", offered.len()));
                }
                Ok(tool) => offered.push(tool),
            }
        }
        offered
    }

    /// Whether a provider's complaint is about the tools that were `sent`, in which case the next offer is smaller.
    pub fn learn_from(&self, complaint: &str, sent: &[ToolSpec]) -> bool {
        let lower = complaint.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let mut learned = self.learned.lock();
        if let Some(tool) = blamed(complaint, sent).filter(|_| mentions(&["schema", "parameters", "description"])) {
            learned.refused.insert(fingerprint(tool));
            learned.report(&tool.name, &format!("the provider refused it ({complaint})"));
            return true;
        }
        let limit = usual_limit(self.wire);
        let too_many = sent.len() > limit
            && mentions(&["tools", "function"])
            && mentions(&["too long", "too many", "at most", "maximum", "limit", &limit.to_string()]);
        if too_many {
            learned.limit = Some(limit);
        }
        too_many
    }
}

impl Learned {
    fn report(&mut self, tool: &str, reason: &str) {
        if self.reported.len() >= MAX_REPORTED {
            self.reported.clear();
        }
        if self.reported.insert(tool.to_owned()) {
            tracing::warn!(tool, "the model is not offered this tool: {reason}");
        }
    }
}

fn fingerprint(tool: &ToolSpec) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&tool.name, &tool.description, tool.schema.to_string()).hash(&mut hasher);
    hasher.finish()
}

/// OpenAI names the tool that it refuses; Gemini and Anthropic give its position.
fn blamed<'a>(complaint: &str, sent: &'a [ToolSpec]) -> Option<&'a ToolSpec> {
    let words: HashSet<_> = complaint.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').collect();
    sent.iter().find(|tool| words.contains(tool.name.as_str())).or_else(|| {
        let lists: &[&str] = if complaint.contains("function_declarations") {
            &["function_declarations["]
        } else {
            &["tools[", "tools."]
        };
        let (_, rest) = lists.iter().find_map(|list| complaint.split_once(list))?;
        sent.get(rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?)
    })
}
