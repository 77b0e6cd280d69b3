//! Copying a SQLite installation into PostgreSQL.

use futures::TryStreamExt;
use ring::digest::{SHA256, digest};
use serde_json::{Map, Value};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row, any::AnyRow};

use super::{MIGRATIONS_TABLE, check_key, examine::check_postgres, format, read_sqlite, tables};
use crate::{
    Claim, Error, KeyChoice, Location, Result,
    database::{FORMAT, connect_postgres, migrator},
    pools::rows,
    sql::{Query, sql},
};

const BATCH_BYTES: usize = 4 << 20;

/// How many rows each table has.
pub type Moved = Vec<(String, u64)>;

struct Table {
    name: String,
    columns: Vec<String>,
    references: Vec<String>,
}

/// Stands for a set of rows, in whatever order they come.
#[derive(Default, PartialEq)]
struct Tally {
    rows: u64,
    sum: u128,
}

impl Location {
    /// Copies the data folder's SQLite file into the empty database at `url`: all of it, or nothing.
    pub async fn move_to_postgres(&self, url: &str, key: &KeyChoice) -> Result<Moved> {
        let mut source = read_sqlite(&self.data_dir).await?;
        let moved = async {
            let _claim = Claim::on_sqlite(&self.data_dir).map_err(|error| match error {
                Error::InUse => Error::NotMoved("a Casement is serving from the SQLite file. Stop it first".into()),
                other => other,
            })?;
            let mut snapshot = source.begin().await?;
            match format(&mut snapshot).await? {
                FORMAT => check_key(&mut snapshot, &self.data_dir, key).await?,
                newer if newer > FORMAT => return Err(Error::Newer(newer)),
                _ => return Err(Error::NotMoved("the SQLite file is of an older format. Serve from it once".into())),
            }
            copy_all(&mut snapshot, url).await
        };
        let moved = moved.await;
        source.close().await?;
        moved
    }
}

async fn copy_all(source: &mut AnyConnection, url: &str) -> Result<Moved> {
    let (mut target, place) = connect_postgres(url).await?;
    check_postgres(&mut target).await?;
    if let Some(table) = tables(&mut target).await?.first() {
        return Err(Error::NotMoved(format!(
            "{place} is not empty: it has the table {table:?}. Create a new database, and start no server on it first"
        )));
    }
    let mut copy = target.begin().await?;
    migrator(false).run(&mut *copy).await.map_err(Error::Migration)?;
    let mut moved = Moved::new();
    for table in Table::all_in(source).await? {
        let sent = table.copy(source, &mut copy).await?;
        if table.tally(&mut copy).await? != sent {
            return Err(Error::NotMoved(format!("the table {:?} did not read back as it was written", table.name)));
        }
        statement(format!(r#"ANALYZE "{}""#, table.name)).execute(&mut *copy).await?;
        moved.push((table.name, sent.rows));
    }
    copy.commit().await?;
    Ok(moved)
}

/// For statements that hold the names of Casement's own tables and columns.
fn statement(text: String) -> Query {
    sqlx::query(AssertSqlSafe(text))
}

impl Table {
    /// Each comes after those that it refers to.
    async fn all_in(sqlite: &mut AnyConnection) -> Result<Vec<Self>> {
        let mut waiting = vec![];
        for name in tables(sqlite).await?.into_iter().filter(|name| name != MIGRATIONS_TABLE) {
            let mut names = async |select| rows(&mut *sqlite, select, |row| row.text("name")).await;
            let columns = names(sql!("SELECT name FROM pragma_table_info($1)", name)).await?;
            let references = names(sql!(r#"SELECT "table" AS name FROM pragma_foreign_key_list($1)"#, name)).await?;
            waiting.push(Self { name, columns, references });
        }
        let mut ordered = vec![];
        while !waiting.is_empty() {
            let is_ready = |table: &Self| waiting.iter().all(|other| !table.references.contains(&other.name));
            ordered.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
        }
        Ok(ordered)
    }

    fn select(&self) -> Query {
        let cells: Vec<_> = self.columns.iter().map(|column| format!(r#"CAST("{column}" AS TEXT)"#)).collect();
        statement(format!(r#"SELECT {} FROM "{}""#, cells.join(", "), self.name))
    }

    fn json(&self, row: &AnyRow) -> Result<String> {
        let cell =
            |(index, column): (usize, &String)| Ok((column.clone(), row.try_get::<Option<String>, _>(index)?.into()));
        Ok(Value::Object(self.columns.iter().enumerate().map(cell).collect::<Result<Map<_, _>>>()?).to_string())
    }

    async fn copy(&self, source: &mut AnyConnection, target: &mut AnyConnection) -> Result<Tally> {
        let name = &self.name;
        // A migration may have put rows there.
        statement(format!(r#"DELETE FROM "{name}""#)).execute(&mut *target).await?;
        let mut insert = async |batch: &str| {
            let text =
                format!(r#"INSERT INTO "{name}" SELECT * FROM json_populate_recordset(NULL::"{name}", $1::json)"#);
            statement(text).bind(format!("[{}]", batch.trim_end_matches(','))).execute(&mut *target).await
        };
        let (mut rows, mut tally, mut batch) = (self.select().fetch(source), Tally::default(), String::new());
        while let Some(row) = rows.try_next().await? {
            let json = self.json(&row)?;
            tally.add(&json);
            batch.extend([&json, ","]);
            if batch.len() >= BATCH_BYTES {
                insert(&std::mem::take(&mut batch)).await?;
            }
        }
        insert(&batch).await?;
        Ok(tally)
    }

    async fn tally(&self, database: &mut AnyConnection) -> Result<Tally> {
        let (mut rows, mut tally) = (self.select().fetch(database), Tally::default());
        while let Some(row) = rows.try_next().await? {
            tally.add(&self.json(&row)?);
        }
        Ok(tally)
    }
}

impl Tally {
    fn add(&mut self, row: &str) {
        let hash = *digest(&SHA256, row.as_bytes()).as_ref().first_chunk().expect("SHA-256 has 32 bytes");
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(u128::from_le_bytes(hash)));
    }
}
