//! The notes that name the same file or identifier as a given one.

use super::load;
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, Status};
use crate::domain::text::terms::Terms;
use crate::store::MemberTx;
use crate::store::corpus::Index;
use crate::store::filter::Filter;
use crate::store::search::Weighted;

const MAX_NAMESAKES: usize = 5;
const MAX_NAMES: usize = 64;
/// A name that more notes have says nothing about any two of them.
const COMMON: f64 = 200.0;

/// Each with the names that it shares, those with the most and the rarest first.
pub async fn find(tx: &MemberTx, note: &Note) -> Outcome<Vec<(Note, Vec<String>)>> {
    let mut names = Terms::of(note.content.as_str()).identifiers;
    let file_name = |path: &String| {
        path.rsplit_once('/')
            .filter(|(_, name)| name.contains('.'))
            .map(|(_, name)| format!("={name}"))
    };
    names.extend(Vec::from_iter(names.iter().filter_map(file_name)));
    names.sort_unstable();
    names.dedup();
    let names: Vec<_> = names.iter().map(String::as_str).take(MAX_NAMES).collect();
    let counted = names.iter().zip(tx.sample_postings(Index::Notes, &names).await?);
    let (names, weights): (Vec<&str>, _) = counted
        .filter(|(_, sample)| sample.notes <= COMMON)
        .map(|(name, sample)| (name, 1.0 / sample.notes.max(1.0)))
        .unzip();

    let terms = names.iter().map(|name| name.to_string()).collect();
    let query =
        Weighted { terms, weights, norm_base: 0.0, norm_per_word: 0.0, max_candidates: None };
    let filter = Filter { status: Some(Status::Active), ..Filter::default() };
    let mut found = tx.by_keywords(query, &filter, MAX_NAMESAKES + 1).await?;
    found.retain(|candidate| candidate.id != note.id);
    found.truncate(MAX_NAMESAKES);
    let with_names = |other: Note| {
        let terms = Terms::of_note(other.content.as_str(), &other.tags).frequencies;
        let shared = names.iter().filter(|name| terms.contains_key(**name));
        let shared = shared.map(|name| name.trim_start_matches('=').to_owned()).collect();
        (other, shared)
    };
    Ok(load(tx, found.iter()).await?.into_iter().map(with_names).collect())
}
