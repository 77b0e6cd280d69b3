//! Work on a database as it stands, with no [`Store`](crate::Store): opening one would create and migrate it.

mod backup;
mod examine;
mod transfer;

use std::path::Path;

use sqlx::{AnyConnection, Connection};

pub use self::{examine::Condition, transfer::Moved};
use crate::{
    Error, KeyChoice, Result,
    database::{SQLITE_FILE, sqlite_url},
    local_key,
    pools::rows,
    sql::sql,
};

const MIGRATIONS_TABLE: &str = "_sqlx_migrations";

/// Keeps only the kind of the failure, whose text would name a temporary file.
fn unwritable(folder: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Unwritable { folder: folder.into(), cause: error.kind() }
}

/// A connection for reading the SQLite file, which leaves the folder as it found it.
async fn read_sqlite(data_dir: &Path) -> Result<AnyConnection> {
    sqlx::any::install_default_drivers();
    let path = data_dir.join(SQLITE_FILE).canonicalize().map_err(|_| Error::NoSqlite(data_dir.into()))?;
    // The last writable connection to close folds the write-ahead log in, and a read-only one leaves an empty log behind.
    let mode = if data_dir.join(format!("{SQLITE_FILE}-wal")).exists() { "ro" } else { "rw" };
    Ok(AnyConnection::connect(&format!("{}?mode={mode}", sqlite_url(&path))).await?)
}

async fn tables(database: &mut AnyConnection) -> Result<Vec<String>> {
    let select = match database.backend_name() {
        "SQLite" => sql!("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"),
        _ => sql!("SELECT tablename::text AS name FROM pg_tables WHERE schemaname = current_schema()"),
    };
    rows(database, select, |row| row.text("name")).await
}

/// How many migrations the database has had.
async fn format(database: &mut AnyConnection) -> Result<i64> {
    if !tables(database).await?.iter().any(|table| table == MIGRATIONS_TABLE) {
        return Ok(0);
    }
    let select = sql!("SELECT COALESCE(MAX(version), 0) AS version FROM _sqlx_migrations");
    Ok(rows(database, select, |row| row.int("version")).await?[0])
}

async fn check_key(database: &mut AnyConnection, data_dir: &Path, choice: &KeyChoice) -> Result<()> {
    let expected = local_key::expected_fingerprint(database).await?;
    if expected.is_some() && choice.stored(data_dir)?.as_deref().map(local_key::fingerprint) != expected {
        return Err(Error::WrongKey { path: data_dir.join(local_key::FILE) });
    }
    Ok(())
}
