//! The two MCP Apps that come with Casement. They are ordinary servers, written on `casement-apps`, and run in any host.

mod change_risk;
mod json_file;
mod text;
mod todo;
mod view;

use std::{fmt, io, net::SocketAddr, path::PathBuf, str::FromStr};

use casement_apps::server::{AppServer, DeclarationError, ServeError};
use tokio::net::TcpListener;

/// Compiles the guide's code against the kit.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-apps.md")]
struct Guide;

/// A bundled app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum App {
    /// A todo list.
    Todo,
    /// A risk review of a git commit.
    ChangeRisk,
}

impl App {
    pub const ALL: [Self; 2] = [Self::Todo, Self::ChangeRisk];

    /// Its name on the command line, and its plugin id.
    pub fn name(self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::ChangeRisk => "change-risk",
        }
    }
}

impl fmt::Display for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for App {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|app| app.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| Error::UnknownApp(name.to_owned()))
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Where to serve HTTP, at `/mcp`. `None` serves standard input and output.
    pub listen: Option<SocketAddr>,
    /// Where the apps keep what people enter.
    pub data_dir: PathBuf,
    /// The git repository that `change-risk` reads.
    pub repository: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no demo app named {0:?}; choose todo or change-risk")]
    UnknownApp(String),
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error(transparent)]
    Declaration(#[from] DeclarationError),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

/// Runs `app` until its client closes standard input or, over HTTP, until the future is dropped.
pub async fn serve(app: App, options: Options) -> Result<(), Error> {
    let Options { listen, data_dir, repository } = options;
    match app {
        App::Todo => run(app, todo::server(&data_dir)?, listen).await,
        App::ChangeRisk => run(app, change_risk::server(&data_dir, repository)?, listen).await,
    }
}

async fn run(app: App, server: AppServer<impl Send + Sync + 'static>, listen: Option<SocketAddr>) -> Result<(), Error> {
    let Some(address) = listen else { return Ok(server.serve_stdio().await?) };
    let failed = |cause| Error::Listen { address, cause };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    eprintln!("{app} is listening on http://{}/mcp", listener.local_addr().map_err(failed)?);
    if !address.ip().is_loopback() {
        eprintln!("It has no sign-in: anyone who can reach that address can use it.");
    }
    Ok(server.serve_http(listener).await?)
}
