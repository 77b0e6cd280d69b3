//! Connections, and running statements on them.

use std::{
    sync::{Arc, RwLock},
    time::Duration,
};

use sqlx::{Any, AnyPool, Executor, Transaction, any::AnyPoolOptions};

use crate::{
    Error, Result, Store,
    sql::{Cells, Query, sql},
};

const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON";

/// A node that freezes in a transaction must not keep the others from the rows that it has locked.
const POSTGRES_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '5s'";

/// After a failover, a connection may stay open and never answer.
const POSTGRES_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) enum Pools {
    Sqlite { reader: AnyPool, writer: AnyPool },
    Postgres(Arc<RwLock<AnyPool>>),
}

impl Pools {
    pub async fn sqlite(url: &str) -> Result<Self> {
        let pool = |connections| options(connections, SQLITE_SETTINGS).test_before_acquire(false);
        Ok(Self::Sqlite { reader: pool(4).connect_lazy(url)?, writer: pool(1).connect(url).await? })
    }

    pub fn postgres(url: &str) -> Result<Self> {
        let pool = options(16, POSTGRES_SETTINGS).acquire_timeout(POSTGRES_DEADLINE / 2).connect_lazy(url)?;
        Ok(Self::Postgres(Arc::new(RwLock::new(pool))))
    }

    pub fn reader(&self) -> AnyPool {
        match self {
            Self::Sqlite { reader, .. } => reader.clone(),
            Self::Postgres(_) => self.writer(),
        }
    }

    pub fn writer(&self) -> AnyPool {
        match self {
            Self::Sqlite { writer, .. } => writer.clone(),
            Self::Postgres(pool) => pool.read().expect("nothing panics under this lock").clone(),
        }
    }
}

fn options(connections: u32, settings: &'static str) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(connections)
        .after_connect(move |connection, _| Box::pin(async move { connection.execute(settings).await.map(drop) }))
}

impl Store {
    pub async fn ping(&self) -> Result<()> {
        self.rows(sql!("SELECT seq FROM conversations LIMIT 1"), |_| Ok(())).await.map(drop)
    }

    pub async fn close(&self) {
        self.pools.reader().close().await;
        self.pools.writer().close().await;
    }

    /// Gives up on the connections to PostgreSQL. One that never answers keeps its place in a pool for good.
    pub fn reconnect(&self) {
        if let Pools::Postgres(pool) = &self.pools {
            let mut pool = pool.write().expect("nothing panics under this lock");
            *pool = pool.options().clone().connect_lazy_with((*pool.connect_options()).clone());
        }
    }

    /// For work that others wait on. If it is cut short, it may still have been committed.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if self.sqlite {
            return work.await;
        }
        Box::pin(tokio::time::timeout(POSTGRES_DEADLINE, work)).await.unwrap_or_else(|_| {
            self.reconnect();
            Err(Error::NoAnswer(POSTGRES_DEADLINE.as_secs()))
        })
    }

    pub(crate) async fn begin(&self) -> Result<Transaction<'static, Any>> {
        // A deferred SQLite transaction fails, instead of waiting, when another process wrote after its first read.
        Ok(self.pools.writer().begin_with(if self.sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?)
    }

    /// Runs one statement that writes, and returns how many rows it changed.
    pub(crate) async fn execute(&self, query: Query) -> Result<u64> {
        self.in_time(async { Ok(query.execute(&self.pools.writer()).await?.rows_affected()) }).await
    }

    pub(crate) async fn rows<T>(&self, query: Query, read: impl Fn(&Cells) -> Result<T>) -> Result<Vec<T>> {
        self.in_time(rows(&self.pools.reader(), query, read)).await
    }

    pub(crate) async fn row<T>(&self, query: Query, read: impl Fn(&Cells) -> Result<T>) -> Result<Option<T>> {
        Ok(self.rows(query, read).await?.pop())
    }
}

pub(crate) async fn rows<'c, T>(
    executor: impl Executor<'c, Database = Any>,
    query: Query,
    read: impl Fn(&Cells) -> Result<T>,
) -> Result<Vec<T>> {
    query.fetch_all(executor).await?.into_iter().map(|row| read(&Cells(row))).collect()
}
