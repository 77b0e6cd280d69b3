//! A View's HTML, and what it asks of the host.

use std::collections::BTreeSet;

use rmcp::model::{MetaObject, Resource, ResourceContents};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{DeclarationError, sdk};
use crate::{DomainList, MIME_TYPE, Permission, URI_PREFIX, policy::declaration};

/// Where a host shows a View.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DisplayMode {
    /// In the flow of the conversation.
    Inline,
    /// Over the whole page.
    Fullscreen,
    /// In a small window that floats above the conversation.
    Pip,
}

/// The HTML of a View and what it needs from the host. It starts with no network and no permissions.
///
/// Everything here is checked by [`AppServerBuilder::build`](super::AppServerBuilder::build).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Template {
    uri: String,
    html: String,
    inline_sdk: bool,
    origins: Vec<(DomainList, String)>,
    permissions: BTreeSet<Permission>,
    display_modes: Vec<DisplayMode>,
    preferred_display_mode: Option<DisplayMode>,
    prefers_border: Option<bool>,
}

impl Template {
    /// `uri` starts with `ui://`, and is what tools name in [`ToolUi::opens`](crate::ToolUi::opens).
    pub fn new(uri: impl Into<String>, html: impl Into<String>) -> Self {
        Self { uri: uri.into(), html: html.into(), ..Self::default() }
    }

    /// Adds the official View SDK, `@modelcontextprotocol/ext-apps`, with its licence. A `<script type="module">` finds
    /// its exports in the global `McpApps`.
    pub fn inline_sdk(mut self) -> Self {
        self.inline_sdk = true;
        self
    }

    /// Lets the View reach `origin` with `fetch`, XHR, event streams or, for `wss://`, WebSockets.
    pub fn connect_to(self, origin: impl Into<String>) -> Self {
        self.origin(DomainList::Connect, origin)
    }

    /// Lets the View load scripts, styles, images, fonts and media from `origin`.
    pub fn load_from(self, origin: impl Into<String>) -> Self {
        self.origin(DomainList::Resource, origin)
    }

    /// Lets the View frame pages from `origin`. Such a page can reach any site, so hosts may refuse this.
    pub fn frame_from(self, origin: impl Into<String>) -> Self {
        self.origin(DomainList::Frame, origin)
    }

    /// Lets the View point its `<base>` at `origin`.
    pub fn base_uri(self, origin: impl Into<String>) -> Self {
        self.origin(DomainList::BaseUri, origin)
    }

    /// Asks for a browser feature. The host or the user may still refuse it.
    pub fn permission(mut self, permission: Permission) -> Self {
        self.permissions.insert(permission);
        self
    }

    /// The modes that the View is laid out for.
    pub fn display_modes(mut self, modes: impl IntoIterator<Item = DisplayMode>) -> Self {
        self.display_modes = modes.into_iter().collect();
        self
    }

    /// The mode in which the View would like to open.
    pub fn preferred_display_mode(mut self, mode: DisplayMode) -> Self {
        self.preferred_display_mode = Some(mode);
        self
    }

    /// Whether the host should draw a border and background. Hosts differ when this is not set.
    pub fn prefers_border(mut self, border: bool) -> Self {
        self.prefers_border = Some(border);
        self
    }

    fn origin(mut self, list: DomainList, origin: impl Into<String>) -> Self {
        self.origins.push((list, origin.into()));
        self
    }

    pub(super) fn publish(self) -> Result<Published, DeclarationError> {
        let name = self.uri.strip_prefix(URI_PREFIX).unwrap_or_default();
        if name.is_empty() || name.contains(char::is_whitespace) || url::Url::parse(&self.uri).is_err() {
            return Err(DeclarationError::TemplateUri { uri: self.uri });
        }
        // `include_str!` keeps a byte order mark, which a host that writes the HTML into a frame would show as text.
        let html = self.html.trim_start_matches('\u{feff}');
        if !html.contains('<') {
            return Err(DeclarationError::NotHtml { uri: self.uri });
        }
        let html = if self.inline_sdk { sdk::inline(html) } else { html.to_owned() };
        // Hosts may read the metadata from either place.
        let meta = MetaObject(Map::from_iter([("ui".to_owned(), self.ui_meta()?)]));
        Ok(Published {
            listing: Resource::new(&self.uri, name).with_mime_type(MIME_TYPE).with_meta(meta.clone()),
            contents: ResourceContents::text(html, &self.uri).with_mime_type(MIME_TYPE).with_meta(meta),
        })
    }

    fn ui_meta(&self) -> Result<Value, DeclarationError> {
        let sources = self.origins.iter().map(|(list, entry)| match entry.parse() {
            Ok(source) => Ok((*list, source)),
            Err(reason) => {
                Err(DeclarationError::Origin { uri: self.uri.clone(), list: list.key(), entry: entry.clone(), reason })
            }
        });
        let mut ui = Value::from(declaration(&sources.collect::<Result<_, _>>()?, &self.permissions));
        if !self.display_modes.is_empty() {
            ui["availableDisplayModes"] = json!(self.display_modes);
        }
        if let Some(mode) = self.preferred_display_mode {
            if !self.display_modes.is_empty() && !self.display_modes.contains(&mode) {
                return Err(DeclarationError::PreferredDisplayMode { uri: self.uri.clone() });
            }
            ui["preferredDisplayMode"] = json!(mode);
        }
        if let Some(border) = self.prefers_border {
            ui["prefersBorder"] = json!(border);
        }
        Ok(ui)
    }
}

/// A checked template, as `resources/list` and `resources/read` give it.
pub(super) struct Published {
    pub listing: Resource,
    pub contents: ResourceContents,
}
