//! What one connection's server offers, and for how long that may be believed.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::account::Account;
use crate::connection::Connection;
use crate::context::Context;
use crate::diagnostics::ChangeKind;
use crate::error::{Fault, METHOD_NOT_FOUND};
use crate::json::{self, shorten};
use crate::tool::{Tool, ToolList};
use crate::wire::{self, Request};

/// SDKs say `ttlMs: 0` by default, and a burst of calls should not list once each.
const SHORTEST_LIST_LIFE: Duration = Duration::from_millis(100);
const LONGEST_TTL: Duration = Duration::from_secs(24 * 60 * 60);
const WARNINGS_SHOWN: usize = 20;
/// Pages in a row that bring no new tool, before paging is given up.
const BARREN_PAGES: usize = 20;

/// The fields that any list or read may carry. One of the wrong type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Hints {
    ttl_ms: Value,
    cache_scope: Value,
    next_cursor: Value,
}

impl Hints {
    pub fn of(result: &str) -> Self {
        json::parse(result).unwrap_or_default()
    }

    pub fn ttl(&self) -> Option<Duration> {
        self.ttl_ms.as_f64().map(|ms| Duration::from_millis(ms as u64).min(LONGEST_TTL))
    }

    pub fn is_public(&self) -> bool {
        self.cache_scope == "public"
    }

    pub fn next_cursor(&self) -> Option<String> {
        self.next_cursor.as_str().filter(|cursor| !cursor.is_empty()).map(Into::into)
    }
}

struct Listing {
    tools: Arc<ToolList>,
    edition: u64,
    expires: Option<Instant>,
}

pub(crate) struct Catalog {
    context: Arc<Context>,
    /// Empty if it is everybody's.
    user: String,
    listing: Mutex<Listing>,
    /// Held while listing, so that a crowd of callers asks once.
    turn: tokio::sync::Mutex<()>,
    tools_edition: AtomicU64,
    resources_edition: AtomicU64,
    /// Wakes the slot, which lists again in the background.
    pub outdated: Notify,
    resources_outdated: Notify,
}

/// Editions are unique across catalogs, so one alone keys a cache entry.
fn new_edition() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Catalog {
    pub fn new(account: &Account) -> Self {
        Self {
            context: account.context.clone(),
            user: account.user.clone(),
            listing: Mutex::new(Listing { tools: Arc::default(), edition: 0, expires: None }),
            turn: tokio::sync::Mutex::default(),
            tools_edition: new_edition().into(),
            resources_edition: new_edition().into(),
            outdated: Notify::new(),
            resources_outdated: Notify::new(),
        }
    }

    pub fn tools_changed(&self) {
        self.tools_edition.store(new_edition(), Ordering::Release);
        self.outdated.notify_one();
    }

    pub fn resources_changed(&self) {
        self.forget_resources();
        self.resources_outdated.notify_one();
    }

    /// Every socket hears of a change, so a server that reports them without end is passed on at this pace.
    pub async fn announce_resources(&self, pause: Duration) {
        loop {
            self.resources_outdated.notified().await;
            self.context.diagnostics.announce(ChangeKind::Resources, &self.user);
            sleep(pause).await;
        }
    }

    pub fn forget_resources(&self) {
        self.resources_edition.store(new_edition(), Ordering::Release);
    }

    pub fn resources_edition(&self) -> u64 {
        self.resources_edition.load(Ordering::Acquire)
    }

    pub fn last_tools(&self) -> Arc<ToolList> {
        self.listing.lock().tools.clone()
    }

    fn fresh_tools(&self) -> Option<Arc<ToolList>> {
        let listing = self.listing.lock();
        let current = listing.edition == self.tools_edition.load(Ordering::Acquire);
        (current && listing.expires.is_none_or(|expires| Instant::now() < expires)).then(|| listing.tools.clone())
    }

    /// The list for a caller who cannot wait long. A server that is busy with a slow call keeps its last list.
    pub async fn tools(&self, connection: &Connection) -> Result<Arc<ToolList>, Fault> {
        if let Some(tools) = self.fresh_tools() {
            return Ok(tools);
        }
        timeout(self.context.timing.wait, Box::pin(self.refresh(connection))).await.unwrap_or_else(|_| {
            let mut listing = self.listing.lock();
            listing.edition = self.tools_edition.load(Ordering::Acquire);
            listing.expires = Some(Instant::now() + self.context.timing.relist);
            self.outdated.notify_one();
            Ok(listing.tools.clone())
        })
    }

    async fn refresh(&self, connection: &Connection) -> Result<Arc<ToolList>, Fault> {
        let _turn = self.turn.lock().await;
        match self.fresh_tools() {
            Some(tools) => Ok(tools),
            None => self.list(connection).await,
        }
    }

    /// Lists again, whatever is cached.
    pub async fn reload(&self, connection: &Connection) -> Result<(), Fault> {
        let _turn = self.turn.lock().await;
        let limit = self.context.timing.connect;
        timeout(limit, self.list(connection)).await.unwrap_or(Err(Fault::Timeout(limit))).map(drop)
    }

    async fn list(&self, connection: &Connection) -> Result<Arc<ToolList>, Fault> {
        let Context { timing, limits, diagnostics, .. } = &*self.context;
        let edition = self.tools_edition.load(Ordering::Acquire);
        let mirrors_arguments = self.context.is_http() && !connection.protocol_version.has_initialize();
        let mut pages =
            Pages { limit: limits.tools, bytes_left: limits.message_bytes(), mirrors_arguments, ..Pages::default() };
        pages.read(connection, timing.connect).await?;

        // A child process can always tell us of a change. An HTTP server may have been replaced unnoticed.
        let life = pages.ttl.or(self.context.is_http().then_some(timing.relist));
        let expires = life.map(|life| Instant::now() + life.max(SHORTEST_LIST_LIFE));
        let before = self.last_tools();
        let changed = *before != pages.tools;
        let tools = if changed { Arc::new(pages.tools) } else { before };
        *self.listing.lock() = Listing { tools: tools.clone(), edition, expires };
        let account = &connection.line.account;
        let warnings = pages.warnings.iter().map(|warning| diagnostics.redact(&account.redact(warning)));
        if !account.is_personal() {
            diagnostics.update(|status| status.warnings = warnings.collect());
        } else if changed {
            // They name this user's tools, and everybody sees the status.
            warnings.for_each(|warning| tracing::warn!(plugin = self.context.spec.id, user = self.user, "{warning}"));
        }
        if changed {
            diagnostics.announce(ChangeKind::Tools, &self.user);
        }
        Ok(tools)
    }
}

#[derive(Default)]
struct Pages {
    limit: usize,
    /// Pages and their cursors are kept, so together they get the room of one message.
    bytes_left: usize,
    mirrors_arguments: bool,
    tools: ToolList,
    ttl: Option<Duration>,
    warnings: Vec<String>,
}

impl Pages {
    async fn read(&mut self, connection: &Connection, time_limit: Duration) -> Result<(), Fault> {
        let mut cursors = HashSet::new();
        let mut cursor = None;
        let mut barren = 0;
        loop {
            let is_first = cursor.is_none();
            let page = match connection.request(&Request::list("tools/list", cursor, None), time_limit).await {
                Ok(page) => page,
                Err(Fault::Rpc { code: METHOD_NOT_FOUND, .. }) if is_first => return Ok(()),
                Err(fault @ Fault::Rpc { .. }) if !is_first => {
                    self.warnings.push(format!("The tool list may be incomplete: for a later page the server {fault}"));
                    return Ok(());
                }
                Err(fault) => return Err(fault),
            };
            let Some(bytes_left) = self.bytes_left.checked_sub(page.len()) else {
                let kept = self.tools.len();
                self.warnings
                    .push(format!("Only the first {kept} tools fit. Raise `limits.result_bytes` for the rest."));
                return Ok(());
            };
            self.bytes_left = bytes_left;
            let hints = Hints::of(&page);
            self.ttl = self.ttl.into_iter().chain(hints.ttl()).min();
            let before = self.tools.len();
            if !self.add(&page)? {
                let limit = self.limit;
                self.warnings
                    .push(format!("Only the first {limit} tools are used. Raise `limits.plugin_tools` for the rest."));
                return Ok(());
            }
            barren = if self.tools.len() == before { barren + 1 } else { 0 };
            let Some(next) = hints.next_cursor() else { return Ok(()) };
            if !cursors.insert(next.clone()) || barren == BARREN_PAGES {
                self.warnings.push("The tool list may be incomplete: its pages never end. Fix nextCursor.".into());
                return Ok(());
            }
            cursor = Some(next);
        }
    }

    /// Returns whether all of the page fitted under the limit.
    fn add(&mut self, page: &str) -> Result<bool, Fault> {
        #[derive(Deserialize)]
        struct Page<'a> {
            #[serde(borrow)]
            tools: Option<Vec<&'a RawValue>>,
        }
        let page: Page = serde_json::from_str(page).map_err(|_| Fault::Malformed("an unreadable tool list".into()))?;
        for raw in page.tools.unwrap_or_default() {
            let mut tool = json::parse(raw.get()).map_err(|error| error.to_string()).and_then(Tool::from_definition);
            if self.mirrors_arguments {
                tool = tool.and_then(|tool| wire::check_mirrored(&tool.input_schema).map(|()| tool));
            }
            match tool {
                Ok(tool) if self.tools.get(&tool.name).is_some() => {
                    self.warn(format!("The tool \"{}\" is listed more than once. The first is used.", tool.name));
                }
                Ok(_) if self.tools.len() == self.limit => return Ok(false),
                Ok(tool) => self.tools.push(tool),
                Err(reason) => self.warn(format!("A tool is left out because {reason}: {}", shorten(raw.get(), 80))),
            }
        }
        Ok(true)
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < WARNINGS_SHOWN && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
