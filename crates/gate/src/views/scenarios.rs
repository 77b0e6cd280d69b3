//! Playing the plan's scenarios, with real input events.

use casement_plugins::Tool;
use casement_protocol::Decision;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Subject,
    render::handshake_problem,
    state,
    theatre::{Setting, Theatre, Trial, WIDE, Wait},
};
use crate::{
    Check, Gate, Result,
    plan::{Arguments, Scenario, Step},
    target::{Answer, Target, success},
};

/// The pointer is moved again this often, since the browser may at first hit-test against an older layout.
const AIMS: usize = 3;
/// Ticks of the View for which an approval is awaited, after the View has made its call.
const APPROVAL_TICKS: usize = 200;

/// What the steps so far have left for the next.
struct Play<'a> {
    trial: &'a Trial<'a>,
    target: &'a Target,
    /// How many of the View's calls are used up: matched by `expect_call`, or made before the last input.
    matched: usize,
    /// How many calls the View had made, and how many had got through the host, at the last input.
    before_input: (usize, usize),
}

impl Gate<'_> {
    pub(super) async fn check_scenario(
        &mut self,
        theatre: &Theatre,
        target: &Target,
        scenario: &Scenario,
    ) -> Result<()> {
        let problems = self.play(theatre, target, scenario).await?;
        self.report.record(Check::Scenario, &scenario.name, problems);
        theatre.clear().await
    }

    async fn play(&mut self, theatre: &Theatre, target: &Target, scenario: &Scenario) -> Result<Vec<String>> {
        let mut snapshots = vec![];
        for step in &scenario.steps {
            if let Step::Compare { tool, ignore } = step {
                snapshots.push(self.snapshot(target, tool, ignore).await?);
            }
        }
        let tool = tool_of(target, &scenario.open);
        let arguments = match scenario.arguments.clone().map_or_else(|| self.arguments_for(tool), Ok) {
            Ok(arguments) => arguments,
            Err(why) => return Ok(vec![why]),
        };
        let result = match success(target.call(tool, &arguments).await?) {
            Ok(result) => result,
            Err(why) => return Ok(vec![format!("Opening {:?} failed. {why}", tool.name)]),
        };
        let setting = Setting { width: WIDE, ..Setting::new(&format!("after “{}”", scenario.name)) };
        let mut trial = theatre.prepare((&tool.name, &arguments), setting).await?;
        trial.call.answer(result.clone());
        let opened = trial.show(Wait { must_show: true, ..Wait::BRIEF }).await?;
        let mut problems = Vec::from_iter(handshake_problem(&opened));

        let mut play = Play { trial: &trial, target, matched: 0, before_input: (0, 0) };
        let mut snapshots = snapshots.into_iter();
        for (index, step) in scenario.steps.iter().enumerate() {
            let outcome = match step {
                // A scenario that fails half way must not leave its writes behind.
                Step::Undo { .. } if !theatre.rig.relay.called(&trial.name).is_empty() => play.step(step).await?,
                _ if !problems.is_empty() => continue,
                Step::Compare { tool, ignore } => {
                    trial.act::<()>("drain", json!([])).await?;
                    let (before, after) =
                        (snapshots.next().expect("each has one"), self.snapshot(target, tool, ignore).await?);
                    before.and_then(|before| state::difference(&before, &after?, tool).map_or(Ok(()), Err))
                }
                _ => play.step(step).await?,
            };
            problems.extend(outcome.err().map(|why| format!("Step {}: {why}", index + 1)));
        }

        let seen = trial.settle(Wait::BRIEF).await?;
        let withheld = theatre.rig.relay.withheld(&trial.name);
        if let Some(call) = seen.calls.iter().find(|call| !problems.is_empty() && withheld.contains(&call.name)) {
            problems.push(format!(
                "The View's call to {0:?} was withheld. `allow = true` in [tools.{0}] forwards it.",
                call.name
            ));
        }
        problems.extend(seen.errors.iter().cloned());
        let subject = Subject { theatre, target, tool, arguments: &arguments, result: Some(&result) };
        self.check_conduct(&subject, &trial, &seen, true);
        self.photograph(&subject, std::slice::from_ref(&trial), &[seen]).await?;
        Ok(problems)
    }

    /// What a tool returns now, without the members that are ignored.
    async fn snapshot(&self, target: &Target, name: &str, ignore: &[String]) -> Result<Answer> {
        let tool = tool_of(target, name);
        let result = match self.arguments_for(tool) {
            Ok(arguments) => success(target.call(tool, &arguments).await?),
            Err(why) => Err(why),
        };
        Ok(result.map(|result| state::of(&result, ignore)))
    }
}

fn tool_of<'a>(target: &'a Target, name: &str) -> &'a Tool {
    target.tools.get(name).expect("the plan was validated")
}

fn verdict(holds: bool, otherwise: String) -> Answer<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Play<'_> {
    async fn step(&mut self, step: &Step) -> Result<Answer<()>> {
        let (trial, browser) = (self.trial, &self.trial.theatre.browser);
        if matches!(step, Step::Click(_) | Step::Type { .. } | Step::Press(_)) {
            self.matched = trial.act("callCount", json!([])).await?;
            self.before_input = (self.matched, trial.theatre.rig.relay.called(&trial.name).len());
        }
        Ok(match step {
            Step::Click(name) => self.click(name).await?,
            Step::Type { text, into } => {
                if let Err(why) = self.click(into).await? {
                    return Ok(Err(why));
                }
                let focused = trial.act("expectYes", json!(["isFocused"])).await?;
                trial.act::<Value>("ask", json!(["selectAll"])).await?;
                browser.insert(text).await?;
                verdict(focused, format!("{into:?} does not take the keyboard when it is clicked."))
            }
            Step::Press(key) => Ok(browser.press(key).await?),
            Step::ExpectText { text, present } => {
                let problem = if *present { "does not show" } else { "still shows" };
                verdict(trial.act("expectText", json!([text, present])).await?, format!("The View {problem} {text:?}."))
            }
            Step::ExpectCall { tool, arguments } => self.expect_call(tool, arguments).await?,
            Step::ExpectApproval { tool, decision } => self.expect_approval(tool, *decision).await?,
            Step::Undo { tool, arguments } => {
                trial.act::<()>("drain", json!([])).await?;
                let answer = self.target.call(tool_of(self.target, tool), arguments).await?;
                success(answer).map(drop).map_err(|why| format!("Undoing with {tool:?} failed. {why}"))
            }
            Step::Compare { .. } => unreachable!("it needs the snapshots, which the caller has"),
        })
    }

    async fn click(&self, name: &str) -> Result<Answer<()>> {
        #[derive(Deserialize)]
        struct Point {
            x: f64,
            y: f64,
        }
        let browser = &self.trial.theatre.browser;
        for _ in 0..AIMS {
            let Some(Point { x, y }) = self.trial.act("locate", json!([name])).await? else {
                return Ok(Err(format!("The View shows nothing named {name:?} that can be clicked.")));
            };
            browser.mouse("mouseMoved", (x, y)).await?;
            if self.trial.act("expectYes", json!(["isHovered"])).await? {
                browser.mouse("mousePressed", (x, y)).await?;
                browser.mouse("mouseReleased", (x, y)).await?;
                return Ok(Ok(()));
            }
        }
        Ok(Err(format!("Something covers {name:?}, so it cannot be clicked.")))
    }

    async fn expect_call(&mut self, tool: &str, expected: &Arguments) -> Result<Answer<()>> {
        let found: Option<(usize, Value)> = self.trial.act("expectCall", json!([tool, self.matched])).await?;
        let Some((position, sent)) = found else { return Ok(Err(format!("The View did not call {tool:?}."))) };
        self.matched = position + 1;
        Ok(match expected.iter().find(|(key, value)| state::difference(value, &sent[key], key).is_some()) {
            Some((key, value)) => Err(format!("The View called {tool:?} with `{key}` as {}, not {value}.", sent[key])),
            None => Ok(()),
        })
    }

    async fn expect_approval(&self, tool: &str, decision: Decision) -> Result<Answer<()>> {
        let (trial, rig) = (self.trial, &self.trial.theatre.rig);
        if trial.act::<Value>("expectCall", json!([tool, self.before_input.0])).await?.is_null() {
            return Ok(Err(format!("The View did not call {tool:?}.")));
        }
        for _ in 0..APPROVAL_TICKS {
            if rig.decide_pending(&trial.call, tool, decision).await? {
                return Ok(Ok(()));
            }
            if rig.relay.called(&trial.name)[self.before_input.1..].iter().any(|called| called == tool) {
                return Ok(Err(format!("The host let {tool:?} through without asking. Declare it destructive.")));
            }
            trial.act::<()>("tick", json!([])).await?;
        }
        Ok(Err(format!("The host refused the call to {tool:?} before anyone was asked.")))
    }
}
