//! What a page may do for a View that has no call yet.

use casement_plugins::Purpose;
use casement_protocol::*;

use crate::{Caller, Host, Result, Template, door::Verdict};

pub struct PreparedView {
    pub template: Template,
    pub tool: String,
    pub start: ViewStart,
}

impl Host {
    pub async fn prepare_view(&self, caller: &Caller, request: PrepareViewRequest) -> Result<PreparedView> {
        let user = caller.user()?;
        self.rates.check(user, None)?;
        let listed = self.find_tool(&request.plugin_id, &caller.member(), &request.tool_name).await?;
        let uri = listed.resource_uri().filter(|_| listed.is_open_to(Origin::User));
        let uri = uri.ok_or_else(|| ErrorCode::ResourceNotFound.because("That tool opens no View."))?;
        let hash = self.current_template(Purpose::Preparing, &listed.plugin_id, user.key(), uri).await?;
        let template = self.template(&hash).await?;
        let start = if listed.rights.verdict(Origin::User) != Verdict::Run {
            ViewStart::Admitted
        } else if self.config.plugins.of(&listed.plugin_id).never_ahead || !template.grant.rights().is_empty() {
            ViewStart::Opened
        } else {
            ViewStart::Ahead
        };
        Ok(PreparedView { template, tool: listed.tool.definition.to_string(), start })
    }
}
