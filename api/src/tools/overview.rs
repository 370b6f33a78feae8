//! `get_overview` and `suggest`, which only the web page calls.

use std::collections::BTreeMap;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::*;
use crate::{Effects, Memory, Suggested};

/// Count the notes that the caller can see, by week and by project.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetOverview {
    /// Only this project.
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    pub project: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overview {
    /// The active notes, and those of them that have no concern.
    pub notes: i64,
    pub sound: i64,
    /// The last 28 days, with today.
    pub recent: Activity,
    /// The last half year, oldest first.
    pub weeks: Vec<Week>,
    /// The largest first.
    pub projects: Vec<ProjectHealth>,
    /// The notes that have helped most in that half year, and those that were mostly ignored.
    pub helpful: Vec<Memory>,
    pub noisy: Vec<Memory>,
}

/// What happened in some days, in UTC.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    /// The active notes that occurred then, and how many of those are stale now.
    pub added: i64,
    pub stale: i64,
    /// How often a member read a note by its id or found it helpful, counting once a day.
    pub uses: i64,
    #[serde(flatten)]
    pub effects: Effects,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Week {
    /// Its Monday.
    pub start: Date,
    /// The active notes that had occurred by its end.
    pub total: i64,
    #[serde(flatten)]
    pub activity: Activity,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectHealth {
    pub name: String,
    pub notes: i64,
    /// Those of its notes that have a concern, each counted under its weightiest.
    pub unsound: BTreeMap<String, i64>,
    /// How many items of each kind wait for a person.
    pub concerns: BTreeMap<String, i64>,
}

/// List values that a filter or a review can take.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Suggest {
    pub kind: Suggested,
    /// Only those that contain this. For a heading, its file as SOURCE/PATH.
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub text: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suggestion {
    pub value: String,
    /// As people know it.
    pub label: String,
}
