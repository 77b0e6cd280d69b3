//! Who may call a tool, and when a person is asked first.

use std::collections::BTreeMap;

use casement_plugins::Tool;
use casement_protocol::{ApprovalReason, Origin};
use serde::{Deserialize, Serialize};

use crate::{ApprovalRule, PluginPolicy};

/// What a server says about a tool that bears on its rights. Stored with each version of a template.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Labels {
    pub model: bool,
    pub app: bool,
    pub entrypoint: bool,
    pub opens_view: bool,
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
}

pub(crate) type ToolLabels = BTreeMap<String, Labels>;

/// From the most permissive to the least.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Run,
    Ask(ApprovalReason),
    SecondPerson,
    Deny,
    Hidden,
}

#[derive(Clone)]
pub(crate) struct Rights {
    rule: ApprovalRule,
    labels: Labels,
    /// For a pinned plugin, the labels that were approved. The stricter of the two sets decides.
    reviewed: Option<Labels>,
    pub views: bool,
}

impl Labels {
    /// A tool that a pinned server added since its last review.
    const UNREVIEWED: Self = Self {
        model: true,
        app: false,
        entrypoint: false,
        opens_view: false,
        read_only: Some(false),
        destructive: None,
    };

    pub fn of(tool: &Tool) -> Self {
        Self {
            model: tool.ui.visibility.model,
            app: tool.ui.visibility.app,
            entrypoint: !tool.ui.entrypoints.is_empty(),
            opens_view: tool.ui.resource_uri.is_some(),
            read_only: tool.read_only,
            destructive: tool.destructive,
        }
    }

    pub fn verdict(self, rule: ApprovalRule, origin: Origin) -> Verdict {
        let visible = match origin {
            Origin::Model => self.model,
            Origin::User => self.model || (self.entrypoint && self.opens_view && self.app),
            Origin::View | Origin::Api => self.app,
        };
        let by_hints = match (self.destructive, self.read_only) {
            (Some(true), _) => Verdict::Ask(ApprovalReason::Destructive),
            (Some(false), _) | (_, Some(true)) => Verdict::Run,
            (None, Some(false)) => Verdict::Ask(ApprovalReason::Destructive),
            (None, None) if self.opens_view || origin != Origin::Model => Verdict::Run,
            (None, None) => Verdict::Ask(ApprovalReason::Unlabelled),
        };
        match rule {
            _ if !visible => Verdict::Hidden,
            ApprovalRule::Default => by_hints,
            ApprovalRule::Allow => Verdict::Run,
            ApprovalRule::Ask => Verdict::Ask(ApprovalReason::Rule),
            ApprovalRule::SecondPerson => Verdict::SecondPerson,
            ApprovalRule::Deny => Verdict::Deny,
        }
    }
}

impl Verdict {
    pub fn allows_always(self) -> bool {
        self == Self::Ask(ApprovalReason::Unlabelled)
    }

    pub fn strictness(self) -> u8 {
        match self {
            Self::Run => 0,
            Self::Ask(ApprovalReason::Unlabelled) => 1,
            Self::Ask(_) => 2,
            Self::SecondPerson => 3,
            Self::Deny => 4,
            Self::Hidden => 5,
        }
    }
}

impl Rights {
    pub fn new(tool: &Tool, policy: &PluginPolicy, reviewed: Option<&ToolLabels>) -> Self {
        Self {
            rule: policy.rule_for(&tool.name),
            labels: Labels::of(tool),
            reviewed: reviewed.map(|tools| tools.get(&tool.name).copied().unwrap_or(Labels::UNREVIEWED)),
            views: !policy.views_off,
        }
    }

    pub fn is_destructive(&self) -> bool {
        let by_hints = |labels: Labels| Labels { app: true, ..labels }.verdict(ApprovalRule::Default, Origin::View);
        self.reviewed.into_iter().chain([self.labels]).any(|labels| by_hints(labels) != Verdict::Run)
    }

    pub fn verdict(&self, origin: Origin) -> Verdict {
        if origin == Origin::View && !self.views {
            return Verdict::Hidden;
        }
        let now = self.labels.verdict(self.rule, origin);
        let reviewed = self.reviewed.map(|labels| labels.verdict(self.rule, origin));
        reviewed.filter(|reviewed| reviewed.strictness() > now.strictness()).unwrap_or(now)
    }
}

#[cfg(test)]
mod tests {
    use ApprovalReason::*;
    use Verdict::*;

    use super::*;

    const PLAIN: Labels =
        Labels { model: true, app: true, entrypoint: false, opens_view: false, read_only: None, destructive: None };

    #[test]
    fn the_first_matching_row_of_the_default_table_decides() {
        for (read_only, destructive, opens_view, by_view, by_model) in [
            (Some(true), Some(true), true, Ask(Destructive), Ask(Destructive)),
            (Some(true), None, false, Run, Run),
            (Some(false), Some(false), false, Run, Run),
            (Some(false), None, true, Ask(Destructive), Ask(Destructive)),
            (None, None, true, Run, Run),
            (None, None, false, Run, Ask(Unlabelled)),
        ] {
            let labels = Labels { read_only, destructive, opens_view, ..PLAIN };
            let verdict = |origin| labels.verdict(ApprovalRule::Default, origin);
            assert_eq!(
                [Origin::View, Origin::User, Origin::Model].map(verdict),
                [by_view, by_view, by_model],
                "{labels:?}"
            );
        }
    }

    #[test]
    fn no_rule_makes_a_hidden_tool_visible() {
        let app_only = Labels { model: false, ..PLAIN };
        assert_eq!(app_only.verdict(ApprovalRule::Allow, Origin::Model), Hidden);
        assert_eq!(app_only.verdict(ApprovalRule::Allow, Origin::User), Hidden);
        assert_eq!(Labels { app: false, ..PLAIN }.verdict(ApprovalRule::Allow, Origin::View), Hidden);
        let entrypoint = Labels { entrypoint: true, opens_view: true, ..app_only };
        assert_eq!(entrypoint.verdict(ApprovalRule::Default, Origin::User), Run);
    }

    #[test]
    fn a_pinned_server_can_tighten_its_labels_but_not_loosen_them() {
        let destructive = Labels { destructive: Some(true), ..PLAIN };
        for (labels, reviewed) in [(PLAIN, destructive), (destructive, PLAIN)] {
            let rights = Rights { rule: ApprovalRule::Default, labels, reviewed: Some(reviewed), views: true };
            assert_eq!(rights.verdict(Origin::View), Ask(Destructive));
        }
    }
}
