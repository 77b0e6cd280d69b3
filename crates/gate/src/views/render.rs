//! Rendering a View as it is meant to be used: light and dark, wide and narrow.

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{
    Subject,
    theatre::{NARROW, Seen, Setting, Shows, Trial, WIDE, Wait},
};
use crate::{Check, Gate, Result, markup, target};

const LOOKS: [(&str, bool, u32); 4] = [
    ("light, wide", false, WIDE),
    ("light, narrow", false, NARROW),
    ("dark, wide", true, WIDE),
    ("dark, narrow", true, NARROW),
];
/// A screenshot can come before a frame's paint, so one that looks blank is taken this many times.
const SCREENSHOTS: usize = 5;
/// Shorter strings of a result turn up in any text.
const SHORTEST_TELLTALE: usize = 3;
const MOST_TELLTALES: usize = 200;

/// How a View behaves when all goes well. Only what differs from this is blamed on a late or failed result.
pub struct Baseline {
    /// It shook hands, and showed something if it had something to show.
    pub is_sound: bool,
    pub errors: Vec<String>,
    pub called: Vec<String>,
    /// The strings of the result that it shows when narrow.
    pub shown: Vec<String>,
    /// As far as its DOM tells.
    pub shows_something: bool,
}

impl Baseline {
    pub fn is_emptied(&self, seen: &Seen) -> bool {
        self.shows_something && seen.connected && seen.shows == Shows::Nothing
    }

    pub fn new_errors(&self, seen: &Seen) -> Vec<String> {
        seen.errors.iter().filter(|error| !self.errors.contains(error)).cloned().collect()
    }
}

impl Gate<'_> {
    pub(super) async fn check_rendering(&mut self, subject: &Subject<'_>) -> Result<Baseline> {
        let Subject { theatre, tool, arguments, result, .. } = *subject;
        let prepare = |(label, dark, width)| {
            theatre.prepare((&tool.name, arguments), Setting { dark, width, ..Setting::new(label) })
        };
        let mut trials = try_join_all(LOOKS.map(prepare)).await?;
        if let Some(result) = result {
            trials.iter_mut().for_each(|trial| trial.call.answer(result.clone()));
        }
        let wait = Wait { ended: result.is_some(), must_show: result.is_some(), ..Wait::THOROUGH };
        let seen = try_join_all(trials.iter().map(|trial| trial.show(wait))).await?;
        let blank = self.photograph(subject, &trials, &seen).await?;

        let looks = || trials.iter().map(|trial| trial.label.as_str()).zip(&seen);
        let mut record = |check, problems: Vec<(&str, String)>| self.report.record(check, &tool.name, merge(problems));
        record(Check::Handshake, looks().filter_map(|(look, seen)| Some((look, handshake_problem(seen)?))).collect());
        record(
            Check::Uncaught,
            looks().flat_map(|(look, seen)| seen.errors.iter().map(move |it| (look, it.clone()))).collect(),
        );
        let connected = seen.iter().all(|seen| handshake_problem(seen).is_none());
        let withheld = theatre.rig.relay.withheld(&trials[0].name);
        let starved = seen.iter().flat_map(|seen| &seen.calls).find(|call| withheld.contains(&call.name));
        let is_blank = blank.contains(&true);
        if connected {
            record(Check::Size, looks().filter_map(|(look, seen)| Some((look, size_problem(seen)?))).collect());
        }
        match (starved, result) {
            (Some(call), Some(_)) if connected && is_blank => {
                let why = format!("It shows nothing while it waits for {:?}, which the gate may not call.", call.name);
                self.report.record(Check::Untried, &tool.name, [why]);
            }
            (_, Some(_)) if connected => {
                let problems =
                    looks().zip(&blank).filter(|(_, blank)| **blank).map(|((look, seen), _)| match seen.shows {
                        Shows::Nothing => (look, "Its frame is empty after the result has arrived.".into()),
                        _ => (look, "Its text cannot be told from its background.".into()),
                    });
                record(Check::Blank, problems.collect());
            }
            _ => {}
        }
        for (trial, seen) in trials.iter().zip(&seen) {
            self.check_conduct(subject, trial, seen, false);
        }

        let baseline = Baseline {
            is_sound: connected && (result.is_none() || !is_blank),
            errors: seen.iter().flat_map(|seen| seen.errors.clone()).collect(),
            called: seen.iter().flat_map(|seen| &seen.calls).map(|call| call.name.clone()).collect(),
            shown: telltales(result).into_iter().filter(|text| seen[1].text.contains(text)).collect(),
            shows_something: seen[1].shows != Shows::Nothing,
        };
        if baseline.is_sound && !seen.iter().any(|seen| seen.closed) {
            self.check_repeat_and_teardown(subject, &baseline, &trials[0], &trials[1]).await?;
        }
        theatre.clear().await?;
        Ok(baseline)
    }

    /// Adds a picture of each trial to the report, and returns whether each is blank.
    pub(super) async fn photograph(
        &mut self,
        subject: &Subject<'_>,
        trials: &[Trial<'_>],
        seen: &[Seen],
    ) -> Result<Vec<bool>> {
        let mut attempts = 1..SCREENSHOTS;
        loop {
            let mut pictures = subject.theatre.pictures().await?;
            // The pixels have the last word, since a closed shadow root or generated content hides from the DOM.
            let is_blank = |(trial, seen): (&Trial, &Seen)| {
                !seen.closed && seen.shows != Shows::Graphics && pictures[&trial.name].uniform
            };
            let blank: Vec<_> = trials.iter().zip(seen).map(is_blank).collect();
            let is_unpainted = seen.iter().zip(&blank).any(|(seen, blank)| *blank && seen.shows == Shows::Text);
            if is_unpainted && attempts.next().is_some() {
                try_join_all(trials.iter().map(|trial| trial.act::<()>("tick", json!([])))).await?;
                continue;
            }
            for (trial, picture) in trials.iter().filter_map(|trial| Some((trial, pictures.remove(&trial.name)?))) {
                self.report.picture(&subject.tool.name, &trial.label, picture.url);
            }
            return Ok(blank);
        }
    }

    async fn check_repeat_and_teardown(
        &mut self,
        subject: &Subject<'_>,
        baseline: &Baseline,
        leaving: &Trial<'_>,
        repeating: &Trial<'_>,
    ) -> Result<()> {
        let repeat = async {
            let before = repeating.observe().await?;
            if subject.result.is_none() {
                return Ok(None);
            }
            repeating.act::<()>("repeatResult", json!([])).await?;
            Ok(Some((before, repeating.settle(Wait::BRIEF).await?)))
        };
        let leave = async {
            leaving.observe().await?;
            Ok((leaving.act::<Option<String>>("tearDown", json!([])).await?, leaving.observe().await?))
        };
        let (repeated, (farewell, left)) =
            tokio::try_join!(repeat, leave).map_err(|stopped: crate::Unfinished| stopped)?;

        if let Some((before, after)) = repeated {
            let doubled = |text: &&String| after.text.matches(*text).count() > before.text.matches(*text).count();
            let doubled = baseline.shown.iter().find(doubled).map(|text| format!("It now shows {text:?} once more."));
            let gone = baseline.is_emptied(&after).then(|| "Its frame is now empty.".into());
            let problems = baseline.new_errors(&after).into_iter().chain(doubled).chain(gone);
            self.report.record(Check::Repeated, &subject.tool.name, problems);
            self.check_conduct(subject, repeating, &after, false);
        }
        let error = farewell.as_deref().map(|text| target::parse(text).unwrap_or_default()["error"].clone());
        let problem = match error {
            None => Some("It did not answer `ui/resource-teardown`.".into()),
            // A View that has nothing to save need not know the method.
            Some(error) if error.is_null() || error["code"] == -32601 => None,
            Some(error) => Some(format!("It answered `ui/resource-teardown` with the error {}.", error["message"])),
        };
        self.report.record(Check::Teardown, &subject.tool.name, baseline.new_errors(&left).into_iter().chain(problem));
        self.check_conduct(subject, leaving, &left, false);
        Ok(())
    }
}

pub fn handshake_problem(seen: &Seen) -> Option<String> {
    match &seen.failure {
        Some(failure) => Some(format!("The host gave up on it: {}", failure.message)),
        None if seen.connected => None,
        None if seen.greeted => Some("It sent `ui/initialize`, but never `ui/notifications/initialized`.".into()),
        None => Some("It never sent `ui/initialize`.".into()),
    }
}

fn size_problem(seen: &Seen) -> Option<String> {
    if seen.mirrors {
        return Some("Its height follows that of its frame, so it grows or shrinks without end in most hosts.".into());
    }
    let (least, most) = seen.heights.iter().fold((f64::MAX, 0.0), |(least, most), it| (it.min(least), it.max(most)));
    (!seen.steady && !seen.closed).then(|| format!("Its height never came to rest, between {least} and {most} px."))
}

fn telltales(result: Option<&Value>) -> Vec<String> {
    let strings = result.map(markup::strings).unwrap_or_default();
    strings.into_iter().filter(|text| text.trim().len() >= SHORTEST_TELLTALE).take(MOST_TELLTALES).collect()
}

/// Each problem once, with the looks that have it unless all do.
fn merge(problems: Vec<(&str, String)>) -> Vec<String> {
    let describe = |(_, problem): &(&str, String)| {
        let has_it = |look: &&str| problems.iter().any(|(of, other)| of == look && other == problem);
        match LOOKS.iter().map(|(look, ..)| *look).filter(has_it).collect::<Vec<_>>() {
            looks if looks.len() == LOOKS.len() => problem.clone(),
            looks => format!("{problem} [{}]", looks.join("; ")),
        }
    };
    problems.iter().take(40).map(describe).collect()
}
