//! The statements of a search. Each is shaped, with `LATERAL` and `OFFSET 0`, to have one plan.

use std::collections::HashMap;

use jiff::Timestamp;
use pgvector::Vector;
use tokio_postgres::Row;

use super::Tx;
use super::filter::{Bindings, Filter};
use super::notes::id;
use crate::failure::Outcome;
use crate::note::NoteId;

/// Rows read to tell how common something is. No counter is kept, so writes share no hot row.
const SAMPLE: i64 = 256;
const CANDIDATE: &str = "n.id, n.version, n.revision, n.project, n.occurred_at, n.session_id, \
                         n.author,
    n.created_at, n.bytes";

/// A version of a note that passes the filter.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: NoteId,
    pub version: i32,
    pub revision: i32,
    pub project: String,
    pub occurred_at: Timestamp,
    pub session_id: String,
    pub author: String,
    pub created_at: Timestamp,
    pub bytes: i32,
}

/// The note that was written `steps` after candidate `place`, in the same session.
pub struct Neighbour {
    pub place: usize,
    pub steps: i64,
    pub candidate: Candidate,
}

/// What the first postings of a term tell of the team notes that have it.
pub struct Sample {
    pub notes: f64,
    pub mean_length: f64,
}

/// Terms with their weights, and BM25's length norm, `flat + per_word * length`.
pub struct Weighted {
    pub terms: Vec<String>,
    pub weights: Vec<f64>,
    pub flat: f64,
    pub per_word: f64,
    /// How many of the best notes are held against the filter. None means all.
    pub patience: Option<i64>,
}

/// How often candidate `place` has term `term`. Both count from zero.
pub struct Posting {
    pub place: usize,
    pub term: usize,
    pub frequency: i32,
    pub length: i32,
}

/// The passage of a note that is closest to the query.
#[derive(Clone, Copy)]
pub struct Closest {
    pub start_byte: usize,
    pub cosine: f32,
}

impl Tx {
    pub async fn sample_postings(&self, terms: &[&str]) -> Outcome<Vec<Sample>> {
        let sql = "SELECT s.* FROM unnest($1::text[]) WITH ORDINALITY q (term, place),
                   LATERAL (SELECT count(*), max(note), coalesce(avg(length), 0)::float8
                            FROM (SELECT note, length FROM postings
                                  WHERE tenant = :tenant AND term = q.term AND private_to IS NULL
                                  ORDER BY note LIMIT $2) p) s
                   ORDER BY q.place";
        // Ids are uniform, so how early in their range the sample filled up tells the whole number.
        let sample = |row: &Row| {
            let notes = match row.get(0) {
                SAMPLE => ((SAMPLE - 1) as f64 / id(row, "max").position()).max(SAMPLE as f64),
                count => count as f64,
            };
            Sample { notes, mean_length: row.get(2) }
        };
        Ok(self.rows(sql, &[&terms, &SAMPLE]).await?.iter().map(sample).collect())
    }

    /// The share of all versions that pass the filter. Ids are random, so the first are a sample.
    pub async fn share_that_passes(&self, filter: &Filter) -> Outcome<f64> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT coalesce(avg((SELECT count(*) FROM (SELECT WHERE {} OFFSET 0) passes)), 0)::float8
             FROM (SELECT * FROM notes WHERE tenant = :tenant ORDER BY id LIMIT {SAMPLE}) n",
            filter.condition(&mut bindings)
        );
        Ok(self.row(&sql, &bindings.values()).await?.get(0))
    }

    /// The best notes by BM25. It reads all postings of the terms, and filters only the winners.
    pub async fn by_keywords(
        &self,
        query: Weighted,
        filter: &Filter,
        limit: usize,
    ) -> Outcome<Vec<Candidate>> {
        let mut bindings = Bindings::default();
        let (terms, weights) = (bindings.add(query.terms), bindings.add(query.weights));
        let (flat, per_word) = (bindings.add(query.flat), bindings.add(query.per_word));
        let patience = bindings.add(query.patience);
        let scored = format!(
            "SELECT p.note, p.revision,
                    sum(q.weight * p.frequency
                        / (p.frequency + {flat}::float8 + {per_word}::float8 * p.length)) AS score
             FROM unnest({terms}::text[], {weights}::float8[]) q (term, weight),
             LATERAL (SELECT note, revision, frequency, length FROM postings
                      WHERE tenant = :tenant AND term = q.term OFFSET 0) p
             GROUP BY p.note, p.revision ORDER BY score DESC LIMIT {patience}"
        );
        self.first_that_pass(&scored, filter, limit, bindings).await
    }

    /// The notes with the nearest passages, by the HNSW index. A note can come several times, and a
    /// selective filter can leave fewer than there are.
    pub async fn by_vector_index(
        &self,
        vector: &[f32],
        filter: &Filter,
        limit: usize,
        breadth: u32,
    ) -> Outcome<Vec<Candidate>> {
        let mut bindings = Bindings::default();
        let nearest = format!(
            "SELECT note, revision FROM passages WHERE tenant = :tenant AND model = :model
             ORDER BY embedding::halfvec(:dimension) <#> {}",
            bind_vector(vector, &mut bindings)
        );
        // The planner cannot know how early the walk ends, and would sort every vector instead.
        self.script(&format!("SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = {breadth}"))
            .await?;
        let found = self.first_that_pass(&nearest, filter, limit, bindings).await?;
        self.script("SET LOCAL enable_sort = on").await.map(|()| found)
    }

    /// The notes with the nearest passages, by looking at every note that passes the filter.
    pub async fn by_vector_exactly(
        &self,
        vector: &[f32],
        filter: &Filter,
        limit: usize,
    ) -> Outcome<Vec<Candidate>> {
        let mut bindings = Bindings::default();
        let (vector, count) = (bind_vector(vector, &mut bindings), bindings.add(limit as i64));
        let nearest = format!(
            "SELECT n.id AS note, n.revision
             FROM (SELECT id, revision FROM notes n WHERE n.tenant = :tenant AND {} OFFSET 0) n,
             LATERAL (SELECT min(embedding <#> {vector}) AS distance FROM passages
                      WHERE tenant = :tenant AND note = n.id AND revision = n.revision
                        AND model = :model) p
             WHERE p.distance IS NOT NULL ORDER BY p.distance LIMIT {count}",
            filter.condition(&mut bindings)
        );
        self.first_that_pass(&nearest, filter, limit, bindings).await
    }

    /// Walks `ranked`, a list of notes and revisions, until enough of them have passed the filter.
    async fn first_that_pass(
        &self,
        ranked: &str,
        filter: &Filter,
        limit: usize,
        mut bindings: Bindings,
    ) -> Outcome<Vec<Candidate>> {
        let limit = bindings.add(limit as i64);
        let sql = format!(
            "SELECT {CANDIDATE} FROM ({ranked} OFFSET 0) r,
             LATERAL (SELECT * FROM (SELECT * FROM notes WHERE tenant = :tenant
               AND id = r.note OFFSET 0) n
                      WHERE n.revision = r.revision AND {} OFFSET 0) n
             LIMIT {limit}",
            filter.condition(&mut bindings)
        );
        Ok(self.rows(&sql, &bindings.values()).await?.iter().map(candidate).collect())
    }

    pub async fn postings(
        &self,
        candidates: &[Candidate],
        terms: &[&str],
    ) -> Outcome<Vec<Posting>> {
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.id.as_str()).collect();
        let sql = "SELECT q.place, p.* FROM unnest($2::text[]) WITH ORDINALITY q (term, place),
                   LATERAL (SELECT note, revision, frequency, length FROM postings
                            WHERE tenant = :tenant AND term = q.term AND note = ANY ($1)
                            OFFSET 0) p";
        let places: HashMap<_, _> = candidates
            .iter()
            .enumerate()
            .map(|(place, c)| ((c.id.as_str(), c.revision), place))
            .collect();
        let posting = |row: &Row| {
            let candidate = *places.get(&(row.get(1), row.get(2)))?;
            Some(Posting {
                place: candidate,
                term: place(row, 0),
                frequency: row.get(3),
                length: row.get(4),
            })
        };
        Ok(self.rows(sql, &[&ids, &terms]).await?.iter().filter_map(posting).collect())
    }

    /// One per candidate, and none for those whose vectors are pending.
    pub async fn closest_passages(
        &self,
        candidates: &[Candidate],
        vector: &[f32],
    ) -> Outcome<Vec<Option<Closest>>> {
        let (ids, revisions) = revisions(candidates);
        let mut bindings = Bindings::default();
        let (ids, revisions) = (bindings.add(ids), bindings.add(revisions));
        let sql = format!(
            "SELECT c.place, p.start_byte, p.distance
             FROM unnest({ids}::text[], {revisions}::int[])
             WITH ORDINALITY c (note, revision, place),
             LATERAL (SELECT start_byte, embedding <#> {} AS distance FROM passages
                      WHERE tenant = :tenant AND note = c.note AND revision = c.revision
                        AND model = :model
                      ORDER BY distance LIMIT 1) p",
            bind_vector(vector, &mut bindings)
        );
        let mut closest = vec![None; candidates.len()];
        for row in self.rows(&sql, &bindings.values()).await? {
            let (start_byte, distance): (i32, f64) = (row.get(1), row.get(2));
            closest[place(&row, 0)] =
                Some(Closest { start_byte: start_byte as usize, cosine: -distance as f32 });
        }
        Ok(closest)
    }

    /// The two notes on either side of each candidate, where they pass the filter.
    pub async fn neighbours(
        &self,
        candidates: &[&Candidate],
        filter: &Filter,
    ) -> Outcome<Vec<Neighbour>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let mut bindings = Bindings::default();
        let sessions =
            bindings.add(candidates.iter().map(|c| c.session_id.clone()).collect::<Vec<_>>());
        let authors = bindings.add(candidates.iter().map(|c| c.author.clone()).collect::<Vec<_>>());
        let times = bindings.add(candidates.iter().map(|c| c.created_at).collect::<Vec<_>>());
        let standing = Filter { as_of: filter.as_of, ..Filter::default() }.condition(&mut bindings);
        let side = |comparison, direction, sign| {
            format!(
                "(SELECT n.*, {sign} row_number() OVER (ORDER BY n.created_at {direction})
                 AS steps FROM (
                      SELECT * FROM notes n WHERE n.tenant = :tenant AND n.session_id = c.session
                        AND n.author = c.author AND n.created_at {comparison} c.at AND {standing}
                      ORDER BY n.created_at {direction} LIMIT 2) n)"
            )
        };
        let sql = format!(
            "SELECT {CANDIDATE}, c.place, n.steps
             FROM unnest({sessions}::text[], {authors}::text[], {times}::timestamptz[])
                  WITH ORDINALITY c (session, author, at, place),
             LATERAL (SELECT * FROM ({} UNION ALL {}) n WHERE {} OFFSET 0) n",
            side(">", "ASC", "+"),
            side("<", "DESC", "-"),
            filter.condition(&mut bindings)
        );
        let neighbour = |row: &Row| Neighbour {
            place: place(row, 9),
            steps: row.get("steps"),
            candidate: candidate(row),
        };
        Ok(self.rows(&sql, &bindings.values()).await?.iter().map(neighbour).collect())
    }
}

/// As a subquery, the conversion to half precision runs once and not for each row.
fn bind_vector(vector: &[f32], bindings: &mut Bindings) -> String {
    format!("(SELECT {}::vector::halfvec(:dimension))", bindings.add(Vector::from(vector.to_vec())))
}

fn revisions(candidates: &[Candidate]) -> (Vec<String>, Vec<i32>) {
    candidates.iter().map(|candidate| (candidate.id.to_string(), candidate.revision)).unzip()
}

fn place(row: &Row, column: usize) -> usize {
    row.get::<_, i64>(column) as usize - 1
}

fn candidate(row: &Row) -> Candidate {
    Candidate {
        id: id(row, "id"),
        version: row.get(1),
        revision: row.get(2),
        project: row.get(3),
        occurred_at: row.get(4),
        session_id: row.get(5),
        author: row.get(6),
        created_at: row.get(7),
        bytes: row.get(8),
    }
}
