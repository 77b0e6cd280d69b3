//! Standing answers of "always allow".

use casement_protocol::{Grant, User, now_ms};

use crate::{Result, Store, sql::sql};

pub struct GrantRow {
    pub grant: Grant,
    /// The grant holds only while the tool's definition has this hash.
    pub definition_hash: String,
}

impl Store {
    pub async fn grants(&self, owner: &User) -> Result<Vec<GrantRow>> {
        self.rows(sql!("SELECT * FROM grants WHERE owner = $1 ORDER BY plugin_id, tool_name", owner), |row| {
            let grant = Grant {
                plugin_id: row.text("plugin_id")?,
                tool_name: row.text("tool_name")?,
                create_time: row.int("created_at")?,
            };
            Ok(GrantRow { grant, definition_hash: row.text("definition_hash")? })
        })
        .await
    }

    pub async fn save_grant(&self, owner: &User, plugin: &str, tool: &str, definition_hash: &str) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO grants VALUES ($1, $2, $3, $4, $5) ON CONFLICT (owner, plugin_id, tool_name)
             DO UPDATE SET definition_hash = excluded.definition_hash, created_at = excluded.created_at",
            owner,
            plugin,
            tool,
            definition_hash,
            now_ms()
        );
        self.execute(upsert).await.map(drop)
    }

    /// Returns whether there was such a grant.
    pub async fn delete_grant(&self, owner: &User, plugin: &str, tool: &str) -> Result<bool> {
        let delete =
            sql!("DELETE FROM grants WHERE owner = $1 AND plugin_id = $2 AND tool_name = $3", owner, plugin, tool);
        Ok(self.execute(delete).await? > 0)
    }
}
