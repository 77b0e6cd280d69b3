//! Commits whatever is waiting as one transaction, so that calls in flight share the cost of a sync.

use std::{fmt::Write, time::Duration};

use casement_protocol::{AuditOutcome, now_ms};
use sqlx::{AnyConnection, AssertSqlSafe};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use super::{
    AuditEntry, AuditReceipt,
    seal::{Head, Sealer, TEXT_COLUMNS, row_digest},
};
use crate::{
    Error, Result, Store,
    pools::rows,
    sql::{Bind, sql},
};

/// Each number of rows is a statement of its own, and this many still fit the cache of prepared ones.
const ROWS_PER_STATEMENT: usize = 32;
const JOBS_PER_COMMIT: usize = 1024;
/// Nobody waits for an outcome, so it waits this long to share the next row's sync, which it would otherwise delay.
const OUTCOME_DELAY: Duration = Duration::from_millis(10);
const ROWS_PER_PRUNE: i64 = 5000;

pub(super) enum Job {
    Append(Box<AuditEntry>, oneshot::Sender<Result<AuditReceipt>>),
    Conclude(AuditReceipt, AuditOutcome, i64),
    Flush(oneshot::Sender<Result<()>>),
}

type Ending = (AuditReceipt, AuditOutcome, i64);

pub(super) struct Writer {
    pub store: Store,
    pub sealer: Sealer,
}

impl Writer {
    pub async fn run(self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let (mut jobs, mut endings) = (vec![], vec![]);
        while queue.recv_many(&mut jobs, JOBS_PER_COMMIT).await > 0 {
            let (deadline, mut seen) = (Instant::now() + OUTCOME_DELAY, 0);
            while jobs[seen..].iter().all(|job| matches!(job, Job::Conclude(..))) {
                seen = jobs.len();
                if !matches!(timeout_at(deadline, queue.recv_many(&mut jobs, JOBS_PER_COMMIT)).await, Ok(1..)) {
                    break;
                }
            }
            let (mut entries, mut appenders, mut flushers) = (vec![], vec![], vec![]);
            for job in jobs.drain(..) {
                match job {
                    Job::Append(entry, done) => {
                        entries.push(*entry);
                        appenders.push(done);
                    }
                    Job::Conclude(receipt, outcome, ms) => endings.push((receipt, outcome, ms)),
                    Job::Flush(done) => flushers.push(done),
                }
            }
            match self.store.in_time(self.commit(&entries, &endings)).await.map_err(|error| error.to_string()) {
                Ok(receipts) => {
                    endings.clear();
                    appenders.into_iter().zip(receipts).for_each(|(done, receipt)| drop(done.send(Ok(receipt))));
                    flushers.into_iter().for_each(|done| drop(done.send(Ok(()))));
                }
                // The outcomes stay for the next attempt.
                Err(error) => {
                    let failure = || Error::Audit(error.clone());
                    appenders.into_iter().for_each(|done| drop(done.send(Err(failure()))));
                    flushers.into_iter().for_each(|done| drop(done.send(Err(failure()))));
                }
            }
        }
    }

    async fn commit(&self, entries: &[AuditEntry], endings: &[Ending]) -> Result<Vec<AuditReceipt>> {
        let mut receipts = Vec::with_capacity(entries.len());
        if entries.is_empty() && endings.is_empty() {
            return Ok(receipts);
        }
        // Any failure ends the transaction, so SQLite need not keep a journal to undo the one statement.
        let or_fail = if self.store.sqlite { "OR FAIL" } else { "" };
        let mut transaction = self.store.begin().await?;
        if !entries.is_empty() {
            let mut head = self.lock_head(&mut transaction).await?;
            // Time never runs backwards in the log, so a range of times is a range of rows.
            head.last_at = head.last_at.max(now_ms());
            for chunk in entries.chunks(ROWS_PER_STATEMENT) {
                let values = self.placeholders(chunk.len(), 3 + TEXT_COLUMNS.len());
                let columns = TEXT_COLUMNS.join(", ");
                let text = format!("INSERT {or_fail} INTO audit (seq, at, seal, {columns}) VALUES {values}");
                let mut insert = sql!(AssertSqlSafe(text));
                for entry in chunk {
                    head.last_seq += 1;
                    let digest = row_digest(head.last_seq, head.last_at, entry.cells());
                    insert = insert.bind(head.last_seq).bind(head.last_at).bind(self.sealer.row(&digest, None));
                    insert = entry.cells().iter().fold(insert, |insert, cell| cell.bind_to(insert));
                    receipts.push(AuditReceipt { seq: head.last_seq, digest });
                }
                insert.execute(&mut *transaction).await?;
            }
            self.save_head(&mut transaction, &head).await?;
        }
        for chunk in endings.chunks(ROWS_PER_STATEMENT) {
            let text = format!(
                "UPDATE {or_fail} audit SET outcome = v.column2, duration_ms = v.column3, seal = v.column4
                 FROM (VALUES {}) AS v WHERE audit.seq = v.column1",
                self.placeholders(chunk.len(), 4)
            );
            let update = chunk.iter().fold(sql!(AssertSqlSafe(text)), |update, (receipt, outcome, ms)| {
                let seal = self.sealer.row(&receipt.digest, Some((*outcome, *ms)));
                update.bind(receipt.seq).bind(outcome.as_str()).bind(*ms).bind(seal)
            });
            update.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(receipts)
    }

    /// Returns whether any rows were removed.
    pub async fn prune_some(&self, before: i64) -> Result<bool> {
        let mut transaction = self.store.begin().await?;
        let mut head = self.lock_head(&mut transaction).await?;
        let oldest = sql!("SELECT * FROM audit WHERE seq >= $1 ORDER BY seq LIMIT $2", head.first_seq, ROWS_PER_PRUNE);
        let oldest = rows(&mut *transaction, oldest, |row| {
            Ok((row.int("seq")?, row.int("at")? < before && self.sealer.is_intact(row)))
        });
        // Stopping at a gap or a broken seal keeps the evidence, and a backdated row cannot age out its neighbours.
        let expired =
            oldest.await?.into_iter().zip(head.first_seq..).take_while(|&((seq, old), due)| old && seq == due);
        let count = expired.count() as i64;
        head.first_seq += count;
        sql!("DELETE FROM audit WHERE seq < $1", head.first_seq).execute(&mut *transaction).await?;
        self.save_head(&mut transaction, &head).await?;
        transaction.commit().await?;
        Ok(count > 0)
    }

    async fn lock_head(&self, connection: &mut AnyConnection) -> Result<Head> {
        let text = if self.store.sqlite { "SELECT * FROM audit_head" } else { "SELECT * FROM audit_head FOR UPDATE" };
        let head = rows(connection, sql!(text), |row| self.sealer.read_head(row)).await?.pop();
        head.ok_or_else(|| Error::Audit("its head row has been removed; restart Casement".into()))
    }

    async fn save_head(&self, connection: &mut AnyConnection, head: &Head) -> Result<()> {
        let update = sql!(
            "UPDATE audit_head SET first_seq = $1, last_seq = $2, last_at = $3, tampered = $4, seal = $5",
            head.first_seq,
            head.last_seq,
            head.last_at,
            i64::from(head.tampered),
            self.sealer.head(head)
        );
        update.execute(connection).await?;
        Ok(())
    }

    fn placeholders(&self, rows: usize, columns: usize) -> String {
        let mut text = String::with_capacity(rows * columns * 5);
        for index in 0..rows * columns {
            text += match index % columns {
                0 if index == 0 => "(",
                0 => "),(",
                _ => ",",
            };
            // SQLite looks up each numbered placeholder in a list, which is quadratic in a statement this wide.
            if self.store.sqlite {
                text.push('?');
            } else {
                let _ = write!(text, "${}", index + 1);
            }
        }
        text + ")"
    }
}
