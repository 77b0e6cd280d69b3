//! Sends one request and reads its stream to the end.

mod anthropic;
mod draft;
mod fragments;
mod frames;
mod gemini;
mod ollama;
mod openai;
mod splitter;
mod think_tags;

use std::time::Duration;

use reqwest::Response;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::coop::consume_budget;
use tokio::time::timeout;

use self::draft::Draft;
use self::frames::{Event, FrameParser};
use self::splitter::Splitter;
use crate::config::Provider;
use crate::services::Wire;
use crate::{Delta, Error, Reply, ToolSpec, refusal};

const MAX_FRAMES: usize = 500_000;
const MAX_DURATION: Duration = Duration::from_secs(3600);
/// How long to wait for `[DONE]` after a finish reason, from a server that keeps the connection open.
const LINGER: Duration = Duration::from_secs(3);
const TOO_LARGE: Error = Error::Endless { limit: "`limits.model_reply_bytes`" };

pub(crate) async fn read(
    provider: &Provider,
    body: Value,
    tools: &[ToolSpec],
    deltas: &UnboundedSender<Delta>,
) -> Result<Reply, Error> {
    let request = provider.client.post(provider.url.clone()).headers(provider.headers.clone()).json(&body);
    drop(body);
    let response = within(provider, provider.idle_timeout, request.send()).await?;
    if !response.status().is_success() {
        return Err(refusal::from_response(provider, response).await);
    }
    let mut reader = Reader::new(provider, Draft::new(tools, deltas, provider.reply_bytes));
    timeout(MAX_DURATION, reader.read(response)).await.map_err(|_| Error::Endless { limit: "an hour" })??;
    reader.draft.into_reply(&provider.label)
}

async fn within<T>(
    provider: &Provider,
    patience: Duration,
    transfer: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Error> {
    let outcome = timeout(patience, transfer).await.map_err(|_| Error::Timeout { after: patience })?;
    outcome.map_err(|error| refusal::from_transport(provider, error))
}

#[derive(PartialEq, Eq)]
enum Flow {
    More,
    End,
}

enum Decoder {
    OpenAi(openai::Decoder),
    Anthropic(anthropic::Decoder),
    Gemini,
    Ollama,
}

struct Reader<'a> {
    provider: &'a Provider,
    parser: FrameParser,
    decoder: Decoder,
    draft: Draft<'a>,
    frames: usize,
    events: usize,
}

impl<'a> Reader<'a> {
    fn new(provider: &'a Provider, draft: Draft<'a>) -> Self {
        let decoder = match provider.wire {
            Wire::OpenAi => Decoder::OpenAi(openai::Decoder::default()),
            Wire::Anthropic => Decoder::Anthropic(anthropic::Decoder::default()),
            Wire::Gemini => Decoder::Gemini,
            Wire::Ollama => Decoder::Ollama,
        };
        Self { provider, parser: FrameParser::default(), decoder, draft, frames: 0, events: 0 }
    }

    /// Succeeds once the draft is all that the model has to say.
    async fn read(&mut self, mut response: Response) -> Result<(), Error> {
        let provider = self.provider;
        // One event may hold the whole reply, escaped.
        let mut splitter = Splitter::new(provider.wire, provider.reply_bytes.saturating_mul(2));
        loop {
            let patience = if self.draft.is_finished() { LINGER } else { MAX_DURATION }.min(provider.idle_timeout);
            let chunk = match within(provider, patience, response.chunk()).await {
                Err(_) if self.draft.is_finished() => return Ok(()),
                chunk => chunk?,
            };
            // Some servers leave out the end of their last frame.
            for frame in splitter.split(chunk.as_deref().unwrap_or(b"\n\n"))? {
                if self.frame(&String::from_utf8_lossy(&frame))? == Flow::End {
                    return Ok(());
                }
                consume_budget().await;
            }
            match chunk {
                // A stream that always has more must not keep the thread, or outrun the deadline.
                Some(_) => consume_budget().await,
                None if self.draft.is_finished() => return Ok(()),
                None if self.events == 0 => return Err(Error::NotAStream { address: provider.address.clone() }),
                None => return Err(Error::cut_short("the stream ended before the model did")),
            }
        }
    }

    fn frame(&mut self, frame: &str) -> Result<Flow, Error> {
        self.frames += 1;
        if self.frames > MAX_FRAMES {
            return Err(Error::Endless { limit: "500,000 events" });
        }
        for event in self.parser.parse(frame)? {
            self.events += 1;
            let flow = match event {
                Event::Json(event) => self.event(&event)?,
                Event::Done if matches!(self.decoder, Decoder::OpenAi(_)) => Flow::End,
                Event::Done => Flow::More,
            };
            self.draft.check_size()?;
            if flow == Flow::End {
                return Ok(flow);
            }
        }
        Ok(Flow::More)
    }

    fn event(&mut self, event: &Value) -> Result<Flow, Error> {
        if let Some(error) = refusal::from_event(self.provider, event) {
            return Err(error);
        }
        match &mut self.decoder {
            Decoder::OpenAi(decoder) => decoder.event(event, &mut self.draft),
            Decoder::Anthropic(decoder) => decoder.event(event, &mut self.draft),
            Decoder::Gemini => gemini::event(event, &mut self.draft),
            Decoder::Ollama => ollama::event(event, &mut self.draft),
        }
    }
}

/// Endpoints write "nothing" as a missing field, `null` or `""`.
fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments come as JSON text or as the object itself.
fn arguments(value: &Value) -> std::borrow::Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}
