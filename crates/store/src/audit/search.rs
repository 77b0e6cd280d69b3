use std::fmt::Write;

use casement_protocol::{AuditFilter, AuditPoint, AuditRow};
use sqlx::AssertSqlSafe;

use super::AuditLog;
use crate::{
    Result,
    sql::{Bind, Cells, sql},
};

const USUAL: [(&str, &str); 3] = [("kind", "call"), ("decision", "allowed"), ("outcome", "ok")];

/// Where a page starts, and which way it runs.
#[derive(Clone, Copy)]
pub enum Order {
    NewestBefore(i64),
    OldestAfter(i64),
}

impl AuditLog {
    pub async fn search(&self, filter: &AuditFilter, order: Order, limit: i64) -> Result<Vec<AuditRow>> {
        let (mut after, mut before, direction) = match order {
            Order::NewestBefore(seq) => (0, seq, "DESC"),
            Order::OldestAfter(seq) => (seq, i64::MAX, "ASC"),
        };
        if let Some(since) = filter.since {
            after = after.max(self.first_seq_from(since).await? - 1);
        }
        if let Some(until) = filter.until {
            before = before.min(self.first_seq_from(until).await?);
        }
        let hash_start = format!(
            "substr(template_hash, 1, {})",
            filter.template_hash.as_ref().map_or(0, |hash| hash.len().clamp(1, 64))
        );
        let matches = [
            ("kind", filter.kind.map(|kind| kind.as_str())),
            ("actor", filter.user.as_deref()),
            ("origin", filter.origin.map(|origin| origin.as_str())),
            ("conversation_id", filter.conversation_id.as_deref()),
            ("thread_id", filter.thread_id.as_deref()),
            ("plugin_id", filter.plugin_id.as_deref()),
            ("tool_name", filter.tool_name.as_deref()),
            (hash_start.as_str(), filter.template_hash.as_deref()),
            ("correlation_id", filter.correlation_id.as_deref()),
            ("decision", filter.decision.map(|decision| decision.as_str())),
            ("outcome", filter.outcome.map(|outcome| outcome.as_str())),
        ];
        let matches: Vec<_> = matches.into_iter().filter_map(|(column, value)| Some((column, value?))).collect();
        let mut text = String::from("SELECT * FROM audit WHERE seq > $1 AND seq < $2");
        for ((column, value), place) in matches.iter().zip(4..) {
            let _ = write!(text, " AND {column} = ${place}");
            // A partial index is used only if the statement repeats its condition.
            if let Some((_, usual)) = USUAL.iter().find(|(name, usual)| name == column && usual != value) {
                let _ = write!(text, " AND {column} <> '{usual}'");
            }
        }
        let _ = write!(text, " ORDER BY seq {direction} LIMIT $3");
        let select = sql!(AssertSqlSafe(text), after, before, limit);
        self.store.rows(matches.iter().fold(select, |select, (_, value)| value.bind_to(select)), read).await
    }

    /// Counts calls in steps of time. Steps with no calls are left out.
    pub async fn series(&self, since: i64, step_ms: i64) -> Result<Vec<AuditPoint>> {
        let select = sql!(
            "SELECT (at - $2) / $3 AS step, COUNT(*) AS total, COUNT(duration_ms) AS ended,
                 COUNT(*) FILTER (WHERE decision IN ('allowed', 'approved')) AS calls,
                 CAST(COALESCE(SUM(duration_ms), 0) AS BIGINT) AS total_ms
             FROM audit WHERE seq >= $1 AND kind = 'call' GROUP BY 1 ORDER BY 1",
            self.first_seq_from(since).await?,
            since,
            step_ms
        );
        let points = self.store.rows(select, |row| {
            let (calls, ended, total_ms) = (row.int("calls")?, row.int("ended")?, row.int("total_ms")?);
            Ok(AuditPoint {
                time: since + row.int("step")? * step_ms,
                calls,
                refusals: row.int("total")? - calls,
                mean_ms: (ended > 0).then(|| total_ms as f64 / ended as f64),
            })
        });
        points.await
    }

    async fn first_seq_from(&self, time: i64) -> Result<i64> {
        let select = sql!("SELECT seq FROM audit WHERE at >= $1 ORDER BY at, seq LIMIT 1", time);
        Ok(self.store.row(select, |row| row.int("seq")).await?.unwrap_or(i64::MAX))
    }
}

fn read(row: &Cells) -> Result<AuditRow> {
    Ok(AuditRow {
        seq: row.int("seq")?,
        time: row.int("at")?,
        kind: row.word("kind")?,
        user: row.text("actor")?,
        origin: row.word("origin")?,
        conversation_id: row.text("conversation_id")?,
        thread_id: row.text("thread_id")?,
        plugin_id: row.text("plugin_id")?,
        tool_name: row.text("tool_name")?,
        template_hash: row.text("template_hash")?,
        correlation_id: row.text("correlation_id")?,
        arguments: row.text("arguments")?,
        decision: row.word("decision")?,
        detail: row.text("detail")?,
        outcome: row.maybe_word("outcome")?,
        duration_ms: row.maybe_int("duration_ms")?,
    })
}
