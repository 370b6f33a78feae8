//! The one way to write notes: an add, an edit and an import all end in `store`. The database's
//! triggers then keep `notes` at the latest version, and hide or share all that hangs on it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::index::{INDEX_VERSIONS, index_entry};
use super::note_rows::{self, keyword};
use super::{Editor, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{Content, Note, NoteId, Status};

/// In one order, or two imports of the same notes could each wait for the other.
const INSERT_NOTES: &str = "
    INSERT INTO notes SELECT * FROM jsonb_populate_recordset(NULL::notes, $1) ORDER BY digest, id
    ON CONFLICT DO NOTHING RETURNING id";

/// A row without `content` takes that of the stored version `text_of`, which is compressed already.
const INSERT_VERSIONS: &str = "
    INSERT INTO note_versions SELECT new.* FROM jsonb_array_elements($1) given,
    jsonb_populate_record((SELECT v FROM note_versions v WHERE tenant = this_tenant()
                             AND id = given ->> 'id' AND version = (given -> 'text_of')::int), given) new";

impl<A: Editor> Tx<A> {
    /// Keeps other writers from these notes until this transaction ends. A transaction that changes
    /// several calls this first, before it writes anything, so that all take their locks in one order.
    pub async fn lock_notes(&self, ids: impl IntoIterator<Item = &NoteId>) -> Outcome<()> {
        let ids = Vec::from_iter(ids);
        if ids.is_empty() {
            return Ok(());
        }
        let sql = "SELECT FROM notes WHERE tenant = this_tenant() AND id = ANY ($1)
                   ORDER BY id FOR NO KEY UPDATE";
        self.run(sql, &[&ids]).await
    }

    /// The current version, which no one else can follow until this transaction ends.
    pub async fn lock_note(&self, id: &NoteId) -> Outcome<Option<Note>> {
        self.lock_notes([id]).await?;
        self.note(id).await
    }

    /// Stores a new note, or the next version of one that is locked. False means that an identical
    /// new note has won a race against this one.
    pub async fn append(&self, note: &Note) -> Outcome<bool> {
        self.extend_history(std::slice::from_ref(note)).await
    }

    /// The same for several versions in a row.
    pub async fn extend_history(&self, versions: &[Note]) -> Outcome<bool> {
        let last = &versions[versions.len() - 1];
        let mut visibility_before = None;
        if versions[0].version > 1 {
            let sql = "SELECT visibility FROM notes WHERE tenant = this_tenant() AND id = $1";
            visibility_before = Some(keyword(&self.row(sql, &[&last.id]).await?, "visibility")?);
        }
        let is_stored = self.store(&[versions]).await?.contains(&last.id);
        if is_stored {
            self.touch_sessions(last, visibility_before);
        }
        Ok(is_stored)
    }

    /// Stores new notes with their histories, outside any open session. It leaves out a note whose id is
    /// taken or that has lost a race against an identical one, and gives the ids of the rest.
    pub async fn add_histories(&self, histories: &[&[Note]]) -> Outcome<HashSet<NoteId>> {
        let stored = self.store(histories).await?;
        let lasts = histories.iter().filter_map(|versions| versions.last());
        let lasts = Vec::from_iter(lasts.filter(|note| stored.contains(&note.id)));
        self.queue_checks(&lasts, false).await.map(|()| stored)
    }

    /// Those of these notes' ids that are taken, by a note that the member cannot see too. Only the
    /// primary key knows that, so it tries to store a blank of each, and takes those back.
    pub async fn taken_ids(&self, notes: &[&Note]) -> Outcome<HashSet<NoteId>> {
        if notes.is_empty() {
            return Ok(HashSet::new());
        }
        let blank = |note: &&Note| {
            let (content, status) = (Content::default(), Status::Forgotten);
            self.rows_of(&[Note { content, status, ..(*note).clone() }])
        };
        let blanks: Value = notes.iter().flat_map(blank).collect();
        self.script("SAVEPOINT trial").await?;
        let free = HashSet::<NoteId>::from_iter(self.column(INSERT_NOTES, &[&blanks]).await?);
        self.script("ROLLBACK TO trial; RELEASE trial").await?;
        Ok(notes.iter().map(|note| note.id.clone()).filter(|id| !free.contains(id)).collect())
    }

    /// Each history is that of a new note, or goes on from a stored one. Their new texts are found by
    /// keyword at once, and wait in the backlog for their vectors.
    async fn store(&self, histories: &[&[Note]]) -> Outcome<HashSet<NoteId>> {
        let (mut new_notes, mut stored, mut other_rows) = (Vec::new(), HashSet::new(), Vec::new());
        for versions in histories {
            let (mut rows, last) = (self.rows_of(versions), &versions[versions.len() - 1]);
            if versions[0].version == 1 {
                let mut row = rows.pop().expect("a history has a version");
                row["content"] = json!(last.content);
                new_notes.push(row);
            } else {
                stored.insert(last.id.clone());
            }
            other_rows.push(rows);
        }
        if !new_notes.is_empty() {
            stored.extend(self.column::<NoteId>(INSERT_NOTES, &[&Value::from(new_notes)]).await?);
        }

        let accepted =
            histories.iter().zip(other_rows).filter(|(it, _)| stored.contains(&it[0].id));
        let (histories, other_rows): (Vec<&[Note]>, Vec<_>) = accepted.unzip();
        let (with_text, without_text): (Vec<_>, Vec<_>) =
            other_rows.into_iter().flatten().partition(|row| row["content"].is_string());
        for rows in [with_text, without_text].into_iter().filter(|rows| !rows.is_empty()) {
            self.run(INSERT_VERSIONS, &[&Value::from(rows)]).await?;
        }

        let entries = Vec::from_iter(histories.into_iter().flatten().filter_map(index_entry));
        if !entries.is_empty() {
            self.run(INDEX_VERSIONS, &[&Value::from(entries), &true]).await?;
            self.leave_vectors_to_worker();
        }
        Ok(stored)
    }

    /// A version whose text is that of the one before has `text_of` in place of `content`.
    fn rows_of(&self, versions: &[Note]) -> Vec<Value> {
        // Making a note private hides every version before that too.
        let last_private = versions.iter().rfind(|note| note.private_to().is_some());
        let (mut rows, mut text_of, mut digest) = (Vec::new(), 0, String::new());
        for (place, note) in versions.iter().enumerate() {
            let same_text = versions[..place].last().filter(|it| it.content == note.content);
            let mut row = note_rows::write(note);
            if same_text.is_some() {
                row["text_of"] = text_of.into();
            } else {
                (row["content"], text_of) = (json!(note.content), note.version);
            }
            if same_text.is_none_or(|it| {
                (&it.project, it.visibility, it.handoff_branch())
                    != (&note.project, note.visibility, note.handoff_branch())
            }) {
                digest = format!("\\x{}", hex::encode(note.digest()));
            }
            let is_hidden = last_private.is_some_and(|it| it.version >= note.version);
            row["audience"] = if is_hidden { note.author.as_str() } else { "" }.into();
            (row["tenant"], row["digest"]) = (json!(self.tenant()), digest.as_str().into());
            rows.push(row);
        }
        rows
    }
}
