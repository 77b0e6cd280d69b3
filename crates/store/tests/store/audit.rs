use std::time::Duration;

use casement_protocol::*;
use casement_store::{AuditEntry, AuditLog, Order};
use futures::future::join_all;
use serde_json::json;

use crate::support::{AWKWARD, Database, next_millisecond, wire};

on_both!(
    two_writers_at_once_leave_no_gap_and_each_outcome_finds_its_row,
    every_field_reads_back_and_filters,
    pages_run_both_ways_within_a_time,
    the_series_counts_calls_and_refusals,
    a_change_to_any_column_is_found,
    missing_rows_are_found_wherever_they_were,
    a_forged_head_stays_on_record_after_more_writes,
    pruning_removes_old_rows_and_the_rest_verifies,
    pruning_keeps_the_evidence_of_tampering,
    a_row_that_cannot_be_written_is_an_error_and_leaves_no_gap,
);

fn entry(user: &str) -> AuditEntry {
    AuditEntry {
        kind: AuditKind::Call,
        user: user.into(),
        origin: Origin::Model,
        conversation_id: "conversation".into(),
        thread_id: "thread".into(),
        plugin_id: "plugin".into(),
        tool_name: "tool".into(),
        template_hash: "hash".into(),
        correlation_id: "correlation".into(),
        decision: AuditDecision::Allowed,
        detail: "detail".into(),
        arguments: AWKWARD.into(),
    }
}

async fn log_of(db: &Database, rows: usize) -> AuditLog {
    let log = AuditLog::open(db).await.unwrap();
    append(&log, rows).await;
    log
}

async fn append(log: &AuditLog, rows: usize) {
    for receipt in join_all((0..rows).map(|_| log.append(entry("ada")))).await {
        log.conclude(receipt.unwrap(), AuditOutcome::Ok, Duration::from_millis(10));
    }
    log.flush().await.unwrap();
}

async fn numbers(log: &AuditLog, filter: &AuditFilter, order: Order, limit: i64) -> Vec<i64> {
    log.search(filter, order, limit).await.unwrap().iter().map(|row| row.seq).collect()
}

async fn faults(log: &AuditLog) -> Vec<String> {
    log.verify().await.unwrap().faults
}

async fn two_writers_at_once_leave_no_gap_and_each_outcome_finds_its_row(db: Database) {
    let logs = [log_of(&db, 0).await, AuditLog::open(&db.reopen().await.unwrap()).await.unwrap()];
    join_all((0..150u64).zip(logs.iter().cycle()).map(|(number, log)| async move {
        let receipt = log.append(entry(&number.to_string())).await.unwrap();
        log.conclude(receipt, AuditOutcome::ToolError, Duration::from_millis(number));
        log.flush().await.unwrap();
    }))
    .await;
    let rows = logs[0].search(&Default::default(), Order::OldestAfter(0), 1000).await.unwrap();
    assert_eq!(rows.iter().map(|row| row.seq).collect::<Vec<_>>(), (1..=150).collect::<Vec<_>>());
    assert!(rows.iter().all(|row| row.duration_ms == row.user.parse().ok()) && rows.is_sorted_by_key(|row| row.time));
    let verdict = logs[1].verify().await.unwrap();
    assert_eq!((verdict.rows, verdict.faults), (1..=150, vec![]));
}

async fn every_field_reads_back_and_filters(db: Database) {
    let log = log_of(&db, 1).await;
    let odd = AuditEntry {
        kind: AuditKind::Read,
        origin: Origin::View,
        conversation_id: "c".into(),
        thread_id: "t".into(),
        plugin_id: "p".into(),
        tool_name: AWKWARD.into(),
        correlation_id: "r".into(),
        decision: AuditDecision::Approved,
        ..entry("bob")
    };
    log.conclude(log.append(odd).await.unwrap(), AuditOutcome::Failed, Duration::from_millis(7));
    append(&log, 1).await;
    let fields = json!({
        "Kind": "read", "User": "bob", "Origin": "view", "ConversationId": "c", "ThreadId": "t", "PluginId": "p",
        "ToolName": AWKWARD, "CorrelationId": "r", "Decision": "approved", "Outcome": "failed",
    });
    let filter = |fields| serde_json::from_value::<AuditFilter>(fields).unwrap();
    let row = wire(&log.search(&filter(fields.clone()), Order::OldestAfter(0), 9).await.unwrap()[0]);
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(row[name], *value);
        assert_eq!(numbers(&log, &filter(json!({ name: value })), Order::OldestAfter(0), 9).await, [2], "{name}");
    }
    let rest = json!([row["TemplateHash"], row["Detail"], row["Arguments"], row["DurationMs"]]);
    assert_eq!(rest, json!(["hash", "detail", AWKWARD, 7]));
}

async fn pages_run_both_ways_within_a_time(db: Database) {
    let log = log_of(&db, 2).await;
    let since = Some(next_millisecond().await);
    append(&log, 3).await;
    let until = Some(next_millisecond().await);
    append(&log, 2).await;
    let within = AuditFilter { since, until, ..Default::default() };
    assert_eq!(numbers(&log, &within, Order::NewestBefore(i64::MAX), 2).await, [5, 4]);
    assert_eq!(numbers(&log, &within, Order::NewestBefore(4), 2).await, [3]);
    assert_eq!(numbers(&log, &within, Order::OldestAfter(3), 9).await, [4, 5]);
    let future = AuditFilter { since: Some(i64::MAX), ..Default::default() };
    assert!(numbers(&log, &future, Order::OldestAfter(0), 9).await.is_empty());
}

async fn the_series_counts_calls_and_refusals(db: Database) {
    let log = log_of(&db, 3).await;
    log.conclude(log.append(entry("ada")).await.unwrap(), AuditOutcome::Ok, Duration::from_millis(15));
    log.append(AuditEntry { decision: AuditDecision::Denied, ..entry("ada") }).await.unwrap();
    log.append(AuditEntry { kind: AuditKind::Link, ..entry("ada") }).await.unwrap();
    db.run("UPDATE audit SET at = CASE seq WHEN 1 THEN 999 WHEN 2 THEN 1099 ELSE 1200 END").await;
    let expected = json!([
        {"Time": 1000, "Calls": 1, "Refusals": 0, "MeanMs": 10.0},
        {"Time": 1200, "Calls": 2, "Refusals": 1, "MeanMs": 12.5},
    ]);
    assert_eq!(wire(&log.series(1000, 100).await.unwrap()), expected);
}

async fn a_change_to_any_column_is_found(db: Database) {
    let texts = "kind actor origin conversation_id thread_id plugin_id tool_name template_hash correlation_id \
        decision outcome seal detail arguments";
    let others = ["at = at + 1", "duration_ms = 11", "outcome = NULL, duration_ms = NULL"].map(String::from);
    let edits: Vec<_> = texts.split(' ').map(|column| format!("{column} = 'failed'")).chain(others).collect();
    let log = log_of(&db, edits.len() + 1).await;
    let rows = || edits.iter().zip(1..);
    db.run(&rows().map(|(edit, seq)| format!("UPDATE audit SET {edit} WHERE seq = {seq};")).collect::<String>()).await;
    assert_eq!(faults(&log).await, rows().map(|(_, seq)| format!("row {seq} has been altered")).collect::<Vec<_>>());
}

async fn missing_rows_are_found_wherever_they_were(db: Database) {
    let log = log_of(&db, 9).await;
    db.run("DELETE FROM audit WHERE seq IN (1, 4, 5, 8, 9)").await;
    let expected = ["row 1 is missing", "rows 4 to 5 are missing", "rows 8 to 9 are missing"];
    assert_eq!(faults(&log).await, expected);
    append(&log, 1).await;
    assert_eq!(faults(&log).await, expected);
}

async fn a_forged_head_stays_on_record_after_more_writes(db: Database) {
    let log = log_of(&db, 3).await;
    db.run("DELETE FROM audit WHERE seq = 3; UPDATE audit_head SET last_seq = 2").await;
    append(&log, 1).await;
    assert!(faults(&log).await[0].contains("rows may be missing"));
}

async fn pruning_removes_old_rows_and_the_rest_verifies(db: Database) {
    let log = log_of(&db, 3).await;
    let cutoff = next_millisecond().await;
    append(&log, 2).await;
    log.prune(cutoff).await.unwrap();
    let verdict = log.verify().await.unwrap();
    assert_eq!((verdict.rows, verdict.faults, db.count("audit").await), (4..=5, vec![], 2));

    log.prune(i64::MAX).await.unwrap();
    append(&log, 1).await;
    let verdict = log.verify().await.unwrap();
    assert_eq!((verdict.rows, verdict.faults), (6..=6, vec![]));
}

async fn pruning_keeps_the_evidence_of_tampering(db: Database) {
    let log = log_of(&db, 4).await;
    db.run("UPDATE audit SET at = 0 WHERE seq = 2").await;
    log.prune(i64::MAX).await.unwrap();
    assert_eq!((faults(&log).await, db.count("audit").await), (vec!["row 2 has been altered".into()], 3));
}

async fn a_row_that_cannot_be_written_is_an_error_and_leaves_no_gap(db: Database) {
    let log = log_of(&db, 0).await;
    let receipt = log.append(entry("ada")).await.unwrap();
    db.run("ALTER TABLE audit RENAME TO away").await;
    log.conclude(receipt, AuditOutcome::Cancelled, Duration::ZERO);
    assert!(log.append(entry("bob")).await.is_err());
    db.run("ALTER TABLE away RENAME TO audit").await;
    append(&log, 1).await;
    let rows = log.search(&Default::default(), Order::OldestAfter(0), 9).await.unwrap();
    let ends: Vec<_> = rows.iter().map(|row| (row.seq, row.outcome)).collect();
    assert_eq!(ends, [(1, Some(AuditOutcome::Cancelled)), (2, Some(AuditOutcome::Ok))]);
    assert!(faults(&log).await.is_empty());
}
