//! Running `casement` in a folder of its own.

use std::{
    fs,
    path::PathBuf,
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::{eventually, in_time};

pub const BINARY: &str = env!("CARGO_BIN_EXE_casement");

/// The value of `${SECRET}` in a configuration. It must never be shown.
pub const SECRET: &str = "hunter2-hunter2";

/// The working folder and the home of the commands that it runs, which keep their data in `data`.
pub struct Folder {
    root: TempDir,
    /// What the shell's `ulimit` is told before each command.
    pub ulimit: &'static str,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// A `casement serve` that is ready. It is killed when dropped.
pub struct Server {
    child: Child,
    pub url: String,
    /// From the sign-in link.
    pub admin_token: String,
}

impl Folder {
    pub fn new() -> Self {
        Self { root: TempDir::new().unwrap(), ulimit: "" }
    }

    pub fn with_config(toml: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("casement.toml", toml);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// What every server here has logged.
    pub fn log(&self) -> String {
        self.read("serve.log")
    }

    pub async fn logged(&self, part: &str) {
        eventually(async || self.log().contains(part).then_some(())).await
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(if self.ulimit.is_empty() { BINARY } else { "sh" });
        if !self.ulimit.is_empty() {
            command.args(["-c", &format!(r#"ulimit {} && exec "$0" "$@""#, self.ulimit), BINARY]);
        }
        command.args(arguments).current_dir(self.root.path()).stdin(Stdio::null()).kill_on_drop(true).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.root.path()).env("SECRET", SECRET);
        command.env("CASEMENT_DATA_DIR", self.path("data"));
        // A cap on memory counts what is set aside, and the stack of each thread.
        command.env("MIMALLOC_ARENA_RESERVE", "32MiB").env("TOKIO_WORKER_THREADS", "2");
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Output {
        let output = in_time(self.command(arguments).output()).await.unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { status: output.status, stdout, stderr }
    }

    /// What a command that must succeed prints.
    pub async fn print(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        assert!(output.status.success(), "{arguments:?}: {}", output.stderr);
        output.stdout
    }

    /// What a command that must fail says.
    pub async fn complaint(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{}", output.stdout);
        output.stderr
    }

    /// Starts a server on a free port, or returns what it said before it gave up.
    pub async fn try_serve(&self, arguments: &[&str]) -> Result<Server, String> {
        let log = fs::File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
        let mut command = self.command(&["serve", "--listen", "0"]);
        let mut child = command.args(arguments).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut printed = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        while let Some(line) = in_time(printed.next_line()).await.unwrap() {
            if let Some((url, token)) = line.trim().split_once("/#token=") {
                return Ok(Server { url: url.into(), admin_token: token.into(), child });
            }
        }
        assert!(matches!(child.wait().await.unwrap().code(), Some(1 | 2)), "{}", self.log());
        Err(self.log())
    }

    pub async fn serve(&self, arguments: &[&str]) -> Server {
        self.try_serve(arguments).await.unwrap_or_else(|log| panic!("Casement did not start: {log}"))
    }

    /// Changes the SQLite file behind Casement's back.
    pub async fn sql(&self, statements: &str) {
        let url = format!("sqlite://{}", self.path("data/casement.db").display());
        let mut connection = SqliteConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Casement's log:\n{}", self.log());
        }
    }
}

impl Server {
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Stops it at once, as Ctrl-C does.
    pub async fn stop(&mut self) {
        self.signal(Signal::INT);
        self.exited().await;
    }

    pub async fn exited(&mut self) {
        assert!(in_time(self.child.wait()).await.unwrap().success());
    }

    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }
}
