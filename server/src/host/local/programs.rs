//! Finds a PostgreSQL with pgvector on this machine, or installs one from conda-forge.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Result, bail};
use nix::unistd::User;

use crate::store::admin::cluster::{MIN_POSTGRES, is_recent_pgvector};
use crate::unix;

/// What a new store installs.
const PREFERRED_MAJOR: u32 = 18;
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
/// Root's own cache is out of reach for the user that its PostgreSQL runs as.
const ROOT_CACHE: &str = "/var/cache/agent-memory";
/// Where packages put each major version: a folder, and how its entries start.
const SHELVES: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/local", "pgsql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The folder of programs that `user` can run, of the version `major` if one is required.
pub fn provide(
    major: Option<u32>,
    user: Option<&User>,
    progress: impl Fn(&str),
) -> Result<PathBuf> {
    let fits = |folder: &PathBuf| {
        probe(folder, user).is_some_and(|found| major.is_none_or(|m| m == found))
    };
    if let Some(folder) = installed().find(fits) {
        return Ok(folder);
    }
    let cache = if unix::is_root() { ROOT_CACHE.into() } else { super::cache()? };
    let wanted = major.unwrap_or(PREFERRED_MAJOR);
    let prefix = cache.join(format!("postgresql-{wanted}"));
    let (folder, unfinished) = (prefix.join("bin"), prefix.with_extension("unfinished"));

    // Several stores share the cache.
    fs::create_dir_all(&cache)?;
    let lock = File::open(&cache)?;
    lock.lock()?;
    if !unfinished.exists() && fits(&folder) {
        return Ok(folder);
    }
    let packages = [format!("postgresql={wanted}"), "pgvector".into()];
    let Some(installer) = find_installer() else {
        let need = major
            .map_or(format!("{MIN_POSTGRES} or later"), |m| format!("{m}, which made its data,"));
        bail!(
            "it needs PostgreSQL {need} with pgvector 0.8 or later. Install micromamba and run \
             `micromamba create -y -p '{}' -c conda-forge {}`, or on Debian 13 `sudo apt install \
             postgresql-{debian} postgresql-{debian}-pgvector`, or with Homebrew `brew install \
             postgresql@{wanted} pgvector`",
            prefix.display(),
            packages.join(" "),
            debian = major.unwrap_or(17),
        );
    };
    progress(&format!("installing PostgreSQL {wanted} from conda-forge"));
    // A conda prefix cannot be moved, so it is made in place and marked until it is whole.
    File::create(&unfinished)?;
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    let mut install = Command::new(installer);
    install.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge", "-p"]);
    unix::run(install.arg(&prefix).args(packages))?;
    fs::remove_file(unfinished)?;
    if !fits(&folder) {
        bail!("the PostgreSQL that was installed in {} does not run here", prefix.display());
    }
    Ok(folder)
}

/// A PostgreSQL program, safe from the caller's `PG*` variables and locale.
pub fn command(folder: &Path, program: &str, user: Option<&User>) -> Command {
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
fn probe(folder: &Path, user: Option<&User>) -> Option<u32> {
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

/// The folders on `PATH`, then packaged versions from the newest down.
fn installed() -> impl Iterator<Item = PathBuf> {
    let shelved = SHELVES.into_iter().flat_map(|(shelf, start)| {
        let entries = fs::read_dir(shelf).into_iter().flatten().flatten();
        let entries =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        let mut folders: Vec<_> = entries.map(|entry| entry.path().join("bin")).collect();
        folders.sort();
        folders.into_iter().rev()
    });
    on_path().into_iter().chain(shelved)
}

fn find_installer() -> Option<PathBuf> {
    // Shell hooks define these as functions, and leave the program's path in a variable.
    let announced =
        ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let named = INSTALLERS.iter().flat_map(|name| iter::repeat(name).zip(on_path()));
    named.map(|(name, folder)| folder.join(name)).chain(announced).find(|path| path.is_file())
}

fn on_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|path| path.is_absolute())
        .collect()
}
