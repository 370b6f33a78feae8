//! Reads and writes many notes in a few statements, for imports.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Tx;
use super::index::postings_of;
use super::notes::id;
use crate::failure::Outcome;
use crate::note::{Note, NoteId};
use crate::text::terms::Terms;

impl Tx {
    /// The current versions of those that the member can see.
    pub async fn notes_among(&self, ids: &[NoteId]) -> Outcome<HashMap<NoteId, Note>> {
        let ids: Vec<_> = ids.iter().map(NoteId::as_str).collect();
        let notes = self.notes("n.id = ANY ($1) AND n.valid_to IS NULL", &[&ids]).await?;
        Ok(notes.into_iter().map(|note| (note.id.clone(), note)).collect())
    }

    /// Each digest that some visible version has, and whether that is an active note's current one.
    pub async fn digests_among(&self, digests: &[Vec<u8>]) -> Outcome<HashMap<Vec<u8>, bool>> {
        let sql = "SELECT q.digest, n.is_active FROM unnest($1::bytea[]) q (digest),
                   LATERAL (SELECT bool_or(valid_to IS NULL AND status = 'active') AS is_active
                            FROM (SELECT * FROM notes WHERE digest = q.digest OFFSET 0) n
                            WHERE tenant = :tenant) n
                   WHERE n.is_active IS NOT NULL";
        Ok(self.rows(sql, &[&digests]).await?.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Stores whole histories, searchable by keyword and in the backlog. It leaves out a note whose
    /// id is taken or that lost a race against an identical one, and gives the ids of the rest.
    pub async fn add_histories(&self, histories: &[Vec<Note>]) -> Outcome<HashSet<NoteId>> {
        let insert = "INSERT INTO notes SELECT * FROM jsonb_populate_recordset(NULL::notes, $1)
                      ON CONFLICT DO NOTHING RETURNING id";
        let firsts: Value = histories.iter().map(|versions| self.note_row(versions, 0)).collect();
        let added: HashSet<_> =
            self.rows(insert, &[&firsts]).await?.iter().map(|row| id(row, "id")).collect();

        let (mut later, mut revisions) = (Vec::new(), Vec::new());
        for versions in histories.iter().filter(|versions| added.contains(&versions[0].id)) {
            later.extend((1..versions.len()).map(|place| self.note_row(versions, place)));
            for note in versions.iter().filter(|note| note.revision == note.version) {
                let terms = Terms::of_note(note.content.as_str(), &note.tags);
                let (texts, frequencies) = postings_of(&terms);
                revisions.push(json!({
                    "note": note.id,
                    "revision": note.revision,
                    "private_to": private_to(versions, note),
                    "length": terms.length,
                    "terms": texts,
                    "frequencies": frequencies,
                }));
            }
        }
        self.run(insert, &[&json!(later)]).await?;
        let index = "WITH r AS (SELECT * FROM jsonb_to_recordset($1) r (note text, revision int,
                                    private_to text, length int, terms text[], frequencies int[])),
                     queued AS (INSERT INTO backlog SELECT :tenant, note, revision, private_to FROM r)
                     INSERT INTO postings SELECT :tenant, term, note, revision, frequency, length,
                                                 private_to
                     FROM r, unnest(terms, frequencies) t (term, frequency)";
        self.run(index, &[&json!(revisions)]).await.map(|()| added)
    }

    fn note_row(&self, versions: &[Note], place: usize) -> Value {
        let note = &versions[place];
        let mut row = json!(note);
        row["tenant"] = json!(self.tenant());
        row["bytes"] = note.content.as_str().len().into();
        row["digest"] = format!("\\x{}", hex::encode(note.digest())).into();
        row["private_to"] = json!(private_to(versions, note));
        row["valid_from"] = json!(note.changed_at);
        row["valid_to"] = json!(versions.get(place + 1).map(|next| next.changed_at));
        row
    }
}

/// Making a note private hides every version before that too.
fn private_to<'a>(versions: &'a [Note], note: &Note) -> Option<&'a str> {
    versions.iter().filter(|later| later.version >= note.version).find_map(Note::private_to)
}
