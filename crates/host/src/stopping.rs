//! Whether this node takes work, and how it stops.

use std::time::Duration;

use casement_protocol::{ErrorCode, User};
use tokio::time::timeout;

use crate::{Host, Link, Result, config::seconds};

const PING_DEADLINE: Duration = Duration::from_secs(2);

impl Host {
    /// Why requests should go to another node, if they should.
    pub async fn unreadiness(&self) -> Option<&'static str> {
        let answers = matches!(timeout(PING_DEADLINE, self.store.ping()).await, Ok(Ok(())));
        let cut_off = !answers || !self.cluster.is_in_touch();
        cut_off.then_some("the database cannot be reached").or(self.draining.is_cancelled().then_some("shutting down"))
    }

    pub(crate) fn check_takes_work(&self) -> Result<()> {
        if self.draining.is_cancelled() {
            return Err(ErrorCode::InternalError.because("Casement is shutting down. Try again in a moment."));
        }
        Ok(())
    }

    /// Starts no more turns, and waits up to `limits.drain_seconds` for the turns and calls that are running.
    pub async fn drain(&self) {
        self.draining.cancel();
        self.tasks.close();
        if !self.tasks.is_empty() {
            tracing::info!("waiting for turns and calls to finish; a second signal stops them");
        }
        let finished = self.closing.run_until_cancelled(self.tasks.wait());
        let _ = timeout(seconds(self.limits().drain_seconds), finished).await;
    }

    /// Resolves once a socket would be better off on another node, and has nothing to lose by moving.
    pub(crate) async fn until_socket_should_move(&self, user: &User, link: &Link) {
        self.draining.cancelled().await;
        while self.cluster.count_peers() == 0 || self.running.count_of(user) > 0 || !link.requests.is_empty() {
            // Boxed, since each idle socket holds this future.
            Box::pin(tokio::time::sleep(Duration::from_millis(250))).await;
        }
    }

    /// Stops the turns and calls that are running, and so ends a drain.
    pub fn interrupt(&self) {
        self.draining.cancel();
        self.closing.cancel();
    }

    /// Stops turns and calls, lets them store their ends, and stops the plugins.
    pub async fn shutdown(&self) {
        self.interrupt();
        self.tasks.close();
        let _ = timeout(Duration::from_secs(5), self.tasks.wait()).await;
        self.leave_cluster().await;
        self.hub.close_links();
        self.plugins.shutdown().await;
        if let Ok(Err(error)) = timeout(Duration::from_secs(5), self.audit.flush()).await {
            tracing::error!("{error}");
        }
    }
}
