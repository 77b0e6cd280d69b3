//! A tool's UI metadata: writing it, checking it, and taking it off for clients that have no use for it.

use rmcp::model::{MetaObject, Tool};
use serde_json::{Map, Value, json};

use super::DeclarationError;
use crate::{Entrypoint, LEGACY_RESOURCE_URI_KEY, ToolUi, Visibility};

/// Builders for rmcp's `#[tool(meta = ToolUi::opens(URI).into())]`.
impl ToolUi {
    /// A tool whose result is shown by the template at `uri`. The model and Views may both call it.
    pub fn opens(uri: impl Into<String>) -> Self {
        Self { resource_uri: Some(uri.into()), ..Self::default() }
    }

    /// A tool that only this server's Views may call. This keeps it from the model; it does not authorize the caller.
    pub fn app_only() -> Self {
        Self::default().visible_to(Visibility::APP_ONLY)
    }

    /// A tool that only the model may call.
    pub fn model_only() -> Self {
        Self::default().visible_to(Visibility::MODEL_ONLY)
    }

    /// Sets who may see and call the tool.
    #[must_use]
    pub fn visible_to(self, visibility: Visibility) -> Self {
        Self { visibility, ..self }
    }

    /// Lets a person open the View without the model. The tool must need no arguments.
    #[must_use]
    pub fn entrypoint(mut self, entrypoint: Entrypoint) -> Self {
        self.entrypoints.push(entrypoint);
        self
    }
}

impl From<ToolUi> for MetaObject {
    fn from(tool: ToolUi) -> Self {
        let mut ui = json!({ "visibility": tool.visibility.names() });
        if let Some(uri) = tool.resource_uri {
            ui["resourceUri"] = uri.into();
        }
        if !tool.entrypoints.is_empty() {
            ui["entrypoints"] = tool.entrypoints.iter().map(|entrypoint| json!({ "type": entrypoint })).collect();
        }
        Self(Map::from_iter([("ui".to_owned(), ui)]))
    }
}

/// Reads a tool's metadata as a host will, and refuses whatever a host would silently skip.
pub(super) fn check(definition: &Tool, is_declared: impl Fn(&str) -> bool) -> Result<ToolUi, DeclarationError> {
    let tool = definition.name.to_string();
    let meta = json!(definition.meta);
    let ui = ToolUi::from_meta(Some(&meta));
    let mut uris = [&meta["ui"]["resourceUri"], &meta[LEGACY_RESOURCE_URI_KEY]].into_iter().filter_map(Value::as_str);
    if let Some(uri) = uris.find(|uri| !is_declared(uri)) {
        return Err(DeclarationError::UndeclaredTemplate { tool, uri: uri.to_owned() });
    }
    if let Some(key) = ["csp", "permissions"].into_iter().find(|key| !meta["ui"][key].is_null()) {
        return Err(DeclarationError::PolicyOnTool { tool, key });
    }
    if !ui.visibility.model && !ui.visibility.app {
        return Err(DeclarationError::Invisible { tool });
    }
    if !meta["ui"]["entrypoints"][0].is_null() {
        if ui.resource_uri.is_none() {
            return Err(DeclarationError::EntrypointWithoutTemplate { tool });
        }
        if let Some(argument) = definition.input_schema.get("required").and_then(|names| names[0].as_str()) {
            return Err(DeclarationError::EntrypointNeedsArgument { tool, argument: argument.to_owned() });
        }
    }
    Ok(ui)
}

pub(super) fn without_ui(mut tool: Tool) -> Tool {
    if let Some(meta) = &mut tool.meta {
        meta.retain(|key, _| key != "ui" && key != LEGACY_RESOURCE_URI_KEY);
    }
    tool.meta.take_if(|meta| meta.is_empty());
    tool
}
