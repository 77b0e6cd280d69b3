use std::time::Duration;

/// Why a round gave no reply. A `detail` is the provider's own words, shortened and without the key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "The message and its tool results are too long for the model ({detail}). \
         Send less, enable fewer plugins, or choose a model with a larger context."
    )]
    TooLong { detail: String },
    #[error("The model provider refused the API key ({detail}). Check api_key under [model].")]
    Unauthorized { detail: String },
    #[error("The model account has no credit left ({detail}). Check the provider's billing page.")]
    NoCredit { detail: String },
    #[error("The model {name:?} was not found at {address} ({detail}). Check name and base_url under [model].")]
    NotFound { name: String, address: String, detail: String },
    #[error("Cannot reach the model at {address} ({detail}). Check that it is running, and base_url under [model].")]
    Unreachable { address: String, detail: String },
    #[error("The model provider's rate limit was reached ({detail}). Try again {}.", when(*retry_after))]
    RateLimited { detail: String, retry_after: Option<Duration> },
    #[error("The model provider failed ({detail}). Try again {}.", when(*retry_after))]
    Unavailable { detail: String, retry_after: Option<Duration> },
    #[error("The model provider refused the request ({detail}). Check the settings under [model].")]
    Rejected { detail: String },
    #[error("The model provider's content filter stopped the reply ({reason}). Try other wording.")]
    Blocked { reason: String },
    #[error("The model sent nothing for {after:?}. Try again, or raise `limits.model_idle_seconds`.")]
    Timeout { after: Duration },
    #[error("The model's reply was cut short ({detail}). Try again.")]
    CutShort { detail: String },
    #[error("{address} answered, but not with a model's stream. Check provider and base_url under [model].")]
    NotAStream { address: String },
    #[error("The model's reply was stopped after {limit}. Try again, or set max_output_tokens under [model].")]
    Endless { limit: &'static str },
}

impl Error {
    pub(crate) fn cut_short(detail: &str) -> Self {
        Self::CutShort { detail: detail.to_owned() }
    }

    /// Whether the same request may well succeed a moment later.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. }
                | Self::RateLimited { .. }
                | Self::Unavailable { .. }
                | Self::CutShort { .. }
                | Self::NotAStream { .. }
        )
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after, .. } | Self::Unavailable { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

fn when(retry_after: Option<Duration>) -> String {
    match retry_after.map(|pause| pause.as_secs()) {
        Some(seconds) if seconds > 0 => format!("in {seconds} s"),
        _ => "in a moment".to_owned(),
    }
}
