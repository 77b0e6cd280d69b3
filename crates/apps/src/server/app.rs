//! An rmcp tool router and its templates, served as each client can use them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::{
        common::reject_cursor,
        tool::{IntoCallToolResult, ToolCallContext, ToolRouter},
    },
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListResourcesResult, ListToolsResult,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
        ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::{Map, Value};

#[cfg(feature = "identity")]
use super::caller::Verifier;
use super::{DeclarationError, Template, reply::require_text, template::Published, tools};
use crate::{EXTENSION_ID, MIME_TYPE, ToolUi};

/// Collects an app's templates. Made by [`AppServer::builder`].
#[derive(Debug)]
#[must_use]
pub struct AppServerBuilder {
    info: ServerConfig,
    templates: Vec<Template>,
    #[cfg(feature = "identity")]
    verifier: Option<Verifier>,
}

impl AppServerBuilder {
    /// Advice for the model on how to use the tools together.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.info.instructions = Some(instructions.into());
        self
    }

    /// Declares a template that tools may open.
    pub fn template(mut self, template: Template) -> Self {
        self.templates.push(template);
        self
    }

    /// Serves only the users of one host. Every tool call must then carry that host's signed assertion, made out to
    /// `plugin_id`, which is this server's name in the host's configuration. Tools read the user as a
    /// [`Caller`](super::Caller).
    #[cfg(feature = "identity")]
    pub fn trust(mut self, host: crate::identity::Trust, plugin_id: impl Into<String>) -> Self {
        self.verifier = Some(Verifier::new(host, plugin_id.into()));
        self
    }

    /// Joins the templates to `router`, whose tools get `state` as their `&self`.
    ///
    /// # Errors
    ///
    /// On the first mistake in a template or in a tool's UI metadata.
    pub fn build<S: Send + Sync + 'static>(
        self,
        state: S,
        router: ToolRouter<S>,
    ) -> Result<AppServer<S>, DeclarationError> {
        let mut templates = BTreeMap::new();
        for template in self.templates {
            let published = template.publish()?;
            if let Some(earlier) = templates.insert(published.listing.uri.clone(), published) {
                return Err(DeclarationError::DuplicateTemplate { uri: earlier.listing.uri });
            }
        }
        let mut ui = HashMap::new();
        for tool in router.list_all() {
            ui.insert(tool.name.to_string(), tools::check(&tool, |uri| templates.contains_key(uri))?);
        }
        Ok(AppServer(Arc::new(Shared {
            info: self.info,
            state,
            router,
            templates,
            ui,
            #[cfg(feature = "identity")]
            verifier: self.verifier,
        })))
    }
}

/// An MCP Apps server. Clones share one state.
///
/// A client that advertises MCP Apps gets every tool with its UI metadata. Any other gets the tools without it, and
/// can neither list nor call those that are for Views only. This is decided for each request, from its own
/// capabilities or else its session's.
///
/// It is an rmcp [`ServerHandler`], so it also runs on any transport that rmcp has.
pub struct AppServer<S>(Arc<Shared<S>>);

struct Shared<S> {
    info: ServerConfig,
    state: S,
    router: ToolRouter<S>,
    templates: BTreeMap<String, Published>,
    ui: HashMap<String, ToolUi>,
    #[cfg(feature = "identity")]
    verifier: Option<Verifier>,
}

impl AppServer<()> {
    /// Starts a server that introduces itself with this name and version.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> AppServerBuilder {
        let mut capabilities = ServerCapabilities::builder().enable_tools().enable_resources().build();
        capabilities.extensions = Some([(EXTENSION_ID.to_owned(), Map::new())].into());
        let info = ServerConfig::new(capabilities).with_server_info(Implementation::new(name, version));
        AppServerBuilder {
            info,
            templates: Vec::new(),
            #[cfg(feature = "identity")]
            verifier: None,
        }
    }
}

impl<S> Clone for AppServer<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Send + Sync + 'static> ServerHandler for AppServer<S> {
    fn get_info(&self) -> ServerConfig {
        self.0.info.clone()
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.router.get(name).cloned()
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        let mut listed = self.0.router.list_all();
        if !shows_views(&context) {
            listed.retain(|tool| self.0.ui[tool.name.as_ref()].visibility.model);
            listed = listed.into_iter().map(tools::without_ui).collect();
        }
        Ok(ListToolsResult::with_all_items(listed))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(ui) = self.0.ui.get(request.name.as_ref()).filter(|ui| ui.visibility.model || shows_views(&context))
        else {
            return Err(ErrorData::invalid_params("There is no such tool. tools/list names them all.", None));
        };
        #[cfg(feature = "identity")]
        let context = match &self.0.verifier {
            Some(verifier) => match verifier.identify(context).await {
                Ok(context) => context,
                Err(failure) => return failure.into_call_tool_result(),
            },
            None => context,
        };
        let response = self.0.router.call(ToolCallContext::new(&self.0.state, request, context)).await?;
        // rmcp's own result types can leave a View as the only way to read the answer.
        if let CallToolResponse::Complete(result) = &response
            && ui.resource_uri.is_some()
            && let Err(failure) = require_text(result)
        {
            return failure.into_call_tool_result();
        }
        Ok(response)
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        // Other clients would offer a template to the user as a document to attach.
        let listed = self.0.templates.values().filter(|_| shows_views(&context));
        Ok(ListResourcesResult::with_all_items(listed.map(|template| template.listing.clone()).collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        match self.0.templates.get(&request.uri) {
            Some(template) => Ok(ReadResourceResult::new(vec![template.contents.clone()]).into()),
            None => Err(ErrorData::resource_not_found("There is no such resource. resources/list names them.", None)),
        }
    }
}

fn shows_views(context: &RequestContext<RoleServer>) -> bool {
    let extensions = context.client_capabilities().and_then(|capabilities| capabilities.extensions);
    let types = extensions.as_ref().and_then(|extensions| extensions.get(EXTENSION_ID)?.get("mimeTypes")?.as_array());
    types
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .any(|name| name.replace(' ', "").eq_ignore_ascii_case(MIME_TYPE))
}
