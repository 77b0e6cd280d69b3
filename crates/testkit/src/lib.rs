pub mod mcp;
pub mod model;
pub mod postgres;
pub mod socket;

/// Compiles the guide's code against the kit. It is here because a published crate can name no file outside itself.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-apps.md")]
struct Guide;
