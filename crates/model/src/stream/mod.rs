//! Sends one request and reads its stream to the end.

mod anthropic;
mod draft;
mod fragments;
mod frames;
mod gemini;
mod ollama;
mod openai;
mod think_tags;

use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::time::{Instant, sleep_until};
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use self::draft::Draft;
use self::frames::{Event, FrameParser};
use crate::config::{Provider, Wire};
use crate::request::Request;
use crate::{Delta, Error, Reply, ToolSpec, refusal};

const MAX_FRAMES: usize = 500_000;
const MAX_DURATION: Duration = Duration::from_secs(3600);
/// How long to wait for `[DONE]` after a finish reason, from a server that keeps the connection open.
const LINGER: Duration = Duration::from_secs(3);

pub(crate) async fn read(
    provider: &Provider,
    request: Request,
    tools: &[ToolSpec],
    deltas: &UnboundedSender<Delta>,
) -> Result<Reply, Error> {
    let (sink, mut frames) = mpsc::unbounded_channel();
    let options = request.options.with_raw_frame_fn(move |_, frame| drop(sink.send(frame.data.to_owned())));
    let transport = async {
        let sent = provider.client.exec_chat_stream(request.model, request.chat, Some(&options)).await;
        let mut stream = match sent {
            Ok(response) => response.stream,
            Err(error) => return Some(Error::Rejected { detail: refusal::presentable(provider, &error.to_string()) }),
        };
        while let Some(event) = stream.next().await {
            if let Some(error) = event.err().and_then(|error| refusal::from_transport(provider, &error)) {
                return Some(error);
            }
            // A fast stream must not pile up frames, or outrun the limits below.
            tokio::task::coop::consume_budget().await;
        }
        None
    };
    // genai logs error bodies, and a provider may echo the key in one.
    let mut transport = std::pin::pin!(transport.with_subscriber(Dispatch::none()));

    let mut reader = Reader::new(provider, Draft::new(tools, deltas, provider.reply_bytes));
    let deadline = Instant::now() + MAX_DURATION;
    let failure = loop {
        let patience = if reader.draft.is_finished() { LINGER } else { MAX_DURATION }.min(provider.idle_timeout);
        tokio::select! {
            biased;
            Some(frame) = frames.recv() => {
                if reader.frame(&frame)? == Flow::End {
                    return reader.draft.into_reply(&provider.label);
                }
            }
            failure = &mut transport => break failure,
            () = sleep_until(deadline) => return Err(Error::Endless { limit: "an hour" }),
            () = tokio::time::sleep(patience) => break Some(Error::Timeout { after: patience }),
        }
    };
    while let Ok(frame) = frames.try_recv() {
        if reader.frame(&frame)? == Flow::End {
            return reader.draft.into_reply(&provider.label);
        }
    }
    match failure {
        _ if reader.draft.is_finished() => reader.draft.into_reply(&provider.label),
        Some(error) => Err(error),
        None if reader.events == 0 => Err(Error::NotAStream { address: provider.address.clone() }),
        None => Err(Error::cut_short("the stream ended before the model did")),
    }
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
