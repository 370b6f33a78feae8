//! The notes that were nearest to a session's latest prompts. A follow-up leans on them, and they
//! tell which of a busy file's notes bear on the task. Only their ids are kept, and no prompt.

use agent_memory_api::id::NoteId;
use agent_memory_api::tools::Nearby;

use crate::agents::input::Input;
use crate::user_files::session_files;

/// How many prompts are remembered.
const PROMPTS: usize = 3;
/// A follow-up leans on this many notes of the prompt before it, if they had this confidence.
const LEANED_ON: usize = 10;
const LEAST_CONFIDENCE: f64 = 0.05;

/// The latest prompt comes first.
#[derive(Default)]
pub struct NearbyNotes(Vec<Vec<Nearby>>);

impl NearbyNotes {
    pub fn of(session_id: Option<&str>) -> Self {
        let read = || serde_json::from_str(&session_files::read(&subject(session_id?))?).ok();
        Self(read().unwrap_or_default())
    }

    /// A subagent goes by its own prompt, or if no hook has seen that by its parent's.
    pub fn for_the_task_of(input: &Input) -> Self {
        let own = Self::of(input.context_id().as_deref());
        if own.is_known() { own } else { Self::of(input.session_id.as_deref()) }
    }

    /// A follow-up does not take the place of the prompt that it leans on.
    pub fn add(
        mut self,
        session_id: Option<&str>,
        nearby: &[Nearby],
        is_a_follow_up: bool,
    ) -> Option<()> {
        self.0.insert(usize::from(is_a_follow_up).min(self.0.len()), nearby.into());
        self.0.truncate(PROMPTS);
        session_files::write(&subject(session_id?), &serde_json::to_string(&self.0).ok()?)
    }

    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    /// The best place that a note had for one of the prompts, counted from zero.
    pub fn place_of(&self, id: &NoteId) -> Option<usize> {
        self.0.iter().filter_map(|notes| notes.iter().position(|note| note.id == *id)).min()
    }

    pub fn for_a_follow_up(&self) -> Vec<NoteId> {
        let nearest = self.0.first().into_iter().flatten().take(LEANED_ON);
        nearest
            .filter(|note| note.confidence >= LEAST_CONFIDENCE)
            .map(|note| note.id.clone())
            .collect()
    }
}

fn subject(session_id: &str) -> String {
    format!("nearby in {session_id}")
}
