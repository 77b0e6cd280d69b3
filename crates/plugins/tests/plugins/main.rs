mod configuration;
mod handshake;
#[cfg(unix)]
mod processes;
mod recovery;
mod results;
mod rig;
mod sessions;
mod tool_lists;
