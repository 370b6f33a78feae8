//! The id by which an agent's hooks know its session, for a server that the agent has started.
//!
//! Claude Code and Copilot give a server that id in a variable. But Claude Code's session has another
//! after `/clear`, `--continue` or `--resume`, and it tells only the hooks. So they leave it here.

use std::env;
use std::time::{Duration, SystemTime};

use super::input::Input;
use crate::user_files::session_files;

/// A damaged record must not lead in circles.
const MAX_CLEARS: usize = 1000;
/// An agent's first hook can run this long before its server starts. An older note is from another
/// process that had the same number.
const HEAD_START: Duration = Duration::from_secs(60);

pub struct AgentSession {
    first_id: String,
    started: SystemTime,
}

impl AgentSession {
    /// None if the agent has named none.
    pub fn of_this_process() -> Option<Self> {
        let named = |variable| env::var(variable).ok().filter(|id| !id.trim().is_empty());
        let first_id = named("COPILOT_AGENT_SESSION_ID").or(named("CLAUDE_CODE_SESSION_ID"))?;
        Some(Self { first_id, started: SystemTime::now() })
    }

    /// The id that the session has now.
    pub fn id(&self) -> String {
        let next = |id: &String| session_files::read(&successor_of(id)).filter(|it| !it.is_empty());
        let ids = std::iter::successors(Some(self.first_id.clone()), next);
        self.of_the_parent().or(ids.take(MAX_CLEARS).last()).expect("it begins with one")
    }

    fn of_the_parent(&self) -> Option<String> {
        #[cfg(unix)]
        let subject = Some(session_of(&std::os::unix::process::parent_id().to_string()));
        #[cfg(not(unix))]
        let subject = None::<String>;
        let written = session_files::path(subject.as_ref()?)?.metadata().ok()?.modified().ok()?;
        if written + HEAD_START < self.started {
            return None;
        }
        session_files::read(&subject?).filter(|id| !id.is_empty())
    }
}

/// At `/clear`, the old session's end and the new one's start come in turn, in one folder.
pub fn note_the_end(input: &Input) -> Option<()> {
    input.reason.as_ref().filter(|reason| *reason == "clear")?;
    session_files::write(&ending_in(input)?, input.session_id.as_ref()?)
}

pub fn note_the_start(input: &Input) -> Option<()> {
    let new = input.session_id.as_ref()?;
    // Another agent that runs inside Claude Code inherits the variables, and has another session.
    if let Ok(process) = env::var("CLAUDE_PID")
        && env::var("CLAUDE_CODE_SESSION_ID").is_ok_and(|id| id == *new)
    {
        session_files::write(&session_of(&process), new);
    }
    input.source.as_ref().filter(|source| *source == "clear")?;
    let ending = ending_in(input)?;
    let old = session_files::read(&ending).filter(|old| old != new)?;
    session_files::remove(&ending);
    session_files::write(&successor_of(&old), new)
}

fn ending_in(input: &Input) -> Option<String> {
    Some(format!("cleared in {}", input.folder().ok()?.display()))
}

fn successor_of(session_id: &str) -> String {
    format!("successor of {session_id}")
}

fn session_of(process: &str) -> String {
    format!("session of process {process}")
}
