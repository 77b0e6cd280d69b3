//! Progress and the summary, for a terminal or a CI log.

use std::time::Duration;

use super::{Finding, Outcome, Report, Status, counted, printable};

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 44;
const BOLD: &str = "1";
const DIM: &str = "2";

pub enum Progress<'a> {
    Began(&'a str),
    /// `status` is the worst that this step found.
    Ended {
        what: &'a str,
        status: Status,
        took: Duration,
    },
}

#[derive(Clone, Copy)]
pub struct Terminal {
    pub colour: bool,
    /// Whether a line can be drawn again. If not, a step is shown only when it ends.
    pub live: bool,
}

fn colour_of(status: Status) -> &'static str {
    match status {
        Status::NotRun => DIM,
        Status::Passed => "32",
        Status::Waived => "36",
        Status::Warned => "33",
        Status::Failed => "31",
    }
}

impl Terminal {
    fn paint(self, style: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }

    fn erase(self) -> &'static str {
        if self.live { "\r\x1b[K" } else { "" }
    }

    pub fn progress(self, progress: Progress) -> String {
        match progress {
            Progress::Began(what) if self.live => self.paint(DIM, &format!("  · {:.70}…", printable(what))),
            Progress::Began(_) => String::new(),
            Progress::Ended { what, status, took } => {
                let mark = self.paint(colour_of(status), status.mark());
                let took = self.paint(DIM, &format!("{:>5.1} s", took.as_secs_f64()));
                format!("{}  {mark} {:LABEL_WIDTH$} {took}\n", self.erase(), printable(what))
            }
        }
    }

    pub fn summary(self, report: &Report) -> String {
        let mut out = self.erase().to_owned();
        for group in report.groups() {
            out += &self.group(group);
        }
        if report.outcome != Outcome::Unfinished {
            out += &format!("\n{}\n", self.paint(BOLD, "Not tested"));
            for (subjects, reason) in report.gaps() {
                out += &wrap(&subjects, "  ", "  ");
                out += &self.dim_lines(&wrap(&reason, "    ", "    "));
            }
            out += &format!("\n{}\n", self.paint(BOLD, "No gate can prove"));
            out += &self.dim_lines(&report.cannot_prove.map(|limit| wrap(limit, "  · ", "    ")).concat());
        }
        if !report.unused_waivers.is_empty() {
            out += &format!("\n{}\n", self.paint(BOLD, "Waivers that are no longer needed"));
            out.extend(report.unused_waivers.iter().map(|id| wrap(id, "  ", "    ")));
        }
        let status = if report.outcome == Outcome::Passed { Status::Passed } else { Status::Failed };
        let verdict = format!("{} {}", status.mark(), report.outcome.word());
        out += &format!("\n{}", self.paint(&format!("{BOLD};{}", colour_of(status)), &verdict));
        if report.outcome == Outcome::Unfinished {
            return out + "\n";
        }
        let revision = report.revision.as_deref().unwrap_or_default();
        let about =
            format!("{}, {}, MCP {revision}, {:.1} s", report.name(), counted(report.tools, "tool"), report.seconds);
        out + &format!("  {}\n  {}\n", report.tally(), self.paint(DIM, &printable(&about)))
    }

    fn group(self, findings: &[Finding]) -> String {
        let Finding { check, status, .. } = findings[0];
        let heading =
            self.paint(&format!("{BOLD};{}", colour_of(status)), &format!("{} {}", status.mark(), status.word()));
        let mut out = format!("\n{heading}  {} {}\n", self.paint(DIM, "rule:"), self.paint(BOLD, check.title()));
        // Findings that say the same are listed together, and it is said once.
        for alike in findings.chunk_by(|a, b| (&a.evidence, &a.waiver) == (&b.evidence, &b.waiver)) {
            out.extend(alike.iter().map(|it| format!("  {}\n", self.paint(colour_of(status), &printable(&it.id)))));
            out.extend(alike[0].evidence.iter().map(|line| wrap(line, "    ", "      ")));
            out.extend(alike[0].waiver.iter().map(|reason| self.dim_lines(&wrap(reason, "    Reason: ", "      "))));
        }
        if status != Status::Waived {
            out += &self.dim_lines(&wrap(check.fix(), "  Fix: ", "       "));
        }
        out
    }

    /// Line by line, since CI logs forget a colour at the end of each.
    fn dim_lines(self, text: &str) -> String {
        text.lines().map(|line| self.paint(DIM, line) + "\n").collect()
    }
}

fn wrap(text: &str, first: &str, later: &str) -> String {
    let (mut out, mut column) = (first.to_owned(), first.chars().count());
    for (index, word) in text.split_whitespace().map(printable).enumerate() {
        let length = word.chars().count();
        if index > 0 && column + 1 + length > WIDTH {
            out.extend(["\n", later]);
            column = later.len();
        } else if index > 0 {
            out.push(' ');
            column += 1;
        }
        out += &word;
        column += length;
    }
    out + "\n"
}
