//! The key that seals the audit log and encrypts users' credentials. The database never holds it, so access to the
//! database alone can neither forge nor read with it.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use sqlx::{Any, Executor};

use crate::{
    Error, Location, Result, Store,
    credentials::{random_secret, sha256},
    database::{file_error, private_file},
    pools::rows,
    sql::sql,
};

pub(crate) const FILE: &str = "local.key";
const FINGERPRINT: &str = "local key fingerprint";

#[derive(Default)]
pub struct KeyChoice {
    /// Used in place of the file in the data folder.
    pub configured: Option<String>,
    /// Go on even though the data was written with another key.
    pub replaces_lost: bool,
}

impl KeyChoice {
    pub(crate) fn stored(&self, data_dir: &Path) -> Result<Option<String>> {
        let path = data_dir.join(FILE);
        Ok(match (&self.configured, fs::read_to_string(&path)) {
            (Some(key), _) => Some(key.clone()),
            (None, Err(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
            (None, read) => Some(read.map_err(file_error(&path))?.trim().to_owned()).filter(|key| !key.is_empty()),
        })
    }
}

impl Location {
    pub fn key_file(&self) -> PathBuf {
        self.data_dir.join(FILE)
    }
}

pub(crate) fn fingerprint(key: &str) -> String {
    sha256(format!("{FINGERPRINT} {key}"))
}

/// That of the key which the data was written with.
pub(crate) async fn expected_fingerprint(database: impl Executor<'_, Database = Any>) -> Result<Option<String>> {
    let select = sql!("SELECT value FROM signing_keys WHERE name = $1", FINGERPRINT);
    Ok(rows(database, select, |row| row.text("value")).await?.pop())
}

impl Store {
    /// Finds or makes the key, and refuses one that would make good data look damaged.
    pub(crate) async fn load_key(&self, choice: &KeyChoice) -> Result<String> {
        let path = self.data_dir.join(FILE);
        if choice.replaces_lost {
            self.execute(sql!("DELETE FROM signing_keys WHERE name = $1", FINGERPRINT)).await?;
        }
        let (stored, expected) = (choice.stored(&self.data_dir)?, expected_fingerprint(&self.pools.reader()).await?);
        let key = match stored {
            Some(key) => key,
            None if expected.is_some() => return Err(Error::WrongKey { path }),
            None => {
                let key = random_secret();
                let mut file = private_file().open(&path).map_err(file_error(&path))?;
                file.write_all(key.as_bytes()).and_then(|()| file.sync_all()).map_err(file_error(&path))?;
                key
            }
        };
        let fingerprint = fingerprint(&key);
        if self.signing_key_or(FINGERPRINT, || fingerprint.clone()).await? != fingerprint {
            return Err(Error::WrongKey { path });
        }
        Ok(key)
    }
}
