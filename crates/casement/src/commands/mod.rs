pub mod audit;
pub mod check;
pub mod demo;
pub mod doctor;
mod reload;
pub mod revoke;
pub mod serve;
pub mod storage;
pub mod templates;
pub mod token;

use casement_gate::printable;

/// Whom the audit log names for what is done at the command line.
fn operator() -> anyhow::Result<casement_protocol::User> {
    let account = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_default();
    Ok(casement_protocol::User::new(None, format!("{account} (command line)").trim())?)
}

fn utc(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).unwrap_or_default().strftime("%FT%TZ").to_string()
}

/// Ctrl-C, or this many SIGTERMs. It listens from now on, so that a signal during start-up is not lost.
#[cfg(unix)]
fn stop_signal(terminations: usize) -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            () = async { for _ in 0..terminations { terminate.recv().await; } } => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal(_: usize) -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
