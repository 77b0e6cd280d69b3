//! The providers that have a name, and the APIs that they speak.

use reqwest::header::{HeaderMap, HeaderValue};
use url::Url;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    pub fn chat_url(self, mut url: Url, model: &str) -> Url {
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

    /// `key` must be printable ASCII.
    pub fn headers(self, key: Option<&str>) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let (name, scheme) = match self {
                Self::OpenAi | Self::Ollama => ("authorization", "Bearer "),
                Self::Anthropic => ("x-api-key", ""),
                Self::Gemini => ("x-goog-api-key", ""),
            };
            let mut value = HeaderValue::try_from(format!("{scheme}{key}")).expect("the key was checked");
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if self == Self::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        headers
    }
}

pub(crate) struct Service {
    /// Stored with each reply, so it never changes.
    pub name: &'static str,
    pub wire: Wire,
    pub base_url: &'static str,
    pub key_variable: Option<&'static str>,
}

const fn service(name: &'static str, wire: Wire, base_url: &'static str, key_variable: &'static str) -> Service {
    Service { name, wire, base_url, key_variable: Some(key_variable) }
}

pub(crate) const SERVICES: &[Service] = &[
    service("openai", Wire::OpenAi, "https://api.openai.com/v1", "OPENAI_API_KEY"),
    service("anthropic", Wire::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    service("gemini", Wire::Gemini, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"),
    Service { name: "ollama", wire: Wire::Ollama, base_url: "http://localhost:11434", key_variable: None },
    service("aihubmix", Wire::OpenAi, "https://aihubmix.com/v1", "AIHUBMIX_API_KEY"),
    service("aliyun", Wire::OpenAi, "https://dashscope.aliyuncs.com/compatible-mode/v1", "ALIYUN_API_KEY"),
    service("api_route", Wire::OpenAi, "https://global.api-route.com/v1", "API_ROUTE_API_KEY"),
    service("atlascloud", Wire::OpenAi, "https://api.atlascloud.ai/v1", "ATLASCLOUD_API_KEY"),
    service("baidu", Wire::OpenAi, "https://qianfan.baidubce.com/v2", "BAIDU_API_KEY"),
    service("bigmodel", Wire::OpenAi, "https://open.bigmodel.cn/api/paas/v4", "BIGMODEL_API_KEY"),
    service("cloudgpu", Wire::OpenAi, "https://cloudgpu.app/v1", "CLOUDGPU_API_KEY"),
    service("deepseek", Wire::OpenAi, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    service("fireworks", Wire::OpenAi, "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    service("github_copilot", Wire::OpenAi, "https://models.github.ai/inference", "GITHUB_TOKEN"),
    service("groq", Wire::OpenAi, "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    service("heabsy", Wire::OpenAi, "https://api.heabsy.com/v1", "HEABSY_API_KEY"),
    service("kimi", Wire::OpenAi, "https://api.moonshot.ai/v1", "KIMI_API_KEY"),
    service("mimo", Wire::OpenAi, "https://api.xiaomimimo.com/v1", "MIMO_API_KEY"),
    service("minimax", Wire::Anthropic, "https://api.minimax.io/anthropic/v1", "MINIMAX_API_KEY"),
    service("mistral", Wire::OpenAi, "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    service("moonshot", Wire::OpenAi, "https://api.moonshot.cn/v1", "MOONSHOT_API_KEY"),
    service("nebius", Wire::OpenAi, "https://api.studio.nebius.ai/v1", "NEBIUS_API_KEY"),
    service("ollama_cloud", Wire::Ollama, "https://ollama.com", "OLLAMA_API_KEY"),
    service("omlx", Wire::OpenAi, "http://127.0.0.1:8000/v1", "OMLX_API_KEY"),
    service("open_router", Wire::OpenAi, "https://openrouter.ai/api/v1", "OPEN_ROUTER_API_KEY"),
    service("qwen_cloud", Wire::OpenAi, "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "QWEN_CLOUD_API_KEY"),
    service("requesty", Wire::OpenAi, "https://router.requesty.ai/v1", "REQUESTY_API_KEY"),
    service("runcrate", Wire::OpenAi, "https://api.runcrate.ai/v1", "RUNCRATE_API_KEY"),
    service("together", Wire::OpenAi, "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    service("xai", Wire::OpenAi, "https://api.x.ai/v1", "XAI_API_KEY"),
    service("zai", Wire::OpenAi, "https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
];
