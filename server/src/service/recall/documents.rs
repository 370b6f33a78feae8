//! Finding sections of the documentation.

use std::collections::HashMap;
use std::ops::Range;

use super::ranking::Ranking;
use super::{Mode, Search, excerpt};
use crate::domain::document::Section;
use crate::domain::failure::Outcome;
use crate::domain::fusion::{self, Ranked};
use crate::domain::link::Link;
use crate::service::call::Call;
use crate::store::corpus::Entry;
use crate::store::sections::{SectionEntry, SectionFilter};
use crate::store::{Actor, Tx};

/// The share of a hit's lead that goes to the documents that it links to.
const LINKED: f64 = 0.15;
/// What a section loses for each better one of its document.
const CROWDING: f64 = 0.1;

pub struct Hit {
    pub section: Section,
    pub rank: Ranked<SectionEntry>,
    /// The bytes of the section that matched.
    excerpt: Range<usize>,
}

impl Hit {
    pub fn text(&self) -> &str {
        self.section.part.content[self.excerpt.clone()].trim_end()
    }

    /// The first and the last of the excerpt.
    pub fn lines(&self) -> (i32, i32) {
        self.section.part.lines_of(self.excerpt.clone())
    }
}

pub async fn search<A: Actor>(
    call: &mut Call<A>,
    tx: &Tx<A>,
    search: Search<'_, SectionFilter>,
) -> Outcome<Vec<Hit>> {
    let ranking = Ranking::of(call, tx, &search).await?;
    best_hits(tx, ranking, &search).await
}

pub(super) async fn best_hits<A: Actor>(
    tx: &Tx<A>,
    mut ranking: Ranking<'_, SectionFilter, A>,
    search: &Search<'_, SectionFilter>,
) -> Outcome<Vec<Hit>> {
    let mut entries = std::mem::take(&mut ranking.entries);
    fusion::order(&mut entries);
    if search.mode == Mode::Hybrid {
        boost_linked(tx, &mut entries).await?;
        make_room(&mut entries);
    }
    entries.truncate(search.limit);

    let ids: Vec<_> = entries.iter().map(|ranked| ranked.candidate.id().as_str()).collect();
    let sections = tx.sections(&ids).await?.into_iter();
    let mut sections: HashMap<_, _> = sections.map(|it| (it.id.clone(), it)).collect();
    let hit = |rank: Ranked<SectionEntry>| {
        // A sync may have replaced it a moment ago.
        let section = sections.remove(rank.candidate.id())?;
        let content = &section.part.content;
        let excerpt =
            excerpt::range(content, excerpt::best_start(content, ranking.keywords(), &rank));
        Some(Hit { section, rank, excerpt })
    };
    Ok(entries.into_iter().filter_map(hit).collect())
}

/// Raises the score of the pages that the best hits link to, since such a page often has what the
/// hits only mention.
async fn boost_linked(tx: &Tx<impl Actor>, entries: &mut [Ranked<SectionEntry>]) -> Outcome<()> {
    let leads: HashMap<_, _> = fusion::leaders(entries).map(|(it, lead)| (it.id(), lead)).collect();
    let mut boosts = HashMap::new();
    for (origin, link) in tx.links_of_sections(&Vec::from_iter(leads.keys().copied())).await? {
        if let Link::LinksTo(document) = link {
            let boost: &mut f64 = boosts.entry(document).or_default();
            *boost = boost.max(LINKED * leads[&origin]);
        }
    }
    for Ranked { candidate, parts, .. } in entries.iter_mut() {
        parts.context = boosts.get(&candidate.document).copied().unwrap_or_default();
    }
    fusion::order(entries);
    Ok(())
}

/// Keeps one long document from taking every place.
fn make_room(entries: &mut [Ranked<SectionEntry>]) {
    let mut better: HashMap<_, f64> = HashMap::new();
    for Ranked { candidate, parts, .. } in entries.iter_mut() {
        let count = better.entry(candidate.document.clone()).or_default();
        parts.context -= CROWDING * *count;
        *count += 1.0;
    }
    fusion::order(entries);
}
