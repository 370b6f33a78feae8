//! Finding notes. Keywords and vectors each nominate candidates; every candidate then gets both
//! scores, and [`fusion`] orders them.

pub mod excerpt;
mod fusion;
mod keywords;

use std::collections::HashSet;

use agent_memory_models::protocol::Purpose;

pub use self::fusion::Ranked;
use self::keywords::Keywords;
use crate::call::Call;
use crate::embedding::{self, Vectors};
use crate::failure::{Notice, Outcome};
use crate::note::{Note, NoteId, Status};
use crate::store::Tx;
use crate::store::filter::Filter;
use crate::store::search::Candidate;

/// How many candidates each method nominates, at least.
const DEPTH: usize = 50;
/// Up to this many notes, comparing with each is about as fast as the index, and exact.
const EXACT_UP_TO: usize = 1500;
const MAX_SIMILAR: usize = 3;

pub struct Search<'a> {
    pub query: &'a str,
    pub filter: &'a Filter,
    pub favoured_project: Option<&'a str>,
    /// What earlier pages showed.
    pub shown: &'a [NoteId],
    pub limit: usize,
}

pub struct Hit {
    pub note: Note,
    pub rank: Ranked,
    /// Where the passage that matched starts.
    pub start_byte: usize,
}

pub async fn search(call: &mut Call, tx: &Tx, search: Search<'_>) -> Outcome<Vec<Hit>> {
    let Search { query, filter, shown, limit, .. } = search;
    let depth = DEPTH.max(shown.len() + limit);
    let (embedded, nominated) =
        tokio::join!(embedding::embed(&call.backend.models, Purpose::Query, query), async {
            let (keywords, is_narrow) =
                tokio::try_join!(Keywords::weigh(tx, query), is_narrow(tx, filter))?;
            let pool = keywords.nominate(tx, filter, depth).await?;
            Outcome::Ok((keywords, is_narrow, pool))
        });
    let (keywords, is_narrow, mut pool) = nominated?;
    let vectors = embedded.check(&tx.model).inspect_err(|reason| {
        call.warnings.add(
            reason.notice_or(Notice::KeywordOnly),
            format!("searched by keyword only: {reason}"),
        );
    });
    let vector = vectors.as_ref().ok().map(|vectors| vectors.passages[0].vector.as_slice());
    if let Some(vector) = vector {
        pool.extend(nearest(tx, vector, filter, is_narrow, depth).await?);
    }
    let mut seen: HashSet<_> = HashSet::new();
    pool.retain(|candidate| seen.insert(candidate.id.clone()));

    let (matches, closest) = tokio::try_join!(keywords.score(tx, &pool), async {
        let Some(vector) = vector else { return Ok(Vec::new()) };
        tx.closest_passages(&pool, vector).await
    })?;
    let calibration = vectors.as_ref().ok().map(|vectors| vectors.calibration);
    let mut ranking = fusion::rank(pool, matches, closest, calibration, search.favoured_project);
    let shown: HashSet<_> = shown.iter().collect();
    ranking.retain(|ranked| !shown.contains(&ranked.candidate.id));
    ranking.truncate(limit);

    let mut notes =
        load(tx, ranking.iter().map(|ranked| &ranked.candidate)).await?.into_iter().peekable();
    let hit = |rank: Ranked| {
        // A note that was made private or purged a moment ago is missing here.
        let note = notes.next_if(|note| note.id == rank.candidate.id)?;
        let start_byte =
            excerpt::best_passage(note.content.as_str(), &keywords, rank.closest_passage);
        Some(Hit { note, rank, start_byte })
    };
    Ok(ranking.into_iter().filter_map(hit).collect())
}

/// The active team notes of the same project that seem to speak of the same thing.
pub async fn similar(tx: &Tx, note: &Note, vectors: &Vectors) -> Outcome<Vec<Note>> {
    let project = Some(note.project.clone());
    let filter =
        Filter { project, status: Some(Status::Active), team_only: true, ..Filter::default() };
    let vector = &vectors.passages[0].vector;
    let mut pool =
        nearest(tx, vector, &filter, is_narrow(tx, &filter).await?, MAX_SIMILAR + 1).await?;
    pool.retain(|candidate| candidate.id != note.id);
    let mut closest = tx.closest_passages(&pool, vector).await?;
    closest.retain(|passage| passage.cosine >= vectors.calibration.similar_from);
    closest.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
    load(tx, closest.iter().take(MAX_SIMILAR).map(|passage| &pool[passage.place])).await
}

async fn is_narrow(tx: &Tx, filter: &Filter) -> Outcome<bool> {
    Ok(tx.count_up_to(filter, EXACT_UP_TO + 1).await? <= EXACT_UP_TO)
}

async fn nearest(
    tx: &Tx,
    vector: &[f32],
    filter: &Filter,
    is_narrow: bool,
    count: usize,
) -> Outcome<Vec<Candidate>> {
    let mut passages = count;
    while !is_narrow {
        let mut found = tx.by_vector_index(vector, filter, passages).await?;
        let gave_up = found.len() < passages;
        let mut seen = HashSet::new();
        found.retain(|candidate| seen.insert(candidate.id.clone()));
        if found.len() >= count {
            return Ok(found);
        }
        if gave_up {
            break;
        }
        // Long notes took several places each.
        passages *= 4;
    }
    tx.by_vector_exactly(vector, filter, count).await
}

async fn load(tx: &Tx, candidates: impl Iterator<Item = &Candidate>) -> Outcome<Vec<Note>> {
    let versions: Vec<_> = candidates.map(|candidate| (&candidate.id, candidate.version)).collect();
    if versions.is_empty() { Ok(Vec::new()) } else { tx.versions(&versions).await }
}
