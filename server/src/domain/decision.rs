//! What was proposed for a note, on what evidence, and what became of it.

pub use agent_memory_api::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::document::Section;
use crate::domain::ids::{self, DecisionId, RunId};
use crate::domain::link::{DocumentPath, Link};
use crate::domain::note::{Note, NoteId, keywords};
use crate::domain::signals::Doubt;
use crate::domain::text::bullet::{Place, Spelling};

keywords! {
    /// `Applying` and `Undoing` are written before git is touched, so a later run can finish them.
    State { Proposed, Applying, Applied, Rejected, Undoing, Undone }
}

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    pub id: DecisionId,
    pub run: RunId,
    pub created_at: Timestamp,
    pub note: NoteId,
    /// The version of the note that it is about.
    pub version: i32,
    pub judge: String,
    /// None for a decision on a guessed project, or on a note in doubt.
    pub verdict: Option<Verdict>,
    pub evidence: Evidence,
    /// The closest section, as it then stood.
    pub section: Option<Section>,
    pub state: State,
    /// The verdict, or what a person chose in its place.
    pub action: Option<Verdict>,
    /// None for an unattended decision.
    pub decided_by: Option<String>,
    pub decided_at: Option<Timestamp>,
    pub is_reviewed: bool,
    pub promotion: Option<Promotion>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub reason: String,
    #[serde(flatten)]
    pub durability: Durability,
    /// Between the note and the section.
    pub cosine: Option<f32>,
    /// Why a person was asked about the note, if it was in doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// How many different people have used a note, and on how many different days.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Durability {
    pub people: i64,
    pub days: i64,
}

impl Durability {
    pub fn value(self) -> i64 {
        self.people * self.days
    }
}

/// Where a note's bullet goes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Promotion {
    pub source: String,
    pub path: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(default)]
    pub spelling: Spelling,
    pub commit: Option<String>,
    /// When the bullet was first seen on the branch that it is for.
    #[serde(default)]
    pub merged_at: Option<Timestamp>,
}

/// A line of a file in a commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommittedLine {
    pub commit: String,
    /// From the top of the work tree.
    pub path: String,
    /// The first line is 1.
    pub line: usize,
}

impl Promotion {
    pub fn new(source: String, path: String, place: Place) -> Self {
        Self { source, path, place, spelling: Spelling::KeepsCode, commit: None, merged_at: None }
    }
}

impl Decision {
    /// Its action, or else what it is about: a doubt, or `scope` for a guessed project.
    pub fn kind(&self) -> &'static str {
        self.action.map(Into::into).or(self.evidence.doubt.map(Into::into)).unwrap_or("scope")
    }
    pub fn proposal(run: &RunId, note: &Note, judge: &str, verdict: Option<Verdict>) -> Self {
        Self {
            id: ids::random_decision(),
            run: run.clone(),
            created_at: Timestamp::now(),
            note: note.id.clone(),
            version: note.version,
            judge: judge.into(),
            verdict,
            evidence: Evidence::default(),
            section: None,
            state: State::Proposed,
            action: verdict,
            decided_by: None,
            decided_at: None,
            is_reviewed: false,
            promotion: None,
        }
    }

    pub fn decide(&mut self, state: State, person: Option<&str>) {
        (self.state, self.decided_by) = (state, person.map(String::from));
        self.decided_at = Some(Timestamp::now());
    }

    /// What ties its note to the documentation, while it is applied.
    pub fn link(&self) -> Option<Link> {
        let section = || self.section.as_ref().map(|section| section.id.clone());
        match self.action? {
            Verdict::Documented => section().map(Link::DocumentedIn),
            Verdict::Contradicted => section().map(Link::SupersededBy),
            Verdict::New => {
                let Promotion { source, path, .. } = self.promotion.clone()?;
                Some(Link::PromotedTo(DocumentPath { source, path }))
            }
            Verdict::Transient => None,
        }
    }

    /// Whether the team's review agrees with this verdict on the same case. A rejection or an
    /// undo tells only that one verdict is wrong.
    pub fn bears_out(&self, verdict: Verdict) -> Option<bool> {
        match self.state {
            State::Applied => Some(self.action == Some(verdict)),
            _ => (self.action == Some(verdict)).then_some(false),
        }
    }
}
