//! The closed sets of words that requests and results use.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::VariantNames;

/// Declares enums that are spelt in snake case everywhere. Their schema is a plain `enum`, which a
/// derived one stops being as soon as a variant has a comment.
macro_rules! keywords {
    ($($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $variant:ident),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::EnumString, strum::IntoStaticStr, strum::Display, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$own])* $variant),+ }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "enum": (Self::VARIANTS) })
            }
        }
    )+};
}

keywords! {
    /// Who may read a note: the whole tenant, or its author alone.
    Visibility { Team, Private }
    /// Whether a note still stands.
    Status { Active, Superseded, Forgotten }
    /// The notes that a search keeps, by their status.
    StatusFilter { Active, Superseded, Forgotten, All }
    /// How a note's project was chosen.
    ScopeSource { Explicit, Route, Repo, Inferred, Fallback }
    /// What made a version of a note.
    Change { Added, Edited, Superseded, Forgotten, Restored, Confirmed }
    /// What a member thinks of a note that they were given.
    Rating { Helpful, Irrelevant, Wrong }
    /// What a note is anchored to. A folder counts as a file.
    AnchorKind { File, Symbol }
    /// What has happened to an anchor.
    StaleReason { Gone, Moved, Changed }
    /// The state of the code that a note speaks of: that of its date, that of its commit, or that of
    /// its commit with changes which were not committed yet.
    #[derive(Default)]
    Basis { #[default] Date, Commit, WorkTree }
    /// What a node of the graph stands for.
    NodeKind { Note, File, Symbol, Tag, Section, Session }
    /// How one node of the graph stands to another.
    EdgeKind {
        Anchors, Supersedes, Conflicts, Documents, Defines, Inherits, Tagged, WrittenIn, Contains,
        LinksTo,
    }
    /// How a note stands to the documentation.
    Verdict { Documented, New, Contradicted, Transient }
    /// Why something waits for a person, the most pressing first. An `overruled` note is one that
    /// the documentation contradicts, and `scope` stands for a project that was guessed. An
    /// `exposed` note is a team note that supersedes a private one, and waits only for its author. An
    /// `ignored` one is often told to no effect.
    Concern { Exposed, Conflict, Wrong, Proposal, Overruled, Stale, Ignored, Scope }
    /// Why a hook told a note. A `guard` has stopped a call.
    Reason { Pinned, Handoff, Brief, Prompt, File, Command, Guard, Error }
    /// What followed. A guard is `heeded` if the call is not made again. After a note on an error, the
    /// command is `fixed` if it then works. Otherwise the note is `ignored`.
    Sequel { Heeded, Fixed, Ignored }
    /// What a member wants done with a proposal.
    ReviewAction { Accept, Reject, Undo }
    /// How far the job has come with that.
    ReviewState { Queued, Done, Failed }
    /// What `suggest` lists. A `destination` is a file that a proposal can go to.
    Suggested { Tag, Author, File, Destination, Heading }
    /// Whether a search ranks by everything that is known, or by one signal alone.
    Mode { Hybrid, Keyword, Vector }
    /// Whether a candidate is offered for a prompt. One that is `outranked` would be, but for better ones.
    Offer { Offered, Outranked, Doubtful }
    /// The kind of work that a session did.
    Category { Bugfix, Feature, Refactoring, Decision, Operations, Documentation, Analysis, Other }
    /// Whether a document is prose, or anything else.
    DocumentKind { Guide, Code }
    /// How a note stands to something that is related to it.
    Relation { Supersedes, SupersededBy, DocumentedIn, PromotedTo, Summary, SameIdentifier, Conflicts, Newer }
    /// Whether a chat model wrote a summary, or it was put together from the notes' sentences.
    SummaryMethod { Chat, Extractive }
    /// Whether a session can go on.
    SessionStatus { Resumable, Ended }
    /// How far a session's summary has come.
    SummaryProgress { Disabled, None, Pending, InProgress, Completed, Failed }
    /// A server is degraded without a model, and unhealthy without its database.
    HealthStatus { Healthy, Degraded, Unhealthy }
}

impl StatusFilter {
    /// The one status that passes, or none if all do.
    pub fn only(self) -> Option<Status> {
        match self {
            Self::Active => Some(Status::Active),
            Self::Superseded => Some(Status::Superseded),
            Self::Forgotten => Some(Status::Forgotten),
            Self::All => None,
        }
    }
}
