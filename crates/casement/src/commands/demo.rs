use std::{net::SocketAddr, path::PathBuf};

use casement_demo::{App, Options, Trust};

use crate::config;

#[derive(clap::Args)]
pub struct Args {
    /// `todo` or `change-risk`
    app: App,
    /// Serve Streamable HTTP at /mcp on this address, instead of stdio
    #[arg(long, value_name = "ADDR", value_parser = config::parse_listen)]
    listen: Option<SocketAddr>,
    /// Where the app keeps its data [default: `demo` in the platform's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The git repository that change-risk reads
    #[arg(long, value_name = "DIR", default_value = ".")]
    repository: PathBuf,
    /// Keep each user's data apart, taking the word of the Casement at this address for who is calling
    #[arg(long, value_name = "URL", value_parser = Trust::host)]
    trust: Option<Trust>,
    /// Where to fetch that Casement's public keys, if not from its own address
    #[arg(long, value_name = "URL", requires = "trust")]
    trust_keys: Option<url::Url>,
}

pub async fn run(Args { app, listen, data_dir, repository, trust, trust_keys }: Args) -> anyhow::Result<()> {
    let data_dir = data_dir.map_or_else(|| config::platform_data_dir().map(|dir| dir.join("demo")), Ok)?;
    let trust = trust.map(|trust| Trust { jwks_url: trust_keys.unwrap_or(trust.jwks_url), ..trust });
    Ok(casement_demo::serve(app, Options { listen, data_dir, repository, trust }).await?)
}
