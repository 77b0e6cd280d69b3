mod configuration;
mod elicitation;
mod handshake;
mod identity;
mod oauth;
#[cfg(unix)]
mod processes;
mod recovery;
mod results;
mod rig;
mod sessions;
mod tool_lists;
