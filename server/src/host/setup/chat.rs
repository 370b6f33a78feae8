//! The stack's own chat model: a GGUF file, which `llama-server` serves without a network.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::host::installer::{Installer, PUBLIC_FOLDER};
use crate::host::team::Team;
use crate::service::site::TEAM_MODELS;

/// The name under which the file is kept.
pub fn name_of(file: &Path) -> Result<String> {
    let mut magic = [0; 4];
    let read = File::open(file).and_then(|mut it| it.read_exact(&mut magic));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(
        &magic == b"GGUF",
        "{} is not a GGUF file, which is what llama.cpp runs",
        file.display()
    );
    Ok(file.file_name().unwrap_or_default().to_string_lossy().into())
}

/// `is_offered` says that this run brings the model's file.
pub fn check_settings(team: &Team, is_offered: bool) -> Result<()> {
    let Some(name) = &team.settings.chat_model else { return Ok(()) };
    ensure!(
        team.stack.is_some(),
        "only the container stack serves a chat model; without it, run a server and name it in [chat]"
    );
    ensure!(
        team.settings.chat.is_none(),
        "agent-memory.toml has [chat] already; take that out, or leave out the local chat model"
    );
    let image = team.settings.chat_image.as_ref();
    let image = image.context("give --chat-image, an image with llama.cpp's `llama-server`")?;
    // Both go into a file of variables for Compose.
    let is_plain = |text: &str, marks: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    ensure!(is_plain(name, "._-"), "rename {name:?} to have only letters, digits and ._-");
    ensure!(is_plain(image, "._-/:@"), "{image:?} is not the name of an image");
    ensure!(is_offered || folder().join(name).exists(), "{name} is missing; give --chat-model");
    Ok(())
}

/// Copies the file to where the container reads it, unless that has been done since it changed.
pub fn provide(installer: &mut Installer, team: &Team, offered: Option<&Path>) -> Result<()> {
    let Some((source, name)) = offered.zip(team.settings.chat_model.as_ref()) else {
        return Ok(());
    };
    installer.folder(folder(), PUBLIC_FOLDER)?;
    let (target, theirs) = (folder().join(name), source.metadata()?);
    let is_current = |ours: fs::Metadata| {
        ours.len() == theirs.len() && ours.modified().ok() >= theirs.modified().ok()
    };
    if !target.metadata().is_ok_and(is_current)
        && installer.will(format!("write {}", target.display()))
    {
        let mut copy = tempfile::NamedTempFile::new_in(folder())?;
        io::copy(&mut File::open(source)?, copy.as_file_mut())?;
        copy.as_file().set_permissions(Permissions::from_mode(0o644))?;
        copy.as_file().sync_all()?;
        copy.persist(target)?;
    }
    Ok(())
}

/// It changes with the file, so that Compose then makes a new container.
pub fn stamp(team: &Team) -> String {
    let file = team.settings.chat_model.as_ref().map(|name| folder().join(name));
    let written =
        file.and_then(|it| jiff::Timestamp::try_from(it.metadata().ok()?.modified().ok()?).ok());
    written.unwrap_or_default().as_second().to_string()
}

fn folder() -> PathBuf {
    Path::new(TEAM_MODELS).join("chat")
}
