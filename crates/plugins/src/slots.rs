//! Which slot serves which user.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::sleep_until;

use crate::account::Account;
use crate::connection::Connection;
use crate::context::Context;
use crate::diagnostics::State;
use crate::error::Fault;
use crate::slot::{Report, Slot};

pub(crate) struct Slots {
    context: Arc<Context>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// Serves everybody, unless it turns out to hold a session: then its first user takes it.
    shared: Option<Arc<Slot>>,
    by_user: HashMap<String, Arc<Slot>>,
    /// Counts changes of credentials, so that one read before a change is not put to use after it.
    changes: u64,
}

impl Table {
    /// The user's slot, and whether it is the shared one.
    fn find(&self, user: &str) -> Option<(Arc<Slot>, bool)> {
        let is_live = |slot: &&Arc<Slot>| slot.account.retirement().is_none();
        let shared = self.shared.as_ref().filter(is_live);
        let slot = shared.or_else(|| self.by_user.get(user).filter(is_live))?;
        Some((slot.clone(), shared.is_some()))
    }

    fn remove(&mut self, slot: &Arc<Slot>) {
        self.shared.take_if(|shared| Arc::ptr_eq(shared, slot));
        self.by_user.retain(|_, kept| !Arc::ptr_eq(kept, slot));
    }
}

/// Any holder beyond the table and the slot's own task is a request.
fn is_busy(slot: &Arc<Slot>) -> bool {
    Arc::strong_count(slot) > 2
}

impl Slots {
    pub fn start(context: Arc<Context>) -> Arc<Self> {
        let slots = Arc::new(Self { context, table: Mutex::default() });
        let account = Account::bare(&slots.context, "");
        // A server that is told who asks is not contacted in nobody's name.
        if !account.is_personal() {
            let mut table = slots.table.lock();
            table.shared = Some(slots.open(account));
        }
        slots
    }

    pub async fn route(self: &Arc<Self>, user: &str) -> Result<(Arc<Slot>, Arc<Connection>), Fault> {
        loop {
            let found = self.table.lock().find(user);
            let (slot, is_shared) = match found {
                Some(found) => found,
                None => Box::pin(self.admit(user)).await?,
            };
            let connection = slot.connection().await?;
            if !is_shared || !connection.line.has_session() {
                return Ok((slot, connection));
            }
            let mut table = self.table.lock();
            if let Some(slot) = table.shared.take().filter(|slot| slot.account.retirement().is_none()) {
                slot.touch();
                table.by_user.insert(user.to_owned(), slot);
            }
        }
    }

    pub fn of_users(&self) -> Vec<Arc<Slot>> {
        self.table.lock().by_user.values().cloned().collect()
    }

    pub fn forget(&self, user: &str) {
        let mut table = self.table.lock();
        table.changes += 1;
        table.by_user.remove(user).inspect(|slot| slot.account.retire(Fault::Replaced));
    }

    async fn admit(self: &Arc<Self>, user: &str) -> Result<(Arc<Slot>, bool), Fault> {
        loop {
            let changes = self.table.lock().changes;
            let account = Account::open(&self.context, user).await?;
            let mut table = self.table.lock();
            if let Some(found) = table.find(user) {
                return Ok(found);
            }
            if table.changes == changes {
                self.make_room(&mut table)?;
                let slot = self.open(account);
                table.by_user.insert(user.to_owned(), slot.clone());
                return Ok((slot, false));
            }
        }
    }

    /// At the cap on sessions or processes, the one that has been idle longest gives way.
    fn make_room(&self, table: &mut Table) -> Result<(), Fault> {
        let (cap, what, key) = match self.context.identity.processes {
            Some(cap) => (cap, "processes", "processes"),
            None => (self.context.limits.sessions, "sessions", "limits.plugin_sessions"),
        };
        if table.by_user.len() < cap {
            return Ok(());
        }
        let idle = table.by_user.values().filter(|slot| !is_busy(slot)).min_by_key(|slot| slot.last_used()).cloned();
        let idle = idle.ok_or_else(|| {
            Fault::Start(format!("all {cap} of its {what} are busy for other users. Try again, or raise `{key}`."))
        })?;
        idle.account.retire(Fault::Replaced);
        table.remove(&idle);
        Ok(())
    }

    fn open(self: &Arc<Self>, account: Account) -> Arc<Slot> {
        let opened = Arc::new(Slot::new(Arc::new(account)));
        let (slots, slot) = (self.clone(), opened.clone());
        self.context.tasks.spawn(async move {
            tokio::select! {
                biased;
                () = slots.context.stop.cancelled() => {}
                () = slot.account.retired() => {}
                () = slots.release_when_idle(&slot) => {}
                refusal = slot.supervise(|report| slots.record(&slot, report)) => slot.account.turned_away(refusal),
            }
            slots.table.lock().remove(&slot);
            slot.close();
        });
        opened
    }

    async fn release_when_idle(&self, slot: &Arc<Slot>) {
        let idle = self.context.timing.session_idle;
        loop {
            sleep_until(slot.last_used() + idle).await;
            let mut table = self.table.lock();
            if table.shared.is_some() || is_busy(slot) {
                slot.touch();
            } else if slot.last_used().elapsed() >= idle {
                return table.remove(slot);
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
        if self.table.lock().by_user.values().any(|other| !Arc::ptr_eq(other, slot) && other.is_ready()) {
            return;
        }
        let mut error = self.context.unavailable(fault).to_string();
        if slot.account.is_personal() && fault.quotes_server() {
            // Everybody sees the status.
            let general =
                format!("Plugin \"{}\" could not connect for a user. The log says why.", self.context.spec.id);
            if self.context.diagnostics.status().error.as_ref() != Some(&general) {
                tracing::warn!(user = slot.account.user, "{error}");
            }
            error = general;
        }
        self.context.diagnostics.update(|status| (status.state, status.error) = (state, Some(error)));
    }
}
