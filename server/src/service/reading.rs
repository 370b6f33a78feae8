//! Reads one thing by its id: a note with its history and all that is related to it, or a summary.

use agent_memory_api::{Rating, Relation};

use crate::domain::document::Section;
use crate::domain::failure::{Code, Outcome};
use crate::domain::ids::{NoteId, SummaryId};
use crate::domain::note::Note;
use crate::domain::signals::Signals;
use crate::domain::summary::Summary;
use crate::service::call::Call;
use crate::service::knowledge;
use crate::service::notes::not_found;
use crate::service::recall::namesakes;
use crate::store::MemberTx;

pub const MAX_HISTORY: usize = 100;

pub struct WholeNote {
    pub note: Note,
    /// The latest versions up to that of `note`, newest first. It has one more than are shown, to
    /// compare the oldest of those with.
    pub history: Vec<Note>,
    /// What is related to the note, the most relevant first.
    pub related: Vec<(Relation, Relative)>,
    pub own_rating: Option<Rating>,
}

/// Something that is related to a note.
pub enum Relative {
    Note(Note),
    /// A note that names the same files or identifiers, with those.
    Namesake(Note, Vec<String>),
    Section(Section),
    Summary(Summary),
}

/// Reads the latest version of a note, or the one given.
pub async fn note(call: &Call, id: NoteId, version: Option<i32>) -> Outcome<WholeNote> {
    let tx = call.read().await?;
    let mut note = tx.note(&id).await?.ok_or_else(|| not_found(&id))?;
    if !call.is_automatic && !call.caller.is_read_only() {
        tx.record_use(&note, &call.caller.user).await?;
    }
    if let Some(version) = version {
        let missing =
            || Code::NotFound.because(format!("{id} has no version {version}; leave version out"));
        note = tx.version(&id, version).await?.ok_or_else(missing)?;
    }
    let history = tx.history(&id, note.version, MAX_HISTORY + 1).await?;
    let related = related(&tx, &note).await?;
    let own_rating = tx.ratings_by(&call.caller.user, &[&id]).await?.remove(&id);
    let private = related.iter().filter_map(|(_, relative)| match relative {
        Relative::Note(note) | Relative::Namesake(note, _) => note.private_to().and(Some(&note.id)),
        Relative::Section(_) | Relative::Summary(_) => None,
    });
    // `check_private_reads` goes by this record.
    call.commit(tx, &Vec::from_iter([&id].into_iter().chain(private).cloned())).await?;
    Ok(WholeNote { note, history, related, own_rating })
}

/// The error is the same whether the summary is absent, a colleague's private one, or another tenant's.
pub async fn summary(call: &Call, id: &SummaryId, version: Option<i32>) -> Outcome<Summary> {
    let tx = call.read().await?;
    let summary = tx.summary(id).await?.ok_or_else(|| {
        let id = id.as_str();
        Code::NotFound.because(format!("there is no summary {id:?}; query_summaries gives the ids"))
    })?;
    if version.is_some() {
        return Err(Code::NotFound.because(format!("{id} has no versions; leave version out")));
    }
    call.commit_summaries(tx, std::slice::from_ref(id)).await.map(|()| summary)
}

async fn related(tx: &MemberTx, note: &Note) -> Outcome<Vec<(Relation, Relative)>> {
    let mut related = Vec::new();
    if let Some(id) = note.successor() {
        related.extend(tx.note(id).await?.map(|it| (Relation::SupersededBy, Relative::Note(it))));
    }
    for (relation, section) in knowledge::read::linked_to(tx, note).await? {
        related.push((relation, Relative::Section(section)));
    }
    related.extend(tx.summary_of(note).await?.map(|it| (Relation::Summary, Relative::Summary(it))));
    for older in tx.superseded_by(&note.id).await? {
        related.push((Relation::Supersedes, Relative::Note(older)));
    }
    for (other, names) in namesakes::find(tx, note).await? {
        if Some(&other.id) != note.successor() {
            related.push((Relation::SameIdentifier, Relative::Namesake(other, names)));
        }
    }
    let Signals { conflicts, newer, .. } = &note.signals;
    let rivals = conflicts.iter().map(|id| (Relation::Conflicts, id));
    let newer = newer.iter().filter(|id| !conflicts.contains(id)).map(|id| (Relation::Newer, id));
    for (relation, id) in rivals.chain(newer) {
        related.extend(tx.note(id).await?.map(|it| (relation, Relative::Note(it))));
    }
    Ok(related)
}
