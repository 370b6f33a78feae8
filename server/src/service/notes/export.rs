//! Gives a page of records. A page can end between two parts of a note with a long history.

use agent_memory_api::tools::{ExportDatabase, Exported};
use serde::{Deserialize, Serialize};

use super::{record, scope};
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, Visibility};
use crate::service::call::Call;
use crate::service::paging::{self, LIST_BYTES};
use crate::store::MemberTx;
use crate::store::filter::Filter;
use crate::store::notes::Bookmark;

const RECORDS_PER_PAGE: usize = 100;

/// Where the next page of an export begins.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cursor {
    After(Bookmark),
    /// Among the parts of one note, of which so many have been sent.
    Within(Bookmark, usize),
}

pub async fn export(call: &mut Call, request: ExportDatabase) -> Outcome<Exported> {
    let ExportDatabase { project, visibility, cursor } = request;
    let (tx, cursor) = (call.read().await?, paging::read_cursor(cursor.as_deref())?);
    let project = scope::name_for_filter(call, &tx, project.as_deref()).await?;
    let filter = Filter { project, visibility, ..Filter::default() };
    let (after, unfinished, mut sent) = match cursor {
        Some(Cursor::Within(place, sent)) => {
            let is_wanted = |note: &Note| visibility.is_none_or(|only| only == note.visibility);
            let note = tx.note(place.id()).await?.filter(is_wanted);
            let sent = if note.is_some() { sent } else { 0 };
            (Some(place), note, sent)
        }
        Some(Cursor::After(place)) => (Some(place), None, 0),
        None => (None, None, 0),
    };
    let following = tx.newest(&filter, after.as_ref(), RECORDS_PER_PAGE + 1).await?;

    let (mut records, mut shown, mut bytes) = (Vec::new(), Vec::new(), 0);
    let (mut place, mut next) = (None, None);
    'page: for note in unfinished.iter().chain(&following) {
        let mut record = record::write(&history(&tx, note, visibility).await?);
        if !record.ratings.is_empty() {
            record.rating_reasons = tx.rating_reasons(note).await?;
        }
        let parts = record.into_parts();
        let count = parts.len();
        for (number, part) in parts.into_iter().enumerate().skip(std::mem::take(&mut sent)) {
            bytes += paging::bytes_in_a_list(&part);
            if !records.is_empty() && (bytes > LIST_BYTES || shown.len() == RECORDS_PER_PAGE) {
                next = place;
                break 'page;
            }
            records.push(part);
            shown.push(note.id.clone());
            place = Some(match number + 1 {
                sent if sent < count => Cursor::Within(Bookmark::at(note), sent),
                _ => Cursor::After(Bookmark::at(note)),
            });
        }
    }
    call.commit(tx, &shown).await?;
    Ok(Exported { records, next_cursor: next.map(paging::cursor) })
}

/// The versions to export, oldest first.
async fn history(tx: &MemberTx, note: &Note, visibility: Option<Visibility>) -> Outcome<Vec<Note>> {
    let mut versions = match note.version {
        1 => Vec::new(),
        last => tx.history(&note.id, last, last as usize).await?,
    };
    // A team note's private drafts are no more for others than a private note is.
    let is_wanted = |it: &&Note| visibility != Some(Visibility::Team) || it.private_to().is_none();
    versions.truncate(versions.iter().take_while(is_wanted).count());
    versions.reverse();
    // It has no history, or was hidden or purged a moment ago.
    if versions.is_empty() {
        versions.push(note.clone());
    }
    // A note that one of them names may have been made private since.
    let named = versions.iter().map(|version| &version.attributes);
    let named = named.flat_map(|it| it.conflicts_with.iter().chain(&it.distinct_from)).cloned();
    if let named @ [_, ..] = &Vec::from_iter(named)[..] {
        let visible = tx.notes_among(named).await?;
        for Note { attributes, .. } in &mut versions {
            for ids in [&mut attributes.conflicts_with, &mut attributes.distinct_from] {
                ids.retain(|id| visible.get(id).filter(is_wanted).is_some());
            }
        }
    }
    Ok(versions)
}
