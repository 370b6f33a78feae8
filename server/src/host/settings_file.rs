//! Writes settings into `agent-memory.toml` without losing what the operator wrote there.

use std::path::Path;

use agent_memory_client::user_files::{read_if_present, section};
use anyhow::Result;

use crate::service::site::Settings;

/// The text of `file` with these settings in it, and its comments kept.
pub fn text_with(file: &Path, settings: &Settings) -> Result<String> {
    merged(&read_if_present(file)?, settings)
}

pub fn merged(text: &str, settings: &Settings) -> Result<String> {
    let mut document: toml_edit::DocumentMut = text.parse()?;
    let (present, wanted) = (text.parse::<toml::Table>()?, toml::Table::try_from(settings)?);
    for (key, value) in toml_edit::ser::to_document(settings)?.iter() {
        if present.get(key) != wanted.get(key) {
            document[key] = value.clone();
        }
    }
    if let Some(enabled) = settings.http.as_ref().and_then(|http| http.get("enabled")?.as_bool()) {
        let http = section(&mut document, "http")?;
        if http.get("enabled").and_then(|old| old.as_bool()) != Some(enabled) {
            http.insert("enabled", toml_edit::value(enabled));
        }
    }
    Ok(document.to_string())
}
