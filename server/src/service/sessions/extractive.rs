//! A summary made of the notes' own sentences, for when there is no chat model.

use std::collections::{BTreeSet, HashMap};

use crate::domain::note::Note;
use crate::domain::summary::{Category, SummaryText};
use crate::domain::text::passages::{opening, shorten};
use crate::domain::text::terms::Terms;

pub const TITLE_BYTES: usize = 100;
const LINE_BYTES: usize = 300;
const LINES: usize = 8;

/// The words that suggest each category.
const CATEGORY_WORDS: [(Category, &str); 7] = [
    (Category::Bugfix, "bug fix crash error fail broke regression cause leak hang"),
    (Category::Feature, "feature add implement support introduce new"),
    (Category::Refactoring, "refactor rename split extract simplify move cleanup"),
    (Category::Decision, "decide decision chose choose agree convention prefer instead"),
    (Category::Operations, "deploy release backup migrate server production staging pipeline"),
    (Category::Documentation, "document docs readme guide manual"),
    (Category::Analysis, "investigate measure profile benchmark compare analyse analyze found"),
];

/// Picks the notes whose openings cover the most of the session's words, and lists them in order.
pub fn summarise(notes: &[Note]) -> SummaryText {
    let lines: Vec<_> =
        notes.iter().map(|note| opening(note.content.as_str(), LINE_BYTES)).collect();
    let terms: Vec<_> = lines.iter().map(|line| Terms::of(line).frequencies).collect();
    let mut weights: HashMap<&str, f64> = HashMap::new();
    for term in terms.iter().flat_map(|terms| terms.keys()) {
        *weights.entry(term).or_default() += 1.0;
    }
    let category = category(&weights);

    let (mut chosen, mut best) = (BTreeSet::new(), None);
    while chosen.len() < LINES.min(lines.len()) {
        let coverage = |&place: &usize| {
            let weight: f64 = terms[place].keys().map(|term| weights[term.as_str()]).sum();
            weight / (terms[place].len() as f64 + 1.0).sqrt()
        };
        let left = (0..lines.len()).rev().filter(|place| !chosen.contains(place));
        let place = left.max_by(|a, b| coverage(a).total_cmp(&coverage(b))).expect("one is left");
        // A term that a chosen line has counts for less, so that the next line adds something.
        terms[place].keys().for_each(|term| *weights.entry(term).or_default() /= 4.0);
        chosen.insert(place);
        best.get_or_insert(place);
    }
    let mut text: Vec<_> = chosen.iter().map(|&place| format!("- {}", lines[place])).collect();
    text.extend((lines.len() > LINES).then(|| format!("({} more notes)", lines.len() - LINES)));
    let title = best.map(|place| shorten(&lines[place], TITLE_BYTES)).unwrap_or_default();
    SummaryText { title, text: text.join("\n"), category }
}

fn category(counts: &HashMap<&str, f64>) -> Category {
    let mentions = |words| -> f64 {
        Terms::of(words).frequencies.keys().filter_map(|term| counts.get(term.as_str())).sum()
    };
    let scored = CATEGORY_WORDS.map(|(category, words)| (category, mentions(words)));
    let better =
        |best: (Category, f64), next: (Category, f64)| if next.1 > best.1 { next } else { best };
    scored.into_iter().fold((Category::Other, 0.0), better).0
}
