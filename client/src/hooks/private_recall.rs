//! Whether a session has seen a private note. Any later turn of such a session may repeat the note,
//! so none is captured for the team.
//!
//! The hooks keep a list of the sessions that they have shown one. A fork has a new id and its
//! parent's conversation, so the transcript is read too. An agent can also read a note through a
//! subagent or a pipeline that drops its mark, so the server is asked what it has given the member
//! since the session began.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use agent_memory_api::tools::CheckPrivateReads;
use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use regex::bytes::Regex;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::agents::input::Input;
use crate::transport::session::Session;
use crate::user_files;
use crate::user_files::session_files;

/// The list keeps the latest. An older session is still known by its transcript.
const MAX_SESSIONS: usize = 500;
/// For a session that no hook has seen begin, and that has no transcript.
const ASSUMED_AGE: SignedDuration = SignedDuration::from_hours(24);
const BLOCK_BYTES: u64 = 1 << 20;

/// Puts a session on the list.
pub fn record(session_id: Option<&str>) -> Result<()> {
    let file = file()?;
    append(&file, session_id).with_context(|| format!("cannot write to {}", file.display()))
}

/// Makes this session the latest in the file, and drops the oldest beyond [`MAX_SESSIONS`].
fn append(file: &Path, session_id: Option<&str>) -> Result<()> {
    let (folder, id) = (file.with_file_name(""), json!(session_id).to_string());
    fs::create_dir_all(&folder)?;
    // Two sessions' hooks can run at once.
    let lock = File::create(file.with_extension("lock"))?;
    lock.lock()?;
    let mut sessions = read_list(file)?;
    sessions.retain(|other| *other != id);
    sessions.push(id);
    let staged = tempfile::NamedTempFile::new_in(&folder)?;
    let latest = &sessions[sessions.len().saturating_sub(MAX_SESSIONS)..];
    fs::write(&staged, latest.join("\n") + "\n")?;
    Ok(staged.persist(file).map(drop)?)
}

/// For the start of a session. A fork's parent is not named, so unless no session has seen a
/// private note, it may have. Some releases of Claude Code report a fork as resumed.
pub(super) fn begin(input: &Input) -> Result<()> {
    note_first_contact(input);
    let has_transcript = || {
        input.transcript_path.as_ref().is_some_and(|it| it.metadata().is_ok_and(|it| it.len() > 0))
    };
    let has_unknown_past = match input.source.as_deref() {
        Some("fork") => true,
        Some("resume") => !has_transcript(),
        _ => false,
    };
    if has_unknown_past && !listed()?.is_empty() {
        record(input.session_id.as_deref())?;
    }
    Ok(())
}

/// Keeps the time at which a hook first ran in a session.
pub(super) fn note_first_contact(input: &Input) -> Option<()> {
    let mut file = session_files::open(&beginning_of(input)?, File::options().create_new(true))?;
    file.write_all(Timestamp::now().to_string().as_bytes()).ok()
}

fn beginning_of(input: &Input) -> Option<String> {
    Some(format!("beginning of {}", input.session_id.as_ref()?))
}

pub(super) async fn session_saw_private_note(input: &Input, session: &Session) -> Result<bool> {
    // A long transcript must not keep the hook past its time limit.
    let (session_id, transcript) = (input.session_id.clone(), input.transcript_path.clone());
    if spawn_blocking(move || is_known_here(session_id.as_deref(), transcript.as_deref())).await?? {
        return Ok(true);
    }
    let age = age_of(input).unwrap_or(ASSUMED_AGE).as_millis();
    let within_ms = age.try_into().unwrap_or(i32::MAX).max(1);
    let found = session.call(CheckPrivateReads { within_ms }).await?.found;
    if found {
        record(input.session_id.as_deref())?;
    }
    Ok(found)
}

/// The time since a hook first ran in a session, or else since its transcript was created.
fn age_of(input: &Input) -> Option<SignedDuration> {
    let noted = beginning_of(input).and_then(|subject| session_files::read(&subject)?.parse().ok());
    let created =
        || input.transcript_path.as_ref()?.metadata().ok()?.created().ok()?.try_into().ok();
    Some(Timestamp::now().duration_since(noted.or_else(created)?))
}

fn is_known_here(session_id: Option<&str>, transcript: Option<&Path>) -> Result<bool> {
    let sessions = listed()?;
    if sessions.contains(&json!(session_id).to_string()) {
        return Ok(true);
    }
    let Some(transcript) = transcript else { return Ok(false) };
    let is_shown = match shows_it(transcript, &sessions) {
        Err(error) => error.kind() != io::ErrorKind::NotFound,
        Ok(is_shown) => is_shown,
    };
    if is_shown {
        record(session_id)?;
    }
    Ok(is_shown)
}

/// Looks for a private record, from a hook, a tool or a command, and for entries of a listed session.
fn shows_it(transcript: &Path, sessions: &[String]) -> io::Result<bool> {
    if !transcript.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let pattern = r#"(?-u)visibility\\*": ?\\*"private|  \[private\]|"session_?[iI]d": ?("[^"]*")"#;
    let sign = Regex::new(pattern).expect("a valid pattern");
    let is_listed = |id: &[u8]| sessions.iter().any(|listed| listed.as_bytes() == id);
    let mut input = BufReader::new(File::open(transcript)?);
    loop {
        let mut lines = Vec::new();
        if input.by_ref().take(BLOCK_BYTES).read_to_end(&mut lines)? == 0 {
            return Ok(false);
        }
        input.read_until(b'\n', &mut lines)?;
        let mut signs = sign.captures_iter(&lines);
        if signs.any(|found| found.get(1).is_none_or(|id| is_listed(id.as_bytes()))) {
            return Ok(true);
        }
    }
}

/// Each id as JSON, oldest first.
fn listed() -> Result<Vec<String>> {
    read_list(&file()?)
}

fn read_list(file: &Path) -> Result<Vec<String>> {
    Ok(user_files::read_if_present(file)?.lines().map(String::from).collect())
}

fn file() -> Result<PathBuf> {
    Ok(user_files::state_folder()?.join("confided-sessions"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_keeps_the_latest_sessions_each_once() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("sessions");
        let id = |number: usize| format!("\"s{number}\"");
        fs::write(&file, Vec::from_iter((0..2 * MAX_SESSIONS).map(id)).join("\n")).unwrap();
        for session in ["s600", "new", "s600"] {
            append(&file, Some(session)).unwrap();
        }
        let kept = (MAX_SESSIONS + 1..2 * MAX_SESSIONS).filter(|number| *number != 600).map(id);
        let expected: Vec<_> = kept.chain(["\"new\"".into(), id(600)]).collect();
        assert_eq!(expected.len(), MAX_SESSIONS);
        assert_eq!(read_list(&file).unwrap(), expected);
    }
}
