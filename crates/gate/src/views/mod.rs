//! The checks that need a browser.

mod render;
mod scenarios;
mod state;
mod theatre;
mod trouble;

use std::collections::BTreeMap;

use casement_plugins::Tool;
use serde_json::Value;

pub(crate) use self::theatre::Theatre;
use self::theatre::{Seen, Trial};
use crate::{
    Check, Gate, Result, Unfinished,
    browser::Request,
    plan::{Arguments, declares_write},
    protocol::{Sample, Samples},
    target::Target,
    templates::Templates,
};

/// Whether the model or a person can open a View with this tool. An app-only tool answers a View that is open already.
pub fn opens_view(tool: &Tool) -> bool {
    let is_entrypoint = tool.ui.visibility.app && !tool.ui.entrypoints.is_empty();
    tool.ui.resource_uri.is_some() && (tool.ui.visibility.model || is_entrypoint)
}

pub fn has_view(tool: &Tool, templates: &Templates) -> bool {
    opens_view(tool) && tool.ui.resource_uri.as_ref().is_some_and(|uri| templates.contains_key(uri))
}

/// One tool's View, and what it is tried with.
struct Subject<'a> {
    theatre: &'a Theatre,
    target: &'a Target,
    tool: &'a Tool,
    arguments: &'a Arguments,
    /// Absent if the tool was not called, or failed.
    result: Option<&'a Value>,
}

impl Gate<'_> {
    pub(crate) async fn check_views(
        &mut self,
        theatre: &mut Theatre,
        target: &Target,
        templates: &Templates,
        samples: &Samples,
    ) -> Result<()> {
        let step = self.begin("Browser");
        self.report.browser = Some(theatre.raise_curtain().await?);
        self.end(step);

        let mut requests: BTreeMap<&String, Vec<Request>> = BTreeMap::new();
        for tool in target.tools.iter().filter(|tool| has_view(tool, templates)) {
            let step = self.begin(&format!("View of {}", tool.name));
            let sample = samples[&tool.name].as_ref();
            let untried = sample.and_then(|sample| sample.result.as_ref()).err();
            self.report.record(Check::Untried, &tool.name, untried);
            if let (Ok(Sample { arguments, result }), Some(uri)) = (sample, &tool.ui.resource_uri) {
                let subject = Subject { theatre, target, tool, arguments, result: result.as_ref().ok() };
                let tried = self.check_view(&subject).await;
                requests.entry(uri).or_default().extend(tried.map_err(|stopped| about(tool, stopped))?);
            }
            self.end(step);
        }
        for scenario in &self.options.plan.scenarios {
            let tool = target.tools.get(&scenario.open).expect("the plan was validated");
            let step = self.begin(&format!("Scenario: {}", scenario.name));
            match tool.ui.resource_uri.as_ref().filter(|_| has_view(tool, templates)) {
                Some(uri) => {
                    self.check_scenario(theatre, target, scenario).await.map_err(|stopped| about(tool, stopped))?;
                    requests.entry(uri).or_default().extend(theatre.browser.devtools.take_requests());
                }
                None => self.report.record(Check::Scenario, &scenario.name, ["Its template does not resolve."]),
            }
            self.end(step);
        }

        let from_views = theatre.rig.relay.results();
        for (tool, result) in from_views.iter().filter_map(|(name, result)| Some((target.tools.get(name)?, result))) {
            self.check_result(tool, result);
            if !opens_view(tool) {
                self.report.tested_after_all(&tool.name);
            }
        }
        let from_samples = samples.values().flatten().flat_map(|sample| &sample.result);
        let results: String = from_samples.chain(from_views.values()).map(Value::to_string).collect();
        for (uri, requests) in requests {
            self.check_usage(uri, &templates[uri], &requests, &results);
        }
        Ok(())
    }

    /// Returns the requests that the View made.
    async fn check_view(&mut self, subject: &Subject<'_>) -> Result<Vec<Request>> {
        let devtools = &subject.theatre.browser.devtools;
        let baseline = self.check_rendering(subject).await?;
        let mut requests = devtools.take_requests();
        let unreachable = requests.iter().find_map(|request| Some((&request.url, request.unreachable.as_ref()?)));
        match (baseline.is_sound, unreachable) {
            (true, _) => {
                self.check_trouble(subject, &baseline).await?;
                requests.extend(devtools.take_requests());
            }
            // Whether the network or the app is at fault cannot be told from here.
            (false, Some((url, error))) => {
                self.report.retract(&[Check::Handshake, Check::Blank, Check::Uncaught], &subject.tool.name);
                return Err(Unfinished::Because(format!("It needs {url}, which cannot be reached ({error}).")));
            }
            (false, None) => {
                let why = "Its View did not render, so it got no late, failed, cancelled or marked-up result.";
                self.report.untested(&subject.tool.name, why);
            }
        }
        Ok(requests)
    }

    /// What a View must never do, whatever it is given.
    fn check_conduct(&mut self, subject: &Subject, trial: &Trial, seen: &Seen, had_gesture: bool) {
        let name = &subject.tool.name;
        let blocked = seen.blocked.iter().map(|blocked| {
            let url = blocked.url.replace(&subject.theatre.rig.origin.replace("127.0.0.1", "app.localhost"), "");
            format!("The browser blocked {url} ({}).", blocked.directive)
        });
        self.report.record(Check::Undeclared, name, blocked);

        let (mut hidden, mut writes) = (vec![], vec![]);
        let withheld = subject.theatre.rig.relay.withheld(&trial.name);
        for call in &seen.calls {
            match subject.target.tools.get(&call.name) {
                None => hidden.push(format!("It called {:?}, which the server does not list.", call.name)),
                Some(tool) if !tool.ui.visibility.app => {
                    hidden.push(format!("It called {:?}, which is not visible to apps.", call.name));
                }
                Some(tool) => {
                    if declares_write(tool) && !had_gesture {
                        writes.push(format!("It called {:?}, which writes, before anyone had touched it.", call.name));
                    }
                    if withheld.contains(&call.name) {
                        self.report.withheld(name, &call.name, &call.arguments);
                    }
                }
            }
        }
        self.report.record(Check::HiddenCall, name, hidden);
        self.report.record(Check::NoGesture, name, writes);
    }
}

fn about(tool: &Tool, stopped: Unfinished) -> Unfinished {
    Unfinished::Because(format!("The gate stopped at the View of {:?}. {stopped}", tool.name))
}
