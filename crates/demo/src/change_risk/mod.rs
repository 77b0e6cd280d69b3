//! Scores a git commit from its diff, and records whether a reviewer held it or signed it off.

mod git;
mod report;
mod review;
mod score;

use std::{collections::BTreeMap, path::PathBuf};

use casement_apps::{
    ToolUi,
    server::{
        AppServer, AppServerBuilder, Caller, CorrelationId, DeclarationError, Reply, ToolResult,
        rmcp::{self, handler::server::wrapper::Parameters, schemars, tool, tool_router},
    },
};
use serde::Deserialize;

use self::{
    git::Commit,
    report::Report,
    review::{Action, Review},
};
use crate::{json_file::JsonFile, text::short_line, view};

const VIEW: &str = "ui://change-risk/report.html";
const MAX_NOTE: usize = 500;

pub(crate) fn server(
    builder: AppServerBuilder,
    data_dir: PathBuf,
    repository: PathBuf,
) -> Result<AppServer<ChangeRisk>, DeclarationError> {
    let template = view::template(
        VIEW,
        include_str!("../../views/change-risk.html"),
        include_str!("../../views/change-risk.css"),
        include_str!("../../views/change-risk.js"),
    );
    let app = ChangeRisk { repository, reviews: JsonFile::new(data_dir, "change-reviews.json") };
    builder.template(template).build(app, ChangeRisk::tool_router())
}

pub(crate) struct ChangeRisk {
    /// Set at start-up. No argument can point a call at another repository.
    repository: PathBuf,
    /// By commit id.
    reviews: JsonFile<BTreeMap<String, Review>>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Change {
    /// A git revision: a commit id, a branch, a tag, or HEAD for the latest commit.
    #[schemars(title = "Revision", example = &"HEAD", length(min = 1, max = git::MAX_REVISION))]
    change_id: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Decision {
    /// The commit id from the report.
    #[schemars(length(min = 1, max = git::MAX_REVISION))]
    change_id: String,
    /// Why, for the record.
    #[serde(default)]
    #[schemars(length(max = MAX_NOTE))]
    note: String,
}

#[tool_router]
impl ChangeRisk {
    /// Score how risky a git commit is, from its size, spread, tests, migrations and dependency changes.
    #[tool(
        title = "Change risk",
        annotations(read_only_hint = true, open_world_hint = false),
        meta = ToolUi::opens(VIEW).into()
    )]
    async fn show_change_risk(&self, caller: Caller, Parameters(change): Parameters<Change>) -> ToolResult {
        let commit = Commit::read(&self.repository, &change.change_id).await?;
        let review = self.reviews.read(&caller).await?.remove(&commit.id).unwrap_or_default();
        reply(commit, review)
    }

    /// Read a change's report again, with the latest decisions.
    #[tool(
        title = "Refresh a change",
        annotations(read_only_hint = true, open_world_hint = false),
        meta = ToolUi::app_only().into()
    )]
    async fn refresh_change_risk(&self, caller: Caller, change: Parameters<Change>) -> ToolResult {
        self.show_change_risk(caller, change).await
    }

    /// Put a change on hold. It cannot be signed off until it is released.
    #[tool(
        title = "Hold a change",
        annotations(destructive_hint = false, open_world_hint = false),
        meta = ToolUi::app_only().into()
    )]
    async fn hold_change(&self, caller: Caller, args: Parameters<Decision>, call: CorrelationId) -> ToolResult {
        self.decide(caller, Action::Hold, args.0, call).await
    }

    /// Release a change from its hold.
    #[tool(
        title = "Release a change",
        annotations(destructive_hint = false, open_world_hint = false),
        meta = ToolUi::app_only().into()
    )]
    async fn release_change(&self, caller: Caller, args: Parameters<Decision>, call: CorrelationId) -> ToolResult {
        self.decide(caller, Action::Release, args.0, call).await
    }

    /// Sign a change off. This is final.
    #[tool(
        title = "Sign off a change",
        annotations(destructive_hint = true, open_world_hint = false),
        meta = ToolUi::app_only().into()
    )]
    async fn sign_off_change(&self, caller: Caller, args: Parameters<Decision>, call: CorrelationId) -> ToolResult {
        self.decide(caller, Action::SignOff, args.0, call).await
    }

    /// The View's buttons only ask. Whether the commit exists and the step is allowed is settled here, on every call.
    async fn decide(
        &self,
        caller: Caller,
        action: Action,
        decision: Decision,
        CorrelationId(call): CorrelationId,
    ) -> ToolResult {
        let note = short_line("note", &decision.note, MAX_NOTE)?;
        let commit = Commit::read(&self.repository, &decision.change_id).await?;
        self.reviews
            .update(&caller, move |reviews| {
                let review = reviews.entry(commit.id.clone()).or_default();
                review.record(action, note, call)?;
                reply(commit, review.clone())
            })
            .await
    }
}

fn reply(commit: Commit, review: Review) -> ToolResult {
    let report = Report::new(commit, review);
    Reply::new(report.to_string(), report)
}
