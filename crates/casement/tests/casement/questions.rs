//! What a running call asks of its user, and how it reports progress.

use crate::support::*;

const ERAS: [&str; 2] = ["2025-11-25", "2026-07-28"];

async fn app_that_asks(revision: &str, toml: &str) -> TestApp {
    let schema = json!({
        "type": "object",
        "properties": {"name": {"type": "string"}, "copies": {"type": "integer", "default": 2}},
        "required": ["name"],
    });
    let tools = vec![
        tool("form", json!({"elicit": {"message": "Name?", "requestedSchema": schema}})),
        tool("visit", json!({"elicit": {"mode": "url", "message": "Pay", "url": "https://pay.example/1"}})),
        tool("slow", json!({"progress": [{"progress": 1, "total": 4, "message": "Reading"}], "hang": true})),
    ];
    let spec = json!({"revision": revision, "sse": true, "stateful": revision == ERAS[0]});
    Setup { toml: toml.into(), tools, spec, ..Default::default() }.start().await
}

fn answer(user: &User, input: &Value, decision: &str, content: Value) -> Action {
    user.call(
        "ResolveInput",
        json!({"InputId": input["InputId"], "Decision": decision, "Content": content.to_string()}),
    )
}

#[tokio::test]
async fn a_form_stays_open_until_its_own_user_gives_an_answer_that_fits() {
    for revision in ERAS {
        let app = app_that_asks(revision, "").await;
        app.script([calls("form", json!({})), says("Thanks")]);
        let chat = app.chat().await;
        let (ada, bob) = (&chat.user, app.user("bob").await);
        let mut events = chat.say("Go").await;
        let input = events.until("input.requested").await["Input"].take();
        assert_eq!(lines(std::slice::from_ref(&input), "ToolName Question/Type Question/Text"), ["form form Name?"]);
        assert_eq!(chat.resume(events.seq()).await.until("input.requested").await["Input"], input);

        assert_eq!(bob.call("DescribeInputList", json!({})).await["InputList"], json!([]));
        answer(&bob, &input, "accept", json!({"name": "Bob"})).refused("ResourceNotFound", "").await;
        answer(ada, &input, "accept", json!({"name": 7})).refused("InvalidParameter", "Content").await;
        answer(ada, &input, "accept", json!({"name": "写"})).await;
        answer(ada, &input, "decline", json!({})).refused("ResourceNotFound", "").await;
        assert_eq!(events.until("input.resolved").await["InputId"], input["InputId"]);
        let result = parsed(&events.response().await["Messages"][0]["Contents"][0]["Text"]);
        assert_eq!(result, json!({"action": "accept", "content": {"name": "写", "copies": 2}}), "{revision}");
        assert_eq!(lines(&app.audit("call").await, "ToolName Outcome"), ["form ok"]);
    }
}

#[tokio::test]
async fn a_view_gets_only_the_final_result_whatever_its_user_decides() {
    for revision in ERAS {
        let app = app_that_asks(revision, "").await;
        let view = app.chat().await.open_view().await;
        for decision in ["accept", "decline", "cancel"] {
            let call = view.call("visit", json!({}));
            let input = view.user.next_input().await;
            assert_eq!(
                (text(&input["ThreadId"]), text(&input["Question"]["Url"])),
                (&*view.thread_id, "https://pay.example/1")
            );
            answer(&view.user, &input, decision, json!({})).await;
            assert_eq!(parsed(&call.await["Result"])["structuredContent"]["action"], decision, "{revision}");
        }
    }
}

#[tokio::test]
async fn a_question_that_nobody_answers_is_cancelled() {
    for revision in ERAS {
        let app = app_that_asks(revision, "limits.approval_seconds = 1").await;
        assert_eq!(parsed(&app.chat().await.run("form", json!({})).await["Text"])["action"], "cancel", "{revision}");
    }
}

#[tokio::test]
async fn progress_is_shown_also_to_a_late_client_and_stopping_withdraws_a_question() {
    for revision in ERAS {
        let app = app_that_asks(revision, "").await;
        app.script([calls("slow", json!({})), calls("form", json!({}))]);
        let chat = app.chat().await;
        let mut events = chat.say("Go").await;
        let record = events.until("response.created").await["Response"].take();
        let progress = events.until("tool.progress").await["Progress"].take();
        assert_eq!(progress, json!({"Done": 1.0, "Total": 4.0, "Text": "Reading"}), "{revision}");
        let late = async || chat.resume(0).await.until("message.processing").await["Message"].take();
        let running = eventually(async || Some(late().await).filter(|draft| draft["Status"] == "processing")).await;
        assert_eq!(running["ToolCall"]["Progress"], progress, "{revision}");
        chat.user.call("StopGeneration", record).await;
        events.response().await;

        let mut events = chat.say("Ask me").await;
        let record = events.until("response.created").await["Response"].take();
        events.until("input.requested").await;
        chat.user.call("StopGeneration", record).await;
        events.until("input.resolved").await;
        assert_eq!(events.response().await["Status"], "stop");
        assert_eq!(chat.user.call("DescribeInputList", json!({})).await["InputList"], json!([]));
    }
}
