//! Where a user's files are, and reading and editing them.

pub mod edits;
pub mod session_files;
#[cfg(unix)]
pub mod sockets;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table};

pub fn home() -> Result<PathBuf> {
    env::home_dir().context("this user has no home directory; set HOME")
}

/// The folder that `variable` names, or else its usual place in the home directory.
pub fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    let chosen = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.map_or_else(|| home().map(|home| home.join(usual)), Ok)
}

/// For what one run leaves for the next.
pub fn state_folder() -> Result<PathBuf> {
    Ok(folder("XDG_STATE_HOME", ".local/state")?.join("agent-memory"))
}

/// A file that is not there reads as empty.
pub fn read_if_present(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The table that holds the `[name.*]` tables of a TOML file.
pub fn section<'a>(
    document: &'a mut DocumentMut,
    name: &str,
) -> Result<&'a mut dyn toml_edit::TableLike> {
    let mut table = Table::new();
    table.set_implicit(true);
    let section = document.entry(name).or_insert(Item::Table(table));
    section.as_table_like_mut().with_context(|| format!("`{name}` is not a table"))
}

/// UTF-8, or what a byte order mark says.
pub fn decoded(input: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// How long ago a file was last written. None for one that is missing, or dated ahead.
pub fn age_of(file: &Path) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Only its owner can enter a folder that this creates.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
