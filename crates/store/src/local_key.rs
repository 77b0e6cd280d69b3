//! The key that seals the audit log and encrypts users' credentials. The database never holds it, so access to the
//! database alone can neither forge nor read with it.

use std::{fs, io::Write};

use crate::{
    Error, Result, Store,
    credentials::{random_secret, sha256},
    database::{file_error, private_file},
    sql::sql,
};

const FILE: &str = "local.key";
const FINGERPRINT: &str = "local key fingerprint";

#[derive(Default)]
pub struct KeyChoice {
    /// Used in place of the file in the data folder.
    pub configured: Option<String>,
    /// Go on even though the data was written with another key.
    pub replaces_lost: bool,
}

impl Store {
    /// Finds or makes the key, and refuses one that would make good data look damaged.
    pub(crate) async fn load_key(&self, choice: &KeyChoice) -> Result<String> {
        let path = self.data_dir.join(FILE);
        if choice.replaces_lost {
            self.execute(sql!("DELETE FROM signing_keys WHERE name = $1", FINGERPRINT)).await?;
        }
        let stored = match (&choice.configured, fs::read_to_string(&path)) {
            (Some(key), _) => Some(key.clone()),
            (None, Err(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
            (None, read) => Some(read.map_err(file_error(&path))?.trim().to_owned()).filter(|key| !key.is_empty()),
        };
        let select = sql!("SELECT value FROM signing_keys WHERE name = $1", FINGERPRINT);
        let expected: Option<String> = self.row(select, |row| row.text("value")).await?;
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
        let fingerprint = sha256(format!("{FINGERPRINT} {key}"));
        if self.signing_key_or(FINGERPRINT, || fingerprint.clone()).await? != fingerprint {
            return Err(Error::WrongKey { path });
        }
        Ok(key)
    }
}
