//! Writes what search reads: postings, passages, and the backlog of missing vectors.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use agent_memory_models::protocol::{Fingerprint, ModelInfo};
use pgvector::Vector;
use serde_json::{Value, json};
use tokio_postgres::Row;

use super::corpus::Index;
use super::{Actor, Tx, WorkerTx};
use super::{note_rows, sections};
use crate::domain::document::Part;
use crate::domain::failure::Outcome;
use crate::domain::job::JobKind;
use crate::domain::note::Note;
use crate::domain::text::terms::{Terms, claim_terms, tag_term};

/// The vector of one stretch of a text.
pub struct Passage {
    pub start_byte: usize,
    pub vector: Vec<f32>,
}

/// A revision that lacks its vectors.
pub struct Pending {
    /// Of a note or a section, as the index says.
    pub id: String,
    pub revision: i32,
    pub text: Text,
}

/// What vectors are made from.
pub enum Text {
    Note { content: String, when: Vec<String> },
    Section(Part),
}

impl Text {
    pub fn content(&self) -> &str {
        match self {
            Self::Note { content, .. } | Self::Section(Part { content, .. }) => content,
        }
    }
}

/// Takes a list of [`index_entry`] for versions that are stored, and whether they lack their vectors.
/// The planner takes any such list for 100 rows, and without the limits would read all notes of a small store.
pub(super) const INDEX_VERSIONS: &str = "
    WITH entries AS (
        SELECT e.*, v.audience, v.revision = v.version AS needs_vectors, n.revision = v.version AS is_present
        FROM jsonb_to_recordset($1) e (note text, version int, length int, terms text[], frequencies int[]),
        LATERAL (SELECT audience, revision, version FROM note_versions
                 WHERE (tenant, id, version) = (this_tenant(), e.note, e.version) LIMIT 1) v,
        LATERAL (SELECT revision FROM notes WHERE (tenant, id) = (this_tenant(), e.note) LIMIT 1) n),
    queued AS (
        INSERT INTO backlog (tenant, note, revision, audience)
        SELECT this_tenant(), note, version, audience FROM entries WHERE needs_vectors AND $2),
    past AS (
        INSERT INTO past_postings (tenant, term, note, revision, frequency, length, audience)
        SELECT this_tenant(), term, note, version, frequency, length, audience
        FROM entries, unnest(terms, frequencies) t (term, frequency) WHERE NOT is_present)
    INSERT INTO postings (tenant, term, note, revision, frequency, length, audience)
    SELECT this_tenant(), term, note, version, frequency, length, audience
    FROM entries, unnest(terms, frequencies) t (term, frequency) WHERE is_present";

/// The terms, with the empty one that every revision has, and their frequencies.
pub(super) fn postings_of(terms: &Terms) -> (Vec<&str>, Vec<i32>) {
    terms.frequencies.iter().map(|(term, count)| (term.as_str(), *count)).chain([("", 1)]).unzip()
}

/// The terms that are stored under this version's number. None if an earlier version's stand for it.
pub(super) fn index_entry(note: &Note) -> Option<Value> {
    let (terms, length): (Vec<_>, _) = match note.revision.cmp(&note.version) {
        Ordering::Less => return None,
        // A later version's words stand for its own, but its tags may differ.
        Ordering::Greater => (note.tags.iter().map(|tag| (tag_term(tag), 1)).collect(), 0),
        Ordering::Equal => {
            let mut terms = Terms::of_note(note.content.as_str(), &note.tags);
            terms.add_words_of(&note.attributes.triggers.when.join("\n"));
            let Terms { mut frequencies, length, .. } = terms;
            frequencies.extend(claim_terms(&note.claim()).map(|term| (term, 1)));
            (frequencies.into_iter().chain([(String::new(), 1)]).collect(), length)
        }
    };
    let (terms, frequencies): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
    let Note { id, version, .. } = note;
    Some(
        json!({ "note": id, "version": version, "length": length, "terms": terms, "frequencies": frequencies }),
    )
}

impl<A: Actor> Tx<A> {
    /// Has the commit queue the job that works through the backlog.
    pub fn leave_vectors_to_worker(&self) {
        self.needs_vectors.store(true, Relaxed);
    }

    /// For a writer that stores the vectors itself after this commit. The commit then touches no
    /// job and wakes no worker. If the writer dies first, the worker's sweep finds the backlog.
    pub fn leave_vectors_to_caller(&self) {
        self.needs_vectors.store(false, Relaxed);
    }

    /// Runs just before the commit, because a tenant's writers share the job's row.
    pub(super) async fn queue_needed_vectors(&self) -> Outcome<()> {
        if self.needs_vectors.load(Relaxed) {
            self.queue_job(JobKind::Vectors, "").await?;
        }
        Ok(())
    }

    pub async fn backlog_length(&self, index: Index) -> Outcome<i64> {
        let sql = match index {
            Index::Sections => "SELECT count(*) FROM section_backlog WHERE tenant = this_tenant()",
            Index::Notes | Index::History => {
                "SELECT count(*) FROM backlog WHERE tenant = this_tenant()"
            }
        };
        self.value(sql, &[]).await
    }

    /// Goes with the storing of vectors. The tenant's first fingerprint of a model stays.
    pub async fn keep_fingerprint(&self, model: &ModelInfo) -> Outcome<()> {
        match model.fingerprint.as_ref().filter(|_| self.model.fingerprints.is_empty()) {
            Some(Fingerprint(numbers)) => {
                let sql = "INSERT INTO fingerprints VALUES (this_tenant(), $2, $1) ON CONFLICT DO NOTHING";
                self.run(sql, &[numbers, &self.model.id]).await
            }
            None => Ok(()),
        }
    }

    /// Stores a pending revision's passages, unless another worker has done so or it was purged. Says
    /// whether they are those of a note's present text.
    pub async fn store_passages(
        &self,
        index: Index,
        (id, revision): (&str, i32),
        passages: &[Passage],
    ) -> Outcome<bool> {
        let (starts, vectors): (Vec<_>, Vec<_>) =
            passages.iter().map(|p| (p.start_byte as i32, Vector::from(p.vector.clone()))).unzip();
        let sql = match index {
            // The note is locked before its backlog, in the order of a call that hides it.
            Index::Notes | Index::History => "
                WITH n AS (SELECT revision = $4 AS is_present FROM notes
                           WHERE tenant = this_tenant() AND id = $3 FOR KEY SHARE),
                done AS (DELETE FROM backlog USING n
                         WHERE tenant = this_tenant() AND note = $3 AND revision = $4
                         RETURNING tenant, note, revision, audience, is_present),
                new AS (SELECT * FROM done, unnest($1::int[], $2::vector[]) p (start_byte, embedding)),
                past AS (INSERT INTO past_passages (tenant, note, revision, audience, model, start_byte, embedding)
                         SELECT tenant, note, revision, audience, $5, start_byte, embedding FROM new
                         WHERE NOT is_present ON CONFLICT DO NOTHING)
                INSERT INTO passages (tenant, note, revision, audience, model, start_byte, embedding)
                SELECT tenant, note, revision, audience, $5, start_byte, embedding FROM new
                WHERE is_present ON CONFLICT DO NOTHING RETURNING true",
            Index::Sections => "
                WITH done AS (DELETE FROM section_backlog
                              WHERE tenant = this_tenant() AND note = $3 AND revision = $4 RETURNING *)
                INSERT INTO section_passages (tenant, note, revision, model, start_byte, embedding)
                SELECT tenant, note, revision, $5, start_byte, embedding
                FROM done, unnest($1::int[], $2::vector[]) p (start_byte, embedding) ON CONFLICT DO NOTHING",
        };
        Ok(!self.rows(sql, &[&starts, &vectors, &id, &revision, &self.model.id]).await?.is_empty())
    }
}

impl WorkerTx {
    /// Queues the vectors job if there is a backlog without one, as a writer's crash leaves.
    pub async fn queue_forgotten_vectors(&self) -> Outcome<()> {
        let sql = "INSERT INTO jobs (tenant, kind, subject) SELECT this_tenant(), 'vectors', ''
                   WHERE EXISTS (SELECT FROM backlog WHERE tenant = this_tenant())
                      OR EXISTS (SELECT FROM section_backlog WHERE tenant = this_tenant())
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[]).await
    }

    /// The revisions that lack vectors and come after this id and revision, in that order.
    pub async fn backlog(
        &self,
        index: Index,
        after: (&str, i32),
        limit: usize,
    ) -> Outcome<Vec<Pending>> {
        let sql = match index {
            Index::Notes | Index::History => "
                SELECT v.* FROM (SELECT note, revision FROM backlog
                                 WHERE tenant = this_tenant() AND (note, revision) > ($1, $2)
                                 ORDER BY note, revision LIMIT $3) b
                JOIN note_versions v ON (v.tenant, v.id, v.version) = (this_tenant(), b.note, b.revision)
                ORDER BY b.note, b.revision",
            Index::Sections => "
                SELECT s.* FROM (SELECT note, revision FROM section_backlog
                                 WHERE tenant = this_tenant() AND (note, revision) > ($1, $2)
                                 ORDER BY note, revision LIMIT $3) b
                JOIN sections s ON (s.tenant, s.id, s.revision) = (this_tenant(), b.note, b.revision)
                ORDER BY b.note, b.revision",
        };
        let rows = self.rows(sql, &[&after.0, &after.1, &(limit as i64)]).await?;
        let pending = |row| {
            let text = match index {
                Index::Notes | Index::History => Text::Note {
                    content: Row::get(row, "content"),
                    when: note_rows::triggers(row)?.when,
                },
                Index::Sections => Text::Section(sections::read(row)?.part),
            };
            Ok(Pending { id: row.get("id"), revision: row.get("revision"), text })
        };
        rows.iter().map(pending).collect()
    }
}
