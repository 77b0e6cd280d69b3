//! What a call asks of its user while it runs: a form, a visit to an address, or an account to connect.

use std::{collections::HashMap, sync::Arc};

use casement_plugins::{Answer, CallEvent, Elicitation};
use casement_protocol::*;
use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use crate::{Caller, Host, Result, cluster::Query, config::seconds, live::Feed, results::clip};

/// A server may ask for more scopes after each consent, but not for ever.
const MOST_CONNECTS_PER_CALL: usize = 3;

#[derive(Default)]
pub(crate) struct Inputs(Mutex<HashMap<InputId, Open>>);

struct Open {
    input: Input,
    owner: User,
    /// Absent if the question is to connect.
    elicitation: Option<Elicitation>,
    answer: oneshot::Sender<Answer>,
}

/// The call on whose behalf a user is asked.
#[derive(Clone, Copy)]
pub(super) struct Asker<'a> {
    pub owner: &'a User,
    pub conversation_id: &'a ConversationId,
    pub message_id: Option<&'a MessageId>,
    pub thread_id: Option<&'a ThreadId>,
    pub plugin_id: &'a str,
    pub tool_name: &'a str,
}

/// Takes a question down however its wait ends.
struct Shown<'a> {
    inputs: &'a Inputs,
    feed: Arc<Feed>,
    input_id: InputId,
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.inputs.0.lock().remove(&self.input_id);
        self.feed.publish(EventBody::InputResolved { input_id: self.input_id.clone() });
    }
}

impl Host {
    /// Tries a request, and if it needs the user's account, offers to connect one and tries again.
    pub(super) async fn connecting<T, Attempt>(&self, asker: Asker<'_>, attempt: impl Fn() -> Attempt) -> Result<T>
    where
        Attempt: Future<Output = Result<T>>,
    {
        let mut offers = 0;
        loop {
            let error = match attempt().await {
                Err(error) if error.code == ErrorCode::NotConnected && offers < MOST_CONNECTS_PER_CALL => error,
                ended => return ended,
            };
            offers += 1;
            let offer = async {
                let kind = self.connection(asker.plugin_id, asker.owner).await.ok()??.kind;
                Some(self.ask(asker, Question::Connect { text: error.message.clone(), kind }, None).await)
            };
            if !matches!(Box::pin(offer).await, Some(Answer::Accept(_))) {
                return Err(error);
            }
        }
    }

    /// Shows a call's progress and questions. It never ends by itself, so it is raced against the call.
    pub(super) async fn attend_call<T>(&self, asker: Asker<'_>, mut events: mpsc::Receiver<CallEvent>) -> T {
        let mut questions = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(event) = events.recv() => match event {
                    CallEvent::Elicit { request, answer } => questions.push(Box::pin(self.elicit(asker, request, answer))),
                    CallEvent::Progress { progress, total, message } => self.show_progress(asker, progress, total, message),
                },
                Some(()) = questions.next() => {}
                else => std::future::pending().await,
            }
        }
    }

    fn show_progress(&self, asker: Asker<'_>, done: f64, total: Option<f64>, text: Option<String>) {
        let Some(message_id) = asker.message_id.cloned() else { return };
        let progress = Progress { done, total, text: text.map(|text| clip(&text, 500).into()) };
        self.hub.feed(asker.owner, asker.conversation_id).publish(EventBody::ToolProgress { message_id, progress });
    }

    async fn elicit(&self, asker: Asker<'_>, request: Elicitation, mut answer: oneshot::Sender<Answer>) {
        let question = match &request {
            Elicitation::Form { message, schema } => {
                Question::Form { text: message.clone(), schema: schema.to_string() }
            }
            Elicitation::Url { message, url } => Question::Url { text: message.clone(), url: url.to_string() },
        };
        let given = tokio::select! {
            given = self.ask(asker, question, Some(request)) => given,
            () = answer.closed() => return,
        };
        let _ = answer.send(given);
    }

    async fn ask(&self, asker: Asker<'_>, question: Question, elicitation: Option<Elicitation>) -> Answer {
        let patience = self.limits().approval_seconds;
        let input = Input {
            input_id: InputId::generate(),
            conversation_id: asker.conversation_id.clone(),
            message_id: asker.message_id.cloned(),
            thread_id: asker.thread_id.cloned(),
            plugin_id: asker.plugin_id.into(),
            tool_name: crate::audit::short(asker.tool_name),
            question,
            expire_time: now_ms() + i64::from(patience) * 1000,
        };
        let (answer, answered) = oneshot::channel();
        {
            let mut all = self.inputs.0.lock();
            if all.values().filter(|open| open.owner == *asker.owner).count() >= self.limits().user_approvals {
                return Answer::Cancel;
            }
            all.insert(
                input.input_id.clone(),
                Open { input: input.clone(), owner: asker.owner.clone(), elicitation, answer },
            );
        }
        let shown = Shown {
            inputs: &self.inputs,
            feed: self.hub.feed(asker.owner, asker.conversation_id),
            input_id: input.input_id.clone(),
        };
        shown.feed.publish(EventBody::InputRequested { input });
        let answered = shown.feed.deleted.run_until_cancelled(tokio::time::timeout(seconds(patience), answered)).await;
        answered.and_then(|in_time| in_time.ok()?.ok()).unwrap_or(Answer::Cancel)
    }

    pub async fn list_inputs(
        &self,
        caller: &Caller,
        request: DescribeInputListRequest,
    ) -> Result<DescribeInputListReply> {
        let mut input_list = self.inputs.list(caller, &request);
        input_list.extend(self.cluster.gather(|| Query::Inputs(caller.clone(), request.clone())).await);
        input_list.sort_by_key(|input| input.expire_time);
        Ok(DescribeInputListReply { input_list })
    }

    pub async fn resolve_input(&self, caller: &Caller, request: ResolveInputRequest) -> Result<Empty> {
        let here = self.inputs.resolve(caller, &request);
        self.wherever_it_waits(here, || Query::ResolveInput(caller.clone(), request.clone())).await
    }
}

impl Inputs {
    pub fn list(&self, caller: &Caller, request: &DescribeInputListRequest) -> Vec<Input> {
        let wanted = request.conversation_id.as_ref().filter(|id| !id.as_str().is_empty());
        let all = self.0.lock();
        let own = all.values().filter(|open| caller.acts_for(&open.owner)).map(|open| &open.input);
        own.filter(|input| wanted.is_none_or(|id| *id == input.conversation_id)).cloned().collect()
    }

    pub fn resolve(&self, caller: &Caller, request: &ResolveInputRequest) -> Result<()> {
        let gone = || {
            ErrorCode::ResourceNotFound
                .because("There is no such question. It may have been answered, or have expired.")
        };
        let invalid =
            |why: String| ErrorCode::InvalidParameter.because(format!("`Content` does not fit the form: {why}"));
        let elicitation = {
            let all = self.0.lock();
            all.get(&request.input_id).filter(|open| caller.acts_for(&open.owner)).ok_or_else(gone)?.elicitation.clone()
        };
        let answer = match (request.decision, elicitation) {
            (InputDecision::Decline, _) => Answer::Decline,
            (InputDecision::Cancel, _) => Answer::Cancel,
            (InputDecision::Accept, Some(elicitation)) => {
                let content = casement_plugins::parse_json(request.content.as_deref().unwrap_or("{}"));
                Answer::Accept(
                    elicitation.check(content.map_err(|error| invalid(error.to_string()))?).map_err(invalid)?,
                )
            }
            (InputDecision::Accept, None) => {
                return Err(ErrorCode::InvalidParameter.because("This question is answered by `CreateConnection`."));
            }
        };
        let _ = self.0.lock().remove(&request.input_id).ok_or_else(gone)?.answer.send(answer);
        Ok(())
    }

    /// Lets the calls that waited for this connection go on.
    pub fn connected(&self, user: &User, plugin_id: &str) {
        let waited =
            |open: &Open| open.elicitation.is_none() && open.owner == *user && open.input.plugin_id == plugin_id;
        for (_, open) in self.0.lock().extract_if(|_, open| waited(open)) {
            let _ = open.answer.send(Answer::Accept(Default::default()));
        }
    }
}
