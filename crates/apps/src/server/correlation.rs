use rmcp::{
    ErrorData,
    handler::server::common::{AsRequestContext, FromContextPart},
};

use crate::CORRELATION_ID_KEY;

const MAX_LENGTH: usize = 128;

/// The id of this call in the host's audit log. Take it as a tool parameter, and store it with whatever the call
/// changes.
///
/// It is `None` unless the host sent up to 128 printable ASCII characters without spaces, so it is safe to log. Any
/// client can send one: it links records, and proves nothing about the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CorrelationId(pub Option<String>);

impl<C: AsRequestContext> FromContextPart<C> for CorrelationId {
    fn from_context_part(context: &mut C) -> Result<Self, ErrorData> {
        let sent = context.as_request_context().meta.get(CORRELATION_ID_KEY).and_then(|id| id.as_str());
        let plain = |id: &&str| (1..=MAX_LENGTH).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
        Ok(Self(sent.filter(plain).map(str::to_owned)))
    }
}
