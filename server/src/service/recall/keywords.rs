//! BM25 over the postings table.

use std::collections::HashSet;

use crate::domain::failure::Outcome;
use crate::domain::fusion::Match;
use crate::domain::text::terms::{Terms, is_distinctive};
use crate::store::corpus::{Corpus, Entry, Index};
use crate::store::search::{Sample, Weighted};
use crate::store::{Actor, Tx};

const K1: f64 = 1.2;
const B: f64 = 0.6;
/// Postings read to nominate candidates. Commoner terms only score those that rarer ones found.
const NOMINATION_BUDGET: f64 = 4000.0;
/// Sections are long, so each term is in more of them.
const NOMINATION_BUDGET_OF_SECTIONS: f64 = 40_000.0;
/// In more sections than this, a name such as `PostgreSQL` is a word like any other.
const MAX_SECTIONS_OF_AN_IDENTIFIER: f64 = 100.0;
/// Notes held against the filter. Those further down have too little of the query to matter.
const FILTER_BUDGET: f64 = 400.0;
/// A long query is searched by this many of its rarest terms.
const MAX_TERMS: usize = 48;
/// How many terms are looked up to find those.
const MAX_TERMS_WEIGHED: usize = 2048;
/// Among more words than this, no identifier stands out.
const MAX_WORDS_COUNTED: usize = 200;
/// An identifier that no more notes have leads to them, whatever their project.
const MAX_NOTES_OF_A_RARE_IDENTIFIER: f64 = 5.0;
const MAX_NOTES_OF_A_RARE_TERM: f64 = 2.0;

/// A query's terms, rarest first.
pub struct Keywords {
    pub index: Index,
    terms: Vec<Keyword>,
    avg_length: f64,
    /// How many words the query has.
    pub words: usize,
    /// Someone who searches for a word or two expects to see them in the note.
    is_a_look_up: bool,
}

struct Keyword {
    text: String,
    /// How many team texts have it.
    doc_freq: f64,
    idf: f64,
    /// The asker wants exactly this spelling.
    is_exact: bool,
    /// How much of the query it is, if it is exact.
    exact_share: f64,
}

impl Keywords {
    pub async fn weigh(tx: &Tx<impl Actor>, index: Index, query: &str) -> Outcome<Self> {
        let Terms { frequencies, identifiers, .. } = Terms::of(query);
        let identifiers: HashSet<_> = identifiers.iter().map(String::as_str).collect();
        let mut texts: Vec<_> =
            [""].into_iter().chain(frequencies.keys().map(|it| &**it)).collect();
        // A log is full of numbers that no note has, so they are the last to be looked up.
        texts.sort_by_key(|text| text.contains(|c: char| c.is_ascii_digit()));
        texts.truncate(1 + MAX_TERMS_WEIGHED);
        let samples = tx.sample_postings(index, &texts).await?;

        let all = samples[0].notes;
        let idf = |notes: f64| ((all - notes + 0.5) / (notes + 0.5)).ln_1p();
        let has_terms = |word: &&str| !Terms::of(word).frequencies.is_empty();
        let subjects = query.split_whitespace().filter(has_terms).take(MAX_WORDS_COUNTED).count();
        let keyword = |(text, sample): (&&str, &Sample)| {
            let notes = sample.notes.min(all);
            let is_exact = identifiers.contains(text)
                && (index != Index::Sections || notes <= MAX_SECTIONS_OF_AN_IDENTIFIER);
            let rarity = (idf(notes) / idf(all.min(1.0))).min(1.0);
            let exact_share = if is_exact { rarity / subjects.max(1) as f64 } else { 0.0 };
            Keyword {
                text: (*text).to_owned(),
                doc_freq: notes,
                idf: idf(notes),
                is_exact,
                exact_share,
            }
        };
        let mut terms: Vec<_> = texts.iter().zip(&samples).skip(1).map(keyword).collect();
        // When a long query is cut, the first to go are the terms that no team note has.
        terms.sort_by(|a, b| {
            (a.doc_freq == 0.0).cmp(&(b.doc_freq == 0.0)).then(a.doc_freq.total_cmp(&b.doc_freq))
        });
        terms.truncate(MAX_TERMS);
        terms.sort_by(|a, b| a.doc_freq.total_cmp(&b.doc_freq));
        let words = query.split_whitespace().count();
        Ok(Self {
            index,
            terms,
            avg_length: samples[0].mean_length.max(1.0),
            words,
            is_a_look_up: words <= 2,
        })
    }

    /// For a prompt, in which `push it` does not ask for every note that has the word.
    pub fn of_a_task(self) -> Self {
        Self { is_a_look_up: false, ..self }
    }

    /// With bounded effort, for when vectors nominate too.
    pub async fn nominate<C: Corpus>(
        &self,
        tx: &Tx<impl Actor>,
        filter: &C,
        count: usize,
    ) -> Outcome<Vec<C::Entry>> {
        let budget = match filter.index() {
            Index::Notes | Index::History => NOMINATION_BUDGET,
            Index::Sections => NOMINATION_BUDGET_OF_SECTIONS,
        };
        let mut postings = 0.0;
        let is_rare = |keyword: &&Keyword| {
            postings += keyword.doc_freq;
            budget >= if keyword.is_exact { keyword.doc_freq } else { postings }
        };
        let rare: Vec<_> = self.terms.iter().filter(is_rare).collect();
        let with_identifier: f64 =
            rare.iter().filter(|term| term.is_exact).map(|term| term.doc_freq).sum();
        let max_candidates = (FILTER_BUDGET + with_identifier) as i64 + count as i64;
        tx.by_keywords(self.weighted(rare, Some(max_candidates)), filter, count).await
    }

    /// However common the terms and however narrow the filter.
    pub async fn nominate_fully<C: Corpus>(
        &self,
        tx: &Tx<impl Actor>,
        filter: &C,
        count: usize,
    ) -> Outcome<Vec<C::Entry>> {
        tx.by_keywords(self.weighted(&self.terms, None), filter, count).await
    }

    /// The texts that have one of the query's rare identifiers.
    pub async fn nominate_by_rare_identifiers<C: Corpus>(
        &self,
        tx: &Tx<impl Actor>,
        filter: &C,
        count: usize,
    ) -> Outcome<Vec<C::Entry>> {
        let is_rare = |it: &&Keyword| {
            it.is_exact && it.doc_freq <= MAX_NOTES_OF_A_RARE_IDENTIFIER && is_distinctive(&it.text)
        };
        match Vec::from_iter(self.terms.iter().filter(is_rare)) {
            rare if rare.is_empty() => Ok(Vec::new()),
            rare => tx.by_keywords(self.weighted(rare, None), filter, count).await,
        }
    }

    /// One match per candidate.
    pub async fn score(
        &self,
        tx: &Tx<impl Actor>,
        candidates: &[impl Entry],
    ) -> Outcome<Vec<Match>> {
        let texts: Vec<_> = self.terms.iter().map(|keyword| keyword.text.as_str()).collect();
        let whole = self.weight(|_| true);
        let mut matches = vec![Match::default(); candidates.len()];
        for posting in tx.postings(self.index, candidates, &texts).await? {
            let (keyword, found) = (&self.terms[posting.term], &mut matches[posting.place]);
            let (frequency, length) = (f64::from(posting.frequency), f64::from(posting.length));
            let norm = K1 * (1.0 - B + B * length / self.avg_length);
            found.bm25 += keyword.idf / whole * frequency / (frequency + norm);
            found.share += keyword.idf / whole;
            found.exact_share = (found.exact_share + keyword.exact_share).min(1.0);
            found.terms.push(keyword.text.clone());
        }
        let has_all = |found: &&mut Match| self.is_a_look_up && found.terms.len() == texts.len();
        for found in matches.iter_mut().filter(has_all) {
            found.exact_share = found.share;
        }
        Ok(matches)
    }

    /// The share of the query's terms that `text` has, weighted by their rarity.
    pub fn share_in(&self, text: &str) -> f64 {
        let present = Terms::of(text).frequencies;
        self.weight(|keyword| present.contains_key(&keyword.text))
            / self.weight(|_| true).max(f64::EPSILON)
    }

    /// Those of its terms that only a few notes have.
    pub fn rare_terms(&self) -> Vec<String> {
        let rare = self
            .terms
            .iter()
            .filter(|it| it.doc_freq <= MAX_NOTES_OF_A_RARE_TERM && it.text.len() > 2);
        rare.map(|keyword| keyword.text.clone()).collect()
    }

    /// The terms, and the rarity of each.
    pub fn weights(&self) -> (Vec<String>, Vec<f64>) {
        self.terms.iter().map(|keyword| (keyword.text.clone(), keyword.idf)).unzip()
    }

    fn weight(&self, counts: impl Fn(&Keyword) -> bool) -> f64 {
        self.terms.iter().filter(|keyword| counts(keyword)).map(|keyword| keyword.idf).sum()
    }

    fn weighted<'a>(
        &self,
        keywords: impl IntoIterator<Item = &'a Keyword>,
        max_candidates: Option<i64>,
    ) -> Weighted {
        // An identifier that is much of the query gets its notes nominated, however long they are.
        let weight = |it: &Keyword| it.idf * (1.0 + 100.0 * it.exact_share.powi(2));
        let (terms, weights) = keywords.into_iter().map(|k| (k.text.clone(), weight(k))).unzip();
        Weighted {
            terms,
            weights,
            max_candidates,
            norm_base: K1 * (1.0 - B),
            norm_per_word: K1 * B / self.avg_length,
        }
    }
}
