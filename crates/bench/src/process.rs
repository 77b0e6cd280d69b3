//! A child process, and what it has used.

use std::{fs, net::TcpListener, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep},
};

use crate::client::HTTP;

/// It is killed when dropped.
pub struct Process {
    child: Child,
    id: u32,
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Process {
    /// Starts a server, and returns once `ready_url` answers with success.
    pub async fn serve(command: &mut Command, ready_url: &str) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        let mut child = command.stdin(Stdio::null()).kill_on_drop(true).spawn().context(program.clone())?;
        let deadline = Instant::now() + Duration::from_secs(60);
        while !HTTP.get(ready_url).send().await.is_ok_and(|response| response.status().is_success()) {
            if child.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("{program} did not start to serve {ready_url}");
            }
            sleep(Duration::from_millis(1)).await;
        }
        Ok(Self { id: child.id().context("it has ended")?, child })
    }

    /// The time that all of its threads have run, in the kernel too.
    pub fn cpu(&self) -> Result<Duration> {
        let of_thread = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
        };
        let threads = fs::read_dir(format!("/proc/{}/task", self.id))?;
        Ok(Duration::from_nanos(threads.flatten().filter_map(of_thread).sum()))
    }

    pub fn resident_mib(&self) -> Result<f64> {
        self.status_mib("VmRSS:")
    }

    /// Without the pages of its own file, which the kernel drops and loads at will.
    pub fn allocated_mib(&self) -> Result<f64> {
        self.status_mib("RssAnon:")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.status_mib("VmHWM:")
    }

    pub fn open_files(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.id))?.count())
    }

    fn status_mib(&self, key: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id))?;
        let kib = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
        Ok(kib.context("the process has ended")?.trim().parse::<f64>()? / 1024.0)
    }

    /// Asks it to stop, and waits until it has.
    pub async fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_raw(self.id as i32).context("it has no id")?, Signal::TERM)?;
        self.child.wait().await?;
        Ok(())
    }
}
