//! A note, as one version of it stands.

use std::fmt;
use std::sync::Arc;

use agent_memory_api::project;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::random;

pub const MAX_PROJECT_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub id: NoteId,
    pub version: i32,
    /// The version whose search entries stand for this one too. In an imported history that can
    /// be a later one.
    pub revision: i32,
    pub content: Content,
    /// As it is shown. Notes are grouped by its [key](Self::project_key).
    pub project: String,
    pub scope_source: ScopeSource,
    pub path: Option<String>,
    pub repo: Option<String>,
    pub tags: Vec<String>,
    pub visibility: Visibility,
    pub author: String,
    pub source: String,
    pub session_id: String,
    pub occurred_at: Timestamp,
    pub created_at: Timestamp,
    pub status: Status,
    pub superseded_by: Option<NoteId>,
    pub review_reason: Option<String>,
    pub change: Change,
    pub change_reason: Option<String>,
    pub changed_by: String,
    pub changed_at: Timestamp,
    pub provenance: Option<Provenance>,
}

/// What an imported file claims of a note. Its author here is whoever imported it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// Who made this version, if not the author.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whatever else the record had, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl Note {
    pub fn private_to(&self) -> Option<&str> {
        (self.visibility == Visibility::Private).then_some(&self.author)
    }

    pub fn project_key(&self) -> String {
        project::key(&self.project)
    }

    /// Whether the search entries of `other` can stand for this version too.
    pub fn is_indexed_like(&self, other: &Self) -> bool {
        (&self.content, &self.tags, self.visibility)
            == (&other.content, &other.tags, other.visibility)
    }

    /// Equal for two notes exactly when one is a duplicate of the other.
    pub fn digest(&self) -> Vec<u8> {
        // No stored text holds a NUL, so the parts cannot run into each other.
        let project = self.project_key();
        let parts = [&project, self.private_to().unwrap_or_default(), self.content.as_str()];
        Sha256::digest(parts.join("\0")).to_vec()
    }
}

/// `m` and ten random digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct NoteId(String);

impl NoteId {
    pub fn random() -> Self {
        Self(format!("m{}", random::digits::<10>()))
    }

    /// A section has an id of the same kind, so that it can supersede a note.
    pub fn random_section() -> Self {
        Self(format!("d{}", random::digits::<10>()))
    }

    pub fn well_formed(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('m').filter(|digits| digits.len() == 10)?;
        digits.bytes().all(|digit| random::DIGITS.contains(&digit)).then(|| Self(text.into()))
    }

    /// Another id, the same each time this member asks.
    pub fn spare_for(&self, member: &str) -> Self {
        Self(format!("m{}", random::spell(&Sha256::digest(format!("{self}{member}"))[..10])))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The share of all possible ids that sort before this one. Ids are uniform, so the k-th
    /// smallest id of a set tells the set's size.
    pub fn position(&self) -> f64 {
        let value = |digit| random::DIGITS.iter().position(|&d| d == digit).unwrap_or(0) as f64;
        self.0.bytes().skip(1).rev().fold(0.0, |rest, digit| (value(digit) + rest) / 32.0)
    }
}

impl From<String> for NoteId {
    fn from(id: String) -> Self {
        Self(id.to_lowercase())
    }
}

impl fmt::Display for NoteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A note's text: checked, free of NUL and with its secrets masked when it came in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content(Arc<str>);

impl Content {
    pub const MAX_BYTES: usize = 64 * 1024;

    pub fn from_store(text: String) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

macro_rules! keywords {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(strum::EnumString, strum::IntoStaticStr, strum::Display, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variant),+ }
    )+};
}
pub(crate) use keywords;

keywords! {
    Visibility { Team, Private }
    Status { Active, Superseded, Forgotten }
    /// The rung of the scope ladder that gave a note its project.
    ScopeSource { Explicit, Route, Repo, Inferred, Fallback }
    /// What made a version.
    Change { Added, Edited, Superseded, Forgotten, Restored }
    /// What a route's pattern is matched against.
    RouteKind { Path, Remote }
}

/// One line of a tenant's map from places to projects.
#[derive(Clone, Debug, Serialize)]
pub struct Route {
    pub kind: RouteKind,
    pub pattern: String,
    pub project: String,
}
