use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio_util::sync::DropGuard;

use crate::answers::{Answers, Purpose, Question};
use crate::callers::Caller;
use crate::catalog::Hints;
use crate::connection::Connection;
use crate::context::Context;
use crate::diagnostics::Status;
use crate::elicitation::CallOptions;
use crate::error::{Error, Fault};
use crate::identity::Identity;
use crate::json;
use crate::shape::Shape;
use crate::slot::Slot;
use crate::slots::Slots;
use crate::spec::PluginSpec;
use crate::tool::ToolList;
use crate::wire::Request;
use crate::writing::Arguments;

const RESOURCE_PAGES: usize = 50;
/// How often one request follows its user to a new slot.
const MOVES: usize = 4;

/// One configured MCP server. In every method, `user` is the text that `{{user.id}}` stands for.
pub struct Plugin {
    pub(crate) context: Arc<Context>,
    pub(crate) slots: Arc<Slots>,
    answers: Answers,
    _stop: DropGuard,
}

impl Plugin {
    pub(crate) fn start(context: Context) -> Arc<Self> {
        let context = Arc::new(context);
        let _stop = context.stop.clone().drop_guard();
        Arc::new(Self { slots: Slots::start(context.clone()), answers: Answers::new(context.clone()), context, _stop })
    }

    /// Whether it runs with exactly these settings.
    pub fn is(&self, spec: &PluginSpec, identity: &Identity) -> bool {
        self.context.spec == *spec && self.context.identity == *identity
    }

    pub fn id(&self) -> &str {
        &self.context.spec.id
    }

    pub fn takes_assertions(&self) -> bool {
        self.context.signs()
    }

    pub fn status(&self) -> Status {
        self.context.diagnostics.status()
    }

    /// The same `Arc` for as long as the list is unchanged, with no I/O while it is fresh.
    pub async fn tools(&self, user: &str) -> Result<Arc<ToolList>, Error> {
        self.attempt(user, Repeat::Safe, |slot, connection| async move { slot.catalog.tools(&connection).await }).await
    }

    pub async fn call_tool(
        &self,
        user: &str,
        name: &str,
        arguments: Map<String, Value>,
        correlation_id: &str,
    ) -> Result<Arc<str>, Error> {
        self.call_tool_with(user, name, arguments, CallOptions { correlation_id, events: None }).await
    }

    /// The result as the server wrote it. Dropping the future cancels the call at the server.
    pub async fn call_tool_with(
        &self,
        user: &str,
        name: &str,
        arguments: impl Into<Arguments>,
        options: CallOptions<'_>,
    ) -> Result<Arc<str>, Error> {
        let request = &Request::call(name, arguments.into(), options.correlation_id, Caller::new(user, options.events));
        let _withdraw_questions = request.listener().map(|listener| listener.ended.drop_guard_ref());
        self.attempt(user, Repeat::OnlyIfRefused, |_, connection| async move { self.send(&connection, request).await })
            .await
    }

    pub async fn read_resource(&self, user: &str, uri: &str) -> Result<Arc<str>, Error> {
        self.read_resource_for(Purpose::Other, user, uri).await
    }

    pub async fn read_resource_for(&self, purpose: Purpose, user: &str, uri: &str) -> Result<Arc<str>, Error> {
        self.cached(purpose, user, &Request::read(uri, user)).await
    }

    pub async fn list_resources(&self, user: &str, cursor: Option<String>) -> Result<Arc<str>, Error> {
        self.list_resources_for(Purpose::Other, user, cursor).await
    }

    async fn list_resources_for(
        &self,
        purpose: Purpose,
        user: &str,
        cursor: Option<String>,
    ) -> Result<Arc<str>, Error> {
        self.cached(purpose, user, &Request::list("resources/list", cursor, Some(user))).await
    }

    pub async fn list_resource_templates(&self, user: &str, cursor: Option<String>) -> Result<Arc<str>, Error> {
        self.cached(Purpose::Other, user, &Request::list("resources/templates/list", cursor, Some(user))).await
    }

    /// Any request that changes nothing, past every cache.
    pub async fn request(
        &self,
        user: &str,
        method: &'static str,
        params: Map<String, Value>,
    ) -> Result<Arc<str>, Error> {
        let request = &Request::other(method, params, user);
        self.attempt(user, Repeat::Safe, |_, connection| async move { self.send(&connection, request).await }).await
    }

    /// The `_meta` of the `resources/list` entry for `uri`, if there is one.
    pub async fn listed_resource_meta(&self, purpose: Purpose, user: &str, uri: &str) -> Option<Value> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            resources: Vec<&'a RawValue>,
        }
        let mut cursor = None;
        for _ in 0..RESOURCE_PAGES {
            let page = self.list_resources_for(purpose, user, cursor.clone()).await.ok()?;
            let entries = serde_json::from_str::<Page>(&page).ok()?.resources;
            let mut entries = entries.iter().filter_map(|entry| json::parse::<Value>(entry.get()).ok());
            if let Some(mut entry) = entries.find(|entry| entry["uri"] == uri) {
                return entry.get_mut("_meta").map(Value::take).filter(Value::is_object);
            }
            cursor = Some(Hints::of(&page).next_cursor().filter(|next| Some(next) != cursor.as_ref())?);
        }
        None
    }

    async fn cached(&self, purpose: Purpose, user: &str, request: &Arc<Request>) -> Result<Arc<str>, Error> {
        self.attempt(user, Repeat::Safe, |slot, connection| async move {
            let question = Question::new(slot.catalog.resources_edition(), user, request);
            if let Some(result) = self.answers.recall(&question, purpose) {
                return Ok(result);
            }
            let result = self.send(&connection, request).await?;
            self.answers.keep(question, purpose, result.clone());
            Ok(result)
        })
        .await
    }

    async fn send(&self, connection: &Connection, request: &Arc<Request>) -> Result<Arc<str>, Fault> {
        let limits = &self.context.limits;
        let result = connection.request(request, limits.call_timeout).await?;
        match result {
            _ if result.len() > limits.result_bytes => Err(Fault::TooLarge),
            _ if Shape::is_deeper(&result, limits.result_depth) => Err(Fault::TooDeep(limits.result_depth)),
            result => Ok(result),
        }
    }

    /// Runs `work` on the user's connection, and once more if that is both safe and likely to help.
    async fn attempt<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        user: &str,
        repeat: Repeat,
        work: impl Fn(Arc<Slot>, Arc<Connection>) -> F,
    ) -> Result<T, Error> {
        let mut repeated = false;
        let mut moves = 0..MOVES;
        loop {
            let (slot, connection) = match self.slots.route(user).await {
                Err(Fault::Replaced) if moves.next().is_some() => continue,
                routed => routed.map_err(|fault| self.context.unavailable(&fault))?,
            };
            let outcome = work(slot.clone(), connection).await;
            slot.touch();
            if matches!(outcome, Err(Fault::Timeout(_))) {
                slot.timed_out.notify_one();
            }
            match outcome {
                Err(Fault::Replaced) if moves.next().is_some() => continue,
                Err(Fault::Forgotten(_)) if !repeated => {}
                Err(Fault::Interrupted(_)) if !repeated && repeat == Repeat::Safe => {}
                outcome => return outcome.map_err(|fault| self.context.failed(fault)),
            }
            repeated = true;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    /// The request changes nothing.
    Safe,
    /// Only when the server says that it did not run the request.
    OnlyIfRefused,
}
