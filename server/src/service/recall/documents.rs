//! Finding sections of the documentation.

use std::collections::HashMap;
use std::ops::Range;

use super::fusion::{self, Ranked};
use super::ranking::Ranking;
use super::{Mode, Search, excerpt};
use crate::domain::document::Section;
use crate::domain::failure::Outcome;
use crate::service::call::Call;
use crate::store::Tx;
use crate::store::corpus::Entry;
use crate::store::sections::{SectionEntry, SectionFilter};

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

pub async fn search(
    call: &mut Call,
    tx: &Tx,
    search: Search<'_, SectionFilter>,
) -> Outcome<Vec<Hit>> {
    let Ranking { mut entries, keywords, .. } = Ranking::of(call, tx, &search).await?;
    fusion::order(&mut entries);
    if search.mode == Mode::Hybrid {
        lend_along_links(&mut entries);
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
        let excerpt = excerpt::range(content, excerpt::best_start(content, &keywords, &rank));
        Some(Hit { section, rank, excerpt })
    };
    Ok(entries.into_iter().filter_map(hit).collect())
}

/// The page that the best hits point to is often the one that they only mention.
fn lend_along_links(entries: &mut [Ranked<SectionEntry>]) {
    let lenders = fusion::leaders(entries).map(|(entry, lead)| (entry.clone(), lead));
    let lenders: Vec<_> = lenders.collect();
    for Ranked { candidate: SectionEntry { document: (source, path), .. }, parts, .. } in
        entries.iter_mut()
    {
        let linking =
            lenders.iter().filter(|(it, _)| it.document.0 == *source && it.links.contains(path));
        parts.context = LINKED * linking.map(|(_, lead)| *lead).fold(0.0, f64::max);
    }
    fusion::order(entries);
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
