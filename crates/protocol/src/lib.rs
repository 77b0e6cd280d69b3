//! What crosses the wire between Casement and its clients: actions, events and errors.
//!
//! The format is Tencent ADP's, extended by adding fields, events and actions. Field names are PascalCase, and JSON
//! that belongs to MCP travels inside strings, so that it arrives exactly as it was sent.

/// Declares wire structs, which all share one set of derives and one naming rule.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(rename_all = "PascalCase")]
        $item
    )*};
}

/// Declares enums that travel, and are stored, as fixed words.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:tt,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let found = [$(Self::$variant),*].into_iter().find(|known| known.as_str().eq_ignore_ascii_case(word.trim()));
                found.ok_or_else(|| serde::de::Error::unknown_variant(word, Self::WORDS))
            }
        }
    )*};
}

mod approvals;
mod audit;
mod chat;
mod connections;
mod conversations;
mod error;
mod events;
mod ids;
mod inputs;
mod plugins;
mod records;
mod session;
mod templates;
mod tools;
mod views;

pub use approvals::*;
pub use audit::*;
pub use chat::*;
pub use connections::*;
pub use conversations::*;
pub use error::*;
pub use events::*;
pub use ids::*;
pub use inputs::*;
pub use plugins::*;
pub use records::*;
pub use session::*;
pub use templates::*;
pub use tools::*;
pub use views::*;

wire! {
    /// A request or reply with no fields.
    pub struct Empty {}
}

/// The time in Unix milliseconds.
pub fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}
