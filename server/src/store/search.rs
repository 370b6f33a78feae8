//! The statements of a search. They are the only ones that are put together at run time, from a filter's
//! condition and the names of an index's tables.

use std::collections::HashMap;

use pgvector::Vector;
use postgres_from_row::FromRow;
use tokio_postgres::Row;

use super::bindings::Bindings;
use super::corpus::{Corpus, Entry, Extent, Index, Tables, indexed_part};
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

/// Terms with their weights, and BM25's length norm, `norm_base + norm_per_word * length`.
pub struct Weighted {
    pub terms: Vec<String>,
    pub weights: Vec<f64>,
    pub norm_base: f64,
    pub norm_per_word: f64,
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
    pub async fn sample_postings(&self, index: Index, terms: &[&str]) -> Outcome<Vec<Sample>> {
        // Earlier texts must not make a term seem commoner.
        let postings = if index == Index::History { Index::Notes } else { index }.tables().postings;
        let sql = format!(
            "SELECT s.* FROM unnest($1::text[]) WITH ORDINALITY q (term, place),
             LATERAL (SELECT count(*), max(note), coalesce(avg(length), 0)::float8 AS mean_length
                      FROM (SELECT note, length FROM {postings}
                            WHERE tenant = this_tenant() AND term = q.term AND audience = ''
                            ORDER BY note LIMIT {SAMPLE}) p) s
             ORDER BY q.place"
        );
        // Ids are uniform, so how early in their range the sample filled up tells the whole number.
        let sample = |row: &Row| {
            let notes = match row.get("count") {
                SAMPLE => ((SAMPLE - 1) as f64 / crate::domain::ids::position(row.get("max")))
                    .max(SAMPLE as f64),
                count => count as f64,
            };
            Sample { notes, mean_length: row.get("mean_length") }
        };
        Ok(self.rows(&sql, &[&terms]).await?.iter().map(sample).collect())
    }

    pub async fn extent<C: Corpus>(&self, filter: &C) -> Outcome<Extent> {
        if let Some(filter) = filter.for_tallies() {
            return self.tallied_extent(&filter).await;
        }
        let (all, share) = tokio::try_join!(
            self.sample_postings(filter.index(), &[""]),
            self.share_that_passes(filter)
        )?;
        Ok(Extent { all: all[0].notes, share })
    }

    /// Ids are random, so the first texts are a sample of all.
    async fn share_that_passes<C: Corpus>(&self, filter: &C) -> Outcome<f64> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT coalesce(sum((SELECT count(*) FROM (SELECT WHERE {} OFFSET 0) passes))
                             / nullif(count(DISTINCT id), 0), 0)::float8
             FROM (SELECT * FROM {} WHERE tenant = this_tenant() ORDER BY id LIMIT {SAMPLE}) n",
            filter.condition(&mut bindings),
            filter.index().tables().texts
        );
        self.value(&sql, &bindings.values()).await
    }

    /// The best notes by BM25. It reads all postings of the terms, and filters only the winners.
    pub async fn by_keywords<C: Corpus>(
        &self,
        query: Weighted,
        filter: &C,
        limit: usize,
    ) -> Outcome<Vec<C::Entry>> {
        if query.terms.is_empty() {
            return Ok(Vec::new());
        }
        let mut bindings = Bindings::default();
        let (terms, weights) = (bindings.add(query.terms), bindings.add(query.weights));
        let (norm_base, norm_per_word) =
            (bindings.add(query.norm_base), bindings.add(query.norm_per_word));
        // The earlier texts of one note could take every place.
        let max_candidates = query.max_candidates.filter(|_| filter.index() != Index::History);
        let best = format!(
            "SELECT p.note, p.revision
             FROM unnest({terms}::text[], {weights}::float8[]) q (term, weight)
             JOIN {} p ON (p.tenant, p.term) = (this_tenant(), q.term)
             GROUP BY p.note, p.revision
             ORDER BY sum(q.weight * p.frequency
                          / (p.frequency + {norm_base}::float8 + {norm_per_word}::float8 * p.length)) DESC
             LIMIT {}",
            filter.index().tables().postings,
            bindings.add(max_candidates)
        );
        self.fetch(&first_that_pass(&best, filter, limit, &mut bindings), &bindings.values()).await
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
        // Each model has an index of its own, which the planner finds only by a literal.
        let nearest = format!(
            "SELECT note, revision FROM {} WHERE tenant = this_tenant() AND model = {}
             ORDER BY {} <#> (SELECT {})",
            filter.index().tables().passages,
            self.model.id,
            indexed_part("embedding", self.model.dimension),
            indexed_part(&bind_vector(vector, &mut bindings), self.model.dimension)
        );
        let sql = first_that_pass(&nearest, filter, limit, &mut bindings);
        // The planner cannot know how early the walk ends, and would sort every vector instead.
        let before = format!("SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = {breadth}");
        let settings = [&before, "SET LOCAL enable_sort = on"];
        let rows = self.rows_between(settings, &sql, &bindings.values()).await?;
        Ok(rows.iter().map(FromRow::from_row).collect())
    }

    /// The notes with the nearest passages, by looking at every note that passes the filter.
    pub async fn by_vector_exactly<C: Corpus>(
        &self,
        vector: &[f32],
        filter: &C,
        limit: usize,
    ) -> Outcome<Vec<C::Entry>> {
        let (mut bindings, Tables { texts, passages, .. }) =
            (Bindings::default(), filter.index().tables());
        let (vector, count) = (bind_vector(vector, &mut bindings), bindings.add(limit as i64));
        let nearest = format!(
            "SELECT n.id AS note, n.revision FROM {texts} n,
             LATERAL (SELECT min(embedding <#> {vector}) AS distance FROM {passages}
                      WHERE (tenant, note, revision, model) = (this_tenant(), n.id, n.revision, {})) p
             WHERE n.tenant = this_tenant() AND {} AND p.distance IS NOT NULL
             ORDER BY p.distance LIMIT {count}",
            self.model.id,
            filter.condition(&mut bindings)
        );
        let sql = first_that_pass(&nearest, filter, limit, &mut bindings);
        let rows = self.rows_by_custom_plan(&sql, &bindings.values()).await?;
        Ok(rows.iter().map(FromRow::from_row).collect())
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
            "SELECT {} FROM {} n WHERE tenant = this_tenant() AND id = ANY ({ids}) AND {}",
            C::Entry::COLUMNS,
            filter.index().tables().texts,
            filter.condition(&mut bindings)
        );
        self.fetch(&sql, &bindings.values()).await
    }

    /// Some of the texts that pass a filter which few do.
    pub async fn entries<C: Corpus>(&self, filter: &C, limit: usize) -> Outcome<Vec<C::Entry>> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT {} FROM {} n WHERE n.tenant = this_tenant() AND {} LIMIT {limit}",
            C::Entry::COLUMNS,
            filter.index().tables().texts,
            filter.condition(&mut bindings)
        );
        self.fetch(&sql, &bindings.values()).await
    }

    pub async fn postings(
        &self,
        index: Index,
        candidates: &[impl Entry],
        terms: &[&str],
    ) -> Outcome<Vec<Posting>> {
        let ids: Vec<_> = candidates.iter().map(|candidate| candidate.id().as_ref()).collect();
        let sql = format!(
            "SELECT q.place, p.note, p.revision, p.frequency, p.length
             FROM unnest($2::text[]) WITH ORDINALITY q (term, place),
             LATERAL (SELECT * FROM {} WHERE tenant = this_tenant() AND term = q.term AND note = ANY ($1)
                      OFFSET 0) p",
            index.tables().postings
        );
        let places: HashMap<_, _> = candidates
            .iter()
            .enumerate()
            .map(|(place, c)| ((c.id().as_ref(), c.revision()), place))
            .collect();
        let posting = |row: &Row| {
            Some(Posting {
                place: *places.get(&(row.get("note"), row.get("revision")))?,
                term: place(row),
                frequency: row.get("frequency"),
                length: row.get("length"),
            })
        };
        Ok(self.rows(&sql, &[&ids, &terms]).await?.iter().filter_map(posting).collect())
    }

    /// One per candidate, and none for those whose vectors are pending.
    pub async fn closest_passages(
        &self,
        index: Index,
        candidates: &[impl Entry],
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
             FROM unnest({ids}::text[], {revisions}::int[]) WITH ORDINALITY c (note, revision, place),
             LATERAL (SELECT start_byte, embedding <#> {} AS distance FROM {}
                      WHERE (tenant, note, revision, model) = (this_tenant(), c.note, c.revision, {})
                      ORDER BY distance LIMIT 1) p",
            bind_vector(vector, &mut bindings),
            index.tables().passages,
            self.model.id
        );
        let mut closest = vec![None; candidates.len()];
        for row in self.rows(&sql, &bindings.values()).await? {
            let (start_byte, distance): (i32, f64) = (row.get("start_byte"), row.get("distance"));
            closest[place(&row)] =
                Some(Closest { start_byte: start_byte as usize, cosine: -distance as f32 });
        }
        Ok(closest)
    }
}

/// A query that walks `ranked`, a list of notes and revisions, until enough have passed the filter.
/// Without `OFFSET 0` the planner could start from the filter, and lose that order.
fn first_that_pass<C: Corpus>(
    ranked: &str,
    filter: &C,
    limit: usize,
    bindings: &mut Bindings,
) -> String {
    let limit = bindings.add(limit as i64);
    format!(
        "SELECT {} FROM ({ranked} OFFSET 0) r,
         LATERAL (SELECT * FROM (SELECT * FROM {} WHERE tenant = this_tenant() AND id = r.note AND {}
                                 OFFSET 0) n
                  WHERE n.revision = r.revision AND {} OFFSET 0) n
         LIMIT {limit}",
        C::Entry::COLUMNS,
        filter.index().tables().texts,
        filter.condition_on_id("r.note", bindings),
        filter.condition(bindings)
    )
}

/// As a subquery, the conversion to half precision runs once and not for each row.
fn bind_vector(vector: &[f32], bindings: &mut Bindings) -> String {
    format!("(SELECT {}::vector::halfvec)", bindings.add(Vector::from(vector.to_vec())))
}

/// Counts from zero, where `WITH ORDINALITY` counts from one.
pub(super) fn place(row: &Row) -> usize {
    row.get::<_, i64>("place") as usize - 1
}
