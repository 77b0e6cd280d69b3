//! Who is calling, on the word of a trusted host.

use rmcp::{
    ErrorData, RoleServer,
    handler::server::common::{AsRequestContext, FromContextPart},
    service::RequestContext,
};
use serde::Deserialize;

use super::Failure;
use crate::{
    ASSERTION_KEY,
    identity::{KeySet, Trust},
};

/// The user for whom the host makes this call. Take it as a tool parameter.
///
/// It is `None` only in a server built without [`trust`](super::AppServerBuilder::trust). With it, a call whose user
/// cannot be verified never reaches a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller(pub Option<String>);

impl<C: AsRequestContext> FromContextPart<C> for Caller {
    fn from_context_part(context: &mut C) -> Result<Self, ErrorData> {
        Ok(context.as_request_context().extensions.get().cloned().unwrap_or(Self(None)))
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    keys: KeySet,
    issuer: String,
    audience: String,
}

impl Verifier {
    pub fn new(Trust { issuer, jwks_url }: Trust, audience: String) -> Self {
        Self { keys: KeySet::new(jwks_url), issuer, audience }
    }

    /// Adds the verified [`Caller`] to a request.
    pub async fn identify(
        &self,
        mut context: RequestContext<RoleServer>,
    ) -> Result<RequestContext<RoleServer>, Failure> {
        #[derive(Deserialize)]
        struct Claims {
            sub: String,
        }

        let Self { keys, issuer, audience } = self;
        let refusal = |cause: &dyn std::fmt::Display| {
            Failure::new(format!(
                "Cannot tell who is calling: {cause}. This server serves only users of {issuer}, as its plugin {audience}."
            ))
        };
        let assertion = context.meta.get(ASSERTION_KEY).and_then(|assertion| assertion.as_str());
        let assertion = assertion.ok_or_else(|| refusal(&"the call carries no assertion"))?;
        let Claims { sub } = keys.verify(assertion, issuer, audience).await.map_err(|error| refusal(&error))?;
        context.extensions.insert(Caller(Some(sub)));
        Ok(context)
    }
}
