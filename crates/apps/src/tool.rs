//! What a tool's `_meta` says about its View.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::URI_PREFIX;

/// Where servers named a template before `_meta.ui` existed.
pub const LEGACY_RESOURCE_URI_KEY: &str = "ui/resourceUri";

/// Who may see and call a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Visibility {
    /// The model may.
    pub model: bool,
    /// Views from the same server may.
    pub app: bool,
}

impl Visibility {
    /// The model and the server's Views. This is the default.
    pub const BOTH: Self = Self { model: true, app: true };
    /// The model, but no View.
    pub const MODEL_ONLY: Self = Self { model: true, app: false };
    /// The server's Views, but not the model.
    pub const APP_ONLY: Self = Self { model: false, app: true };

    /// The names that `_meta.ui.visibility` lists.
    pub fn names(self) -> Vec<&'static str> {
        [self.model.then_some("model"), self.app.then_some("app")].into_iter().flatten().collect()
    }

    /// A server that wrote something here meant to restrict the tool, so only a recognised name grants anything.
    fn from_declared(declared: &Value) -> Self {
        let names = match declared {
            Value::Null => return Self::BOTH,
            Value::Array(names) => names.as_slice(),
            other => std::slice::from_ref(other),
        };
        Self { model: names.iter().any(|name| name == "model"), app: names.iter().any(|name| name == "app") }
    }
}

impl Default for Visibility {
    fn default() -> Self {
        Self::BOTH
    }
}

/// A way for a person to open a tool's View without the model. The host calls the tool with `{}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entrypoint {
    /// As a starting point, such as from a list of apps.
    Global,
    /// Inside a conversation, to which the View then belongs.
    Thread,
}

impl Entrypoint {
    /// The entrypoint's `type` in `_meta.ui.entrypoints`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Thread => "thread",
        }
    }
}

/// The UI metadata of a tool's definition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolUi {
    /// The `ui://` resource that shows the tool's result.
    pub resource_uri: Option<String>,
    /// Who may see and call the tool.
    pub visibility: Visibility,
    /// Empty unless the tool has a template.
    pub entrypoints: Vec<Entrypoint>,
}

impl ToolUi {
    /// Reads a tool's whole `_meta`, skipping what it does not understand.
    pub fn from_meta(meta: Option<&Value>) -> Self {
        let meta = meta.unwrap_or(&Value::Null);
        let ui = &meta["ui"];
        let resource_uri = [&ui["resourceUri"], &meta[LEGACY_RESOURCE_URI_KEY]]
            .into_iter()
            .filter_map(Value::as_str)
            .find(|uri| uri.starts_with(URI_PREFIX))
            .map(str::to_owned);
        let declared = ui["entrypoints"].as_array().filter(|_| resource_uri.is_some());
        let entrypoints = [Entrypoint::Global, Entrypoint::Thread]
            .into_iter()
            .filter(|known| declared.into_iter().flatten().any(|entry| entry["type"] == known.as_str()))
            .collect();
        Self { resource_uri, visibility: Visibility::from_declared(&ui["visibility"]), entrypoints }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(meta: Value) -> ToolUi {
        ToolUi::from_meta(Some(&meta))
    }

    #[test]
    fn a_tool_without_metadata_is_an_ordinary_tool() {
        let ordinary = ToolUi { resource_uri: None, visibility: Visibility::BOTH, entrypoints: vec![] };
        assert_eq!(ToolUi::from_meta(None), ordinary);
        assert_eq!(read(json!(7)), ordinary);
        assert_eq!(read(json!({ "ui": { "resourceUri": "https://example.com/view.html" } })), ordinary);
    }

    #[test]
    fn the_nested_uri_wins_over_the_older_key() {
        let both = json!({ "ui": { "resourceUri": "ui://new" }, "ui/resourceUri": "ui://old" });
        assert_eq!(read(both).resource_uri.unwrap(), "ui://new");
        let older = json!({ "ui": { "resourceUri": null }, "ui/resourceUri": "ui://old" });
        assert_eq!(read(older).resource_uri.unwrap(), "ui://old");
    }

    #[test]
    fn only_a_recognised_name_grants_visibility() {
        for (declared, names) in [
            (json!(null), vec!["model", "app"]),
            (json!(["app", "model"]), vec!["model", "app"]),
            (json!(["model", "future", 3]), vec!["model"]),
            (json!("app"), vec!["app"]),
            (json!([]), vec![]),
            (json!(["Model"]), vec![]),
            (json!({ "model": true }), vec![]),
            (json!(true), vec![]),
        ] {
            assert_eq!(read(json!({ "ui": { "visibility": declared } })).visibility.names(), names, "{declared}");
        }
    }

    #[test]
    fn entrypoints_need_a_template_and_a_known_type() {
        let entrypoints = json!([{ "type": "file" }, "global", { "type": "thread", "x": 1 }, { "type": "thread" }]);
        let with_template = read(json!({ "ui": { "resourceUri": "ui://a", "entrypoints": entrypoints } }));
        assert_eq!(with_template.entrypoints, [Entrypoint::Thread]);
        assert_eq!(read(json!({ "ui": { "entrypoints": entrypoints } })).entrypoints, []);
    }
}
