//! The exact bodies that each API is sent.

use casement_model::{Call, Thought};

use super::*;

const ID: &str = "abcdef123";

/// A question, and a reply by `author` that says something and calls the only tool.
async fn body(label: &str, author: &str, system: &str, thoughts: Vec<Thought>) -> Value {
    let call = Call { id: ID.into(), name: "add".into(), arguments: r#"{"n":1}"#.into(), signature: None };
    let reply = Reply { text: "Wait".into(), calls: vec![call], model: author.into(), thoughts, truncated: false };
    let turns = vec![vec![user("Hi"), Entry::Assistant(reply), result(ID, "Added")]];
    let prompt = Prompt { system: system.into(), turns, tools: vec![tool("add", schema())] };
    Rig::new(label).await.sent(&prompt).await.body
}

fn schema() -> Value {
    json!({ "type": "object", "properties": {} })
}

fn function_tools() -> Value {
    json!([{ "type": "function", "function": { "name": "add", "description": "Does add", "parameters": schema() } }])
}

#[tokio::test]
async fn chat_completions() {
    let call = json!({ "id": ID, "type": "function", "function": { "name": "add", "arguments": r#"{"n":1}"# } });
    let messages = json!([
        { "role": "system", "content": "Be brief." },
        { "role": "user", "content": "Hi" },
        { "role": "assistant", "content": "Wait", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": ID, "content": "Added" },
    ]);
    let expected = json!({ "model": "gpt-5", "stream": true, "tools": function_tools(), "messages": messages });
    assert_eq!(body(WIRES[0], "", "Be brief.", vec![]).await, expected);
}

#[tokio::test]
async fn anthropic() {
    let (block, cached) = (json!({ "type": "redacted_thinking", "data": "x" }), json!({ "type": "ephemeral" }));
    let call = json!({ "type": "tool_use", "id": ID, "name": "add", "input": { "n": 1 } });
    let expected = json!({
        "model": "claude-haiku-4-5", "stream": true, "max_tokens": 64_000,
        "tools": [{ "name": "add", "description": "Does add", "input_schema": schema() }],
        "system": [{ "type": "text", "text": "Be brief.", "cache_control": cached }],
        "messages": [
            { "role": "user", "content": "Hi" },
            { "role": "assistant", "content": [block, { "type": "text", "text": "Wait" }, call] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": ID, "content": "Added" }] },
        ],
    });
    assert_eq!(body(WIRES[1], WIRES[1], "Be brief.", vec![Thought::Block { block }]).await, expected);
    let bare = body(WIRES[1], "", " ", vec![]).await;
    assert_eq!((bare.get("system"), &bare["tools"][0]["cache_control"]), (None, &cached));
}

#[tokio::test]
async fn gemini() {
    let call = json!({ "id": ID, "name": "add", "args": { "n": 1 } });
    let call = json!({ "functionCall": call, "thoughtSignature": "skip_thought_signature_validator" });
    let result = json!({ "id": ID, "name": "add", "response": { "name": "add", "content": "Added" } });
    let tool = json!({ "name": "add", "description": "Does add", "parametersJsonSchema": schema() });
    let expected = json!({
        "systemInstruction": { "parts": [{ "text": "Be brief." }] },
        "tools": [{ "functionDeclarations": [tool] }],
        "contents": [
            { "role": "user", "parts": [{ "text": "Hi" }] },
            { "role": "model", "parts": [{ "text": "Wait" }, call] },
            { "role": "user", "parts": [{ "functionResponse": result }] },
        ],
    });
    assert_eq!(body(WIRES[2], "", "Be brief.", vec![]).await, expected);
    assert!(!body("gemini/gemini-2.5-pro", "", "", vec![]).await.to_string().contains("thoughtSignature"));
}

#[tokio::test]
async fn ollama() {
    let call = json!({ "function": { "name": "add", "arguments": { "n": 1 } } });
    let messages = json!([
        { "role": "system", "content": "Be brief." },
        { "role": "user", "content": "Hi" },
        { "role": "assistant", "content": "Wait", "tool_calls": [call] },
        { "role": "tool", "tool_name": "add", "content": "Added" },
    ]);
    let expected = json!({ "model": "qwen3", "stream": true, "tools": function_tools(), "messages": messages });
    assert_eq!(body(WIRES[3], "", "Be brief.", vec![]).await, expected);
}

#[tokio::test]
async fn each_model_gets_its_settings_in_the_form_that_it_accepts() {
    let budget = |most: u32, budget: u32| json!({ "max_tokens": most, "thinking": { "type": "enabled", "budget_tokens": budget } });
    let adaptive = |most: u32, effort: &str| {
        let thinking = json!({ "type": "adaptive", "display": "summarized" });
        json!({ "max_tokens": most, "thinking": thinking, "output_config": { "effort": effort } })
    };
    let google = |thinking: Value| json!({ "generationConfig": { "thinkingConfig": thinking } });
    #[rustfmt::skip]
    let cases = [
        ("openai/o3", "xhigh", Some(99), json!({ "max_completion_tokens": 99, "reasoning_effort": "xhigh" })),
        ("openai/local", "none", Some(99), json!({ "max_tokens": 99, "reasoning_effort": "none" })),
        ("deepseek/chat", "none", None, json!({ "thinking": { "type": "disabled" } })),
        ("deepseek/chat", "max", None, json!({ "thinking": { "type": "enabled" }, "reasoning_effort": "max" })),
        ("fireworks/qwen", "", None, json!({ "model": "accounts/fireworks/models/qwen", "max_tokens": 512_000 })),
        ("fireworks/accounts/me/models/a", "", Some(99), json!({ "max_tokens": 99 })),
        ("anthropic/claude-3-haiku-20240307", "", None, json!({ "max_tokens": 4_096 })),
        ("anthropic/claude-3-5-haiku-latest", "", None, json!({ "max_tokens": 8_192 })),
        ("anthropic/claude-opus-4-20250514", "medium", None, budget(32_000, 8_000)),
        ("anthropic/claude-opus-4-5", "max", None, budget(64_000, 24_000)),
        ("anthropic/claude-sonnet-4-5", "high", Some(8_000), budget(8_000, 4_000)),
        ("anthropic/claude-sonnet-4-5", "none", None, json!({ "max_tokens": 64_000 })),
        ("anthropic/claude-sonnet-4-6", "xhigh", None, adaptive(64_000, "high")),
        ("anthropic/us.anthropic.claude-opus-4-8-v1:0", "xhigh", None, adaptive(128_000, "xhigh")),
        ("anthropic/claude-sonnet-5", "none", None, json!({ "max_tokens": 64_000, "thinking": { "type": "disabled" } })),
        ("anthropic/claude-fable-5", "none", None, json!({ "max_tokens": 128_000 })),
        ("anthropic/claude-mythos-preview", "minimal", None, adaptive(128_000, "low")),
        ("minimax/MiniMax-M2", "low", None, budget(64_000, 1_024)),
        ("gemini/gemini-2.5-flash", "none", None, google(json!({ "thinkingBudget": 0 }))),
        ("gemini/gemini-2.5-pro", "high", None, google(json!({ "thinkingBudget": 24_000, "includeThoughts": true }))),
        ("gemini/gemini-3.5-flash", "max", None, google(json!({ "thinkingLevel": "HIGH", "includeThoughts": true }))),
        ("gemini/gemini-3-pro", "none", None, json!({})),
        ("ollama/qwen3", "none", None, json!({ "think": false })),
        ("ollama_cloud/gpt-oss:120b", "minimal", None, json!({ "think": "low" })),
    ];
    for (label, reasoning, most, expected) in cases {
        let rig =
            Rig::with(label, |config| (config.reasoning, config.max_output_tokens) = (Some(reasoning.into()), most));
        let mut body = rig.await.sent(&Prompt::default()).await.body;
        body.as_object_mut().unwrap().retain(|key, value| match key.as_str() {
            "model" => value != label.split_once('/').unwrap().1,
            key => !["stream", "messages", "contents"].contains(&key),
        });
        assert_eq!(body, expected, "{label} with {reasoning:?}");
    }
}
