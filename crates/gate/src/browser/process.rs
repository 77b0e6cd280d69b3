//! Finding, starting and ending Chrome.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

use crate::{Result, Unfinished};

const NAMES: [&str; 6] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome-headless-shell"];
const PLACES: [&str; 3] = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/opt/google/chrome/chrome",
];
/// The browser runs a stranger's code, so it gets none of the other variables.
const INHERITED: [&str; 6] = ["FONTCONFIG_FILE", "FONTCONFIG_PATH", "HOME", "LANG", "LD_LIBRARY_PATH", "PATH"];
const FLAGS: [&str; 18] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    "--disable-features=MediaRouter,OptimizationHints,Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "--enable-unsafe-swiftshader",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
];
/// Chrome speaks DevTools on descriptors 3 and 4. Unlike a port, they are open to nobody else, and it exits when they
/// close, however the gate ends.
const WITH_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const EXIT_WAIT: Duration = Duration::from_secs(3);

pub fn find(chosen: Option<&Path>) -> Result<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let on_path = |name: &Path| folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let found = match chosen {
        _ if cfg!(windows) => Err("The gate runs on Linux and macOS. On Windows, run it under WSL.".into()),
        Some(path) if path.is_file() => return Ok(std::path::absolute(path)?),
        Some(name) => on_path(name).ok_or_else(|| format!("There is no browser at {}.", name.display())),
        None => (NAMES.iter().chain(&PLACES).find_map(|name| on_path(Path::new(name)))).ok_or_else(|| {
            "No Chrome or Chromium was found. Install one, or give its path with `--browser` or CASEMENT_BROWSER."
                .into()
        }),
    };
    found.map_err(Unfinished::Because)
}

pub struct Process {
    child: Child,
    last_line: Arc<Mutex<String>>,
    /// Ends when every process of the browser has, since they all share its stderr.
    reading: JoinHandle<()>,
    _profile: TempDir,
}

impl Process {
    /// No name resolves but loopback and `hosts`, so the browser can make no request of its own.
    pub fn start(program: &Path, hosts: &BTreeSet<String>) -> Result<(Self, ChildStdin, ChildStdout)> {
        let profile = tempfile::Builder::new().prefix("casement-").tempdir()?;
        let reachable = ["localhost", "*.localhost", "127.0.0.1"].into_iter().chain(hosts.iter().map(String::as_str));
        let exceptions: String = reachable.map(|host| format!(", EXCLUDE {host}")).collect();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_PIPES]).arg(program).args(FLAGS);
        command.arg(format!("--host-resolver-rules=MAP * ~NOTFOUND{exceptions}"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("TMPDIR", profile.path()).env("XDG_CONFIG_HOME", profile.path());
        #[cfg(unix)]
        // Chrome refuses to start its own sandbox as root.
        command.process_group(0).args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };

        let last_line = Arc::new(Mutex::default());
        let (mut lines, kept) = (BufReader::new(stderr).split(b'\n'), last_line.clone());
        let reading = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_segment().await {
                let (line, mut kept): (_, parking_lot::MutexGuard<String>) =
                    (String::from_utf8_lossy(&line), kept.lock());
                // A stack trace follows the line that says what was fatal.
                if !line.trim().is_empty() && !kept.contains("FATAL") {
                    *kept = line.trim().into();
                }
            }
        });
        Ok((Self { child, last_line, reading, _profile: profile }, stdin, stdout))
    }

    /// Ends the browser at once, since its profile is thrown away, and returns the last that it printed.
    pub async fn stop(&mut self) -> String {
        #[cfg(unix)]
        if let Some(group) = self.child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        let _ = self.child.kill().await;
        if !self.reading.is_finished() {
            let _ = timeout(EXIT_WAIT, &mut self.reading).await;
        }
        self.last_line.lock().clone()
    }
}
