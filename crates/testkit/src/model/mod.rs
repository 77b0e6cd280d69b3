//! A model that says what a test tells it to, on loopback, in four wire formats.
//!
//! It answers `…/chat/completions` (OpenAI), `…/messages` (Anthropic), `…/models/NAME:streamGenerateContent` (Gemini)
//! and `…/api/chat` (Ollama), so [`ScriptedModel::url`] is the `base_url` for every provider. Each request takes the
//! next queued [`Script`]. A request that the real service would refuse is refused in its words and takes none, as is
//! one that finds the queue empty.
//!
//! ```text
//! use casement_testkit::model::{Script, ScriptedModel};
//!
//! let model = ScriptedModel::start().await;
//! model.push(Script::new().text("Let me look.").call("todo__show_todos", serde_json::json!({})));
//! model.push(Script::new().text("You have ").gate("half").text("two."));
//! // Start a turn, then:
//! model.reached("half").await;
//! model.release("half");
//! assert_eq!(model.requests()[1].messages[2].role, "tool");
//! ```
//!
//! The `scripted-model` binary prints its URL on one line and serves until it is killed. It is driven over HTTP:
//!
//! | Request | Effect |
//! |---|---|
//! | `POST /script/replies` | Queues a JSON array of scripts |
//! | `GET /script/requests` | Every [`Received`] so far |
//! | `GET /script/gates/NAME` | Answers once a reply has reached the gate |
//! | `POST /script/gates/NAME` | Opens the gate, before or after it is reached |
//!
//! ```json
//! [
//!   {"steps": [{"reasoning": "Hm."}, {"text": "One moment."}, {"call": {"name": "todo__show_todos", "arguments": {}}}]},
//!   {"steps": [{"call": {"name": "todo__add_todo"}}, {"arguments": "{\"title\":"}, {"gate": "g"}, {"arguments": "\"Milk\"}"}]},
//!   {"steps": [{"text": "Half a re"}, {"delay": 50}, "cut"]},
//!   {"status": 429, "headers": {"retry-after": "0"}, "body": "{\"error\":{\"message\":\"Slow down\"}}"}
//! ]
//! ```

mod encode;
mod received;
mod rules;
mod script;
mod server;

use std::sync::Arc;

pub use encode::sign;
pub use received::{Message, Received, ReceivedCall, Wire};
pub use rules::Rules;
pub use script::{Script, Step};
use server::Shared;

/// A running server, which stops listening when this is dropped.
pub struct ScriptedModel {
    url: String,
    shared: Arc<Shared>,
    server: tokio::task::JoinHandle<()>,
}

impl ScriptedModel {
    /// Listens on a free loopback port.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}", listener.local_addr().expect("a bound listener"));
        let shared = Arc::new(Shared::default());
        Self { url, server: tokio::spawn(server::serve(listener, shared.clone())), shared }
    }

    /// `http://127.0.0.1:PORT`. Any path may be added, such as `/v1`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn push(&self, script: Script) {
        self.shared.send_modify(|state| state.scripts.push_back(script));
    }

    pub fn set_rules(&self, rules: Rules) {
        self.shared.send_modify(|state| state.rules = rules);
    }

    /// Every request so far, refused ones included.
    pub fn requests(&self) -> Vec<Received> {
        self.shared.borrow().requests.clone()
    }

    pub fn forget_requests(&self) {
        self.shared.send_modify(|state| state.requests.clear());
    }

    /// Waits until a reply has sent everything before the gate.
    pub async fn reached(&self, gate: &str) {
        server::wait(&self.shared, |state| state.reached.contains(gate)).await;
    }

    pub fn release(&self, gate: &str) {
        self.shared.send_modify(|state| state.released.extend([gate.to_owned()]));
    }

    /// Waits until a client has hung up in the middle of a reply.
    pub async fn abandoned(&self) {
        server::wait(&self.shared, |state| state.abandoned).await;
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}
