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

#[test]
fn the_key_in_the_environment_goes_only_to_its_own_provider() {
    let authorization = |config| Provider::new(config, env).unwrap().headers.remove("authorization");
    assert_eq!(authorization(config("openai")).unwrap(), "Bearer from-env");
    let given = authorization(ModelConfig { api_key: Some("given".into()), ..config("openai") }).unwrap();
    assert!(given == "Bearer given" && given.is_sensitive());
    assert_eq!(authorization(config("ollama")), None);
    assert_eq!(authorization(config("omlx")), None);

    let custom = ModelConfig { base_url: Some("https://example.com/v1?v=1".into()), ..config("openai") };
    let Provider { url, headers, .. } = Provider::new(custom, env).unwrap();
    assert_eq!((url.as_str(), headers.len()), ("https://example.com/v1/chat/completions?v=1", 0));
}

#[test]
fn each_api_has_its_default_address() {
    let address = |provider| Provider::new(config(provider), |_| Some("key".into())).unwrap().url.to_string();
    assert_eq!(address("openai"), "https://api.openai.com/v1/chat/completions");
    assert_eq!(address("anthropic"), "https://api.anthropic.com/v1/messages");
    let gemini = "https://generativelanguage.googleapis.com/v1beta/models/model:streamGenerateContent?alt=sse";
    assert_eq!(address("gemini"), gemini);
    assert_eq!(address("ollama"), "http://localhost:11434/api/chat");
    assert_eq!(address("OpenRouter"), "https://openrouter.ai/api/v1/chat/completions");
    for service in SERVICES {
        let url = parse_url(service.base_url).unwrap();
        assert!(url.scheme() == "https" || net::is_loopback(&url), "{url} would get its key in the clear");
        assert_eq!(find_service(service.name).unwrap().base_url, service.base_url);
    }
}

#[test]
fn a_mistake_names_its_key_and_the_cure() {
    let openai = || config("openai");
    let cases = [
        (config("opnai"), "provider", "openai, anthropic, gemini"),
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
