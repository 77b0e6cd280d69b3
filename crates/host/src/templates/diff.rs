//! Comparing two versions of a template for a reviewer.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use casement_protocol::{ApprovalReason, Origin, TemplateDiff};
use serde_json::Value;
use similar::TextDiff;

use crate::{
    ApprovalRule,
    door::{Labels, ToolLabels, Verdict},
};

const LONG_LINE: usize = 200;

#[derive(Default)]
pub(super) struct Version {
    pub rights: BTreeSet<String>,
    /// Why some of what it declares is not granted here.
    pub withheld: Vec<String>,
    pub ui: Value,
    pub tools: Arc<ToolLabels>,
    pub html: String,
}

pub(super) fn compare(old: &Version, new: &Version) -> TemplateDiff {
    let mut widened: Vec<_> =
        new.rights.difference(&old.rights).map(|right| format!("The View may {right}.")).collect();
    let mut changed: Vec<_> =
        old.rights.difference(&new.rights).map(|right| format!("The View may no longer {right}.")).collect();
    changed.extend(
        new.withheld.iter().filter(|note| !old.withheld.contains(note)).map(|note| format!("Not granted: {note}")),
    );

    for name in old.tools.keys().chain(new.tools.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.tools.get(name), new.tools.get(name));
        let lines = widened.len() + changed.len();
        for (origin, who) in [(Origin::View, "a View"), (Origin::Model, "the model"), (Origin::User, "the user")] {
            let verdicts = |origin| [before, after].map(|labels| verdict(labels, origin));
            let [was, now] = verdicts(origin);
            // The user may call what the model may, so that line matters only for an entrypoint of its own.
            if was == now || (origin == Origin::User && verdicts(Origin::Model)[1] != Verdict::Hidden) {
                continue;
            }
            let before = if before.is_some() { phrase(was) } else { "was not listed" };
            let line = format!("Called by {who}, the tool {name:?} {}; before, it {before}.", phrase_now(now));
            if now.strictness() < was.strictness() { widened.push(line) } else { changed.push(line) }
        }
        if before != after && lines == widened.len() + changed.len() {
            changed.push(format!("The annotations of the tool {name:?} changed, with no effect on approval."));
        }
    }

    let keys = [&old.ui, &new.ui].into_iter().filter_map(Value::as_object).flat_map(|ui| ui.keys());
    for key in keys.filter(|key| !["csp", "permissions"].contains(&key.as_str())).collect::<BTreeSet<_>>() {
        if old.ui[key] != new.ui[key] {
            changed.push(format!("The metadata {key:?} is {}; before, it was {}.", new.ui[key], old.ui[key]));
        }
    }
    TemplateDiff { base_hash: None, widened, changed, html: html_diff(&old.html, &new.html) }
}

fn verdict(labels: Option<&Labels>, origin: Origin) -> Verdict {
    labels.map_or(Verdict::Hidden, |labels| labels.verdict(ApprovalRule::Default, origin))
}

fn phrase(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Run => "ran without asking",
        Verdict::Ask(ApprovalReason::Unlabelled) => "asked until always allowed",
        Verdict::Ask(_) | Verdict::SecondPerson => "asked every time",
        Verdict::Deny | Verdict::Hidden => "was refused",
    }
}

fn phrase_now(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Run => "runs without asking",
        Verdict::Ask(ApprovalReason::Unlabelled) => "asks until always allowed",
        Verdict::Ask(_) | Verdict::SecondPerson => "asks every time",
        Verdict::Deny | Verdict::Hidden => "is refused",
    }
}

fn html_diff(old: &str, new: &str) -> String {
    let (old, new) = (break_long_lines(old), break_long_lines(new));
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old, &new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

/// Breaks after statements and tags, not at fixed columns, so that one edit in a bundle changes one line.
fn break_long_lines(html: &str) -> String {
    let mut out = String::with_capacity(html.len() + html.len() / 16);
    for line in html.split_inclusive('\n') {
        if line.len() <= LONG_LINE {
            out += line;
            continue;
        }
        for piece in line.trim_end_matches('\n').split_inclusive([';', '{', '>']) {
            out.extend([piece, "\n"]);
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_domain_and_a_relabelled_tool_are_widened_rights() {
        let labels = Labels {
            model: false,
            app: true,
            entrypoint: false,
            opens_view: false,
            read_only: None,
            destructive: Some(true),
        };
        let version = |right: &str, labels, middle: &str| Version {
            rights: [right.to_owned()].into(),
            tools: Arc::new([("wipe".to_owned(), labels)].into()),
            html: format!("{0}{middle};{0}", "step();".repeat(5000)),
            ..Version::default()
        };
        let old = version("use the camera", labels, "safe()");
        let new = version("connect to https://a.test", Labels { destructive: Some(false), ..labels }, "steal()");
        let diff = compare(&old, &new);
        assert_eq!(
            diff.widened,
            [
                "The View may connect to https://a.test.",
                "Called by a View, the tool \"wipe\" runs without asking; before, it asked every time.",
            ]
        );
        assert_eq!(diff.changed, ["The View may no longer use the camera."]);
        assert!(diff.html.contains("\n-safe();\n+steal();\n") && diff.html.len() < 200, "{}", diff.html);
    }
}
