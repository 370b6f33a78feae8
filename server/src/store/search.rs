//! The statements of a search, of notes or of sections. Each is shaped, with `LATERAL` and
//! `OFFSET 0`, to have one plan.

use std::collections::HashMap;

use pgvector::Vector;
use tokio_postgres::Row;

use super::bindings::Bindings;
use super::corpus::{Corpus, Entry, Extent, Index, indexed_part};
use super::{Actor, Tx};
use crate::domain::failure::Outcome;
use crate::domain::fusion::Closest;

/// Rows read to tell how common something is. No counter is kept, so writes share no hot row.
const SAMPLE: i64 = 256;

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
    pub max_candidates: Option<i64>,
}

/// How often candidate `place` has term `term`. Both count from zero.
pub struct Posting {
    pub place: usize,
    pub term: usize,
    pub frequency: i32,
    pub length: i32,
}

impl<A: Actor> Tx<A> {
    /// A note counts once for a term, however many of its revisions have that term.
    pub async fn sample_postings(&self, index: Index, terms: &[&str]) -> Outcome<Vec<Sample>> {
        let sql = "SELECT s.* FROM unnest($1::text[]) WITH ORDINALITY q (term, place),
                   LATERAL (SELECT count(*), max(note), coalesce(avg(length), 0)::float8
                            FROM (SELECT DISTINCT ON (note) note, length FROM :postings
                                  WHERE tenant = :tenant AND term = q.term AND private_to IS NULL
                                  ORDER BY note LIMIT $2) p) s
                   ORDER BY q.place";
        // Ids are uniform, so how early in their range the sample filled up tells the whole number.
        let sample = |row: &Row| {
            let notes = match row.get(0) {
                SAMPLE => ((SAMPLE - 1) as f64 / crate::domain::ids::position(row.get("max")))
                    .max(SAMPLE as f64),
                count => count as f64,
            };
            Sample { notes, mean_length: row.get(2) }
        };
        Ok(self.rows(&index.tables_in(sql), &[&terms, &SAMPLE]).await?.iter().map(sample).collect())
    }

    pub async fn extent<C: Corpus>(&self, filter: &C) -> Outcome<Extent> {
        if let Some(filter) = filter.for_tallies() {
            return self.tallied_extent(&filter).await;
        }
        let (all, share) = tokio::try_join!(
            self.sample_postings(C::INDEX, &[""]),
            self.share_that_passes(filter)
        )?;
        Ok(Extent { all: all[0].notes, share })
    }

    /// Ids are random, so the first texts are a sample of all.
    async fn share_that_passes<C: Corpus>(&self, filter: &C) -> Outcome<f64> {
        let mut bindings = Bindings::default();
        // With a limit that it can see, the planner sorts all of a table that has no statistics yet.
        let sample = bindings.add(SAMPLE);
        let sql = format!(
            "SELECT coalesce(sum((SELECT count(*) FROM (SELECT WHERE {} OFFSET 0) passes))
                             / nullif(count(DISTINCT id), 0), 0)::float8
             FROM (SELECT * FROM :texts WHERE tenant = :tenant ORDER BY id LIMIT {sample}) n",
            filter.condition(&mut bindings)
        );
        Ok(self.row(&C::INDEX.tables_in(&sql), &bindings.values()).await?.get(0))
    }

    /// The best notes by BM25. It reads all postings of the terms, and filters only the winners.
    pub async fn by_keywords<C: Corpus>(
        &self,
        query: Weighted,
        filter: &C,
        limit: usize,
    ) -> Outcome<Vec<C::Entry>> {
        let mut bindings = Bindings::default();
        let (terms, weights) = (bindings.add(query.terms), bindings.add(query.weights));
        let (flat, per_word) = (bindings.add(query.flat), bindings.add(query.per_word));
        let max_candidates = bindings.add(query.max_candidates);
        let scored = format!(
            "SELECT p.note, p.revision,
                    sum(q.weight * p.frequency
                        / (p.frequency + {flat}::float8 + {per_word}::float8 * p.length)) AS score
             FROM unnest({terms}::text[], {weights}::float8[]) q (term, weight),
             LATERAL (SELECT note, revision, frequency, length FROM :postings
                      WHERE tenant = :tenant AND term = q.term OFFSET 0) p
             GROUP BY p.note, p.revision"
        );
        let scored = match C::INDEX {
            Index::Notes => {
                without_other_revisions(&scored, &max_candidates, filter, &mut bindings)
            }
            Index::Sections => scored,
        };
        let best = format!("{scored} ORDER BY score DESC LIMIT {max_candidates}");
        self.entries_of::<C>(&first_that_pass(&best, filter, limit, &mut bindings), bindings).await
    }

    /// The notes with the nearest passages, by the HNSW index. A note can come several times, and a
    /// selective filter can leave fewer than there are.
    pub async fn by_vector_index<C: Corpus>(
        &self,
        vector: &[f32],
        filter: &C,
        limit: usize,
        breadth: u32,
    ) -> Outcome<Vec<C::Entry>> {
        let mut bindings = Bindings::default();
        let nearest = format!(
            "SELECT note, revision FROM :passages WHERE tenant = :tenant AND model = :model
             ORDER BY {} <#> (SELECT {})",
            indexed_part("embedding", self.model.dimension),
            indexed_part(&bind_vector(vector, &mut bindings), self.model.dimension)
        );
        let settings = format!("SET LOCAL hnsw.ef_search = {breadth}");
        let sql = C::INDEX.tables_in(&first_that_pass(&nearest, filter, limit, &mut bindings));
        // The planner cannot know how early the walk ends, and would sort every vector instead.
        let rows = self.rows_without_sorting(&settings, &sql, &bindings.values()).await?;
        Ok(rows.iter().map(Entry::read).collect())
    }

    /// The notes with the nearest passages, by looking at every note that passes the filter.
    pub async fn by_vector_exactly<C: Corpus>(
        &self,
        vector: &[f32],
        filter: &C,
        limit: usize,
    ) -> Outcome<Vec<C::Entry>> {
        let mut bindings = Bindings::default();
        let (vector, count) = (bind_vector(vector, &mut bindings), bindings.add(limit as i64));
        let nearest = format!(
            "SELECT n.id AS note, n.revision
             FROM (SELECT id, revision FROM :texts n WHERE n.tenant = :tenant AND {} OFFSET 0) n,
             LATERAL (SELECT min(embedding <#> {vector}) AS distance FROM :passages
                      WHERE tenant = :tenant AND note = n.id AND revision = n.revision
                        AND model = :model) p
             WHERE p.distance IS NOT NULL ORDER BY p.distance LIMIT {count}",
            filter.condition(&mut bindings)
        );
        self.entries_of::<C>(&first_that_pass(&nearest, filter, limit, &mut bindings), bindings)
            .await
    }

    /// Those of these texts that pass the filter.
    pub async fn entries_among<C: Corpus>(
        &self,
        ids: &[&str],
        filter: &C,
    ) -> Outcome<Vec<C::Entry>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut bindings = Bindings::default();
        let ids = bindings.add(Vec::from_iter(ids.iter().map(|id| id.to_string())));
        let sql = format!(
            "SELECT {} FROM (SELECT * FROM :texts WHERE tenant = :tenant AND id = ANY ({ids})
                             OFFSET 0) n WHERE {}",
            C::Entry::COLUMNS,
            filter.condition(&mut bindings)
        );
        self.entries_of::<C>(&sql, bindings).await
    }

    /// Some of the texts that pass a filter which few do.
    pub async fn entries<C: Corpus>(&self, filter: &C, limit: usize) -> Outcome<Vec<C::Entry>> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT {} FROM :texts n WHERE n.tenant = :tenant AND {} LIMIT {limit}",
            C::Entry::COLUMNS,
            filter.condition(&mut bindings)
        );
        self.entries_of::<C>(&sql, bindings).await
    }

    async fn entries_of<C: Corpus>(&self, sql: &str, bindings: Bindings) -> Outcome<Vec<C::Entry>> {
        let rows = self.rows(&C::INDEX.tables_in(sql), &bindings.values()).await?;
        Ok(rows.iter().map(Entry::read).collect())
    }

    pub async fn postings<C: Corpus>(
        &self,
        candidates: &[C::Entry],
        terms: &[&str],
    ) -> Outcome<Vec<Posting>> {
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.id().as_ref()).collect();
        let sql = "SELECT q.place, p.* FROM unnest($2::text[]) WITH ORDINALITY q (term, place),
                   LATERAL (SELECT note, revision, frequency, length FROM :postings
                            WHERE tenant = :tenant AND term = q.term AND note = ANY ($1)
                            OFFSET 0) p";
        let places: HashMap<_, _> = candidates
            .iter()
            .enumerate()
            .map(|(place, c)| ((c.id().as_ref(), c.revision()), place))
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
        let rows = self.rows(&C::INDEX.tables_in(sql), &[&ids, &terms]).await?;
        Ok(rows.iter().filter_map(posting).collect())
    }

    /// One per candidate, and none for those whose vectors are pending.
    pub async fn closest_passages<C: Corpus>(
        &self,
        candidates: &[C::Entry],
        vector: &[f32],
    ) -> Outcome<Vec<Option<Closest>>> {
        let (ids, revisions): (Vec<_>, Vec<_>) = candidates
            .iter()
            .map(|entry| (entry.id().as_ref().to_owned(), entry.revision()))
            .unzip();
        let mut bindings = Bindings::default();
        let (ids, revisions) = (bindings.add(ids), bindings.add(revisions));
        let sql = format!(
            "SELECT c.place, p.start_byte, p.distance
             FROM unnest({ids}::text[], {revisions}::int[])
             WITH ORDINALITY c (note, revision, place),
             LATERAL (SELECT start_byte, embedding <#> {} AS distance FROM :passages
                      WHERE tenant = :tenant AND note = c.note AND revision = c.revision
                        AND model = :model
                      ORDER BY distance LIMIT 1) p",
            bind_vector(vector, &mut bindings)
        );
        let mut closest = vec![None; candidates.len()];
        for row in self.rows(&C::INDEX.tables_in(&sql), &bindings.values()).await? {
            let (start_byte, distance): (i32, f64) = (row.get(1), row.get(2));
            closest[place(&row, 0)] =
                Some(Closest { start_byte: start_byte as usize, cosine: -distance as f32 });
        }
        Ok(closest)
    }
}

/// A query that walks `ranked`, a list of notes and revisions, until enough have passed the filter.
fn first_that_pass<C: Corpus>(
    ranked: &str,
    filter: &C,
    limit: usize,
    bindings: &mut Bindings,
) -> String {
    let limit = bindings.add(limit as i64);
    format!(
        "SELECT {} FROM ({ranked} OFFSET 0) r,
         LATERAL (SELECT * FROM (SELECT * FROM :texts WHERE tenant = :tenant AND id = r.note
                                 OFFSET 0) n
                  WHERE n.revision = r.revision AND {} OFFSET 0) n
         LIMIT {limit}",
        C::Entry::COLUMNS,
        filter.condition(bindings)
    )
}

/// Reduces `scored`, a query of notes, revisions and scores, to the one later revision of each edited
/// note that passes the filter. Old revisions keep their postings for searches with `as_of`, and
/// those of one note could otherwise fill all `limit` places. First revisions are left for the
/// caller to filter, so a note that was never edited costs no look-up here.
fn without_other_revisions(
    scored: &str,
    limit: &str,
    filter: &impl Corpus,
    bindings: &mut Bindings,
) -> String {
    format!(
        "WITH scored AS MATERIALIZED ({scored})
         SELECT note, revision, score FROM scored WHERE revision = 1
         UNION ALL
         SELECT e.note, n.revision, e.scores[array_position(e.revisions, n.revision)]
         FROM (SELECT note, array_agg(revision) AS revisions, array_agg(score) AS scores
               FROM scored WHERE revision > 1
               GROUP BY note ORDER BY max(score) DESC LIMIT {limit}) e,
         LATERAL (SELECT n.revision
                  FROM (SELECT * FROM :texts WHERE tenant = :tenant AND id = e.note OFFSET 0) n
                  WHERE {} OFFSET 0) n
         WHERE n.revision = ANY (e.revisions)",
        filter.condition(bindings)
    )
}

/// As a subquery, the conversion to half precision runs once and not for each row.
fn bind_vector(vector: &[f32], bindings: &mut Bindings) -> String {
    format!("(SELECT {}::vector::halfvec(:dimension))", bindings.add(Vector::from(vector.to_vec())))
}

pub(super) fn place(row: &Row, column: usize) -> usize {
    row.get::<_, i64>(column) as usize - 1
}
