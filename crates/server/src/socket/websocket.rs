//! A WebSocket's bytes on their way to and from socketioxide.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use casement_host::Result;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{read_ahead::ReadAhead, session::Session};
use crate::load::Hold;

pub(super) struct Metered<S> {
    stream: S,
    ahead: ReadAhead,
    session: Arc<Session>,
    frames: Frames,
    arriving: Option<Hold>,
}

impl<S> Metered<S> {
    pub fn new(stream: S, session: Arc<Session>) -> Self {
        Self { stream, ahead: ReadAhead::default(), session, frames: Frames::default(), arriving: None }
    }

    fn check_open(&self) -> io::Result<()> {
        if self.session.ended.is_cancelled() { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (this, start) = (self.get_mut(), buffer.filled().len());
        this.session.reader.register(cx.waker());
        loop {
            this.check_open()?;
            ready!(this.ahead.poll_read(&mut this.stream, cx, buffer))?;
            let (Self { session, frames, arriving, .. }, read) = (&mut *this, &buffer.filled()[start..]);
            if read.is_empty() {
                return Poll::Ready(Ok(()));
            }
            if !session.is_refused() {
                match frames.follow(read, |size, more| session.expect(size, more, arriving)) {
                    Ok(()) => {
                        arriving.take_if(|_| frames.is_between_messages());
                        return Poll::Ready(Ok(()));
                    }
                    Err(why) => {
                        *arriving = None;
                        session.refuse(why);
                    }
                }
            }
            // Closing with bytes unread would reset the connection before the client has read the reason.
            buffer.set_filled(start);
        }
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.session.writer.register(cx.waker());
        self.check_open()?;
        let written = ready!(Pin::new(&mut self.stream).poll_write(cx, bytes));
        match written {
            Ok(count) => self.session.wrote(count),
            // socketioxide takes no notice of a write that fails.
            Err(_) => self.session.hang_up(),
        }
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

/// Reads the lengths in frame headers (RFC 6455, 5.2), since the library allocates a frame as soon as it is announced.
#[derive(Default)]
struct Frames {
    header: [u8; 14],
    header_read: usize,
    payload_left: u64,
    /// The size so far of a message whose last frame has not been announced.
    unfinished: u64,
}

impl Frames {
    /// Tells `announce` of each frame: the size of its message so far, and its own size.
    fn follow(&mut self, mut bytes: &[u8], mut announce: impl FnMut(u64, u64) -> Result<()>) -> Result<()> {
        loop {
            let skipped = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= skipped;
            let Some((&byte, rest)) = bytes[skipped as usize..].split_first() else { return Ok(()) };
            (self.header[self.header_read], bytes) = (byte, rest);
            self.header_read += 1;
            let Some(length) = payload_length(&self.header[..self.header_read]) else { continue };
            let (is_last, is_control) = (self.header[0] & 0x80 != 0, self.header[0] & 0x08 != 0);
            let size = self.unfinished.saturating_add(length);
            announce(size, length.saturating_add(self.header_read as u64))?;
            if !is_control {
                self.unfinished = if is_last { 0 } else { size };
            }
            (self.header_read, self.payload_left) = (0, length);
        }
    }

    fn is_between_messages(&self) -> bool {
        self.payload_left == 0 && self.unfinished == 0
    }
}

/// `None` until the header is whole.
fn payload_length(header: &[u8]) -> Option<u64> {
    let (short, mask) = (header.get(1)? & 0x7f, if header[1] & 0x80 == 0 { 0 } else { 4 });
    let extended = match short {
        126 => 2,
        127 => 8,
        _ => 0,
    };
    let long = &header.get(2..2 + extended + mask)?[..extended];
    Some(if extended == 0 { short.into() } else { long.iter().fold(0, |length, &byte| length << 8 | u64::from(byte)) })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use tungstenite::protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    };

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Default::default() })]
        #[test]
        fn sizes_are_followed_through_fragments_pings_and_any_split(
            frames in prop::collection::vec((prop_oneof![0usize..4, 124usize..129, 65_534usize..65_538], any::<bool>()), 1..6),
            split in prop_oneof![1usize..20, Just(4096)],
        ) {
            let (mut bytes, mut expected, mut unfinished) = (vec![], vec![], 0);
            for (length, is_last) in frames {
                let mut frame = Frame::message(vec![0xff; length], OpCode::Data(Data::Binary), is_last);
                frame.header_mut().mask = Some([0x81, 0x7f, 3, 4]);
                frame.format(&mut bytes).unwrap();
                Frame::ping(vec![]).format(&mut bytes).unwrap();
                expected.push(unfinished + length as u64);
                unfinished = if is_last { 0 } else { unfinished + length as u64 };
                expected.push(unfinished);
            }
            let (mut frames, mut sizes, mut total) = (Frames::default(), vec![], 0);
            for chunk in bytes.chunks(split) {
                let note = |size, more| {
                    sizes.push(size);
                    total += more;
                    Ok(())
                };
                frames.follow(chunk, note).unwrap();
            }
            prop_assert_eq!((sizes, total, frames.is_between_messages()), (expected, bytes.len() as u64, unfinished == 0));
        }
    }
}
