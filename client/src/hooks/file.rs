//! `hook file`: what the team knows about a file that the agent reads or edits.

use std::path::PathBuf;

use agent_memory_api::code::{endings, folders, normal_path};
use agent_memory_api::tools::{Claimed, RecallForFile};
use agent_memory_api::{Memory, Reason};
use agent_memory_code::check::Finding;
use agent_memory_code::git::Git;
use agent_memory_code::leads;
use anyhow::{Result, anyhow};
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use super::block::{self, Block, Record, Usual};
use super::nearby::NearbyNotes;
use super::occasion::{Dial, Occasion};
use super::{faults, file_notes, refresh};
use crate::agents::Event;
use crate::agents::input::Input;
use crate::transport::session::Session;
use crate::worktree::examiner;
use crate::worktree::workspace::Workspace;

pub const CHARS: usize = 600;

/// Each file's path from the top of the repository, or without one from the agent's folder. A file
/// that is in neither is left out.
pub fn paths_of(input: &Input, workspace: &Workspace) -> Vec<String> {
    let path_of = |file: &PathBuf| match &workspace.checkout {
        Some(checkout) => checkout.within(file),
        None => normal_path(file.strip_prefix(input.folder().ok()?).ok()?.to_str()?),
    };
    input.files().iter().filter_map(path_of).filter(|path| !path.is_empty()).collect()
}

/// While the server cannot be reached, it tells the notes that the copy has for the files.
pub async fn tell(
    session: Option<impl Dial>,
    &Occasion { input, workspace, copy, ref own_rules, deadline, .. }: &Occasion<'_>,
    files: Vec<String>,
) -> Result<Option<Block>> {
    let (mut found, mut failure) = (Vec::new(), None);
    if let Some(session) = session {
        match timeout_at(deadline.into(), ask(session, workspace, &files)).await {
            Ok(Ok((session, candidates))) => {
                refresh::along_the_way(copy, &session, workspace, deadline).await;
                faults::record(&Event::File.name(), None);
                found = candidates;
            }
            Ok(Err(error)) => failure = Some(error),
            Err(_) => failure = Some(anyhow!(super::TIMED_OUT)),
        }
    }
    let mut reader = copy.open();
    let by_globs = reader.as_mut().map(|it| file_notes::by_globs(it, &files)).transpose()?;
    let mut by_globs = by_globs.unwrap_or_default();
    if by_globs.is_empty() && found.is_empty() {
        return failure.map_or(Ok(None), Err);
    }
    if let Some(error) = failure {
        faults::record(&Event::File.name(), Some(&format!("{error:#}")));
    }

    let mut notes = Vec::<Memory>::new();
    for (file, mut found) in files.iter().zip(found) {
        let is_new =
            |id| notes.iter().chain(by_globs.iter().map(|it| &it.memory)).all(|it| it.id != id);
        found.retain(|it| is_new(it.memory.id.clone()));
        let findings = examiner::examine(workspace.checkout.as_ref(), &mut found, deadline).await;
        let about_it = found.into_iter().zip(&findings).filter(|(it, own)| is_about(file, it, own));
        notes.extend(about_it.map(|(note, _)| note.memory));
    }
    examiner::examine(workspace.checkout.as_ref(), &mut by_globs, deadline).await;
    notes.extend(by_globs.into_iter().map(|note| note.memory));
    notes.retain(|note| !own_rules.has(note));

    let nearby = NearbyNotes::for_the_task_of(input);
    let chosen = file_notes::choose(&notes, &files, &nearby);
    let purpose = purpose(files.len(), chosen.len() == notes.len());
    let usual = Usual { project: reader.as_ref().map(|it| &*it.index.project), author: None };
    let told = input.told();
    // Reading a file is no reason to complete a note that the brief began. Editing it is.
    let unopened =
        chosen.into_iter().filter(|note| !told.has(&Record::identity_of_an_opening(note)));
    let records = unopened
        .map(|it| Record::note(it, Reason::File, CHARS, usual))
        .filter(|it| !told.has(&it.identity));
    block::tell(|_| purpose, records, input.session_id.as_deref(), &told).map(Some)
}

/// The sentence that opens a block of notes on files.
pub fn purpose(files: usize, has_all_notes: bool) -> String {
    let subject = if files == 1 { "this file" } else { "these files" };
    let more =
        if has_all_notes { "" } else { " There are more, which query_memories with file lists." };
    format!("Notes on {subject}.{more}")
}

/// For each file, the notes that the server thinks may be about it.
async fn ask(
    session: impl Dial,
    workspace: &Workspace,
    files: &[String],
) -> Result<(Session, Vec<Vec<Claimed>>)> {
    let (root, paths) = (workspace.checkout.as_ref().map(|it| it.root.clone()), files.to_vec());
    let names = spawn_blocking(move || {
        let git = root.and_then(|root| Git::around(&root));
        let names_of = |path: &String| git.as_ref().map(|git| leads::names_of(git, path));
        Vec::from_iter(paths.iter().map(|path| names_of(path).unwrap_or_default()))
    });
    let (session, mut found) = (session.await?, Vec::new());
    for (file, names) in files.iter().zip(names.await?) {
        let request = RecallForFile { file: file.clone(), names, workplace: workspace.workplace() };
        found.push(session.call(request).await?.result.results);
    }
    Ok((session, found))
}

/// The server has only found a word that the note and the file share, unless it has seen the code.
pub fn is_about(file: &str, Claimed { memory, code }: &Claimed, finding: &Option<Finding>) -> bool {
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
