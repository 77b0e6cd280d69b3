//! Well-behaved providers.

use casement_model::{Call, Thought};
use casement_testkit::model::{Step, sign};

use super::*;

const TEXT: &str = "你好, café 👩‍👩‍👧 \"quoted\"\r\n\ndata: [DONE]\n";

fn thoughtful() -> Script {
    let script = Script::new().reasoning("想一想").reasoning(" twice").step(Step::Redacted("opaque".into()));
    let script = script.text(TEXT).start_call("todo__add").arguments("{\"title\":").arguments("\"牛奶🥛\"}");
    script.start_call("todo__show")
}

#[tokio::test]
async fn text_reasoning_and_parallel_calls_arrive_intact_however_the_bytes_are_split() {
    for label in WIRES {
        let rig = Rig::new(label).await;
        for split in [1, 2, 7, usize::MAX] {
            rig.server.push(thoughtful().split(split));
            let (reply, deltas) = rig.respond(&ask()).await;
            let reply = reply.unwrap();
            assert_eq!(reply.text, TEXT, "{label}");
            assert_eq!(reasoning(&deltas), "想一想 twice");
            assert_eq!(calls(&reply), [("todo__add", r#"{"title":"牛奶🥛"}"#), ("todo__show", "{}")]);
            assert!(!reply.truncated);
        }
        assert_eq!(rig.server.requests().len(), 4, "{label} was retried");
    }
}

#[tokio::test]
async fn the_model_receives_the_prompt_and_each_result_under_its_call() {
    for label in WIRES {
        let rig = Rig::new(label).await;
        let reply = rig.play(thoughtful(), &ask()).await;
        let sent = rig.sent(&after(&reply)).await;
        assert_eq!(sent.model, label.split_once('/').unwrap().1);
        assert_eq!(sent.system, "Be brief.");
        assert_eq!(sent.tools, ["todo__add", "todo__show"]);
        let messages: Vec<_> = sent.messages.iter().map(|each| (each.role.as_str(), each.text.as_str())).collect();
        assert_eq!(messages, [("user", "Hello"), ("assistant", TEXT), ("tool", "result 0"), ("tool", "result 1")]);
        assert_eq!(sent.messages[1].calls[0].arguments, json!({ "title": "牛奶🥛" }));
        if !label.starts_with("ollama") {
            assert_eq!(
                [&sent.messages[2].call_id, &sent.messages[3].call_id],
                [&reply.calls[0].id, &reply.calls[1].id]
            );
        }
        let again = rig.play(thoughtful(), &ask()).await;
        assert_ne!(again.calls[0].id, reply.calls[0].id, "the provider reused its id");
    }
}

#[tokio::test]
async fn a_call_is_announced_before_its_arguments_and_dropping_the_round_hangs_up() {
    for label in &WIRES[..2] {
        let rig = Rig::new(label).await;
        rig.server.push(Script::new().start_call("todo__add").gate("named").arguments("{\"ti").gate("never"));
        let (sender, mut deltas) = mpsc::unbounded_channel();
        let round = tokio::spawn(async move { rig.model.respond(&ask(), &sender).await });
        let Some(Delta::CallStarted { id, name }) = deltas.recv().await else { panic!("{label} named no call") };
        assert_eq!(name, "todo__add");
        rig.server.release("named");
        assert_eq!(deltas.recv().await, Some(Delta::CallArguments { id, text: "{\"ti".into() }));
        round.abort();
        rig.server.abandoned().await;
    }
}

async fn replayed(label: &str) -> Value {
    let rig = Rig::with(label, |config| config.reasoning = Some("Low".into())).await;
    let reply = rig.play(thoughtful(), &ask()).await;
    Rig::with(label, |config| config.reasoning = Some("low".into())).await.sent(&after(&reply)).await.body
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_after_a_restart() {
    let blocks = &replayed("anthropic/claude-haiku-4-5").await["messages"][1]["content"];
    assert_eq!(blocks[0], json!({ "type": "thinking", "thinking": "想一想 twice", "signature": sign("想一想 twice") }));
    assert_eq!(blocks[1], json!({ "type": "redacted_thinking", "data": "opaque" }));

    let body = replayed("gemini/gemini-3-pro").await;
    assert_eq!(body["contents"][1]["parts"][1]["thoughtSignature"], sign("todo__add"));
    assert_eq!(body["contents"][1]["parts"][2].get("thoughtSignature"), None);
    assert_eq!(body["generationConfig"]["thinkingConfig"], json!({ "thinkingLevel": "LOW", "includeThoughts": true }));

    for label in ["deepseek/deepseek-reasoner", "openai/deepseek-reasoner"] {
        assert_eq!(replayed(label).await["messages"][2]["reasoning_content"], "想一想 twice");
    }

    let rig = Rig::new("gemini/gemini-3-pro").await;
    let reply = rig.play(Script::new().text("Hi"), &ask()).await;
    let parts = &rig.sent(&after(&reply)).await.body["contents"][1]["parts"];
    assert_eq!(*parts, json!([{ "text": "Hi", "thoughtSignature": sign("") }]));
}

#[tokio::test]
async fn reasoning_and_signatures_never_reach_another_model() {
    let labels = [WIRES[0], WIRES[1], WIRES[2], WIRES[3], "deepseek/deepseek-reasoner", "minimax/MiniMax-M2"];
    let rigs = futures::future::join_all(labels.map(Rig::new)).await;
    for author in &rigs {
        let reply = author.play(thoughtful(), &ask()).await;
        for reader in rigs.iter().filter(|reader| reader.model.label() != author.model.label()) {
            let body = reader.sent(&after(&reply)).await.body.to_string();
            assert!(["twice", "opaque", "signed"].iter().all(|private| !body.contains(private)), "{body}");
        }
    }
}

#[tokio::test]
async fn the_output_limit_is_reported_and_a_call_that_it_interrupted_cannot_run() {
    for label in WIRES {
        assert!(Rig::new(label).await.play(Script::new().text("So").truncated(), &ask()).await.truncated, "{label}");
    }
    for label in &WIRES[..2] {
        let script = Script::new().start_call("todo__show").start_call("todo__add").truncated();
        let reply = Rig::new(label).await.play(script, &ask()).await;
        assert_eq!(calls(&reply), [("todo__show", "{}"), ("todo__add", "{")]);
    }
}

#[tokio::test]
async fn settings_reach_the_provider() {
    let expected = [
        ("/v1/chat/completions", "authorization", "/max_completion_tokens", "/reasoning_effort", json!("low")),
        ("/v1/messages", "x-api-key", "/max_tokens", "/thinking/budget_tokens", json!(1024)),
        (
            "/v1/models/gemini-3-pro:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "/generationConfig/maxOutputTokens",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
        ),
        ("/v1/api/chat", "authorization", "/options/num_predict", "/think", json!("low")),
    ];
    for (label, (path, header, limit, effort, level)) in WIRES.into_iter().zip(expected) {
        let rig = Rig::with(label, |config| {
            config.provider = format!(" {} ", config.provider.to_uppercase());
            config.base_url.as_mut().unwrap().push('/');
            config.api_key = Some(format!("{KEY}\r\n"));
            (config.max_output_tokens, config.reasoning) = (Some(4000), Some("low".into()));
        });
        let sent = rig.await.sent(&ask()).await;
        assert_eq!(sent.path, path);
        assert!(sent.headers[header].ends_with(KEY));
        assert_eq!((sent.body.pointer(limit), sent.body.pointer(effort)), (Some(&json!(4000)), Some(&level)));

        let sent = Rig::with(label, |config| config.api_key = None).await.sent(&ask()).await;
        assert_eq!((sent.path.as_str(), sent.headers.get(header), sent.body.pointer(effort)), (path, None, None));
    }
}

#[tokio::test]
async fn a_name_that_ends_like_a_reasoning_level_is_sent_whole() {
    for label in
        ["aliyun/qwen-max", "mistral/mistral-medium", "anthropic/qwen3-max", "gemini/gemma-high", "ollama/a-low"]
    {
        let sent = Rig::new(label).await.sent(&ask()).await;
        assert_eq!(sent.model, label.split_once('/').unwrap().1);
        assert!(!sent.body.to_string().contains("think") && sent.body.get("reasoning_effort").is_none(), "{label}");
    }
}

#[test]
fn the_stored_form_of_a_reply_is_stable() {
    let stored = json!({
        "text": "Hi",
        "calls": [{ "id": "a", "name": "b", "arguments": "{}", "signature": "s" }],
        "truncated": true,
        "model": "openai/gpt-5",
        "thoughts": [
            { "kind": "text", "field": "reasoning", "text": "t" },
            { "kind": "block", "block": { "type": "thinking" } },
            { "kind": "signature", "signature": "s" },
        ],
    });
    let reply = Reply {
        text: "Hi".into(),
        calls: vec![Call { id: "a".into(), name: "b".into(), arguments: "{}".into(), signature: Some("s".into()) }],
        truncated: true,
        model: "openai/gpt-5".into(),
        thoughts: vec![
            Thought::Text { field: "reasoning".into(), text: "t".into() },
            Thought::Block { block: json!({ "type": "thinking" }) },
            Thought::Signature { signature: "s".into() },
        ],
    };
    assert_eq!(json!(reply), stored);
    assert_eq!(serde_json::from_value::<Reply>(stored).unwrap(), reply);
    assert_eq!(json!(Reply::from_text("Hi".into())), json!({ "text": "Hi" }));
}
