//! Locks between nodes, for work that is too slow to hold a transaction open. One lapses soon after its node dies.

use std::time::Duration;

use tokio::sync::oneshot;

use crate::{Result, Store, credentials::random_secret, sql::sql};

const LIFE_MS: i64 = 10_000;
const RENEW_EVERY: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_millis(40);

/// Held until it is dropped.
pub struct Lease {
    _release: Option<oneshot::Sender<()>>,
}

impl Store {
    /// Waits until no other node holds `name`. On SQLite there is no other.
    pub(crate) async fn lease(&self, name: String) -> Result<Lease> {
        if self.sqlite {
            return Ok(Lease { _release: None });
        }
        let (store, holder) = (self.clone(), random_secret());
        while !store.take_lease(&name, &holder).await? {
            tokio::time::sleep(RETRY_EVERY).await;
        }
        let (release, mut released) = oneshot::channel();
        tokio::spawn(async move {
            while tokio::time::timeout(RENEW_EVERY, &mut released).await.is_err() {
                let _ = store.take_lease(&name, &holder).await;
            }
            let _ = store.execute(sql!("DELETE FROM leases WHERE name = $1 AND holder = $2", name, holder)).await;
        });
        Ok(Lease { _release: Some(release) })
    }

    /// By the database's clock, since those of nodes may differ.
    async fn take_lease(&self, name: &str, holder: &str) -> Result<bool> {
        let take = sql!(
            "INSERT INTO leases VALUES ($1, $2, CAST(EXTRACT(epoch FROM now()) * 1000 AS BIGINT))
             ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, renewed_at = excluded.renewed_at
             WHERE leases.holder = excluded.holder OR leases.renewed_at < excluded.renewed_at - $3",
            name,
            holder,
            LIFE_MS
        );
        Ok(self.execute(take).await? > 0)
    }
}
