//! The notes whose passages are nearest to a vector: exactly among few, by the index among many.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::domain::failure::Outcome;
use crate::store::corpus::{Corpus, Entry, Extent};
use crate::store::{Actor, Tx};

/// The index gives a passage for about the price of comparing with this many notes.
const INDEX_PRICE: f64 = 8.0;
/// Its first passages cost about as much as this many notes, however few are needed.
const INDEX_ENTRY: f64 = 500.0;
/// How many passages come with that.
const INDEX_BATCH: f64 = 120.0;

/// A way to search, chosen while the vector is still being made.
pub struct Nearest<C> {
    /// About how many texts pass the filter.
    pub texts: f64,
    filter: C,
    count: usize,
    is_exact: bool,
    /// `hnsw.ef_search`. A larger graph needs a wider search for the same recall.
    breadth: u32,
}

impl<C: Corpus> Nearest<C> {
    /// `count` is the minimum and maximum number of results. If a share of all notes passes the
    /// filter, each one costs `1 / share` passages from the index.
    pub async fn plan(
        tx: &Tx<impl Actor>,
        filter: &C,
        count: RangeInclusive<usize>,
    ) -> Outcome<Self> {
        let Extent { all, share } = tx.extent(filter).await?;
        let (minimum, maximum) = count.into_inner();
        // A filtered walk is only roughly in order, so it goes a little past the minimum.
        let from_the_index =
            ((share * INDEX_BATCH) as usize).max(minimum + minimum / 3).min(maximum);
        let is_exact = share * all <= INDEX_ENTRY.max(INDEX_PRICE * from_the_index as f64 / share);
        let breadth = (12.0 * all.powf(0.25)).clamp(40.0, 400.0) as u32;
        Ok(Self {
            texts: share * all,
            breadth,
            filter: filter.clone(),
            count: if is_exact { maximum } else { from_the_index },
            is_exact,
        })
    }

    pub fn filter(&self) -> &C {
        &self.filter
    }

    pub async fn find(&self, tx: &Tx<impl Actor>, vector: &[f32]) -> Outcome<Vec<C::Entry>> {
        let mut next = (!self.is_exact).then_some(self.count);
        while let Some(passages) = next {
            let mut found =
                tx.by_vector_index(vector, &self.filter, passages, self.breadth).await?;
            let gave_up = found.len() < passages;
            let mut seen = HashSet::new();
            found.retain(|candidate| seen.insert(candidate.id().clone()));
            if found.len() >= self.count {
                return Ok(found);
            }
            // Or else long notes took several places each.
            next = (!gave_up).then_some(passages * 4);
        }
        tx.by_vector_exactly(vector, &self.filter, self.count).await
    }
}
