//! Reading templates from plugins, and choosing the version that a View gets.

mod diff;
mod lock;
mod review;
mod versions;

use std::collections::BTreeSet;

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use casement_apps::{Grant, MIME_TYPE};
use casement_plugins::{Plugin, Purpose};
use casement_protocol::*;
use casement_store::TemplateRow;
use futures::future::join_all;
use serde_json::Value;

pub use self::{lock::Lock, review::Review};
use crate::{
    Caller, Host, Member, Result, ViewOrigin,
    cluster::Notice,
    config::seconds,
    results::{Item, resource_contents},
};

const MOST_DIFF_BYTES: usize = 1024 * 1024;

/// Stands for the URI when a pinned plugin has no View, so that the labels of its tools are still reviewed.
const TOOLS_ONLY: &str = "(tools)";

/// A version that may render, with what this host grants it.
pub struct Template {
    pub row: TemplateRow,
    pub grant: Grant,
    /// `_meta.ui`, reduced to what was granted.
    pub ui: Value,
    pub origin: ViewOrigin,
}

/// A template as a plugin offers it.
#[derive(PartialEq)]
pub struct Offered {
    pub html: String,
    /// `_meta.ui` as declared, or null.
    pub ui: Value,
}

impl Offered {
    /// Takes the template out of the `result` of reading `uri`. If that has no metadata, the list entry's counts.
    pub async fn from_read(result: &str, plugin: &Plugin, user: &str, uri: &str) -> Result<Self> {
        let (html, ui) = pick_html(result, uri)?;
        Ok(Self::new(html, ui, listed_ui(Purpose::Other, plugin, user, uri)).await)
    }

    async fn new(html: String, own_ui: Option<Value>, listed_ui: impl Future<Output = Value>) -> Self {
        let mut ui = match own_ui {
            Some(ui) => ui,
            None => listed_ui.await,
        };
        ui.sort_all_objects();
        Self { html, ui }
    }
}

impl Host {
    /// The stored version with this hash, unless it may not render.
    pub async fn template(&self, hash: &str) -> Result<Template> {
        let row = self.store.template(hash).await?;
        let row = row.ok_or_else(|| ErrorCode::ResourceNotFound.because("There is no such template."))?;
        self.review.check_renders(&row.plugin_id, row.status)?;
        let (grant, declared) = self.review.grant(&row);
        let origin = self.config.plugins.of(&row.plugin_id).view_origin.clone();
        Ok(Template { ui: grant.granted_ui(&declared), row, grant, origin })
    }

    /// Reads what the plugin offers now, and returns the hash of the version that a new View gets.
    pub(crate) async fn current_template(
        &self,
        purpose: Purpose,
        plugin_id: &str,
        user: &str,
        uri: &str,
    ) -> Result<String> {
        let deadline = seconds(self.limits().view_handshake_seconds);
        let plugin = self.plugin(plugin_id)?;
        let reading = self.review.versions.read(purpose, &plugin, user, uri, self.limits().template_bytes);
        let offered = tokio::time::timeout(deadline, reading).await.map_err(|_| {
            ErrorCode::FailedOperation
                .because(format!("The plugin did not send {uri} within `limits.view_handshake_seconds`."))
        })??;
        self.review.choose(&offered).await
    }

    /// Records every template that a plugin's tools name, so that they can be reviewed before anyone calls them.
    pub(crate) async fn discover_templates(&self, plugin_id: &str) {
        let nobody = Member::nobody();
        let (Ok(plugin), Ok(tools)) = (self.plugin(plugin_id), self.tools_of(plugin_id, &nobody, None).await) else {
            return;
        };
        let uris: BTreeSet<_> = tools.iter().filter_map(|listed| listed.resource_uri()).collect();
        let user = nobody.user.key();
        if uris.is_empty()
            && self.review.is_pinned(plugin_id)
            && let Ok(tools) = plugin.tools(user).await
        {
            let no_view = Offered { html: String::new(), ui: Value::Null };
            let _ = self.review.choose(&versions::version(plugin_id, TOOLS_ONLY, no_view, &tools)).await;
        }
        for uri in uris {
            match self.current_template(Purpose::Other, plugin_id, user, uri).await {
                Err(error) if error.code != ErrorCode::UnauthorizedOperation => {
                    tracing::warn!("plugin {plugin_id:?}: {error}")
                }
                _ => {}
            }
        }
    }

    pub async fn list_templates(
        &self,
        _: &Caller,
        request: DescribeTemplateListRequest,
    ) -> Result<DescribeTemplateListReply> {
        let plugins = self.plugins.all();
        let up = plugins.iter().filter(|plugin| matches!(plugin.status().state, casement_plugins::State::Ready));
        let discoveries: Vec<_> = up.map(|plugin| self.discover_templates(plugin.id())).collect();
        join_all(discoveries).await;
        Ok(DescribeTemplateListReply { template_list: self.review.list(request.plugin_id.as_deref()).await? })
    }

    pub async fn diff_template(&self, _: &Caller, request: DescribeTemplateDiffRequest) -> Result<TemplateDiff> {
        let mut diff = self.review.diff(&request.hash, request.base_hash.as_deref()).await?;
        if diff.html.len() > MOST_DIFF_BYTES {
            diff.html.truncate(diff.html.floor_char_boundary(MOST_DIFF_BYTES));
            diff.html += "\n[The diff goes on. `casement templates diff` prints all of it.]\n";
        }
        Ok(diff)
    }

    pub async fn decide_template(&self, caller: &Caller, request: DecideTemplateRequest) -> Result<Empty> {
        self.review.decide(&request.hash, request.decision, caller.user()?).await?;
        self.views.forget_all();
        self.cluster.announce(Notice::TemplateDecided).await;
        Ok(Empty {})
    }
}

/// The HTML among a resource's contents, and its own `_meta.ui`.
fn pick_html(result: &str, uri: &str) -> Result<(String, Option<Value>)> {
    let unusable = |why: &str| ErrorCode::FailedOperation.because(format!("The resource {uri} {why}."));
    let mime_type = |item: &Item| item.mime_type.as_deref().unwrap_or("").replace([' ', '"'], "").to_ascii_lowercase();
    let candidates = resource_contents(result).0.into_iter().filter(|item| mime_type(item).starts_with("text/html"));
    let item = candidates.min_by_key(|item| (mime_type(item) != MIME_TYPE, item.uri.as_deref() != Some(uri)));
    let item = item.ok_or_else(|| unusable(&format!("has no contents of type {MIME_TYPE}")))?;
    let html = match (item.text, item.blob) {
        (Some(text), _) => text,
        (None, Some(blob)) => {
            let padding_optional = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
            let compact: String = blob.split_ascii_whitespace().collect();
            let bytes = GeneralPurpose::new(&alphabet::STANDARD, padding_optional).decode(compact);
            let bytes = bytes.map_err(|_| unusable("has a blob that is not base64"))?;
            String::from_utf8(bytes).map_err(|_| unusable("has a blob that is not UTF-8"))?
        }
        (None, None) => return Err(unusable("has neither text nor a blob")),
    };
    Ok((html, item.meta.and_then(|meta| serde_json::from_str(meta.get()).ok()).and_then(ui_of)))
}

async fn listed_ui(purpose: Purpose, plugin: &Plugin, user: &str, uri: &str) -> Value {
    plugin.listed_resource_meta(purpose, user, uri).await.and_then(ui_of).unwrap_or(Value::Null)
}

fn ui_of(mut meta: Value) -> Option<Value> {
    meta.get_mut("ui").filter(|ui| ui.is_object()).map(Value::take)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pick(contents: Value) -> Result<(String, Option<Value>)> {
        pick_html(&json!({ "contents": contents }).to_string(), "ui://a")
    }

    #[test]
    fn the_exact_profile_and_uri_win() {
        let picked = pick(json!([
            {"uri": "ui://a", "mimeType": "application/json", "text": "json"},
            {"uri": "ui://a", "mimeType": "text/html", "text": "plain"},
            {"uri": "ui://b", "mimeType": MIME_TYPE, "text": "other"},
            {"uri": "ui://a", "mimeType": "Text/HTML; profile=mcp-app", "text": "right", "_meta": {"ui": {"prefersBorder": true}}},
        ]));
        assert_eq!(picked.unwrap(), ("right".into(), Some(json!({"prefersBorder": true}))));
    }

    #[test]
    fn a_blob_is_utf8_in_base64_however_it_is_wrapped() {
        for blob in ["5YaZ5ZGo5oqlIQ==", "5YaZ5ZGo\r\n5oqlIQ"] {
            assert_eq!(pick(json!([{"uri": "ui://a", "mimeType": "text/html", "blob": blob}])).unwrap().0, "写周报!");
        }
        let error = pick(json!([{"uri": "ui://a", "mimeType": "text/plain", "text": "x"}])).unwrap_err();
        assert!(error.message.contains("no contents of type text/html"), "{error}");
    }
}
