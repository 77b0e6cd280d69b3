use casement_host::audit_access;
use casement_protocol::User;
use casement_server::Keyring;
use casement_store::AuditLog;

use super::{operator, printable};
use crate::config::{Config, Needs, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Whose tokens to revoke, as the audit log names them: the bare id in the default tenant, and tenant:id in any other
    #[arg(long, value_name = "ID")]
    user: String,
    #[command(flatten)]
    source: Source,
}

#[derive(clap::Args)]
pub struct RotateArgs {
    /// Also give up on a lost local.key or `encryption_key`, and go on with the present or a new one
    #[arg(long)]
    lost_key: bool,
    #[command(flatten)]
    source: Source,
}

pub async fn user(args: Args) -> anyhow::Result<()> {
    let config = args.source.load(Needs::Storage)?;
    let named = User::from_key(&args.user);
    let user = User::new(named.tenant(), named.id())?;
    if let Some(tenant) = user.tenant().filter(|tenant| !config.has_tenant(tenant)) {
        anyhow::bail!(
            "no tenant {tenant:?} is configured. For an id with a colon in the default tenant, put a colon first."
        );
    }
    let what = format!("revoked the tokens of {}", user.key());
    change(config, &what, async |keyring| keyring.revoke_user(&user).await).await?;
    println!(
        "Every token of {} is revoked. They can still sign in again, or be given a new one.",
        printable(user.key())
    );
    Ok(())
}

pub async fn rotate_keys(args: RotateArgs) -> anyhow::Result<()> {
    let mut config = args.source.load(Needs::Storage)?;
    config.key_is_lost = args.lost_key;
    change(config, "rotated the signing keys", async |keyring| keyring.rotate().await).await?;
    println!("The signing keys are replaced, and every token issued before now is refused.");
    Ok(())
}

/// Returns once running servers have had time to notice.
async fn change(
    config: Config,
    what: &str,
    apply: impl AsyncFnOnce(&Keyring) -> casement_host::Result<()>,
) -> anyhow::Result<()> {
    let store = config.open_existing().await?;
    apply(&Keyring::open(&store).await?).await?;
    audit_access(&AuditLog::open(&store).await?, operator()?.key(), "", what).await?;
    tokio::time::sleep(Keyring::SPREADS_WITHIN).await;
    Ok(())
}
