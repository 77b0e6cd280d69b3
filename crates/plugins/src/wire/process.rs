//! A child process that gets none of our secrets and never outlives us.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::error::Fault;
use crate::sources::find_program;

/// How long a server gets to exit after its stdin closes, and again after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// What programs need to find their files, language and certificates. Proxy settings can hold passwords.
const INHERITED: &[&str] = &[
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "NODE_EXTRA_CA_CERTS",
    "PATH",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
];
const INHERITED_ON_WINDOWS: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];

pub(super) struct Process {
    pub child: Child,
    #[cfg(unix)]
    group: group::Group,
}

impl Process {
    pub fn spawn(words: &[String], env: &BTreeMap<String, String>, cwd: Option<&Path>) -> Result<Self, Fault> {
        let name = &words[0];
        if let Some(cwd) = cwd.filter(|cwd| !cwd.is_dir()) {
            return Err(Fault::Start(format!("the folder {} does not exist. Correct its `cwd`.", cwd.display())));
        }
        let program = find_program(name, env, cwd).ok_or_else(|| {
            // A whole command line given as the program may hold a key.
            Fault::Start(match name.split_once(' ').filter(|(first, _)| find_program(first, env, cwd).is_some()) {
                Some((first, _)) => {
                    format!("`{first}` and its arguments are one word. Give each as an item of its own.")
                }
                None => format!("the command `{name}` was not found. Install it, or give its full path."),
            })
        })?;
        let names = INHERITED.iter().chain(INHERITED_ON_WINDOWS.iter().filter(|_| cfg!(windows)));
        let mut command = Command::new(program);
        command.args(&words[1..]).env_clear();
        command.envs(names.filter_map(|name| Some((name, std::env::var_os(name)?)))).envs(env);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        if let Some(cwd) = cwd {
            command.current_dir(cwd);
        }
        #[cfg(unix)]
        let group = group::Group::around(&mut command)
            .map_err(|error| Fault::Start(format!("/bin/sh, which supervises it, failed: {error}.")))?;
        let child = command.spawn().map_err(|error| {
            Fault::Start(format!("running `{name}` failed: {error}. Check that it is an executable program."))
        })?;
        Ok(Self {
            child,
            #[cfg(unix)]
            group,
        })
    }

    /// Ends the process and whatever it started. Close its stdin first.
    pub async fn stop(mut self) {
        if timeout(GRACE, self.child.wait()).await.is_err() {
            #[cfg(unix)]
            self.group.terminate();
            #[cfg(windows)]
            if let Some(id) = self.child.id() {
                let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output().await;
            }
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        #[cfg(unix)]
        self.group.kill().await;
        let _ = self.child.kill().await;
    }
}

#[cfg(unix)]
mod group {
    use rustix::process::{Pid, Signal, kill_process_group};

    use super::{Child, Command, Stdio};

    /// Waits for its stdin to close, which the kernel does however we die, then ends its process group.
    const WATCHDOG: &str = "trap '' HUP INT TERM; read _; kill -s TERM 0; sleep 1; kill -s KILL 0";

    /// A process group led by a watchdog. Its id cannot be reused until we have reaped the watchdog.
    pub struct Group {
        watchdog: Child,
        id: Pid,
    }

    impl Group {
        pub fn around(command: &mut Command) -> std::io::Result<Self> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", WATCHDOG, "casement-watchdog"]).env_clear().current_dir("/").process_group(0);
            let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            let id = watchdog.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("it has not been reaped");
            command.process_group(id.as_raw_pid());
            Ok(Self { watchdog, id })
        }

        pub fn terminate(&self) {
            let _ = kill_process_group(self.id, Signal::TERM);
        }

        pub async fn kill(mut self) {
            let _ = kill_process_group(self.id, Signal::KILL);
            let _ = self.watchdog.wait().await;
        }
    }
}
