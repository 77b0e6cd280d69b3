//! Keys, revocations and single-use tokens.

use std::collections::HashMap;

use casement_protocol::now_ms;
use ring::{digest, rand};

use crate::{Result, Store, pools::rows, sql::sql};

impl Store {
    /// The signing key with this name, which is random unless it exists already.
    pub async fn signing_key(&self, name: &str) -> Result<String> {
        self.signing_key_or(name, random_secret).await
    }

    pub async fn signing_key_or(&self, name: &str, generate: impl Fn() -> String) -> Result<String> {
        loop {
            let select = sql!("SELECT value FROM signing_keys WHERE name = $1", name);
            if let Some(key) = self.row(select, |row| row.text("value")).await? {
                return Ok(key);
            }
            self.execute(sql!("INSERT INTO signing_keys VALUES ($1, $2) ON CONFLICT DO NOTHING", name, generate()))
                .await?;
        }
    }

    /// Rises whenever keys are discarded or tokens revoked.
    pub async fn access_version(&self) -> Result<i64> {
        Ok(self.row(sql!("SELECT version FROM access_version"), |row| row.int("version")).await?.unwrap_or(0))
    }

    /// Refuses a subject's tokens issued up to now, and discards these signing keys. The refusal lapses at `expires_at`.
    pub async fn revoke(&self, subject: &str, expires_at: i64, discarded_keys: &[&str]) -> Result<()> {
        let mut transaction = self.begin().await?;
        sql!("UPDATE access_version SET version = version + 1").execute(&mut *transaction).await?;
        let clear = sql!("DELETE FROM revocations WHERE expires_at < $1 OR subject = $2", now_ms(), subject);
        clear.execute(&mut *transaction).await?;
        sql!("INSERT INTO revocations VALUES ($1, $2, $3)", subject, now_ms(), expires_at)
            .execute(&mut *transaction)
            .await?;
        for name in discarded_keys {
            sql!("DELETE FROM signing_keys WHERE name = $1", name).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// When each subject's tokens were last revoked.
    pub async fn revocations(&self) -> Result<HashMap<String, i64>> {
        let all =
            self.rows(sql!("SELECT * FROM revocations"), |row| Ok((row.text("subject")?, row.int("revoked_at")?)));
        Ok(all.await?.into_iter().collect())
    }

    /// Makes a token that can be exchanged for `proof` once, before `expires_at`.
    pub async fn create_socket_token(&self, proof: &str, expires_at: i64) -> Result<String> {
        let token = random_secret();
        let mut transaction = self.begin().await?;
        sql!("DELETE FROM socket_tokens WHERE expires_at < $1", now_ms()).execute(&mut *transaction).await?;
        let insert = sql!("INSERT INTO socket_tokens VALUES ($1, $2, $3)", sha256(&token), expires_at, proof);
        insert.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(token)
    }

    pub async fn spend_socket_token(&self, token: &str) -> Result<Option<String>> {
        let mut transaction = self.begin().await?;
        let delete = sql!(
            "DELETE FROM socket_tokens WHERE hash = $1 AND expires_at >= $2 RETURNING proof",
            sha256(token),
            now_ms()
        );
        let mut spent = rows(&mut *transaction, delete, |row| row.text("proof")).await?;
        transaction.commit().await?;
        Ok(spent.pop())
    }
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    rand::generate(&rand::SystemRandom::new()).expect("the system has a random source").expose()
}

pub(crate) fn random_secret() -> String {
    hex::encode(random::<32>())
}

/// In hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes.as_ref()))
}
