//! Finding the configuration, and turning it into what each part of Casement needs.

mod access;
mod addresses;
mod document;
mod file;
mod plugins;
mod settings;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{anyhow, bail};
use casement_host::Limits;
use casement_model::{Model, ModelConfig};
use casement_store::{KeyChoice, Location, Store};

use self::file::File;
pub use self::{
    document::Document,
    settings::{Flags, Settings},
};

const SHORTEST_KEY: usize = 32;
const DEFAULT_FILE: &str = "casement.toml";

#[derive(Clone, clap::Args)]
pub struct Source {
    /// The configuration file [default: casement.toml, if this folder has one]
    #[arg(long, global = true, value_name = "FILE", env = "CASEMENT_CONFIG")]
    config: Option<PathBuf>,
    /// The data folder, in place of `data_dir` [default: the platform's]
    #[arg(long, global = true, value_name = "DIR", env = "CASEMENT_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

/// Which environment variables of the configuration must be set.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Storage,
    Everything,
}

pub struct Config {
    pub file: File,
    pub key_is_lost: bool,
    document: Document,
    data_dir_flag: Option<PathBuf>,
}

impl Source {
    fn path(&self) -> Option<PathBuf> {
        self.config.clone().or_else(|| Path::new(DEFAULT_FILE).exists().then(|| DEFAULT_FILE.into()))
    }

    pub fn load(&self, needs: Needs) -> anyhow::Result<Config> {
        let (document, file) = match self.path() {
            Some(path) => Document::parse(path.clone(), &read(&path)?, needs, &|name| std::env::var(name).ok())?,
            None => Default::default(),
        };
        Ok(Config { file, key_is_lost: false, document, data_dir_flag: self.data_dir.clone() })
    }
}

/// A text file, in the encoding that its byte order mark names or else in UTF-8.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => bail!("{} is not UTF-8. Save it as UTF-8.", path.display()),
    }
}

pub fn platform_data_dir() -> anyhow::Result<PathBuf> {
    let dirs = directories::ProjectDirs::from("", "", "casement");
    Ok(dirs.ok_or_else(|| anyhow!("this account has no home folder; give `--data-dir`"))?.data_local_dir().into())
}

/// An address and port, a name and port, or a bare port on loopback.
pub fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    if let Ok(port) = text.parse() {
        return Ok(([127, 0, 0, 1], port).into());
    }
    let address = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    address.ok_or_else(|| "give an address and a port, such as 127.0.0.1:7340".into())
}

impl Config {
    pub fn path(&self) -> Option<&Path> {
        Some(self.document.path.as_path()).filter(|path| !path.as_os_str().is_empty())
    }

    /// The file as it was written, with no variable expanded.
    pub fn written(&self) -> &toml::Table {
        &self.document.written
    }

    pub fn location(&self) -> anyhow::Result<Location> {
        let data_dir = match (&self.data_dir_flag, &self.file.data_dir) {
            (Some(flag), _) => std::path::absolute(flag)?,
            (None, Some(dir)) => self.beside_file(dir)?,
            (None, None) => platform_data_dir()?,
        };
        let postgres_url = self.file.database.as_deref().map(|url| url.trim().to_owned());
        if postgres_url.as_ref().is_some_and(|url| !url.starts_with("postgres://") && !url.starts_with("postgresql://"))
        {
            return Err(self.document.error("database", "give a postgres:// URL, or leave this out to use SQLite"));
        }
        Ok(Location { data_dir, postgres_url })
    }

    pub fn key_choice(&self) -> anyhow::Result<KeyChoice> {
        let configured = self.file.encryption_key.as_deref().map(|key| key.trim().to_owned());
        if configured.as_ref().is_some_and(|key| key.len() < SHORTEST_KEY) {
            return Err(self
                .document
                .error("encryption_key", format!("give at least {SHORTEST_KEY} random characters")));
        }
        Ok(KeyChoice { configured, replaces_lost: self.key_is_lost })
    }

    pub async fn open_store(&self) -> anyhow::Result<Store> {
        Ok(Store::open_with(&self.location()?, &self.key_choice()?).await?)
    }

    /// Opens data that must be there already, so that a wrong folder is an error and not an empty answer.
    pub async fn open_existing(&self) -> anyhow::Result<Store> {
        let location = self.location()?;
        if !location.is_in_use() {
            bail!(
                "{} holds no Casement data. Give the `--config` or `--data-dir` that `serve` uses.",
                location.data_dir.display()
            );
        }
        self.open_store().await
    }

    /// A path from the file, which is relative to the file's own folder unless it starts with `~`.
    fn beside_file(&self, path: &Path) -> anyhow::Result<PathBuf> {
        if let Some((home, rest)) = std::env::home_dir().zip(path.strip_prefix("~").ok()) {
            return Ok(home.join(rest));
        }
        let file = std::path::absolute(&self.document.path)?;
        Ok(file.parent().unwrap_or(&file).join(path))
    }

    pub fn limits(&self) -> anyhow::Result<Limits> {
        let all = serde_json::json!(self.file.limits);
        match all.as_object().into_iter().flatten().find(|(name, value)| **value == 0 && !name.ends_with("_per_minute"))
        {
            Some((name, _)) => Err(self
                .document
                .error(&format!("limits.{name}"), "it must be at least 1; only rates can be turned off")),
            None => Ok(self.file.limits.clone()),
        }
    }

    pub fn model(&self, flag: Option<&str>, url_flag: Option<String>) -> anyhow::Result<Option<Model>> {
        let mut table = self.file.model.clone().unwrap_or_default();
        if let Some(flag) = flag {
            let (provider, name) =
                flag.split_once('/').ok_or_else(|| anyhow!("`--model` takes PROVIDER/NAME, such as openai/gpt-5"))?;
            // One provider's key must never be sent to another.
            if table.provider.as_ref().is_some_and(|own| !own.trim().eq_ignore_ascii_case(provider.trim())) {
                (table.api_key, table.base_url) = (None, None);
            }
            (table.provider, table.name) = (Some(provider.into()), Some(name.into()));
        } else if self.file.model.is_none() {
            return url_flag.map_or(Ok(None), |_| Err(anyhow!("`--model-url` needs `--model PROVIDER/NAME` too")));
        }
        let from_url_flag = url_flag.is_some();
        let required = |key: &str, value: Option<String>| {
            value.ok_or_else(|| self.document.error("model", format!("`{key}` is missing")))
        };
        let model = Model::new(ModelConfig {
            provider: required("provider", table.provider)?,
            name: required("name", table.name)?,
            base_url: url_flag.or(table.base_url),
            api_key: table.api_key,
            context_tokens: table.context_tokens,
            max_output_tokens: table.max_output_tokens,
            reasoning: table.reasoning,
            idle_timeout: Duration::from_secs(self.file.limits.model_idle_seconds.into()),
            reply_bytes: self.file.limits.model_reply_bytes,
        });
        model.map(Some).map_err(|error| {
            let key = format!("model.{}", error.key);
            match error.key {
                "base_url" if from_url_flag => anyhow!("`--model-url`: {}", error.message),
                "provider" | "name" if flag.is_some() => anyhow!("`--model`: {}", error.message),
                _ if flag.is_some() && !self.document.has(&key) => anyhow!("`--model`: {}", error.message),
                _ => self.document.error(&key, error.message),
            }
        })
    }
}
