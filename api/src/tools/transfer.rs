//! `export_database` and `import_database`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::Checked;
use crate::id::RunId;
use crate::limits::*;
use crate::record::Record;
use crate::{Visibility, is_false};

/// Give a page of your notes and the team's, with their history, for import_database.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ExportDatabase {
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
    /// Only team notes, or only your private ones.
    pub visibility: Option<Visibility>,
    /// The last next_cursor.
    #[schemars(length(max = MAX_CURSOR_BYTES))]
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exported<R = Record> {
    pub records: Vec<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

// A client sends records as its user's file has them, and a server holds them as it has checked them.
/// Save many notes at once, as their author. Those already here are skipped, and bad records are
/// listed under rejected.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ImportDatabase<R = Checked<Record>> {
    /// Up to 500. Each has content, and may have the other arguments of add_memory.
    #[schemars(length(max = MAX_RECORDS))]
    pub records: Vec<R>,
    /// private hides them all. A private record stays so.
    pub visibility: Option<Visibility>,
    /// Count, and save nothing.
    #[serde(default, skip_serializing_if = "is_false")]
    pub dry_run: bool,
    /// That of the last page.
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Imported {
    pub imported: usize,
    /// How many of the imported notes are private.
    pub private: usize,
    /// How many went to the archive.
    pub archived: usize,
    /// How many of the imported notes each project got.
    pub projects: BTreeMap<String, usize>,
    /// How many notes from an earlier import got their newer versions.
    pub updated: usize,
    pub duplicates: usize,
    pub rejected: Vec<Rejection>,
    pub dry_run: bool,
    /// By this, all of the import can be taken back. A dry run has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

/// A record that was not imported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejection {
    /// Its place in `records`, from zero.
    pub index: usize,
    pub error: String,
}
