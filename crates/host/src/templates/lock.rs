//! The lock file: what a server offered when `casement check` passed it.

use std::{collections::BTreeMap, sync::Arc};

use casement_apps::{Ceiling, Entrypoint, Grant};
use casement_plugins::ToolList;
use casement_protocol::TemplateDiff;
use casement_store::TemplateRow;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Offered,
    diff::{self, Version},
};
use crate::{
    door::{Labels, ToolLabels},
    sha256,
};

const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: Format,
    templates: BTreeMap<String, LockedTemplate>,
    tools: BTreeMap<String, LockedTool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "casement-lock-1")]
    First,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockedTemplate {
    /// Of the HTML.
    sha256: String,
    /// `_meta.ui` as declared, which holds the CSP and the permissions.
    ui: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LockedTool {
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_uri: Option<String>,
    visibility: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    entrypoints: Vec<Entrypoint>,
    annotations: BTreeMap<String, bool>,
}

impl Lock {
    pub fn new(tools: &ToolList, templates: &BTreeMap<String, Offered>) -> Self {
        let template = |offered: &Offered| LockedTemplate { sha256: sha256(&offered.html), ui: offered.ui.clone() };
        let tools = tools.iter().map(|tool| {
            let hint = |name: &&str| Some((name.to_string(), tool.definition["annotations"][name].as_bool()?));
            let locked = LockedTool {
                resource_uri: tool.ui.resource_uri.clone(),
                visibility: tool.ui.visibility.names().into_iter().map(Into::into).collect(),
                entrypoints: tool.ui.entrypoints.clone(),
                annotations: HINTS.iter().filter_map(hint).collect(),
            };
            (tool.name.clone(), locked)
        });
        Self {
            format: Format::First,
            templates: templates.iter().map(|(uri, offered)| (uri.clone(), template(offered))).collect(),
            tools: tools.collect(),
        }
    }

    /// How `new` differs, by template URI and tool name. It is empty only if the two are equal.
    pub fn differences(&self, new: &Self) -> BTreeMap<String, TemplateDiff> {
        let mut differences = BTreeMap::new();
        for (uri, old, new) in unequal(&self.templates, &new.templates) {
            let version = |template: Option<&LockedTemplate>| template.map(LockedTemplate::version).unwrap_or_default();
            let mut diff = diff::compare(&version(old), &version(new));
            match (old, new) {
                (None, _) => diff.changed = vec!["The template is not in the lock.".into()],
                (_, None) => diff.changed = vec!["The server no longer offers the template.".into()],
                (Some(old), Some(new)) if old.sha256 != new.sha256 => {
                    diff.changed.push(format!("The HTML has the hash {:.12}; it was {:.12}.", new.sha256, old.sha256));
                }
                (Some(old), Some(new)) if diff.widened.is_empty() && diff.changed.is_empty() => {
                    diff.changed.push(format!("The metadata is {}; it was {}.", new.ui, old.ui));
                }
                _ => {}
            }
            differences.insert(uri.clone(), diff);
        }
        for (name, old, new) in unequal(&self.tools, &new.tools) {
            let version = |tool: Option<&LockedTool>| Version {
                tools: Arc::new(tool.map(|tool| (name.clone(), tool.labels())).into_iter().collect()),
                ..Version::default()
            };
            let mut diff = diff::compare(&version(old), &version(new));
            let describe =
                |tool: Option<&LockedTool>| tool.map_or("absent".into(), |it| serde_json::json!(it).to_string());
            diff.changed = vec![format!("It was {}", describe(old)), format!("It is  {}", describe(new))];
            differences.insert(name.clone(), diff);
        }
        differences
    }

    /// Whether this is the HTML and metadata that were locked.
    pub(super) fn admits(&self, row: &TemplateRow) -> bool {
        self.templates.get(&row.uri).is_some_and(|locked| {
            locked.sha256 == row.body_hash && serde_json::from_str::<Value>(&row.ui).is_ok_and(|ui| ui == locked.ui)
        })
    }

    pub(super) fn labels(&self) -> ToolLabels {
        self.tools.iter().map(|(name, tool)| (name.clone(), tool.labels())).collect()
    }
}

impl LockedTemplate {
    fn version(&self) -> Version {
        let grant = Grant::new(&self.ui, &Ceiling { allow_loopback: true, ..Ceiling::default() });
        Version { rights: grant.rights(), withheld: grant.diagnostics, ui: self.ui.clone(), ..Version::default() }
    }
}

impl LockedTool {
    fn labels(&self) -> Labels {
        Labels {
            model: self.visibility.iter().any(|name| name == "model"),
            app: self.visibility.iter().any(|name| name == "app"),
            entrypoint: !self.entrypoints.is_empty(),
            opens_view: self.resource_uri.is_some(),
            read_only: self.annotations.get("readOnlyHint").copied(),
            destructive: self.annotations.get("destructiveHint").copied(),
        }
    }
}

/// Each key whose values differ, with the old one and the new.
fn unequal<'a, T: PartialEq>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (&'a String, Option<&'a T>, Option<&'a T>)> {
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
    keys.map(|key| (key, old.get(key), new.get(key))).filter(|(_, old, new)| old != new)
}
