//! Users' credentials for plugins, encrypted at rest.

use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    hkdf,
};

use crate::{Result, Store, credentials::random, sql::sql};

pub struct Secrets {
    store: Store,
    key: LessSafeKey,
}

/// Whose secret it is, and for what. It is sealed with the secret, so a row cannot be moved to another user.
#[derive(Clone, Copy)]
pub struct SecretName<'a> {
    pub plugin_id: &'a str,
    pub owner: &'a str,
    pub kind: &'a str,
}

impl SecretName<'_> {
    fn aad(self) -> Aad<String> {
        Aad::from(serde_json::json!([self.plugin_id, self.owner, self.kind]).to_string())
    }
}

impl Secrets {
    pub fn new(store: &Store) -> Self {
        let derived = hkdf::Salt::new(hkdf::HKDF_SHA256, b"casement secrets").extract(store.key.as_bytes());
        let key = UnboundKey::from(derived.expand(&[], &CHACHA20_POLY1305).expect("one key is within HKDF's output"));
        Self { store: store.clone(), key: LessSafeKey::new(key) }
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
        let open = || {
            let mut bytes = hex::decode(sealed).ok()?;
            let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
            let plain = self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), name.aad(), rest).ok()?;
            String::from_utf8(plain.into()).ok()
        };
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
        let (nonce, mut bytes) = (random::<NONCE_LEN>(), secret.into_bytes());
        let sealing = self.key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), name.aad(), &mut bytes);
        sealing.expect("a credential is far below the cipher's limit");
        let upsert = sql!(
            "INSERT INTO secrets VALUES ($1, $2, $3, $4)
             ON CONFLICT (plugin_id, owner, kind) DO UPDATE SET sealed = excluded.sealed",
            name.plugin_id,
            name.owner,
            name.kind,
            hex::encode([&nonce[..], &bytes].concat())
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
