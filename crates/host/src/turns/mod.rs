//! Starting, stopping and recovering records: the turns of the agent loop, and tools that are run directly.

mod agent;
mod invocation;
mod recorder;
mod toolbox;
mod transcript;

use std::{collections::HashMap, sync::Arc, time::Duration};

use casement_protocol::*;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::{invocation::Invocation, recorder::Recorder};
use crate::{
    Caller, Host, Link, Result,
    config::check_size,
    door::{Authority, Call, Halt},
};

/// A message sent right after Stop waits this long for the stopped turn to store its end.
const TURN_HANDOVER: Duration = Duration::from_millis(1500);

/// What the model and the person are told of a call that never ended.
const CANCELLED: &str = "The call was cancelled before it finished. It may or may not have taken effect.";

/// The records that are being written.
#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<RecordId, Run>>);

struct Run {
    record: Record,
    stop: CancellationToken,
}

impl Running {
    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn records_of(&self, conversation: &ConversationId) -> Vec<Record> {
        let runs = self.0.lock();
        runs.values().filter(|run| run.record.conversation_id == *conversation).map(|run| run.record.clone()).collect()
    }

    pub fn stop_all_in(&self, conversation: &ConversationId) {
        self.stop(|record| record.conversation_id == *conversation);
    }

    fn stop(&self, chosen: impl Fn(&Record) -> bool) {
        self.0.lock().values().filter(|run| chosen(&run.record)).for_each(|run| run.stop.cancel());
    }
}

fn interrupted() -> Error {
    ErrorCode::InternalError.because("Casement stopped before this reply was finished.")
}

impl Host {
    /// Stores the question, starts the turn, and returns the record that will hold the reply.
    /// The link follows the conversation from then on; the turn does not depend on it.
    pub async fn start_turn(
        self: &Arc<Self>,
        caller: &Caller,
        link: &Arc<Link>,
        request: ChatRequest,
    ) -> Result<Record> {
        let id = request.conversation_id;
        let text = self.question_text(request.contents)?;
        let feed = self.hub.feed(&id);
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
        let turn = tokio::time::timeout(TURN_HANDOVER, feed.turn.clone().lock_owned()).await.map_err(|_| {
            ErrorCode::ResourceInUse
                .because("A reply is still being written in this conversation. Wait for it, or stop it.")
        })?;

        let _order = feed.order.lock().await;
        if known.is_none() {
            self.store.create_conversation(&id, owner).await?;
        }
        let conversation = self.conversation(caller, &id).await?;
        let mut question = Record::new(id.clone(), Role::User, Status::Success);
        let title = title_from(&text);
        let message = question.new_message(MessageType::Question, Status::Success);
        question.messages.push(Message { title: app, contents: vec![Content::Text { text }], ..message });
        feed.keep_follower(link, request.incremental);
        let opening = recorder::Opening { question: Some(question), request_id: request.request_id, title };
        let recorder = Recorder::open(self, &feed, caller.member_as(&conversation.owner), opening).await?;
        let record = recorder.record.clone();
        self.tasks.spawn(async move {
            let ending = agent::run(&recorder).await;
            recorder.close(ending.err()).await;
            drop(turn);
        });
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
        let id = &request.record_id;
        self.running.stop(|record| record.record_id == *id || record.related_record_id.as_ref() == Some(id));
        Ok(Empty {})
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
        let feed = self.hub.feed(&checked.conversation_id);
        let opening = recorder::Opening {
            question: None,
            request_id: String::new(),
            title: title_from(&checked.listed.tool.title),
        };
        let order = feed.order.lock().await;
        let recorder = Recorder::open(self, &feed, checked.owner.clone(), opening).await?;
        drop(order);
        let invoking = async { Invocation::of_checked(&recorder, origin, &checked).await?.run(Ok(checked)).await };
        let (message, result) = match invoking.await {
            Ok(ended) => ended,
            Err(error) => {
                recorder.close(Some(error.clone().into())).await;
                return Err(error);
            }
        };
        // The message says why a call failed, so the record itself ends well unless it was stopped.
        recorder.close(matches!(result, Err(Halt::Stopped)).then_some(Halt::Stopped)).await;
        Ok(RunToolReply {
            result: result.map_err(Halt::into_error)?,
            text: transcript::result_text(&message),
            mcp_app: message.mcp_app().cloned(),
            record_id: message.record_id,
            message_id: message.message_id,
        })
    }

    pub(crate) async fn close_interrupted_records(&self) -> Result<()> {
        for stored in self.store.open_records().await? {
            let record = Record { status: Status::Failed, error_info: Some(interrupted()), ..stored.record };
            self.store.close_record(&record, CANCELLED).await?;
        }
        Ok(())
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
