//! Opening, migrating and claiming the database.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use sqlx::{
    AnyConnection, AssertSqlSafe, Connection, SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

use crate::{Error, KeyChoice, Result, credentials::sha256, pools::Pools};

const MIGRATIONS: &[(&str, &str)] = &[("initial", include_str!("../migrations/0001_initial.sql"))];

pub(crate) const FORMAT: i64 = MIGRATIONS.len() as i64;

pub(crate) const SQLITE_FILE: &str = "casement.db";
const OPEN_LOCK: &str = "open.lock";

/// Names one run of one process.
pub type NodeId = Arc<str>;

pub struct Location {
    /// Holds the local key, and the SQLite file unless `postgres_url` is set.
    pub data_dir: PathBuf,
    pub postgres_url: Option<String>,
}

impl Location {
    /// Whether Casement has opened this folder before.
    pub fn is_in_use(&self) -> bool {
        self.data_dir.join(OPEN_LOCK).exists() || self.data_dir.join(SQLITE_FILE).exists()
    }
}

#[derive(Clone)]
pub struct Store {
    pub(crate) pools: Pools,
    pub(crate) sqlite: bool,
    pub(crate) postgres_url: Option<Arc<str>>,
    pub(crate) node: NodeId,
    pub(crate) data_dir: PathBuf,
    pub(crate) key: Arc<str>,
    /// Exists once this database has had an audit log, so that SQL alone cannot make a wiped log look new.
    pub(crate) audit_mark: PathBuf,
}

/// While this is held, no other Casement serves from the same SQLite file.
pub struct Claim {
    _file: Option<File>,
}

impl Claim {
    pub(crate) fn on_sqlite(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join("serve.lock");
        let file = lock_file(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: Some(file) }),
            Err(TryLockError::WouldBlock) => Err(Error::InUse),
            Err(TryLockError::Error(source)) => Err(Error::File { path, source }),
        }
    }
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(location: &Location) -> Result<Self> {
        Self::open_with(location, &KeyChoice::default()).await
    }

    pub async fn open_with(location: &Location, key: &KeyChoice) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let data_dir = create_private_dir(&location.data_dir).map_err(file_error(&location.data_dir))?;
        // Processes that start together take turns to create the database and the local key.
        let starting = lock_file(&data_dir.join(OPEN_LOCK))?;
        let starting = tokio::task::spawn_blocking(move || starting.lock().map(|()| starting));
        let _starting = starting.await.map_err(io::Error::other).flatten().map_err(file_error(&data_dir))?;

        let (pools, audit_mark) = match &location.postgres_url {
            Some(url) => {
                let (probe, place) = connect_postgres(url).await?;
                probe.close().await?;
                (Pools::postgres(url)?, data_dir.join(format!("audit-{}.mark", &sha256(&place)[..12])))
            }
            None => {
                let path = data_dir.join(SQLITE_FILE);
                let audit_mark = data_dir.join("audit.mark");
                if !path.exists() {
                    private_file().open(&path).map_err(file_error(&path))?;
                    // Whoever can remove the database can remove the mark too, so a new database starts a new log.
                    let _ = fs::remove_file(&audit_mark);
                }
                (Pools::sqlite(&sqlite_url(&path)).await?, audit_mark)
            }
        };
        let mut store = Self {
            pools,
            sqlite: location.postgres_url.is_none(),
            postgres_url: location.postgres_url.as_deref().map(Arc::from),
            node: hex::encode(crate::credentials::random::<8>()).into(),
            data_dir,
            audit_mark,
            key: Arc::default(),
        };
        store.migrate().await?;
        store.key = store.load_key(key).await?.into();
        crate::audit::create_head(&store).await?;
        Ok(store)
    }

    async fn migrate(&self) -> Result<()> {
        migrator(self.sqlite).run(&self.pools.writer()).await.map_err(|error| match error {
            MigrateError::VersionMissing(version) => Error::Newer(version),
            MigrateError::VersionMismatch(_) => Error::Unreleased,
            other => Error::Migration(other),
        })
    }

    /// Makes this process the one that serves a SQLite file. Any number may serve from PostgreSQL.
    pub fn claim(&self) -> Result<Claim> {
        if self.sqlite { Claim::on_sqlite(&self.data_dir) } else { Ok(Claim { _file: None }) }
    }

    pub fn node(&self) -> &NodeId {
        &self.node
    }
}

pub(crate) fn migrator(sqlite: bool) -> Migrator {
    let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, text), version)| {
        // Checksums must not depend on how a checkout ends its lines.
        let mut text = text.replace("\r\n", "\n");
        if sqlite {
            // SQLite keeps rows in key order, with no second index, only for this spelling.
            text = text.replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY");
        }
        Migration::new(version, name.into(), MigrationType::Simple, AssertSqlSafe(text).into_sql_str(), false)
    });
    Migrator::with_migrations(migrations.collect())
}

pub(crate) fn sqlite_url(canonical: &Path) -> String {
    let url = url::Url::from_file_path(canonical).expect("a canonical path is absolute");
    format!("sqlite://{}", url.path().trim_start_matches(|c| cfg!(windows) && c == '/'))
}

/// Unlike a pool, it gives the cause of a failure. Also returns the address without its credentials.
pub(crate) async fn connect_postgres(url: &str) -> Result<(AnyConnection, String)> {
    sqlx::any::install_default_drivers();
    let unreachable = |place: &str, cause: String| Error::Unreachable { place: place.into(), cause };
    let parsed = url::Url::parse(url).map_err(|error| unreachable("that address", error.to_string()))?;
    let place = &parsed[url::Position::BeforeHost..url::Position::AfterPath];
    match tokio::time::timeout(Duration::from_secs(10), AnyConnection::connect(url)).await {
        Ok(Ok(connection)) => Ok((connection, place.into())),
        Ok(Err(error)) => Err(unreachable(place, error.to_string())),
        Err(_) => Err(unreachable(place, "it did not answer in 10 seconds".into())),
    }
}

fn create_private_dir(path: &Path) -> io::Result<PathBuf> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    path.canonicalize()
}

/// Options that create a file for this account alone, and leave an existing one as it is.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false);
    options
}

fn lock_file(path: &Path) -> Result<File> {
    private_file().open(path).map_err(file_error(path))
}

pub(crate) fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::File { path: path.into(), source }
}
