//! All of Casement's SQL. One set of statements runs on SQLite and on PostgreSQL.

mod audit;
mod conversations;
mod credentials;
mod database;
mod grants;
mod history;
mod local_key;
mod records;
mod secrets;
mod sql;
mod templates;
mod views;

use std::path::PathBuf;

pub use audit::{AuditEntry, AuditLog, AuditReceipt, Order, Verdict};
pub use conversations::ConversationRow;
pub use database::{Claim, Location, Store};
pub use grants::GrantRow;
pub use history::{Span, StoredMessage, StoredRecord};
pub use local_key::KeyChoice;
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
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: std::io::Error },
    #[error("another Casement is serving from this data; stop it, or give this one its own `data_dir` or `database`")]
    InUse,
    #[error(
        "this data was written with another key. Put that key back in {} or `encryption_key`. If it is lost, run \
         `casement rotate-keys --lost-key`: users must then connect their accounts again, and the audit log no longer verifies.",
        path.display()
    )]
    WrongKey { path: PathBuf },
    #[error("the conversation has been deleted")]
    Deleted,
    #[error("the audit log could not be written: {0}")]
    Audit(String),
}

impl From<Error> for casement_protocol::Error {
    fn from(error: Error) -> Self {
        use casement_protocol::ErrorCode;
        if matches!(error, Error::Deleted) {
            return ErrorCode::ResourceNotFound.because(error.to_string());
        }
        tracing::error!("{error}");
        ErrorCode::InternalError.because("Casement could not reach its storage. Try again; its log has the cause.")
    }
}
