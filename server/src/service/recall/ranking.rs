//! One query against notes or sections. Keywords and vectors each nominate candidates; every
//! candidate then gets both scores, and [`fusion`](crate::domain::fusion) adds them up.

use std::collections::HashSet;

use agent_memory_models::protocol::Purpose;
use jiff::Timestamp;

use super::keywords::Keywords;
use super::nearest::Nearest;
use super::{Mode, Search};
use crate::domain::failure::{Notice, Outcome};
use crate::domain::fusion::{Parts, Ranked, Scorer};
use crate::domain::period::Period;
use crate::service::call::Call;
use crate::service::embedding::{self, InFlight};
use crate::store::corpus::{Corpus, Entry};
use crate::store::{Actor, Tx};

/// How many candidates each method nominates, at least.
const DEPTH: usize = 30;

pub struct Ranking<'a, C: Corpus, A> {
    /// In no order.
    pub entries: Vec<Ranked<C::Entry>>,
    pub keywords: Keywords,
    scorer: Scorer,
    tx: &'a Tx<A>,
    vector: Option<Vec<f32>>,
}

impl<'a, C: Corpus, A: Actor> Ranking<'a, C, A> {
    pub async fn of(call: &mut Call<A>, tx: &'a Tx<A>, search: &Search<'a, C>) -> Outcome<Self> {
        let Search { query, mode, filter, favoured_project, shown, limit } = *search;
        let depth = DEPTH.max(shown.len() + limit);
        let request = (mode != Mode::Keyword)
            .then(|| InFlight::start(&call.backend.models, Purpose::Query, query));
        let (keywords, nearest) = tokio::try_join!(
            Keywords::weigh(tx, C::INDEX, query),
            Nearest::plan(tx, filter, shown.len() + limit..=depth)
        )?;
        let mut pool = match mode {
            Mode::Vector => Vec::new(),
            Mode::Hybrid | Mode::Keyword => keywords.nominate(tx, filter, depth).await?,
        };
        let embedded = match request {
            Some(request) => Some(tx.idle_during(request.finish()).await?),
            None => None,
        };
        let mut warn = |reason: &embedding::NoVectors| {
            call.warnings.add(
                reason.notice_or(Notice::KeywordOnly),
                format!("searched by keyword only: {reason}"),
            );
        };
        let vectors =
            embedded.and_then(|embedded| embedded.check(&tx.model).inspect_err(&mut warn).ok());
        let calibration = vectors.as_ref().map(|vectors| vectors.calibration);
        let vector = vectors.map(|mut vectors| vectors.passages.swap_remove(0).vector);
        match &vector {
            Some(vector) => pool.extend(nearest.find(tx, vector).await?),
            None if pool.len() < depth => pool = keywords.nominate_fully(tx, filter, depth).await?,
            None => {}
        }

        let period = Period::named_in(query, Timestamp::now());
        let favoured_project = favoured_project.map(agent_memory_api::project::key);
        let scorer = Scorer { calibration, favoured_project, period };
        let mut ranking = Self { entries: Vec::new(), keywords, scorer, tx, vector };
        ranking.add(pool).await?;
        if mode != Mode::Hybrid {
            ranking.keep_one_signal();
        }
        Ok(ranking)
    }

    /// Scores the candidates that the ranking does not have yet.
    pub async fn add(&mut self, mut pool: Vec<C::Entry>) -> Outcome<()> {
        let Self { entries, keywords, scorer, tx, vector } = self;
        let mut seen: HashSet<_> = entries.iter().map(|it| it.candidate.id().clone()).collect();
        pool.retain(|candidate| seen.insert(candidate.id().clone()));
        if pool.is_empty() {
            return Ok(());
        }
        let (matches, closest) = tokio::try_join!(keywords.score::<C>(tx, &pool), async {
            let Some(vector) = vector else { return Ok(vec![None; pool.len()]) };
            tx.closest_passages::<C>(&pool, vector).await
        })?;
        let evidence = pool.into_iter().zip(matches).zip(closest);
        entries
            .extend(evidence.map(|((entry, found), closest)| scorer.score(entry, found, closest)));
        Ok(())
    }

    fn keep_one_signal(&mut self) {
        for Ranked { parts, .. } in &mut self.entries {
            let (meaning, keywords) =
                if self.vector.is_some() { (parts.meaning, 0.0) } else { (0.0, parts.keywords) };
            *parts = Parts { meaning, keywords, ..Parts::default() };
        }
    }
}
