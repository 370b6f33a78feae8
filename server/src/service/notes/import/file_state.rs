//! What a Markdown file said of a note beside its text, when it was last imported. A later import
//! applies what has changed in the file since, and so leaves alone what members have set.

use agent_memory_api::Triggers;
use agent_memory_api::record::{DECISION_ORIGIN, file_of};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::note::{Note, Status};
use crate::domain::triggers;

/// It is kept as the metadata in the note's provenance.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct FileState {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pinned: bool,
    #[serde(flatten)]
    triggers: Triggers,
    /// Of a decision record: a hash of its text, its status and its tags.
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<(String, Status, Vec<String>)>,
}

impl FileState {
    fn of(note: &Note) -> Self {
        let metadata = note.provenance.as_ref().and_then(|it| it.metadata.as_deref());
        metadata.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

pub fn is_a_decision(note: &Note) -> bool {
    let place = note.origin.as_deref().and_then(|origin| origin.strip_prefix(file_of(origin)?));
    place.is_some_and(|place| place.starts_with(DECISION_ORIGIN))
}

/// For a record that has just been read.
pub fn record_in(note: &mut Note) {
    let hash = || hex::encode(&Sha256::digest(note.content.as_str())[..4]);
    let state = FileState {
        pinned: note.attributes.pinned,
        triggers: note.attributes.triggers.clone(),
        decision: is_a_decision(note).then(|| (hash(), note.status, note.tags.clone())),
    };
    if note.origin.as_deref().and_then(file_of).is_some() && state != FileState::default() {
        let metadata = &mut note.provenance.get_or_insert_default().metadata;
        metadata.get_or_insert_with(|| serde_json::to_string(&state).expect("it is JSON"));
    }
}

pub fn has_changed(stored: &Note, record: &Note) -> bool {
    FileState::of(stored) != FileState::of(record)
}

/// Changes in `note` what its file has changed, which now says `record`.
pub fn follow(note: &mut Note, record: &Note) {
    let (old, new) = (FileState::of(note), FileState::of(record));
    let attributes = &mut note.attributes;
    if old.pinned != new.pinned {
        attributes.pinned = new.pinned;
    }
    if old.triggers.guard != new.triggers.guard {
        attributes.triggers.guard = new.triggers.guard;
    }
    let changes = old.triggers.lists().into_iter().zip(new.triggers.lists());
    for (list, ((_, old), (_, new))) in attributes.triggers.lists_mut().into_iter().zip(changes) {
        list.retain(|entry| new.contains(entry) || !old.contains(entry));
        let added = new.iter().filter(|entry| !old.contains(entry) && !list.contains(entry));
        list.extend(Vec::from_iter(added.cloned()));
    }
    triggers::drop_invalid(&mut attributes.triggers);
    attributes.archived = false;
    let metadata = record.provenance.as_ref().and_then(|it| it.metadata.clone());
    note.provenance.get_or_insert_default().metadata = metadata;

    let Some((text, status, _)) = new.decision else { return };
    let (old_text, old_status, old_tags) =
        old.decision.unwrap_or((String::new(), Status::Active, Vec::new()));
    if text != old_text {
        note.content = record.content.clone();
    }
    if status != old_status {
        (note.status, note.superseded_by) = (status, None);
        note.change_reason.clone_from(&record.change_reason);
    }
    note.tags.retain(|tag| !old_tags.contains(tag) && !record.tags.contains(tag));
    note.tags.splice(0..0, record.tags.iter().cloned());
}

/// The note with only the pin and the triggers that members gave it, which pass to its successor.
pub fn without_the_files_part(note: &Note) -> Note {
    let (mut note, of_the_file) = (note.clone(), FileState::of(note));
    let attributes = &mut note.attributes;
    attributes.pinned &= !of_the_file.pinned;
    let lists = attributes.triggers.lists_mut().into_iter().zip(of_the_file.triggers.lists());
    for (list, (_, from_the_file)) in lists {
        list.retain(|entry| !from_the_file.contains(entry));
    }
    note
}
