//! The notes that speak of the same thing as a new one, and that it may therefore replace.

use agent_memory_models::protocol::Calibration;

use super::load;
use super::nearest::Nearest;
use crate::domain::failure::Outcome;
use crate::domain::likeness::Likeness;
use crate::domain::note::{Note, Visibility};
use crate::store::filter::Filter;
use crate::store::{Actor, Tx};

const MAX_SIMILAR: usize = 5;
/// The note itself and some captured turns may be among the nearest.
const CANDIDATES: usize = MAX_SIMILAR + 3;

/// A search among the active notes of one project that a note's readers can see.
pub struct Similar(Nearest<Filter>);

impl Similar {
    pub async fn plan(tx: &Tx<impl Actor>, note: &Note) -> Outcome<Self> {
        Nearest::plan(tx, &Self::filter_for(note), CANDIDATES..=CANDIDATES).await.map(Self)
    }

    /// Whether this search was planned for a note like this one.
    pub fn suits(&self, note: &Note) -> bool {
        let (own, wanted) = (self.0.filter(), Self::filter_for(note));
        (&own.project, &own.reader) == (&wanted.project, &wanted.reader)
    }

    fn filter_for(note: &Note) -> Filter {
        let (project, reader) = (Some(note.project.clone()), note.private_to().map(String::from));
        let visibility = reader.is_none().then_some(Visibility::Team);
        Filter { project, reader, visibility, ..Filter::active() }
    }

    /// Records the note's twins, and gives the similar notes, the closest first. `vector` is that of
    /// its first passage. A captured turn is like no other note, since nobody vouches for it.
    pub async fn pair(
        &self,
        tx: &Tx<impl Actor>,
        note: &Note,
        vector: &[f32],
        model: Calibration,
    ) -> Outcome<Vec<Note>> {
        if note.is_captured() {
            return Ok(Vec::new());
        }
        let mut pool = self.0.find(tx, vector).await?;
        pool.retain(|candidate| candidate.id != note.id);
        let passages = tx.closest_passages::<Filter>(&pool, vector).await?;
        let cosines = passages.into_iter().map(|passage| passage.map_or(0.0, |it| it.cosine));
        let mut close: Vec<_> = cosines.zip(&pool).collect();
        close.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (cosines, candidates): (Vec<_>, Vec<_>) = close.into_iter().unzip();
        let likenesses = Likeness::of_each(note.content.as_str(), &cosines, model);
        let at_least = |least| &candidates[..likenesses.partition_point(|it| *it >= least)];

        let mut similar = load(tx, at_least(Likeness::Similar).iter().copied()).await?;
        similar.retain(|other| !other.is_captured());
        similar.truncate(MAX_SIMILAR);
        let is_twin = |other: &&Note| at_least(Likeness::Twin).iter().any(|it| it.id == other.id);
        tx.add_twins(note, &Vec::from_iter(similar.iter().filter(is_twin))).await?;
        Ok(similar)
    }
}
