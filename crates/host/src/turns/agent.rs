//! The agent loop: ask the model, run its calls, and ask again until it answers.

use casement_model::{Delta, Entry, Model, Prompt, Reply};
use casement_protocol::*;

use futures::future::join_all;
use tokio::sync::mpsc;

use super::{
    invocation::Invocation,
    recorder::Recorder,
    toolbox::Toolbox,
    transcript::{self, SYSTEM_PROMPT},
};
use crate::{
    Result,
    door::{Authority, Call, Halt},
};

type Outcome<T> = std::result::Result<T, Halt>;

pub(super) async fn run(recorder: &Recorder) -> Outcome<()> {
    let host = &recorder.host;
    let model = host.model.as_ref().expect("a turn starts only with a model");
    let system = match &host.config.system_prompt {
        Some(own) => format!("{SYSTEM_PROMPT}\n\n{own}"),
        None => SYSTEM_PROMPT.into(),
    };
    let mut prompt = Prompt { system, turns: transcript::load(recorder).await?, tools: vec![] };
    let mut turn = prompt.turns.pop().unwrap_or_default();
    let limit = host.limits().tool_rounds;
    for number in 0..=limit {
        let gathering = Toolbox::gather(host, &recorder.owner, &recorder.feed.id);
        let mut toolbox = recorder.stop.run_until_cancelled(gathering).await.ok_or(Halt::Stopped)?;
        prompt.tools = std::mem::take(&mut toolbox.specs);
        prompt.turns.push(transcript::view_contexts(recorder).await?.into_iter().chain(turn.iter().cloned()).collect());
        let mut round = Round { recorder, toolbox: &toolbox, number, text: None, said: String::new(), calls: vec![] };
        let reply = round.ask(model, &prompt).await?;
        prompt.turns.pop();
        if reply.truncated {
            recorder.notice("The reply was cut short by the model's output limit.".into()).await?;
        }
        if reply.calls.is_empty() {
            return Ok(());
        }
        if number == limit {
            let message = format!("The model was still calling tools after `limits.tool_rounds`, which is {limit}.");
            let error = ErrorCode::LimitExceeded.because(message);
            round.abandon(&Halt::Failed(error.clone())).await?;
            return Err(error.into());
        }
        let results = round.run_calls(&reply).await?;
        turn.push(Entry::Assistant(reply));
        turn.extend(results);
    }
    Ok(())
}

/// One request to the model, and the calls that it makes.
struct Round<'a> {
    recorder: &'a Recorder,
    toolbox: &'a Toolbox,
    number: u32,
    /// The reply or thought that is streaming.
    text: Option<Message>,
    /// All the reply text of this round so far.
    said: String,
    calls: Vec<Invocation<'a>>,
}

impl Round<'_> {
    async fn ask(&mut self, model: &Model, prompt: &Prompt) -> Outcome<Reply> {
        let (sender, mut deltas) = mpsc::unbounded_channel();
        let stop = &self.recorder.stop;
        let asking = async move {
            let reply = stop.run_until_cancelled(model.respond(prompt, &sender)).await.ok_or(Halt::Stopped)?;
            reply.map_err(|error| Halt::from(ErrorCode::FailedOperation.because(error.to_string())))
        };
        // Showing never stops half way through a commit: it ends when the model's side has dropped the sender.
        let showing = async {
            let mut batch = vec![];
            while deltas.recv_many(&mut batch, 256).await > 0 {
                for delta in merge(batch.drain(..)) {
                    self.show(delta).await.inspect_err(|_| stop.cancel())?;
                }
            }
            Result::Ok(())
        };
        let (reply, shown) = tokio::join!(asking, showing);
        shown?;
        match &reply {
            Ok(reply) => {
                self.store(reply).await?;
                self.end_text(Status::Success).await?;
            }
            Err(halt) => {
                // What the person read before stopping is part of the conversation.
                if matches!(halt, Halt::Stopped) && !self.said.is_empty() {
                    self.store(&Reply::from_text(self.said.clone())).await?;
                }
                self.abandon(halt).await?;
            }
        }
        reply
    }

    async fn store(&self, reply: &Reply) -> Result<()> {
        let json = serde_json::to_string(reply).expect("a reply is plain data");
        Ok(self.recorder.host.store.save_reply(&self.recorder.record.record_id, self.number.into(), &json).await?)
    }

    async fn show(&mut self, delta: Delta) -> Result<()> {
        match delta {
            Delta::Text(text) => {
                self.said += &text;
                self.add_text(MessageType::Reply, text).await?;
            }
            Delta::Reasoning(text) => self.add_text(MessageType::Thought, text).await?,
            Delta::CallStarted { id, name } => {
                self.end_text(Status::Success).await?;
                let listed = self.toolbox.find(&name).map(|target| &target.listed);
                self.calls.push(Invocation::of_model(self.recorder, id, &name, listed).await?);
            }
            Delta::CallArguments { id, text } => {
                if let Some(call) = self.calls.iter_mut().find(|call| call.is(&id)) {
                    call.add_arguments(text);
                }
            }
            Delta::Retrying { reason } => {
                tracing::warn!("asking the model again: {reason}");
                self.said.clear();
                self.abandon(&Halt::Failed(ErrorCode::FailedOperation.because(reason))).await?;
                self.recorder.feed.publish(EventBody::ResponseProcessing { response: self.recorder.record.clone() });
            }
        }
        Ok(())
    }

    async fn add_text(&mut self, r#type: MessageType, text: String) -> Result<()> {
        if self.text.as_ref().is_none_or(|message| message.r#type != r#type) {
            // Models put blank lines around reasoning and calls, which would be messages with nothing to read.
            if text.trim().is_empty() {
                return Ok(());
            }
            self.end_text(Status::Success).await?;
        }
        let message = self.text.get_or_insert_with(|| self.recorder.begin_text(r#type));
        self.recorder.add_text(message, text);
        Ok(())
    }

    async fn end_text(&mut self, status: Status) -> Result<()> {
        let Some(message) = self.text.take() else { return Ok(()) };
        self.recorder.finish_text(&Message { status, ..message }).await
    }

    /// Ends whatever is open without running anything.
    async fn abandon(&mut self, halt: &Halt) -> Result<()> {
        self.end_text(if matches!(halt, Halt::Stopped) { Status::Stop } else { Status::Failed }).await?;
        for call in std::mem::take(&mut self.calls) {
            call.end(&Err(halt.clone())).await?;
        }
        Ok(())
    }

    /// Runs the calls side by side, and returns their results in the model's order.
    async fn run_calls(mut self, reply: &Reply) -> Result<Vec<Entry>> {
        let mut runs = vec![];
        for call in &reply.calls {
            let index = self.calls.iter().position(|invocation| invocation.is(&call.id));
            let invocation = self.calls.swap_remove(index.expect("every call is announced before the reply ends"));
            runs.push(run_call(self.recorder, self.toolbox, invocation, call));
        }
        join_all(runs).await.into_iter().collect()
    }
}

async fn run_call(
    recorder: &Recorder,
    toolbox: &Toolbox,
    mut invocation: Invocation<'_>,
    call: &casement_model::Call,
) -> Result<Entry> {
    invocation.arguments().clone_from(&call.arguments);
    let target = toolbox.find(&call.name);
    let checked = recorder.host.check(Call {
        authority: Authority::Turn(&recorder.owner, recorder.record.conversation_id.clone()),
        origin: Origin::Model,
        plugin_id: target.map_or("", |target| &target.listed.plugin_id),
        tool_name: target.map_or(&call.name, |target| &target.listed.tool.name),
        arguments: &call.arguments,
        offer: target.and_then(|target| target.offer.clone()),
        stop: &recorder.stop,
    });
    let (message, _) = invocation.run(checked.await).await?;
    Ok(Entry::ToolResult { call_id: call.id.clone(), text: transcript::result_text(&message) })
}

/// Joins neighbouring pieces of text, so that a client which cannot keep up gets fewer, larger events.
fn merge(deltas: impl Iterator<Item = Delta>) -> Vec<Delta> {
    let mut merged = vec![];
    for delta in deltas {
        match (merged.last_mut(), delta) {
            (Some(Delta::Text(text)), Delta::Text(more)) | (Some(Delta::Reasoning(text)), Delta::Reasoning(more)) => {
                *text += &more
            }
            (Some(Delta::CallArguments { id, text }), Delta::CallArguments { id: same, text: more }) if *id == same => {
                *text += &more
            }
            (_, delta) => merged.push(delta),
        }
    }
    merged
}
