//! Reads notes and their versions.

use std::collections::HashMap;

use jiff::Timestamp;

use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
use super::note_rows::read;
use super::tx::Parameters;
use super::{Actor, MemberTx, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId, TAKEN_BACK};

/// A place in the list of notes, newest first: when one occurred, when it was saved, and its id.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Bookmark(Timestamp, Timestamp, NoteId);

impl Bookmark {
    pub fn id(&self) -> &NoteId {
        &self.2
    }

    pub fn at(note: &Note) -> Self {
        Self(note.occurred_at, note.created_at, note.id.clone())
    }
}

impl<A: Actor> Tx<A> {
    /// The database's clock, which orders the versions that different processes write.
    pub async fn now(&self) -> Outcome<Timestamp> {
        self.value("SELECT clock_timestamp()", &[]).await
    }

    pub async fn note(&self, id: &NoteId) -> Outcome<Option<Note>> {
        Ok(self.notes("SELECT * FROM notes_with_signals WHERE id = $1", &[id]).await?.pop())
    }

    /// Those that this transaction can see.
    pub async fn notes_among(&self, ids: &[NoteId]) -> Outcome<HashMap<NoteId, Note>> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let notes =
            self.notes("SELECT * FROM notes_with_signals WHERE id = ANY ($1)", &[&ids]).await?;
        Ok(notes.into_iter().map(|note| (note.id.clone(), note)).collect())
    }

    pub async fn version(&self, id: &NoteId, version: i32) -> Outcome<Option<Note>> {
        Ok(self.versions(&[(id.clone(), version)]).await?.pop())
    }

    /// These versions, in the order given.
    pub async fn versions(&self, wanted: &[(NoteId, i32)]) -> Outcome<Vec<Note>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let (ids, versions): (Vec<_>, Vec<_>) = wanted.iter().cloned().unzip();
        let sql =
            "SELECT v.* FROM unnest($1::text[], $2::int[]) WITH ORDINALITY w (id, version, place)
                   JOIN versions_with_signals v USING (id, version) ORDER BY place";
        self.notes(sql, &[&ids, &versions]).await
    }

    /// The versions up to `last` that the member may see, newest first.
    pub async fn history(&self, id: &NoteId, last: i32, limit: usize) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM versions_with_signals WHERE id = $1 AND version <= $2
                   ORDER BY version DESC LIMIT $3";
        self.notes(sql, &[id, &last, &(limit as i64)]).await
    }

    pub async fn superseded_by(&self, id: &NoteId) -> Outcome<Vec<Note>> {
        self.notes("SELECT * FROM notes_with_signals WHERE superseded_by = $1", &[id]).await
    }

    /// The active notes that have these digests, without their signals. Of several, it is the oldest.
    pub async fn active_among(&self, digests: &[Vec<u8>]) -> Outcome<HashMap<Vec<u8>, Note>> {
        let sql = "SELECT * FROM notes
                   WHERE tenant = this_tenant() AND digest = ANY ($1) AND status = 'active'
                   ORDER BY created_at DESC";
        let rows = self.rows(sql, &[&digests]).await?;
        rows.iter().map(|row| Ok((row.get("digest"), read(row)?))).collect()
    }

    pub async fn duplicate_of(&self, note: &Note) -> Outcome<Option<Note>> {
        match self.active_among(&[note.digest()]).await?.into_values().next() {
            Some(duplicate) => self.note(&duplicate.id).await,
            None => Ok(None),
        }
    }

    /// Each digest that some visible version has, and whether that is an active note's current one.
    /// A note whose import was taken back does not count.
    pub async fn digests_among(&self, digests: &[Vec<u8>]) -> Outcome<HashMap<Vec<u8>, bool>> {
        let sql = "SELECT v.digest, bool_or(n.version = v.version AND n.status = 'active')
                   FROM note_versions v JOIN notes n USING (tenant, id)
                   WHERE tenant = this_tenant() AND v.digest = ANY ($1)
                     AND (n.status = 'active' OR n.change_reason IS DISTINCT FROM $2)
                   GROUP BY v.digest";
        Ok(HashMap::from_iter(self.pairs(sql, &[&digests, &TAKEN_BACK]).await?))
    }

    /// Each of this author's exposed notes, with the private note that it supersedes.
    pub async fn exposed_by(&self, author: &str) -> Outcome<Vec<(NoteId, NoteId)>> {
        self.pairs("SELECT note, predecessor FROM exposures WHERE author = $1", &[&author]).await
    }

    pub(super) async fn notes(&self, sql: &str, values: &Parameters<'_>) -> Outcome<Vec<Note>> {
        self.rows(sql, values).await?.iter().map(read).collect()
    }
}

impl MemberTx {
    /// The number of the first version that was made at this instant.
    pub async fn first_version_at(&self, id: &NoteId, at: Timestamp) -> Outcome<Option<i32>> {
        let sql = "SELECT min(version) FROM note_versions
                   WHERE tenant = this_tenant() AND id = $1 AND changed_at = $2";
        self.value(sql, &[id, &at]).await
    }

    pub async fn newest(
        &self,
        filter: &Filter,
        after: Option<&Bookmark>,
        limit: usize,
    ) -> Outcome<Vec<Note>> {
        let mut bindings = Bindings::default();
        let mut condition = filter.condition(&mut bindings);
        if let Some(Bookmark(occurred, created, id)) = after {
            let place = [bindings.add(*occurred), bindings.add(*created), bindings.add(id.clone())];
            condition += &format!(" AND (occurred_at, created_at, id) < ({})", place.join(", "));
        }
        let sql = format!(
            "SELECT id, version FROM {} n WHERE tenant = this_tenant() AND {condition}
             ORDER BY occurred_at DESC, created_at DESC, id DESC LIMIT {}",
            filter.index().tables().texts,
            bindings.add(limit as i64)
        );
        let rows = self.rows_by_custom_plan(&sql, &bindings.values()).await?;
        self.versions(&Vec::from_iter(rows.iter().map(|it| (it.get("id"), it.get("version")))))
            .await
    }

    /// How many of this author's notes the documentation has overruled, and still await their word.
    pub async fn count_contradicted(&self, author: &str) -> Outcome<i64> {
        self.value("SELECT count(*) FROM overruled_notes WHERE author = $1", &[&author]).await
    }
}
