//! What is known of a note's present version from elsewhere: from the code, from other notes and
//! from its readers.

use agent_memory_api::code::{Anchor, Anchoring, Drift, Stale};
use agent_memory_api::{Effects, Ratings};
use serde::{Deserialize, Serialize};

use super::ids::NoteId;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Signals {
    /// One for each source of its project.
    pub checks: Vec<Check>,
    pub ratings: Ratings,
    /// The reason that came with a `wrong` rating.
    pub objection: Option<String>,
    pub conflicts: Vec<NoteId>,
    pub newer: Vec<NoteId>,
    /// The private note that it supersedes, while its author has not said that the team may read it.
    pub exposes: Option<NoteId>,
    pub author_name: Option<String>,
    pub effects: Effects,
    /// True if the present version is often told to no effect.
    pub is_ignored: bool,
}

/// How a note stood to one source's code at the last sync.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Check {
    pub anchoring: Option<Anchoring>,
    /// None until the note has been checked.
    pub anchors: Option<Vec<Anchor>>,
    pub stale: Vec<Stale>,
    pub drift: Vec<Drift>,
    pub is_merged: bool,
}

/// Why a note may be untrue or useless, the weightiest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Doubt {
    Conflict,
    Wrong,
    Stale,
    Ignored,
}

impl Signals {
    /// None if no code has been looked at for this note.
    pub fn anchors(&self) -> Option<Vec<Anchor>> {
        let mut lists = self.checks.iter().filter_map(|check| check.anchors.as_ref()).peekable();
        lists.peek()?;
        Some(distinct(lists.flatten()))
    }

    pub fn stale(&self) -> Vec<Stale> {
        distinct(self.checks.iter().flat_map(|check| &check.stale))
    }

    pub fn drift(&self) -> Vec<Drift> {
        distinct(self.checks.iter().flat_map(|check| &check.drift))
    }

    pub fn is_stale(&self) -> bool {
        self.checks.iter().any(|check| !check.stale.is_empty())
    }

    pub fn is_merged(&self) -> bool {
        self.checks.iter().any(|check| check.is_merged)
    }

    /// A sentence for the author of an exposed note.
    pub fn exposure(&self) -> Option<String> {
        let private = self.exposes.as_ref()?;
        Some(format!("the team can read it, though it supersedes your private note {private}"))
    }

    /// The weightiest of its [`doubts`](Self::doubts).
    pub fn doubt(&self) -> Option<(Doubt, String)> {
        self.doubts().into_iter().next()
    }

    /// Each with a sentence for whoever reviews the note.
    pub fn doubts(&self) -> Vec<(Doubt, String)> {
        let mut doubts = Vec::new();
        if !self.conflicts.is_empty() {
            let ids: Vec<_> = self.conflicts.iter().map(NoteId::as_str).collect();
            doubts.push((Doubt::Conflict, format!("it conflicts with {}", ids.join(", "))));
        }
        if self.ratings.wrong.is_some() {
            let reason = self.objection.as_ref().map(|reason| format!(": {reason}"));
            doubts
                .push((Doubt::Wrong, format!("it was rated wrong{}", reason.unwrap_or_default())));
        }
        if let Some(Stale { detail, commit, .. }) =
            self.checks.iter().flat_map(|it| &it.stale).next()
        {
            let commit = commit.as_deref().unwrap_or_default();
            doubts.push((Doubt::Stale, format!("it is stale since commit {commit:.10}: {detail}")));
        }
        if self.is_ignored {
            let counts = self.effects;
            let reason =
                format!("it is often told to no effect ({counts}); mend it or its triggers");
            doubts.push((Doubt::Ignored, reason));
        }
        doubts
    }
}

fn distinct<'a, T: Clone + PartialEq + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    items.fold(Vec::new(), |mut list, item| {
        list.extend((!list.contains(item)).then(|| item.clone()));
        list
    })
}
