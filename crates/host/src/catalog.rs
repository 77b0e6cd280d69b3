//! Describing plugins and their tools.

use std::sync::Arc;

use casement_plugins::{State, Tool};
use casement_protocol::*;
use futures::future::join_all;

use crate::{
    Caller, Host, Member, PluginPolicy, Result,
    door::{Rights, Verdict},
    plugin_failure,
};

/// A tool as this host lets it be used.
#[derive(Clone)]
pub(crate) struct Listed {
    pub plugin_id: String,
    pub tool: Arc<Tool>,
    pub rights: Rights,
}

impl Listed {
    /// The template that a call opens, unless the plugin's Views are off.
    pub fn resource_uri(&self) -> Option<&str> {
        self.tool.ui.resource_uri.as_deref().filter(|_| self.rights.views)
    }

    pub fn is_open_to(&self, origin: Origin) -> bool {
        !matches!(self.rights.verdict(origin), Verdict::Hidden | Verdict::Deny)
    }

    fn describe(&self) -> ToolDescription {
        ToolDescription {
            plugin_id: self.plugin_id.clone(),
            tool_name: self.tool.name.clone(),
            model_name: casement_model::tool_name(&self.plugin_id, &self.tool.name),
            title: self.tool.title.clone(),
            description: self.tool.description.clone(),
            input_schema: self.tool.input_schema.to_string(),
            resource_uri: self.resource_uri().map(Into::into),
            entrypoints: self.tool.ui.entrypoints.iter().map(|entrypoint| entrypoint.as_str().into()).collect(),
        }
    }

    fn describe_for_operator(&self) -> PluginTool {
        let rule = |origin| match self.rights.verdict(origin) {
            Verdict::Run => ToolRule::Runs,
            Verdict::Ask(_) => ToolRule::Asks,
            Verdict::SecondPerson => ToolRule::SecondPerson,
            Verdict::Deny => ToolRule::Denied,
            Verdict::Hidden => ToolRule::Hidden,
        };
        let visibility = self.tool.ui.visibility.names().into_iter().map(Into::into).collect();
        let ui = McpToolUi { resource_uri: self.resource_uri().map(Into::into), visibility };
        PluginTool {
            tool_id: self.tool.name.clone(),
            plugin_id: self.plugin_id.clone(),
            name: self.tool.name.clone(),
            description: self.tool.description.clone(),
            tool_config: ToolConfig {
                mcp: McpToolConfig { supports_apps: ui.resource_uri.is_some(), meta: McpToolMeta { ui } },
            },
            rules: ToolRules { model: rule(Origin::Model), view: rule(Origin::View) },
        }
    }
}

impl PluginPolicy {
    /// A rule for a misspelt tool guards nothing.
    pub fn idle_rules(&self, is_tool: impl Fn(&str) -> bool) -> Vec<String> {
        let idle = self.tool_approvals.keys().filter(|name| !is_tool(name));
        idle.map(|name| format!("The configuration has a rule for {name:?}, which is not a tool of this plugin."))
            .collect()
    }
}

impl Host {
    /// One plugin's tools, or only the one with this name.
    pub(crate) async fn tools_of(&self, plugin_id: &str, member: &Member, name: Option<&str>) -> Result<Vec<Listed>> {
        let (plugin, policy) = self.plugin_and_policy(plugin_id, member)?;
        let tools = plugin.tools(member.user.key()).await.map_err(plugin_failure)?;
        let reviewed = self.review.reviewed_tools(plugin_id).await?;
        let list = |tool: &Arc<Tool>| Listed {
            plugin_id: plugin_id.into(),
            tool: tool.clone(),
            rights: Rights::new(tool, &policy, reviewed.as_deref()),
        };
        Ok(match name {
            Some(name) => tools.get(name).map(list).into_iter().collect(),
            None => tools.iter().map(list).collect(),
        })
    }

    /// The tools of every plugin that is up.
    pub(crate) async fn all_tools(&self, member: &Member) -> Vec<Listed> {
        let plugins = self.plugins_for(member);
        let lists = join_all(plugins.iter().map(|plugin| self.tools_of(plugin.id(), member, None))).await;
        lists.into_iter().flatten().flatten().collect()
    }

    pub async fn list_model_tools(&self, caller: &Caller) -> Result<DescribeToolListReply> {
        Ok(self.list_tools(caller, |listed| listed.is_open_to(Origin::Model)).await)
    }

    pub async fn list_apps(&self, caller: &Caller) -> Result<DescribeToolListReply> {
        Ok(self.list_tools(caller, |listed| listed.resource_uri().is_some() && listed.is_open_to(Origin::User)).await)
    }

    async fn list_tools(&self, caller: &Caller, wanted: impl Fn(&&Listed) -> bool) -> DescribeToolListReply {
        let tools = self.all_tools(&caller.member()).await;
        DescribeToolListReply { tool_list: tools.iter().filter(wanted).map(Listed::describe).collect() }
    }

    pub async fn describe_plugin(
        &self,
        caller: &Caller,
        request: DescribePluginRequest,
    ) -> Result<DescribePluginReply> {
        let plugin = self.plugin_for(&request.plugin_id, &caller.onlooker())?;
        let tools = self.tools_of(plugin.id(), &caller.onlooker(), None).await.unwrap_or_default();
        let head = self.plugin_head(caller, &plugin, &tools);
        Ok(DescribePluginReply {
            plugin: Plugin { head, tool_list: tools.iter().map(Listed::describe_for_operator).collect() },
        })
    }

    pub async fn list_plugins(
        &self,
        caller: &Caller,
        request: DescribePluginSummaryListRequest,
    ) -> Result<DescribePluginSummaryListReply> {
        let query = request.query.unwrap_or_default().to_lowercase();
        let matches = |plugin: &Arc<casement_plugins::Plugin>| {
            let name = plugin.status().server_name.unwrap_or_default();
            [plugin.id(), &name].iter().any(|text| text.to_lowercase().contains(&query))
        };
        let plugins: Vec<_> = self.plugins_for(&caller.onlooker()).into_iter().filter(matches).collect();
        let size = request.page_size.filter(|&size| size > 0).unwrap_or(usize::MAX);
        let page = plugins.iter().skip(request.page_number.unwrap_or(0).saturating_mul(size)).take(size);
        let summaries: Vec<_> = page.map(|plugin| self.summarize_plugin(caller, plugin)).collect();
        Ok(DescribePluginSummaryListReply { plugin_list: join_all(summaries).await, total_count: plugins.len() })
    }

    async fn summarize_plugin(&self, caller: &Caller, plugin: &casement_plugins::Plugin) -> PluginSummary {
        // A list of states must not wait for a plugin that is still connecting.
        let tools = match plugin.status().state {
            State::Ready => self.tools_of(plugin.id(), &caller.onlooker(), None).await.unwrap_or_default(),
            _ => vec![],
        };
        let tool_list = tools.iter().map(|listed| ToolSummary { tool_id: listed.tool.name.clone() }).collect();
        PluginSummary { head: self.plugin_head(caller, plugin, &tools), tool_list }
    }

    pub(crate) fn idle_rules(&self, plugin_id: &str, tools: &[Listed]) -> Vec<String> {
        self.config.plugins.of(plugin_id).idle_rules(|name| tools.iter().any(|listed| listed.tool.name == name))
    }

    fn plugin_head(&self, caller: &Caller, plugin: &casement_plugins::Plugin, tools: &[Listed]) -> PluginHead {
        let status = plugin.status();
        let state = match status.state {
            State::Connecting => PluginState::Connecting,
            State::Ready => PluginState::Ready,
            State::Failed => PluginState::Failed,
        };
        let mut warnings = status.warnings;
        if state == PluginState::Ready && caller.admin {
            warnings.extend(self.idle_rules(plugin.id(), tools));
        }
        PluginHead {
            plugin_id: plugin.id().into(),
            status: if state == PluginState::Ready { 1 } else { 2 },
            profile: PluginProfile { name: status.server_name.unwrap_or_else(|| plugin.id().into()) },
            statistics: PluginStatistics { tool_count: tools.len() },
            health: PluginHealth {
                state,
                protocol_version: status.protocol_version,
                error: status.error,
                // A process that serves everyone may write anyone's data there.
                stderr: if caller.admin { status.stderr } else { vec![] },
                warnings,
            },
        }
    }
}
