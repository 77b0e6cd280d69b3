//! Starting, stopping and recovering records: the turns of the agent loop, and tools that are run directly.

mod agent;
mod invocation;
mod orphans;
mod recorder;
mod running;
mod toolbox;
mod transcript;

use std::{sync::Arc, time::Duration};

use casement_protocol::*;
use tokio::time::Instant;

pub(crate) use self::running::Running;
use self::{
    invocation::Invocation,
    recorder::{Opening, Recorder},
};
use crate::{
    Caller, Host, Link, RequestId, Result,
    cluster::{Query, no_answer},
    config::check_size,
    door::{Authority, Call, Halt},
};

/// A message sent right after Stop waits this long for the stopped turn to store its end.
const TURN_HANDOVER: Duration = Duration::from_millis(1500);
const HANDOVER_RETRY: Duration = Duration::from_millis(50);

/// What the model and the person are told of a call that never ended.
const CANCELLED: &str = "The call was cancelled before it finished. It may or may not have taken effect.";

fn interrupted() -> Error {
    casement_store::Error::Closed.into()
}

impl Host {
    /// Stores the question, starts the turn, and returns the record that will hold the reply.
    /// The link follows the conversation from then on; the turn does not depend on it.
    pub async fn start_turn(
        self: &Arc<Self>,
        caller: &Caller,
        link: &Arc<Link>,
        mut request: ChatRequest,
    ) -> Result<Record> {
        RequestId::reconcile(&mut request.request_id);
        // A drain waits for a turn that is only just starting, too.
        let _starting = self.tasks.token();
        let id = request.conversation_id;
        let text = self.question_text(request.contents)?;
        let known = self.store.conversation(&id).await?;
        if known.as_ref().is_some_and(|row| !caller.acts_for(&row.owner)) {
            return Err(crate::conversations::no_conversation());
        }
        if known.is_none() && !id.is_well_formed() {
            return Err(
                ErrorCode::InvalidParameter.because("`ConversationId` must be 32 to 64 letters, digits, `_` or `-`.")
            );
        }
        if self.model.is_none() {
            let advice = "No model is configured. Start Casement with `--model PROVIDER/NAME`, or add `[model]` to casement.toml.";
            return Err(ErrorCode::FailedOperation.because(advice));
        }
        let app = match request.thread_id.filter(|id| !id.as_str().is_empty()) {
            Some(thread_id) => Some(self.app_that_speaks(caller, &thread_id, &id).await?),
            None => None,
        };
        let owner = match &known {
            Some(row) => &row.owner,
            None => caller.user()?,
        };
        self.rates.check(owner, None)?;
        let seat = self.rates.seat_turn(owner)?;
        if known.is_none() {
            self.store.create_conversation(&id, owner).await?;
        }
        let conversation = match known {
            Some(row) => row,
            None => self.conversation(caller, &id).await?,
        };
        let feed = self.feed_to_follow(&conversation).await?;
        let mut question = Record::new(id.clone(), Role::User, Status::Success);
        let title = title_from(&text);
        let message = question.new_message(MessageType::Question, Status::Success);
        question.messages.push(Message { title: app, contents: vec![Content::Text { text }], ..message });
        let follower = Some((link, request.incremental));
        let opening = Opening { question: Some(&question), request_id: &request.request_id, title: &title, follower };
        let give_up = Instant::now() + TURN_HANDOVER;
        let recorder = loop {
            match Recorder::open(self, &feed, caller.member_as(&conversation.owner), opening).await {
                Err(error) if error.code == ErrorCode::ResourceInUse && Instant::now() < give_up => {
                    tokio::time::sleep(HANDOVER_RETRY).await
                }
                opened => break opened?,
            }
        };
        let record = recorder.record.clone();
        self.tasks.spawn(RequestId::carry(async move {
            let ending = agent::run(&recorder).await;
            drop(seat);
            recorder.close(ending.err()).await;
        }));
        Ok(record)
    }

    fn question_text(&self, contents: Vec<Content>) -> Result<String> {
        let parts = contents.into_iter().map(|content| match content {
            Content::Text { text } => Ok(text),
            Content::McpApp { .. } => Err(ErrorCode::InvalidParameter.because("`Contents` may hold only text.")),
        });
        let text = parts.collect::<Result<Vec<_>>>()?.join("\n");
        check_size("The message", text.len(), "message_bytes", self.limits().message_bytes)?;
        if text.trim().is_empty() {
            return Err(ErrorCode::InvalidParameter.because("`Contents` holds no text."));
        }
        Ok(text)
    }

    /// The title to label a View's message with.
    async fn app_that_speaks(
        &self,
        caller: &Caller,
        thread_id: &ThreadId,
        conversation: &ConversationId,
    ) -> Result<String> {
        let view = self.view(caller, thread_id).await?;
        self.check_view_may_act(&view)?;
        if view.conversation_id != *conversation {
            return Err(ErrorCode::InvalidParameter.because("That View belongs to another conversation."));
        }
        Ok(view.title.clone())
    }

    /// Stopping a record that has ended already is not an error.
    pub async fn stop_generation(&self, caller: &Caller, request: StopGenerationRequest) -> Result<Empty> {
        let stored = self.store.record(&request.record_id).await?.ok_or_else(crate::conversations::no_conversation)?;
        self.conversation(caller, &stored.record.conversation_id).await?;
        let id = request.record_id;
        match self.wherever_it_waits(self.stop_here(&id), || Query::Stop(id.clone())).await {
            Err(error) if error.code == ErrorCode::ResourceNotFound => {}
            stopped => return stopped,
        }
        // Just after an outage, the node that is writing it may not be back in touch yet.
        let open = self.store.records_open_at(&stored.record.conversation_id, i64::MAX).await?;
        let is_meant = |record: &Record| record.record_id == id || record.related_record_id.as_ref() == Some(&id);
        if open.iter().any(is_meant) { Err(no_answer()) } else { Ok(Empty {}) }
    }

    pub(crate) fn stop_here(&self, id: &RecordId) -> Result<()> {
        let stopped = self.running.stop_record(id);
        stopped.then_some(()).ok_or_else(|| ErrorCode::ResourceNotFound.because("It is not running."))
    }

    pub async fn run_tool(self: &Arc<Self>, caller: &Caller, request: RunToolRequest) -> Result<RunToolReply> {
        let origin = match request.origin {
            None if caller.is_backend() => Origin::Model,
            None => Origin::User,
            Some(origin @ (Origin::Model | Origin::User)) => origin,
            Some(_) => return Err(ErrorCode::InvalidParameter.because("`Origin` must be `model` or `user`.")),
        };
        let call = Call {
            authority: Authority::Conversation(caller, request.conversation_id),
            origin,
            plugin_id: &request.plugin_id,
            tool_name: &request.tool_name,
            arguments: request.arguments.as_deref().unwrap_or_default(),
            offer: None,
            stop: &self.closing,
        };
        let checked = self.check(call).await?;
        let feed = self.hub.feed(&checked.owner.user, &checked.conversation_id);
        let title = title_from(&checked.listed.tool.title);
        let opening = Opening { question: None, request_id: "", title: &title, follower: None };
        let recorder = Recorder::open(self, &feed, checked.owner.clone(), opening).await?;
        let (message, result) = match Invocation::of_checked(&recorder, origin, &checked).run(Ok(checked)).await {
            Ok(ended) => ended,
            Err(error) => {
                recorder.close(Some(error.clone().into())).await;
                return Err(error);
            }
        };
        // The message says why a call failed, so the record itself ends well unless it was stopped.
        recorder.close(matches!(result, Err(Halt::Stopped)).then_some(Halt::Stopped)).await;
        let result = Some(result.map_err(Halt::into_error)?).filter(|_| request.omit_result != Some(true));
        Ok(RunToolReply {
            text: transcript::result_text(&message),
            mcp_app: message.mcp_app().map(|app| McpApp { tool_result: result.clone(), ..app.clone() }),
            result: result.unwrap_or_default(),
            record_id: message.record_id,
            message_id: message.message_id,
        })
    }
}

fn title_from(text: &str) -> String {
    const CHARS: usize = 60;
    let line = text.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.trim_end().into(),
    }
}
