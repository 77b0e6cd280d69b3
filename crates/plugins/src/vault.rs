//! Where users' credentials are kept.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedMutexGuard;

use crate::error::Fault;

pub type VaultError = Box<dyn std::error::Error + Send + Sync>;

type VaultGuard = Box<dyn Send + Sync>;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum SecretKind {
    ApiKey,
    Tokens,
    /// Those begun and not yet finished.
    Authorizations,
    /// Casement's own registration with the authorization server.
    Client,
}

impl SecretKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ApiKey => "api_key",
            Self::Tokens => "tokens",
            Self::Authorizations => "authorizations",
            Self::Client => "client",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SecretKey<'a> {
    pub plugin: &'a str,
    /// Empty for a secret of the plugin's own.
    pub user: &'a str,
    pub kind: SecretKind,
}

/// Stores opaque strings.
pub trait Vault: Send + Sync {
    fn get<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<Option<String>, VaultError>>;

    fn put<'a>(&'a self, key: SecretKey<'a>, secret: String) -> BoxFuture<'a, Result<(), VaultError>>;

    fn delete<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<(), VaultError>>;

    /// Keeps other processes that share the vault from a secret, until the guard is dropped.
    fn lock<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<VaultGuard, VaultError>>;
}

/// Forgets everything when the process ends.
#[derive(Default)]
pub struct MemoryVault(Mutex<HashMap<(String, String, SecretKind), String>>);

fn owned(key: SecretKey) -> (String, String, SecretKind) {
    (key.plugin.into(), key.user.into(), key.kind)
}

impl Vault for MemoryVault {
    fn get<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<Option<String>, VaultError>> {
        ready(Ok(self.0.lock().get(&owned(key)).cloned())).boxed()
    }

    fn put<'a>(&'a self, key: SecretKey<'a>, secret: String) -> BoxFuture<'a, Result<(), VaultError>> {
        self.0.lock().insert(owned(key), secret);
        ready(Ok(())).boxed()
    }

    fn delete<'a>(&'a self, key: SecretKey<'a>) -> BoxFuture<'a, Result<(), VaultError>> {
        self.0.lock().remove(&owned(key));
        ready(Ok(())).boxed()
    }

    fn lock<'a>(&'a self, _: SecretKey<'a>) -> BoxFuture<'a, Result<VaultGuard, VaultError>> {
        ready(Ok(Box::new(()) as VaultGuard)).boxed()
    }
}

type Turns = HashMap<(String, SecretKind), Weak<tokio::sync::Mutex<()>>>;

/// One plugin's part of the vault, as JSON.
pub(crate) struct Secrets {
    plugin: String,
    vault: Arc<dyn Vault>,
    turns: Mutex<Turns>,
}

impl Secrets {
    pub fn new(plugin: &str, vault: Arc<dyn Vault>) -> Self {
        Self { plugin: plugin.into(), vault, turns: Mutex::default() }
    }

    /// A record that cannot be read counts as absent, so that connecting again replaces it.
    pub async fn get<T: DeserializeOwned>(&self, user: &str, kind: SecretKind) -> Result<Option<T>, Fault> {
        let text = self.vault.get(self.key(user, kind)).await.map_err(|error| self.fault(error))?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub async fn put(&self, user: &str, kind: SecretKind, record: &impl Serialize) -> Result<(), Fault> {
        let text = serde_json::to_string(record).expect("records are plain data");
        self.vault.put(self.key(user, kind), text).await.map_err(|error| self.fault(error))
    }

    pub async fn delete(&self, user: &str, kind: SecretKind) -> Result<(), Fault> {
        self.vault.delete(self.key(user, kind)).await.map_err(|error| self.fault(error))
    }

    /// To be held from reading a record to writing it back.
    pub async fn lock(&self, user: &str, kind: SecretKind) -> Result<(VaultGuard, OwnedMutexGuard<()>), Fault> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let kept = turns.entry((user.into(), kind)).or_default();
            let turn = kept.upgrade().unwrap_or_default();
            *kept = Arc::downgrade(&turn);
            turn
        };
        let turn = turn.lock_owned().await;
        Ok((self.vault.lock(self.key(user, kind)).await.map_err(|error| self.fault(error))?, turn))
    }

    fn key<'a>(&'a self, user: &'a str, kind: SecretKind) -> SecretKey<'a> {
        SecretKey { plugin: &self.plugin, user, kind }
    }

    fn fault(&self, error: VaultError) -> Fault {
        tracing::warn!(plugin = self.plugin, "Stored credentials are out of reach: {error}");
        Fault::Authorization("Casement could not read or store its credentials. Try again; the log says why.".into())
    }
}
