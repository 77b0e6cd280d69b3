//! A running Casement with a scripted model and one plugin, `app`.

use casement_testkit::{mcp::Fixture, model::ScriptedModel};
use tokio::sync::watch;

use super::*;

pub const TEMPLATE: &str = "ui://app/view.html";
pub const NO_RATES: &str = "[limits]\ncalls_per_minute = 0\nview_calls_per_minute = 0";
pub const MEMORY_CAP: usize = 512 * MIB;

/// A tool that runs without approval, and answers with `reply`; see [`casement_testkit::mcp`].
pub fn tool(name: &str, reply: Value) -> Value {
    json!({"name": name, "annotations": {"readOnlyHint": true}, "reply": reply})
}

/// The same with a View.
pub fn view_tool(name: &str, reply: Value) -> Value {
    with(tool(name, reply), json!({"_meta": {"ui": {"resourceUri": TEMPLATE}}}))
}

/// The usual tools, with these added or put in their place. All but `hang` echo their arguments.
pub fn plugin_spec(tools: &[Value]) -> Value {
    let only_for = |name, who| with(tool(name, json!({})), json!({"_meta": {"ui": {"visibility": [who]}}}));
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let usual = [
        view_tool("show", json!({})),
        tool("echo", json!({})),
        view_tool("hang", json!({"hang": true})),
        with(view_tool("count", json!({})), json!({"inputSchema": schema})),
        only_for("app_only", "app"),
        only_for("model_only", "model"),
        json!({"name": "unlabelled"}),
        json!({"name": "destroy", "annotations": {"destructiveHint": true}}),
    ];
    let kept = usual.iter().filter(|usual| tools.iter().all(|tool| tool["name"] != usual["name"]));
    json!({
        "tools": kept.chain(tools).collect::<Vec<_>>(),
        "resources": [{"uri": TEMPLATE, "text": "<p>First</p>"}, {"uri": "app://notes", "text": "Notes"}],
        "cache": {"ttlMs": 0},
    })
}

pub struct Setup {
    /// The start of casement.toml. It may hold tables, except `[model]` and `[plugins.app]`.
    pub toml: String,
    /// More keys for `[plugins.app]`.
    pub plugin_toml: &'static str,
    /// More keys for `[model]`.
    pub model_toml: &'static str,
    pub provider: &'static str,
    pub model: &'static str,
    /// For [`plugin_spec`].
    pub tools: Vec<Value>,
    /// Members that replace those of the plugin's spec.
    pub spec: Value,
    /// What the shell's `ulimit` is told before the server starts.
    pub ulimit: &'static str,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            toml: "".into(),
            plugin_toml: "",
            model_toml: "",
            provider: "openai",
            model: "test",
            tools: vec![],
            spec: json!({}),
            ulimit: "",
        }
    }
}

pub struct TestApp {
    pub server: Server,
    pub model: ScriptedModel,
    pub plugin: Fixture,
    pub folder: Folder,
    /// Lets users find the server after a restart.
    url: watch::Sender<String>,
}

impl Setup {
    /// The server is refused memory past [`MEMORY_CAP`], which ends it.
    pub fn capped() -> Self {
        Self { ulimit: "-d 524288", ..Self::default() }
    }

    pub async fn start(self) -> TestApp {
        let Self { toml, plugin_toml, model_toml, provider, model: name, tools, spec, ulimit } = self;
        let (model, plugin) = (ScriptedModel::start().await, Fixture::http(with(plugin_spec(&tools), spec)).await);
        let mut folder = Folder::with_config(format!(
            "{toml}\n[model]\nprovider = '{provider}'\nname = '{name}'\nbase_url = '{}'\n{model_toml}\n\
             [plugins.app]\nurl = '{}'\n{plugin_toml}",
            model.url(),
            plugin.url()
        ));
        folder.ulimit = ulimit;
        let server = folder.serve(&[]).await;
        let app = TestApp { url: watch::Sender::new(server.url.clone()), server, model, plugin, folder };
        app.plugin_ready("app").await;
        app
    }
}

impl TestApp {
    pub async fn start() -> Self {
        Setup::default().start().await
    }

    pub async fn with_toml(toml: impl Into<String>) -> Self {
        Setup { toml: toml.into(), ..Default::default() }.start().await
    }

    pub async fn with_tools(tools: impl Into<Vec<Value>>) -> Self {
        Setup { tools: tools.into(), ..Default::default() }.start().await
    }

    /// Casement waits only a few seconds for a plugin, which a busy machine may not manage.
    pub async fn plugin_ready(&self, id: &str) {
        self.plugin_ready_at(&self.server, id).await
    }

    pub async fn plugin_ready_at(&self, node: &Server, id: &str) {
        let admin = self.admin().at(node);
        let describe = async || admin.call("DescribePlugin", json!({"PluginId": id})).await;
        let is_ready = async || describe().await["Plugin"]["Health"]["State"] == "ready";
        let wants_account = async || !admin.connections().await.is_empty();
        eventually(async || (is_ready().await || wants_account().await).then_some(())).await
    }

    /// Puts a tool with this description in the place of the one of its name, and waits until Casement has seen it.
    pub async fn redefine_tool(&self, name: &str, description: &str) {
        self.plugin.set(plugin_spec(&[json!({"name": name, "description": description})]));
        let listed = async || self.admin().call("DescribeToolList", json!({})).await.to_string();
        eventually(async || listed().await.contains(description).then_some(())).await
    }

    pub async fn restart(&mut self) {
        self.server.stop().await;
        self.start_again().await;
    }

    pub async fn crash_and_restart(&mut self) {
        self.server.kill().await;
        self.start_again().await;
    }

    pub async fn start_again(&mut self) {
        self.start_again_with(&[]).await
    }

    pub async fn start_again_with(&mut self, flags: &[&str]) {
        self.server = self.folder.serve(flags).await;
        self.url.send_replace(self.server.url.clone());
        self.plugin_ready("app").await;
    }

    pub async fn user(&self, id: &str) -> User {
        self.user_with(id, &[]).await
    }

    /// `flags` are those of `casement token`.
    pub async fn user_with(&self, id: &str, flags: &[&str]) -> User {
        self.bearer(self.folder.print(&[&["token", "--user", id], flags].concat()).await.trim())
    }

    pub fn admin(&self) -> User {
        self.bearer(&self.server.admin_token)
    }

    pub fn bearer(&self, token: &str) -> User {
        User::new(self.url.subscribe(), token)
    }

    /// A new conversation of the user `ada`.
    pub async fn chat(&self) -> Chat {
        self.user("ada").await.chat().await
    }

    /// Queues the model's replies, one for each round.
    pub fn script(&self, rounds: impl IntoIterator<Item = Script>) {
        rounds.into_iter().for_each(|round| self.model.push(round));
    }

    /// The last request to the model, a line for each message: `user: Hi`, `assistant: [app__echo]`, `tool: {}`.
    pub fn told(&self) -> Vec<String> {
        let request = self.model.requests().pop().expect("the model has been asked");
        assert_eq!(request.refused, None);
        let line = |message: &casement_testkit::model::Message| {
            let calls: String = message.calls.iter().map(|call| format!("[{}]", call.name)).collect();
            format!("{}: {}{calls}", message.role, message.text)
        };
        request.messages.iter().map(line).collect()
    }

    /// The name of each tool that the plugin has been called for.
    pub fn called(&self) -> Vec<String> {
        lines(&self.plugin.requests("tools/call"), "params/name")
    }

    pub async fn until_called(&self, name: &str, times: usize) {
        eventually(async || (self.called().iter().filter(|n| *n == name).count() >= times).then_some(())).await
    }

    pub async fn metrics(&self) -> String {
        let request = request(reqwest::Method::GET, format!("{}/metrics", self.server.url));
        request.bearer_auth(&self.server.admin_token).send().await.unwrap().text().await.unwrap()
    }

    /// The audit rows of one kind, oldest first.
    pub async fn audit(&self, kind: &str) -> Vec<Value> {
        let reply = self.admin().call("DescribeAuditList", json!({"Filter": {"Kind": kind}, "Limit": 1000})).await;
        list(&reply["AuditList"]).iter().rev().cloned().collect()
    }
}

/// A round in which the model only says this.
pub fn says(text: &str) -> Script {
    Script::new().text(text)
}

/// A round in which the model calls a tool of `app`.
pub fn calls(tool: &str, arguments: Value) -> Script {
    Script::new().call(&format!("app__{tool}"), arguments)
}
