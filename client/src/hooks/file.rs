//! `hook file`: what the team knows about a file that the agent reads or edits.

use std::path::Path;
use std::time::Instant;

use agent_memory_api::code::{endings, folders, normal_path};
use agent_memory_api::tools::{Claimed, RecallForFile};
use agent_memory_code::check::Finding;
use agent_memory_code::git::Git;
use agent_memory_code::leads;
use anyhow::Result;
use tokio::task::spawn_blocking;

use super::block::{self, Record};
use super::input::Input;
use crate::examiner;
use crate::session::Session;
use crate::workspace::Workspace;

const NOTES: usize = 5;
const CHARS: usize = 600;

/// The file's path from the top of its repository, or without one from the agent's folder. None for
/// a file that is in neither.
pub fn path_of(input: &Input, workspace: &Workspace) -> Option<String> {
    let file = input.file()?;
    let path = match &workspace.checkout {
        Some(checkout) => checkout.within(&file),
        None => normal_path(file.strip_prefix(input.folder().ok()?).ok()?.to_str()?),
    };
    path.filter(|path| !path.is_empty())
}

pub async fn tell(
    session: impl Future<Output = Result<Session>>,
    input: &Input,
    workspace: &Workspace,
    file: String,
    deadline: Instant,
) -> Result<String> {
    let (root, path) = (workspace.checkout.as_ref().map(|it| it.root.clone()), file.clone());
    let names =
        spawn_blocking(move || Some(leads::names_of(&Git::around(Path::new(&root?))?, &path)));
    let session = session.await?;
    let names = names.await?.unwrap_or_default();
    let request = RecallForFile { file: file.clone(), names, workplace: workspace.workplace() };
    let mut notes = session.call(request).await?.into_inner().result.results;
    let findings = examiner::examine(workspace.checkout.as_ref(), &mut notes, deadline).await;

    let about_it = notes.iter().zip(&findings).filter(|(note, found)| is_about(&file, note, found));
    let mut notes: Vec<_> = about_it.map(|(note, _)| &note.memory).collect();
    notes.sort_by_key(|note| (!note.pinned, note.provenance.is_some(), !note.stale.is_empty()));
    let (told, more) = (input.told(), notes.len().saturating_sub(NOTES));
    let records = notes.iter().take(NOTES).map(|note| Record::note(note, CHARS));
    let purpose = |_: &[Record]| match more {
        0 => "Notes on this file.".into(),
        _ => "Notes on this file. There are more, which query_memories with file lists.".into(),
    };
    block::tell(
        purpose,
        records.filter(|it| !told.has(&it.identity)),
        input.session_id.as_deref(),
        &told,
    )
}

/// The server has only found a word that the note and the file share, unless it has seen the code.
fn is_about(file: &str, Claimed { memory, code }: &Claimed, finding: &Option<Finding>) -> bool {
    let is_it = |path: &String| path == file || folders(file).any(|folder| folder == path);
    // A file that is not committed yet has no anchors.
    let is_named = code.iter().flat_map(|it| &it.claim.paths).any(|path| {
        let is_anchored = finding.iter().flat_map(|it| &it.anchors).any(|it| it.name == *path);
        path == file
            || !is_anchored
                && path.contains('.')
                && endings(file).any(|it| it == path)
                && (path.contains('/') || finding.is_none())
    });
    is_named
        || memory.files.iter().any(is_it)
        || memory.anchors.iter().any(|anchor| anchor.path == file)
        || finding.iter().flat_map(|it| &it.paths).any(|path| path == file)
}
