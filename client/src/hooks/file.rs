//! `hook file`: what the team knows about a file that the agent reads or edits.

use std::path::PathBuf;
use std::time::Instant;

use agent_memory_api::Memory;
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

/// Each file's path from the top of the repository, or without one from the agent's folder. A file
/// that is in neither is left out.
pub fn paths_of(input: &Input, workspace: &Workspace) -> Vec<String> {
    let path_of = |file: &PathBuf| match &workspace.checkout {
        Some(checkout) => checkout.within(file),
        None => normal_path(file.strip_prefix(input.folder().ok()?).ok()?.to_str()?),
    };
    input.files().iter().filter_map(path_of).filter(|path| !path.is_empty()).collect()
}

pub async fn tell(
    session: impl Future<Output = Result<Session>>,
    input: &Input,
    workspace: &Workspace,
    files: Vec<String>,
    deadline: Instant,
) -> Result<String> {
    let (root, paths) = (workspace.checkout.as_ref().map(|it| it.root.clone()), files.clone());
    let names = spawn_blocking(move || {
        let git = root.and_then(|root| Git::around(&root));
        let names_of = |path: &String| git.as_ref().map(|git| leads::names_of(git, path));
        Vec::from_iter(paths.iter().map(|path| names_of(path).unwrap_or_default()))
    });
    let (session, mut notes) = (session.await?, Vec::<Memory>::new());
    for (file, names) in files.iter().zip(names.await?) {
        let request = RecallForFile { file: file.clone(), names, workplace: workspace.workplace() };
        let mut found = session.call(request).await?.into_inner().result.results;
        found.retain(|it| notes.iter().all(|note| note.id != it.memory.id));
        let findings = examiner::examine(workspace.checkout.as_ref(), &mut found, deadline).await;
        let about_it = found.into_iter().zip(&findings).filter(|(it, own)| is_about(file, it, own));
        notes.extend(about_it.map(|(note, _)| note.memory));
    }
    notes.sort_by_key(|note| (!note.pinned, note.provenance.is_some(), !note.stale.is_empty()));
    let subject = if files.len() == 1 { "this file" } else { "these files" };
    let purpose = |_: &[Record]| match notes.len() {
        ..=NOTES => format!("Notes on {subject}."),
        _ => format!("Notes on {subject}. There are more, which query_memories with file lists."),
    };
    let (told, records) =
        (input.told(), notes.iter().take(NOTES).map(|it| Record::note(it, CHARS)));
    let records = records.filter(|it| !told.has(&it.identity));
    block::tell(purpose, records, input.session_id.as_deref(), &told)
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
