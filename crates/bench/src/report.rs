//! Timing work, and printing Markdown tables.

use std::{
    fmt::{self, Display},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::process::Process;

pub fn table(title: &str, headings: &[&str]) {
    println!("\n## {title}\n");
    row(headings);
    println!("|{}", "---|".repeat(headings.len()));
}

pub fn row(cells: &[impl Display]) {
    println!("|{}", cells.iter().map(|cell| format!(" {cell} |")).collect::<String>());
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Milliseconds, to two or more significant digits.
pub fn ms(time: Duration) -> String {
    let ms = time.as_secs_f64() * 1e3;
    format!("{ms:.*}", usize::from(ms < 10.0) + usize::from(ms < 1.0))
}

/// Repeats of one piece of work. It shows as the median time, with the server's median CPU time in brackets.
#[derive(Default)]
pub struct Timings {
    wall: Vec<Duration>,
    cpu: Vec<Duration>,
}

impl Timings {
    pub async fn add<T>(&mut self, server: &Process, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (cpu, started) = (server.cpu()?, Instant::now());
        let outcome = work.await?;
        self.wall.push(started.elapsed());
        self.cpu.push(server.cpu()?.saturating_sub(cpu));
        Ok(outcome)
    }
}

impl Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", ms(median(self.wall.clone())), ms(median(self.cpu.clone())))
    }
}
