//! The built `casement` binary, used as its users use it: through the command line and HTTP.
#![cfg(unix)]

mod access;
mod accounts;
mod approvals;
mod audit;
mod crashes;
mod crowding;
mod deleting;
mod doctor;
mod door;
mod draining;
mod faults;
mod groups;
mod history;
mod limits;
mod logs;
mod metrics;
mod nodes;
mod outages;
mod partitions;
mod questions;
mod reload;
mod results;
mod resuming;
mod start_up;
mod storage;
mod support;
mod templates;
mod turns;
