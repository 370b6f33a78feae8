//! The notes whose passages are nearest to a vector: exactly among few, by the index among many.

use std::collections::HashSet;

use crate::failure::Outcome;
use crate::store::Tx;
use crate::store::filter::Filter;
use crate::store::search::Candidate;

/// The index gives a passage for about the price of comparing with this many notes.
const INDEX_PRICE: f64 = 4.0;
/// It gives no fewer than this at a time: `hnsw.ef_search`.
const INDEX_BATCH: f64 = 100.0;

/// A way to search, chosen while the vector is still being made.
pub struct Nearest {
    filter: Filter,
    count: usize,
    is_exact: bool,
}

impl Nearest {
    /// If a share of all notes passes the filter, the index has to give `count / share` of them.
    pub async fn plan(tx: &Tx, filter: &Filter, count: usize) -> Outcome<Self> {
        let all = tx.sample_postings(&[""]).await?[0].notes;
        let break_even =
            (INDEX_PRICE * count as f64 * all).sqrt().max(INDEX_PRICE * INDEX_BATCH) as usize;
        Ok(Self {
            filter: filter.clone(),
            count,
            is_exact: tx.count_up_to(filter, break_even + 1).await? <= break_even,
        })
    }

    pub async fn find(&self, tx: &Tx, vector: &[f32]) -> Outcome<Vec<Candidate>> {
        let (count, mut passages) = (self.count, self.count);
        while !self.is_exact {
            let mut found = tx.by_vector_index(vector, &self.filter, passages).await?;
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
        tx.by_vector_exactly(vector, &self.filter, count).await
    }
}
