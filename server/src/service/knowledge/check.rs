//! Holds a project's notes against the last commit of one of its sources, and stores the marks.
//!
//! It reads private notes too, as the worker does, and tells the operator nothing of them.

use agent_memory_code::check::Finding;
use anyhow::Result;

use crate::domain::document::Source;
use crate::domain::text::masking;
use crate::service::call::CuratorCall;
use crate::service::sources::{self, CodeState, Task};

/// How many notes share one pass over the repository.
const BATCH: i64 = 5000;
/// How many findings one transaction stores.
const STORED_AT_ONCE: usize = 500;

pub async fn check_notes(
    call: &CuratorCall,
    source: &Source,
    mut on_progress: impl FnMut(&str),
) -> Result<()> {
    let store = &call.backend.store;
    if !queue_what_has_changed(call, source).await? {
        return Ok(());
    }
    loop {
        let due = store.begin_as_worker().await?.due_checks(&source.name, BATCH).await?;
        let subjects = due.iter().map(|(_, subject)| subject).filter(|it| !it.claim.is_empty());
        let mut findings: Vec<Finding> = Vec::new();
        if let subjects @ [_, ..] = &Vec::from_iter(subjects.cloned())[..] {
            on_progress(&format!("checking notes against {}", source.name));
            findings = sources::run_as_owner(&source.folder, Task::Check(subjects.into())).await?;
        }
        // A mark quotes a commit's subject and a line of code.
        for mark in findings.iter_mut().flat_map(|finding| &mut finding.stale) {
            mark.detail = masking::mask(&mark.detail).0;
        }
        let mut findings = findings.into_iter();
        let mut finding_for = |is_empty: bool| if is_empty { None } else { findings.next() };
        let checked = due.iter().map(|(id, it)| (id, it, finding_for(it.claim.is_empty())));
        let mut stored = 0;
        for some in Vec::from_iter(checked).chunks(STORED_AT_ONCE) {
            let tx = store.begin_as_worker().await?;
            stored += tx.save_checks(&source.name, some).await?;
            tx.commit().await?;
        }
        if (due.len() as i64) < BATCH || stored == 0 {
            return Ok(());
        }
    }
}

/// Makes the notes due that the commits since the last sync can bear on. False means that the
/// source has no commits to check against.
async fn queue_what_has_changed(call: &CuratorCall, source: &Source) -> Result<bool> {
    let store = &call.backend.store;
    let last = store.begin_as_worker().await?.checked_commit(source).await?;
    let state = sources::run_as_owner(&source.folder, Task::CodeState(last)).await?;
    let tx = store.begin_as_worker().await?;
    let Some(CodeState { head, changes }) = state else {
        tx.stop_following(&source.name).await?;
        return Ok(tx.commit().await.map(|()| false)?);
    };
    let tx = match changes {
        Some(changes) => tx.queue_touched_checks(&source.name, &changes).await.map(|()| tx)?,
        None => {
            tx.follow_project(source).await?;
            tx.commit().await?;
            store.begin_as_worker().await?.wait_for_writers().await?;
            let tx = store.begin_as_worker().await?;
            tx.queue_all_checks(source).await.map(|()| tx)?
        }
    };
    tx.begin_checks(&source.name, &head).await?;
    Ok(tx.commit().await.map(|()| true)?)
}
