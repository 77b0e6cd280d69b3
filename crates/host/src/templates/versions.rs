//! Working out which version a plugin's answer is. Every new View asks, and the answer is nearly always the last one.

use std::{sync::Arc, time::Duration};

use casement_plugins::{Plugin, Purpose, ToolList};
use casement_store::NewTemplate;
use moka::sync::Cache;
use serde_json::{Value, json};

use super::{Offered, listed_ui, pick_html};
use crate::{
    Result,
    config::check_size,
    door::{Labels, ToolLabels},
    plugin_failure, sha256,
};

const REMEMBERED_BYTES: u64 = 64 << 20;
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

/// The last version of each plugin's each URI. It is used again only if all that it was made from is the same.
pub(super) struct Versions(Cache<(String, String), Known>);

#[derive(Clone)]
struct Known {
    result: Arc<str>,
    tools: Arc<ToolList>,
    /// Its `_meta.ui`, if that came from the list of resources and not from the result.
    listed_ui: Option<Value>,
    version: Arc<NewTemplate>,
}

impl Default for Versions {
    fn default() -> Self {
        let weigh = |_: &_, known: &Known| {
            u32::try_from(known.result.len() + known.version.html.len() + known.version.tools.len()).unwrap_or(u32::MAX)
        };
        Self(Cache::builder().max_capacity(REMEMBERED_BYTES).weigher(weigh).time_to_idle(REMEMBERED_FOR).build())
    }
}

impl Versions {
    /// The version that the plugin offers this user now.
    pub async fn read(
        &self,
        purpose: Purpose,
        plugin: &Plugin,
        user: &str,
        uri: &str,
        most_bytes: usize,
    ) -> Result<Arc<NewTemplate>> {
        let result = plugin.read_resource_for(purpose, user, uri).await.map_err(plugin_failure)?;
        let tools = plugin.tools(user).await.map_err(plugin_failure)?;
        let key = (plugin.id().to_owned(), uri.to_owned());
        if let Some(known) = self.0.get(&key)
            && (Arc::ptr_eq(&known.result, &result) || known.result == result)
            && (Arc::ptr_eq(&known.tools, &tools) || known.tools == tools)
            && (known.listed_ui.is_none() || known.listed_ui == Some(listed_ui(purpose, plugin, user, uri).await))
        {
            return Ok(known.version);
        }
        let (html, ui) = pick_html(&result, uri)?;
        check_size("The template", html.len(), "template_bytes", most_bytes)?;
        let is_listed = ui.is_none();
        let offered = Offered::new(html, ui, listed_ui(purpose, plugin, user, uri)).await;
        let listed_ui = is_listed.then(|| offered.ui.clone());
        let version = Arc::new(version(plugin.id(), uri, offered, &tools));
        self.0.insert(key, Known { result, tools, listed_ui, version: version.clone() });
        Ok(version)
    }
}

pub(super) fn version(plugin_id: &str, uri: &str, offered: Offered, tools: &ToolList) -> NewTemplate {
    let labels: ToolLabels = tools.iter().map(|tool| (tool.name.clone(), Labels::of(tool))).collect();
    let (body_hash, ui, tools) = (sha256(&offered.html), offered.ui.to_string(), json!(labels).to_string());
    let hash = sha256(json!([plugin_id, uri, body_hash, ui, tools]).to_string());
    NewTemplate { hash, plugin_id: plugin_id.into(), uri: uri.into(), body_hash, html: offered.html, ui, tools }
}
