//! The files that a stdio server runs from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::spec::{PluginSpec, Transport};

/// Other files on a command line are data (a database, a log), which the server itself changes.
const SCRIPT_EXTENSIONS: [&str; 17] =
    ["cjs", "cts", "dll", "go", "jar", "js", "jsx", "lua", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts", "tsx"];

/// Finds `program` as a shell in `cwd` would, with the plugin's own `PATH` if it sets one.
pub(crate) fn find_program(program: &str, env: &BTreeMap<String, String>, cwd: Option<&Path>) -> Option<PathBuf> {
    let search = env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let is_path = program.contains(std::path::is_separator);
    let folders = if is_path { vec![PathBuf::new()] } else { std::env::split_paths(&search).collect() };
    let suffixes: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat", ""] } else { &[""] };
    let base = cwd.unwrap_or(Path::new(""));
    let candidates = folders
        .iter()
        .flat_map(|folder| suffixes.iter().map(move |suffix| base.join(folder).join(format!("{program}{suffix}"))));
    std::path::absolute(candidates.into_iter().find(|path| path.is_file())?).ok()
}

type Stamp = (SystemTime, u64);

/// A server's executable and scripts as they were when it started. Empty unless `restart_on_change` is set.
#[derive(Default)]
pub(crate) struct Sources(Vec<(PathBuf, Option<Stamp>)>);

impl Sources {
    pub fn of(spec: &PluginSpec) -> Self {
        let (true, Transport::Stdio { command, env, cwd }) = (spec.restart_on_change, &spec.transport) else {
            return Self::default();
        };
        let Some((program, arguments)) = command.split_first() else { return Self::default() };
        let in_cwd = |word: &String| cwd.as_deref().unwrap_or(Path::new("")).join(word);
        let is_script = |path: &PathBuf| {
            path.extension()
                .is_some_and(|found| SCRIPT_EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
        };
        let program = find_program(program, env, cwd.as_deref()).unwrap_or_else(|| in_cwd(program));
        let files = arguments.iter().map(in_cwd).filter(is_script).chain([program]);
        Self(files.map(|path| (path.clone(), stamp(&path))).collect())
    }

    /// A file that is missing is in the middle of a build, and counts once it is back.
    pub fn changed(&self) -> bool {
        self.0.iter().any(|(path, before)| stamp(path).is_some_and(|now| Some(now) != *before))
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
