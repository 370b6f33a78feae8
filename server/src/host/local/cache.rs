//! Puts PostgreSQL and pgvector into the cache, on a machine that has none which a store can run.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::folders;
use crate::store::admin::cluster::MIN_POSTGRES;
use crate::unix;

/// The major version that a new store installs.
pub const PREFERRED_MAJOR: u32 = 18;
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
/// Root's own cache is out of reach for the user that its PostgreSQL runs as.
const ROOT_CACHE: &str = "/var/cache/agent-memory";

/// The folder of the cached PostgreSQL's programs. It is installed unless one that `fits` is there:
/// as a copy of the `shipped` one, which root's PostgreSQL may be unable to reach, or from conda-forge.
pub fn provide(
    major: Option<u32>,
    shipped: Option<&Path>,
    fits: impl Fn(&Path) -> bool,
    progress: impl Fn(&str),
) -> Result<PathBuf> {
    let cache = if unix::is_root() { ROOT_CACHE.into() } else { folders::cache()? };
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
    let mut install = match shipped {
        Some(shipped) => {
            progress(&format!("copying PostgreSQL {wanted}"));
            let mut copy = Command::new("cp");
            copy.args(["-RP", "--no-preserve=ownership"]).args([shipped, &prefix]);
            copy
        }
        None => {
            progress(&format!("installing PostgreSQL {wanted} from conda-forge"));
            conda(major, &prefix)?
        }
    };
    // A conda prefix cannot be moved, so it is made in place and marked until it is whole.
    File::create(&unfinished)?;
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    unix::run(&mut install)?;
    fs::remove_file(unfinished)?;
    ensure!(
        fits(&folder),
        "the PostgreSQL that was installed in {} does not run here",
        prefix.display()
    );
    Ok(folder)
}

fn conda(major: Option<u32>, prefix: &Path) -> Result<Command> {
    let wanted = major.unwrap_or(PREFERRED_MAJOR);
    let packages = [format!("postgresql={wanted}"), "pgvector".into()];
    let Some(installer) = find_installer() else {
        let need = major
            .map_or(format!("{MIN_POSTGRES} or later"), |m| format!("{m}, which made its data,"));
        bail!(
            "it needs PostgreSQL {need} with pgvector 0.8 or later. A release's install.sh brings \
             one. Or install micromamba and run `micromamba create -y -p '{}' -c conda-forge {}`, \
             or on Debian 13 `sudo apt install postgresql-{debian} postgresql-{debian}-pgvector`, \
             or with Homebrew `brew install postgresql@{wanted} pgvector`",
            prefix.display(),
            packages.join(" "),
            debian = major.unwrap_or(17),
        );
    };
    let mut install = Command::new(installer);
    install.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge", "-p"]);
    install.arg(prefix).args(packages);
    Ok(install)
}

/// Looks on the `PATH`, and then where the installers' shell hooks leave the program's path, since
/// they define it as a function.
fn find_installer() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path =
        INSTALLERS.iter().flat_map(|name| env::split_paths(&path).map(move |it| it.join(name)));
    let hooked = ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    on_path.chain(hooked).find(|program| program.is_absolute() && program.is_file())
}
