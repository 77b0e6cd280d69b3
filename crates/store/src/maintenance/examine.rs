//! Whether a server could start on a database.

use std::path::Path;

use sqlx::{AnyConnection, Connection};

use super::{check_key, format, read_sqlite, unwritable};
use crate::{
    Error, KeyChoice, Location, Result,
    database::{FORMAT, SQLITE_FILE, connect_postgres, file_error},
    pools::rows,
    sql::sql,
};

pub struct Condition {
    /// Where it is, without any password.
    pub place: String,
    /// It holds nothing yet.
    pub is_new: bool,
}

impl Location {
    /// Fails as opening would, but changes nothing.
    pub async fn examine(&self, key: &KeyChoice) -> Result<Condition> {
        let nearest = self.data_dir.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map_err(unwritable(nearest))?;
        let file = self.data_dir.join(SQLITE_FILE);
        let (mut database, place) = match &self.postgres_url {
            Some(url) => {
                let (mut database, place) = connect_postgres(url).await?;
                check_postgres(&mut database).await?;
                (database, format!("PostgreSQL at {place}"))
            }
            None if file.exists() => {
                std::fs::File::options().write(true).open(&file).map_err(file_error(&file))?;
                (read_sqlite(&self.data_dir).await?, file.display().to_string())
            }
            None => return Ok(Condition { place: file.display().to_string(), is_new: true }),
        };
        let examined = async {
            match format(&mut database).await? {
                0 => Ok(true),
                newer if newer > FORMAT => Err(Error::Newer(newer)),
                _ => check_key(&mut database, &self.data_dir, key).await.map(|()| false),
            }
        };
        let is_new = examined.await;
        database.close().await?;
        Ok(Condition { place, is_new: is_new? })
    }
}

pub(super) async fn check_postgres(database: &mut AnyConnection) -> Result<()> {
    let select = sql!(
        "SELECT CASE
            WHEN current_setting('transaction_read_only') = 'on'
                THEN 'it is read-only. Give the address of the primary'
            WHEN current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')
                THEN 'it cannot hold all text. Create it with ENCODING ''UTF8'''
            WHEN has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE
                THEN 'this role may not create tables in it. Make the role its owner'
        END AS fault"
    );
    let fault = rows(database, select, |row| row.maybe_text("fault")).await?.pop().flatten();
    fault.map_or(Ok(()), |fault| Err(Error::Unsuitable(fault)))
}
