//! Versions of templates, by hash. Versions with the same HTML share one body.

use casement_protocol::{TemplateStatus, User, now_ms};

use crate::{
    Result, Store,
    sql::{Cells, sql},
};

pub struct NewTemplate {
    pub hash: String,
    pub plugin_id: String,
    pub uri: String,
    pub body_hash: String,
    pub html: String,
    pub ui: String,
    pub tools: String,
}

#[derive(Debug, Clone)]
pub struct TemplateRow {
    pub hash: String,
    pub plugin_id: String,
    pub uri: String,
    pub body_hash: String,
    pub bytes: i64,
    /// The resource's `_meta.ui` as declared, in JSON.
    pub ui: String,
    pub status: TemplateStatus,
    pub first_seen: i64,
    /// When the server last changed to this version.
    pub last_seen: i64,
    pub decided_at: Option<i64>,
    pub decided_by: Option<String>,
}

/// How a version that a server has just offered compares with what it offered before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sighting {
    Unchanged,
    New,
    /// A version seen before, but not last.
    Returned,
}

macro_rules! templates_where {
    ($rest:literal) => {
        concat!(
            "SELECT hash, plugin_id, uri, body_hash, bytes, ui, status, first_seen, last_seen, decided_at, decided_by
             FROM templates WHERE ",
            $rest
        )
    };
}

impl Store {
    /// Records that the server now offers this version.
    pub async fn sight_template(&self, new: &NewTemplate) -> Result<Sighting> {
        let latest = sql!(
            templates_where!("plugin_id = $1 AND uri = $2 ORDER BY last_seen DESC LIMIT 1"),
            new.plugin_id,
            new.uri
        );
        let latest = self.row(latest, read).await?;
        if latest.as_ref().is_some_and(|latest| latest.hash == new.hash) {
            return Ok(Sighting::Unchanged);
        }
        let now = now_ms().max(latest.map_or(0, |latest| latest.last_seen + 1));
        let mut transaction = self.begin().await?;
        let body = sql!("INSERT INTO template_bodies VALUES ($1, $2) ON CONFLICT DO NOTHING", new.body_hash, new.html);
        body.execute(&mut *transaction).await?;
        let version = sql!(
            "INSERT INTO templates (hash, plugin_id, uri, body_hash, bytes, ui, tools, status, first_seen, last_seen)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 'unreviewed', $8, $8) ON CONFLICT DO NOTHING",
            new.hash,
            new.plugin_id,
            new.uri,
            new.body_hash,
            new.html.len() as i64,
            new.ui,
            new.tools,
            now
        );
        let returned = sql!(
            "UPDATE templates SET last_seen = $2 WHERE hash = $1
                 AND last_seen < (SELECT MAX(last_seen) FROM templates WHERE plugin_id = $3 AND uri = $4)",
            new.hash,
            now,
            new.plugin_id,
            new.uri
        );
        // Of several who see the change at once, only the one whose statement takes effect reports it.
        let sighting = if version.execute(&mut *transaction).await?.rows_affected() > 0 {
            Sighting::New
        } else if returned.execute(&mut *transaction).await?.rows_affected() > 0 {
            Sighting::Returned
        } else {
            Sighting::Unchanged
        };
        transaction.commit().await?;
        Ok(sighting)
    }

    pub async fn template(&self, hash: &str) -> Result<Option<TemplateRow>> {
        self.row(sql!(templates_where!("hash = $1"), hash), read).await
    }

    /// Every version, by plugin and URI, newest first.
    pub async fn templates(&self) -> Result<Vec<TemplateRow>> {
        self.rows(sql!(templates_where!("TRUE ORDER BY plugin_id, uri, first_seen DESC")), read).await
    }

    /// Every version of one plugin, the one decided last first, then the undecided from the oldest.
    pub async fn plugin_templates(&self, plugin: &str) -> Result<Vec<TemplateRow>> {
        let select = sql!(templates_where!("plugin_id = $1 ORDER BY COALESCE(decided_at, 0) DESC, first_seen"), plugin);
        self.rows(select, read).await
    }

    pub async fn template_html(&self, template: &TemplateRow) -> Result<String> {
        let select = sql!("SELECT html FROM template_bodies WHERE hash = $1", template.body_hash);
        Ok(self.row(select, |row| row.text("html")).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The rights of the plugin's tools when this version was seen, in JSON.
    pub async fn template_tools(&self, template: &TemplateRow) -> Result<String> {
        let select = sql!("SELECT tools FROM templates WHERE hash = $1", template.hash);
        Ok(self.row(select, |row| row.text("tools")).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    pub async fn decide_template(&self, hash: &str, status: TemplateStatus, by: &User) -> Result<()> {
        let update = sql!(
            "UPDATE templates SET status = $2, decided_by = $3, decided_at = $4 WHERE hash = $1",
            hash,
            status.as_str(),
            by,
            now_ms()
        );
        self.execute(update).await.map(drop)
    }
}

fn read(row: &Cells) -> Result<TemplateRow> {
    Ok(TemplateRow {
        hash: row.text("hash")?,
        plugin_id: row.text("plugin_id")?,
        uri: row.text("uri")?,
        body_hash: row.text("body_hash")?,
        bytes: row.int("bytes")?,
        ui: row.text("ui")?,
        status: row.word("status")?,
        first_seen: row.int("first_seen")?,
        last_seen: row.int("last_seen")?,
        decided_at: row.maybe_int("decided_at")?,
        decided_by: row.maybe_text("decided_by")?,
    })
}
