//! Finding notes and [`documents`]. Both get one [`ranking`]; for notes, [`sessions`] then brings
//! in those around the best.

pub mod documents;
pub mod excerpt;
mod keywords;
pub mod namesakes;
mod nearest;
pub mod pages;
pub mod prompt;
mod query;
mod ranking;
mod sessions;
pub mod similar;
pub mod summaries;

use std::collections::HashSet;

pub use agent_memory_api::Mode;

use self::ranking::Ranking;
use self::sessions::SessionBoost;
use crate::domain::failure::Outcome;
use crate::domain::fusion::{self, Ranked};
use crate::domain::note::{Note, NoteId};
use crate::service::call::Call;
use crate::store::candidates::Candidate;
use crate::store::filter::Filter;
use crate::store::{Member, MemberTx};

pub struct Search<'a, C> {
    pub query: &'a str,
    pub mode: Mode,
    pub filter: &'a C,
    pub favoured_project: Option<&'a str>,
    /// What earlier pages showed.
    pub shown: &'a [NoteId],
    pub limit: usize,
}

pub struct Hit {
    pub note: Note,
    pub rank: Ranked<Candidate>,
    /// Where the passage that matched starts.
    pub start_byte: usize,
}

pub async fn search(
    call: &mut Call,
    tx: &MemberTx,
    search: Search<'_, Filter>,
) -> Outcome<Vec<Hit>> {
    let mut ranking = Ranking::of(call, tx, &search).await?;
    if search.mode == Mode::Hybrid {
        fusion::order(&mut ranking.entries);
        let boost = SessionBoost::among(&ranking.entries);
        let neighbours = tx.neighbours(&boost.candidates(), search.filter).await?;
        ranking.add(neighbours.iter().map(|it| it.candidate.clone()).collect()).await?;
        boost.apply(&neighbours, &mut ranking.entries);
    }
    let shown: HashSet<_> = search.shown.iter().collect();
    ranking.entries.retain(|ranked| !shown.contains(&ranked.candidate.id));
    best_hits(tx, ranking, search.limit).await
}

async fn best_hits(
    tx: &MemberTx,
    mut ranking: Ranking<'_, Filter, Member>,
    limit: usize,
) -> Outcome<Vec<Hit>> {
    let mut entries = std::mem::take(&mut ranking.entries);
    fusion::order(&mut entries);
    entries.truncate(limit);
    let mut notes =
        load(tx, entries.iter().map(|ranked| &ranked.candidate)).await?.into_iter().peekable();
    let hit = |rank: Ranked<Candidate>| {
        // A note that was made private or purged a moment ago is missing here.
        let note = notes.next_if(|note| note.id == rank.candidate.id)?;
        let start_byte = excerpt::best_start(note.content.as_str(), ranking.keywords(), &rank);
        Some(Hit { note, rank, start_byte })
    };
    Ok(entries.into_iter().filter_map(hit).collect())
}

async fn load(tx: &MemberTx, candidates: impl Iterator<Item = &Candidate>) -> Outcome<Vec<Note>> {
    let versions: Vec<_> = candidates.map(|candidate| (&candidate.id, candidate.version)).collect();
    if versions.is_empty() { Ok(Vec::new()) } else { tx.versions(&versions).await }
}
