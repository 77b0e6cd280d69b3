//! Load that goes on through any fault, and notes what Casement acknowledged so that it can be looked for afterwards.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::StreamExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::*;

/// Model replies to keep queued: more than the load can use between two calls of [`Load::until_acknowledged`].
const SCRIPTS_AHEAD: usize = 2000;

pub struct Load {
    ledger: Arc<Ledger>,
    user: User,
    workers: JoinSet<()>,
    stop: CancellationToken,
    scripts: usize,
}

#[derive(Default)]
struct Ledger {
    /// Each call has its own number as its argument.
    numbers: AtomicUsize,
    acknowledged: Mutex<Acknowledged>,
    failures: AtomicUsize,
}

#[derive(Default)]
struct Acknowledged {
    /// Each conversation, with the status and text of its messages by id.
    conversations: HashMap<String, HashMap<String, String>>,
    /// Each View, with the last state that was saved.
    states: HashMap<String, u64>,
    calls: Vec<usize>,
    count: usize,
}

impl Load {
    /// Each user gets a worker for turns and one for Views. They must be one user, perhaps at several nodes.
    pub fn start(app: &TestApp, users: &[User]) -> Self {
        let (ledger, workers, stop) = Default::default();
        let mut load = Self { ledger, user: users[0].clone(), workers, stop, scripts: 0 };
        load.queue_scripts(app);
        for (user, takes_turns) in users.iter().flat_map(|user| [(user.clone(), true), (user.clone(), false)]) {
            let (ledger, stop) = (load.ledger.clone(), load.stop.clone());
            load.workers.spawn(async move {
                while !stop.is_cancelled() {
                    let work = if takes_turns { ledger.converse(&user).await } else { ledger.use_view(&user).await };
                    if work.is_none() {
                        ledger.failures.fetch_add(1, Relaxed);
                        tokio::time::sleep(Duration::from_millis(20)).await;
                    }
                }
            });
        }
        load
    }

    /// Waits until this many more things have been acknowledged.
    pub async fn until_acknowledged(&mut self, app: &TestApp, more: usize) {
        self.queue_scripts(app);
        let count = || self.ledger.acknowledged.lock().unwrap().count;
        let wanted = count() + more;
        eventually(async || (count() >= wanted).then_some(())).await
    }

    /// Waits until this many more requests have failed.
    pub async fn until_failed(&self, more: usize) {
        let wanted = self.ledger.failures.load(Relaxed) + more;
        eventually(async || (self.ledger.failures.load(Relaxed) >= wanted).then_some(())).await
    }

    /// Ends the load, and checks that nothing was lost, repeated, unaudited or left open.
    /// Returns how many records were interrupted.
    pub async fn settle(self, app: &TestApp, fault: &str) -> usize {
        self.stop.cancel();
        in_time(self.workers.join_all()).await;
        let acknowledged = std::mem::take(&mut *self.ledger.acknowledged.lock().unwrap());
        let (mut survived, mut interrupted) = (0, 0);
        for (id, messages) in &acknowledged.conversations {
            let chat = Chat { user: self.user.clone(), id: id.clone() };
            let history = eventually(async || {
                let history = chat.act("DescribeConversationMessageList", json!({"Limit": 50})).await;
                let statuses = lines(list(&history["RecordSummaryList"]), "Status");
                statuses.iter().all(|status| status != "processing").then_some(history)
            });
            let history = history.await;
            interrupted += list(&history["RecordSummaryList"]).iter().filter(|r| r["Status"] == "failed").count();
            let stored: HashMap<_, _> = list(&history["MessageList"]).iter().map(note).collect();
            survived += 1 + messages.iter().filter(|(id, gist)| stored.get(*id) == Some(gist)).count();
        }
        for (thread_id, saved) in &acknowledged.states {
            let view = self.user.call("DescribeView", json!({"ThreadId": thread_id})).await;
            // A later one may have been stored without its answer arriving.
            survived += usize::from(view["ViewState"].as_str().and_then(|state| state.parse().ok()) >= Some(*saved));
        }
        let received = app.plugin.requests("tools/call");
        let numbers: HashSet<_> = lines(&received, "params/arguments/n").into_iter().collect();
        survived += acknowledged.calls.iter().filter(|number| numbers.contains(&number.to_string())).count();

        let rows = app.folder.print(&["audit", "--json"]).await;
        let rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
        let audited: HashSet<_> = lines(&rows, "CorrelationId").into_iter().collect();
        let ids = lines(&received, "params/_meta/casement~1correlationId");
        let unaudited = ids.iter().filter(|id| id.is_empty() || !audited.contains(*id)).count();
        let (total, repeated) = (acknowledged.count, received.len() - numbers.len());
        println!(
            "{fault}: {total} acknowledged, {survived} survived; {} calls ran, {repeated} twice, {unaudited} unaudited; \
             {interrupted} records interrupted",
            received.len()
        );
        assert_eq!((survived, repeated, unaudited), (total, 0, 0));
        assert_contains(&app.folder.print(&["audit", "--verify"]).await, "intact");
        interrupted
    }

    fn queue_scripts(&mut self, app: &TestApp) {
        let used = app.model.requests().len();
        while self.scripts < used + SCRIPTS_AHEAD {
            let number = self.ledger.numbers.fetch_add(1, Relaxed);
            app.script([says("Let me ").text("look.").call("app__show", json!({"n": number})), says("Here it is.")]);
            self.scripts += 2;
        }
    }
}

impl Ledger {
    async fn converse(&self, user: &User) -> Option<()> {
        let id = self.new_conversation(user).await?;
        let fields = with(question("Show it"), json!({"ConversationId": id, "Incremental": true}));
        let mut body = user.post("/adp/v2/chat").json(&fields).send().await.ok()?.bytes_stream();
        let (mut unread, mut status) = (String::new(), Value::Null);
        while let Some(bytes) = body.next().await {
            unread += std::str::from_utf8(&bytes.ok()?).unwrap();
            while let Some(end) = unread.find('\n') {
                let line: String = unread.drain(..=end).collect();
                let event: Value = line.strip_prefix("data: ").and_then(|data| data.parse().ok()).unwrap_or_default();
                match event["Type"].as_str() {
                    Some("request_ack") => self.note_message(&id, &event["RequestAck"]["Messages"][0]),
                    Some("message.done") => self.note_message(&id, &event["Message"]),
                    Some("response.completed") => status = event["Response"]["Status"].clone(),
                    _ => {}
                }
            }
        }
        (status == "success").then_some(())
    }

    async fn use_view(&self, user: &User) -> Option<()> {
        let (id, number) = (self.new_conversation(user).await?, self.numbers.fetch_add(1, Relaxed));
        let call = |n: usize| json!({"PluginId": "app", "ToolName": "show", "Arguments": json!({"n": n}).to_string()});
        let ran = attempt(user, "RunTool", with(call(number), json!({"ConversationId": id}))).await?;
        let contents = json!([{}, {"Text": ran["Text"]}]);
        let message =
            json!({"MessageId": ran["MessageId"], "Type": "tool_call", "Status": "success", "Contents": contents});
        self.note_message(&id, &message);
        let view = json!({"ThreadId": ran["McpApp"]["ThreadId"]});
        for state in 0..3u64 {
            let number = self.numbers.fetch_add(1, Relaxed);
            attempt(user, "CallMCPTool", with(call(number), view.clone())).await?;
            self.note(|acknowledged| {
                acknowledged.calls.push(number);
                true
            });
            attempt(user, "SaveViewState", with(json!({"State": state.to_string()}), view.clone())).await?;
            self.note(|acknowledged| acknowledged.states.insert(text(&view["ThreadId"]).into(), state).is_none());
        }
        Some(())
    }

    async fn new_conversation(&self, user: &User) -> Option<String> {
        let id = text(&attempt(user, "CreateConversation", json!({})).await?["ConversationId"]).to_owned();
        self.note(|acknowledged| acknowledged.conversations.insert(id.clone(), HashMap::new()).is_none());
        Some(id)
    }

    fn note_message(&self, conversation: &str, message: &Value) {
        let (id, gist) = note(message);
        self.note(|acknowledged| acknowledged.conversations.get_mut(conversation).unwrap().insert(id, gist).is_none());
    }

    /// `change` returns whether it added something.
    fn note(&self, change: impl FnOnce(&mut Acknowledged) -> bool) {
        let mut acknowledged = self.acknowledged.lock().unwrap();
        acknowledged.count += usize::from(change(&mut acknowledged));
    }
}

fn note(message: &Value) -> (String, String) {
    (text(&message["MessageId"]).into(), gist(std::slice::from_ref(message)).concat())
}

async fn attempt(user: &User, action: &str, fields: Value) -> Option<Value> {
    let response = user.post(&format!("/api/{action}")).json(&fields).send().await.ok()?;
    response.error_for_status().ok()?.json().await.ok()
}
