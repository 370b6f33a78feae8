//! The things that results show: notes, summaries and sections of the documentation.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::argument::Start;
use crate::code::{Anchor, Drift, Stale};
use crate::id::{NoteId, Successor, SummaryId};
use crate::limits::*;
use crate::{
    Category, DocumentKind, Rating, ScopeSource, Status, SummaryMethod, Triggers, Visibility,
    is_false,
};

/// One version of a note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub id: NoteId,
    pub content: String,
    /// True if `content` is only an excerpt.
    #[serde(default, skip_serializing_if = "is_false")]
    pub truncated: bool,
    pub project: String,
    pub scope_source: ScopeSource,
    pub tags: Vec<String>,
    pub visibility: Visibility,
    pub author: String,
    /// For an author from an OIDC issuer, whose `author` nobody could read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author_name: Option<String>,
    /// The door that the note came through.
    pub source: String,
    pub session_id: String,
    pub occurred_at: Timestamp,
    pub created_at: Timestamp,
    pub version: i32,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<Successor>,
    /// Why the note awaits review, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The paths that its author said it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    /// The branch that it was written on, until that is known to be merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub pinned: bool,
    #[serde(flatten)]
    pub triggers: Triggers,
    /// True for an entry of the archive, which is searched and is not told unasked.
    #[serde(default, skip_serializing_if = "is_false")]
    pub archived: bool,
    /// True for unfinished work on its `branch`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub handoff: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub expired: bool,
    /// Later active notes that say otherwise of the same thing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub newer: Vec<NoteId>,
    /// Active notes that a member said cannot also be true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<NoteId>,
    #[serde(default, skip_serializing_if = "Ratings::is_empty")]
    pub ratings: Ratings,
    /// Only where a note is shown whole.
    #[serde(default, skip_serializing_if = "Effects::is_empty")]
    pub effects: Effects,
}

impl Memory {
    pub fn readable_author(&self) -> &str {
        self.author_name.as_ref().unwrap_or(&self.author)
    }
}

/// How many members gave a note's present text each rating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ratings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helpful: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irrelevant: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong: Option<i32>,
}

impl Ratings {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = |a: Option<i32>, b| a.into_iter().chain(b).reduce(i32::saturating_add);
        Self {
            helpful: sum(self.helpful, other.helpful),
            irrelevant: sum(self.irrelevant, other.irrelevant),
            wrong: sum(self.wrong, other.wrong),
        }
    }
}

/// How often the hooks have told a note outside a brief, and what followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub told: i64,
    pub heeded: i64,
    pub fixed: i64,
    pub ignored: i64,
}

impl Effects {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each count with its name.
    pub fn named(self) -> [(&'static str, i64); 4] {
        let Self { told, heeded, fixed, ignored } = self;
        [("told", told), ("heeded", heeded), ("fixed", fixed), ("ignored", ignored)]
    }
}

impl fmt::Display for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.named().map(|(name, count)| format!("{name} {count}")).join(", "))
    }
}

/// Why some member gave a rating.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RatingReason {
    pub rating: Rating,
    #[schemars(length(max = MAX_REASON_BYTES))]
    pub reason: String,
}

/// What an imported file claims of a note. It is shown, and counts for nothing. The note's author
/// is whoever imported it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    #[schemars(length(max = MAX_IDENTITY_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// Who made this version, if not the author. A record has it beside each version instead.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<String>,
    #[schemars(length(max = MAX_NAME_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whatever else the record had, as JSON.
    #[schemars(length(max = MAX_METADATA_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
    /// The date of saving that the record gave, if that lay ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Start>,
    /// A confirmation by someone other than the importer.
    #[schemars(length(max = MAX_IDENTITY_BYTES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Start>,
    /// How its text was rated where it came from.
    #[serde(default, skip_serializing_if = "Ratings::is_empty")]
    pub ratings: Ratings,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rating_reasons: Vec<RatingReason>,
}

/// The summary of a session's team notes, or of its private ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub id: SummaryId,
    pub title: String,
    pub text: String,
    pub category: Category,
    /// True if a chat model wrote it.
    pub generated: bool,
    pub method: SummaryMethod,
    pub model: Option<String>,
    pub projects: Vec<String>,
    pub authors: Vec<String>,
    /// The same as they are shown, if that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author_names: Option<Vec<String>>,
    pub memory_ids: Vec<NoteId>,
    /// Those of its notes that are stale.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<NoteId>,
    /// Those that are in a conflict, or rated wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disputed: Vec<NoteId>,
    pub session_id: String,
    pub visibility: Visibility,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub created_at: Timestamp,
}

impl Summary {
    pub fn readable_authors(&self) -> &Vec<String> {
        self.author_names.as_ref().unwrap_or(&self.authors)
    }
}

/// Where a run of lines is in the knowledge base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Section {
    pub source: String,
    pub path: String,
    pub kind: DocumentKind,
    pub heading: String,
    /// The heading, after those that it stands under.
    pub trail: Vec<String>,
    pub start_line: i32,
    pub end_line: i32,
}

/// A run of lines in the knowledge base, with their text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    #[serde(flatten)]
    pub section: Section,
    pub excerpt: String,
}
