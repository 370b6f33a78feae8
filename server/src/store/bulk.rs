//! Reads and writes many notes in a few statements, for imports.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::MemberTx;
use super::index::postings_for;
use super::notes::{COLUMNS, read};
use crate::domain::failure::Outcome;
use crate::domain::note::{Content, Note, NoteId};

impl MemberTx {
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

    /// The notes from these origins that nothing has superseded, each with its first text.
    pub async fn notes_from(&self, origins: &[String]) -> Outcome<Vec<(Note, String)>> {
        let sql = format!(
            "SELECT {COLUMNS}, (SELECT content FROM notes WHERE tenant = :tenant AND id = n.id
                                ORDER BY version LIMIT 1) AS first_content
             FROM unnest($1::text[]) q (origin),
             LATERAL (SELECT * FROM notes WHERE origin = q.origin OFFSET 0) n
             WHERE n.tenant = :tenant AND n.valid_to IS NULL AND n.status <> 'superseded'"
        );
        let rows = self.rows(&sql, &[&origins]).await?;
        rows.iter().map(|row| Ok((read(row)?, row.get("first_content")))).collect()
    }

    /// Stores whole histories, searchable by keyword and in the backlog. It leaves out a note whose
    /// id is taken or that lost a race against an identical one, and gives the ids of the rest.
    pub async fn add_histories(&self, histories: &[&[Note]]) -> Outcome<HashSet<NoteId>> {
        let mut rows: Vec<_> = histories.iter().map(|versions| self.note_rows(versions)).collect();
        // In one order, or two imports of the same notes could each wait for the other.
        let insert = "INSERT INTO notes SELECT * FROM jsonb_populate_recordset(NULL::notes, $1)
                      ORDER BY digest ON CONFLICT DO NOTHING RETURNING id";
        let firsts: Value = rows.iter_mut().map(|rows| rows.remove(0)).collect();
        let added: HashSet<_> =
            self.rows(insert, &[&firsts]).await?.iter().map(|row| row.get("id")).collect();

        let is_added = |(versions, _): &(&[Note], _)| added.contains(&versions[0].id);
        let (histories, later): (Vec<_>, Vec<_>) =
            histories.iter().copied().zip(rows).filter(is_added).unzip();
        let (with_text, without): (Vec<_>, Vec<_>) =
            later.into_iter().flatten().partition(|row| row["content"].is_string());
        self.run(insert, &[&Value::from(with_text)]).await?;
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
            if same_text
                .is_none_or(|it| (&it.project, it.visibility) != (&note.project, note.visibility))
            {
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
