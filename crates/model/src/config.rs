//! From the `[model]` table to a client that is ready to send.

use std::fmt;
use std::time::Duration;

use casement_apps::net;
use genai::adapter::AdapterKind;
use genai::chat::ReasoningEffort;
use genai::resolver::AuthData;
use genai::{Client, Headers, ModelIden};
use url::Url;

const DEFAULT_CONTEXT_TOKENS: usize = 128_000;
const DEFAULT_OUTPUT_RESERVE: usize = 8_192;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The `[model]` table. docs/models.md describes each key.
#[derive(Clone)]
pub struct ModelConfig {
    pub provider: String,
    pub name: String,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub context_tokens: Option<usize>,
    pub max_output_tokens: Option<u32>,
    pub reasoning: Option<String>,
    /// How long the provider may stay silent, before its first event or between two.
    pub idle_timeout: Duration,
    /// The most text, reasoning and arguments in one reply.
    pub reply_bytes: usize,
}

impl fmt::Debug for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelConfig")
            .field("provider", &self.provider)
            .field("name", &self.name)
            .field(
                "base_url",
                &self.base_url.as_deref().map(|url| Url::parse(url).map(|url| net::without_secrets(&url))),
            )
            .field("api_key", &self.api_key.as_ref().map(|_| "<hidden>"))
            .field("context_tokens", &self.context_tokens)
            .field("max_output_tokens", &self.max_output_tokens)
            .field("reasoning", &self.reasoning)
            .field("idle_timeout", &self.idle_timeout)
            .field("reply_bytes", &self.reply_bytes)
            .finish()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("model.{key}: {message}")]
pub struct ConfigError {
    /// The key of the `[model]` table that is wrong.
    pub key: &'static str,
    pub message: String,
}

fn invalid(key: &'static str, message: impl Into<String>) -> ConfigError {
    ConfigError { key, message: message.into() }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    /// `None` for the providers whose streams are not decoded here.
    fn of(kind: AdapterKind) -> Option<Self> {
        use AdapterKind as K;
        match kind {
            K::Anthropic | K::MiniMax => Some(Self::Anthropic),
            K::Gemini => Some(Self::Gemini),
            K::Ollama | K::OllamaCloud => Some(Self::Ollama),
            K::OpenAIResp | K::GeminiIx | K::Cohere | K::Vertex | K::BedrockApi | K::OpenCodeGo => None,
            _ => Some(Self::OpenAi),
        }
    }

    fn chat_url(self, mut url: Url, model: &str) -> Url {
        let path = match self {
            Self::OpenAi => "chat/completions".to_owned(),
            Self::Anthropic => "messages".to_owned(),
            Self::Gemini => format!("models/{model}:streamGenerateContent"),
            Self::Ollama => "api/chat".to_owned(),
        };
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        if self == Self::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    fn headers(self, key: Option<&str>) -> Headers {
        let authorization = key.map(|key| match self {
            Self::OpenAi | Self::Ollama => ("authorization", format!("Bearer {key}")),
            Self::Anthropic => ("x-api-key", key.to_owned()),
            Self::Gemini => ("x-goog-api-key", key.to_owned()),
        });
        let version = (self == Self::Anthropic).then(|| ("anthropic-version", "2023-06-01".to_owned()));
        Headers::from(authorization.into_iter().chain(version).collect::<Vec<_>>())
    }
}

pub(crate) struct Provider {
    pub client: Client,
    pub kind: AdapterKind,
    pub wire: Wire,
    pub name: String,
    pub label: String,
    /// Where requests go, fit to be shown.
    pub address: String,
    /// What must not appear in an error, should the provider echo it.
    pub secrets: Vec<String>,
    /// The context window, less the room kept for the reply.
    pub input_tokens: usize,
    pub max_output_tokens: Option<u32>,
    pub reasoning: Option<ReasoningEffort>,
    pub idle_timeout: Duration,
    pub reply_bytes: usize,
}

impl Provider {
    pub fn new(config: ModelConfig, env: impl Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        let (kind, wire) = find_provider(&config.provider)?;
        let provider = kind.as_lower_str();
        let mut name = config.name.trim();
        if wire == Wire::Gemini {
            // Google's own model list spells names this way.
            name = name.trim_start_matches("models/");
        }
        if name.is_empty() {
            return Err(invalid("name", "is empty; give the model's name as the provider lists it"));
        }
        if config.idle_timeout.is_zero() {
            return Err(invalid("idle_timeout", "must be more than 0"));
        }
        let url = given(config.base_url.as_deref()).map(parse_url).transpose()?.map(|url| wire.chat_url(url, name));
        let is_local_by_default = matches!(kind, AdapterKind::Ollama | AdapterKind::Omlx);
        let key = find_key(&config, kind, is_local_by_default, env)?;

        // Some of genai's adapters ignore a custom endpoint, drop the key or insist on one. An override does none of it.
        let auth = match (&url, &key) {
            (Some(url), key) => {
                AuthData::RequestOverride { url: url.to_string(), headers: wire.headers(key.as_deref()) }
            }
            (None, Some(key)) => AuthData::from_single(key),
            (None, None) => AuthData::None,
        };
        let client = Client::builder()
            .with_reqwest(http_client(url.as_ref(), is_local_by_default)?)
            .with_auth_resolver_fn(move |_: ModelIden| Ok(Some(auth)))
            .build()
            .map_err(|error| invalid("provider", error.to_string()))?;

        let password = url.as_ref().and_then(Url::password).map(str::to_owned);
        Ok(Self {
            client,
            kind,
            wire,
            name: name.to_owned(),
            label: format!("{provider}/{name}"),
            address: url.as_ref().map_or_else(|| format!("the default {provider} address"), net::without_secrets),
            secrets: key.into_iter().chain(password).collect(),
            input_tokens: input_tokens(&config)?,
            max_output_tokens: config.max_output_tokens,
            reasoning: given(config.reasoning.as_deref()).map(parse_reasoning).transpose()?,
            idle_timeout: config.idle_timeout,
            reply_bytes: config.reply_bytes,
        })
    }
}

fn given(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

fn find_provider(name: &str) -> Result<(AdapterKind, Wire), ConfigError> {
    let squash = |name: &str| name.trim().to_ascii_lowercase().replace(['_', '-'], "");
    let known = || AdapterKind::all().iter().filter_map(|kind| Some((*kind, Wire::of(*kind)?)));
    known().find(|(kind, _)| squash(kind.as_lower_str()) == squash(name)).ok_or_else(|| {
        let names = known().map(|(kind, _)| kind.as_lower_str()).collect::<Vec<_>>().join(", ");
        let advice = "For any other OpenAI-compatible service, use \"openai\" with a base_url";
        invalid("provider", format!("{name:?} is not one of {names}. {advice}"))
    })
}

fn parse_url(text: &str) -> Result<Url, ConfigError> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| invalid("base_url", "must be an http or https URL, such as http://127.0.0.1:8080/v1"))
}

fn find_key(
    config: &ModelConfig,
    kind: AdapterKind,
    is_optional: bool,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Option<String>, ConfigError> {
    // The key in the environment was meant for the provider itself, not for whoever runs `base_url`.
    let variable = kind.default_key_env_name().filter(|_| given(config.base_url.as_deref()).is_none());
    let from_env = variable.and_then(env);
    match (given(config.api_key.as_deref()).or(given(from_env.as_deref())), variable) {
        (Some(key), _) if key.chars().all(|c| c == ' ' || c.is_ascii_graphic()) => Ok(Some(key.to_owned())),
        (Some(_), _) => Err(invalid("api_key", "holds a line break or a character outside ASCII; copy the key again")),
        (None, Some(variable)) if !is_optional => Err(invalid(
            "api_key",
            format!("{} needs a key; set the {variable} environment variable or api_key", kind.as_lower_str()),
        )),
        (None, _) => Ok(None),
    }
}

fn input_tokens(config: &ModelConfig) -> Result<usize, ConfigError> {
    let context = config.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS);
    match config.max_output_tokens.map(|tokens| tokens as usize) {
        _ if context == 0 => Err(invalid("context_tokens", "must be more than 0")),
        Some(0) => Err(invalid("max_output_tokens", "must be more than 0")),
        Some(output) if output >= context => Err(invalid(
            "max_output_tokens",
            format!("leaves no room for the conversation; lower it, or raise context_tokens from {context}"),
        )),
        Some(output) => Ok(context - output),
        None => Ok(context - DEFAULT_OUTPUT_RESERVE.min(context / 4)),
    }
}

fn parse_reasoning(text: &str) -> Result<ReasoningEffort, ConfigError> {
    ReasoningEffort::from_keyword(&text.to_ascii_lowercase()).ok_or_else(|| {
        invalid("reasoning", format!("{text:?} is not one of none, minimal, low, medium, high, xhigh, max"))
    })
}

fn http_client(url: Option<&Url>, is_local_by_default: bool) -> Result<reqwest::Client, ConfigError> {
    let builder = match url {
        Some(url) => net::client_for(url),
        None if is_local_by_default => net::client().no_proxy(),
        None => net::client(),
    };
    builder.connect_timeout(CONNECT_TIMEOUT).build().map_err(|error| {
        let cause = net::root_cause(&error);
        invalid("provider", format!("cannot set up HTTPS ({cause}); check the system's CA certificates"))
    })
}

#[cfg(test)]
mod tests;
