//! The decisions made about one change, and which may follow which.

use casement_apps::server::Failure;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Action {
    Hold,
    Release,
    SignOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Status {
    Open,
    Held,
    SignedOff,
}

/// Oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Review(pub Vec<Entry>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Entry {
    pub action: Action,
    /// ISO 8601.
    pub at: String,
    pub note: String,
    /// The call's id in the host's audit log, which knows who made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation_id: Option<String>,
}

impl Review {
    pub fn status(&self) -> Status {
        match self.0.last().map(|entry| entry.action) {
            None | Some(Action::Release) => Status::Open,
            Some(Action::Hold) => Status::Held,
            Some(Action::SignOff) => Status::SignedOff,
        }
    }

    pub fn record(&mut self, action: Action, note: String, correlation_id: Option<String>) -> Result<(), Failure> {
        let refusal = match (self.status(), action) {
            (Status::Open, Action::Hold | Action::SignOff) | (Status::Held, Action::Release) => {
                self.0.push(Entry { action, at: format!("{:.0}", jiff::Timestamp::now()), note, correlation_id });
                return Ok(());
            }
            (Status::Open, Action::Release) => "This change is not on hold, so there is nothing to release.",
            (Status::Held, Action::Hold) => "This change is on hold already.",
            (Status::Held, Action::SignOff) => "This change is on hold. Release it before signing it off.",
            (Status::SignedOff, _) => "This change has been signed off, which is final.",
        };
        Err(Failure::new(refusal))
    }
}
