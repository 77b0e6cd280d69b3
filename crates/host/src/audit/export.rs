use casement_protocol::{AuditFilter, AuditRow, ExportFormat};
use casement_store::{AuditLog, Order};
use futures::{Stream, StreamExt, stream};

use crate::Result;

const PAGE: usize = 1000;
const CSV_HEADER: &str = "seq,time,kind,user,origin,conversation_id,thread_id,plugin_id,tool_name,template_hash,\
    correlation_id,arguments,decision,detail,outcome,duration_ms\r\n";

/// The matching rows, oldest first, a page at a time.
pub fn audit_pages(log: AuditLog, filter: AuditFilter) -> impl Stream<Item = Result<Vec<AuditRow>>> + Send + 'static {
    stream::try_unfold(Some(0), move |after| {
        let (log, filter) = (log.clone(), filter.clone());
        async move {
            let Some(after) = after else { return Ok(None) };
            let rows = log.search(&filter, Order::OldestAfter(after), PAGE as i64).await?;
            let next = rows.get(PAGE - 1).map(|last| last.seq);
            Ok(Some((rows, next)))
        }
    })
}

pub fn export_audit(
    log: AuditLog,
    filter: AuditFilter,
    format: ExportFormat,
) -> impl Stream<Item = Result<Vec<u8>>> + Send {
    // Without the byte order mark, spreadsheets read UTF-8 as a local code page.
    let header = (format == ExportFormat::Csv).then(|| Ok(format!("\u{feff}{CSV_HEADER}").into_bytes()));
    let encode = if format == ExportFormat::Csv { csv_lines } else { json_lines };
    stream::iter(header).chain(audit_pages(log, filter).map(move |page| page.map(encode)))
}

fn json_lines(rows: Vec<AuditRow>) -> Vec<u8> {
    let mut out = vec![];
    for row in rows {
        serde_json::to_writer(&mut out, &row).expect("a row is plain data");
        out.push(b'\n');
    }
    out
}

fn csv_lines(rows: Vec<AuditRow>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(vec![]);
    for row in rows {
        let cells = [
            row.seq.to_string(),
            jiff::Timestamp::from_millisecond(row.time).unwrap_or_default().to_string(),
            row.kind.to_string(),
            row.user,
            row.origin.to_string(),
            row.conversation_id,
            row.thread_id,
            row.plugin_id,
            row.tool_name,
            row.template_hash,
            row.correlation_id,
            row.arguments,
            row.decision.to_string(),
            row.detail,
            row.outcome.map(|outcome| outcome.to_string()).unwrap_or_default(),
            row.duration_ms.map(|ms| ms.to_string()).unwrap_or_default(),
        ];
        writer.write_record(cells.map(as_text)).expect("writing to memory succeeds");
    }
    writer.into_inner().expect("writing to memory succeeds")
}

/// Keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: String) -> String {
    let formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if formula { format!("'{cell}") } else { cell }
}
