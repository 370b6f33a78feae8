//! Holds a project's notes against the last commit of one of its sources, and stores the marks.
//!
//! The check runs as the source's owner. So of the private notes it gets only that member's, unless
//! the operator owns the source, who can read them all. Others' hooks and `check` mark theirs.

use agent_memory_code::check::Finding;
use anyhow::{Result, anyhow};
use nix::unistd::User;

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
    let Some(state) = queue_what_has_changed(call, source).await? else { return Ok(()) };
    let owner = source.folder.owner;
    let reader = match owner == users::get_effective_uid() {
        true => None,
        false => Some(User::from_uid(owner.into())?.map(|user| user.name).unwrap_or_default()),
    };
    loop {
        let due = store
            .begin_as_worker()
            .await?
            .due_checks(&source.name, reader.as_deref(), BATCH)
            .await?;
        let subjects = due.iter().map(|(_, subject)| subject).filter(|it| !it.claim.is_empty());
        let mut findings: Vec<Finding> = Vec::new();
        if let subjects @ [_, ..] = &Vec::from_iter(subjects.cloned())[..] {
            on_progress(&format!("checking notes against {}", source.name));
            findings = sources::run_as_owner(&source.folder, Task::Check(subjects.into())).await?;
        }
        // A mark quotes a commit's subject and a line of code.
        for Finding { stale, drift, .. } in &mut findings {
            let details = stale.iter_mut().map(|it| &mut it.detail);
            for detail in details.chain(drift.iter_mut().map(|it| &mut it.detail)) {
                *detail = masking::mask(detail).0;
            }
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
            return state.gap.map_or(Ok(()), |gap| Err(anyhow!(gap)));
        }
    }
}

/// Makes the notes due that the commits since the last sync can bear on. None means that the
/// source has no commits to check against.
async fn queue_what_has_changed(call: &CuratorCall, source: &Source) -> Result<Option<CodeState>> {
    let store = &call.backend.store;
    let last = store.begin_as_worker().await?.checked_commit(source).await?;
    let state: Option<CodeState> =
        sources::run_as_owner(&source.folder, Task::CodeState(last)).await?;
    let tx = store.begin_as_worker().await?;
    let Some(state) = state else {
        tx.stop_following(&source.name).await?;
        return Ok(tx.commit().await.map(|()| None)?);
    };
    let tx = match &state.changes {
        Some(changes) => tx.queue_touched_checks(&source.name, changes).await.map(|()| tx)?,
        None => {
            tx.follow_project(source).await?;
            tx.commit().await?;
            store.begin_as_worker().await?.wait_for_writers().await?;
            let tx = store.begin_as_worker().await?;
            tx.queue_all_checks(source).await.map(|()| tx)?
        }
    };
    tx.begin_checks(&source.name, &state.head).await?;
    Ok(tx.commit().await.map(|()| Some(state))?)
}
