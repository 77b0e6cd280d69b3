//! What a run found. As JSON, this is the report's whole format.

mod html;
mod junit;
mod terminal;
mod text;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use casement_apps::net::redact;
use casement_host::Lock;
use casement_plugins::{Transport, shorten};
use serde::Serialize;
use serde_json::Value;

use self::text::{counted, escape};
pub use self::{
    terminal::{Progress, Terminal},
    text::printable,
};
use crate::{Check, Layer, Options, PlanError, Unfinished, credentials};

const MOST_EVIDENCE: usize = 12;
const LONGEST_LINE: usize = 600;
const MOST_WITHHELD: usize = 100;

const CANNOT_PROVE: [&str; 4] = [
    "That the server authorizes each call: it checks who is asking, and for what, only if its own code does.",
    "That annotations are true: a tool that is declared read-only may still write.",
    "What a View does with other data, after steps that the plan does not take, or more than a few seconds in.",
    "That other hosts and browsers render it, or that remote scripts stay as they are today.",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It had nothing to look at, or the gate stopped before it.
    NotRun,
    #[default]
    Passed,
    Waived,
    Warned,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    Unfinished,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The check's id, a colon, and the subject.
    pub id: String,
    pub check: Check,
    /// A tool, a template's URI, a revision or a scenario.
    pub subject: String,
    pub status: Status,
    pub evidence: Vec<String>,
    pub fix: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct CheckResult {
    pub id: Check,
    pub layer: Layer,
    pub title: &'static str,
    pub status: Status,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Untested {
    pub subject: String,
    pub reason: String,
}

/// A call that a View made and the server never saw.
#[derive(Debug, Serialize)]
pub struct Withheld {
    pub view: String,
    pub tool: String,
    pub arguments: String,
}

#[derive(Debug)]
struct Picture {
    view: String,
    label: String,
    url: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub outcome: Outcome,
    /// Why the gate could not finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The program's name or the URL's origin, since the rest of either may be secret.
    pub target: String,
    pub server: Option<String>,
    pub revision: Option<String>,
    pub browser: Option<String>,
    pub tools: usize,
    pub seconds: f64,
    /// Failures first.
    pub findings: Vec<Finding>,
    pub checks: Vec<CheckResult>,
    pub untested: Vec<Untested>,
    pub withheld: Vec<Withheld>,
    /// The ids of waivers that no finding needed.
    pub unused_waivers: Vec<String>,
    pub cannot_prove: [&'static str; 4],
    /// Set if the reason is a mistake in the plan, so that the caller can add the file and line to it.
    #[serde(skip)]
    pub plan_error: Option<PlanError>,
    /// What the server offers, once that is known.
    #[serde(skip)]
    pub lock: Option<Lock>,
    #[serde(skip)]
    pictures: Vec<Picture>,
    #[serde(skip)]
    draft: Draft,
}

/// What is needed only while the gate runs.
#[derive(Debug, Default)]
struct Draft {
    ran: BTreeSet<Check>,
    /// The worst that was found since this was last taken.
    worst: Status,
    waivers: BTreeMap<String, String>,
    secrets: Vec<String>,
    deny_warnings: bool,
}

impl Report {
    pub(crate) fn new(options: &Options) -> Self {
        let target = match &options.target {
            Transport::Stdio { command, .. } => command.first().cloned().unwrap_or_default(),
            Transport::Http { url, .. } => url.origin().ascii_serialization(),
        };
        let draft = Draft {
            waivers: options.plan.waive.clone(),
            secrets: credentials::given_to(&options.target).map(|(_, value)| value.into()).collect(),
            deny_warnings: options.deny_warnings,
            ..Draft::default()
        };
        Self {
            outcome: Outcome::Unfinished,
            reason: None,
            target,
            server: None,
            revision: None,
            browser: None,
            tools: 0,
            seconds: 0.0,
            findings: vec![],
            checks: vec![],
            untested: vec![],
            withheld: vec![],
            unused_waivers: vec![],
            cannot_prove: CANNOT_PROVE,
            plan_error: None,
            lock: None,
            pictures: vec![],
            draft,
        }
    }

    pub(crate) fn passed(&mut self, check: Check) {
        self.draft.ran.insert(check);
    }

    /// Notes that `check` has looked at `subject`. Any evidence makes a finding.
    pub(crate) fn record(&mut self, check: Check, subject: &str, evidence: impl IntoIterator<Item = impl AsRef<str>>) {
        self.passed(check);
        let mut evidence = evidence.into_iter().peekable();
        if evidence.peek().is_none() {
            return;
        }
        let subject = self.draft.clean(subject);
        let id = format!("{}:{subject}", check.id());
        let position = self.findings.iter().rposition(|finding| finding.id == id).unwrap_or_else(|| {
            let waiver = self.draft.waivers.get(&id).or(self.draft.waivers.get(check.id())).cloned();
            let status = match waiver {
                Some(_) => Status::Waived,
                None if check.fails() || self.draft.deny_warnings => Status::Failed,
                None => Status::Warned,
            };
            self.findings.push(Finding { id, check, subject, status, evidence: vec![], fix: check.fix(), waiver });
            self.findings.len() - 1
        });
        let finding = &mut self.findings[position];
        self.draft.worst = self.draft.worst.max(finding.status);
        for line in evidence.map(|line| self.draft.clean(line.as_ref())) {
            match finding.evidence.len() {
                _ if finding.evidence.contains(&line) => {}
                ..MOST_EVIDENCE => finding.evidence.push(line),
                MOST_EVIDENCE => return finding.evidence.push("There is more of the same kind.".into()),
                _ => return,
            }
        }
    }

    /// Takes back findings that turned out to have another cause.
    pub(crate) fn retract(&mut self, checks: &[Check], subject: &str) {
        self.findings.retain(|finding| finding.subject != subject || !checks.contains(&finding.check));
        self.draft.ran.retain(|check| !checks.contains(check));
    }

    pub(crate) fn untested(&mut self, subject: &str, reason: &str) {
        let untested = Untested { subject: self.draft.clean(subject), reason: self.draft.clean(reason) };
        if !self.untested.contains(&untested) {
            self.untested.push(untested);
        }
    }

    pub(crate) fn tested_after_all(&mut self, subject: &str) {
        self.untested.retain(|untested| untested.subject != subject);
    }

    pub(crate) fn withheld(&mut self, view: &str, tool: &str, arguments: &Value) {
        let known = self.withheld.iter().any(|call| call.view == view && call.tool == tool);
        if !known && self.withheld.len() < MOST_WITHHELD {
            let arguments = self.draft.clean(&arguments.to_string());
            self.withheld.push(Withheld { view: view.into(), tool: tool.into(), arguments });
        }
    }

    pub(crate) fn picture(&mut self, view: &str, label: &str, url: String) {
        self.pictures.push(Picture { view: view.into(), label: label.into(), url });
    }

    pub(crate) fn take_worst(&mut self) -> Status {
        std::mem::take(&mut self.draft.worst)
    }

    pub(crate) fn finish(mut self, stopped: Option<Unfinished>, took: Duration) -> Self {
        let draft = std::mem::take(&mut self.draft);
        self.seconds = took.as_millis() as f64 / 1000.0;
        // Widened rights are what a reviewer must see first.
        self.findings.sort_by_key(|it| (std::cmp::Reverse(it.status), it.check != Check::Widened, it.check));
        let result = |&check: &Check| {
            let worst = self.findings.iter().filter(|finding| finding.check == check).map(|it| it.status).max();
            let status = worst.unwrap_or(if draft.ran.contains(&check) { Status::Passed } else { Status::NotRun });
            CheckResult { id: check, layer: check.layer(), title: check.title(), status }
        };
        self.checks = Check::ALL.iter().map(result).collect();
        let is_used = |id: &&String| self.findings.iter().any(|it| it.id == **id || it.check.id() == *id);
        self.unused_waivers = draft.waivers.keys().filter(|id| stopped.is_none() && !is_used(id)).cloned().collect();
        self.outcome = match &stopped {
            Some(_) => Outcome::Unfinished,
            None if self.count(Status::Failed) > 0 => Outcome::Failed,
            None => Outcome::Passed,
        };
        self.reason = stopped.as_ref().map(|stopped| draft.redact(&stopped.to_string()));
        if let Some(Unfinished::Plan(error)) = stopped {
            self.plan_error = Some(error);
        }
        self
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    /// Such as "2 failures, 1 warning; 31 checks passed, 4 not run".
    fn tally(&self) -> String {
        let checks = |status| self.checks.iter().filter(|check| check.status == status).count();
        let parts = [
            counted(self.count(Status::Failed), "failure"),
            counted(self.count(Status::Warned), "warning"),
            format!("{} waived", self.count(Status::Waived)),
            format!("{} passed", counted(checks(Status::Passed), "check")),
            format!("{} not run", checks(Status::NotRun)),
        ];
        parts.into_iter().filter(|part| !part.starts_with("0 ")).collect::<Vec<_>>().join(", ")
    }

    fn name(&self) -> &str {
        self.server.as_deref().unwrap_or(&self.target)
    }

    /// Findings that share a check and a status, and so a heading and a fix.
    fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(|a, b| (a.check, a.status) == (b.check, b.status))
    }

    /// What was left out, by the reason for it.
    fn gaps(&self) -> Vec<(String, String)> {
        let mut gaps: Vec<(String, String)> = vec![];
        let mut add = |subject: &str, reason: &str| match gaps.iter_mut().find(|(_, known)| known == reason) {
            Some((subjects, _)) => subjects.extend([", ", subject]),
            None => gaps.push((subject.into(), reason.into())),
        };
        self.untested.iter().for_each(|untested| add(&untested.subject, &untested.reason));
        for Withheld { view, tool, arguments } in &self.withheld {
            add(tool, &format!("The View of {view} called it with {arguments}. The call was not forwarded."));
        }
        for check in self.checks.iter().filter(|check| check.status == Status::NotRun && self.reason.is_none()) {
            let reason = match check.id {
                Check::Scenario => "Not run: there is no `--plan` with a scenario, so nothing was clicked.",
                Check::Widened | Check::Changed => "Not run: there is no `--lock` to compare with.",
                _ => "Not run: there was nothing to apply it to.",
            };
            add(check.id.id(), reason);
        }
        gaps
    }
}

impl Draft {
    fn redact(&self, text: &str) -> String {
        redact(text, self.secrets.iter().map(String::as_str))
    }

    fn clean(&self, text: &str) -> String {
        shorten(&self.redact(text), LONGEST_LINE)
    }
}

impl Outcome {
    fn word(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::Failed => "Failed",
            Self::Unfinished => "Could not finish",
        }
    }
}

impl Status {
    fn mark(self) -> &'static str {
        match self {
            Self::NotRun => "–",
            Self::Passed => "✓",
            Self::Waived => "~",
            Self::Warned => "!",
            Self::Failed => "✗",
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::Passed => "passed",
            Self::Waived => "waived",
            Self::Warned => "warning",
            Self::Failed => "failure",
        }
    }
}
