//! What a plugin shows about itself, with its secrets taken out.

use casement_apps::net::{redact, secrets_in};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::json::shorten;
use crate::spec::{PluginSpec, Transport};

const TAIL_LINES: usize = 50;
/// Node names the cause of a crash above a stack trace of some twenty lines.
const QUOTED_LINES: usize = 30;
const LINE_CHARS: usize = 1000;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum State {
    #[default]
    Connecting,
    Ready,
    Failed,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Status {
    pub state: State,
    pub server_name: Option<String>,
    pub protocol_version: Option<String>,
    /// The revisions that it named in answer to `server/discover`.
    pub claimed_versions: Vec<String>,
    /// Why it failed or is reconnecting.
    pub error: Option<String>,
    /// The last lines of stderr, and of anything on stdout that was not MCP.
    pub stderr: Vec<String>,
    /// What was wrong with its latest tool list.
    pub warnings: Vec<String>,
}

impl Status {
    /// The last that it printed, as quoted lines to follow a sentence.
    pub fn last_output(&self) -> String {
        let last_lines = &self.stderr[self.stderr.len().saturating_sub(QUOTED_LINES)..];
        last_lines.iter().flat_map(|line| ["\n| ", line]).collect()
    }
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Change {
    pub plugin_id: String,
    pub kind: ChangeKind,
    /// The only user whom it concerns, if it is not everybody.
    pub user: Option<String>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ChangeKind {
    Status,
    Tools,
    Resources,
}

pub(crate) struct Diagnostics {
    plugin_id: String,
    secrets: Vec<String>,
    status: Mutex<Status>,
    changes: broadcast::Sender<Change>,
}

impl Diagnostics {
    pub fn new(spec: &PluginSpec, changes: broadcast::Sender<Change>) -> Self {
        Self { plugin_id: spec.id.clone(), secrets: secrets(&spec.transport), status: Mutex::default(), changes }
    }

    pub fn status(&self) -> Status {
        self.status.lock().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Status)) {
        let mut status = self.status.lock();
        let before = status.clone();
        change(&mut status);
        if *status == before {
            return;
        }
        if let Some(error) = status.error.as_ref().filter(|_| status.error != before.error) {
            tracing::warn!("{error}{}", status.last_output());
        }
        for warning in status.warnings.iter().filter(|warning| !before.warnings.contains(warning)) {
            tracing::warn!(plugin = self.plugin_id, "{warning}");
        }
        self.announce(ChangeKind::Status, "");
    }

    /// `user` is empty for everybody.
    pub fn announce(&self, kind: ChangeKind, user: &str) {
        let user = (!user.is_empty()).then(|| user.to_owned());
        // It fails only when nobody is subscribed.
        let _ = self.changes.send(Change { plugin_id: self.plugin_id.clone(), kind, user });
    }

    pub fn record_output(&self, line: &str) {
        let line = shorten(self.redact(&without_controls(line)).trim_end(), LINE_CHARS);
        if line.is_empty() {
            return;
        }
        tracing::debug!(plugin = self.plugin_id, "{line}");
        let tail = &mut self.status.lock().stderr;
        if tail.len() == TAIL_LINES {
            tail.remove(0);
        }
        tail.push(line);
    }

    pub fn redact(&self, text: &str) -> String {
        redact(text, self.secrets.iter().map(String::as_str))
    }
}

fn secrets(transport: &Transport) -> Vec<String> {
    let mut secrets: Vec<String> = match transport {
        Transport::Stdio { env, .. } => env.values().flat_map(|value| value.lines()).map(Into::into).collect(),
        Transport::Http { url, headers } => {
            // A server that echoes a credential tends to leave out its scheme (`Bearer`).
            let credentials = headers.values().flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
            credentials.map(Into::into).chain(secrets_in(url)).collect()
        }
    };
    secrets.iter_mut().for_each(|secret| *secret = secret.trim().to_owned());
    secrets
}

/// Drops colour sequences and other control characters, which would garble a page or a log.
fn without_controls(line: &str) -> String {
    let mut clean = String::with_capacity(line.len());
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '\x1b' && chars.next_if_eq(&'[').is_some() {
            chars.find(|c| ('@'..='~').contains(c));
        } else if c == '\t' || !c.is_control() {
            clean.push(c);
        }
    }
    clean
}
