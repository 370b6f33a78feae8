//! The notes that a new one may replace.

use super::load;
use super::nearest::Nearest;
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, Status, Visibility};
use crate::service::embedding::Vectors;
use crate::store::MemberTx;
use crate::store::filter::Filter;

const MAX_SIMILAR: usize = 3;

/// A search for the active team notes of the same project that seem to speak of the same thing.
pub struct Similar(Nearest<Filter>);

impl Similar {
    pub async fn plan(tx: &MemberTx, note: &Note) -> Outcome<Self> {
        let project = Some(note.project.clone());
        let (status, visibility) = (Some(Status::Active), Some(Visibility::Team));
        let filter = Filter { project, status, visibility, ..Filter::default() };
        Nearest::plan(tx, &filter, MAX_SIMILAR + 1..=MAX_SIMILAR + 1).await.map(Self)
    }

    pub async fn find(&self, tx: &MemberTx, note: &Note, vectors: &Vectors) -> Outcome<Vec<Note>> {
        let vector = &vectors.passages[0].vector;
        let mut pool = self.0.find(tx, vector).await?;
        pool.retain(|candidate| candidate.id != note.id);
        let cosines = tx
            .closest_passages::<Filter>(&pool, vector)
            .await?
            .into_iter()
            .map(|passage| passage.map_or(0.0, |p| p.cosine));
        let mut close: Vec<_> = cosines
            .zip(&pool)
            .filter(|(cosine, _)| *cosine >= vectors.calibration.similar_from)
            .collect();
        close.sort_by(|a, b| b.0.total_cmp(&a.0));
        load(tx, close.into_iter().take(MAX_SIMILAR).map(|(_, candidate)| candidate)).await
    }
}
