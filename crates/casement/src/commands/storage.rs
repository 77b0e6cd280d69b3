//! `backup` and `move-to-postgres`.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use casement_store::{AuditLog, Location};

use crate::config::{Config, Needs, Source};

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The new file to write
    file: PathBuf,
    #[command(flatten)]
    source: Source,
}

pub async fn back_up(args: BackupArgs) -> anyhow::Result<()> {
    let config = args.source.load(Needs::Storage)?;
    let location = config.location()?;
    if location.postgres_url.is_some() {
        bail!("this Casement keeps its data in PostgreSQL. Back that up with `pg_dump`.");
    }
    let bytes = location.back_up(&args.file).await?;
    println!("Wrote {} ({bytes} bytes).", args.file.display());
    println!("It cannot be restored without {}. Keep a copy of that, apart from the backup.", key(&config, &location));
    Ok(())
}

pub async fn move_to_postgres(source: Source) -> anyhow::Result<()> {
    let config = source.load(Needs::Storage)?;
    let location = config.location()?;
    let url = location.postgres_url.as_deref().ok_or_else(|| {
        anyhow!("first set `database` in the configuration file to a new, empty PostgreSQL database.")
    })?;
    for (table, rows) in location.move_to_postgres(url, &config.key_choice()?).await? {
        println!("{rows:>12}  {table}");
    }
    println!("\nEvery row was copied, and read back the same.");
    let log = AuditLog::open(&config.open_store().await?).await?;
    super::audit::verify(&log).await.map_err(|error| anyhow!("the data has moved, but before it did, {error}"))?;
    println!("The SQLite file is unchanged, and is no longer used. Casement can be started.");
    println!("The data still needs {}.", key(&config, &location));
    if config.file.encryption_key.is_none() {
        println!("To run several nodes, give each the contents of that file as `encryption_key`.");
    }
    Ok(())
}

fn key(config: &Config, location: &Location) -> String {
    match config.file.encryption_key {
        Some(_) => "the present `encryption_key`".into(),
        None => format!("the key in {}", location.key_file().display()),
    }
}
