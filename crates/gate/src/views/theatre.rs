//! Showing Views: the browser, the host behind it, and one trial after another.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use casement_apps::DomainList;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Options, Result, Unfinished,
    browser::Browser,
    csp,
    plan::Arguments,
    relay::Relay,
    rig::{OpenCall, PLUGIN, Rig},
    target::Target,
    templates::Templates,
};

pub const WIDE: u32 = 780;
pub const NARROW: u32 = 380;

pub struct Theatre {
    pub browser: Browser,
    pub rig: Rig,
    /// For the browser to start, and for a View to answer at all.
    patience: Duration,
    trials: AtomicUsize,
}

/// How a View is shown.
pub struct Setting {
    pub label: String,
    pub dark: bool,
    pub width: u32,
    pub plugin: &'static str,
    /// If set, the only answers to the View's own calls.
    pub replies: Option<HashMap<String, Value>>,
}

impl Setting {
    pub fn new(label: &str) -> Self {
        Self { label: label.into(), dark: false, width: NARROW, plugin: PLUGIN, replies: None }
    }
}

pub struct Trial<'a> {
    pub theatre: &'a Theatre,
    pub name: String,
    pub label: String,
    pub call: OpenCall,
    setting: Value,
}

/// What `trial.js` saw.
#[derive(Deserialize)]
pub struct Seen {
    pub connected: bool,
    /// It sent `ui/initialize`, and nothing more.
    pub greeted: bool,
    /// The host gave up on it.
    pub failure: Option<Failure>,
    /// It asked to be closed.
    pub closed: bool,
    pub shows: Shows,
    pub text: String,
    #[serde(default)]
    pub traces: Traces,
    pub heights: Vec<f64>,
    pub steady: bool,
    pub mirrors: bool,
    pub calls: Vec<Call>,
    pub blocked: Vec<Blocked>,
    /// Uncaught since the trial was last observed.
    #[serde(skip)]
    pub errors: Vec<String>,
}

#[derive(Deserialize)]
pub struct Failure {
    stage: String,
    pub message: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Shows {
    Nothing,
    /// Text alone, which may be the colour of its background.
    Text,
    Graphics,
}

#[derive(Default, Deserialize)]
pub struct Traces {
    /// The numbers of the probes that became elements.
    pub parsed: Vec<String>,
    /// Those whose handler ran.
    pub ran: Vec<String>,
    /// The start of the first code that it tried to evaluate under the strict policy.
    pub evaluated: String,
}

#[derive(Deserialize)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
}

#[derive(Deserialize)]
pub struct Blocked {
    pub directive: String,
    pub url: String,
}

#[derive(Deserialize)]
pub struct Picture {
    pub url: String,
    /// The View's frame is all of one colour.
    pub uniform: bool,
}

/// What a trial waits for. See `settle` in `trial.js`.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    pub ended: bool,
    pub must_show: bool,
    pub horizon_ms: u32,
    pub rest_ms: u32,
}

impl Wait {
    /// Long enough for what a View does by itself soon after it opens.
    pub const THOROUGH: Self = Self { ended: true, must_show: true, horizon_ms: 3000, rest_ms: 5000 };
    pub const BRIEF: Self = Self { ended: true, must_show: false, horizon_ms: 300, rest_ms: 200 };
}

impl Theatre {
    pub async fn open(program: &Path, target: &Target, templates: &Templates, options: &Options) -> Result<Self> {
        let grants: Vec<_> = templates.values().map(csp::grant).collect();
        let sources = grants.iter().flat_map(|grant| DomainList::ALL.into_iter().flat_map(|list| grant.sources(list)));
        let hosts: BTreeSet<_> = sources.map(csp::host_of).collect();
        let rig = Rig::start(Relay::new(target, templates, &options.plan)).await?;
        let patience = (options.timeout * 2).max(Duration::from_secs(30));
        Ok(Self { browser: Browser::start(program, &hosts)?, rig, patience, trials: AtomicUsize::new(0) })
    }

    /// Waits for the browser, and returns its name and version.
    pub async fn raise_curtain(&mut self) -> Result<String> {
        self.browser.open(&self.rig.stage_url, self.patience).await
    }

    pub async fn close(theatre: &mut Option<Self>) {
        if let Some(theatre) = theatre {
            tokio::join!(theatre.browser.stop(), theatre.rig.stop());
        }
        *theatre = None;
    }

    /// Makes the call that opens a View. Nothing is shown yet.
    pub async fn prepare(&self, call: (&str, &Arguments), setting: Setting) -> Result<Trial<'_>> {
        let name = format!("trial-{}", self.trials.fetch_add(1, Ordering::Relaxed));
        let call = self.rig.call(&name, setting.plugin, call, setting.replies).await?;
        let theme = if setting.dark { "dark" } else { "light" };
        let page_setting = json!({
            "name": name,
            "width": setting.width,
            "withheld": self.rig.relay.withheld(&name),
            "frozenMs": self.patience.as_millis() as u64,
            // With `hosted`, no approval prompt pushes other Views out of the viewport.
            "attributes": {
                "server": self.rig.origin, "token": call.token, "thread-id": call.thread_id,
                "theme": theme, "lang": "en", "hosted": "",
            },
        });
        Ok(Trial { theatre: self, name, label: setting.label, call, setting: page_setting })
    }

    /// A picture of each View on the stage, by the name of its trial.
    pub async fn pictures(&self) -> Result<HashMap<String, Picture>> {
        self.browser.stage("pictures", json!([self.browser.screenshot().await?])).await
    }

    pub async fn clear(&self) -> Result<()> {
        self.browser.stage("clear", json!([])).await
    }
}

impl Trial<'_> {
    /// Puts the View on the stage, and waits for its handshake and then for `wait`.
    pub async fn show(&self, wait: Wait) -> Result<Seen> {
        self.theatre.browser.stage::<()>("open", json!([self.setting])).await?;
        self.settle(wait).await
    }

    pub async fn settle(&self, wait: Wait) -> Result<Seen> {
        self.act::<()>("settle", json!([wait])).await?;
        self.observe().await
    }

    pub async fn observe(&self) -> Result<Seen> {
        let seen: Seen = self.act("observe", json!([])).await?;
        match &seen.failure {
            // The View's own code has not run yet.
            Some(Failure { stage, message }) if ["read", "proxy", "load"].contains(&stage.as_str()) => {
                Err(Unfinished::Because(format!("The gate's own host could not load a View: {message}")))
            }
            _ => Ok(Seen { errors: self.theatre.browser.devtools.take_errors(&self.name), ..seen }),
        }
    }

    /// Calls a method of `trial.js`.
    pub async fn act<T: DeserializeOwned>(&self, method: &str, arguments: Value) -> Result<T> {
        self.theatre.browser.stage("act", json!([self.name, method, arguments])).await
    }
}
