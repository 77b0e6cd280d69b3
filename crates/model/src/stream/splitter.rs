//! Splits a response into frames, and refuses one that never ends.

use casement_apps::net::sse::{Parser, Resume};

use super::TOO_LARGE;
use crate::Error;
use crate::services::Wire;

enum Framing {
    Events(Parser),
    /// Holds the line that has begun.
    Lines(Vec<u8>),
}

pub(super) struct Splitter {
    framing: Framing,
    limit: usize,
    /// Bytes since the last chunk that ended a frame. Comments count, though nothing is kept of them.
    unframed: usize,
}

impl Splitter {
    pub fn new(wire: Wire, limit: usize) -> Self {
        let framing =
            if wire == Wire::Ollama { Framing::Lines(Vec::new()) } else { Framing::Events(Parser::default()) };
        Self { framing, limit, unframed: 0 }
    }

    /// The payloads of the frames that `chunk` completes.
    pub fn split(&mut self, chunk: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
        let mut frames = Vec::new();
        match &mut self.framing {
            Framing::Events(parser) => {
                let events = parser.feed(chunk, self.limit, &mut Resume::default()).map_err(|_| TOO_LARGE)?;
                frames.extend(events.into_iter().map(|event| event.data));
            }
            Framing::Lines(line) => {
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    line.extend_from_slice(piece);
                    frames.extend(piece.ends_with(b"\n").then(|| std::mem::take(line)));
                }
            }
        }
        self.unframed = if frames.is_empty() { self.unframed + chunk.len() } else { 0 };
        if self.unframed > self.limit { Err(TOO_LARGE) } else { Ok(frames) }
    }
}
