use super::{
    AuditLog,
    seal::{Sealer, TEXT_COLUMNS, row_digest},
};
use crate::{
    Result,
    sql::{Cells, sql},
};

const PAGE: i64 = 5000;
const MAX_FAULTS: usize = 100;

#[derive(Debug)]
pub struct Verdict {
    /// The rows that the log should hold; earlier ones have passed their retention.
    pub rows: std::ops::RangeInclusive<i64>,
    /// What is wrong, up to a hundred findings. Empty if the log is intact.
    pub faults: Vec<String>,
}

impl AuditLog {
    pub async fn verify(&self) -> Result<Verdict> {
        let head = self.store.row(sql!("SELECT * FROM audit_head"), |row| self.sealer.read_head(row)).await?;
        let (first, last) = head.as_ref().map_or((1, 0), |head| (head.first_seq, head.last_seq));
        let mut faults = vec![];
        if head.is_none_or(|head| head.tampered) {
            faults.push("the record of which rows exist has been altered, so rows may be missing at either end".into());
        }
        let (mut cursor, mut due) = (i64::MIN, first);
        while faults.len() < MAX_FAULTS {
            let page = sql!("SELECT * FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2", cursor, PAGE);
            let page = self.store.rows(page, |row| Ok((row.int("seq")?, self.sealer.is_intact(row)))).await?;
            for &(seq, intact) in &page {
                if seq > due {
                    faults.push(missing(due, seq - 1));
                }
                if !intact {
                    faults.push(format!("row {seq} has been altered"));
                }
                (cursor, due) = (seq, due.max(seq.saturating_add(1)));
            }
            if page.len() < PAGE as usize {
                faults.extend((due <= last).then(|| missing(due, last)));
                break;
            }
        }
        faults.truncate(MAX_FAULTS);
        Ok(Verdict { rows: first..=last, faults })
    }
}

fn missing(first: i64, last: i64) -> String {
    if first == last { format!("row {first} is missing") } else { format!("rows {first} to {last} are missing") }
}

impl Sealer {
    /// A row that cannot even be read counts as altered.
    pub fn is_intact(&self, row: &Cells) -> bool {
        let check = || -> Result<bool> {
            let cells = TEXT_COLUMNS.iter().map(|column| row.text(column)).collect::<Result<Vec<String>>>()?;
            let digest = row_digest(row.int("seq")?, row.int("at")?, std::array::from_fn(|index| &*cells[index]));
            let (outcome, ms) = (row.maybe_word("outcome")?, row.maybe_int("duration_ms")?);
            Ok(outcome.is_some() == ms.is_some() && self.row(&digest, outcome.zip(ms)) == row.text::<String>("seal")?)
        };
        check().unwrap_or(false)
    }
}
