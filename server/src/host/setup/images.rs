//! The containers' images. They are built again each month, which brings Debian's security fixes.

use std::fs;
use std::time::Duration;

use agent_memory_client::output::terminal::Progress;
use agent_memory_client::user_files::age_of;
use anyhow::Result;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::programs::beside_this_program;
use crate::host::installer::{Installer, PUBLIC_FILE};
use crate::host::stack::{self, Stack};
use crate::host::team::Team;
use crate::unix;

pub const MAX_AGE_DAYS: u64 = 30;
/// The file that is written when the images get new packages. Its text goes into their tags.
pub const STAMP: &str = "/var/lib/agent-memory/images-built";
const DEFAULT_BASE: &str = "debian:trixie-slim";

struct Recipe {
    name: &'static str,
    containerfile: &'static str,
    programs: &'static [&'static str],
}

const SERVER: Recipe = Recipe {
    name: "agent-memory-server",
    containerfile: include_str!("../../../../packaging/server.Containerfile"),
    programs: &["agent-memory", "mcp-wrapper"],
};
const DATABASE: Recipe = Recipe {
    name: "agent-memory-database",
    containerfile: include_str!("../../../../packaging/database.Containerfile"),
    programs: &[],
};

/// When the images get new packages, which restarts the database.
#[derive(Clone, Copy, PartialEq)]
pub enum Renewal {
    Never,
    WhenOld,
    Now,
}

/// The tags of the images.
pub struct Images {
    pub server: String,
    pub database: String,
}

pub fn are_due() -> bool {
    age_of(STAMP.as_ref()).is_none_or(|age| age > Duration::from_hours(MAX_AGE_DAYS * 24))
}

fn last_built() -> Option<Timestamp> {
    fs::read_to_string(STAMP).ok()?.trim().parse().ok()
}

/// A host that cannot get new packages keeps the database's image, so that it can still be upgraded.
pub fn provide(
    stack: &Stack,
    installer: &mut Installer,
    team: &Team,
    renewal: Renewal,
) -> Result<Images> {
    let base = team.settings.base_image.as_deref().unwrap_or(DEFAULT_BASE);
    let in_use = stack::variable("DATABASE_IMAGE").filter(|tag| exists(stack, tag));
    let last = last_built().unwrap_or_default();
    let is_due =
        renewal == Renewal::Now || are_due() && (renewal == Renewal::WhenOld || in_use.is_none());
    let mut edition = if is_due { Timestamp::now() } else { last };
    if edition != last && in_use.is_some() {
        let pulled = installer.run(format!("pull {base}"), stack.docker().args(["pull", base]));
        if let Err(error) = pulled {
            installer
                .advice
                .push(format!("the images are built on the {base} that is here: {error:#}"));
        }
    }
    let database = match (DATABASE.build(stack, installer, base, edition), in_use) {
        (Err(error), Some(in_use)) if renewal != Renewal::Now => {
            installer.advice.push(format!("the database keeps its old image: {error:#}"));
            edition = last;
            in_use
        }
        (built, _) => built?,
    };
    let server = SERVER.build(stack, installer, base, edition)?;
    if edition != last {
        installer.file(STAMP, edition.to_string(), PUBLIC_FILE)?;
    }
    Ok(Images { server, database })
}

impl Images {
    /// Frees the disk of earlier builds. The engine refuses to remove one that a container uses.
    pub fn remove_older(&self, stack: &Stack) {
        for (Recipe { name, .. }, current) in [(SERVER, &self.server), (DATABASE, &self.database)] {
            let versions = unix::run(stack.docker().args(["images", "--format", "{{.Tag}}", name]));
            for version in versions.unwrap_or_default().lines() {
                let tag = format!("{name}:{version}");
                if tag != *current {
                    let _ = unix::run(stack.docker().args(["image", "rm", &tag]));
                }
            }
        }
    }
}

impl Recipe {
    /// Builds the image unless it exists. Its tag is a digest of all that goes into it.
    fn build(
        &self,
        stack: &Stack,
        installer: &mut Installer,
        base: &str,
        edition: Timestamp,
    ) -> Result<String> {
        let read = |name: &&str| Ok(fs::read(beside_this_program(name)?)?);
        let contents: Vec<_> = self.programs.iter().map(read).collect::<Result<_>>()?;
        let start = Sha256::new().chain_update(format!("{}{base}{edition}", self.containerfile));
        let digest = contents.iter().fold(start, Sha256::chain_update).finalize();
        let tag = format!("{}:{}", self.name, hex::encode(&digest[..6]));
        if exists(stack, &tag) || !installer.will(format!("build the image {tag}")) {
            return Ok(tag);
        }
        let mut progress = Progress::default();
        progress.show("building");
        let context = tempfile::tempdir()?;
        fs::write(context.path().join("Dockerfile"), self.containerfile)?;
        for (name, content) in self.programs.iter().zip(&contents) {
            unix::replace_file(&context.path().join(name), content, 0o755, None)?;
        }
        let mut build = stack.docker();
        build.args(["build", "--no-cache", "--network", "host", "--tag", &tag]);
        unix::run(build.args(["--build-arg", &format!("BASE={base}")]).arg(context.path()))?;
        Ok(tag)
    }
}

fn exists(stack: &Stack, tag: &str) -> bool {
    unix::run(stack.docker().args(["image", "inspect", tag])).is_ok()
}
