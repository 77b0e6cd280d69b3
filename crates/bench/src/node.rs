//! A running Casement with a scripted model and fixture plugins.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use casement_testkit::{mcp::Fixture, model::ScriptedModel, postgres};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{
    client::{SECRET_ID, SECRET_KEY, Transport, User},
    process::{Process, free_port},
};

pub const TEMPLATE: &str = "ui://app/view.html";

pub const NO_RATES: &str = "[limits]\nview_calls_per_minute = 0\ncalls_per_minute = 0\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Database {
    Sqlite,
    Postgres,
}

/// A folder with a configuration, from which servers can be started one after another.
pub struct Installation {
    binary: PathBuf,
    folder: TempDir,
    pub url: String,
}

pub struct Node {
    pub process: Process,
    pub installation: Installation,
    pub model: ScriptedModel,
}

/// A tool that runs without approval and opens the View. With an empty `reply` it echoes its arguments.
pub fn tool(name: &str, reply: Value) -> Value {
    let meta = json!({ "ui": { "resourceUri": TEMPLATE } });
    json!({ "name": name, "annotations": { "readOnlyHint": true }, "_meta": meta, "reply": reply })
}

/// A server with the tool `echo` and these, and a small template.
pub fn app(mut tools: Vec<Value>) -> Value {
    tools.push(tool("echo", json!({})));
    json!({ "tools": tools, "resources": [{ "uri": TEMPLATE, "text": "<!doctype html><p>A View</p>" }] })
}

/// The table that makes a fixture a plugin.
pub fn plugin(id: &str, fixture: &Fixture) -> String {
    format!("[plugins.{id}]\nurl = '{}'\n", fixture.url())
}

impl Installation {
    /// `tables` end the configuration file.
    pub fn new(binary: &Path, database: Database, tables: &str) -> Result<Self> {
        let (folder, address) = (TempDir::new()?, format!("127.0.0.1:{}", free_port()?));
        let database = match database {
            Database::Sqlite => String::new(),
            Database::Postgres => format!("database = '{}'\n", postgres::new_database()),
        };
        let credential = format!("[[credentials]]\nsecret_id = '{SECRET_ID}'\nsecret_key = '{SECRET_KEY}'\n");
        let toml = format!("listen = '{address}'\ndata_dir = 'data'\n{database}{credential}{tables}");
        fs::write(folder.path().join("casement.toml"), toml)?;
        Ok(Self { binary: binary.into(), folder, url: format!("http://{address}") })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).args(["--config", "casement.toml"]).current_dir(&self.folder);
        command
    }

    pub async fn serve(&self) -> Result<Process> {
        // The log is written as by default, and shown only if the server does not start.
        let log = self.folder.path().join("serve.log");
        let mut command = self.command(&["serve"]);
        command.stdout(Stdio::null()).stderr(fs::File::create(&log)?);
        let serving = Process::serve(&mut command, &format!("{}/readyz", self.url)).await;
        serving.with_context(|| fs::read_to_string(log).unwrap_or_default())
    }

    pub fn backend(&self) -> Transport {
        Transport::Signed(self.url.clone())
    }

    /// A user of the credential's tenant, with a new token.
    pub async fn user(&self, id: &str) -> Result<User> {
        let reply = self.backend().call("CreateUserToken", json!({ "UserId": id })).await?;
        Ok(User { url: self.url.clone(), token: reply["Response"]["Token"].as_str().context("no token")?.into() })
    }

    pub async fn admin(&self) -> Result<User> {
        let output = self.command(&["token", "--user", "admin", "--admin"]).output().await?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(User { url: self.url.clone(), token: String::from_utf8(output.stdout)?.trim().into() })
    }
}

impl Node {
    pub async fn start(binary: &Path, database: Database, tables: &str) -> Result<Self> {
        let model = ScriptedModel::start().await;
        let tables =
            format!("[model]\nprovider = 'anthropic'\nname = 'scripted'\nbase_url = '{}'\n{tables}", model.url());
        let installation = Installation::new(binary, database, &tables)?;
        Ok(Self { process: installation.serve().await?, installation, model })
    }
}
