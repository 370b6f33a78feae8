//! The archive has what came in by the bucket: commit messages, captured turns and imported prose.
//! An entry becomes a note as soon as someone shows that they care for it.

use agent_memory_api::markdown_files;
use agent_memory_api::record::{COMMIT_ORIGIN, file_of};

use super::note::Note;

/// Whether a version is archived, where nobody has said. `previous` is the version before it.
pub fn is_archived_by_default(note: &Note, previous: Option<&Note>) -> bool {
    match previous {
        Some(previous) => previous.attributes.archived && !is_adopted(note, previous),
        None => {
            let attributes = &note.attributes;
            let is_cared_for = attributes.pinned
                || attributes.confirmed_at.is_some()
                || !attributes.triggers.is_empty();
            came_in_bulk(note) && !is_cared_for
        }
    }
}

/// Takes an entry out of the archive if it has been edited, confirmed or pinned since `before`.
pub fn adopt_if_edited(note: &mut Note, before: &Note) {
    note.attributes.archived &= !is_adopted(note, before);
}

/// Moving an entry, hiding it or letting it expire says nothing of its worth.
fn is_adopted(note: &Note, before: &Note) -> bool {
    let (new, old) = (&note.attributes, &before.attributes);
    new.pinned
        || (&note.content, &note.tags, &new.files, &new.triggers, new.confirmed_at)
            != (&before.content, &before.tags, &old.files, &old.triggers, old.confirmed_at)
}

fn came_in_bulk(note: &Note) -> bool {
    let is_prose = |origin| file_of(origin).is_some_and(|path| !markdown_files::holds_notes(path));
    let origin = note.origin.as_deref().unwrap_or_default();
    note.is_captured() || origin.starts_with(COMMIT_ORIGIN) || is_prose(origin)
}
