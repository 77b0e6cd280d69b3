//! What a View asks of its plugin.

use std::{collections::HashMap, sync::Arc};

use casement_apps::MIME_TYPE;
use casement_protocol::*;
use casement_store::{AuditEntry, ViewRow};
use serde_json::json;

use crate::{
    Caller, Host, Result, audit,
    door::{Authority, Call, Halt},
    plugin_failure,
    results::{Item, resource_contents},
};

fn origin_of(caller: &Caller) -> Origin {
    if caller.is_backend() { Origin::Api } else { Origin::View }
}

impl Host {
    pub async fn call_mcp_tool(&self, caller: &Caller, request: CallMcpToolRequest) -> Result<McpResult> {
        let call = Call {
            authority: Authority::View(caller, request.thread_id),
            origin: origin_of(caller),
            plugin_id: &request.plugin_id,
            tool_name: &request.tool_name,
            arguments: request.arguments.as_deref().unwrap_or_default(),
            offer: None,
            stop: &self.closing,
        };
        let checked = self.check(call).await?;
        drop(request.arguments);
        let admitted = self.admit(checked, None, &self.closing).await.map_err(Halt::into_error)?;
        Ok(McpResult { result: self.send(admitted, &self.closing).await.map_err(Halt::into_error)? })
    }

    pub async fn read_mcp_resource(
        self: &Arc<Self>,
        caller: &Caller,
        request: ReadMcpResourceRequest,
    ) -> Result<ReadMcpResourceReply> {
        let ReadMcpResourceRequest { thread_id, plugin_id, uri } = request;
        let detail = self.audit_detail(&uri);
        let mut entry = AuditEntry {
            plugin_id: audit::short(&plugin_id),
            detail,
            ..audit::entry(AuditKind::Read, origin_of(caller))
        };
        let template = match self.view(caller, &thread_id).await {
            // A host of its own asks for the template as soon as it hears of the View, before the call is let through.
            Ok(view) if view.resource_uri == uri && view.plugin_id == plugin_id => Some(view),
            _ => None,
        };
        let checked = match template {
            Some(view) => {
                audit::describe_view(&mut entry, &view);
                self.rates.check(&view.owner, Some(&thread_id)).map(|()| view)
            }
            None => self.check_view(caller, &thread_id, &plugin_id, &mut entry).await,
        };
        let view = match checked {
            Ok(view) => view,
            Err(error) => return Err(self.refuse(entry, error).await),
        };
        let receipt = self.audit.append(AuditEntry { decision: AuditDecision::Allowed, ..entry }).await?;
        let started = std::time::Instant::now();
        let read = if view.resource_uri == uri {
            self.read_own_template(&view).await
        } else {
            self.read_from_plugin(&view, &uri).await
        };
        self.audit.conclude(
            receipt,
            if read.is_ok() { AuditOutcome::Ok } else { AuditOutcome::Failed },
            started.elapsed(),
        );
        read
    }

    /// The version that this View was made with, and only the rights that it was granted.
    async fn read_own_template(self: &Arc<Self>, view: &ViewRow) -> Result<ReadMcpResourceReply> {
        let template = self.template_of(view).await?;
        let meta = Some(json!({ "ui": template.ui }).to_string());
        let text = Some(self.store.template_html(&template.row).await?);
        let item = ResourceContents {
            uri: template.row.uri,
            mime_type: Some(MIME_TYPE.into()),
            text,
            blob: None,
            meta: meta.clone(),
        };
        Ok(ReadMcpResourceReply { contents: vec![item], resource_meta: meta })
    }

    async fn read_from_plugin(&self, view: &ViewRow, uri: &str) -> Result<ReadMcpResourceReply> {
        let result =
            self.plugin(&view.plugin_id)?.read_resource(view.owner.key(), uri).await.map_err(plugin_failure)?;
        let (items, result_meta) = resource_contents(&result);
        let resource_meta =
            items.iter().find_map(|item| item.meta.as_deref()).or(result_meta).map(|meta| meta.get().into());
        let describe = |item: Item| ResourceContents {
            uri: item.uri.unwrap_or_else(|| uri.into()),
            mime_type: item.mime_type,
            text: item.text,
            blob: item.blob,
            meta: item.meta.map(|meta| meta.get().into()),
        };
        Ok(ReadMcpResourceReply { contents: items.into_iter().map(describe).collect(), resource_meta })
    }

    pub async fn list_for_view(&self, caller: &Caller, request: DescribeMcpListRequest) -> Result<McpResult> {
        let (plugin_id, detail) = (audit::short(&request.plugin_id), request.method.to_string());
        let mut entry = AuditEntry { plugin_id, detail, ..audit::entry(AuditKind::Read, origin_of(caller)) };
        let view = match self.check_view(caller, &request.thread_id, &request.plugin_id, &mut entry).await {
            Ok(view) => view,
            Err(error) => return Err(self.refuse(entry, error).await),
        };
        let (plugin, user) = (self.plugin(&view.plugin_id)?, view.owner.key());
        let result = match request.method {
            ListMethod::Tools => {
                let tools = self.tools_of(&view.plugin_id, &caller.member_as(&view.owner), None).await?;
                let visible = tools.iter().filter(|listed| listed.is_open_to(Origin::View));
                let definitions: Vec<_> = visible.map(|listed| &listed.tool.definition).collect();
                serde_json::to_string(&HashMap::from([("tools", definitions)])).expect("they are JSON").into()
            }
            ListMethod::Resources => plugin.list_resources(user, request.cursor).await.map_err(plugin_failure)?,
            ListMethod::ResourceTemplates => {
                plugin.list_resource_templates(user, request.cursor).await.map_err(plugin_failure)?
            }
        };
        Ok(McpResult { result })
    }
}
