//! The request and the result of each tool.
//!
//! A request's type is the only declaration of its tool's arguments. Agents read its comment as the
//! tool's description, and each field's comment as that argument's. A server reads each argument by
//! the field's type and its `schemars` limits, as [`schema`](crate::schema) describes. A field that
//! is not given is left out of a call, so that an older server takes it.

mod claims;
mod documents;
mod graph;
mod health;
mod notes;
mod overview;
mod prompt;
mod review;
mod runs;
mod search;
mod sessions;
mod told;
mod transfer;

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::claims::*;
pub use self::documents::*;
pub use self::graph::*;
pub use self::health::*;
pub use self::notes::*;
pub use self::overview::*;
pub use self::prompt::*;
pub use self::review::*;
pub use self::runs::*;
pub use self::search::*;
pub use self::sessions::*;
pub use self::told::*;
pub use self::transfer::*;
use crate::Warning;

/// Ties the arguments of a tool to its name and its result.
pub trait Request {
    const TOOL: &'static str;
    const EFFECT: Effect;
    type Result: Serialize + DeserializeOwned;
}

/// What a tool does to the store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Changes no note. It may leave events, such as its audit record.
    Reads,
    Adds,
    /// Adds a version of a note.
    Alters,
    /// Takes a note out of searches, though history keeps it.
    Removes,
}

macro_rules! tools {
    ($($name:literal: $request:ident $(<$item:ident>)? -> $result:ty, $effect:ident;)+) => {
        $(impl $(<$item>)? Request for $request $(<$item>)? {
            const TOOL: &'static str = $name;
            const EFFECT: Effect = Effect::$effect;
            type Result = $result;
        })+

        impl Effect {
            /// The effect of the tool with this name, if this release knows it.
            pub fn of(tool: &str) -> Option<Self> {
                match tool {
                    $($name => Some(Self::$effect),)+
                    _ => None,
                }
            }
        }
    };
}

tools! {
    "add_memory": AddMemory -> Added, Adds;
    "query_memories": QueryMemories -> Page<MemoryHit>, Reads;
    "get_memory": GetMemory -> Shown, Reads;
    "update_memory": UpdateMemory -> Changed, Alters;
    "forget_memory": ForgetMemory -> Changed, Removes;
    "rate_memory": RateMemory -> Changed, Adds;
    "explore_graph": ExploreGraph -> Graph, Reads;
    "list_projects": ListProjects -> Projects, Reads;
    "query_summaries": QuerySummaries -> Page<SummaryHit>, Reads;
    "resume_session": ResumeSession -> SessionState, Reads;
    "end_session": EndSession -> SessionState, Adds;
    "export_database": ExportDatabase -> Exported, Reads;
    "import_database": ImportDatabase<R> -> Imported, Adds;
    "healthcheck": Healthcheck -> Health, Reads;
    "recall_for_prompt": RecallForPrompt -> Recalled, Reads;
    "recall_for_brief": RecallForBrief -> Brief, Reads;
    "recall_for_file": RecallForFile -> Page<Claimed>, Reads;
    "recall_for_triggers": RecallForTriggers -> TriggeredNotes, Reads;
    "record_told": RecordTold -> Recorded, Reads;
    "list_told": ListTold -> Page<ToldNote>, Reads;
    "list_told_sessions": ListToldSessions -> Page<ToldSession>, Reads;
    "list_claims": ListClaims -> Claims, Reads;
    "check_private_reads": CheckPrivateReads -> PrivateReads, Reads;
    "complete_id": CompleteId -> Completions, Reads;
    "list_concerns": ListConcerns -> Concerns, Reads;
    "review_proposal": ReviewProposal -> Reviewed, Alters;
    "list_reviews": ListReviews -> Page<ReviewRecord>, Reads;
    "judge_proposal": JudgeProposal -> Judged, Alters;
    "forget_notes": ForgetNotes -> Forgotten, Removes;
    "undo_run": UndoRun -> Undone, Removes;
    "get_overview": GetOverview -> Overview, Reads;
    "suggest": Suggest -> Page<Suggestion>, Reads;
    "query_documents": QueryDocuments -> Page<PassageHit>, Reads;
    "get_document": GetDocument -> DocumentPage, Reads;
    "ask_knowledge_base": AskKnowledgeBase -> Answer, Reads;
}

/// All that a call gives back: its tool's result, and any warnings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply<T> {
    #[serde(flatten)]
    pub result: T,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl<T> Deref for Reply<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.result
    }
}

/// One page of a search or a list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page<T> {
    pub results: Vec<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}
