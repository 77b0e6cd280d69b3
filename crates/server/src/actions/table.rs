use std::time::Duration;

use casement_host::{Host, Result};
use casement_protocol::*;

use super::{Access::*, Action, Context};
use crate::{Roles, replies::result_to_json};

const DAY_SECONDS: u32 = 86_400;

/// The work of an action that is one method of the host. `no request` marks a method that takes only the caller.
macro_rules! host {
    ($method:ident) => {
        |context: Context, request| async move { Host::$method(&context.server.host, context.caller(), request).await }
    };
    ($method:ident, no request) => {
        |context: Context, _: Empty| async move { context.server.host.$method(context.caller()).await }
    };
}

#[rustfmt::skip]
pub(super) fn actions() -> Vec<Action> {
    vec![
        Action::new("DescribeSession", Anyone, "Who the caller is, and which model answers.", describe_session),
        Action::new("CreateUserToken", Backend, "Makes a bearer token for a user of this tenant.", create_user_token),
        Action::new("CreateWebSocketToken", Anyone, "Makes a token that opens one socket within a minute.", create_socket_token),
        Action::new("SignOut", Anyone, "Revokes the caller's token, and closes its sockets.", sign_out),

        Action::new("CreateConversation", Anyone, "Starts an empty conversation.", host!(create_conversation, no request)),
        Action::new("DescribeConversation", Anyone, "Describes a conversation.", host!(describe_conversation)),
        Action::new("ModifyConversation", Anyone, "Renames a conversation.", host!(modify_conversation)),
        Action::new("ResetConversation", Anyone, "Takes earlier records out of the model's context.", host!(reset_conversation)),
        Action::new("DeleteConversation", Anyone, "Deletes a conversation, but not its audit rows.", host!(delete_conversation)),
        Action::new("DescribeConversationList", Anyone, "Lists a user's conversations.", host!(list_conversations)),
        Action::new("DescribeConversationMessageList", Anyone, "Reads a page of history.", host!(list_messages)),
        Action::new("StopGeneration", Anyone, "Stops a turn or a running tool.", host!(stop_generation)),
        Action::new("Subscribe", Socket, "Follows a conversation from a sequence number.", host!(subscribe)),
        Action::new("Unsubscribe", Socket, "Stops following a conversation.", host!(unsubscribe)),

        Action::new("DescribeToolList", Anyone, "Lists the tools that a model may see.", host!(list_model_tools, no request)),
        Action::new("DescribeAppList", Anyone, "Lists the tools with a View that a user may open.", host!(list_apps, no request)),
        Action::new("RunTool", Anyone, "Calls a tool, and records the call in a conversation.", host!(run_tool)),
        Action::new("DescribePlugin", Anyone, "Describes a plugin and its tools.", host!(describe_plugin)),
        Action::new("DescribePluginSummaryList", Anyone, "Lists the plugins and their health.", host!(list_plugins)),

        Action::new("DescribeView", Anyone, "Gives everything needed to show a View.", describe_view),
        Action::new("PrepareView", Anyone, "Reads a tool's template without calling the tool.", prepare_view),
        Action::written_by(result_to_json, "CallMCPTool", Anyone, "Calls a tool for a View.", host!(call_mcp_tool)),
        Action::new("ReadMCPResource", Anyone, "Reads a View's template, or a resource of its plugin.", host!(read_mcp_resource)),
        Action::new("DescribeMCPList", Anyone, "Lists tools or resources for a View.", host!(list_for_view)),
        Action::new("SaveViewState", Anyone, "Replaces a View's saved state.", host!(save_view_state)),
        Action::new("UpdateModelContext", Anyone, "Replaces what a View tells the model.", host!(update_model_context)),
        Action::new("DescribeModelContextList", Anyone, "Reads what a conversation's Views tell the model.", host!(list_model_contexts)),
        Action::new("ReportViewEvent", Anyone, "Audits a link, download, blocked request or failure.", host!(report_view_event)),
        Action::new("OfferViewTools", Socket, "Replaces the tools that a View offers to the model.", host!(offer_view_tools)),
        Action::new("AnswerViewCall", Socket, "Answers a `view.call` event.", host!(answer_view_call)),

        Action::new("DescribeApprovalList", Anyone, "Lists the approvals that the caller may decide.", host!(list_approvals)),
        Action::new("ResolveApproval", Anyone, "Approves or denies a call that is waiting.", host!(resolve_approval)),
        Action::new("DescribeGrantList", Anyone, "Lists the tools that the user always allows.", host!(list_grants, no request)),
        Action::new("DeleteGrant", Anyone, "Revokes an \"always allow\".", host!(delete_grant)),

        Action::new("DescribeInputList", Anyone, "Lists what running calls are asking of the user.", host!(list_inputs)),
        Action::new("ResolveInput", Anyone, "Answers or declines what a call asks.", host!(resolve_input)),
        Action::new("DescribeConnectionList", Anyone, "Lists the plugins that want the user's account.", host!(list_connections, no request)),
        Action::new("CreateConnection", Anyone, "Stores the user's API key, or begins OAuth.", create_connection),
        Action::new("FinishConnection", Anyone, "Finishes OAuth with the authorization server's answer.", host!(finish_connection)),
        Action::new("DeleteConnection", Anyone, "Forgets the user's credential for a plugin.", host!(delete_connection)),

        Action::new("ReloadPlugins", Admin, "Reads the plugins and their policies from the configuration again.", reload_plugins),
        Action::new("DescribeAuditList", Admin, "Searches the audit log.", host!(list_audit)),
        Action::new("DescribeAuditSeries", Admin, "Counts calls and refusals over time.", host!(audit_series)),
        Action::new("DescribeTemplateList", Admin, "Lists every version of every template.", host!(list_templates)),
        Action::new("DescribeTemplateDiff", Admin, "Compares two versions of a template.", host!(diff_template)),
        Action::new("DecideTemplate", Admin, "Approves, rolls back or revokes a version.", host!(decide_template)),
    ]
}

async fn describe_session(context: Context, _: Empty) -> Result<DescribeSessionReply> {
    context.server.host.describe_session(context.caller())
}

async fn create_user_token(context: Context, request: CreateUserTokenRequest) -> Result<TokenReply> {
    let seconds = request.expires_in.unwrap_or(3600);
    if !(1..=30 * DAY_SECONDS).contains(&seconds) {
        return Err(ErrorCode::InvalidParameter.because("`ExpiresIn` must be from 1 second to 30 days."));
    }
    let roles = Roles { groups: context.caller().groups.clone(), ..Roles::default() };
    Ok(context.server.keyring.issue(context.caller().user()?, roles, Duration::from_secs(seconds.into())))
}

async fn create_socket_token(context: Context, _: Empty) -> Result<TokenReply> {
    context.server.issue_single_use(&context.session).await
}

async fn sign_out(context: Context, _: Empty) -> Result<Empty> {
    context.server.sign_out(&context.session).await
}

async fn reload_plugins(context: Context, _: Empty) -> Result<ReloadPluginsReply> {
    context.server.host.reload_every_node(context.caller().user()?).await
}

async fn create_connection(context: Context, request: CreateConnectionRequest) -> Result<CreateConnectionReply> {
    // Otherwise any site could open the window with its own token, and collect what its visitor authorizes.
    let is_ours =
        |origin: &String| *origin == context.site.origin || context.server.addresses.allowed_origins.contains(origin);
    if !request.opener_origin.as_ref().is_none_or(is_ours) {
        return Err(
            ErrorCode::UnauthorizedOperation.because("The page that opened this window is not in `allowed_origins`.")
        );
    }
    context.server.host.create_connection(context.caller(), request).await
}

async fn describe_view(context: Context, request: ThreadRef) -> Result<DescribeViewReply> {
    let view = context.server.host.describe_view(context.caller(), request).await?;
    let template = view.template.map(|template| context.server.describe_template(&context.site, &view.owner, template));
    Ok(DescribeViewReply {
        message: view.message,
        seq: view.seq,
        tool: view.details.tool,
        view_state: view.details.state,
        model_context: view.details.context,
        template_error: template.as_ref().err().map(|error| error.message.clone()),
        template: template.ok(),
    })
}

async fn prepare_view(context: Context, request: PrepareViewRequest) -> Result<PrepareViewReply> {
    let view = context.server.host.prepare_view(context.caller(), request).await?;
    let template = context.server.describe_template(&context.site, context.caller().user()?, view.template);
    Ok(PrepareViewReply { template, tool: view.tool, start: view.start })
}
