//! One streamed round with a language model: a [`Prompt`] goes in, [`Delta`]s come out as the model writes, and the
//! round ends in a whole [`Reply`] or an [`Error`].

mod config;
mod context;
mod conversation;
mod error;
mod history;
mod names;
mod portability;
mod refusal;
mod request;
mod schema;
mod services;
mod stream;
mod tools;

use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use config::Provider;
pub use config::{ConfigError, ModelConfig};
use context::Window;
pub use conversation::{Call, Delta, Entry, Prompt, Reply, Thought, ToolSpec};
pub use error::Error;
pub use names::tool_name;
pub use portability::portability_problems;
use tools::Toolbox;

const MAX_RETRIES: u32 = 3;
/// A person is waiting, so a provider that asks for a longer pause gets an error instead.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// How often one round is sent again with fewer tools.
const MAX_TOOL_REFUSALS: u32 = 8;

/// A configured model. It holds no conversation, so one serves every user.
pub struct Model {
    provider: Provider,
    toolbox: Toolbox,
    first_pause: Duration,
}

impl Model {
    /// Checks the configuration. Nothing is sent until [`Model::respond`].
    pub fn new(config: ModelConfig) -> Result<Self, ConfigError> {
        let provider = Provider::new(config, |name| std::env::var(name).ok())?;
        Ok(Self { toolbox: Toolbox::new(provider.wire), provider, first_pause: Duration::from_millis(500) })
    }

    /// Sets the pause before the first retry, which doubles with each further one.
    #[must_use]
    pub fn with_first_pause(mut self, pause: Duration) -> Self {
        self.first_pause = pause;
        self
    }

    /// `provider/name`.
    pub fn label(&self) -> String {
        self.provider.label.clone()
    }

    /// Runs one round, with retries. Dropping the future closes the request.
    pub async fn respond(&self, prompt: &Prompt, deltas: &UnboundedSender<Delta>) -> Result<Reply, Error> {
        let mut tools = self.toolbox.offer(&prompt.tools);
        let budget = context::history_budget(self.provider.input_tokens, &prompt.system, &tools);
        let mut window = Window::fit(&prompt.turns, &self.provider.label, budget);
        let (mut retries, mut tool_refusals) = (0, 0);
        loop {
            let body = request::body(&self.provider, &prompt.system, &window.messages, &tools);
            let error = match stream::read(&self.provider, body, &tools, deltas).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (reason, pause) = match &error {
                Error::TooLong { .. } => {
                    let Some(smaller) = window.smaller() else { return Err(error) };
                    window = smaller;
                    ("The conversation is too long for the model, so less of it is sent.".to_owned(), Duration::ZERO)
                }
                Error::Rejected { detail }
                    if tool_refusals < MAX_TOOL_REFUSALS && self.toolbox.learn_from(detail, &tools) =>
                {
                    tool_refusals += 1;
                    tools = self.toolbox.offer(&prompt.tools);
                    ("The model provider refused some tools, so they are left out.".to_owned(), Duration::ZERO)
                }
                _ if error.is_transient() && retries < MAX_RETRIES => {
                    let pause = error.retry_after().unwrap_or_else(|| self.backoff(retries));
                    if pause > MAX_PAUSE {
                        return Err(error);
                    }
                    retries += 1;
                    (error.to_string(), pause)
                }
                _ => return Err(error),
            };
            tracing::warn!(model = self.provider.label, ?pause, "asking the model again: {reason}");
            let _ = deltas.send(Delta::Retrying { reason });
            tokio::time::sleep(pause).await;
        }
    }

    /// Up to a quarter is added at random, so that turns which failed together do not return together.
    fn backoff(&self, retries: u32) -> Duration {
        let jitter = f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 1024.0;
        (self.first_pause * 2u32.pow(retries)).mul_f64(1.0 + jitter)
    }
}
