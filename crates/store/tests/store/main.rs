//! Every statement of the store, run on SQLite and on a real PostgreSQL.
#![cfg(unix)]

/// Makes two tests of each case, one for each database.
macro_rules! on_both {
    ($($case:ident),* $(,)?) => {
        on_both!(@ sqlite: $($case)*);
        on_both!(@ postgres: $($case)*);
    };
    (@ $database:ident: $($case:ident)*) => {
        mod $database {
            $(#[tokio::test]
            async fn $case() {
                super::$case(crate::support::Database::$database().await).await
            })*
        }
    };
}

mod audit;
mod conversations;
mod credentials;
mod nodes;
mod opening;
mod records;
mod support;
mod templates;
