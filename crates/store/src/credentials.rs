//! Keys and single-use tokens.

use std::{fs, io::Write, path::PathBuf};

use casement_protocol::{User, now_ms};
use ring::{digest, rand};

use crate::{
    Result, Store,
    database::{file_error, private_file, rows},
    sql::sql,
};

impl Store {
    /// The signing key with this name, generated on first use.
    pub async fn signing_key(&self, name: &str) -> Result<String> {
        let mut transaction = self.begin().await?;
        let upsert = sql!(
            "INSERT INTO signing_keys (name, value) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value",
            name,
            random_secret()
        );
        let key = rows(&mut *transaction, upsert, |row| row.text("value")).await?.remove(0);
        transaction.commit().await?;
        Ok(key)
    }

    /// A key that the database never holds, so that access to the database alone cannot forge with it.
    pub(crate) fn local_key(&self) -> Result<String> {
        let path = self.local_key_path();
        Ok(fs::read_to_string(&path).map_err(file_error(&path))?.trim().into())
    }

    pub(crate) fn create_local_key(&self) -> Result<()> {
        let path = self.local_key_path();
        let create = || {
            let mut file = private_file().open(&path)?;
            if file.metadata()?.len() == 0 {
                file.write_all(random_secret().as_bytes())?;
                file.sync_all()?;
            }
            Ok(())
        };
        create().map_err(file_error(&path))
    }

    fn local_key_path(&self) -> PathBuf {
        self.data_dir.join("local.key")
    }

    /// Makes a token that opens one socket before `expires_at`; that socket lasts until `session_expires_at`.
    pub async fn create_socket_token(&self, owner: &User, expires_at: i64, session_expires_at: i64) -> Result<String> {
        let token = random_secret();
        let mut transaction = self.begin().await?;
        sql!("DELETE FROM socket_tokens WHERE expires_at < $1", now_ms()).execute(&mut *transaction).await?;
        let hash = sha256(&token);
        let insert =
            sql!("INSERT INTO socket_tokens VALUES ($1, $2, $3, $4)", hash, owner, expires_at, session_expires_at);
        insert.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(token)
    }

    /// Spends a token, giving its owner and the end of the session.
    pub async fn spend_socket_token(&self, token: &str) -> Result<Option<(User, i64)>> {
        let mut transaction = self.begin().await?;
        let delete = sql!(
            "DELETE FROM socket_tokens WHERE hash = $1 AND expires_at >= $2 RETURNING owner, session_expires_at",
            sha256(token),
            now_ms()
        );
        let mut spent =
            rows(&mut *transaction, delete, |row| Ok((row.user("owner")?, row.int("session_expires_at")?))).await?;
        transaction.commit().await?;
        Ok(spent.pop())
    }
}

fn random_secret() -> String {
    let bytes = rand::generate::<[u8; 32]>(&rand::SystemRandom::new()).expect("the system has a random source");
    hex::encode(bytes.expose())
}

pub(crate) fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}
