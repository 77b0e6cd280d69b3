//! One tool call in a conversation: its message, its View, and its way through the door.

use std::{sync::Arc, time::Instant};

use casement_protocol::*;
use casement_store::CallDetails;

use super::{
    CANCELLED,
    recorder::{Recorder, content_added},
};
use crate::{
    Result,
    catalog::Listed,
    door::{Checked, Halt, Verdict},
    results::{self, clip},
};

pub(super) struct Invocation<'a> {
    recorder: &'a Recorder,
    message: Message,
    /// Goes out with the message's first commit.
    added: Option<EventBody>,
    model_call_id: Option<String>,
    /// The tool's definition, once it has a View.
    tool: String,
    admitted: bool,
}

pub(super) type Ending = std::result::Result<Arc<str>, Halt>;

impl<'a> Invocation<'a> {
    /// Adds the message as soon as the model has named a tool. Its View starts now, unless the call may be stopped.
    pub async fn of_model(recorder: &'a Recorder, id: String, name: &str, listed: Option<&Listed>) -> Result<Self> {
        let (plugin_id, tool_name, title) = match listed {
            Some(listed) => (&*listed.plugin_id, &*listed.tool.name, &*listed.tool.title),
            None => ("", clip(name, 256), clip(name, 256)),
        };
        let call = tool_call(Origin::Model, plugin_id, tool_name, String::new());
        let mut this = Self::new(recorder, call, title, Some(id));
        let early = listed.filter(|listed| listed.rights.verdict(Origin::Model) == Verdict::Run);
        let view = early.and_then(|listed| this.open_view(listed, ThreadId::generate()));
        this.save(view.into_iter().collect()).await?;
        Ok(this)
    }

    /// Nothing is stored until the call waits for approval or has been let through, which is at once.
    pub fn of_checked(recorder: &'a Recorder, origin: Origin, checked: &Checked) -> Self {
        let Listed { plugin_id, tool, .. } = &checked.listed;
        Self::new(recorder, tool_call(origin, plugin_id, &tool.name, checked.arguments()), &tool.title, None)
    }

    fn new(recorder: &'a Recorder, call: ToolCall, title: &str, model_call_id: Option<String>) -> Self {
        let message = recorder.record.new_message(MessageType::ToolCall, Status::Pending);
        let message = Message { title: Some(title.into()), tool_call: Some(call), ..message };
        let added = Some(EventBody::MessageAdded { message: message.clone() });
        Self { recorder, message, added, model_call_id, tool: String::new(), admitted: false }
    }

    pub fn is(&self, model_call_id: &str) -> bool {
        self.model_call_id.as_deref() == Some(model_call_id)
    }

    pub fn add_arguments(&mut self, text: String) {
        *self.arguments() += &text;
        let (record_id, message_id) = (self.message.record_id.clone(), self.message.message_id.clone());
        self.recorder.feed.publish(EventBody::ArgumentsDelta { record_id, message_id, text });
    }

    pub fn arguments(&mut self) -> &mut String {
        &mut self.call().arguments
    }

    /// Takes the call through the rest of the door and stores its end. An error means that storage failed.
    pub async fn run(mut self, checked: Result<Checked>) -> Result<(Message, Ending)> {
        let ending = match checked {
            Ok(checked) => self.admit_and_send(checked).await,
            Err(error) => Err(error.into()),
        };
        Ok((self.end(&ending).await?, ending))
    }

    async fn admit_and_send(&mut self, mut checked: Checked) -> Ending {
        let Recorder { host, stop, .. } = self.recorder;
        *self.arguments() = checked.arguments();
        let listed = checked.listed.clone();
        let thread_id = self.message.mcp_app().map_or_else(ThreadId::generate, |app| app.thread_id.clone());
        if listed.resource_uri().is_some() {
            checked.opens(&thread_id);
        }
        if checked.needs_approval() {
            self.save(vec![self.whole()]).await?;
        }
        let admitted = host.admit(checked, Some(&self.message.message_id), stop).await?;
        (self.admitted, self.message.status) = (true, Status::Processing);
        let view = if self.message.mcp_app().is_none() { self.open_view(&listed, thread_id) } else { None };
        let events = view.into_iter().chain([self.whole()]).collect();
        // A call that history would not show is not sent. That includes one whose record another node has closed.
        if let Err(error) = self.save(events).await {
            self.admitted = false;
            host.withdraw(admitted);
            return Err(error.into());
        }
        let started = Instant::now();
        let ending = host.send(admitted, stop).await;
        self.call().duration_ms = Some(started.elapsed().as_millis() as i64);
        ending
    }

    pub async fn end(mut self, ending: &Ending) -> Result<Message> {
        let (status, text) = match ending {
            Ok(result) => {
                let status = if results::is_error(result) { Status::Failed } else { Status::Success };
                (status, results::result_text(result, self.recorder.host.limits().model_text_bytes))
            }
            Err(Halt::Stopped) if self.admitted => (Status::Stop, CANCELLED.into()),
            Err(Halt::Stopped) => (Status::Stop, "The call was cancelled before it ran.".into()),
            Err(Halt::Failed(error)) => {
                (Status::Failed, clip(&error.message, self.recorder.host.limits().model_text_bytes).into())
            }
        };
        let result = ending.as_ref().ok();
        if let Some(Content::McpApp { mcp_app }) = self.message.contents.first_mut() {
            mcp_app.tool_result = result.cloned();
        }
        self.message.status = status;
        self.message.contents.push(Content::Text { text });
        let done =
            EventBody::MessageDone { message_id: self.message.message_id.clone(), message: self.message.clone() };
        let events = self.added.take().into_iter().chain([done]).collect();
        let details = CallDetails { result: result.map(|result| &**result), ..self.details() };
        self.recorder.save(&self.message, details, events).await?;
        Ok(self.message)
    }

    /// Adds the View to the message, if the tool has one, and returns the event that says so.
    fn open_view(&mut self, listed: &Listed, thread_id: ThreadId) -> Option<EventBody> {
        let resource_uri = listed.resource_uri()?.into();
        let mcp_app = McpApp { thread_id, plugin_id: listed.plugin_id.clone(), resource_uri, tool_result: None };
        self.tool = listed.tool.definition.to_string();
        self.message.contents.push(Content::McpApp { mcp_app: mcp_app.clone() });
        Some(content_added(&self.message, Content::McpApp { mcp_app }))
    }

    async fn save(&mut self, events: Vec<EventBody>) -> Result<()> {
        let events: Vec<_> = self.added.take().into_iter().chain(events).collect();
        let opens_view = events.iter().any(|event| matches!(event, EventBody::ContentAdded { .. }));
        self.recorder.save(&self.message, self.details(), events).await?;
        if let Some(app) = self.message.mcp_app().filter(|_| opens_view) {
            drop(self.recorder.host.read_view_template(&self.recorder.owner.user, app));
        }
        Ok(())
    }

    fn whole(&self) -> EventBody {
        EventBody::MessageProcessing { message_id: self.message.message_id.clone(), message: self.message.clone() }
    }

    fn details(&self) -> CallDetails<'_> {
        CallDetails {
            model_call_id: self.model_call_id.as_deref(),
            tool: &self.tool,
            admitted: self.admitted,
            result: None,
        }
    }

    fn call(&mut self) -> &mut ToolCall {
        self.message.tool_call.as_mut().expect("an invocation's message is a tool call")
    }
}

fn tool_call(origin: Origin, plugin_id: &str, tool_name: &str, arguments: String) -> ToolCall {
    ToolCall {
        plugin_id: plugin_id.into(),
        tool_name: tool_name.into(),
        origin,
        arguments,
        duration_ms: None,
        progress: None,
    }
}
