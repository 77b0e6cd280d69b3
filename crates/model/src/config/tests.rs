//! These only build providers. None of them sends anything.

use super::*;

fn config(provider: &str) -> ModelConfig {
    ModelConfig {
        provider: provider.to_owned(),
        name: "model".to_owned(),
        base_url: None,
        api_key: None,
        context_tokens: None,
        max_output_tokens: None,
        reasoning: None,
        idle_timeout: Duration::from_secs(60),
        reply_bytes: 20 << 20,
    }
}

fn env(name: &str) -> Option<String> {
    (name == "OPENAI_API_KEY").then(|| "from-env".to_owned())
}

#[tokio::test]
async fn the_key_in_the_environment_goes_only_to_its_own_provider() {
    let auth = async |config| {
        let provider = Provider::new(config, env).unwrap();
        provider.client.resolve_service_target(ModelIden::new(provider.kind, "model")).await.unwrap().auth
    };
    assert!(matches!(auth(config("openai")).await, AuthData::Key(key) if key == "from-env"));
    let given = ModelConfig { api_key: Some("given".into()), ..config("openai") };
    assert!(matches!(auth(given).await, AuthData::Key(key) if key == "given"));
    assert!(matches!(auth(config("ollama")).await, AuthData::None));

    for provider in ["openai", "zai", "baidu"] {
        let custom = ModelConfig { base_url: Some("http://127.0.0.1:1/v1?v=1".into()), ..config(provider) };
        let AuthData::RequestOverride { url, headers } = auth(custom).await else { panic!("{provider} kept its URL") };
        assert_eq!((url.as_str(), headers.iter().count()), ("http://127.0.0.1:1/v1/chat/completions?v=1", 0));
    }
}

#[test]
fn a_mistake_names_its_key_and_the_cure() {
    let openai = || config("openai");
    let cases = [
        (config("opnai"), "provider", "openai, gemini, anthropic"),
        (config("bedrock_api"), "provider", "with a base_url"),
        (config("Anthropic"), "api_key", "set the ANTHROPIC_API_KEY"),
        (ModelConfig { api_key: Some(" ".into()), ..config("deep-seek") }, "api_key", "DEEPSEEK_API_KEY"),
        (ModelConfig { api_key: Some("sk-…".into()), ..openai() }, "api_key", "copy the key again"),
        (ModelConfig { name: " ".into(), ..openai() }, "name", "is empty"),
        (ModelConfig { base_url: Some("localhost:8080/v1".into()), ..openai() }, "base_url", "http or https"),
        (ModelConfig { reasoning: Some("lots".into()), ..openai() }, "reasoning", "low, medium, high"),
        (ModelConfig { context_tokens: Some(0), ..openai() }, "context_tokens", "more than 0"),
        (ModelConfig { max_output_tokens: Some(128_000), ..openai() }, "max_output_tokens", "raise context_tokens"),
    ];
    for (config, key, advice) in cases {
        let error = Provider::new(config, env).err().unwrap();
        assert!(error.key == key && error.message.contains(advice), "{error}");
    }
}

#[test]
fn debug_output_holds_no_secret() {
    let base_url = Some("https://me:secret@example.com/v1?key=secret".into());
    let shown = format!("{:?}", ModelConfig { api_key: Some("secret".into()), base_url, ..config("openai") });
    assert!(shown.contains("https://example.com/v1") && !shown.contains("secret"), "{shown}");
}
