//! `casement doctor`: what would keep a server from working, and how to mend it. It changes nothing.

mod model;
mod network;
mod plugins;

use std::{fmt::Display, io::Write, process::ExitCode};

use casement_store::Condition;

use super::printable;
use crate::config::{Config, Flags, Settings};

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Ok,
    /// It could not be checked from here.
    Skipped,
    Warning,
    Failed,
}

struct Finding {
    grade: Grade,
    subject: String,
    text: String,
}

impl Grade {
    fn of(self, subject: impl Into<String>, text: impl Display) -> Finding {
        Finding { grade: self, subject: subject.into(), text: text.to_string() }
    }
}

pub async fn run(mut flags: Flags) -> ExitCode {
    let loaded = flags.load().and_then(|config| Ok((flags.settings(&config, flags.listen(&config)?)?, config)));
    let findings = match loaded {
        Ok((settings, config)) => examine(&config, &settings).await,
        Err(error) => vec![
            Grade::Failed.of("configuration", error),
            Grade::Skipped.of("everything else", "Mend the configuration first."),
        ],
    };
    report(&findings)
}

async fn examine(config: &Config, settings: &Settings) -> Vec<Finding> {
    let file =
        config.path().map_or("There is no file, so the defaults apply.".into(), |path| path.display().to_string());
    let (database, model, plugins, network) = tokio::join!(
        database(config, settings),
        model::examine(settings.model.as_ref()),
        plugins::examine(settings),
        network::examine(&settings.access, &settings.addresses),
    );
    [Grade::Ok.of("configuration", file), database, model].into_iter().chain(plugins).chain(network).collect()
}

async fn database(config: &Config, settings: &Settings) -> Finding {
    let examined = async { anyhow::Ok(settings.location.examine(&config.key_choice()?).await?) };
    match examined.await {
        Ok(Condition { place, is_new: true }) => {
            Grade::Ok.of("database", format!("{place} will be set up on first use."))
        }
        Ok(Condition { place, .. }) => Grade::Ok.of("database", format!("{place} opens with this key.")),
        Err(error) => Grade::Failed.of("database", error),
    }
}

fn report(findings: &[Finding]) -> ExitCode {
    let width = findings.iter().map(|finding| finding.subject.chars().count()).max().unwrap_or(0);
    let mut page = String::new();
    for Finding { grade, subject, text } in findings {
        let grade = match grade {
            Grade::Ok => "ok",
            Grade::Skipped => "skipped",
            Grade::Warning => "warning",
            Grade::Failed => "FAILED",
        };
        let mut head = format!("{grade:8} {:width$}", printable(subject));
        for line in text.lines() {
            page += &format!("{head:0$}  {1}\n", width + 9, printable(line));
            head.clear();
        }
    }
    let count = |grade| findings.iter().filter(|finding| finding.grade == grade).count();
    let [failed, warned, skipped] = [Grade::Failed, Grade::Warning, Grade::Skipped].map(count);
    // A reader such as `head` may leave early, and the exit code still tells.
    let _ = writeln!(std::io::stdout(), "{page}\n{failed} failed, {warned} with a warning, {skipped} skipped.");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
