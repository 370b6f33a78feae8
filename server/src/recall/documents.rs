//! Finding sections of the documentation.

use std::collections::HashMap;
use std::ops::Range;

use super::fusion::{self, Ranked};
use super::ranking::Ranking;
use super::{Mode, Search, excerpt};
use crate::call::Call;
use crate::document::Section;
use crate::failure::Outcome;
use crate::store::Tx;
use crate::store::corpus::Entry;
use crate::store::sections::{SectionEntry, SectionFilter};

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
    if let Ok(path) = std::env::var("DUMP") {
        use std::io::Write;
        let rows: Vec<_> = entries.iter().map(|it| serde_json::json!({"parts": it.parts, "path": it.candidate.document.1, "links": it.candidate.links, "bytes": it.candidate.bytes(), "weak": it.is_weak})).collect();
        writeln!(
            std::fs::OpenOptions::new().append(true).create(true).open(path).unwrap(),
            "{}",
            serde_json::json!({"q": search.query, "rows": rows})
        )
        .unwrap();
    }
    if search.mode == Mode::Hybrid {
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

/// What a section loses for each better one of its document.
const CROWDING: f64 = 0.1;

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
