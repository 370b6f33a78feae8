//! Which guards have stopped a call in a session, and whether the agent then heeded them.

use agent_memory_api::id::NoteId;
use agent_memory_api::{Memory, Reason, Sequel};
use jiff::Timestamp;

use super::outbox::Outbox;
use crate::agents::Event;
use crate::agents::input::Input;
use crate::transport::connection::Connection;
use crate::user_files::session_files;

pub struct Guards<'a> {
    input: &'a Input,
    connection: &'a Connection,
}

impl<'a> Guards<'a> {
    pub fn of(input: &'a Input, connection: &'a Connection) -> Self {
        Self { input, connection }
    }

    /// True only the first time for a note and a session. It is false too if that cannot be recorded,
    /// since the call could then never go ahead. Compacting the context does not renew a guard.
    pub fn spend(&self, note: &Memory) -> bool {
        let is_first = session_files::claim(&format!("guard {} in {}", note.id, self.context()));
        if is_first {
            session_files::append(&self.waiting(), &format!("{} {}\n", note.id, note.version));
        }
        is_first
    }

    /// For a call that goes ahead past these guards, or with none for the end of a turn. Any other
    /// guard that has stopped a call is heeded so far.
    pub fn record_outcomes(&self, passed: impl Iterator<Item = &'a Memory>) {
        let mut outcomes = Vec::new();
        for note in passed {
            if session_files::claim(&format!("passed {} in {}", note.id, self.context())) {
                outcomes.push((note.id.clone(), note.version, Sequel::Ignored));
            }
        }
        for (id, version) in self.take_waiting().unwrap_or_default() {
            if outcomes.iter().all(|(ignored, ..)| *ignored != id) {
                outcomes.push((id, version, Sequel::Heeded));
            }
        }
        Outbox::of(self.connection).add_outcomes(
            self.input,
            Event::BeforeTool,
            Reason::Guard,
            outcomes,
        );
    }

    fn take_waiting(&self) -> Option<Vec<(NoteId, i32)>> {
        let subject = self.waiting();
        let lines = session_files::read(&subject).filter(|_| session_files::remove(&subject))?;
        let read = |line: &str| {
            let (id, version) = line.split_once(' ')?;
            Some((id.to_owned().into(), version.parse().ok()?))
        };
        Some(lines.lines().filter_map(read).collect())
    }

    fn waiting(&self) -> String {
        format!("guards waiting in {}", self.context())
    }

    /// Without an id, a day in one folder counts as a session.
    fn context(&self) -> String {
        let today =
            || format!("{:?} {}", self.input.folder().ok(), Timestamp::now().strftime("%F"));
        self.input.context_id().unwrap_or_else(today)
    }
}
