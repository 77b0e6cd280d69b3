//! Users' credentials for plugins, encrypted at rest.

use crate::{Lease, Result, Store, cipher::Cipher, sql::sql};

pub struct Secrets {
    store: Store,
    cipher: Cipher,
}

/// Whose secret it is, and for what. It is sealed with the secret, so a row cannot be moved to another user.
#[derive(Clone, Copy)]
pub struct SecretName<'a> {
    pub plugin_id: &'a str,
    pub owner: &'a str,
    pub kind: &'a str,
}

impl SecretName<'_> {
    fn text(self) -> String {
        serde_json::json!([self.plugin_id, self.owner, self.kind]).to_string()
    }
}

impl Secrets {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), cipher: Cipher::new(store, "casement secrets") }
    }

    /// Keeps other nodes from a secret between reading it and writing it back.
    pub async fn lock(&self, name: SecretName<'_>) -> Result<Lease> {
        self.store.lease(name.text()).await
    }

    /// A secret that this key cannot open counts as absent, so its owner is asked to connect again.
    pub async fn get(&self, name: SecretName<'_>) -> Result<Option<String>> {
        let select = sql!(
            "SELECT sealed FROM secrets WHERE plugin_id = $1 AND owner = $2 AND kind = $3",
            name.plugin_id,
            name.owner,
            name.kind
        );
        let Some(sealed) = self.store.row(select, |row| row.text::<String>("sealed")).await? else { return Ok(None) };
        let open = || String::from_utf8(self.cipher.open(&name.text(), hex::decode(sealed).ok()?)?).ok();
        let secret = open();
        if secret.is_none() {
            tracing::warn!(
                "a credential for the plugin {:?} cannot be decrypted, so its owner must connect again",
                name.plugin_id
            );
        }
        Ok(secret)
    }

    pub async fn put(&self, name: SecretName<'_>, secret: String) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO secrets VALUES ($1, $2, $3, $4)
             ON CONFLICT (plugin_id, owner, kind) DO UPDATE SET sealed = excluded.sealed",
            name.plugin_id,
            name.owner,
            name.kind,
            hex::encode(self.cipher.seal(&name.text(), secret.into_bytes()))
        );
        self.store.execute(upsert).await.map(drop)
    }

    pub async fn delete(&self, name: SecretName<'_>) -> Result<()> {
        let delete = sql!(
            "DELETE FROM secrets WHERE plugin_id = $1 AND owner = $2 AND kind = $3",
            name.plugin_id,
            name.owner,
            name.kind
        );
        self.store.execute(delete).await.map(drop)
    }
}
