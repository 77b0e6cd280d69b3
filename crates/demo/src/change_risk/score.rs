//! Turns a list of changed files into points. It is a rule of thumb for where to look first, judged from paths and line
//! counts alone.

use std::collections::BTreeSet;

use serde::Serialize;

use super::git::FileChange;
use crate::text::count;

#[rustfmt::skip]
const MANIFESTS: [&str; 14] = [
    "build.gradle", "build.gradle.kts", "cargo.toml", "composer.json", "gemfile", "go.mod", "mix.exs", "package.json",
    "package.swift", "pipfile", "pom.xml", "pubspec.yaml", "pyproject.toml", "setup.py",
];
const LOCK_FILES: [&str; 4] = ["go.sum", "npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml"];
const MIGRATION_FOLDERS: [&str; 4] = ["alembic", "migrate", "migration", "migrations"];
const TEST_WORDS: [&str; 6] = ["e2e", "spec", "specs", "test", "testdata", "tests"];
const DOCUMENT_TYPES: [&str; 5] = ["adoc", "md", "mdx", "rst", "txt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Source,
    Test,
    Migration,
    Dependency,
    Docs,
}

impl Kind {
    pub fn of(path: &str) -> Self {
        let lower = path.to_lowercase();
        let (folders, name) = lower.rsplit_once('/').unwrap_or(("", &lower));
        let extension = name.rsplit('.').next().unwrap_or_default();
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        if MANIFESTS.contains(&name)
            || LOCK_FILES.contains(&name)
            || ["lock", "csproj"].contains(&extension)
            || (name.starts_with("requirements") && extension == "txt")
        {
            Self::Dependency
        } else if DOCUMENT_TYPES.contains(&extension) && name != "cmakelists.txt" {
            Self::Docs
        } else if lower.split(['/', '.', '_', '-']).any(|word| TEST_WORDS.contains(&word))
            || stem.trim_end_matches('s').ends_with("Test")
        {
            Self::Test
        } else if folders.split('/').any(|folder| MIGRATION_FOLDERS.contains(&folder)) {
            Self::Migration
        } else {
            Self::Source
        }
    }
}

/// One reason for risk. The five `max` values add up to 100.
#[derive(Debug, Serialize)]
pub(super) struct Factor {
    pub name: &'static str,
    pub points: usize,
    pub max: usize,
    pub detail: String,
}

pub(super) fn factors(files: &[FileChange]) -> [Factor; 5] {
    let files: Vec<_> = files.iter().map(|file| (Kind::of(&file.path), file)).collect();
    let of = |kinds: &[Kind]| -> Vec<&FileChange> {
        files.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, file)| *file).collect()
    };
    // Tests, documents and lock files make a diff long without making it dangerous.
    let code = of(&[Kind::Source, Kind::Migration]);
    [
        size(&code),
        spread(&code),
        tests(&code, &of(&[Kind::Test])),
        presence("Migrations", 25, &of(&[Kind::Migration]), "migration"),
        presence("Dependencies", 10, &of(&[Kind::Dependency]), "dependency file"),
    ]
}

fn size(code: &[&FileChange]) -> Factor {
    let (lines, max) = (lines(code), 30);
    Factor {
        name: "Size",
        points: scaled(lines, 1_000, max),
        max,
        detail: format!("{} of code changed", count(lines, "line")),
    }
}

fn spread(code: &[&FileChange]) -> Factor {
    let folders: BTreeSet<_> = code.iter().map(|file| file.path.rsplit_once('/').map(|(folder, _)| folder)).collect();
    // One file in one folder is no spread at all.
    let (reach, max) = ((code.len() + folders.len()).saturating_sub(2), 15);
    let detail = format!("{} in {}", count(code.len(), "code file"), count(folders.len(), "folder"));
    Factor { name: "Spread", points: scaled(reach, 40, max), max, detail }
}

/// A line of tests answers for three lines of code.
fn tests(code: &[&FileChange], tests: &[&FileChange]) -> Factor {
    let (untested, max) = (lines(code).saturating_sub(3 * lines(tests)), 20);
    let detail = match tests.len() {
        0 => "No test files changed".to_owned(),
        files => format!("{} changed in {}", count(lines(tests), "line"), count(files, "test file")),
    };
    Factor { name: "Tests", points: scaled(untested, 200, max), max, detail }
}

/// A factor for which one file is enough.
fn presence(name: &'static str, max: usize, files: &[&FileChange], noun: &str) -> Factor {
    let (points, detail) = match files {
        [] => (0, format!("No {noun}s changed")),
        [only] => (max, only.path.clone()),
        [first, rest @ ..] => (max, format!("{} and {} more", first.path, rest.len())),
    };
    Factor { name, points, max, detail }
}

fn lines(files: &[&FileChange]) -> usize {
    files.iter().map(|file| file.added + file.removed).sum()
}

/// Rises as a square root, since the first hundred lines add more risk than the tenth hundred, and stops at `full`.
fn scaled(amount: usize, full: usize, max: usize) -> usize {
    ((amount.min(full) as f64 / full as f64).sqrt() * max as f64).round() as usize
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn points(files: &[(&str, usize)]) -> [usize; 5] {
        let files: Vec<_> =
            files.iter().map(|&(path, added)| FileChange { path: path.into(), added, removed: 0 }).collect();
        factors(&files).map(|factor| factor.points)
    }

    #[test]
    fn files_are_told_apart_by_path() {
        for (kind, paths) in [
            (Kind::Source, &["src/latest.rs", "contest/main.go", "src/migration.rs", "CMakeLists.txt", "Makefile"][..]),
            (
                Kind::Test,
                &["tests/a.rs", "a_test.go", "__tests__/a.js", "a.spec.ts", "UserTests.cs", "test/migrations/a.py"],
            ),
            (Kind::Migration, &["db/migrate/1_users.rb", "Migrations/Init.cs", "store/migrations/1.sql"]),
            (Kind::Dependency, &["Cargo.toml", "web/yarn.lock", "go.sum", "requirements-test.txt"]),
            (Kind::Docs, &["README.md", "docs/spec.rst", "migrations/README.md"]),
        ] {
            for path in paths {
                assert_eq!(Kind::of(path), kind, "{path}");
            }
        }
    }

    #[test]
    fn each_factor_answers_to_its_own_files() {
        assert_eq!(points(&[]), [0; 5]);
        assert_eq!(points(&[("README.md", 5_000)]), [0; 5]);
        assert_eq!(points(&[("Cargo.lock", 5_000)]), [0, 0, 0, 0, 10]);
        assert_eq!(points(&[("src/a.rs", 250)]), [15, 0, 20, 0, 0]);
        assert_eq!(points(&[("src/a.rs", 250), ("tests/a.rs", 90)]), [15, 0, 0, 0, 0]);
        assert_eq!(points(&[("src/a.rs", 40), ("migrations/1.sql", 10)]), [7, 3, 10, 25, 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7340), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn code_never_lowers_the_score_and_tests_never_raise_it(
            files in prop::collection::vec((select(&["a.rs", "b/c.rs", "tests/a.rs", "migrations/1.sql", "go.mod"][..]), 0..400usize), 0..60),
            lines in 0..400usize,
        ) {
            let with = |path| points(&[&files[..], &[(path, lines)]].concat()).iter().sum::<usize>();
            let score: usize = points(&files).iter().sum();
            prop_assert!(with("tests/new.rs") <= score && score <= with("new.rs") && with("new.rs") <= 100);
        }
    }
}
