//! One query against notes or sections. For each reading of the query, keywords and vectors nominate
//! candidates. Every candidate then gets both scores, [`fusion`](crate::domain::fusion) adds them up,
//! and it keeps the sum of the reading that suits it best.

use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::keywords::Keywords;
use super::nearest::Nearest;
use super::query::Query;
use super::{Mode, Search};
use crate::domain::failure::Outcome;
use crate::domain::fusion::{Closest, Field, Match, Parts, Ranked, Scorer};
use crate::domain::period;
use crate::domain::question::Reading;
use crate::service::call::Call;
use crate::store::corpus::{Corpus, Entry};
use crate::store::{Actor, Tx};

/// How many candidates each method nominates, at least.
const DEPTH: usize = 30;

pub struct Ranking<'a, C: Corpus, A> {
    /// In no order.
    pub entries: Vec<Ranked<C::Entry>>,
    readings: Vec<WeighedReading>,
    mode: Mode,
    tx: &'a Tx<A>,
}

/// A reading of the query, with all that it takes to score a candidate by it.
struct WeighedReading {
    keywords: Keywords,
    vector: Option<Vec<f32>>,
    handicap: f64,
    scorer: Scorer,
    /// Measured on the first candidates, so that later ones are scored alike.
    field: Option<Field>,
}

impl<'a, C: Corpus, A: Actor> Ranking<'a, C, A> {
    pub async fn of(call: &mut Call<A>, tx: &'a Tx<A>, search: &Search<'_, C>) -> Outcome<Self> {
        let mut query = Query::start(call, search.query, search.mode);
        Self::of_started(call, tx, &mut query, search).await
    }

    /// For a caller that holds one query against both notes and sections.
    pub async fn of_started(
        call: &mut Call<A>,
        tx: &'a Tx<A>,
        query: &mut Query,
        search: &Search<'_, C>,
    ) -> Outcome<Self> {
        let Search { filter, favoured_project, shown, limit, .. } = *search;
        let (mode, period, needed) = (query.mode, query.period(), shown.len() + limit);
        let depth = DEPTH.max(needed);
        let dated = period.and_then(|it| filter.during(it)).filter(|_| mode == Mode::Hybrid);
        let words = |reading: &Reading| match dated {
            Some(_) => period::without_relative_words(&reading.text),
            None => reading.text.clone(),
        };
        let texts: Vec<_> = query.readings.iter().map(words).collect();
        let weighed = texts.iter().map(|text| Keywords::weigh(tx, filter.index(), text));
        let (keywords, nearest) =
            tokio::try_join!(try_join_all(weighed), Nearest::plan(tx, filter, needed..=depth))?;
        let mut pool = Vec::new();
        for keywords in keywords.iter().filter(|_| mode != Mode::Vector) {
            pool.extend(keywords.nominate(tx, filter, depth).await?);
        }

        let handicaps: Vec<_> = query.readings.iter().map(|reading| reading.handicap).collect();
        let is_prompt = query.is_prompt;
        let vectors = query.vectors(call, tx).await?;
        let weigh = |(place, keywords): (usize, Keywords)| WeighedReading {
            vector: vectors.map(|vectors| vectors.passages[place].vector.clone()),
            handicap: handicaps[place],
            scorer: Scorer {
                calibration: vectors.map(|vectors| vectors.calibration),
                favoured_project: favoured_project.map(agent_memory_api::project::key),
                period,
                query_words: keywords.words,
                texts: nearest.texts,
            },
            field: None,
            keywords: if is_prompt { keywords.of_a_task() } else { keywords },
        };
        let readings: Vec<_> = keywords.into_iter().enumerate().map(weigh).collect();
        let is_short = pool.len() < depth * readings.len();
        for WeighedReading { keywords, vector, .. } in &readings {
            match vector {
                Some(vector) => pool.extend(nearest.find(tx, vector).await?),
                None if is_short => pool.extend(keywords.nominate_fully(tx, filter, depth).await?),
                None => {}
            }
        }
        let mut ranking = Self { entries: Vec::new(), readings, mode, tx };
        ranking.add(pool).await?;
        if let Some(dated) = dated {
            ranking.add_best_of(&dated, limit).await?;
        }
        Ok(ranking)
    }

    /// The keywords of the whole query.
    pub fn keywords(&self) -> &Keywords {
        &self.readings[0].keywords
    }

    /// Scores the candidates that the ranking does not have yet.
    pub async fn add(&mut self, mut pool: Vec<C::Entry>) -> Outcome<()> {
        let mut seen: HashSet<_> =
            self.entries.iter().map(|it| it.candidate.id().clone()).collect();
        pool.retain(|candidate| seen.insert(candidate.id().clone()));
        if pool.is_empty() {
            return Ok(());
        }
        let mut best: Vec<Ranked<C::Entry>> = Vec::new();
        for reading in &mut self.readings {
            let (matches, closest) = reading.evidence(self.tx, &pool).await?;
            let scored = reading.score(&pool, matches, closest, self.mode);
            best = match best.is_empty() {
                true => scored,
                false => best.into_iter().zip(scored).map(|(a, b)| a.or_better(b)).collect(),
            };
        }
        self.entries.extend(best);
        Ok(())
    }

    /// Adds the best that pass a narrower filter, which the best of all might have crowded out.
    async fn add_best_of(&mut self, filter: &C, count: usize) -> Outcome<()> {
        let WeighedReading { keywords, vector, .. } = &self.readings[0];
        let mut pool = keywords.nominate(self.tx, filter, count).await?;
        if let Some(vector) = vector {
            let nearest = Nearest::plan(self.tx, filter, count..=count).await?;
            pool.extend(nearest.find(self.tx, vector).await?);
        }
        self.add(pool).await
    }
}

impl WeighedReading {
    async fn evidence(
        &self,
        tx: &Tx<impl Actor>,
        pool: &[impl Entry],
    ) -> Outcome<(Vec<Match>, Vec<Option<Closest>>)> {
        tokio::try_join!(self.keywords.score(tx, pool), async {
            let Some(vector) = &self.vector else { return Ok(vec![None; pool.len()]) };
            tx.closest_passages(self.keywords.index, pool, vector).await
        })
    }

    fn score<E: Entry>(
        &mut self,
        pool: &[E],
        matches: Vec<Match>,
        closest: Vec<Option<Closest>>,
        mode: Mode,
    ) -> Vec<Ranked<E>> {
        let field = *self.field.get_or_insert_with(|| Field::of(&matches, &closest));
        let score = |((entry, found), closest): ((&E, Match), _)| {
            let mut ranked = self.scorer.score(entry.clone(), found, closest, field);
            let Parts { meaning, keywords, .. } = ranked.parts;
            match (mode, &self.vector) {
                (Mode::Hybrid, _) => {}
                (_, Some(_)) => ranked.parts = Parts { meaning, ..Parts::default() },
                (_, None) => ranked.parts = Parts { keywords, ..Parts::default() },
            }
            ranked.parts.meaning -= self.handicap;
            ranked
        };
        pool.iter().zip(matches).zip(closest).map(score).collect()
    }
}
