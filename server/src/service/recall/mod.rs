//! Finding notes and [`documents`]. Both get one [`ranking`]; for notes, [`sessions`] then brings
//! in those around the best, and [`trust`] weighs what is known of whether they hold.

pub mod brief;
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
mod trust;

use std::collections::HashSet;

pub use agent_memory_api::Mode;

pub use self::query::Query;
use self::ranking::Ranking;
use self::sessions::SessionBoost;
use crate::domain::failure::Outcome;
use crate::domain::fusion::{self, Ranked};
use crate::domain::note::{Note, NoteId};
use crate::service::call::Call;
use crate::store::candidates::Candidate;
use crate::store::filter::Filter;
use crate::store::{Actor, Member, MemberTx, Tx};

/// How many hits past the last one are read, since [`trust`] may raise them.
const SPARE_HITS: usize = 2;
/// How many more are read if it has lowered others below them.
const MAX_OVERTAKERS: usize = 40;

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
    let query = Query::start(call, search.query, search.mode);
    search_started(call, tx, query, search).await
}

/// For a caller that has set the model to work before it began its transaction.
pub async fn search_started(
    call: &mut Call,
    tx: &MemberTx,
    mut query: Query,
    search: Search<'_, Filter>,
) -> Outcome<Vec<Hit>> {
    let mut ranking = Ranking::of_started(call, tx, &mut query, &search).await?;
    if search.mode == Mode::Hybrid {
        fusion::order(&mut ranking.entries);
        let boost = SessionBoost::among(&ranking.entries);
        let neighbours = tx.neighbours(&boost.candidates(), search.filter).await?;
        ranking.add(neighbours.iter().map(|it| it.candidate.clone()).collect()).await?;
        boost.apply(&neighbours, &mut ranking.entries);
    }
    let shown: HashSet<_> = search.shown.iter().collect();
    ranking.entries.retain(|ranked| !shown.contains(&ranked.candidate.id));
    best_hits(tx, ranking, &search).await
}

async fn best_hits(
    tx: &MemberTx,
    mut ranking: Ranking<'_, Filter, Member>,
    search: &Search<'_, Filter>,
) -> Outcome<Vec<Hit>> {
    fusion::order(&mut ranking.entries);
    let best =
        ranking.entries.drain(..ranking.entries.len().min(search.limit + SPARE_HITS)).collect();
    let mut hits = hits_of(tx, best).await?;
    if search.mode == Mode::Hybrid {
        trust::weigh(&mut hits);
        let more = contenders(tx, &mut ranking, &hits, search).await?;
        if !more.is_empty() {
            hits.extend(hits_of(tx, more).await?);
            trust::weigh(&mut hits);
        }
    }
    hits.truncate(search.limit);
    for Hit { note, rank, start_byte } in &mut hits {
        *start_byte = excerpt::best_start(note.content.as_str(), ranking.keywords(), rank);
    }
    Ok(hits)
}

/// The other candidates that may belong among the hits: those that now score more than the last,
/// and those that a hit is in conflict with or has as newer.
async fn contenders(
    tx: &MemberTx,
    ranking: &mut Ranking<'_, Filter, Member>,
    hits: &[Hit],
    search: &Search<'_, Filter>,
) -> Outcome<Vec<Ranked<Candidate>>> {
    let best = &hits[..hits.len().min(search.limit)];
    let floor = best.last().map_or(f64::INFINITY, |hit| hit.rank.score());
    let count = ranking.entries.iter().take(MAX_OVERTAKERS).filter(|it| it.score() > floor).count();
    let mut contenders: Vec<_> = ranking.entries.drain(..count).collect();

    let known =
        hits.iter().map(|hit| &hit.note.id).chain(contenders.iter().map(|it| &it.candidate.id));
    let known: HashSet<_> = known.chain(search.shown).collect();
    let signals = best.iter().map(|hit| &hit.note.signals);
    let rivals = signals.flat_map(|it| it.conflicts.iter().chain(&it.newer));
    let rivals: Vec<_> = rivals.filter(|id| !known.contains(id)).map(NoteId::as_str).collect();
    let is_ranked = |id: &str| ranking.entries.iter().any(|it| it.candidate.id.as_str() == id);
    let unranked: Vec<_> = rivals.iter().copied().filter(|id| !is_ranked(id)).collect();
    ranking.add(tx.entries_among(&unranked, search.filter).await?).await?;
    contenders
        .extend(ranking.entries.extract_if(.., |it| rivals.contains(&it.candidate.id.as_str())));
    Ok(contenders)
}

async fn hits_of(tx: &MemberTx, entries: Vec<Ranked<Candidate>>) -> Outcome<Vec<Hit>> {
    let mut notes =
        load(tx, entries.iter().map(|ranked| &ranked.candidate)).await?.into_iter().peekable();
    let hit = |mut rank: Ranked<Candidate>| {
        // A note that was made private or purged a moment ago is missing here.
        let note = notes.next_if(|note| note.id == rank.candidate.id)?;
        if !note.attributes.triggers.when.is_empty() {
            rank.allow_for_when();
        }
        Some(Hit { note, rank, start_byte: 0 })
    };
    Ok(entries.into_iter().filter_map(hit).collect())
}

async fn load(
    tx: &Tx<impl Actor>,
    candidates: impl Iterator<Item = &Candidate>,
) -> Outcome<Vec<Note>> {
    let versions: Vec<_> =
        candidates.map(|candidate| (candidate.id.clone(), candidate.version)).collect();
    tx.versions(&versions).await
}
