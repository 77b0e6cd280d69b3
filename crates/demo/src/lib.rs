//! The two MCP Apps that come with Casement. They are ordinary servers, written on `casement-apps`, and run in any host.

mod change_risk;
mod json_file;
mod text;
mod todo;
mod view;

use std::{fmt, io, net::SocketAddr, path::PathBuf, str::FromStr};

pub use casement_apps::identity::Trust;
use casement_apps::server::{AppServer, DeclarationError, ServeError};
use tokio::net::TcpListener;

/// Compiles the guide's code against the kit. The file is a link, which packaging replaces with a copy.
#[cfg(doctest)]
#[doc = include_str!("../GUIDE.md")]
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
    /// Given a host, the app serves only that host's users and keeps their data apart. The host must know the app by
    /// its [name](App::name). Otherwise everyone shares one set of data.
    pub trust: Option<Trust>,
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
    let Options { listen, data_dir, repository, trust } = options;
    let mut builder = AppServer::builder(app.name(), env!("CARGO_PKG_VERSION"));
    match trust {
        Some(host) => builder = builder.trust(host, app.name()),
        None if listen.is_some_and(|address| !address.ip().is_loopback()) => {
            eprintln!("{app} has no sign-in: anyone who can reach its address can use it.");
        }
        None => {}
    }
    match app {
        App::Todo => run(app, todo::server(builder, data_dir)?, listen).await,
        App::ChangeRisk => run(app, change_risk::server(builder, data_dir, repository)?, listen).await,
    }
}

async fn run(app: App, server: AppServer<impl Send + Sync + 'static>, listen: Option<SocketAddr>) -> Result<(), Error> {
    let Some(address) = listen else { return Ok(server.serve_stdio().await?) };
    let failed = |cause| Error::Listen { address, cause };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    eprintln!("{app} is listening on http://{}/mcp", listener.local_addr().map_err(failed)?);
    Ok(server.serve_http(listener).await?)
}
