//! The built `casement` binary, used as its users use it: through the command line and HTTP.
#![cfg(unix)]

mod access;
mod approvals;
mod audit;
mod door;
mod history;
mod results;
mod resuming;
mod start_up;
mod support;
mod turns;
