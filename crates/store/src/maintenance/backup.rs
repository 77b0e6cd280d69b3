//! A copy of the SQLite file as it was at one moment.

use std::path::Path;

use sqlx::Connection;

use super::{read_sqlite, unwritable};
use crate::{Error, Location, Result, database::file_error, sql::sql};

impl Location {
    /// Writes a new file that only this account can read, and returns its size. A server may go on writing meanwhile.
    pub async fn back_up(&self, to: &Path) -> Result<u64> {
        let to = &std::path::absolute(to).map_err(file_error(to))?;
        if to.exists() {
            return Err(Error::Exists(to.into()));
        }
        let mut database = read_sqlite(&self.data_dir).await?;
        // It gets its name only once it is whole.
        let folder = to.parent().unwrap_or(to);
        let partial = tempfile::Builder::new().suffix(".partial").tempfile_in(folder).map_err(unwritable(folder))?;
        let copied = sql!("VACUUM INTO $1", partial.path().display().to_string()).execute(&mut database).await;
        database.close().await?;
        copied?;
        partial.as_file().sync_all().map_err(file_error(to))?;
        let file = partial.persist_noclobber(to).map_err(|failure| file_error(to)(failure.error))?;
        Ok(file.metadata().map_err(file_error(to))?.len())
    }
}
