//! Reading a request's body within the limits on its size, its pace, and its sender's memory.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use casement_host::{Limits, Result};
use casement_protocol::{Error, ErrorCode};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};

use crate::load::Hold;

/// Room for a request's other fields.
const ENVELOPE: usize = 64 * 1024;
/// A body gets one more second for each this many bytes that have arrived.
const SLOWEST_PACE: usize = 32 * 1024;

/// The largest request of one kind, and the key that sets it.
#[derive(Clone, Copy)]
pub(crate) struct BodyLimit {
    pub bytes: usize,
    name: &'static str,
    patience: Duration,
}

impl BodyLimit {
    /// Room for the largest arguments once they are escaped inside a string.
    pub fn of_actions(limits: &Limits) -> Self {
        let others = limits.model_context_bytes.max(limits.message_bytes).max(limits.view_state_bytes);
        Self::new(limits, "arguments_bytes", limits.arguments_bytes.max(others).saturating_mul(2))
    }

    /// A character that JSON escapes takes up to six bytes.
    pub fn of_chat(limits: &Limits) -> Self {
        Self::new(limits, "message_bytes", limits.message_bytes.saturating_mul(6))
    }

    fn new(limits: &Limits, name: &'static str, bytes: usize) -> Self {
        Self { bytes: bytes.saturating_add(ENVELOPE), name, patience: limits.client_patience() }
    }

    pub fn check(&self, size: u64) -> Result<()> {
        let refusal = || format!("The request is larger than `limits.{}` allows.", self.name);
        if size <= self.bytes as u64 { Ok(()) } else { Err(ErrorCode::LimitExceeded.because(refusal())) }
    }

    pub async fn read(&self, mut body: Body, hold: &mut Hold) -> Result<Bytes> {
        let (announced, began) = (body.size_hint().lower(), Instant::now());
        self.check(announced)?;
        hold.fit(announced as usize)?;
        let mut whole = Vec::new();
        loop {
            let deadline = began + self.patience + Duration::from_secs((whole.len() / SLOWEST_PACE) as u64);
            let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| too_slow())? else {
                return Ok(whole.into());
            };
            let frame = frame.map_err(|_| ErrorCode::InvalidParameter.because("The request's body was cut short."))?;
            let Ok(part) = frame.into_data() else { continue };
            let size = whole.len() + part.len();
            self.check(size as u64)?;
            hold.fit(size)?;
            if whole.is_empty() && body.is_end_stream() {
                return Ok(part);
            }
            whole.reserve((announced as usize).saturating_sub(whole.len()));
            whole.extend_from_slice(&part);
        }
    }
}

fn too_slow() -> Error {
    ErrorCode::InvalidParameter.because("The request's body did not arrive within `limits.client_seconds`.")
}
