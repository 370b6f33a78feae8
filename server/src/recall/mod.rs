//! Finding notes. Keywords and vectors each nominate candidates; every candidate then gets both
//! scores, [`fusion`] adds them up, and [`sessions`] brings in the notes around the best.

pub mod excerpt;
mod fusion;
mod keywords;
pub mod namesakes;
mod nearest;
mod period;
mod sessions;
pub mod similar;
pub mod summaries;

use std::collections::HashSet;

use agent_memory_models::protocol::Purpose;
use jiff::Timestamp;
use serde::Deserialize;

pub use self::fusion::Ranked;
use self::fusion::{Judge, Parts};
use self::keywords::Keywords;
use self::nearest::Nearest;
use self::period::Period;
use self::sessions::Lenders;
use crate::call::Call;
use crate::embedding;
use crate::failure::{Notice, Outcome};
use crate::note::{Note, NoteId};
use crate::store::Tx;
use crate::store::filter::Filter;
use crate::store::search::Candidate;

/// How many candidates each method nominates, at least.
const DEPTH: usize = 30;

pub struct Search<'a> {
    pub query: &'a str,
    pub mode: Mode,
    pub filter: &'a Filter,
    pub favoured_project: Option<&'a str>,
    /// What earlier pages showed.
    pub shown: &'a [NoteId],
    pub limit: usize,
}

/// Everything that is known, or one signal alone.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    #[default]
    Hybrid,
    Keyword,
    Vector,
}

pub struct Hit {
    pub note: Note,
    pub rank: Ranked,
    /// Where the passage that matched starts.
    pub start_byte: usize,
}

/// Scores candidates against one query.
struct Scorer<'a> {
    tx: &'a Tx,
    keywords: &'a Keywords,
    vector: Option<&'a [f32]>,
    judge: Judge<'a>,
}

pub async fn search(call: &mut Call, tx: &Tx, search: Search<'_>) -> Outcome<Vec<Hit>> {
    let Search { query, mode, filter, favoured_project, shown, limit } = search;
    let depth = DEPTH.max(shown.len() + limit);
    let embedded = async {
        (mode != Mode::Keyword).then_some(())?;
        Some(embedding::embed(&call.backend.models, Purpose::Query, query).await)
    };
    let nominated = async {
        let (keywords, nearest) = tokio::try_join!(
            Keywords::weigh(tx, query),
            Nearest::plan(tx, filter, shown.len() + limit..=depth)
        )?;
        let pool = if mode == Mode::Vector {
            Vec::new()
        } else {
            keywords.nominate(tx, filter, depth).await?
        };
        Outcome::Ok((keywords, nearest, pool))
    };
    let (embedded, nominated) = tokio::join!(biased; embedded, nominated);
    let (keywords, nearest, mut pool) = nominated?;
    let mut warn = |reason: &embedding::NoVectors| {
        call.warnings.add(
            reason.notice_or(Notice::KeywordOnly),
            format!("searched by keyword only: {reason}"),
        );
    };
    let vectors =
        embedded.and_then(|embedded| embedded.check(&tx.model).inspect_err(&mut warn).ok());
    let vector = vectors.as_ref().map(|vectors| vectors.passages[0].vector.as_slice());
    match vector {
        Some(vector) => pool.extend(nearest.find(tx, vector).await?),
        None if pool.len() < depth => pool = keywords.nominate_fully(tx, filter, depth).await?,
        None => {}
    }

    let calibration = vectors.as_ref().map(|vectors| vectors.calibration);
    let judge =
        Judge { calibration, favoured_project, period: Period::named_in(query, Timestamp::now()) };
    let scorer = Scorer { tx, keywords: &keywords, vector, judge };
    let mut ranking = Vec::new();
    scorer.add(&mut ranking, pool).await?;
    if mode == Mode::Hybrid {
        scorer.add_sessions(&mut ranking, filter).await?;
    } else {
        for Ranked { parts, .. } in &mut ranking {
            let (meaning, keywords) =
                if vector.is_some() { (parts.meaning, 0.0) } else { (0.0, parts.keywords) };
            *parts = Parts { meaning, keywords, ..Parts::default() };
        }
    }
    fusion::order(&mut ranking);
    let shown: HashSet<_> = shown.iter().collect();
    ranking.retain(|ranked| !shown.contains(&ranked.candidate.id));
    ranking.truncate(limit);

    let mut notes =
        load(tx, ranking.iter().map(|ranked| &ranked.candidate)).await?.into_iter().peekable();
    let hit = |rank: Ranked| {
        // A note that was made private or purged a moment ago is missing here.
        let note = notes.next_if(|note| note.id == rank.candidate.id)?;
        let start_byte = excerpt::best_start(note.content.as_str(), &keywords, &rank);
        Some(Hit { note, rank, start_byte })
    };
    Ok(ranking.into_iter().filter_map(hit).collect())
}

impl Scorer<'_> {
    /// Adds those that `ranking` lacks.
    async fn add(&self, ranking: &mut Vec<Ranked>, mut pool: Vec<Candidate>) -> Outcome<()> {
        let mut seen: HashSet<_> =
            ranking.iter().map(|ranked| ranked.candidate.id.clone()).collect();
        pool.retain(|candidate| seen.insert(candidate.id.clone()));
        if pool.is_empty() {
            return Ok(());
        }
        let (matches, closest) = tokio::try_join!(self.keywords.score(self.tx, &pool), async {
            let Some(vector) = self.vector else { return Ok(vec![None; pool.len()]) };
            self.tx.closest_passages(&pool, vector).await
        })?;
        let evidence = pool.into_iter().zip(matches).zip(closest);
        ranking.extend(
            evidence
                .map(|((candidate, found), closest)| self.judge.weigh(candidate, found, closest)),
        );
        Ok(())
    }

    async fn add_sessions(&self, ranking: &mut Vec<Ranked>, filter: &Filter) -> Outcome<()> {
        fusion::order(ranking);
        let lenders = Lenders::among(ranking);
        let neighbours = self.tx.neighbours(&lenders.candidates(), filter).await?;
        self.add(ranking, neighbours.iter().map(|neighbour| neighbour.candidate.clone()).collect())
            .await?;
        lenders.lend(&neighbours, ranking);
        Ok(())
    }
}

async fn load(tx: &Tx, candidates: impl Iterator<Item = &Candidate>) -> Outcome<Vec<Note>> {
    let versions: Vec<_> = candidates.map(|candidate| (&candidate.id, candidate.version)).collect();
    if versions.is_empty() { Ok(Vec::new()) } else { tx.versions(&versions).await }
}
