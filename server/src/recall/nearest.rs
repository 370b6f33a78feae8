//! The notes whose passages are nearest to a vector: exactly among few, by the index among many.

use std::collections::HashSet;

use crate::failure::Outcome;
use crate::store::Tx;
use crate::store::filter::Filter;
use crate::store::search::Candidate;

/// Up to this many notes, comparing with each is about as fast as the index, and exact.
const EXACT_UP_TO: usize = 1500;

/// A way to search, chosen while the vector is still being made.
pub struct Nearest<'a> {
    filter: &'a Filter,
    is_exact: bool,
}

impl<'a> Nearest<'a> {
    pub async fn plan(tx: &Tx, filter: &'a Filter) -> Outcome<Self> {
        Ok(Self { filter, is_exact: tx.count_up_to(filter, EXACT_UP_TO + 1).await? <= EXACT_UP_TO })
    }

    pub async fn find(&self, tx: &Tx, vector: &[f32], count: usize) -> Outcome<Vec<Candidate>> {
        let mut passages = count;
        while !self.is_exact {
            let mut found = tx.by_vector_index(vector, self.filter, passages).await?;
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
        tx.by_vector_exactly(vector, self.filter, count).await
    }
}
