//! Reads and writes many notes in a few statements, for imports.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::index::postings_for;
use super::notes::{COLUMNS, read};
use super::signals::SIGNALS;
use super::{Editor, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{Content, Note, NoteId, Status, TAKEN_BACK};

/// The versions that have the digest `q.digest`. Without the range and the order, the plan that is
/// made while the table is empty reads every note for each digest.
const WITH_DIGEST: &str =
    "SELECT * FROM notes WHERE digest BETWEEN q.digest AND q.digest ORDER BY digest OFFSET 0";

/// In one order, or two imports of the same notes could each wait for the other.
const INSERT: &str = "INSERT INTO notes SELECT * FROM jsonb_populate_recordset(NULL::notes, $1)
                      ORDER BY digest, id ON CONFLICT DO NOTHING RETURNING id";

impl<A: Editor> Tx<A> {
    /// The current versions of those that the member can see.
    pub async fn notes_among(&self, ids: &[NoteId]) -> Outcome<HashMap<NoteId, Note>> {
        let ids: Vec<_> = ids.iter().map(NoteId::as_str).collect();
        let sql = format!(
            "SELECT {COLUMNS}, {} FROM unnest($1::text[]) q (id),
             LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = q.id OFFSET 0) n
             WHERE n.valid_to IS NULL",
            *SIGNALS
        );
        let rows = self.rows(&sql, &[&ids]).await?;
        rows.iter().map(|row| Ok((row.get("id"), read(row)?))).collect()
    }

    /// The active notes that have these digests, without their signals. Of several, it is the oldest.
    pub async fn active_among(&self, digests: &[Vec<u8>]) -> Outcome<HashMap<Vec<u8>, Note>> {
        let sql = format!(
            "SELECT {COLUMNS}, n.digest FROM unnest($1::bytea[]) q (digest),
             LATERAL ({WITH_DIGEST}) n
             WHERE n.tenant = :tenant AND n.valid_to IS NULL AND n.status = 'active'
             ORDER BY n.created_at DESC"
        );
        let rows = self.rows(&sql, &[&digests]).await?;
        rows.iter().map(|row| Ok((row.get("digest"), read(row)?))).collect()
    }

    /// Those of these notes' ids that are taken, by a note that the member cannot see too. Only the
    /// primary key knows that, so it tries to store a blank of each, and takes those back.
    pub async fn taken_ids(&self, notes: &[&Note]) -> Outcome<HashSet<NoteId>> {
        if notes.is_empty() {
            return Ok(HashSet::new());
        }
        let blank = |note: &&Note| {
            let blank = Note { content: Content::default(), version: 1, ..(*note).clone() };
            self.note_rows(&[Note { status: Status::Forgotten, ..blank }])
        };
        self.script("SAVEPOINT trial").await?;
        let rows = self.rows(INSERT, &[&notes.iter().flat_map(blank).collect::<Value>()]).await?;
        self.script("ROLLBACK TO trial; RELEASE trial").await?;
        let free: HashSet<NoteId> = rows.iter().map(|row| row.get("id")).collect();
        Ok(notes.iter().map(|note| note.id.clone()).filter(|id| !free.contains(id)).collect())
    }

    /// Each digest that some visible version has, and whether that is an active note's current one.
    /// A note whose import was taken back does not count.
    pub async fn digests_among(&self, digests: &[Vec<u8>]) -> Outcome<HashMap<Vec<u8>, bool>> {
        let sql = format!(
            "SELECT q.digest, n.is_active FROM unnest($1::bytea[]) q (digest),
                   LATERAL (SELECT bool_or(valid_to IS NULL AND status = 'active') AS is_active
                            FROM ({WITH_DIGEST}) n
                            WHERE tenant = :tenant AND (valid_to IS NULL AND status = 'active' OR (
                                SELECT change_reason FROM notes WHERE tenant = :tenant AND id = n.id
                                ORDER BY version DESC LIMIT 1) IS DISTINCT FROM $2)) n
                   WHERE n.is_active IS NOT NULL"
        );
        let rows = self.rows(&sql, &[&digests, &TAKEN_BACK]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Stores whole histories, searchable by keyword and in the backlog. It leaves out a note whose
    /// id is taken or that lost a race against an identical one, and gives the ids of the rest.
    pub async fn add_histories(&self, histories: &[&[Note]]) -> Outcome<HashSet<NoteId>> {
        let mut rows: Vec<_> = histories.iter().map(|versions| self.note_rows(versions)).collect();
        let firsts: Value = rows.iter_mut().map(|rows| rows.remove(0)).collect();
        let added: HashSet<_> =
            self.rows(INSERT, &[&firsts]).await?.iter().map(|row| row.get("id")).collect();

        let is_added = |(versions, _): &(&[Note], _)| added.contains(&versions[0].id);
        let (histories, later): (Vec<_>, Vec<_>) =
            histories.iter().copied().zip(rows).filter(is_added).unzip();
        let (with_text, without): (Vec<_>, Vec<_>) =
            later.into_iter().flatten().partition(|row| row["content"].is_string());
        self.run(INSERT, &[&Value::from(with_text)]).await?;
        self.add_with_stored_text(without).await?;
        self.index_histories(&histories).await?;
        let lasts: Vec<_> = histories.iter().filter_map(|versions| versions.last()).collect();
        self.queue_checks(&lasts, false).await.map(|()| added)
    }

    /// Stores the versions that follow a note's current one, which is locked.
    pub async fn extend_history(&self, versions: Vec<Note>) -> Outcome<()> {
        let before = self.close_before(&versions[0]).await?;
        self.touch_sessions(&versions[versions.len() - 1], Some(before));
        self.add_histories(&[&versions]).await.map(drop)
    }

    /// Each row takes its text from the version in `text_of`, which is already compressed.
    async fn add_with_stored_text(&self, rows: Vec<Value>) -> Outcome<()> {
        let columns = COLUMNS.replace("n.content,", "")
            + ", n.tenant, n.bytes, n.digest, \
                                                          n.private_to, n.valid_to";
        let sql = format!(
            "INSERT INTO notes (content, {})
             SELECT (SELECT content FROM notes WHERE tenant = :tenant AND id = n.id
                       AND version = (given -> 'text_of')::int), {columns}
             FROM jsonb_array_elements($1) given, jsonb_populate_record(NULL::notes, given) n",
            columns.replace("n.", "")
        );
        self.run(&sql, &[&Value::from(rows)]).await
    }

    async fn index_histories(&self, histories: &[&[Note]]) -> Outcome<()> {
        let entry = |note: &Note, private_to| {
            let (terms, frequencies, length) = postings_for(note);
            json!({
                "note": note.id,
                "version": note.version,
                "needs_vectors": note.revision == note.version,
                "private_to": private_to,
                "length": length,
                "terms": terms,
                "frequencies": frequencies,
            })
        };
        let versions =
            histories.iter().flat_map(|versions| versions.iter().zip(private_to(versions)));
        let entries: Value = versions.map(|(note, private_to)| entry(note, private_to)).collect();
        let sql = "WITH r AS (SELECT * FROM jsonb_to_recordset($1) r (note text, version int,
                                  needs_vectors bool, private_to text, length int, terms text[],
                                  frequencies int[])),
                   queued AS (INSERT INTO backlog SELECT :tenant, note, version, private_to FROM r
                              WHERE needs_vectors)
                   INSERT INTO postings SELECT :tenant, term, note, version, frequency, length,
                                               private_to
                   FROM r, unnest(terms, frequencies) t (term, frequency)";
        if !histories.is_empty() {
            self.leave_vectors_to_worker();
        }
        self.run(sql, &[&entries]).await
    }

    /// A version whose text is that of the one before has `text_of` in place of `content`.
    fn note_rows(&self, versions: &[Note]) -> Vec<Value> {
        let (mut rows, mut text_of, mut digest) = (Vec::new(), 0, String::new());
        for ((place, note), private_to) in versions.iter().enumerate().zip(private_to(versions)) {
            let same_text =
                versions[..place].last().filter(|before| before.content == note.content);
            let mut row = json!(Note { content: Content::default(), ..note.clone() });
            if same_text.is_none() {
                text_of = note.version;
            }
            if same_text.is_none_or(|it| {
                (&it.project, it.visibility, it.handoff_branch())
                    != (&note.project, note.visibility, note.handoff_branch())
            }) {
                digest = format!("\\x{}", hex::encode(note.digest()));
            }
            let key = note.project_key();
            row["content"] = json!(same_text.is_none().then_some(&note.content));
            row["text_of"] = text_of.into();
            row["project_spelling"] = json!((note.project != key).then_some(&note.project));
            row["project"] = key.into();
            row["tenant"] = json!(self.tenant());
            row["bytes"] = note.content.as_str().len().into();
            row["digest"] = digest.as_str().into();
            row["private_to"] = json!(private_to);
            row["occurred_at"] = sql_time(note.occurred_at).into();
            row["created_at"] = sql_time(note.created_at).into();
            row["asserted_at"] = sql_time(note.attributes.asserted_at).into();
            row["confirmed_at"] = json!(note.attributes.confirmed_at.map(sql_time));
            row["expires_at"] = json!(note.attributes.expires_at.map(sql_time));
            row["valid_from"] = sql_time(note.changed_at).into();
            row["valid_to"] = json!(versions.get(place + 1).map(|next| sql_time(next.changed_at)));
            rows.push(row);
        }
        rows
    }
}

/// PostgreSQL has no year 0, which some programs write for an unknown date, and no negative ones.
pub(super) fn sql_time(instant: Timestamp) -> String {
    match TimeZone::UTC.to_datetime(instant).year() {
        1.. => instant.to_string(),
        year => format!("{:04}-{} BC", 1 - year, instant.strftime("%m-%d %T%.f+00")),
    }
}

/// Who alone may see each version. Making a note private hides every version before that too.
fn private_to(versions: &[Note]) -> impl Iterator<Item = Option<&str>> {
    let last = versions.iter().rfind(|note| note.private_to().is_some());
    versions.iter().map(move |note| last.filter(|it| it.version >= note.version)?.private_to())
}
