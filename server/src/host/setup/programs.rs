//! Puts the three programs, and the links to the wrapper, where sshd and sudo run them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::host::installer::{Installer, Rights};
use crate::host::paths::{COPIED_PROGRAMS, LINKS, PROGRAMS};
use crate::host::team::Team;

pub fn check_present() -> Result<()> {
    for name in PROGRAMS {
        let path = beside_this_program(name)?;
        ensure!(
            path.exists(),
            "{} is missing; install the package, or run `cargo build --release`",
            path.display()
        );
    }
    Ok(())
}

pub fn provide(installer: &mut Installer, team: &Team) -> Result<()> {
    if team.programs == Path::new(COPIED_PROGRAMS) {
        for name in PROGRAMS {
            let program = fs::read(beside_this_program(name)?)?;
            installer.file(team.programs.join(name), program, Rights("root", "root", 0o755))?;
        }
        let link = |name| installer.link(&team.programs.join(name), Path::new("mcp-wrapper"));
        return LINKS.into_iter().try_for_each(link);
    }
    // Warm SSH connections still run the copies that the package replaces.
    let copies = Path::new(COPIED_PROGRAMS);
    if copies.join("mcp-dispatcher").symlink_metadata().is_ok() {
        for name in PROGRAMS.into_iter().chain(LINKS) {
            installer.link(&copies.join(name), &team.programs.join(name))?;
        }
    }
    Ok(())
}

pub fn beside_this_program(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}
