//! Decides which stored notes the records of an import take the place of. Records share an origin
//! when they come from one section of a file, as the rules of one list do.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::file_state;
use crate::domain::git_rules;
use crate::domain::note::{Note, NoteId, Status, Visibility};
use crate::domain::text::terms::Terms;

/// A changed rule has at least this share of the words of its earlier form, or that of its own.
const SHARED_WORDS: f64 = 0.5;

/// What becomes of a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// It is a changed form of this note, and has those others in it too.
    Supersedes(NoteId, Vec<NoteId>),
    /// It is this note, which its file may now say other things of.
    Is(NoteId),
    /// It is one rule of a list that is stored as a whole.
    IsContained,
}

/// The visibility of a record that states none. It follows the notes from its section of its file,
/// unless it only repeats one that the team has.
pub fn inherited_visibility(record: &Note, stored: &[(Note, String)]) -> Visibility {
    let is_its_section = |(note, _): &&(Note, String)| {
        note.origin == record.origin
            && (note.status != Status::Superseded || file_state::is_a_decision(note))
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
        let earlier = by_origin.get(&group[0].origin).into_iter().flatten().copied();
        let earlier = Vec::from_iter(earlier.filter(|(note, _)| is_beside(note, group[0])));
        let found = of_one_origin(group, &earlier, &texts);
        fates.extend(found.into_iter().map(|(place, fate)| (start + place, fate)));
        start += group.len();
    }
    fates
}

/// Whether a stored note with a record's origin is from the same file, as the same people see it.
pub fn is_beside(note: &Note, record: &Note) -> bool {
    let repos = note.repo.as_ref().zip(record.repo.as_ref());
    repos.is_none_or(|(stored, given)| stored == given)
        && (note.project_key(), note.private_to()) == (record.project_key(), record.private_to())
        && note.source != git_rules::SOURCE
}

/// `texts` are those of all the records, since a file can have one heading in several places.
fn of_one_origin(
    records: &[&Note],
    earlier: &[&(Note, String)],
    texts: &HashSet<&str>,
) -> Vec<(usize, Fate)> {
    if let ([record], Some((stored, _))) = (records, earlier.first())
        && file_state::is_a_decision(record)
    {
        return vec![(0, Fate::Is(stored.id.clone()))];
    }
    let earlier =
        Vec::from_iter(earlier.iter().filter(|(note, _)| note.status != Status::Superseded));
    let (mut fates, mut new) = (Vec::new(), Vec::new());
    for (place, record) in records.iter().enumerate() {
        let text = record.content.as_str();
        match earlier.iter().find(|(note, first)| text == note.content.as_str() || text == first) {
            Some((same, _)) if file_state::has_changed(same, record) => {
                fates.push((place, Fate::Is(same.id.clone())))
            }
            Some(_) => {}
            None => new.push(place),
        }
    }
    let is_gone = |(note, first): &(Note, String)| {
        !texts.contains(note.content.as_str()) && !texts.contains(first.as_str())
    };
    let gone = Vec::from_iter(earlier.iter().filter(|it| is_gone(it)));
    let has_all =
        |text: &str| records.iter().all(|record| is_within(record.content.as_str(), text));
    if records.len() > 1
        && records[0].attributes.triggers.is_empty()
        && gone.iter().any(|(_, text)| has_all(text))
    {
        return new.into_iter().map(|place| (place, Fate::IsContained)).collect();
    }
    let is_active = |note: &Note| note.status == Status::Active;
    let gone = Vec::from_iter(gone.into_iter().filter(|(note, _)| is_active(note)));
    // A section that was one note and still is needs no resemblance.
    let is_alone = records.len() == 1 && earlier.iter().filter(|it| is_active(&it.0)).count() == 1;
    let new_texts = Vec::from_iter(new.iter().map(|place| records[*place].content.as_str()));
    let pairs = pair_up(&new_texts, &Vec::from_iter(gone.iter().map(|it| it.1.as_str())), is_alone);
    for (new_place, old_place) in &pairs {
        let is_unpaired = |place: &usize| pairs.iter().all(|(_, paired)| paired != place);
        let parts = (0..gone.len()).filter(is_unpaired).map(|place| gone[place]);
        let parts = parts.filter(|(_, text)| is_within(text, new_texts[*new_place]));
        let parts = parts.map(|(note, _)| note.id.clone()).collect();
        fates.push((new[*new_place], Fate::Supersedes(gone[*old_place].0.id.clone(), parts)));
    }
    fates
}

/// The place of each new text with that of the old one which it is a changed form of. With
/// `is_alone`, they need no resemblance.
pub fn pair_up(new: &[&str], old: &[&str], is_alone: bool) -> Vec<(usize, usize)> {
    let (old, mut candidates) = (Vec::from_iter(old.iter().map(|text| words(text))), Vec::new());
    for (new_place, text) in new.iter().enumerate().filter(|_| !old.is_empty()) {
        let own = words(text);
        for (old_place, theirs) in old.iter().enumerate() {
            let share =
                own.intersection(theirs).count() as f64 / own.len().min(theirs.len()).max(1) as f64;
            if is_alone || share >= SHARED_WORDS {
                candidates.push((share, new_place, old_place));
            }
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut pairs = Vec::<(usize, usize)>::new();
    for (_, new_place, old_place) in candidates {
        if pairs.iter().all(|pair| pair.0 != new_place && pair.1 != old_place) {
            pairs.push((new_place, old_place));
        }
    }
    pairs
}

/// Whether a rule's own lines are all in a longer text.
fn is_within(rule: &str, text: &str) -> bool {
    last_paragraph(rule).lines().all(|line| text.contains(line.trim()))
}

fn words(text: &str) -> BTreeSet<String> {
    Terms::of(last_paragraph(text)).frequencies.into_keys().collect()
}

/// What stands before a note's last paragraph is the same for a whole list.
fn last_paragraph(text: &str) -> &str {
    text.rsplit("\n\n").next().unwrap_or(text)
}
