pub mod mcp;
pub mod model;
pub mod postgres;
pub mod socket;
