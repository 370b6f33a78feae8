//! A note as it travels between stores: one line of an export. `docs/moving.md` has the format.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::{Expiry, NoteText, Start};
use crate::code::{Anchor, Drift, Stale};
use crate::id::{NoteId, Successor};
use crate::limits::*;
use crate::{
    Basis, Change, Provenance, RatingReason, Ratings, ScopeSource, Status, Triggers, Visibility,
    is_false, parts,
};

/// The version of the format that an export writes, and the latest that an import reads.
pub const FORMAT: i32 = 1;

/// What the `origin` of a commit's message begins with. The commit's id follows.
pub const COMMIT_ORIGIN: &str = "git:";

/// What the middle part of the `origin` of a decision record begins with. The whole record is one note,
/// which later imports keep up to date.
pub const DECISION_ORIGIN: &str = "#decision";

/// The path in the `origin` of a text from a Markdown file. A hash of its heading and a number follow.
pub fn file_of(origin: &str) -> Option<&str> {
    origin.rsplitn(3, '#').nth(2)
}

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
    /// Where the text comes from, such as a section of a file. A later import's text from the same
    /// origin supersedes it.
    #[schemars(length(max = MAX_FILE_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The origins of the notes that it takes the place of, such as an earlier decision record's.
    #[schemars(length(max = MAX_REPLACED), inner(length(max = MAX_FILE_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    /// The origin of the note that has taken its place.
    #[schemars(length(max = MAX_FILE_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    #[serde(default, skip_serializing_if = "Ratings::is_empty")]
    pub ratings: Ratings,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rating_reasons: Vec<RatingReason>,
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
    #[schemars(length(max = MAX_FILES), inner(length(max = MAX_FILE_BYTES)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[schemars(length(max = MAX_BRANCH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[schemars(length(max = MAX_COMMIT_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Absent if it is `commit` for a version that has one, and `date` for any other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// When the text was written or last confirmed, if that is not `changed_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asserted_at: Option<Start>,
    #[schemars(length(max = MAX_IDENTITY_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Start>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub pinned: bool,
    #[serde(flatten)]
    pub triggers: Triggers,
    /// Where it is absent, the record's origin, tags and history decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub archived: Option<bool>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub handoff: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Expiry>,
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts_with: Vec<NoteId>,
    #[schemars(length(max = MAX_PAIRS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distinct_from: Vec<NoteId>,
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
