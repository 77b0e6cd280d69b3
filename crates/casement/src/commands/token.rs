use std::time::Duration;

use casement_protocol::User;
use casement_server::{Keyring, Roles};

use crate::config::{Needs, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Whom the token is for
    #[arg(long, value_name = "ID")]
    user: String,
    /// Let this user open the console, and approve other people's calls
    #[arg(long)]
    admin: bool,
    /// Let this user approve other people's calls that need a second person
    #[arg(long)]
    approver: bool,
    /// Put this user in a group that plugins are limited to; may be repeated
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// How long the token works, such as 90s, 12h or 7d
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = parse_lifetime)]
    expires_in: Duration,
    #[command(flatten)]
    source: Source,
}

pub fn parse_lifetime(text: &str) -> Result<Duration, String> {
    let span: jiff::Span = text.parse().map_err(|_| "give a length of time such as 90s, 12h or 7d")?;
    let length = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| "use no unit above weeks")?;
    Duration::try_from(length).ok().filter(|length| !length.is_zero()).ok_or_else(|| "it must be more than zero".into())
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let user = User::new(None, &args.user)?;
    let store = args.source.load(Needs::Storage)?.open_store().await?;
    let roles = Roles { admin: args.admin, approver: args.approver, groups: args.group.into() };
    println!("{}", Keyring::open(&store).await?.issue(&user, roles, args.expires_in).token);
    Ok(())
}
