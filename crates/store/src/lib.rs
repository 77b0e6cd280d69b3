//! All of Casement's SQL. One set of statements runs on SQLite and on PostgreSQL.

mod audit;
mod bus;
mod cipher;
mod conversations;
mod credentials;
mod database;
mod grants;
mod history;
mod leases;
mod local_key;
mod maintenance;
mod pools;
mod records;
mod secrets;
mod sql;
mod templates;
mod views;

use std::path::PathBuf;

pub use audit::{AuditEntry, AuditLog, AuditReceipt, Order, Verdict};
pub use bus::{Bus, BusReceiver, BusSender};
pub use conversations::ConversationRow;
pub use credentials::sha256;
pub use database::{Claim, Location, NodeId, Store};
pub use grants::GrantRow;
pub use history::{OpenRecord, Span, StoredMessage, StoredRecord};
pub use leases::Lease;
pub use local_key::KeyChoice;
pub use maintenance::{Condition, Moved};
pub use records::CallDetails;
pub use secrets::{SecretName, Secrets};
pub use templates::{NewTemplate, Sighting, TemplateRow};
pub use views::{ViewDetails, ViewRow};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("cannot connect to PostgreSQL at {place}: {cause}. Check `database`, and that the server is running.")]
    Unreachable { place: String, cause: String },
    #[error("the database could not be migrated: {0}")]
    Migration(sqlx::migrate::MigrateError),
    #[error("the database was written by a newer Casement (format {0}); upgrade Casement to open it")]
    Newer(i64),
    #[error(
        "the database was made by an unreleased build whose format differs. Choose another `data_dir` or `database`."
    )]
    Unreleased,
    #[error("PostgreSQL did not answer in {0} seconds")]
    NoAnswer(u64),
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: std::io::Error },
    #[error(
        "another Casement is serving from this data; stop it, give this one its own `data_dir`, or set `database` so that both share PostgreSQL"
    )]
    InUse,
    #[error(
        "this data was written with another key. Put that key back in {} or `encryption_key`; nodes that share a \
         database need the same `encryption_key`. If it is lost, run \
         `casement rotate-keys --lost-key`: users must then connect their accounts again, and the audit log no longer verifies.",
        path.display()
    )]
    WrongKey { path: PathBuf },
    #[error("the database cannot be used: {0}.")]
    Unsuitable(String),
    #[error("{} holds no SQLite database. Give the `--config` or `--data-dir` that `serve` uses.", .0.display())]
    NoSqlite(PathBuf),
    #[error("cannot write in {}: {cause}. Create that folder, and let this account write there.", folder.display())]
    Unwritable { folder: PathBuf, cause: std::io::ErrorKind },
    #[error("{} exists already. Give the backup a new name.", .0.display())]
    Exists(PathBuf),
    #[error("nothing was moved, because {0}.")]
    NotMoved(String),
    #[error("the conversation has been deleted")]
    Deleted,
    #[error("Casement stopped before this reply was finished.")]
    Closed,
    #[error("A reply is still being written in this conversation. Wait for it, or stop it.")]
    TurnRunning,
    #[error("{0}")]
    Bus(&'static str),
    #[error("the audit log could not be written: {0}")]
    Audit(String),
}

impl From<Error> for casement_protocol::Error {
    fn from(error: Error) -> Self {
        use casement_protocol::ErrorCode;
        match error {
            Error::Deleted => ErrorCode::ResourceNotFound.because(error.to_string()),
            Error::Closed => ErrorCode::InternalError.because(error.to_string()),
            Error::TurnRunning => ErrorCode::ResourceInUse.because(error.to_string()),
            _ => {
                tracing::error!("{error}");
                ErrorCode::InternalError
                    .because("Casement could not use its storage. Try again; its log has the cause.")
            }
        }
    }
}
