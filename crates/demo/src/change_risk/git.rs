//! Reads one commit, with git commands that neither write nor run anything that the repository configures.

use std::{
    path::Path,
    process::{Output, Stdio},
    time::Duration,
};

use tokio::process::Command;

use crate::text::one_line;

pub(super) const MAX_REVISION: usize = 255;
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub(super) enum GitError {
    #[error("That is not a single git revision. Give a commit id, a branch, a tag, or a form such as HEAD~2.")]
    Malformed,
    #[error("The repository has no commit called {0}. Check the spelling, or fetch it first.")]
    UnknownRevision(String),
    #[error("There is no readable git repository at {path}: {cause}. Start Casement in a folder that has one.")]
    NoRepository { path: String, cause: String },
    #[error("This clone is too shallow to compare {0} with its parent. Run git fetch --deepen=1 in it.")]
    Shallow(String),
    #[error("Cannot run git: {0}. Install it where this server runs.")]
    NotInstalled(std::io::Error),
    #[error("git did not answer within {} seconds. Try a smaller change.", DEADLINE.as_secs())]
    TooSlow,
    #[error("git could not read this change: {0}")]
    Failed(String),
}

#[derive(Debug)]
pub(super) struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    /// ISO 8601.
    pub date: String,
    /// Against the first parent, so a merge counts as everything that it brought in.
    pub files: Vec<FileChange>,
}

/// A binary file has no lines.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct FileChange {
    pub path: String,
    pub added: usize,
    pub removed: usize,
}

impl Commit {
    pub async fn read(repository: &Path, revision: &str) -> Result<Self, GitError> {
        let revision = checked(revision)?;
        let git_dir = git(repository, &["rev-parse", "--absolute-git-dir"]).await.map_err(|error| match error {
            GitError::Failed(cause) => {
                let path = std::path::absolute(repository).unwrap_or_else(|_| repository.into());
                GitError::NoRepository { path: path.display().to_string(), cause }
            }
            other => other,
        })?;
        // From a subfolder, git would show only that folder's part of the diff.
        let git_dir = Path::new(git_dir.trim_end_matches('\n'));
        let git = async |arguments: &[&str]| git(git_dir, &[&["--git-dir=."], arguments].concat()).await;

        let id = match git(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")]).await {
            Err(GitError::Failed(_)) => return Err(GitError::UnknownRevision(revision.to_owned())),
            found => found?.trim().to_owned(),
        };
        let format = "--format=%P%x00%an%x00%aI%x00%s";
        let header = git(&["log", "-1", "--no-show-signature", "--encoding=UTF-8", format, &id, "--"]).await?;
        let mut fields = header.split('\0').map(one_line);
        let [parents, author, date, subject] = std::array::from_fn(|_| fields.next().unwrap_or_default());

        let parent = parents.split_whitespace().next();
        // The edge of a shallow clone looks like a first commit, except in its raw form.
        if parent.is_none()
            && git(&["cat-file", "commit", &id]).await?.lines().nth(1).is_some_and(|line| line.starts_with("parent "))
        {
            return Err(GitError::Shallow(revision.to_owned()));
        }
        let diff = ["diff-tree", "-r", "-z", "-M", "--numstat", "--no-commit-id", "--no-ext-diff", "--no-textconv"];
        let numstat = git(&[&diff[..], &[parent.unwrap_or("--root"), &id, "--"]].concat()).await?;
        Ok(Self { id, subject, author, date, files: parse_numstat(&numstat) })
    }
}

/// Admits names and ancestry such as `v1.2^` or `HEAD~3`; not options, ranges, paths, searches or the reflog.
fn checked(revision: &str) -> Result<&str, GitError> {
    let revision = revision.trim();
    let plain = (1..=MAX_REVISION).contains(&revision.len())
        && revision.chars().all(|c| c.is_alphanumeric() || "/._-+#@~^".contains(c))
        && !revision.starts_with(['-', '^'])
        && !revision.contains("..");
    if plain { Ok(revision) } else { Err(GitError::Malformed) }
}

async fn git(folder: &Path, arguments: &[&str]) -> Result<String, GitError> {
    let mut command = Command::new("git");
    // Even a diff of two commits opens the index, which would start a configured file monitor.
    command
        .args(["-c", "core.fsmonitor=false", "-C"])
        .arg(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    // These would lead git to another repository; a partial clone would fetch, which writes.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env("GIT_NO_LAZY_FETCH", "1");
    let finished = tokio::time::timeout(DEADLINE, command.output()).await.map_err(|_| GitError::TooSlow)?;
    let Output { status, stdout, stderr } = finished.map_err(GitError::NotInstalled)?;
    if !status.success() {
        return Err(GitError::Failed(one_line(String::from_utf8_lossy(&stderr).trim_start_matches("fatal: "))));
    }
    Ok(String::from_utf8_lossy(&stdout).into_owned())
}

/// Records are `added TAB removed TAB path NUL`. For a rename the path is empty, and the old and new paths follow.
fn parse_numstat(numstat: &str) -> Vec<FileChange> {
    let mut records = numstat.split('\0');
    std::iter::from_fn(|| {
        let (added, rest) = records.next()?.split_once('\t')?;
        let (removed, path) = rest.split_once('\t')?;
        let path = if path.is_empty() { records.nth(1)? } else { path };
        Some(FileChange {
            path: one_line(path),
            added: added.parse().unwrap_or(0),
            removed: removed.parse().unwrap_or(0),
        })
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_revision_reaches_git() {
        for revision in ["HEAD", " HEAD~2\n", "v1.2.0^", "origin/fix-#12", "功能", "@"] {
            assert_eq!(checked(revision).unwrap(), revision.trim());
        }
        let long = "a".repeat(256);
        for revision in ["", "--output=x", "-p", "^HEAD", "a..b", "HEAD:x", ":/fix", "@{1}", "a b", "a\0", &long] {
            assert!(matches!(checked(revision), Err(GitError::Malformed)), "{revision}");
        }
    }

    #[test]
    fn numstat_covers_renames_binaries_and_odd_names() {
        let files = parse_numstat("1\t2\t\0old.rs\0new.rs\0-\t-\tlogo.png\x003\t0\ta\tb\nc é.txt\0");
        let file = |path: &str, added, removed| FileChange { path: path.into(), added, removed };
        assert_eq!(files, [file("new.rs", 1, 2), file("logo.png", 0, 0), file("a b c é.txt", 3, 0)]);
    }
}
