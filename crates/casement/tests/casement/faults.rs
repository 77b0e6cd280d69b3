//! Plugins, models and clients that hang, die or never stop, under a memory cap.

use std::{cell::RefCell, collections::BTreeMap};

use casement_testkit::{mcp, model::Step};
use futures::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const LIMITS: &str = "[limits]\ntool_call_seconds = 3\nresult_bytes = 1_000_000";
const ROUNDS: usize = 24;

#[tokio::test]
async fn a_plugin_on_stdio_that_misbehaves_loses_nothing_and_comes_back() {
    let fixture = Folder::new();
    fixture.write("spec", plugin_spec(&faulty_tools()).to_string());
    let toml = format!("{LIMITS}\n[plugins.local]\n{}", fixture.stdio_plugin());
    let app = Setup { toml, ..Setup::capped() }.start().await;
    let received = || mcp::logged(&fixture.path("log"), "tools/call");
    let mut ledger = Ledger::new(&app, "local").await;
    ledger.suffer("hang", "limits.tool_call_seconds").await;
    ledger.suffer("die", "was not sent again").await;
    // A slow machine runs out of time before it has skipped enough.
    ledger.suffer("endless", "`limits.").await;

    let pid = received().last().unwrap()["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::STOP).unwrap();
    // A call runs out of time, or is still open when an earlier one's timeout has the process restarted.
    ledger.suffer("echo", "Plugin \"local\"").await;
    app.folder.logged("no answer to anything").await;
    ledger.balance(received()).await;
}

#[tokio::test]
async fn a_plugin_over_http_that_misbehaves_loses_nothing_and_comes_back() {
    let trial = async |sse: bool| {
        let spec = json!({"sse": sse});
        let mut app = Setup { toml: LIMITS.into(), tools: faulty_tools(), spec, ..Setup::capped() }.start().await;
        let mut ledger = Ledger::new(&app, "app").await;
        ledger.suffer("hang", "limits.tool_call_seconds").await;
        ledger.suffer("die", "was not sent again").await;
        ledger.suffer("endless", "limits.result_bytes").await;
        ledger.suffer("chatter", if sse { "limits.tool_call_seconds" } else { "limits.result_bytes" }).await;

        let (address, mut received) = (app.plugin.address(), app.plugin.requests("tools/call"));
        std::mem::replace(&mut app.plugin, mcp::Fixture::http(json!({})).await).stop().await;
        ledger.call("echo").await.unwrap_err();
        app.plugin = mcp::Fixture::http_at(address, plugin_spec(&[])).await;
        ledger.recover().await;
        received.extend(app.plugin.requests("tools/call"));
        ledger.balance(received).await;
    };
    tokio::join!(trial(false), trial(true));
}

fn faulty_tools() -> Vec<Value> {
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/resources/list_changed", "params": "x".repeat(999)});
    vec![
        tool("die", json!({"exit": 1})),
        tool("endless", json!({"endless": "x".repeat(60_000)})),
        tool("chatter", json!({"endless": format!("data: {notice}\n\n")})),
    ]
}

/// Numbered calls to one plugin, and how each was answered.
struct Ledger {
    chat: Chat,
    admin: User,
    plugin: &'static str,
    acknowledged: RefCell<Vec<bool>>,
}

impl Ledger {
    async fn new(app: &TestApp, plugin: &'static str) -> Self {
        app.plugin_ready(plugin).await;
        let ledger = Self { chat: app.chat().await, admin: app.admin(), plugin, acknowledged: Default::default() };
        ledger.recover().await;
        ledger
    }

    async fn call(&self, tool: &str) -> Result<Value, Refusal> {
        let n = {
            let mut all = self.acknowledged.borrow_mut();
            all.push(false);
            all.len() - 1
        };
        let fields = json!({"PluginId": self.plugin, "ToolName": tool, "Arguments": json!({"n": n}).to_string()});
        self.chat.act("RunTool", fields).outcome().await.inspect(|_| self.acknowledged.borrow_mut()[n] = true)
    }

    /// Calls a tool that fails in these words, among calls that may or may not be caught up in it.
    async fn suffer(&mut self, tool: &str, words: &str) {
        let mut outcomes = join_all(["echo", "echo", tool, "echo", "echo"].map(|tool| self.call(tool))).await;
        assert_contains(&outcomes.remove(2).unwrap_err().message, words);
        self.recover().await;
    }

    async fn recover(&self) {
        eventually(async || self.call("echo").await.ok()).await;
    }

    /// Holds what was acknowledged against what ran, what was audited and what is in the conversation.
    async fn balance(self, received: Vec<Value>) {
        let number = |arguments: &Value| arguments["n"].as_u64().unwrap() as usize;
        let mut ran = BTreeMap::new();
        for call in &received {
            let earlier = ran.insert(number(&call["params"]["arguments"]), call);
            assert_eq!(earlier, None, "a call ran twice");
        }
        let audit = self.admin.call("DescribeAuditList", json!({"Filter": {"Kind": "call"}, "Limit": 1000})).await;
        for (n, call) in &ran {
            let id = &call["params"]["_meta"]["casement/correlationId"];
            let row = list(&audit["AuditList"]).iter().find(|row| row["CorrelationId"] == *id).expect("it is audited");
            assert!(number(&parsed(&row["Arguments"])) == *n && row["Outcome"].is_string(), "{row}");
        }
        let (mut stored, mut page) = (vec![], json!({"HasMoreBefore": true}));
        while page["HasMoreBefore"] == true {
            let earlier = json!({"Limit": 50, "RecordId": page["FirstRecordId"]});
            page = self.chat.act("DescribeConversationMessageList", earlier).await;
            for message in list(&page["MessageList"]).iter().filter(|message| message["Status"] != "failed") {
                assert_eq!(message["Status"], "success");
                stored.push(number(&parsed(&message["Contents"][0]["Text"])));
            }
        }
        stored.sort();
        let sent = self.acknowledged.into_inner();
        let acknowledged: Vec<_> = (0..sent.len()).filter(|&n| sent[n]).collect();
        println!(
            "{} sent, {} ran, {} acknowledged, {} stored",
            sent.len(),
            ran.len(),
            acknowledged.len(),
            stored.len()
        );
        assert_eq!(stored, acknowledged);
        assert!(acknowledged.len() >= 5 && acknowledged.iter().all(|n| ran.contains_key(n)));
    }
}

#[tokio::test]
async fn a_model_that_misbehaves_ends_its_turn_and_no_call_runs_twice() {
    let toml = "[limits]\nmodel_idle_seconds = 2\nmodel_reply_bytes = 300_000".into();
    let app = Setup { toml, ..Setup::capped() }.start().await;
    let chat = app.chat().await;
    let words = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "again ".repeat(1000)}}]}));
    // Each attempt that dies has named a call in full, which must not run.
    let dying = || calls("echo", json!({"n": "never"})).step(Step::Reset);
    let faults = [
        (vec![says("Half").gate("never")], "limits.model_idle_seconds"),
        (vec![dying(), dying(), Script::raw(400, "No more")], "No more"),
        (vec![Script::new().step(Step::Endless(words))], "limits.model_reply_bytes"),
    ];
    let mut acknowledged = vec![];
    for (n, (rounds, words)) in faults.into_iter().enumerate() {
        app.script([calls("echo", json!({"n": n}))].into_iter().chain(rounds));
        let events = chat.say("Go").await.all().await;
        let response = &events.last().unwrap()["Response"];
        assert_contains(text(&response["ErrorInfo"]["Message"]), words);
        for event in &events {
            acknowledged.extend(event["RequestAck"]["Messages"].get(0).cloned());
            acknowledged.extend((event["Type"] == "message.done").then(|| event["Message"].clone()));
        }
    }
    let mut stored = chat.messages().await;
    println!("{} messages acknowledged, {} stored", acknowledged.len(), stored.len());
    for messages in [&mut stored, &mut acknowledged] {
        messages.sort_by_key(|message| message["MessageId"].to_string());
    }
    assert_eq!(gist(&stored), gist(&acknowledged));
    assert_eq!(lines(&app.plugin.requests("tools/call"), "params/arguments/n"), ["0", "1", "2"]);
    assert_eq!(lines(&app.audit("call").await, "Outcome"), ["ok"; 3]);
    app.script([says("Back")]);
    assert_eq!(gist(list(&chat.turn("And now?").await["Messages"])), ["reply success Back"]);
}

#[tokio::test]
async fn a_model_whose_event_or_error_never_ends_fails_only_its_turn() {
    for provider in ["openai", "ollama"] {
        let app = Setup { provider, ..Setup::capped() }.start().await;
        let chat = app.chat().await;
        let endless = || Step::Endless("x".repeat(60_000));
        let faults = [(says("Half"), "limits.model_reply_bytes"), (Script::raw(400, "No: "), "HTTP 400: No: xxx")];
        for (opening, words) in faults {
            app.script([opening.step(endless()), says("Back")]);
            let events = chat.say("Go").await.all().await;
            assert_contains(text(&events.last().unwrap()["Response"]["ErrorInfo"]["Message"]), words);
            assert_eq!(gist(list(&chat.turn("And now?").await["Messages"])), ["reply success Back"]);
        }
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off_and_resumes_with_nothing_lost() {
    // Either limit alone must be enough. A client that polls leaves no connection to stall.
    for (limit, polls) in [("backlog_bytes = 3_000_000", true), ("client_seconds = 2", false)] {
        let result = json!({"content": [{"type": "text", "text": "Ok"}], "_meta": {"padding": "x".repeat(MIB / 2)}});
        let tools = vec![view_tool("large", json!({"result": result}))];
        let app = Setup { toml: format!("limits.{limit}"), tools, ..Setup::capped() }.start().await;
        let chat = app.chat().await;
        let follow = json!({"ConversationId": chat.id, "AfterSeq": 0, "Incremental": true});
        let (mut socket, polling) = (Raw::socket(&app, &chat.user).await, Polling::signed_in(&app, &chat.user).await);
        socket.emit(1, "Subscribe", follow.clone()).await;
        socket.until("431[{}]").await;
        polling.post(format!("421{}", json!(["Subscribe", follow]))).await;
        polling.until("431[{}]").await;
        app.script((0..ROUNDS).map(|n| calls("large", json!({"n": n}))).chain([says("Done").gate("end")]));
        let ask = with(question("Go"), json!({"ConversationId": chat.id})).to_string();
        let mut stream = Raw::post(&app, "/adp/v2/chat", &chat.user.authorization(), Some(ask.len())).await;
        stream.send(ask).await;

        // The turn goes on without them.
        app.model.reached("end").await;
        let left = format!("casement_sockets {}\n", usize::from(!polls));
        eventually(async || app.metrics().await.contains(&left).then_some(())).await;
        if polls {
            eventually(async || polling.poll().await.is_none().then_some(())).await;
            assert_contains(&stream.until("[DONE]").await, "limits.backlog_bytes");
        } else {
            assert!(stream.rest().await.matches("event: message.done").count() < ROUNDS);
        }
        let heard = socket.rest().await;
        // A client that is sent the packet `41` does not come back by itself.
        assert!(heard.matches("[\"message.done\"").count() < ROUNDS && !heard.contains("\x0241"));

        app.model.release("end");
        let stored = eventually(async || Some(chat.messages().await).filter(|all| all.len() == ROUNDS + 2)).await;
        assert!(stored.iter().all(|message| message["Status"] == "success"));
        assert_eq!((app.called().len(), app.audit("call").await.len()), (ROUNDS, ROUNDS));
    }
}
