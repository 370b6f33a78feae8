//! `hook session-start`: the latest sessions and notes of the workspace's project.

use agent_memory_api::tools::{ListProjects, QueryMemories, QuerySummaries};
use agent_memory_api::{CAPTURED_TAG, Memory, Summary};
use anyhow::Result;

use super::block::{self, Record};
use super::told::Told;
use crate::session::Session;
use crate::workspace::Workspace;

const SESSIONS: usize = 3;
const NOTES: usize = 8;
const CHARS: usize = 300;

pub async fn tell(
    session: &Session,
    Workspace { path, repo, remotes }: Workspace,
    session_id: Option<&str>,
    told: &Told,
) -> Result<String> {
    let projects = session.call(ListProjects { cursor: None, path, repo, remotes }).await?;
    let project = Some(projects.current.clone().unwrap_or("general".into()));
    let summaries =
        QuerySummaries { project: project.clone(), limit: Some(10), ..Default::default() };
    let notes = QueryMemories { project, limit: Some(40), ..Default::default() };
    let (summaries, notes) = tokio::try_join!(session.call(summaries), session.call(notes))?;

    let is_chosen = |note: &&Memory| !note.tags.iter().any(|tag| tag == CAPTURED_TAG);
    let notes = notes.results.iter().map(|hit| &hit.memory);
    let notes: Vec<_> = notes.filter(is_chosen).take(NOTES).collect();
    // The summary of a single note only repeats it.
    let says_more = |summary: &&Summary| match &summary.memory_ids[..] {
        [only] => notes.iter().all(|note| note.id != *only),
        _ => true,
    };
    let sessions = summaries.results.iter().map(|hit| &hit.summary);
    let sessions = sessions.filter(says_more).take(SESSIONS).map(|it| Record::session(it, CHARS));
    let records = sessions.chain(notes.iter().map(|note| Record::note(note, CHARS)));
    let purpose = "The latest sessions and notes of this project. query_memories finds more.";
    let overruled = projects.contradicted.map(|count| {
        format!(
            "The team's documentation contradicts {count} of the user's notes, and may itself be \
             stale. Tell the user; query_memories with needs_review lists them.\n"
        )
    });
    Ok(overruled.unwrap_or_default() + &block::tell(purpose, records, session_id, told)?)
}
