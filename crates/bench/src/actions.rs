//! Every action that the server documents, one request at a time.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use casement_testkit::{mcp::Fixture, model::Script};
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::timeout};

use crate::{
    client::{HTTP, Transport, User, text, with},
    node::{Database, NO_RATES, Node, TEMPLATE, app, plugin, tool},
    report::{Timings, row, table},
    turn::Turn,
};

const ROUNDS: usize = 21;
const USER: &str = "ada";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Http,
    Socket,
    Signed,
}

struct Stage {
    node: Node,
    user: User,
    admin: User,
    oauth: Fixture,
    _fixtures: [Fixture; 2],
    /// The calls and turns that wait for the action that is being timed.
    waiting: JoinSet<Result<()>>,
}

pub async fn run(binary: &Path) -> Result<()> {
    let mut stages = [Stage::start(binary, Database::Sqlite).await?, Stage::start(binary, Database::Postgres).await?];
    let document: Value = serde_json::from_str(&text(HTTP.get(format!("{}/openapi.json", stages[0].user.url))).await?)?;
    table("Actions", &["Action", "SQLite: HTTP", "Socket.IO", "TC3", "PostgreSQL: HTTP", "Socket.IO", "TC3"]);
    for (path, description) in document["paths"].as_object().context("the API has no paths")? {
        let Some(action) = path.strip_prefix("/api/") else { continue };
        let (description, mut cells) = (description.to_string(), vec![format!("`{action}`")]);
        for stage in &mut stages {
            for way in [Way::Http, Way::Socket, Way::Signed] {
                let timing = timeout(PATIENCE, stage.time(action, &description, way));
                cells.push(timing.await.with_context(|| action.to_owned())??.map_or("".into(), |all| all.to_string()));
            }
        }
        row(&cells);
    }
    Ok(())
}

impl Stage {
    async fn start(binary: &Path, database: Database) -> Result<Self> {
        let form = json!({ "message": "Sure?", "requestedSchema": { "type": "object", "properties": {} } });
        let tools = vec![json!({ "name": "unlabelled" }), tool("ask", json!({ "elicit": form }))];
        let fixture = Fixture::http(app(tools)).await;
        let keyed = Fixture::http(with(&app(vec![]), json!({ "apiKeys": { "key": USER } }))).await;
        let oauth = Fixture::http(with(&app(vec![]), json!({ "oauth": {} }))).await;
        let header = "headers = { X-Api-Key = '{{user.api_key}}' }\n";
        let tables = plugin("app", &fixture) + &plugin("oauth", &oauth) + &plugin("keyed", &keyed) + header + NO_RATES;
        let node = Node::start(binary, database, &tables).await?;
        let (user, admin) = (node.installation.user(USER).await?, node.installation.admin().await?);
        Ok(Self { node, user, admin, oauth, _fixtures: [fixture, keyed], waiting: JoinSet::new() })
    }

    /// `None` if the action, by its description, is not served in this way.
    async fn time(&mut self, action: &str, description: &str, way: Way) -> Result<Option<Timings>> {
        let is_for_admins = description.contains("Admins only");
        let is_served = match way {
            _ if action == "SignOut" => way == Way::Http,
            _ if description.contains("Only over Socket.IO") => way == Way::Socket,
            _ if description.contains("Only as a request signed") => way == Way::Signed,
            way => way != Way::Signed || !is_for_admins,
        };
        if !is_served {
            return Ok(None);
        }
        let user = if is_for_admins { &self.admin } else { &self.user };
        let mut transport = match way {
            Way::Http => user.http(),
            Way::Socket => user.socket().await?,
            Way::Signed => self.node.installation.backend(),
        };
        let (view, mut timings) = (self.user.open_view("app", "echo").await?, Timings::default());
        for _ in 0..ROUNDS {
            let own = self.prepare(action, &view, &mut transport).await.with_context(|| format!("before {action}"))?;
            let mut fields = with(&view, own);
            if way == Way::Signed {
                fields["UserId"] = USER.into();
            }
            timings.add(&self.node.process, transport.send(action, fields.to_string())).await?;
            while let Some(ended) = self.waiting.join_next().await {
                ended?.with_context(|| format!("after {action}"))?;
            }
        }
        Ok(Some(timings))
    }

    /// Brings about what an action needs. Returns its fields, beyond those that name the View and its conversation.
    async fn prepare(&mut self, action: &str, view: &Value, transport: &mut Transport) -> Result<Value> {
        let content = json!({ "content": [{ "type": "text", "text": "Two items" }] }).to_string();
        let offer =
            json!({ "Tools": json!([{ "name": "look", "annotations": { "readOnlyHint": true } }]).to_string() });
        let key = json!({ "PluginId": "keyed", "ApiKey": "key" });
        Ok(match action {
            "ModifyConversation" => json!({ "Title": "A title" }),
            "DeleteConversation" => self.user.open_view("app", "echo").await?,
            "Subscribe" => json!({ "AfterSeq": 0, "Incremental": true }),
            "RunTool" | "CallMCPTool" => json!({ "Arguments": r#"{"text": "Hello"}"# }),
            "ReadMCPResource" => json!({ "Uri": TEMPLATE }),
            "DescribeMCPList" => json!({ "Method": "tools/list" }),
            "SaveViewState" => json!({ "State": content }),
            "UpdateModelContext" => json!({ "Context": content }),
            "ReportViewEvent" => json!({ "Kind": "link", "Detail": "https://example.com/" }),
            "OfferViewTools" => offer,
            "CreateConnection" => key,
            "DeleteConnection" => self.user.call("CreateConnection", key.clone()).await.map(|_| key)?,
            "DescribeAuditSeries" => {
                json!({ "Since": jiff::Timestamp::now().as_millisecond() - 3_600_000, "StepMinutes": 1 })
            }
            "DescribeTemplateDiff" | "DecideTemplate" => {
                let list = self.admin.call("DescribeTemplateList", json!({})).await?;
                json!({ "Hash": list["TemplateList"][0]["Hash"], "Decision": "approve" })
            }
            "SignOut" => {
                *transport = self.node.installation.user("leaver").await?.http();
                json!({})
            }
            "FinishConnection" => {
                let begun = self.user.call("CreateConnection", json!({ "PluginId": "oauth" })).await?;
                let query = self.oauth.approve(begun["Url"].as_str().context("no sign-in page")?, USER);
                json!({ "PluginId": "oauth", "Query": query.map_err(anyhow::Error::msg)? })
            }
            "ResolveApproval" => {
                json!({ "ApprovalId": self.hold(view, "unlabelled", "Approval").await?, "Decision": "approve" })
            }
            "ResolveInput" => json!({ "InputId": self.hold(view, "ask", "Input").await?, "Decision": "decline" }),
            "DeleteGrant" => {
                let approval = self.hold(view, "unlabelled", "Approval").await?;
                let always = json!({ "ApprovalId": approval, "Decision": "approve", "Always": true });
                self.user.call("ResolveApproval", always).await?;
                self.waiting.join_next().await.context("the call is waiting")???;
                json!({ "ToolName": "unlabelled" })
            }
            "StopGeneration" => {
                self.node.model.push(Script::new().text("Well").gate("never"));
                let mut http = self.user.http();
                let mut turn = Turn::start(&mut http, &self.user.conversation().await?).await?;
                json!({ "RecordId": turn.until("text.delta", &mut String::new()).await?["RecordId"] })
            }
            "AnswerViewCall" => {
                transport.call("OfferViewTools", with(view, offer)).await?;
                let thread_id = view["ThreadId"].as_str().context("no View")?;
                let name = format!("app-view-{}__look", &thread_id[thread_id.len() - 6..]);
                self.node.model.push(Script::new().call(&name, json!({})));
                self.node.model.push(Script::new().text("Seen."));
                let (mut http, conversation) = (self.user.http(), view["ConversationId"].clone());
                self.waiting
                    .spawn(async move { Turn::start(&mut http, &conversation).await?.finish().await.map(drop) });
                let mut events = Turn::Socket(transport.as_socket().context("only a socket offers tools")?);
                json!({ "CallId": events.until("view.call", &mut String::new()).await?["CallId"], "Result": content })
            }
            _ => json!({}),
        })
    }

    /// Starts a call that waits for an `Approval` or an `Input`, and returns the id of that.
    async fn hold(&mut self, view: &Value, tool: &str, awaited: &str) -> Result<Value> {
        let (user, call) = (self.user.clone(), with(view, json!({ "ToolName": tool, "Origin": "model" })));
        self.waiting.spawn(async move { user.call("RunTool", call).await.map(drop) });
        loop {
            let reply = self.user.call(&format!("Describe{awaited}List"), json!({})).await?;
            if let Some(first) = reply[format!("{awaited}List")].get(0) {
                return Ok(first[format!("{awaited}Id")].clone());
            }
        }
    }
}
