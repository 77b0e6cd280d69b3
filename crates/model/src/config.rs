//! From the `[model]` table to a client that is ready to send.

use std::fmt;
use std::time::Duration;

use casement_apps::net;
use reqwest::header::HeaderMap;
use url::Url;

use crate::services::{SERVICES, Service, Wire};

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

/// How hard the model is asked to think.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    const ALL: [Self; 7] = [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    /// As the configuration and OpenAI write it.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// For models that take a number of tokens instead of a level. Anthropic's least is 1,024, and Gemini Flash's most
    /// is 24,576.
    pub fn budget(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Minimal | Self::Low => 1_024,
            Self::Medium => 8_000,
            Self::High | Self::XHigh | Self::Max => 24_000,
        }
    }
}

pub(crate) struct Provider {
    pub client: reqwest::Client,
    pub url: Url,
    pub headers: HeaderMap,
    /// A [`Service::name`].
    pub service: &'static str,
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
    pub reasoning: Option<Effort>,
    pub idle_timeout: Duration,
    pub reply_bytes: usize,
}

impl Provider {
    pub fn new(config: ModelConfig, env: impl Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        let service = find_service(&config.provider)?;
        let wire = service.wire;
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
        let url = wire.chat_url(parse_url(given(config.base_url.as_deref()).unwrap_or(service.base_url))?, name);
        let key = find_key(&config, service, net::is_loopback(&url), env)?;
        let headers = wire.headers(key.as_deref());
        Ok(Self {
            client: http_client(&url)?,
            headers,
            service: service.name,
            wire,
            name: name.to_owned(),
            label: format!("{}/{name}", service.name),
            address: net::without_secrets(&url),
            secrets: key.into_iter().chain(net::secrets_in(&url)).collect(),
            url,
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

fn find_service(name: &str) -> Result<&'static Service, ConfigError> {
    let squash = |name: &str| name.trim().to_ascii_lowercase().replace(['_', '-'], "");
    SERVICES.iter().find(|service| squash(service.name) == squash(name)).ok_or_else(|| {
        let names = SERVICES.iter().map(|service| service.name).collect::<Vec<_>>().join(", ");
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
    service: &Service,
    is_optional: bool,
    env: impl Fn(&str) -> Option<String>,
) -> Result<Option<String>, ConfigError> {
    // The key in the environment was meant for the provider itself, not for whoever runs `base_url`.
    let variable = service.key_variable.filter(|_| given(config.base_url.as_deref()).is_none());
    let from_env = variable.and_then(env);
    match (given(config.api_key.as_deref()).or(given(from_env.as_deref())), variable) {
        (Some(key), _) if key.chars().all(|c| c == ' ' || c.is_ascii_graphic()) => Ok(Some(key.to_owned())),
        (Some(_), _) => Err(invalid("api_key", "holds a line break or a character outside ASCII; copy the key again")),
        (None, Some(variable)) if !is_optional => Err(invalid(
            "api_key",
            format!("{} needs a key; set the {variable} environment variable or api_key", service.name),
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

fn parse_reasoning(text: &str) -> Result<Effort, ConfigError> {
    Effort::ALL.into_iter().find(|effort| effort.keyword().eq_ignore_ascii_case(text)).ok_or_else(|| {
        invalid("reasoning", format!("{text:?} is not one of {}", Effort::ALL.map(Effort::keyword).join(", ")))
    })
}

fn http_client(url: &Url) -> Result<reqwest::Client, ConfigError> {
    net::client_for(url).connect_timeout(CONNECT_TIMEOUT).build().map_err(|error| {
        let cause = net::root_cause(&error);
        invalid("provider", format!("cannot set up HTTPS ({cause}); check the system's CA certificates"))
    })
}

#[cfg(test)]
mod tests;
