//! Users, and what they can do.

use futures::{FutureExt, future::BoxFuture};
use reqwest::{Method, RequestBuilder};
use tokio::{sync::watch, task::JoinHandle};

use super::*;

/// A request with no token.
pub fn request(method: Method, url: String) -> RequestBuilder {
    #[expect(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Reading the system's certificates for each request is slow, and nothing here uses TLS.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
    client.build().unwrap().request(method, url)
}

/// An action that has been sent. Awaiting it gives its reply, and fails the test if it was refused.
#[must_use]
pub struct Action(JoinHandle<reqwest::Result<Result<Value, Refusal>>>);

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    pub message: String,
}

impl Action {
    pub fn send(request: RequestBuilder) -> Self {
        Self(tokio::spawn(async {
            let response = request.send().await?;
            let (status, body) = (response.status().as_u16(), response.json::<Value>().await?);
            let field = |name| text(&body["Error"][name]).into();
            Ok(if status == 200 {
                Ok(body)
            } else {
                Err(Refusal { status, code: field("Code"), message: field("Message") })
            })
        }))
    }

    pub async fn outcome(self) -> Result<Value, Refusal> {
        self.0.await.unwrap().expect("Casement answers")
    }

    pub async fn refusal(self) -> Refusal {
        self.outcome().await.expect_err("the action is refused")
    }

    /// Checks that it is refused with this code, in a message that holds these words.
    pub async fn refused(self, code: &str, words: &str) {
        let refusal = self.refusal().await;
        assert!(refusal.code == code && refusal.message.contains(words), "expected {code} {words:?}: {refusal:?}");
    }

    /// Checks that the server went away without answering.
    pub async fn unanswered(self) {
        self.0.await.unwrap().expect_err("there is no answer");
    }
}

impl IntoFuture for Action {
    type Output = Value;
    type IntoFuture = BoxFuture<'static, Value>;

    fn into_future(self) -> Self::IntoFuture {
        self.outcome().map(|outcome| outcome.expect("the action succeeds")).boxed()
    }
}

#[derive(Clone)]
pub struct User {
    url: watch::Receiver<String>,
    pub token: String,
}

#[derive(Clone)]
pub struct Chat {
    pub user: User,
    pub id: String,
}

/// A View of the plugin `app`.
#[derive(Clone)]
pub struct View {
    pub user: User,
    pub thread_id: String,
}

impl User {
    pub(super) fn new(url: watch::Receiver<String>, token: &str) -> Self {
        Self { url, token: token.into() }
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        request(Method::POST, format!("{}{path}", *self.url.borrow())).bearer_auth(&self.token)
    }

    pub fn call(&self, action: &str, fields: Value) -> Action {
        Action::send(self.post(&format!("/api/{action}")).json(&fields))
    }

    pub async fn chat(&self) -> Chat {
        Chat {
            user: self.clone(),
            id: text(&self.call("CreateConversation", json!({})).await["ConversationId"]).into(),
        }
    }

    /// The approvals that this user may decide.
    pub async fn approvals(&self) -> Vec<Value> {
        list(&self.call("DescribeApprovalList", json!({})).await["ApprovalList"]).to_vec()
    }

    pub async fn next_approval(&self) -> Value {
        eventually(async || self.approvals().await.into_iter().next()).await
    }

    /// The oldest question that a call is asking this user, once there is one.
    pub async fn next_input(&self) -> Value {
        eventually(async || self.call("DescribeInputList", json!({})).await["InputList"].get(0).cloned()).await
    }

    /// A line for each plugin that wants this user's account: `app oauth false`.
    pub async fn connections(&self) -> Vec<String> {
        lines(list(&self.call("DescribeConnectionList", json!({})).await["ConnectionList"]), "PluginId Kind Connected")
    }

    /// The names of the tools that this user's model may see.
    pub async fn tools(&self) -> Vec<String> {
        lines(list(&self.call("DescribeToolList", json!({})).await["ToolList"]), "ToolName")
    }

    /// `decision` is `approve`, `deny` or `always`.
    pub fn decide(&self, approval: &Value, decision: &str) -> Action {
        let (always, decision) = (decision == "always", decision.replace("always", "approve"));
        self.call(
            "ResolveApproval",
            json!({"ApprovalId": approval["ApprovalId"], "Decision": decision, "Always": always}),
        )
    }
}

impl Chat {
    pub fn act(&self, action: &str, fields: Value) -> Action {
        self.user.call(action, with(json!({"ConversationId": self.id}), fields))
    }

    /// Posts to the chat route.
    pub async fn stream(&self, fields: Value) -> Events {
        Events::open(self.user.post("/adp/v2/chat").json(&with(json!({"ConversationId": self.id}), fields))).await
    }

    pub async fn say(&self, text: &str) -> Events {
        self.stream(with(question(text), json!({"Incremental": true}))).await
    }

    /// Runs a whole turn, and returns the assistant's record.
    pub async fn turn(&self, text: &str) -> Value {
        self.say(text).await.response().await
    }

    pub async fn resume(&self, after_seq: i64) -> Events {
        self.stream(json!({"AfterSeq": after_seq, "Incremental": true})).await
    }

    pub fn run(&self, tool: &str, arguments: Value) -> Action {
        self.act("RunTool", json!({"PluginId": "app", "ToolName": tool, "Arguments": arguments.to_string()}))
    }

    /// Opens `show`, and waits for its template as a page does.
    pub async fn open_view(&self) -> View {
        let view = self.view(&self.run("show", json!({})).await["McpApp"]);
        view.act("DescribeView", json!({})).await;
        view
    }

    pub fn view(&self, mcp_app: &Value) -> View {
        View { user: self.user.clone(), thread_id: text(&mcp_app["ThreadId"]).into() }
    }

    pub async fn messages(&self) -> Vec<Value> {
        list(&self.act("DescribeConversationMessageList", json!({"Limit": 50})).await["MessageList"]).to_vec()
    }
}

impl View {
    pub fn act(&self, action: &str, fields: Value) -> Action {
        self.user.call(action, with(json!({"ThreadId": self.thread_id, "PluginId": "app"}), fields))
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Action {
        self.act("CallMCPTool", json!({"ToolName": tool, "Arguments": arguments.to_string()}))
    }

    pub fn read(&self, uri: &str) -> Action {
        self.act("ReadMCPResource", json!({"Uri": uri}))
    }

    pub fn tell_model(&self, text: &str) -> Action {
        let context = json!({"content": [{"type": "text", "text": text}]});
        self.act("UpdateModelContext", json!({"Context": context.to_string()}))
    }
}

/// The fields of a chat request that asks this.
pub fn question(text: &str) -> Value {
    json!({"RequestId": "request-1", "Contents": [{"Type": "text", "Text": text}]})
}
