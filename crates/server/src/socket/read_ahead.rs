//! Large reads, with no buffer kept between them. The WebSocket library reads no more at once than its own buffer
//! holds, and every idle socket keeps that buffer.

use std::{
    io,
    mem::MaybeUninit,
    pin::Pin,
    task::{Context, Poll, ready},
};

use axum::body::Bytes;
use tokio::io::{AsyncRead, ReadBuf};

const BYTES: usize = 32 * 1024;

/// What has been read and not yet handed on.
#[derive(Default)]
pub(super) struct ReadAhead(Bytes);

impl ReadAhead {
    pub fn poll_read(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.0.is_empty() {
            let mut room = [const { MaybeUninit::uninit() }; BYTES];
            let mut room = ReadBuf::uninit(&mut room);
            ready!(Pin::new(stream).poll_read(cx, &mut room))?;
            self.0 = Bytes::copy_from_slice(room.filled());
        }
        let piece = self.0.split_to(self.0.len().min(buffer.remaining()));
        buffer.put_slice(&piece);
        if self.0.is_empty() {
            self.0 = Bytes::new();
        }
        Poll::Ready(Ok(()))
    }
}
