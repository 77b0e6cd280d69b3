use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep_until};

use crate::catalog::Hints;
use crate::connection::Connection;
use crate::diagnostics::{State, Status};
use crate::error::{Error, Fault};
use crate::json;
use crate::settings::Context;
use crate::slot::{Report, Slot};
use crate::tool::ToolList;
use crate::wire::Request;

const CACHE_BYTES: u64 = 64 << 20;
const CACHE_IDLE: Duration = Duration::from_secs(60 * 60);
const RESOURCE_PAGES: usize = 50;

/// One configured MCP server. In every method, `user` is the text that `{{user.id}}` stands for.
pub struct Plugin {
    context: Arc<Context>,
    slots: Mutex<Slots>,
    cache: moka::sync::Cache<CacheKey, (Arc<str>, Instant)>,
    this: Weak<Self>,
}

#[derive(Default)]
struct Slots {
    /// Serves everybody, unless it turns out to hold a session: then its first user takes it.
    shared: Option<Arc<Slot>>,
    by_user: HashMap<String, Arc<Slot>>,
}

#[derive(Clone, Eq, Hash, PartialEq)]
struct CacheKey {
    edition: u64,
    /// `None` for an entry that the server called public.
    user: Option<String>,
    method: &'static str,
    params: Map<String, Value>,
}

impl Plugin {
    pub(crate) fn start(context: Context) -> Arc<Self> {
        let cache = moka::sync::Cache::builder()
            .max_capacity(CACHE_BYTES)
            .time_to_idle(CACHE_IDLE)
            .weigher(|_, (result, _): &(Arc<str>, Instant)| u32::try_from(result.len() + 512).unwrap_or(u32::MAX))
            .build();
        let context = Arc::new(context);
        let plugin = Arc::new_cyclic(|this| Self { context, slots: Mutex::default(), cache, this: this.clone() });
        // A server that is told who asks is not contacted in nobody's name.
        if !plugin.context.spec.transport.identifies_user() {
            let mut slots = plugin.slots.lock();
            slots.shared = Some(plugin.open_slot(""));
        }
        plugin
    }

    pub fn id(&self) -> &str {
        &self.context.spec.id
    }

    pub fn status(&self) -> Status {
        self.context.diagnostics.status()
    }

    /// The same `Arc` for as long as the list is unchanged, with no I/O while it is fresh.
    pub async fn tools(&self, user: &str) -> Result<Arc<ToolList>, Error> {
        self.attempt(user, Repeat::Safe, |slot, connection| async move { slot.catalog.tools(&connection).await }).await
    }

    /// The result as the server wrote it. Dropping the future cancels the call at the server.
    pub async fn call_tool(
        &self,
        user: &str,
        name: &str,
        arguments: Map<String, Value>,
        correlation_id: &str,
    ) -> Result<Arc<str>, Error> {
        let request = &Request::call(name, arguments, correlation_id);
        self.attempt(user, Repeat::OnlyIfRefused, |_, connection| async move { self.send(&connection, request).await })
            .await
    }

    pub async fn read_resource(&self, user: &str, uri: &str) -> Result<Arc<str>, Error> {
        self.cached(user, &Request::read(uri)).await
    }

    pub async fn list_resources(&self, user: &str, cursor: Option<String>) -> Result<Arc<str>, Error> {
        self.cached(user, &Request::list("resources/list", cursor)).await
    }

    pub async fn list_resource_templates(&self, user: &str, cursor: Option<String>) -> Result<Arc<str>, Error> {
        self.cached(user, &Request::list("resources/templates/list", cursor)).await
    }

    /// Any request that changes nothing, past every cache.
    pub async fn request(
        &self,
        user: &str,
        method: &'static str,
        params: Map<String, Value>,
    ) -> Result<Arc<str>, Error> {
        let request = &Request::other(method, params);
        self.attempt(user, Repeat::Safe, |_, connection| async move { self.send(&connection, request).await }).await
    }

    /// The `_meta` of the `resources/list` entry for `uri`, if there is one.
    pub async fn listed_resource_meta(&self, user: &str, uri: &str) -> Option<Value> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            resources: Vec<&'a RawValue>,
        }
        let mut cursor = None;
        for _ in 0..RESOURCE_PAGES {
            let page = self.list_resources(user, cursor.clone()).await.ok()?;
            let entries = serde_json::from_str::<Page>(&page).ok()?.resources;
            let mut entries = entries.iter().filter_map(|entry| json::parse::<Value>(entry.get()).ok());
            if let Some(mut entry) = entries.find(|entry| entry["uri"] == uri) {
                return entry.get_mut("_meta").map(Value::take).filter(Value::is_object);
            }
            cursor = Some(Hints::of(&page).next_cursor().filter(|next| Some(next) != cursor.as_ref())?);
        }
        None
    }

    async fn cached(&self, user: &str, request: &Arc<Request>) -> Result<Arc<str>, Error> {
        self.attempt(user, Repeat::Safe, |slot, connection| async move {
            let (edition, method) = (slot.catalog.resources_edition(), request.method);
            let public = CacheKey { edition, user: None, method, params: request.params.clone() };
            let private = CacheKey { user: Some(user.to_owned()), ..public.clone() };
            let fresh = |key: &CacheKey| self.cache.get(key).filter(|(_, expires)| Instant::now() < *expires);
            if let Some((result, _)) = fresh(&public).or_else(|| fresh(&private)) {
                return Ok(result);
            }
            let result = self.send(&connection, request).await?;
            let hints = Hints::of(&result);
            if let Some(ttl) = hints.ttl().filter(|ttl| !ttl.is_zero()) {
                let key = if hints.is_public() { public } else { private };
                self.cache.insert(key, (result.clone(), Instant::now() + ttl));
            }
            Ok(result)
        })
        .await
    }

    async fn send(&self, connection: &Connection, request: &Arc<Request>) -> Result<Arc<str>, Fault> {
        let limits = &self.context.limits;
        let result = connection.request(request, limits.call_timeout).await?;
        if result.len() > limits.result_bytes { Err(Fault::TooLarge) } else { Ok(result) }
    }

    /// Runs `work` on the user's connection, and once more if that is both safe and likely to help.
    async fn attempt<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        user: &str,
        repeat: Repeat,
        work: impl Fn(Arc<Slot>, Arc<Connection>) -> F,
    ) -> Result<T, Error> {
        let mut repeated = false;
        loop {
            let (slot, connection) = self.route(user).await.map_err(|fault| self.context.unavailable(&fault))?;
            let outcome = work(slot.clone(), connection).await;
            slot.touch();
            match outcome {
                Err(Fault::Forgotten(_)) if !repeated => {}
                Err(Fault::Interrupted(_)) if !repeated && repeat == Repeat::Safe => {}
                outcome => return outcome.map_err(|fault| self.context.failed(fault)),
            }
            repeated = true;
        }
    }

    async fn route(&self, user: &str) -> Result<(Arc<Slot>, Arc<Connection>), Fault> {
        loop {
            let (slot, is_shared) = {
                let mut slots = self.slots.lock();
                match slots.shared.as_ref().or_else(|| slots.by_user.get(user)) {
                    Some(slot) => (slot.clone(), slots.shared.is_some()),
                    None => (slots.by_user.entry(user.to_owned()).or_insert(self.open_slot(user)).clone(), false),
                }
            };
            let connection = slot.connection().await?;
            if !is_shared || !connection.line.has_session() {
                return Ok((slot, connection));
            }
            let mut slots = self.slots.lock();
            if let Some(slot) = slots.shared.take() {
                slot.touch();
                slots.by_user.insert(user.to_owned(), slot);
            }
        }
    }

    fn open_slot(&self, user: &str) -> Arc<Slot> {
        let opened = Arc::new(Slot::new(self.context.clone()));
        let (plugin, slot, user) = (self.this.upgrade().expect("self is alive"), opened.clone(), user.to_owned());
        self.context.tasks.spawn(async move {
            tokio::select! {
                biased;
                () = plugin.context.stop.cancelled() => {}
                () = plugin.release_when_idle(&slot) => {}
                () = slot.supervise(&user, |report| plugin.record(&slot, report)) => {}
            }
            slot.close();
        });
        opened
    }

    async fn release_when_idle(&self, slot: &Arc<Slot>) {
        let idle = self.context.timing.session_idle;
        loop {
            sleep_until(slot.last_used() + idle).await;
            let mut slots = self.slots.lock();
            // Any holder beyond the table and this task is a request.
            if slots.shared.is_some() || Arc::strong_count(slot) > 2 {
                slot.touch();
            } else if slot.last_used().elapsed() >= idle {
                slots.by_user.retain(|_, kept| !Arc::ptr_eq(kept, slot));
                return;
            }
        }
    }

    fn record(&self, slot: &Arc<Slot>, report: Report) {
        let (state, fault) = match report {
            Report::Ready(connection) => {
                return self.context.diagnostics.update(|status| {
                    (status.state, status.error) = (State::Ready, None);
                    status.server_name.clone_from(&connection.server_name);
                    status.protocol_version = Some(connection.protocol_version.to_string());
                });
            }
            Report::Reconnecting(fault) => (State::Connecting, fault),
            Report::Down(fault) => (State::Failed, fault),
        };
        // One user being refused does not mean that the server is down.
        if !self.slots.lock().by_user.values().any(|other| !Arc::ptr_eq(other, slot) && other.is_ready()) {
            let error = self.context.unavailable(fault).to_string();
            self.context.diagnostics.update(|status| (status.state, status.error) = (state, Some(error)));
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
