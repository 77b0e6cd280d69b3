//! Each test names every finding that it expects, so a twin that trips a check fails it as surely as a fault that does not.

mod lock;
mod plans;
mod reports;
mod scenarios;
mod servers;
mod support;
mod views;
