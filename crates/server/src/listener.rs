//! Accepting connections, and closing those that are one too many or too slow.

use std::{
    io::{self, IoSlice, Write},
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{Router, body::Body};
use casement_protocol::{ErrorCode, Failure};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Sleep, sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Server, gateway, replies};

const HEADER_BYTES: usize = 32 * 1024;
const BUFFER_BYTES: usize = 64 * 1024;
/// How many refused connections may be kept open for a moment, so that their clients can read why.
const LINGERING: usize = 16;
const PARTING_TIME: Duration = Duration::from_secs(2);
const PARTING_BYTES: usize = 64 << 20;

/// Accepts until `stopping` is cancelled, and returns once the requests that had begun are answered.
pub(crate) async fn serve(server: Arc<Server>, routes: Router, listener: TcpListener, stopping: CancellationToken) {
    let patience = server.host.limits().client_patience();
    let (most, why) = room_for(server.host.limits().connections);
    let (seats, lingering) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(LINGERING)));
    let refusal = unavailable(why);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_header_size(HEADER_BYTES)
        .max_buf_size(BUFFER_BYTES);
    let connections = TaskTracker::new();
    while let Some(stream) = stopping.run_until_cancelled(accept(&listener)).await {
        let Ok(seat) = seats.clone().try_acquire_owned() else {
            let _ = turn_away(stream, &refusal, &lingering);
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (server, routes, stopping) = (server.clone(), routes.clone(), stopping.child_token());
        let service = service_fn(move |request: hyper::Request<Incoming>| {
            gateway::handle(server.clone(), routes.clone(), request.map(Body::new))
        });
        let stream = TokioIo::new(Client { stream, patience, stalled: None, parting: None, _seat: seat });
        let connection = http.serve_connection(stream, service).with_upgrades();
        connections.spawn(async move {
            let mut connection = pin!(connection);
            if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn accept(listener: &TcpListener) -> TcpStream {
    let mut warned = false;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!("new connections have to wait: {error}");
                }
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
}

/// How many connections to accept, and what to tell one more. A quarter of the open files is kept for plugins, the
/// model and the database.
fn room_for(wanted: usize) -> (usize, String) {
    let wanted = wanted.min(Semaphore::MAX_PERMITS);
    match raise_file_limit(wanted.saturating_mul(2).max(65_536)).filter(|files| files - files / 4 < wanted) {
        None => (wanted, format!("`limits.connections` is {wanted}")),
        Some(files) => {
            let most = files - files / 4;
            tracing::debug!("the open-file limit of {files} allows only {most} connections");
            (most, format!("the open-file limit of {files} allows {most}, which is less than `limits.connections`"))
        }
    }
}

/// The usual allowance is only 1,024, but a process may raise its own. Returns the limit now in force.
#[cfg(unix)]
fn raise_file_limit(wanted: usize) -> Option<usize> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(wanted as u64);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
    getrlimit(Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn raise_file_limit(_: usize) -> Option<usize> {
    None
}

fn unavailable(why: String) -> Arc<[u8]> {
    let error = ErrorCode::RequestLimitExceeded.because(format!("Too many connections: {why}. Try again shortly."));
    let body = replies::to_json(&Failure { error });
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\
         retry-after: 1\r\nconnection: close\r\n\r\n",
        body.len()
    );
    [head.into_bytes(), body].concat().into()
}

fn turn_away(stream: TcpStream, refusal: &Arc<[u8]>, lingering: &Arc<Semaphore>) -> io::Result<()> {
    let Ok(place) = lingering.clone().try_acquire_owned() else { return stream.into_std()?.write_all(refusal) };
    let (mut stream, refusal) = (stream, refusal.clone());
    // A client takes an answer that comes before its request, or a close that leaves some unread, for a broken link.
    tokio::spawn(timeout(Duration::from_secs(1), async move {
        let _place = place;
        stream.read_u8().await?;
        stream.try_write(&refusal)?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    }));
    Ok(())
}

/// A connection that fails once its client has read nothing for too long. It outlives an upgrade to WebSocket.
struct Client {
    stream: TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    /// Once we have said all: how long to go on reading, and how many bytes.
    parting: Option<(Pin<Box<Sleep>>, usize)>,
    _seat: OwnedSemaphorePermit,
}

impl AsyncRead for Client {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Client {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, parts);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let patience = self.patience;
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Many clients read a refusal only once they have sent their whole body, so the rest of it is thrown away first.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, parting, .. } = self.get_mut();
        if parting.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let (time, left) = parting.get_or_insert_with(|| (Box::pin(sleep(PARTING_TIME)), PARTING_BYTES));
        let mut scratch = [0; 16 * 1024];
        while *left > 0 && time.as_mut().poll(cx).is_pending() {
            let mut read = ReadBuf::new(&mut scratch);
            ready!(Pin::new(&mut *stream).poll_read(cx, &mut read))?;
            *left = if read.filled().is_empty() { 0 } else { left.saturating_sub(read.filled().len()) };
        }
        Poll::Ready(Ok(()))
    }
}
