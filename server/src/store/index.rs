//! Writes what search reads: postings, passages, and the backlog of missing vectors.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use agent_memory_models::protocol::{Fingerprint, ModelInfo};
use pgvector::Vector;
use tokio_postgres::Row;

use super::corpus::Index;
use super::{Actor, Editor, Tx, WorkerTx};
use super::{notes, sections};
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

pub(super) const INSERT_POSTINGS: &str = "
    INSERT INTO postings (tenant, term, frequency, note, revision, length, private_to)
    SELECT :tenant, term, frequency, $3, $4, $5, $6
    FROM unnest($1::text[], $2::int[]) t (term, frequency)";

/// The terms, with the empty one that every revision has, and their frequencies.
pub(super) fn postings_of(terms: &Terms) -> (Vec<&str>, Vec<i32>) {
    terms.frequencies.iter().map(|(term, count)| (term.as_str(), *count)).chain([("", 1)]).unzip()
}

/// The terms that are stored under this version's number, their frequencies, and its length.
pub(super) fn postings_for(note: &Note) -> (Vec<String>, Vec<i32>, i32) {
    let (terms, length): (Vec<_>, _) = match note.revision.cmp(&note.version) {
        Ordering::Less => (Vec::new(), 0),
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
    let (terms, frequencies) = terms.into_iter().unzip();
    (terms, frequencies, length)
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
        let sql = index.tables_in("SELECT count(*) FROM :backlog WHERE tenant = :tenant");
        Ok(self.row(&sql, &[]).await?.get(0))
    }

    /// Goes with the storing of vectors. The tenant's first fingerprint of a model stays.
    pub async fn keep_fingerprint(&self, model: &ModelInfo) -> Outcome<()> {
        match model.fingerprint.as_ref().filter(|_| self.model.fingerprints.is_empty()) {
            Some(Fingerprint(numbers)) => {
                let sql =
                    "INSERT INTO fingerprints VALUES (:tenant, :model, $1) ON CONFLICT DO NOTHING";
                self.run(sql, &[numbers]).await
            }
            None => Ok(()),
        }
    }

    /// Stores a pending revision's passages, unless another worker has done so or it was purged.
    pub async fn settle(
        &self,
        index: Index,
        (id, revision): (&str, i32),
        passages: &[Passage],
    ) -> Outcome<()> {
        let (starts, vectors): (Vec<_>, Vec<_>) =
            passages.iter().map(|p| (p.start_byte as i32, Vector::from(p.vector.clone()))).unzip();
        let sql = "WITH settled AS (DELETE FROM :backlog
                                    WHERE tenant = :tenant AND note = $3 AND revision = $4
                                    RETURNING private_to)
                   INSERT INTO :passages (tenant, model, start_byte, embedding, note, revision,
                                          private_to)
                   SELECT :tenant, :model, start_byte, embedding::halfvec(:dimension), $3, $4,
                          private_to
                   FROM settled, unnest($1::int[], $2::vector[]) p (start_byte, embedding)
                   ON CONFLICT DO NOTHING";
        self.run(&index.tables_in(sql), &[&starts, &vectors, &id, &revision]).await
    }
}

impl<A: Editor> Tx<A> {
    /// Makes a new revision searchable by keyword, and leaves its vectors to the worker.
    pub async fn index(&self, note: &Note) -> Outcome<()> {
        self.leave_vectors_to_worker();
        let ((terms, frequencies, length), id) = (postings_for(note), note.id.as_str());
        let sql = format!(
            "WITH queued AS (INSERT INTO backlog VALUES (:tenant, $3, $4, $6)) {INSERT_POSTINGS}"
        );
        self.run(&sql, &[&terms, &frequencies, &id, &note.revision, &length, &note.private_to()])
            .await
    }
}

impl WorkerTx {
    /// Queues the vectors job if there is a backlog without one, as a writer's crash leaves.
    pub async fn queue_forgotten_vectors(&self) -> Outcome<()> {
        let sql = "INSERT INTO jobs (tenant, kind, subject) SELECT :tenant, 'vectors', ''
                   WHERE EXISTS (SELECT FROM backlog WHERE tenant = :tenant)
                      OR EXISTS (SELECT FROM section_backlog WHERE tenant = :tenant)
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
        let version = if index == Index::Notes { "version" } else { "revision" };
        let sql = format!(
            "SELECT n.* FROM (SELECT note, revision FROM :backlog
                              WHERE tenant = :tenant AND (note, revision) > ($1, $2)
                              ORDER BY note, revision LIMIT $3) b,
             LATERAL (SELECT * FROM :texts WHERE tenant = :tenant AND id = b.note
                        AND {version} = b.revision OFFSET 0) n"
        );
        let rows =
            self.rows(&index.tables_in(&sql), &[&after.0, &after.1, &(limit as i64)]).await?;
        let pending = |row| {
            let text = match index {
                Index::Notes => Text::Note {
                    content: Row::get(row, "content"),
                    when: notes::triggers(row)?.when,
                },
                Index::Sections => Text::Section(sections::read(row)?.part),
            };
            Ok(Pending { id: row.get("id"), revision: row.get("revision"), text })
        };
        rows.iter().map(pending).collect()
    }
}
