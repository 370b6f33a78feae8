//! `connections.toml`: the user's named connections, and which is the default.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table};

use crate::connection::Connection;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    default: Option<String>,
    connections: BTreeMap<String, Connection>,
}

pub fn home() -> Result<PathBuf> {
    env::home_dir().context("this user has no home directory; set HOME")
}

/// The folder that `variable` names, or else its usual place in the home directory.
pub fn folder(variable: &str, usual: &str) -> Result<PathBuf> {
    let chosen = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.map_or_else(|| home().map(|home| home.join(usual)), Ok)
}

pub fn file() -> Result<PathBuf> {
    Ok(folder("XDG_CONFIG_HOME", ".config")?.join("agent-memory/connections.toml"))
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

pub fn default_connection() -> Result<Option<Connection>> {
    let file = file()?;
    let read = |text: String| {
        let Settings { default, mut connections } = toml::from_str(&text)?;
        let find = |name| {
            connections.remove(&name).with_context(|| format!("it has no [connections.{name}]"))
        };
        default.map(find).transpose()
    };
    read(read_if_present(&file)?).with_context(|| format!("cannot use {}", file.display()))
}

/// The file's `text` with this connection in it. It is the default if there is none or `insist`.
pub fn with_connection(
    text: &str,
    name: &str,
    connection: &Connection,
    insist: bool,
) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    if insist || !document.contains_key("default") {
        document["default"] = toml_edit::value(name);
    }
    section(&mut document, "connections")?
        .insert(name, toml_edit::ser::to_document(connection)?.into_item());
    Ok(document.to_string())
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
