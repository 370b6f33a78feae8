//! A note as it travels between stores: one line of an export. `docs/moving.md` has the format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::{NoteText, Start};
use crate::id::{NoteId, Successor};
use crate::limits::*;
use crate::{Change, Provenance, ScopeSource, Status, Visibility, parts};

/// The version of the format that an export writes, and the latest that an import reads.
pub const FORMAT: i32 = 1;

/// A note with its history. Only `content` is required.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// Present when an export made the record. It stays first: an importer knows an export's line by
    /// how it begins.
    #[schemars(range(max = FORMAT))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<i32>,
    #[schemars(length(max = MAX_NAME_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub content: NoteText,
    #[schemars(length(max = MAX_IDENTITY_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[schemars(length(max = MAX_NAME_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[schemars(length(max = MAX_REMOTES), inner(length(max = MAX_PATH_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remotes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes: Option<NoteId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurred_at: Option<Start>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Start>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The state of the last version.
    #[serde(flatten)]
    pub state: VersionState,
    /// In a further [part](parts) of a long history, the number of the version that it begins with.
    #[schemars(range(max = MAX_CONTINUES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<i32>,
    /// The versions before the last, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastVersion>,
}

/// The largest `continues`. It leaves room to number the versions that follow.
const MAX_CONTINUES: i32 = i32::MAX / 2;

/// An entry of a record's history. What it leaves out is as in the version after it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PastVersion {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<NoteText>,
    #[serde(flatten)]
    pub state: VersionState,
}

/// All that can change from one version to the next, apart from the text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct VersionState {
    #[schemars(length(max = MAX_PROJECT_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_source: Option<ScopeSource>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_reason: Option<String>,
    #[schemars(length(max = MAX_TAGS), inner(length(max = MAX_TAG_BYTES)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visibility: Option<Visibility>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Successor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[schemars(length(max = MAX_REASON_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[schemars(length(max = MAX_IDENTITY_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Start>,
}

impl Record {
    /// How much text its versions hold, once each has its own copy.
    pub fn expanded_bytes(&self) -> usize {
        let metadata = self.provenance.as_ref().and_then(|it| it.metadata.as_ref());
        let shared: usize =
            self.path.iter().chain(&self.repo).chain(metadata).map(String::len).sum();
        let mut content = &self.content;
        let mut total = content.0.len() + shared;
        for version in self.history.iter().rev() {
            content = version.content.as_ref().unwrap_or(content);
            total += content.0.len() + shared;
        }
        total
    }

    /// The record itself if it fits a request, or else its [`parts`].
    pub fn into_parts(self) -> Vec<Self> {
        if self.history.is_empty() {
            return vec![self];
        }
        let parts = parts::split(serde_json::to_value(self).expect("a record is JSON"));
        let read = |part| serde_json::from_value(part).expect("a part has a record's fields");
        parts.into_iter().map(read).collect()
    }
}
