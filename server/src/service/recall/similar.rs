//! The notes that speak of the same thing as a new one, and that it may therefore replace.

use agent_memory_models::protocol::Calibration;

use super::keywords::Keywords;
use super::load;
use super::nearest::Nearest;
use crate::domain::failure::Outcome;
use crate::domain::likeness::{Likeness, Neighbourhood};
use crate::domain::note::{Note, Visibility};
use crate::domain::reversal;
use crate::domain::text::{language, passages};
use crate::store::corpus::Index;
use crate::store::filter::Filter;
use crate::store::{Actor, Tx};

const MAX_SIMILAR: usize = 5;
/// The note itself is among the nearest, and shared terms may lift one from further down.
const CANDIDATES: usize = 12;
/// A note that is far in meaning never has more of the terms than this, so they are not looked up.
const MOST_SHARE: f64 = 0.5;
/// Where the model does not read a note's language, a similar one has this share of its terms.
const LEAST_SHARE_IN_ANOTHER_LANGUAGE: f64 = 0.2;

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
        let reader = note.private_to().map(String::from);
        let visibility = reader.is_none().then_some(Visibility::Team);
        Filter { reader, visibility, ..Filter::chosen_in(&note.project) }
    }

    /// Gives the similar notes, the closest first, and records which reverse which. `vector` is that
    /// of the note's first passage. An entry of the archive and a handoff are like no other.
    pub async fn pair(
        &self,
        tx: &Tx<impl Actor>,
        note: &Note,
        vector: &[f32],
        model: Calibration,
    ) -> Outcome<Vec<Note>> {
        if note.attributes.archived || note.attributes.handoff {
            return Ok(Vec::new());
        }
        let mut pool = self.0.find(tx, vector).await?;
        pool.retain(|candidate| candidate.id != note.id);
        let passages = tx.closest_passages(Index::Notes, &pool, vector).await?;
        let cosines = passages.into_iter().map(|passage| passage.map_or(0.0, |it| it.cosine));
        let mut close: Vec<_> = cosines.zip(&pool).collect();
        close.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (cosines, candidates): (Vec<_>, Vec<_>) = close.into_iter().unzip();
        let text = note.content.as_str();
        let neighbourhood = Neighbourhood::of(text, &cosines, model);
        if cosines.first().is_none_or(|nearest| neighbourhood.margin(*nearest, MOST_SHARE) < 0.0) {
            return Ok(Vec::new());
        }

        let is_foreign = language::is_foreign(text);
        let opening = passages::shorten(text, passages::PASSAGE_BYTES);
        let opening =
            if is_foreign { language::without_foreign_stop_words(&opening) } else { opening };
        let words = format!("{opening}\n{}", note.attributes.triggers.when.join("\n"));
        let candidates = Vec::from_iter(candidates.into_iter().cloned());
        let keywords = Keywords::weigh(tx, Index::Notes, &words).await?;
        let matches = keywords.score(tx, &candidates).await?;
        let least_share =
            if is_foreign && model.is_english_only { LEAST_SHARE_IN_ANOTHER_LANGUAGE } else { 0.0 };
        let mut alike = Vec::new();
        for ((candidate, cosine), found) in candidates.iter().zip(cosines).zip(matches) {
            let likeness = neighbourhood.judge(cosine, found.share);
            if likeness > Likeness::Unlike && found.share >= least_share {
                alike.push((neighbourhood.margin(cosine, found.share), likeness, candidate));
            }
        }
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        alike.truncate(MAX_SIMILAR);

        let mut similar = load(tx, alike.iter().map(|(.., candidate)| *candidate)).await?;
        similar.retain(|other| !other.attributes.handoff);
        let (time, mut reversals) = (|note: &Note| (note.occurred_at, note.created_at), Vec::new());
        for other in &similar {
            let (earlier, later) =
                if time(other) < time(note) { (other, note) } else { (note, other) };
            let mut same_subject = alike.iter().filter(|it| it.1 == Likeness::SameSubject);
            if same_subject.any(|it| it.2.id == other.id)
                && reversal::is_reversed_by(earlier, later)
            {
                reversals.push((&earlier.id, &later.id));
            }
        }
        tx.add_reversals(&reversals).await?;
        Ok(similar)
    }
}
