//! One plugin connected to one fixture, over any transport.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use casement_plugins::{
    Error, Identity, Limits, MemoryVault, Plugin, PluginSpec, Plugins, Services, State, Timing, Transport, Vault,
};
use casement_testkit::mcp::{self, Fixture};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MODERN: &str = "2026-07-28";
/// Longer than any test runs, so that nothing depends on the machine's speed.
pub const LONG: Duration = Duration::from_secs(600);
pub const PATIENT: Timing =
    Timing { wait: LONG, discover: LONG, connect: LONG, relist: LONG, set_aside: LONG, session_idle: LONG };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Over {
    Stdio,
    Json,
    Sse,
}

pub const EVERY_TRANSPORT: [Over; 3] = [Over::Stdio, Over::Json, Over::Sse];

pub struct Rig {
    pub plugins: Plugins,
    pub plugin: Arc<Plugin>,
    pub fixture: Option<Fixture>,
    pub vault: Arc<MemoryVault>,
    over: Over,
    folder: TempDir,
}

impl Rig {
    pub async fn new(over: Over, spec: Value) -> Self {
        Self::tuned(over, spec, |_, _, _| {}).await
    }

    pub async fn tuned(over: Over, spec: Value, tune: impl FnOnce(&mut PluginSpec, &mut Limits, &mut Timing)) -> Self {
        Self::identified(over, spec, Identity::default(), tune).await
    }

    pub async fn identified(
        over: Over,
        spec: Value,
        identity: Identity,
        tune: impl FnOnce(&mut PluginSpec, &mut Limits, &mut Timing),
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixture = if over == Over::Stdio { None } else { Some(Fixture::http(json!({})).await) };
        write(over, fixture.as_ref(), folder.path(), spec);
        let mut spec = plugin(fixture.as_ref().map_or_else(|| stdio_fixture(folder.path()), |f| http(&f.url())));
        let (mut limits, mut timing) = (Limits::default(), PATIENT);
        tune(&mut spec, &mut limits, &mut timing);
        let vault = Arc::new(MemoryVault::default());
        let builder = Plugins::builder().limits(limits).timing(timing).services(services(vault.clone()));
        let plugins = builder.plugin(spec, identity).start();
        Self { plugin: plugins.get("p").unwrap(), plugins, fixture, vault, over, folder }
    }

    pub fn set(&self, spec: Value) {
        write(self.over, self.fixture.as_ref(), self.folder.path(), spec);
    }

    pub fn http(&self) -> &Fixture {
        self.fixture.as_ref().unwrap()
    }

    pub fn requests(&self, method: &str) -> Vec<Value> {
        self.fixture
            .as_ref()
            .map_or_else(|| mcp::logged(&self.folder.path().join("log"), method), |f| f.requests(method))
    }

    pub async fn call(&self, tool: &str) -> Result<Arc<str>, Error> {
        self.plugin.call_tool("ann", tool, Default::default(), "call-1").await
    }

    pub async fn names(&self, user: &str) -> Vec<String> {
        self.plugin.tools(user).await.unwrap().iter().map(|tool| tool.name.clone()).collect()
    }

    pub async fn reaches(&self, state: State) {
        eventually(|| self.plugin.status().state == state).await;
    }
}

fn write(over: Over, fixture: Option<&Fixture>, folder: &Path, mut spec: Value) {
    spec["sse"] = (over == Over::Sse).into();
    match fixture {
        Some(fixture) => fixture.set(spec),
        None => {
            std::fs::write(folder.join("next"), spec.to_string()).unwrap();
            std::fs::rename(folder.join("next"), folder.join("spec")).unwrap();
        }
    }
}

/// Its assertions look like JWTs, name the user and plugin, and never repeat.
pub fn services(vault: Arc<dyn Vault>) -> Services {
    let count = AtomicU64::new(0);
    Services {
        vault,
        sign: Arc::new(move |user, plugin| format!("eyJ.{user}.{plugin}.{}", count.fetch_add(1, Ordering::Relaxed))),
        redirect_url: "http://localhost:7340/callback".parse().unwrap(),
        client_metadata_url: None,
    }
}

/// Calls the tool `whoami`.
pub async fn whoami(plugin: &Plugin, user: &str) -> Result<Value, Error> {
    Ok(structured(&plugin.call_tool(user, "whoami", Default::default(), "c").await?))
}

pub fn plugin(transport: Transport) -> PluginSpec {
    PluginSpec { id: "p".into(), transport, restart_on_change: false }
}

pub fn http(url: &str) -> Transport {
    Transport::parse(url).unwrap()
}

pub fn start(transport: Transport) -> (Plugins, Arc<Plugin>) {
    let plugins = Plugins::start_with(vec![plugin(transport)], Limits::default(), PATIENT);
    (plugins.clone(), plugins.get("p").unwrap())
}

pub fn set_header(spec: &mut PluginSpec, name: &str, value: &str) {
    let Transport::Http { headers, .. } = &mut spec.transport else { panic!("not HTTP") };
    headers.insert(name.into(), value.into());
}

pub fn structured(result: &str) -> Value {
    serde_json::from_str::<Value>(result).unwrap()["structuredContent"].take()
}

pub async fn eventually(mut holds: impl FnMut() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), polling).await.expect("it came true");
}

#[track_caller]
pub fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

/// The command that runs one test of this binary, which is how tests get a child process to play a part.
pub fn this_binary(test: &str) -> Vec<String> {
    let binary = std::env::current_exe().unwrap();
    [binary.to_str().unwrap(), "--exact", test, "--nocapture"].map(Into::into).into()
}

pub fn stdio_fixture(folder: &Path) -> Transport {
    let env = BTreeMap::from([("FIXTURE".into(), folder.to_str().unwrap().into())]);
    Transport::Stdio { command: this_binary("rig::this_binary_serves_the_fixture"), env, cwd: None }
}

#[tokio::test]
async fn this_binary_serves_the_fixture() {
    if let Some(folder) = std::env::var_os("FIXTURE").map(PathBuf::from) {
        mcp::run(&folder.join("spec"), None, Some(&folder.join("log"))).await;
        std::process::exit(0);
    }
    let rig = Rig::new(Over::Stdio, json!({ "tools": [{ "name": "echo" }] })).await;
    assert_eq!(rig.names("ann").await, ["echo"]);
    assert_ne!(rig.requests("tools/list")[0]["pid"], std::process::id());
}
