//! The crate against the scripted model. Every assertion is on what came back or on what the model received.

mod compatible;
mod conversations;
mod faults;
mod requests;
mod rounds;
mod schemas;
mod tool_lists;

use std::time::Duration;

use casement_model::{Delta, Entry, Error, Model, ModelConfig, Prompt, Reply, ToolSpec};
use casement_testkit::model::{Received, Script, ScriptedModel};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// One for each wire format.
const WIRES: [&str; 4] = ["openai/gpt-5", "anthropic/claude-haiku-4-5", "gemini/gemini-3-pro", "ollama/qwen3"];
const KEY: &str = "sk-test-0123456789";

struct Rig {
    server: ScriptedModel,
    model: Model,
}

impl Rig {
    async fn new(label: &str) -> Self {
        Self::with(label, |_| {}).await
    }

    async fn with(label: &str, change: impl FnOnce(&mut ModelConfig)) -> Self {
        let server = ScriptedModel::start().await;
        let (provider, name) = label.split_once('/').unwrap();
        let mut config = ModelConfig {
            provider: provider.to_owned(),
            name: name.to_owned(),
            base_url: Some(format!("{}/v1", server.url())),
            api_key: Some(KEY.to_owned()),
            context_tokens: None,
            max_output_tokens: None,
            reasoning: None,
            idle_timeout: Duration::from_secs(60),
            reply_bytes: 20 << 20,
        };
        change(&mut config);
        Self { server, model: Model::new(config).unwrap().with_first_pause(Duration::from_millis(1)) }
    }

    /// Also checks what must hold in every round: the deltas since the last retry add up to the reply.
    async fn respond(&self, prompt: &Prompt) -> (Result<Reply, Error>, Vec<Delta>) {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let outcome = self.model.respond(prompt, &sender).await;
        let deltas: Vec<Delta> = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
        if let Ok(reply) = &outcome {
            let (mut text, mut started) = (String::new(), Vec::new());
            for delta in deltas.rsplit(|delta| matches!(delta, Delta::Retrying { .. })).next().unwrap() {
                match delta {
                    Delta::Text(piece) => text += piece,
                    Delta::CallStarted { id, name } => started.push((id, name)),
                    Delta::CallArguments { id, .. } => assert!(started.iter().any(|(started, _)| *started == id)),
                    _ => {}
                }
            }
            assert_eq!(text, reply.text);
            assert_eq!(started, reply.calls.iter().map(|call| (&call.id, &call.name)).collect::<Vec<_>>());
        }
        (outcome, deltas)
    }

    async fn play(&self, script: Script, prompt: &Prompt) -> Reply {
        self.server.push(script);
        self.respond(prompt).await.0.unwrap_or_else(|error| panic!("{}: {error}", self.model.label()))
    }

    /// What the model receives for a prompt, which it must not refuse.
    async fn sent(&self, prompt: &Prompt) -> Received {
        self.play(Script::new().text("Fine."), prompt).await;
        self.server.requests().pop().unwrap()
    }
}

fn tool(name: &str, schema: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: format!("Does {name}"), schema }
}

fn prompt(turns: Vec<Vec<Entry>>) -> Prompt {
    let tools = ["todo__add", "todo__show"].map(|name| tool(name, json!({ "type": "object" })));
    Prompt { system: "Be brief.".to_owned(), turns, tools: tools.into() }
}

fn user(text: &str) -> Entry {
    Entry::User(text.to_owned())
}

fn ask() -> Prompt {
    prompt(vec![vec![user("Hello")]])
}

fn result(call_id: &str, text: &str) -> Entry {
    Entry::ToolResult { call_id: call_id.to_owned(), text: text.to_owned() }
}

/// The question, `reply` as it comes back from storage, and a result for each of its calls.
fn after(reply: &Reply) -> Prompt {
    let stored = serde_json::from_str(&serde_json::to_string(reply).unwrap()).unwrap();
    let results = reply.calls.iter().enumerate().map(|(n, call)| result(&call.id, &format!("result {n}")));
    prompt(vec![[user("Hello"), Entry::Assistant(stored)].into_iter().chain(results).collect()])
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

fn reasoning(deltas: &[Delta]) -> String {
    deltas
        .iter()
        .filter_map(|delta| if let Delta::Reasoning(text) = delta { Some(text.as_str()) } else { None })
        .collect()
}

fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
