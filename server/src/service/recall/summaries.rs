//! Finding summaries. One is as good as the best of its notes, and its own words add to that, so
//! it needs no vectors of its own.

use super::keywords::Keywords;
use super::{Hit, Mode, Search, search};
use crate::domain::failure::Outcome;
use crate::domain::note::Status;
use crate::domain::summary::Summary;
use crate::service::call::Call;
use crate::store::MemberTx;
use crate::store::corpus::Index;
use crate::store::filter::Filter;
use crate::store::filter::SummaryFilter;

const NOTES_PER_ROUND: usize = 40;
/// What having all of the query is worth, in a note's keyword score.
const WORDS: f64 = 0.5;
/// A summary with this share of the query is not weak, whatever its notes say.
const TELLING_SHARE: f64 = 0.6;

pub struct Found {
    pub summary: Summary,
    pub score: f64,
    pub is_weak: bool,
}

pub async fn find(
    call: &mut Call,
    tx: &MemberTx,
    query: &str,
    filter: &SummaryFilter,
    limit: usize,
) -> Outcome<Vec<Found>> {
    let (mut found, mut rest) = (Vec::<Found>::new(), filter.clone());
    // A long session can take every place in a round.
    while found.len() < limit {
        let summarised = Some(rest.clone());
        let filter = &Filter { status: Some(Status::Active), summarised, ..Filter::default() };
        let (mode, limit, before) = (Mode::Hybrid, NOTES_PER_ROUND, found.len());
        let request = Search { query, mode, filter, favoured_project: None, shown: &[], limit };
        for Hit { note, rank, .. } in search(call, tx, request).await? {
            match found.iter_mut().find(|known| known.summary.notes.contains(&note.id)) {
                Some(known) => known.is_weak &= rank.is_weak(),
                None => found.extend(tx.summary_of(&note).await?.map(|summary| {
                    rest.except.push(summary.id.clone());
                    Found { summary, score: rank.score(), is_weak: rank.is_weak() }
                })),
            }
        }
        if found.len() == before {
            break;
        }
    }

    let keywords = Keywords::weigh(tx, Index::Notes, query).await?;
    let score = found.iter().map(|it| it.score).fold(0.0, f64::min);
    let by_words = tx.summaries_with(keywords.weights(), &rest, limit).await?;
    found.extend(by_words.into_iter().map(|summary| Found { summary, score, is_weak: true }));
    for Found { summary: Summary { prose, .. }, score, is_weak } in &mut found {
        let share = keywords.share_in(&format!("{}\n{}", prose.title, prose.text));
        *is_weak &= share < TELLING_SHARE;
        *score = WORDS * share + if share < TELLING_SHARE { *score } else { score.max(0.0) };
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(limit);
    Ok(found)
}
