//! Where a user's files are, and reading and editing those that hold settings.

use std::path::PathBuf;
use std::{env, fs, io};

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
pub fn read_if_present(path: &std::path::Path) -> Result<String> {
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
