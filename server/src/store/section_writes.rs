//! Replaces and removes the sections of documents. A section that lives on keeps its id, and while
//! its text is the same, its vectors too.

use agent_memory_api::project;
use agent_memory_code::symbols::Definition;
use postgres_from_row::FromRow;
use serde::Serialize;
use tokio_postgres::types::Json;

use super::CuratorTx;
use super::index::postings_of;
use crate::domain::document::{Document, Part, Source};
use crate::domain::failure::Outcome;
use crate::domain::ids::{self, SectionId};
use crate::domain::lineage::{self, Likeness};
use crate::domain::link::{DocumentPath, Link};
use crate::domain::text::outline;

/// A longer target is no file that could be indexed, and would not fit the index of links.
const MAX_TARGET_BYTES: usize = 1024;
/// A section's postings take many times the memory of its text, so a long document goes in parts.
const SECTIONS_AT_ONCE: usize = 200;

#[derive(FromRow)]
struct Stored {
    id: SectionId,
    revision: i32,
    path: String,
    trail: Vec<String>,
    digest: String,
}

/// A row of `sections`, without what its source gives it.
#[derive(Debug, Serialize)]
struct Row<'a> {
    id: SectionId,
    revision: i32,
    path: &'a str,
    place: usize,
    #[serde(flatten)]
    part: &'a Part,
    digest: String,
    #[serde(skip)]
    has_new_text: bool,
    #[serde(skip)]
    definitions: &'a [Definition],
}

impl CuratorTx {
    /// Puts these in place of the documents at their paths. They may take over sections from the
    /// documents at `vanished`, whose files have been renamed or deleted. That list is sorted.
    pub async fn replace_documents(
        &self,
        source: &Source,
        documents: &[Document],
        vanished: &[String],
    ) -> Outcome<()> {
        let mut rows: Vec<_> = documents.iter().flat_map(Row::all_of).collect();
        let paths: Vec<_> = documents.iter().map(|document| document.path.as_str()).collect();
        let mut stored = self.stored_at(&source.name, &paths).await?;
        let replaced = stored.len();
        if !vanished.is_empty() {
            let digests: Vec<_> = rows.iter().map(|row| row.digest.as_str()).collect();
            let sql = "SELECT id, revision, path, trail, digest FROM sections
                       WHERE tenant = this_tenant() AND source = $1 AND digest = ANY ($2) ORDER BY path, place";
            let equal = self.fetch::<Stored>(sql, &[&source.name, &digests]).await?.into_iter();
            stored.extend(equal.filter(|it| vanished.binary_search(&it.path).is_ok()));
        }
        let old: Vec<_> = stored.iter().map(Stored::likeness).collect();
        let predecessors =
            lineage::predecessors(&old, &Vec::from_iter(rows.iter().map(Row::likeness)));
        let mut is_continued = vec![false; stored.len()];
        for (row, place) in rows.iter_mut().zip(predecessors) {
            if let Some(place) = place {
                row.continue_from(&stored[place]);
                is_continued[place] = true;
            }
        }

        let all: Vec<_> = rows.iter().map(|row| row.id.as_str()).collect();
        let changed: Vec<_> =
            rows.iter().filter(|it| it.has_new_text).map(|it| it.id.as_str()).collect();
        self.delete_from(&["sections", "section_postings"], &all).await?;
        self.delete_from(&["section_backlog", "section_passages"], &changed).await?;
        for rows in rows.chunks(SECTIONS_AT_ONCE) {
            self.insert_sections(source, rows).await?;
        }
        self.inherit_vectors(&changed).await?;
        let ended =
            stored[..replaced].iter().zip(is_continued).filter(|(_, is_continued)| !is_continued);
        self.remove_sections(&Vec::from_iter(ended.map(|(it, _)| it.id.as_str()))).await?;
        let fingerprints = documents.iter().map(|it| (&it.path, &it.fingerprint));
        self.set_fingerprints(&source.name, fingerprints).await
    }

    pub async fn remove_documents(&self, source: &str, paths: &[&str]) -> Outcome<()> {
        let stored = self.stored_at(source, paths).await?;
        self.remove_sections(&Vec::from_iter(stored.iter().map(|it| it.id.as_str()))).await?;
        let sql = "DELETE FROM documents WHERE tenant = this_tenant() AND path = ANY ($2) AND source = $1";
        self.run(sql, &[&source, &paths]).await
    }

    /// The sections of these documents, in order.
    async fn stored_at(&self, source: &str, paths: &[&str]) -> Outcome<Vec<Stored>> {
        let sql = "SELECT id, revision, path, trail, digest FROM sections
                   WHERE tenant = this_tenant() AND source = $1 AND path = ANY ($2) ORDER BY path, place";
        self.fetch(sql, &[&source, &paths]).await
    }

    /// With their postings and their links.
    async fn insert_sections(&self, source: &Source, rows: &[Row<'_>]) -> Outcome<()> {
        let sql = "INSERT INTO sections
                   SELECT this_tenant(), id, revision, $1, path, place, $2, kind, trail, start_line, content,
                          octet_length(content), digest
                   FROM jsonb_populate_recordset(NULL::sections, $3)";
        self.run(sql, &[&source.name, &project::key(&source.project), &Json(rows)]).await?;

        let terms: Vec<_> = rows.iter().map(|row| outline::terms(row.path, row.part)).collect();
        let mut columns = (vec![], vec![], vec![], vec![], vec![]);
        for (Row { id, revision, .. }, terms) in rows.iter().zip(&terms) {
            let (texts, frequencies) = postings_of(terms);
            let posting = |(term, count)| (term, id.as_str(), *revision, count, terms.length);
            columns.extend(texts.into_iter().zip(frequencies).map(posting));
        }
        let sql = "INSERT INTO section_postings (tenant, term, note, revision, frequency, length)
                   SELECT this_tenant(), *
                   FROM unnest($1::text[], $2::text[], $3::int[], $4::int[], $5::int[])";
        self.run(sql, &[&columns.0, &columns.1, &columns.2, &columns.3, &columns.4]).await?;

        let mut edges = Vec::new();
        for Row { id, revision, path, part, definitions, .. } in rows {
            let paths = outline::markdown::links(path, &part.content).into_iter();
            let link = |path| Link::LinksTo(DocumentPath { source: source.name.clone(), path });
            let mut links: Vec<_> = paths.map(link).collect();
            for Definition { name, bases, .. } in *definitions {
                let inherits =
                    |base: &String| Link::Inherits { base: base.clone(), class: name.clone() };
                links.extend(bases.iter().map(inherits).chain([Link::Defines(name.clone())]));
            }
            links.retain(|link| link.target().len() <= MAX_TARGET_BYTES);
            edges.extend(links.into_iter().map(|link| (id.as_str(), *revision, link)));
        }
        self.replace_links(&Vec::from_iter(rows.iter().map(|row| row.id.as_str())), &edges).await
    }

    /// A section with new text takes the vectors of any with the same, or else waits for the worker.
    async fn inherit_vectors(&self, ids: &[&str]) -> Outcome<()> {
        let sql = "WITH pairs AS MATERIALIZED (
                       SELECT new.id, new.revision,
                              (SELECT id FROM sections old
                               WHERE tenant = this_tenant() AND digest = new.digest
                                 AND (SELECT true FROM section_passages WHERE tenant = this_tenant()
                                      AND note = old.id AND model = $2 LIMIT 1)
                               LIMIT 1) AS same_text
                       FROM sections new WHERE tenant = this_tenant() AND id = ANY ($1)
                   ), copied AS (
                       INSERT INTO section_passages
                       SELECT this_tenant(), id, pairs.revision, $2, start_byte, embedding FROM pairs
                       JOIN section_passages p ON (p.tenant, p.note, p.model) = (this_tenant(), same_text, $2)
                   )
                   INSERT INTO section_backlog
                   SELECT this_tenant(), id, revision FROM pairs WHERE same_text IS NULL RETURNING true";
        if !self.rows(sql, &[&ids, &self.model.id]).await?.is_empty() {
            self.leave_vectors_to_worker();
        }
        Ok(())
    }

    async fn remove_sections(&self, ids: &[&str]) -> Outcome<()> {
        self.redirect_links(ids).await?;
        self.replace_links(ids, &[]).await?;
        self.delete_from(
            &["sections", "section_backlog", "section_passages", "section_postings"],
            ids,
        )
        .await
    }

    /// The backlog has to come before the passages, since its row lock waits for a worker that is
    /// adding some.
    async fn delete_from(&self, tables: &[&str], ids: &[&str]) -> Outcome<()> {
        for &table in tables {
            let column = if table == "sections" { "id" } else { "note" };
            let sql =
                format!("DELETE FROM {table} WHERE tenant = this_tenant() AND {column} = ANY ($1)");
            self.run(&sql, &[&ids]).await?;
        }
        Ok(())
    }
}

impl Stored {
    fn likeness(&self) -> Likeness<'_> {
        Likeness { path: &self.path, trail: &self.trail, digest: &self.digest }
    }
}

impl<'a> Row<'a> {
    /// Each as a new section.
    fn all_of(document: &'a Document) -> impl Iterator<Item = Self> {
        document.parts.iter().enumerate().map(|(place, part)| Self {
            id: ids::random_section(),
            revision: 1,
            path: &document.path,
            place,
            part,
            digest: part.digest(),
            has_new_text: true,
            definitions: document.definitions_in(part),
        })
    }

    fn likeness(&self) -> Likeness<'_> {
        Likeness { path: self.path, trail: &self.part.trail, digest: &self.digest }
    }

    /// New text is a new revision, so that a worker cannot store the old text's vectors for it.
    fn continue_from(&mut self, stored: &Stored) {
        self.has_new_text = self.digest != stored.digest;
        self.id = stored.id.clone();
        self.revision = stored.revision + i32::from(self.has_new_text);
    }
}
