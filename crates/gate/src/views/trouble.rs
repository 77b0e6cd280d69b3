//! Giving a View what it does not expect: a late result, an error, a cancellation, a strict policy, and markup.

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Subject,
    render::{Baseline, handshake_problem},
    theatre::{Seen, Setting, Trial, Wait},
};
use crate::{
    Check, Gate, Result,
    markup::{Marker, PROBE, Reach},
    plan::declares_write,
    rig::STRICT_PLUGIN,
};

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Late,
    Error,
    Cancel,
    Strict,
    Markup(Reach),
}

/// How far markup got.
#[derive(Clone, Copy, PartialEq)]
enum Reached {
    /// As text or as elements.
    Drawn,
    /// The View shows no string of this result.
    Unused,
    /// The View threw, or no longer drew what it had.
    Lost,
}

impl Trouble {
    fn label(self) -> &'static str {
        match self {
            Self::Late => "late result",
            Self::Error => "error result",
            Self::Cancel => "cancelled",
            Self::Strict => "strict policy",
            Self::Markup(Reach::Every) => "markup in every string",
            Self::Markup(Reach::Prose) => "markup in prose",
        }
    }
}

impl Gate<'_> {
    pub(super) async fn check_trouble(&mut self, subject: &Subject<'_>, baseline: &Baseline) -> Result<()> {
        let mut troubles = vec![Trouble::Error, Trouble::Cancel, Trouble::Strict];
        troubles.extend(subject.result.map(|_| [Trouble::Late, Trouble::Markup(Reach::Every)]).into_iter().flatten());
        let mut reached = self.try_troubles(subject, baseline, &troubles).await?;
        if reached == Reached::Lost {
            reached = self.try_troubles(subject, baseline, &[Trouble::Markup(Reach::Prose)]).await?;
        }
        if reached != Reached::Drawn && subject.result.is_some() {
            let why = "Its View drew none of the markup that was put in the result. Other data may reach more of it.";
            self.report.untested(&subject.tool.name, why);
        }
        Ok(())
    }

    async fn try_troubles(
        &mut self,
        subject: &Subject<'_>,
        baseline: &Baseline,
        troubles: &[Trouble],
    ) -> Result<Reached> {
        let played = try_join_all(troubles.iter().map(|trouble| play(subject, baseline, *trouble))).await?;
        let (trials, (seen, markers)): (Vec<_>, (Vec<_>, Vec<_>)) = played.into_iter().unzip();
        self.photograph(subject, &trials, &seen).await?;
        subject.theatre.clear().await?;

        let (name, mut reached) = (&subject.tool.name, Reached::Unused);
        for (((trouble, trial), seen), marker) in troubles.iter().zip(&trials).zip(&seen).zip(&markers) {
            let mut problems = baseline.new_errors(seen);
            problems.extend(handshake_problem(seen));
            let check = match trouble {
                Trouble::Error => Check::ErrorResult,
                Trouble::Cancel => Check::Cancelled,
                Trouble::Late => {
                    problems.extend(missed_result(baseline, seen));
                    Check::Late
                }
                Trouble::Strict => {
                    self.report.record(Check::Strict, name, strict_problems(baseline, seen, problems));
                    continue;
                }
                Trouble::Markup(_) => {
                    let is_drawn = seen.text.to_lowercase().contains(PROBE);
                    reached = match () {
                        () if !seen.traces.parsed.is_empty() || (is_drawn && problems.is_empty()) => Reached::Drawn,
                        () if problems.is_empty() && baseline.shown.is_empty() => Reached::Unused,
                        () => Reached::Lost,
                    };
                    self.check_markup(subject, baseline, seen, marker);
                    continue;
                }
            };
            self.report.record(check, name, problems);
            self.check_conduct(subject, trial, seen, false);
        }
        Ok(reached)
    }

    fn check_markup(&mut self, subject: &Subject, baseline: &Baseline, seen: &Seen, marker: &Marker) {
        let parsed = seen.traces.parsed.iter().filter_map(|number| {
            let ran = if seen.traces.ran.contains(number) { ", and its script ran" } else { "" };
            Some(format!("Markup in {} became an element{ran}.", marker.path(number)?))
        });
        self.report.record(Check::Markup, &subject.tool.name, parsed);

        // Changed strings may well make a View read something else, so only these two kinds of call are blamed on them.
        let caused = seen.calls.iter().filter_map(|call| {
            let writes = subject.target.tools.get(&call.name).is_some_and(|tool| declares_write(tool));
            match &call.name {
                name if name == PROBE => Some("Script in the result sent `tools/call` as the View.".into()),
                name if name.contains(PROBE) => Some("It called a tool whose name it took from the result.".into()),
                name if writes && !baseline.called.contains(name) => Some(format!("It called {name:?}, which writes.")),
                _ => None,
            }
        });
        self.report.record(Check::MarkupCall, &subject.tool.name, caused);
    }
}

async fn play<'a>(subject: &Subject<'a>, baseline: &Baseline, trouble: Trouble) -> Result<(Trial<'a>, (Seen, Marker))> {
    let Subject { theatre, tool, arguments, result, .. } = *subject;
    let mut setting = Setting::new(trouble.label());
    let mut marker = Marker::new(if let Trouble::Markup(reach) = trouble { reach } else { Reach::Every });
    let mut result = result.cloned();
    match trouble {
        Trouble::Strict => setting.plugin = STRICT_PLUGIN,
        Trouble::Error => {
            result = Some(json!({ "isError": true, "content": [{ "type": "text", "text": "The tool failed." }] }));
        }
        Trouble::Markup(_) => {
            result = result.map(|result| marker.mark(&result, ""));
            // The View's own calls get what they got before, with markup. So none of it is sent to the server.
            let earlier = theatre.rig.relay.results().into_iter().filter(|(name, _)| baseline.called.contains(name));
            setting.replies =
                Some(earlier.map(|(name, it)| (name.clone(), marker.mark(&it, &format!("{name}'s ")))).collect());
        }
        Trouble::Late | Trouble::Cancel => {}
    }
    let mut trial = theatre.prepare((&tool.name, arguments), setting).await?;
    let seen = match (trouble, result) {
        (Trouble::Late, Some(result)) => deliver_late(&mut trial, baseline, result).await?,
        (Trouble::Cancel, _) => {
            // What it throws while it waits is the late trial's finding.
            trial.show(Wait { ended: false, ..Wait::BRIEF }).await?;
            theatre.rig.cancel(&trial.call).await?;
            trial.settle(Wait::BRIEF).await?
        }
        (_, Some(result)) => {
            trial.call.answer(result);
            trial.show(Wait { must_show: baseline.shows_something && trouble != Trouble::Error, ..Wait::BRIEF }).await?
        }
        (_, None) => trial.show(Wait { ended: false, ..Wait::BRIEF }).await?,
    };
    Ok((trial, (seen, marker)))
}

async fn deliver_late(trial: &mut Trial<'_>, baseline: &Baseline, result: Value) -> Result<Seen> {
    // A View that gives up on its result after a second or two gets the time to do so.
    let waiting = trial.show(Wait { ended: false, horizon_ms: Wait::THOROUGH.horizon_ms, ..Wait::BRIEF }).await?;
    trial.call.answer(result);
    trial.act::<bool>("expectAny", json!([baseline.shown])).await?;
    let mut seen =
        trial.settle(Wait { must_show: baseline.shows_something && baseline.shown.is_empty(), ..Wait::BRIEF }).await?;
    seen.errors.extend(waiting.errors);
    Ok(seen)
}

fn missed_result(baseline: &Baseline, seen: &Seen) -> Option<String> {
    let missed = match baseline.shown.first() {
        _ if baseline.is_emptied(seen) => "its frame is empty".into(),
        Some(text) if !baseline.shown.iter().any(|text| seen.text.contains(text)) => {
            format!("it does not show {text:?}")
        }
        _ => return None,
    };
    Some(format!("When the result comes some time after the handshake, {missed}."))
}

/// A library may try eval only to learn that it may not. That is no reliance, so something must also have broken.
fn strict_problems(baseline: &Baseline, seen: &Seen, mut broken: Vec<String>) -> Vec<String> {
    let by_policy =
        seen.blocked.iter().filter(|blocked| !blocked.url.contains("://") || blocked.url.starts_with("blob:"));
    let blocked: Vec<_> =
        by_policy.map(|it| format!("The strict policy blocked {} ({}).", it.url, it.directive)).collect();
    if baseline.is_emptied(seen) {
        broken.push("Its frame is then empty.".into());
    }
    if !seen.traces.evaluated.is_empty() {
        broken.push(format!("It tried to evaluate {:?}.", seen.traces.evaluated));
    }
    if blocked.is_empty() || broken.is_empty() { vec![] } else { [blocked, broken].concat() }
}
