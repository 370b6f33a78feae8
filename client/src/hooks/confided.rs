//! The sessions that a hook has shown a private note. Any later turn of theirs may repeat it, so
//! none is captured for the team.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use crate::settings;

pub fn record(session_id: Option<&str>) -> Result<()> {
    if includes(session_id)? {
        return Ok(());
    }
    fs::create_dir_all(settings::state_folder()?)?;
    let (path, line) = (file()?, format!("{}\n", json!(session_id)));
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn includes(session_id: Option<&str>) -> Result<bool> {
    let id = json!(session_id).to_string();
    Ok(settings::read_if_present(&file()?)?.lines().any(|line| line == id))
}

fn file() -> Result<PathBuf> {
    Ok(settings::state_folder()?.join("confided-sessions"))
}
