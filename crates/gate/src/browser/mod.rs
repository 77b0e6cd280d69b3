//! One Chrome with one page, the stage.

mod devtools;
mod process;

use std::{collections::BTreeSet, path::Path, sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::{devtools::DevTools, process::Process};
pub use self::{devtools::Request, process::find};
use crate::{Result, Unfinished};

/// The keys that a plan may press, with their key codes.
pub const KEYS: [(&str, u8); 10] = [
    ("Enter", 13),
    ("Tab", 9),
    ("Escape", 27),
    ("Space", 32),
    ("Backspace", 8),
    ("Delete", 46),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
];

/// Room for two rows of Views.
const VIEWPORT: (u32, u32) = (1200, 1460);
/// The stage ends every wait by itself. This is for a browser that has stopped working.
const STUCK: Duration = Duration::from_secs(300);

pub struct Browser {
    pub devtools: Arc<DevTools>,
    process: Process,
    page: String,
}

impl Browser {
    /// Returns at once. `hosts` are the only names beyond loopback that it can reach.
    pub fn start(program: &Path, hosts: &BTreeSet<String>) -> Result<Self> {
        let (process, input, output) = Process::start(program, hosts)?;
        Ok(Self { devtools: DevTools::connect(input, output), process, page: String::new() })
    }

    /// Opens the stage, and returns the browser's name and version.
    pub async fn open(&mut self, url: &str, patience: Duration) -> Result<String> {
        let why = match tokio::time::timeout(patience, self.load(url)).await {
            Ok(Ok(version)) => return Ok(version),
            Ok(Err(why)) => why,
            Err(_) => format!("it was not ready within {patience:?}"),
        };
        let printed = self.process.stop().await;
        let printed = if printed.is_empty() { printed } else { format!("\n| {printed}") };
        Err(Unfinished::Because(format!("The browser did not start: {why}. Choose another with `--browser`.{printed}")))
    }

    async fn load(&mut self, url: &str) -> Result<String, String> {
        let devtools = &self.devtools;
        let version = devtools.call("", "Browser.getVersion", json!({})).await?;
        let (width, height) = VIEWPORT;
        let window = json!({ "url": "about:blank", "newWindow": true, "width": width, "height": height + 200 });
        let target = devtools.call("", "Target.createTarget", window).await?;
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        let attached = devtools.call("", "Target.attachToTarget", attach).await?;
        self.page = attached["sessionId"].as_str().unwrap_or_default().into();
        devtools.attach_to_children(&self.page);
        devtools.call(&self.page, "Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        devtools.call(&self.page, "Page.navigate", json!({ "url": url })).await?;
        let ready = "import('/stage.js').then(() => customElements.whenDefined('casement-view')).then(() => true)";
        self.evaluate(ready).await?;
        Ok(version["product"].as_str().unwrap_or_default().replace('/', " "))
    }

    pub async fn stop(&mut self) {
        self.process.stop().await;
    }

    async fn command(&self, method: &str, params: Value) -> Result<Value, String> {
        let answer = tokio::time::timeout(STUCK, self.devtools.call(&self.page, method, params)).await;
        answer.unwrap_or_else(|_| Err("the browser stopped answering".into()))
    }

    async fn evaluate(&self, expression: &str) -> Result<Value, String> {
        let params = json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut outcome = self.command("Runtime.evaluate", params).await?;
        match outcome["exceptionDetails"]["exception"]["description"].as_str() {
            Some(thrown) => Err(thrown.lines().next().unwrap_or_default().trim_start_matches("Error: ").into()),
            None => Ok(outcome["result"]["value"].take()),
        }
    }

    /// Calls a function of `stage.js`.
    pub async fn stage<T: DeserializeOwned>(&self, function: &str, arguments: Value) -> Result<T> {
        let value = self.evaluate(&format!("stage.{function}(...{arguments})")).await.map_err(failed)?;
        serde_json::from_value(value).map_err(|error| failed(error.to_string()))
    }

    /// The page as a PNG in base64.
    pub async fn screenshot(&self) -> Result<Value> {
        let shot = self.command("Page.captureScreenshot", json!({ "optimizeForSpeed": true })).await;
        Ok(shot.map_err(failed)?["data"].take())
    }

    /// `kind` is `mouseMoved`, `mousePressed` or `mouseReleased`.
    pub async fn mouse(&self, kind: &str, (x, y): (f64, f64)) -> Result<()> {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
        self.command("Input.dispatchMouseEvent", event).await.map(drop).map_err(failed)
    }

    pub async fn insert(&self, text: &str) -> Result<()> {
        self.command("Input.insertText", json!({ "text": text })).await.map(drop).map_err(failed)
    }

    /// `name` is one of [`KEYS`].
    pub async fn press(&self, name: &str) -> Result<()> {
        let code = KEYS.iter().find(|(known, _)| *known == name).map(|(_, code)| code);
        let (key, text) = match name {
            "Enter" => (name, "\r"),
            "Space" => (" ", " "),
            _ => (name, ""),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "code": name, "text": text, "windowsVirtualKeyCode": code });
            self.command("Input.dispatchKeyEvent", event).await.map_err(failed)?;
        }
        Ok(())
    }
}

fn failed(why: String) -> Unfinished {
    Unfinished::Because(format!("A View could not be tried: {why}."))
}
