//! One report in two forms: data for the View, and text that says the same.

use std::{cmp::Reverse, fmt};

use serde::Serialize;

use super::{
    git::{Commit, FileChange},
    review::{Action, Review, Status},
    score::{Factor, Kind, factors},
};
use crate::text::count;

/// Every file counts towards the score, but only the largest are listed.
const LISTED_FILES: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Report {
    change_id: String,
    subject: String,
    author: String,
    date: String,
    score: usize,
    level: &'static str,
    factors: [Factor; 5],
    file_count: usize,
    added: usize,
    removed: usize,
    files: Vec<ListedFile>,
    status: Status,
    history: Review,
    /// Counts decisions, so that a View can tell which of two answers is newer.
    revision: usize,
}

#[derive(Serialize)]
struct ListedFile {
    path: String,
    kind: Kind,
    added: usize,
    removed: usize,
}

impl Report {
    pub fn new(commit: Commit, review: Review) -> Self {
        let Commit { id, subject, author, date, mut files } = commit;
        let factors = factors(&files);
        let score = factors.iter().map(|factor| factor.points).sum();
        files.sort_by_key(|file| Reverse(file.added + file.removed));
        let listed = |FileChange { path, added, removed }| ListedFile { kind: Kind::of(&path), path, added, removed };
        Self {
            change_id: id,
            subject,
            author,
            date,
            score,
            level: match score {
                0..25 => "low",
                25..50 => "medium",
                _ => "high",
            },
            factors,
            file_count: files.len(),
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
            files: files.into_iter().take(LISTED_FILES).map(listed).collect(),
            status: review.status(),
            revision: review.0.len(),
            history: review,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { change_id, subject, author, date, score, level, added, removed, .. } = self;
        let status = match self.status {
            Status::Open => "open",
            Status::Held => "on hold",
            Status::SignedOff => "signed off",
        };
        writeln!(f, "Change {change_id:.12} is {level} risk, scoring {score} of 100. It is {status}.")?;
        writeln!(f, "Commit: {subject} ({author}, {date})\n\nPoints:")?;
        for Factor { name, points, max, detail } in &self.factors {
            writeln!(f, "- {name}: {points} of {max}. {detail}")?;
        }
        write!(f, "\n{} changed, +{added} -{removed}", count(self.file_count, "file"))?;
        for ListedFile { path, added, removed, .. } in &self.files {
            write!(f, "\n- {path} +{added} -{removed}")?;
        }
        if self.file_count > self.files.len() {
            write!(f, "\n- and {}", count(self.file_count - self.files.len(), "smaller file"))?;
        }
        if !self.history.0.is_empty() {
            write!(f, "\n\nDecisions:")?;
        }
        for entry in &self.history.0 {
            let action = match entry.action {
                Action::Hold => "Held",
                Action::Release => "Released",
                Action::SignOff => "Signed off",
            };
            write!(f, "\n- {action} at {}{}{}", entry.at, if entry.note.is_empty() { "" } else { ": " }, entry.note)?;
        }
        Ok(())
    }
}
