//! Finds a PostgreSQL with pgvector for a private store, and runs its programs.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use super::account::Account;
use super::cache;
use crate::store::admin::cluster::{MIN_POSTGRES, is_recent_pgvector};
use crate::unix;

/// Where packages put each major version: a folder, and how the names in it start. These are
/// Debian's and Ubuntu's, postgresql.org's RPMs, a build from source, and Homebrew's two.
const PACKAGE_FOLDERS: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/local", "pgsql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The folder of programs that `user` can run, of the version `major` if one is required.
pub fn provide(
    major: Option<u32>,
    user: Option<Account>,
    progress: impl Fn(&str),
) -> Result<PathBuf> {
    let fits = |folder: &Path| {
        probe(folder, user).is_some_and(|found| major.is_none_or(|wanted| wanted == found))
    };
    let shipped = shipped(major.unwrap_or(cache::PREFERRED_MAJOR));
    let shipped_programs = shipped.iter().map(|prefix| prefix.join("bin"));
    match installed().into_iter().chain(shipped_programs).find(|folder| fits(folder)) {
        Some(folder) => Ok(folder),
        None => cache::provide(major, shipped.as_deref(), fits, progress),
    }
}

/// A PostgreSQL program, safe from the caller's `PG*` variables and locale.
pub fn command(folder: &Path, program: &str, user: Option<Account>) -> Command {
    let mut command = Command::new(folder.join(program));
    command
        .env_clear()
        .envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C"), ("TZ", "UTC")])
        .current_dir("/");
    if let Some(user) = user {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

/// The major version in `folder`, if it can hold a store.
fn probe(folder: &Path, user: Option<Account>) -> Option<u32> {
    ["postgres", "initdb"].iter().all(|program| folder.join(program).exists()).then_some(())?;
    let facts =
        unix::run(command(folder, "pg_config", user).args(["--version", "--sharedir"])).ok()?;
    let (version, shared) = facts.trim().split_once('\n')?;
    let major =
        version.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())?;
    let control = fs::read_to_string(Path::new(shared).join("extension/vector.control")).ok()?;
    let pgvector =
        control.lines().find(|line| line.starts_with("default_version"))?.split('\'').nth(1)?;
    (major >= MIN_POSTGRES as u32 && is_recent_pgvector(pgvector)).then_some(major)
}

/// The PostgreSQL that came with this program, in a release's archive.
fn shipped(major: u32) -> Option<PathBuf> {
    let prefix = env::current_exe().ok()?.parent()?.with_file_name("lib");
    Some(prefix.join(format!("agent-memory/postgresql-{major}"))).filter(|folder| folder.exists())
}

/// The folders on `PATH`, then packaged versions from the newest down.
fn installed() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<_> = env::split_paths(&path).filter(|it| it.is_absolute()).collect();
    for (parent, start) in PACKAGE_FOLDERS {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let entries =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        let mut versions: Vec<_> = entries.map(|entry| entry.path().join("bin")).collect();
        versions.sort();
        folders.extend(versions.into_iter().rev());
    }
    folders
}
