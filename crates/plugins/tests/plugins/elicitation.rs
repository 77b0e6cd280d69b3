use std::time::Duration;

use casement_plugins::{Answer, CallEvent, CallOptions, Elicitation, Error};
use futures::future::join_all;
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::rig::*;

const OLDER: &str = "2025-11-25";
const EVERY_WAY: [(Over, &str); 4] =
    [(Over::Stdio, OLDER), (Over::Sse, OLDER), (Over::Stdio, MODERN), (Over::Json, MODERN)];

fn server(revision: &str) -> Value {
    let fields = json!({ "name": { "type": "string" }, "age": { "type": "integer", "minimum": 0, "default": 30 } });
    let form = json!({ "message": "你是谁?", "requestedSchema": { "properties": fields, "required": ["name"] } });
    let page = |url| json!({ "mode": "url", "message": "Pay", "url": url, "elicitationId": "1" });
    let steps = json!([{ "progress": 1, "total": 2, "message": "Reading" }, { "progress": 2 }]);
    let sampling =
        json!({ "resultType": "input_required", "inputRequests": { "a": { "method": "sampling/createMessage" } } });
    let tools = json!([
        { "name": "form", "reply": { "elicit": form } },
        { "name": "page", "reply": { "elicit": page("https://example.com/pay") } },
        { "name": "script", "reply": { "elicit": page("javascript:alert(1)") } },
        { "name": "visit", "reply": { "visit": page("https://example.com/pay") } },
        { "name": "steps", "reply": { "progress": steps } },
        { "name": "hang", "reply": { "hang": true } },
        { "name": "sample", "reply": { "result": sampling } },
    ]);
    json!({ "revision": revision, "tools": tools })
}

struct Call {
    events: mpsc::Receiver<CallEvent>,
    task: JoinHandle<Result<Value, Error>>,
}

impl Call {
    fn new(rig: &Rig, user: &str, tool: &'static str) -> Self {
        let ((sender, events), plugin, user) = (mpsc::channel(8), rig.plugin.clone(), user.to_owned());
        let task = tokio::spawn(async move {
            let options = CallOptions { correlation_id: "c", events: Some(sender) };
            Ok(structured(&plugin.call_tool_with(&user, tool, Map::new(), options).await?))
        });
        Self { events, task }
    }

    async fn question(&mut self) -> (Elicitation, oneshot::Sender<Answer>) {
        let Some(CallEvent::Elicit { request, answer }) = self.events.recv().await else { panic!("no question came") };
        (request, answer)
    }

    async fn answered(mut self, answer: Answer) -> Result<Value, Error> {
        self.question().await.1.send(answer).unwrap();
        self.unasked().await
    }

    async fn unasked(mut self) -> Result<Value, Error> {
        assert!(self.events.recv().await.is_none());
        self.task.await.unwrap()
    }
}

fn accept(content: Value) -> Answer {
    Answer::Accept(serde_json::from_value(content).unwrap())
}

#[tokio::test]
async fn forms_and_pages_are_answered_in_both_eras() {
    for (over, revision) in EVERY_WAY {
        let rig = Rig::new(over, server(revision)).await;
        let filled = json!({ "action": "accept", "content": { "name": "安", "age": 30 } });
        for (tool, answer, sent) in [
            ("form", accept(json!({ "name": "安", "unasked": 1 })), filled),
            ("form", accept(json!({ "name": "Ann", "age": -1 })), json!({ "action": "cancel" })),
            ("form", Answer::Decline, json!({ "action": "decline" })),
            ("page", accept(json!({ "a": 1 })), json!({ "action": "accept" })),
        ] {
            assert_eq!(Call::new(&rig, "ann", tool).answered(answer).await.unwrap(), sent, "{over:?} {revision}");
        }
        let mut call = Call::new(&rig, "ann", "form");
        let (request, _) = call.question().await;
        assert!(matches!(&request, Elicitation::Form { message, .. } if message == "你是谁?"));
        assert_says(request.check(Map::new()).unwrap_err(), &["name", "required"]);
        assert_eq!(call.unasked().await.unwrap(), json!({ "action": "cancel" }), "a dropped question is cancelled");

        let refused = Call::new(&rig, "ann", "script").unasked().await;
        assert_says(refused.map_or_else(|error| error.to_string(), |sent| sent.to_string()), &["cannot be shown"]);
        match rig.call("form").await {
            Ok(result) => assert_eq!((revision, structured(&result)), (OLDER, json!({ "action": "decline" }))),
            Err(error) => assert!(revision == MODERN && matches!(error, Error::InputRequired { .. })),
        }
    }
}

#[tokio::test]
async fn concurrent_users_each_get_their_own_question() {
    for (over, revision) in &EVERY_WAY[1..] {
        let rig = Rig::new(*over, server(revision)).await;
        let mut calls: Vec<_> = (0..10).map(|n| Call::new(&rig, &format!("user-{n}"), "form")).collect();
        for (age, (_, answer)) in join_all(calls.iter_mut().map(Call::question)).await.into_iter().enumerate() {
            answer.send(accept(json!({ "name": "", "age": age }))).unwrap();
        }
        for (age, call) in calls.into_iter().enumerate() {
            assert_eq!(call.unasked().await.unwrap()["content"]["age"], age);
        }
    }
}

#[tokio::test]
async fn a_shared_process_may_not_ask_while_another_user_could_be_meant() {
    let rig = Rig::new(Over::Stdio, server(OLDER)).await;
    let plugin = rig.plugin.clone();
    let silent = tokio::spawn(async move { plugin.call_tool("bob", "hang", Map::new(), "c").await });
    eventually(|| rig.requests("tools/call").len() == 1).await;
    let declined = json!({ "action": "decline" });
    assert_eq!(Call::new(&rig, "ann", "form").unasked().await.unwrap(), declined);
    silent.abort();
    silent.await.unwrap_err();
    assert_eq!(Call::new(&rig, "ann", "form").unasked().await.unwrap(), declined, "the server may still work on it");
    assert_eq!(Call::new(&rig, "bob", "form").answered(Answer::Cancel).await.unwrap()["action"], "cancel");
}

#[tokio::test]
async fn the_clock_stops_while_a_person_answers() {
    let limit = LONG / 10;
    for revision in [OLDER, MODERN] {
        let rig = Rig::tuned(Over::Sse, server(revision), |_, limits, _| limits.call_timeout = limit).await;
        let pass = async |time: Duration| {
            tokio::time::pause();
            tokio::time::advance(time).await;
            tokio::time::resume();
        };
        let mut call = Call::new(&rig, "ann", "form");
        let (_, answer) = call.question().await;
        pass(limit * 2).await;
        answer.send(Answer::Decline).unwrap();
        assert_eq!(call.unasked().await.unwrap()["action"], "decline");

        let (calls, call) = (rig.requests("tools/call").len(), Call::new(&rig, "ann", "hang"));
        eventually(|| rig.requests("tools/call").len() > calls).await;
        pass(limit * 2).await;
        assert!(matches!(call.unasked().await, Err(Error::Timeout { .. })));
    }
}

#[tokio::test]
async fn a_question_closes_when_it_is_withdrawn_or_its_call_ends() {
    let rig = Rig::new(Over::Sse, server(OLDER)).await;
    let mut call = Call::new(&rig, "ann", "form");
    let (_, mut answer) = call.question().await;
    rig.http().withdraw_questions();
    answer.closed().await;
    for (over, revision) in EVERY_WAY {
        let rig = Rig::new(over, server(revision)).await;
        let mut call = Call::new(&rig, "ann", "form");
        let (_, mut answer) = call.question().await;
        assert!(!answer.is_closed());
        call.task.abort();
        answer.closed().await;
    }
}

#[tokio::test]
async fn a_call_refused_for_want_of_a_visit_is_repeated_after_it() {
    let rig = Rig::new(Over::Json, server(OLDER)).await;
    assert_eq!(Call::new(&rig, "ann", "visit").answered(accept(json!({}))).await.unwrap(), json!({}));
    let error = Call::new(&rig, "ann", "visit").answered(Answer::Decline).await.unwrap_err();
    assert!(matches!(error, Error::Rpc { code: -32042, .. }));
    assert_eq!(rig.requests("tools/call").len(), 3);
}

#[tokio::test]
async fn sampling_fails_the_call_without_troubling_the_person() {
    let rig = Rig::new(Over::Json, server(MODERN)).await;
    assert!(matches!(Call::new(&rig, "ann", "sample").unasked().await, Err(Error::InputRequired { .. })));
}

#[tokio::test]
async fn progress_reaches_only_its_own_caller() {
    for (over, revision) in EVERY_WAY {
        let rig = Rig::new(over, server(revision)).await;
        let mut bystander = Call::new(&rig, "bob", "hang");
        let mut call = Call::new(&rig, "ann", "steps");
        rig.call("steps").await.unwrap();
        for step in [(1.0, Some(2.0), Some("Reading".to_owned())), (2.0, None, None)] {
            let Some(CallEvent::Progress { progress, total, message }) = call.events.recv().await else { panic!() };
            assert_eq!((progress, total, message), step);
        }
        call.unasked().await.unwrap();
        assert!(bystander.events.try_recv().is_err());
    }
}
