//! A note, as one version of it stands.

use std::sync::Arc;

use agent_memory_api::argument::NoteText;
use agent_memory_api::code::Claim;
pub use agent_memory_api::limits::MAX_PROJECT_BYTES;
use agent_memory_api::markdown_files::scope_in_words;
use agent_memory_api::{CAPTURED_TAG, COMMIT_TAG, REVERTED_TAG, project};
pub use agent_memory_api::{Change, Provenance, ScopeSource, Status, Visibility};
use agent_memory_code::mentions;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::attributes::Attributes;
pub use super::ids::NoteId;
use super::ids::{RunId, Successor};
use super::signals::Signals;

/// The reason of a private note's version which records that its successor is meant for the team.
/// It is stored and exported, so its wording is fixed.
pub const SHARED_ON_PURPOSE: &str = "its successor was shared with the team on purpose";

/// The reason of the version with which the undo of an import removes a note. Its wording is fixed too.
pub const TAKEN_BACK: &str = "its import was taken back";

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
    pub superseded_by: Option<Successor>,
    pub review_reason: Option<String>,
    pub change: Change,
    pub change_reason: Option<String>,
    pub changed_by: String,
    pub changed_at: Timestamp,
    pub provenance: Option<Provenance>,
    /// Where an import found the text.
    pub origin: Option<String>,
    /// The session of the import that stored it, if one did.
    pub import_session: Option<String>,
    /// The import, or the `forget` by filters, that wrote this version.
    pub run: Option<RunId>,
    #[serde(flatten)]
    pub attributes: Attributes,
    /// Empty for any version but the present one.
    #[serde(skip)]
    pub signals: Signals,
}

impl Note {
    /// What it seems to say of its project's code.
    pub fn claim(&self) -> Claim {
        let Attributes { files, branch, commit, basis, asserted_at, .. } = self.attributes.clone();
        if self.attributes.handoff {
            return Claim { asserted_at, ..Claim::default() };
        }
        // The patterns in an imported rule's heading say where it applies, and name no file.
        let globs = &self.attributes.triggers.globs;
        let text = self.content.as_str().replacen(&scope_in_words(globs), "", 1);
        let mentioned = mentions::claim_of(&text, self.path.as_deref());
        let folder = agent_memory_triggers::globs::common_folder(globs).map(String::from);
        let is_renewed = asserted_at > self.created_at;
        Claim { asserted_at, is_renewed, basis, commit, branch, files, folder, ..mentioned }
    }

    /// True if it counts for a later import as if it had never been here.
    pub fn is_taken_back(&self) -> bool {
        self.status == Status::Forgotten && self.change_reason.as_deref() == Some(TAKEN_BACK)
    }

    /// True for a turn that a hook has saved, and that nobody chose to write.
    pub fn is_captured(&self) -> bool {
        self.tags.iter().any(|tag| tag == CAPTURED_TAG)
    }

    /// Its tags without those that say how the text came in, which are not true of a successor.
    pub fn tags_to_pass_on(&self) -> Vec<String> {
        let is_passed_on =
            |tag: &&String| ![CAPTURED_TAG, COMMIT_TAG, REVERTED_TAG].contains(&tag.as_str());
        self.tags.iter().filter(is_passed_on).cloned().collect()
    }

    /// None unless it is a handoff.
    pub fn handoff_branch(&self) -> Option<&str> {
        if self.attributes.handoff { self.attributes.branch.as_deref() } else { None }
    }

    pub fn private_to(&self) -> Option<&str> {
        (self.visibility == Visibility::Private).then_some(&self.author)
    }

    /// The note that has taken its place, if it is a note and not a section that has.
    pub fn successor(&self) -> Option<&NoteId> {
        self.superseded_by.as_ref()?.note()
    }

    pub fn project_key(&self) -> String {
        project::key(&self.project)
    }

    /// Whether the search entries of `other` can stand for this version too.
    pub fn is_indexed_like(&self, other: &Self) -> bool {
        self.tags == other.tags && self.is_embedded_like(other)
    }

    /// The same, apart from the tags.
    pub fn is_embedded_like(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.attributes, &other.attributes);
        (&self.content, self.visibility, &own.files, &own.triggers.when)
            == (&other.content, other.visibility, &theirs.files, &theirs.triggers.when)
    }

    /// Says that this version has a new text, of which no confirmation or rating speaks yet.
    pub fn start_new_text(&mut self) {
        let attributes = &mut self.attributes;
        (attributes.confirmed_by, attributes.confirmed_at) = (None, None);
        attributes.text_version = self.version;
        if let Some(claims) = &mut self.provenance {
            (claims.confirmed_by, claims.confirmed_at) = (None, None);
            (claims.ratings, claims.rating_reasons) = Default::default();
        }
    }

    /// The fields in which it differs from an earlier version, by the names that results give them.
    pub fn changed_since(&self, before: &Self) -> Vec<String> {
        let (new, old) = (&self.attributes, &before.attributes);
        let fields = [
            ("content", self.content != before.content),
            ("project", self.project != before.project),
            ("tags", self.tags != before.tags),
            ("visibility", self.visibility != before.visibility),
            ("status", self.status != before.status),
            ("superseded_by", self.superseded_by != before.superseded_by),
            ("files", new.files != old.files),
            ("branch", new.branch != old.branch),
            ("commit", new.commit != old.commit),
            ("confirmed_by", new.confirmed_by != old.confirmed_by),
            ("confirmed_at", new.confirmed_at != old.confirmed_at),
            ("pinned", new.pinned != old.pinned),
            ("when", new.triggers.when != old.triggers.when),
            ("globs", new.triggers.globs != old.triggers.globs),
            ("commands", new.triggers.commands != old.triggers.commands),
            ("errors", new.triggers.errors != old.triggers.errors),
            ("guard", new.triggers.guard != old.triggers.guard),
            ("archived", new.archived != old.archived),
            ("handoff", new.handoff != old.handoff),
            ("expires_at", new.expires_at != old.expires_at),
            ("conflicts_with", new.conflicts_with != old.conflicts_with),
            ("distinct_from", new.distinct_from != old.distinct_from),
        ];
        fields.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.into()).collect()
    }

    /// Equal for two notes exactly when one is a duplicate of the other.
    pub fn digest(&self) -> Vec<u8> {
        // No stored text holds a NUL, so the parts cannot run into each other.
        let project = self.project_key();
        let mut parts =
            vec![&project, self.private_to().unwrap_or_default(), self.content.as_str()];
        parts.extend(self.handoff_branch());
        Sha256::digest(parts.join("\0")).to_vec()
    }
}

/// A note's text: checked, free of NUL and with its secrets masked when it came in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content(Arc<str>);

impl Content {
    pub fn from_store(text: String) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<NoteText> for Content {
    fn from(NoteText(text): NoteText) -> Self {
        Self(text.into())
    }
}

/// Declares enums that are stored as words, and that no tool takes or gives.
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
