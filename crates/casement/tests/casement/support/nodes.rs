//! More nodes beside a [`TestApp`] on PostgreSQL.

use tokio::sync::watch;

use super::*;

impl Setup {
    pub fn on_postgres(self) -> Self {
        self.on_database(&postgres::new_database())
    }

    pub fn on_database(self, url: &str) -> Self {
        Self { toml: format!("database = '{url}'\n{}", self.toml), ..self }
    }
}

impl TestApp {
    pub async fn add_node(&self) -> Server {
        let node = self.folder.serve(&[]).await;
        self.plugin_ready_at(&node, "app").await;
        node
    }
}

impl User {
    /// The same user, whose requests go to this node.
    pub fn at(&self, node: &Server) -> Self {
        Self::new(watch::channel(node.url.clone()).1, &self.token)
    }
}

impl Chat {
    pub fn at(&self, node: &Server) -> Self {
        Self { user: self.user.at(node), ..self.clone() }
    }
}

impl View {
    pub fn at(&self, node: &Server) -> Self {
        Self { user: self.user.at(node), ..self.clone() }
    }
}

impl Server {
    /// The status of `/readyz`, or 0 if nothing answers.
    pub async fn readiness(&self) -> u16 {
        let response = request(reqwest::Method::GET, format!("{}/readyz", self.url)).send().await;
        response.map_or(0, |response| response.status().as_u16())
    }

    pub async fn until_readiness(&self, status: u16) {
        eventually(async || (self.readiness().await == status).then_some(())).await
    }
}
