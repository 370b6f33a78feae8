//! Decides which stored notes the records of an import take the place of. Records share an origin
//! when they come from one section of a file, as the rules of one list do.

use std::collections::{BTreeSet, HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::domain::note::{Note, NoteId, Status, Visibility};
use crate::domain::text::terms::Terms;

/// A changed rule has at least this share of the words of its earlier form, or that of its own.
const SHARED_WORDS: f64 = 0.5;

/// What becomes of a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It is a changed form of this note.
    Supersedes(NoteId),
    /// It is one rule of a list that is stored as a whole.
    IsContained,
}

/// The origins that earlier imports may have given this text.
pub fn known_as(note: &Note) -> impl Iterator<Item = String> {
    let first_form = note.origin.as_ref().and(note.provenance.as_ref()).map(|claims| {
        let [folder, file] =
            [&note.path, &claims.source].map(|it| it.as_deref().unwrap_or_default());
        let heading = note.content.as_str().lines().next().unwrap_or_default();
        hex::encode(Sha256::digest(format!("{folder}/{file}#{heading}")))
    });
    note.origin.clone().into_iter().chain(first_form)
}

/// The visibility of a record that states none. It follows the notes from its section of its file,
/// unless it only repeats one that the team has.
pub fn inherited_visibility(record: &Note, stored: &[(Note, String)]) -> Visibility {
    let is_its_section = |(note, _): &&(Note, String)| {
        note.origin == record.origin
            && match (&note.repo, &record.repo) {
                (Some(stored), Some(given)) if stored == given => true,
                _ => note.project_key() == record.project_key(),
            }
    };
    let earlier: Vec<_> = stored.iter().filter(is_its_section).collect();
    let is_shared = |(note, first): &&(Note, String)| {
        note.visibility == Visibility::Team
            && (note.content == record.content || first == record.content.as_str())
    };
    if earlier.iter().any(is_shared) {
        return Visibility::Team;
    }
    Visibility::derived_from(earlier.iter().map(|(note, _)| note.visibility))
}

/// `stored` are the notes of those origins, each with the text that it was imported with.
/// The fates are by the records' places. A stored note that no record resembles stays as it is.
pub fn fates(records: &[&Note], stored: &[(Note, String)]) -> HashMap<usize, Fate> {
    let mut by_origin: HashMap<_, Vec<_>> = HashMap::new();
    for entry in stored {
        by_origin.entry(entry.0.origin.clone()).or_default().push(entry);
    }
    let texts = HashSet::from_iter(records.iter().map(|record| record.content.as_str()));
    let (mut fates, mut start) = (HashMap::new(), 0);
    for group in records.chunk_by(|a, b| a.origin == b.origin) {
        let origins = BTreeSet::from_iter(known_as(group[0])).into_iter();
        let earlier = origins.filter_map(|origin| by_origin.get(&Some(origin))).flatten().copied();
        let is_beside = |(note, _): &&(Note, String)| {
            let repos = note.repo.as_ref().zip(group[0].repo.as_ref());
            repos.is_none_or(|(stored, given)| stored == given)
                && (note.project_key(), note.private_to())
                    == (group[0].project_key(), group[0].private_to())
        };
        let found = of_one_origin(group, &Vec::from_iter(earlier.filter(is_beside)), &texts);
        fates.extend(found.into_iter().map(|(place, fate)| (start + place, fate)));
        start += group.len();
    }
    fates
}

/// `texts` are those of all the records, since a file can have one heading in several places.
fn of_one_origin(
    records: &[&Note],
    earlier: &[&(Note, String)],
    texts: &HashSet<&str>,
) -> Vec<(usize, Fate)> {
    let is_same = |record: &Note, (note, first): &(Note, String)| {
        record.content == note.content || record.content.as_str() == first
    };
    let gone = earlier.iter().filter(|(note, first)| {
        !texts.contains(note.content.as_str()) && !texts.contains(first.as_str())
    });
    let is_new = |place: &usize| earlier.iter().all(|it| !is_same(records[*place], it));
    let new = (0..records.len()).filter(is_new);

    let lines = records.iter().flat_map(|it| last_paragraph(it.content.as_str()).lines());
    let has_all = |text: &str| lines.clone().all(|line| text.contains(line.trim()));
    if records.len() > 1 && gone.clone().any(|(_, text)| has_all(text)) {
        return new.map(|place| (place, Fate::IsContained)).collect();
    }
    let is_active = |(note, _): &&&(Note, String)| note.status == Status::Active;
    let mut gone: Vec<_> = gone.filter(is_active).map(|it| (&it.0.id, words(&it.1))).collect();
    // A section that was one note and still is needs no resemblance, if its file is surely the same.
    let least = match (&Vec::from_iter(earlier.iter().filter(is_active))[..], records) {
        ([(old, _)], [new]) if old.origin == new.origin || new.path.is_some() => 0.0,
        _ => SHARED_WORDS,
    };
    let mut pairs = Vec::new();
    for place in new.filter(|_| !gone.is_empty()) {
        let own = words(records[place].content.as_str());
        for (id, theirs) in &gone {
            let share =
                own.intersection(theirs).count() as f64 / own.len().min(theirs.len()).max(1) as f64;
            pairs.extend((share >= least).then_some((share, place, *id)));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut fates: Vec<(usize, Fate)> = Vec::new();
    for (_, place, id) in pairs {
        if gone.iter().any(|it| it.0 == id) && fates.iter().all(|(taken, _)| *taken != place) {
            gone.retain(|it| it.0 != id);
            fates.push((place, Fate::Supersedes(id.clone())));
        }
    }
    fates
}

fn words(text: &str) -> BTreeSet<String> {
    Terms::of(last_paragraph(text)).frequencies.into_keys().collect()
}

/// What stands before a note's last paragraph is the same for a whole list.
fn last_paragraph(text: &str) -> &str {
    text.rsplit("\n\n").next().unwrap_or(text)
}
