//! Users' own accounts at plugins.

use casement_plugins::{ConnectionState, CredentialKind, SecretKey, Vault, VaultError};
use casement_protocol::*;
use casement_store::{SecretName, Secrets};
use futures::{
    FutureExt, TryFutureExt,
    future::{BoxFuture, join_all},
};

use crate::{Caller, Host, Result, audit_access, cluster::Notice, plugin_failure};

/// Keeps the plugins' credentials in the database.
pub struct StoredVault(pub Secrets);

fn name(key: SecretKey<'_>) -> SecretName<'_> {
    SecretName { plugin_id: key.plugin, owner: key.user, kind: key.kind.as_str() }
}

/// The cause goes to the log, and not to the user whom the plugin's error reaches.
fn hidden(error: casement_store::Error) -> VaultError {
    Error::from(error).into()
}

type Stored<'a, T> = BoxFuture<'a, std::result::Result<T, VaultError>>;

impl Vault for StoredVault {
    fn get<'a>(&'a self, key: SecretKey<'a>) -> Stored<'a, Option<String>> {
        self.0.get(name(key)).map_err(hidden).boxed()
    }

    fn put<'a>(&'a self, key: SecretKey<'a>, secret: String) -> Stored<'a, ()> {
        self.0.put(name(key), secret).map_err(hidden).boxed()
    }

    fn delete<'a>(&'a self, key: SecretKey<'a>) -> Stored<'a, ()> {
        self.0.delete(name(key)).map_err(hidden).boxed()
    }

    fn lock<'a>(&'a self, key: SecretKey<'a>) -> Stored<'a, Box<dyn Send + Sync>> {
        self.0.lock(name(key)).map_ok(|lease| Box::new(lease) as _).map_err(hidden).boxed()
    }
}

impl Host {
    /// `None` if the plugin wants nothing of the user.
    pub(crate) async fn connection(&self, plugin_id: &str, user: &User) -> Result<Option<Connection>> {
        let (kind, connected) = match self.plugin(plugin_id)?.connection(user.key()).await.map_err(plugin_failure)? {
            ConnectionState::NotNeeded => return Ok(None),
            ConnectionState::Missing(kind) => (kind, false),
            ConnectionState::Connected(kind) => (kind, true),
        };
        let kind = match kind {
            CredentialKind::OAuth => ConnectionKind::OAuth,
            CredentialKind::ApiKey => ConnectionKind::ApiKey,
        };
        Ok(Some(Connection { plugin_id: plugin_id.into(), kind, connected }))
    }

    pub async fn list_connections(&self, caller: &Caller) -> Result<DescribeConnectionListReply> {
        let user = caller.user()?;
        let mut asking = vec![];
        for plugin in self.plugins_for(&caller.member()) {
            asking.push(async move {
                // That a server wants OAuth is known only once it has refused a request.
                let _ = plugin.tools(user.key()).await;
                self.connection(plugin.id(), user).await.ok().flatten()
            });
        }
        Ok(DescribeConnectionListReply { connection_list: join_all(asking).await.into_iter().flatten().collect() })
    }

    pub async fn create_connection(
        &self,
        caller: &Caller,
        request: CreateConnectionRequest,
    ) -> Result<CreateConnectionReply> {
        let (user, plugin) = (caller.user()?, self.plugin_for(&request.plugin_id, &caller.member())?);
        self.rates.check(user, None)?;
        let Some(key) = request.api_key else {
            let authorization = plugin.begin_authorization(user.key()).await.map_err(plugin_failure)?;
            return Ok(CreateConnectionReply { url: Some(authorization.url.into()) });
        };
        plugin.set_api_key(user.key(), &key).await.map_err(plugin_failure)?;
        self.note_connection(user, plugin.id(), true, "entered an API key").await?;
        Ok(CreateConnectionReply { url: None })
    }

    pub async fn finish_connection(&self, caller: &Caller, request: FinishConnectionRequest) -> Result<Empty> {
        let (user, plugin) = (caller.user()?, self.plugin_for(&request.plugin_id, &caller.member())?);
        self.rates.check(user, None)?;
        plugin.finish_authorization(user.key(), request.query.trim_start_matches('?')).await.map_err(plugin_failure)?;
        self.note_connection(user, plugin.id(), true, "connected an account").await?;
        Ok(Empty {})
    }

    pub async fn delete_connection(&self, caller: &Caller, request: DeleteConnectionRequest) -> Result<Empty> {
        let (user, plugin) = (caller.user()?, self.plugin_for(&request.plugin_id, &caller.member())?);
        self.rates.check(user, None)?;
        plugin.disconnect(user.key()).await.map_err(plugin_failure)?;
        self.note_connection(user, plugin.id(), false, "removed a connection").await?;
        Ok(Empty {})
    }

    async fn note_connection(&self, user: &User, plugin_id: &str, connected: bool, what: &str) -> Result<()> {
        let audited = audit_access(&self.audit, user.key(), plugin_id, what).await;
        if connected {
            self.inputs.connected(user, plugin_id)
        }
        self.cluster
            .announce(Notice::CredentialChanged { user: user.clone(), plugin_id: plugin_id.into(), connected })
            .await;
        self.hub.tell_user(
            user,
            EventBody::PluginChanged { plugin_id: plugin_id.into(), change: PluginChange::Connection }.into(),
        );
        audited
    }
}
