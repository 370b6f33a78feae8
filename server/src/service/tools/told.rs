//! `record_told` and `list_told`: the record of what the hooks have told a member's sessions.

use std::collections::{HashMap, HashSet};

use agent_memory_api::limits::MAX_TELLINGS;
use agent_memory_api::tools::{
    ListTold, ListToldSessions, Page, RecordTold, Recorded, Telling, ToldNote, ToldSession,
};

use crate::domain::failure::{Code, Outcome};
use crate::domain::note::{Note, NoteId, Visibility};
use crate::domain::record;
use crate::domain::text::passages::opening;
use crate::service::call::Call;
use crate::service::paging;
use crate::store::MemberTx;

const OPENING_BYTES: usize = 200;
const ROWS_PER_PAGE: usize = 200;
const SESSIONS_PER_PAGE: usize = 30;

/// A row on a note that the caller cannot see is dropped, and the reply does not say so.
pub async fn record(call: &Call, request: RecordTold) -> Outcome<Recorded> {
    let RecordTold { session_id, mut tellings } = request;
    if tellings.len() > MAX_TELLINGS {
        return Err(Code::LimitExceeded.because(format!("give {MAX_TELLINGS} tellings at most")));
    }
    let (member, tx) = (&call.caller.user, call.read().await?);
    tx.lock_record(member, &session_id).await?;
    let (mut rows, now) = tokio::try_join!(tx.tellings(member, &session_id), tx.now())?;
    // A laptop's clock may be ahead, and such a row would never be pruned.
    tellings.iter_mut().for_each(|it| it.at.0 = it.at.0.min(now));
    let visible = tx.visible_versions(&versions_of(&tellings)).await?;
    tellings.retain(|it| visible.contains(&(it.id.clone(), it.version)));

    let (stored, new) = (rows.len(), record::new_rows(&rows, tellings));
    tx.add_tellings(member, &session_id, &new).await?;
    rows.extend(new);
    let increments = record::increments(&rows[..stored], &rows);
    // A member who cannot rate a note does not move its rank in this way either.
    if !increments.is_empty() && !call.caller.is_read_only() {
        // A note that is being hidden must not gain counts that the team can read.
        tx.lock_notes(increments.iter().map(|it| &it.note)).await?;
        tx.add_effects(&increments).await?;
        for increment in increments.iter().filter(|it| it.is_a_use()) {
            // The uses of a private note become the team's if it is shared.
            if let Some(note) =
                tx.note(&increment.note).await?.filter(|it| it.private_to().is_none())
            {
                tx.record_use(&note, member).await?;
            }
        }
    }
    call.commit(tx, &[]).await.map(|()| Recorded {})
}

/// A note that has since become a colleague's private one is left out.
pub async fn list(call: &Call, request: ListTold) -> Outcome<Page<ToldNote>> {
    let (start,): (usize,) = paging::read_cursor(request.cursor.as_deref())?.unwrap_or_default();
    let tx = call.read().await?;
    let all = record::with_outcomes(&tx.tellings(&call.caller.user, &request.session_id).await?);
    let end = start.saturating_add(ROWS_PER_PAGE).min(all.len());
    let page = all.get(start..end).unwrap_or_default();
    let notes = notes_of(&tx, page).await?;
    let ratings =
        tx.ratings_by(&call.caller.user, &Vec::from_iter(page.iter().map(|it| &it.id))).await?;
    let describe = |row: &Telling| {
        let note = notes.get(&(row.id.clone(), row.version))?;
        Some(ToldNote {
            id: row.id.clone(),
            hook: row.hook.clone(),
            reason: row.reason,
            outcome: row.outcome,
            at: row.at.0,
            version: row.version,
            visibility: note.visibility,
            content: opening(note.content.as_str(), OPENING_BYTES),
            own_rating: ratings.get(&row.id).copied(),
        })
    };
    let results = Vec::from_iter(page.iter().filter_map(describe));
    // The audit trail does not repeat the record. `check_private_reads` needs only these.
    let private = results.iter().filter(|it| it.visibility == Visibility::Private);
    call.commit(tx, &Vec::from_iter(private.map(|it| it.id.clone()))).await?;
    Ok(Page { results, next_cursor: (end < all.len()).then(|| paging::cursor([end])) })
}

pub async fn sessions(call: &Call, request: ListToldSessions) -> Outcome<Page<ToldSession>> {
    let (start,): (u32,) = paging::read_cursor(request.cursor.as_deref())?.unwrap_or_default();
    let tx = call.read().await?;
    let found = tx.told_sessions(start.into(), SESSIONS_PER_PAGE as i64 + 1).await?;
    call.commit(tx, &[]).await?;
    let results = paging::page(found.iter().cloned(), SESSIONS_PER_PAGE);
    let next =
        (results.len() < found.len()).then(|| paging::cursor([start as usize + results.len()]));
    Ok(Page { results, next_cursor: next })
}

fn versions_of(rows: &[Telling]) -> Vec<(NoteId, i32)> {
    rows.iter()
        .map(|row| (row.id.clone(), row.version))
        .collect::<HashSet<_>>()
        .into_iter()
        .collect()
}

async fn notes_of(tx: &MemberTx, rows: &[Telling]) -> Outcome<HashMap<(NoteId, i32), Note>> {
    let notes = tx.versions(&versions_of(rows)).await?;
    Ok(notes.into_iter().map(|note| ((note.id.clone(), note.version), note)).collect())
}
