//! What the hooks have told a session, so that they do not tell it again.
//!
//! Each session has a file with a hash of each record's identity. It holds no text of a note. Where it cannot
//! be written, the hooks repeat themselves, which is better than saying nothing.

use std::collections::HashSet;

use crate::agents::input::Input;
use crate::user_files::session_files::{self, hash};

#[derive(Default)]
pub struct Told {
    session_id: Option<String>,
    hashes: HashSet<String>,
}

impl Input {
    pub fn told(&self) -> Told {
        Told::of(self.context_id().as_deref())
    }
}

impl Told {
    /// Without an id, nothing is remembered.
    pub fn of(session_id: Option<&str>) -> Self {
        let text = session_id.and_then(session_files::read).unwrap_or_default();
        Self {
            session_id: session_id.map(String::from),
            hashes: text.lines().map(String::from).collect(),
        }
    }

    pub fn has(&self, identity: &str) -> bool {
        self.hashes.contains(&hash(identity))
    }

    pub fn add(&self, identities: &[&str]) {
        let Some(session_id) = &self.session_id else { return };
        let lines: String = identities.iter().map(|identity| hash(identity) + "\n").collect();
        session_files::append(session_id, &lines);
    }

    /// Forgets what this session was told, and the sessions that are over.
    pub fn clear(&self) {
        session_files::prune();
        self.session_id.as_deref().map(session_files::remove);
    }
}
