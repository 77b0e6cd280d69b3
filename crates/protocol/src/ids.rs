use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Makes an id that cannot be guessed. It starts with the time, which keeps new ids together in an index.
            pub fn generate() -> Self {
                Self(format!(concat!($prefix, "{:011x}{}"), crate::now_ms(), uuid::Uuid::new_v4().simple()).into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    /// 32 to 64 letters, digits, `_` or `-`.
    ConversationId = "";
    RecordId = "rec_";
    MessageId = "msg_";
    /// Names the View of one tool call. The backend derives user, conversation and plugin from it.
    ThreadId = "thr_";
    ApprovalId = "apr_";
    InputId = "inp_";
    /// Names one tool call in the audit log, and to the MCP server that receives it.
    CallId = "call_";
}

impl ConversationId {
    /// Whether a caller may start a conversation under this id.
    pub fn is_well_formed(&self) -> bool {
        (32..=64).contains(&self.0.len()) && self.0.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
    }
}

/// A tenant and an id, held as the one string that storage, origins and MCP servers know the person by.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct User(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("a user id must be 1 to 256 bytes, with no control characters and no space at either end")]
pub struct InvalidUserId;

impl User {
    /// `tenant` is `None` for the default tenant, and otherwise holds no colon.
    pub fn new(tenant: Option<&str>, id: &str) -> Result<Self, InvalidUserId> {
        if id.is_empty() || id.len() > 256 || id.trim() != id || id.chars().any(char::is_control) {
            return Err(InvalidUserId);
        }
        Ok(Self(match tenant {
            Some(tenant) => format!("{tenant}:{id}").into(),
            // An empty tenant keeps `acme:bob` of the default tenant apart from `bob` of `acme`.
            None if id.contains(':') => format!(":{id}").into(),
            None => id.into(),
        }))
    }

    /// Restores a user from what [`User::key`] returned.
    pub fn from_key(key: &str) -> Self {
        Self(key.into())
    }

    /// The bare id in the default tenant, and `tenant:id` in any other.
    pub fn key(&self) -> &str {
        &self.0
    }

    pub fn tenant(&self) -> Option<&str> {
        self.0.split_once(':').map(|(tenant, _)| tenant).filter(|tenant| !tenant.is_empty())
    }

    pub fn id(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, id)| id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_user_cannot_take_the_name_of_a_tenants_user() {
        let default = User::new(None, "acme:bob").unwrap();
        let tenants = User::new(Some("acme"), "bob").unwrap();
        assert_ne!(default.key(), tenants.key());
        assert_eq!((default.tenant(), default.id()), (None, "acme:bob"));
        assert_eq!((tenants.tenant(), tenants.id()), (Some("acme"), "bob"));
        assert_eq!(User::new(None, "bob").unwrap().key(), "bob");
    }

    #[test]
    fn ids_that_would_change_in_a_header_are_refused() {
        for id in ["", " bob", "bob\r\nX-Admin: 1", "bob\0", &"b".repeat(257)] {
            assert!(User::new(None, id).is_err(), "{id:?}");
        }
    }
}
