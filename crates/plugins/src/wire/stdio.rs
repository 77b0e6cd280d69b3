//! Newline-delimited JSON on a child's pipes.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::Line;
use super::inbox::{Delivered, Inbox};
use super::process::{GRACE, Process};
use crate::account::Account;
use crate::error::Fault;
use crate::json::Outline;

const BUFFER: usize = 64 << 10;
/// Far more than is shown, so that a secret is not cut in two before it is recognized.
const OUTPUT_LINE: usize = 16 << 10;
/// A message over the limit is skipped, and fails only its own call. One this many times over ends the process.
const SKIMMED_LIMITS: usize = 8;
/// How long to wait for the last output of a process whose own children keep its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// Serves the process until it exits or the line is closed. Returns where to put messages for it.
pub(super) fn serve(mut process: Process, inbox: Inbox) -> mpsc::UnboundedSender<Vec<u8>> {
    let (sender, messages) = mpsc::unbounded_channel();
    let child = &mut process.child;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };
    let line = inbox.line.clone();
    let writer = tokio::spawn(write(stdin, messages, line.clone()));
    let mut errors = tokio::spawn(read_errors(stderr, line.account.clone()));
    inbox.line.clone().spawn(async move {
        let mut reader = pin!(read(stdout, &inbox).fuse());
        let ended_by_itself = tokio::select! {
            () = line.close.cancelled() => false,
            () = &mut reader => true,
            _ = process.child.wait() => {
                let _ = timeout(LAST_WORDS, &mut reader).await;
                true
            }
        };
        writer.abort();
        if ended_by_itself {
            let how = match timeout(GRACE, process.child.wait()).await {
                Ok(Ok(status)) => status.code().map_or_else(|| status.to_string(), |code| format!("code {code}")),
                _ => "stdout closed".to_owned(),
            };
            let _ = timeout(LAST_WORDS, &mut errors).await;
            line.lose(Fault::Exited(how));
            line.close.cancel();
        }
        process.stop().await;
        errors.abort();
    });
    sender
}

async fn write(
    stdin: ChildStdin,
    mut messages: mpsc::UnboundedReceiver<Vec<u8>>,
    line: Arc<Line>,
) -> std::io::Result<()> {
    let mut stdin = BufWriter::with_capacity(BUFFER, stdin);
    while let Some(mut message) = messages.recv().await {
        message.push(b'\n');
        stdin.write_all(&message).await?;
        if messages.is_empty() {
            stdin.flush().await?;
        }
        if !line.heard.initialized() {
            // A server that `npx` is still loading is not ignoring us: it has not read the message yet.
            #[cfg(unix)]
            while rustix::io::ioctl_fionread(stdin.get_ref()).is_ok_and(|unread| unread > 0) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            let _ = line.heard.set(Instant::now());
        }
    }
    Ok(())
}

async fn read(stdout: ChildStdout, inbox: &Inbox) {
    let context = &inbox.line.context;
    let mut stdout = BufReader::with_capacity(BUFFER, stdout);
    loop {
        let mut outline: Option<Outline> = None;
        let (limit, mut skimmed) = (context.limits.message_bytes(), 0);
        let skim = |bytes: &[u8]| {
            outline.get_or_insert_default().feed(bytes);
            skimmed += bytes.len();
            skimmed / SKIMMED_LIMITS < limit
        };
        let Some(line) = read_line(&mut stdout, limit, skim).await else {
            if skimmed > 0 {
                inbox.line.lose(Fault::Exited("a message far over `limits.result_bytes` that did not end".into()));
            }
            return;
        };
        let delivered = match outline {
            Some(outline) => inbox.fail_outlined(&outline, Fault::TooLarge, None).await,
            None => inbox.deliver(&line, None).await,
        };
        if delivered == Delivered::Noise && !line.trim_ascii().is_empty() {
            let start = String::from_utf8_lossy(&line[..line.len().min(OUTPUT_LINE)]);
            context.diagnostics.record_output(&format!("[stdout] {}", inbox.line.account.redact(&start)));
        }
    }
}

async fn read_errors(stderr: ChildStderr, account: Arc<Account>) {
    let mut stderr = BufReader::new(stderr);
    while let Some(line) = read_line(&mut stderr, OUTPUT_LINE, |_| true).await {
        account.context.diagnostics.record_output(&account.redact(&String::from_utf8_lossy(&line)));
    }
}

/// The next line, cut at `limit`. All of a line that is too long, from its start, goes to `overflow`, which
/// says whether to read on.
async fn read_line(
    reader: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
    mut overflow: impl FnMut(&[u8]) -> bool,
) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let mut overflowed = false;
    loop {
        let buffer = reader.fill_buf().await.ok()?;
        if buffer.is_empty() {
            return (!line.is_empty()).then_some(line);
        }
        let end = memchr::memchr(b'\n', buffer);
        let part = &buffer[..end.unwrap_or(buffer.len())];
        let (kept, rest) = part.split_at(part.len().min(limit - line.len()));
        line.extend_from_slice(kept);
        if !rest.is_empty() {
            if !std::mem::replace(&mut overflowed, true) {
                overflow(&line);
            }
            overflow(rest).then_some(())?;
        }
        let used = part.len() + usize::from(end.is_some());
        reader.consume(used);
        if end.is_some() {
            return Some(line);
        }
    }
}
