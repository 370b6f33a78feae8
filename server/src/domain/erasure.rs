//! What is left of a colleague's note when one user's part in it is purged.

use super::attributes::Attributes;
use super::note::Note;
use super::triggers;

/// The versions of a note, oldest first, with everything that `user` wrote or set taken out.
pub fn without_edits_of(user: &str, versions: &[Note]) -> Vec<Note> {
    let mut cleaned = without_words_of(user, versions);
    revert(user, versions, &mut cleaned, |it| &mut it.pinned);
    revert(user, versions, &mut cleaned, |it| &mut it.triggers.when);
    revert(user, versions, &mut cleaned, |it| &mut it.triggers.globs);
    revert(user, versions, &mut cleaned, |it| &mut it.triggers.commands);
    revert(user, versions, &mut cleaned, |it| &mut it.triggers.errors);
    revert(user, versions, &mut cleaned, |it| &mut it.triggers.guard);
    cleaned.iter_mut().for_each(|note| triggers::drop_invalid(&mut note.attributes.triggers));
    revert(user, versions, &mut cleaned, |it| &mut it.expires_at);
    revert(user, versions, &mut cleaned, |it| &mut it.branch);
    revert(user, versions, &mut cleaned, |it| &mut it.handoff);
    cleaned.iter_mut().for_each(|it| it.attributes.handoff &= it.attributes.branch.is_some());
    revert(user, versions, &mut cleaned, |it| &mut it.confirmed_by);
    revert(user, versions, &mut cleaned, |it| &mut it.confirmed_at);
    revert(user, versions, &mut cleaned, |it| &mut it.text_version);
    cleaned
}

/// A text, project, file, tag, trigger or pairing is the user's if it first appears in a version that they
/// made. Wherever it stands, it gives way to what was there just before. That was a team version,
/// as they saw it.
fn without_words_of(user: &str, versions: &[Note]) -> Vec<Note> {
    let mut cleaned: Vec<Note> = Vec::new();
    for version in versions {
        let mut note = version.clone();
        let before_theirs = |has_it: &dyn Fn(&Note) -> bool| {
            let first = versions
                .iter()
                .position(has_it)
                .filter(|&first| versions[first].changed_by == user)?;
            cleaned.get(first.checked_sub(1)?)
        };
        if let Some(earlier) = before_theirs(&|other| other.content == version.content) {
            note.content = earlier.content.clone();
        }
        if let Some(earlier) = before_theirs(&|other| other.project == version.project) {
            note.project = earlier.project.clone();
        }
        note.tags.retain(|tag| before_theirs(&|other| other.tags.contains(tag)).is_none());
        let is_kept = |has_it: &dyn Fn(&Attributes) -> bool| {
            before_theirs(&|other| has_it(&other.attributes)).is_none()
        };
        let Attributes { files, conflicts_with, distinct_from, triggers, .. } =
            &mut note.attributes;
        files.retain(|file| is_kept(&|it| it.files.contains(file)));
        conflicts_with.retain(|id| is_kept(&|it| it.conflicts_with.contains(id)));
        distinct_from.retain(|id| is_kept(&|it| it.distinct_from.contains(id)));
        for (kind, list) in triggers.lists_mut().into_iter().enumerate() {
            list.retain(|entry| is_kept(&|it| it.triggers.lists()[kind].1.contains(entry)));
        }
        note.change_reason.take_if(|_| version.changed_by == user);
        cleaned.push(note);
    }
    cleaned
}

/// Gives a setting the value that it would have had without the user's changes to it.
fn revert<T: Clone + PartialEq>(
    user: &str,
    versions: &[Note],
    cleaned: &mut [Note],
    setting: fn(&mut Attributes) -> &mut T,
) {
    let values = Vec::from_iter(cleaned.iter_mut().map(|it| setting(&mut it.attributes).clone()));
    for place in 1..values.len() {
        if versions[place].changed_by == user || values[place] == values[place - 1] {
            let earlier = setting(&mut cleaned[place - 1].attributes).clone();
            *setting(&mut cleaned[place].attributes) = earlier;
        }
    }
}
