//! What the page keeps between its runs: drafts, and the steps that can be undone. They are in files
//! that only their user can read. A browser's storage would be open to the next program on that port.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::user_files;

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct Shelf(PathBuf);

impl Shelf {
    /// `server` is a connection's identity.
    pub fn of(server: &str) -> Result<Self> {
        Ok(Self(user_files::state_folder()?.join("page").join(file_name(server))))
    }

    /// Null takes it off the shelf.
    pub fn put(&self, key: &str, value: &Value) -> Result<()> {
        let file = self.0.join(file_name(key));
        let write = || {
            user_files::create_private_folder(&self.0)?;
            if value.is_null() {
                return if file.exists() { fs::remove_file(&file) } else { Ok(()) };
            }
            let mut staged = tempfile::NamedTempFile::new_in(&self.0)?;
            staged.write_all(&serde_json::to_vec(&(key, value))?)?;
            Ok(staged.persist(&file).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    /// It drops what is too old.
    pub fn all(&self) -> Map<String, Value> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let read = |file: PathBuf| {
            if user_files::age_of(&file).is_some_and(|age| age > KEPT_FOR) {
                fs::remove_file(&file).ok()?;
            }
            serde_json::from_slice::<(String, Value)>(&fs::read(file).ok()?).ok()
        };
        files.filter_map(read).collect()
    }
}

fn file_name(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
