//! The part of the action layer that needs no browser.

use casement_plugins::Tool;

use crate::{
    Check, Gate, Result,
    plan::{Arguments, declares_write},
    samples,
    target::{Target, success},
};

impl Gate<'_> {
    pub(crate) fn check_annotations(&mut self, target: &Target) {
        for tool in target.tools.iter() {
            let silent = tool.read_only.is_none() && tool.destructive.is_none();
            let evidence = "It has neither `readOnlyHint` nor `destructiveHint`.";
            self.report.record(Check::Annotations, &tool.name, silent.then_some(evidence));

            // A tool that writes is destructive unless it says otherwise.
            let destructive = tool.destructive.unwrap_or(tool.read_only == Some(false));
            let hidden = destructive && tool.ui.visibility.app && !tool.ui.visibility.model;
            let evidence = "It is destructive, and its visibility is [\"app\"].";
            self.report.record(Check::HiddenDestructive, &tool.name, hidden.then_some(evidence));
        }
    }

    /// Sends arguments that break the schema. Never to a tool that may write: what it would do with them is unknown.
    pub(crate) async fn check_validation(&mut self, target: &Target, tool: &Tool, fitting: &Arguments) -> Result<()> {
        if declares_write(tool) || (tool.read_only.is_none() && tool.ui.resource_uri.is_none()) {
            return Ok(());
        }
        for (what, arguments) in samples::unfitting(tool, fitting) {
            let accepted = success(target.call(tool, &arguments).await?).is_ok();
            self.report.record(Check::BadArguments, &tool.name, accepted.then(|| format!("A call {what} succeeded.")));
        }
        Ok(())
    }
}
