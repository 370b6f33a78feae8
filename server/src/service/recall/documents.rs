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
/// The share of a class's lead that goes to the classes that it extends.
const INHERITED: f64 = 0.3;
/// How many definitions of one base class are considered.
const MAX_NAMESAKES: usize = 50;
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
    fusion::order(&mut ranking.entries);
    if search.mode == Mode::Hybrid {
        boost_linked(tx, &mut ranking, search.filter).await?;
        make_room(&mut ranking.entries);
    }
    let mut entries = std::mem::take(&mut ranking.entries);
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
/// hits only mention. A base class gains likewise from the classes that extend it.
async fn boost_linked<A: Actor>(
    tx: &Tx<A>,
    ranking: &mut Ranking<'_, SectionFilter, A>,
    filter: &SectionFilter,
) -> Outcome<()> {
    let leaders = fusion::leaders(&ranking.entries);
    let leaders: HashMap<_, _> =
        leaders.map(|(it, lead)| (it.id().clone(), (it.clone(), lead))).collect();
    let (mut of_documents, mut of_bases) = (HashMap::new(), HashMap::new());
    for (origin, link) in tx.links_of_sections(&Vec::from_iter(leaders.keys())).await? {
        let (entry, lead) = &leaders[&origin];
        let (boost, share): (&mut f64, _) = match link {
            Link::LinksTo(document) => (of_documents.entry(document).or_default(), LINKED),
            Link::Inherits { base, .. } => {
                (of_bases.entry((base, entry.document().source)).or_default(), INHERITED)
            }
            _ => continue,
        };
        *boost = boost.max(share * lead);
    }
    let mut of_sections = HashMap::new();
    for ((base, source), boost) in of_bases {
        let links = tx.links_to(&base, MAX_NAMESAKES).await?;
        let homes = links.iter().filter(|(_, link)| matches!(link, Link::Defines(_)));
        let ids: Vec<_> = homes.map(|(origin, _)| origin.as_str()).collect();
        let mut homes = tx.entries_among(&ids, filter).await?;
        homes.retain(|home| home.document().source == source);
        of_sections.extend(homes.iter().map(|home| (home.id().clone(), boost)));
        ranking.add(homes).await?;
    }
    for Ranked { candidate, parts, .. } in &mut ranking.entries {
        let boosts = [of_documents.get(&candidate.document()), of_sections.get(candidate.id())];
        parts.context = boosts.into_iter().flatten().sum();
    }
    fusion::order(&mut ranking.entries);
    Ok(())
}

/// Keeps one long document from taking every place.
fn make_room(entries: &mut [Ranked<SectionEntry>]) {
    let mut better: HashMap<_, f64> = HashMap::new();
    for Ranked { candidate, parts, .. } in entries.iter_mut() {
        let count = better.entry(candidate.document()).or_default();
        parts.context -= CROWDING * *count;
        *count += 1.0;
    }
    fusion::order(entries);
}
