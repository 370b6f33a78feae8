//! Reads the knowledge base.

use agent_memory_api::project;
use jiff::Timestamp;
use postgres_from_row::FromRow;
use serde::Serialize;
use tokio_postgres::Row;

use super::bindings::Bindings;
use super::corpus::{Corpus, Entry, Index};
use super::note_rows::keyword;
use super::tx::Parameters;
use super::{Actor, Tx};
use crate::domain::document::{DocumentKind, Part, Section};
use crate::domain::failure::Outcome;
use crate::domain::fusion::Scorable;
use crate::domain::ids::SectionId;
use crate::domain::link::DocumentPath;

#[derive(Clone, Debug, Default)]
pub struct SectionFilter {
    pub project: Option<String>,
    pub kind: Option<DocumentKind>,
    /// Leaves out the documents that record the past or the terms of use, such as a changelog.
    pub except_records: bool,
    pub writable: Option<Writable>,
}

/// Matches the path of such a document, or of one in a folder of them.
const RECORD: &str = r"(^|/)\.?(change.?(logs?|s|sets?)|history|news|release.?notes|releases|whats.?new|licen[cs]e|code.of.conduct)([./]|[-_]v?[0-9]|$)";

/// The Markdown files of these sources.
#[derive(Clone, Debug, Default)]
pub struct Writable {
    pub sources: Vec<String>,
    /// Each as `source/path`.
    pub except: Vec<String>,
}

/// A section that passes the filter.
#[derive(Clone, Debug, FromRow)]
pub struct SectionEntry {
    id: SectionId,
    project: String,
    bytes: i32,
    revision: i32,
    source: String,
    path: String,
}

impl SectionEntry {
    pub fn document(&self) -> DocumentPath {
        DocumentPath { source: self.source.clone(), path: self.path.clone() }
    }
}

#[derive(Serialize, FromRow)]
pub struct Counts {
    pub sources: i64,
    pub documents: i64,
    pub sections: i64,
}

impl Corpus for SectionFilter {
    type Entry = SectionEntry;

    fn index(&self) -> Index {
        Index::Sections
    }

    fn condition(&self, bindings: &mut Bindings) -> String {
        let mut parts = vec!["true".to_owned()];
        let key = self.project.as_deref().map(project::key);
        parts.extend(key.map(|it| format!("n.project = {}", bindings.add(it))));
        parts.extend(self.kind.map(|kind| format!("n.kind = '{kind}'")));
        parts.extend(self.except_records.then(|| format!("n.path !~* '{RECORD}'")));
        parts.extend(self.writable.clone().map(|Writable { sources, except }| {
            format!(
                r"n.source = ANY ({}) AND n.source || '/' || n.path <> ALL ({})
                  AND n.path ~* '\.(md|markdown|mdx)$'",
                bindings.add(sources),
                bindings.add(except)
            )
        }));
        parts.join(" AND ")
    }
}

impl Entry for SectionEntry {
    type Id = SectionId;
    const COLUMNS: &str = "n.id, n.project, n.bytes, n.source, n.path, n.revision";

    fn id(&self) -> &SectionId {
        &self.id
    }

    fn revision(&self) -> i32 {
        self.revision
    }
}

impl Scorable for SectionEntry {
    fn project(&self) -> &str {
        &self.project
    }

    fn bytes(&self) -> i32 {
        self.bytes
    }

    fn occurred_at(&self) -> Option<Timestamp> {
        None
    }
}

impl<A: Actor> Tx<A> {
    /// In no order.
    pub async fn sections(&self, ids: &[&str]) -> Outcome<Vec<Section>> {
        self.select_sections(
            "SELECT * FROM sections WHERE tenant = this_tenant() AND id = ANY ($1)",
            &[&ids],
        )
        .await
    }

    /// A document's sections, in order.
    pub async fn document(&self, source: &str, path: &str) -> Outcome<Vec<Section>> {
        self.select_sections("SELECT * FROM sections WHERE tenant = this_tenant() AND path = $2 AND source = $1 ORDER BY place", &[&source, &path]).await
    }

    /// What has become of a section: the same text wherever it now is, or else its heading.
    pub async fn successor_of(&self, old: &Section) -> Outcome<Option<Section>> {
        let mut moved = self
            .select_sections(
                "SELECT * FROM sections WHERE tenant = this_tenant() AND digest = $1",
                &[&old.part.digest()],
            )
            .await?;
        moved.retain(|section| section.source == old.source);
        if let Some(section) = moved.into_iter().max_by_key(|section| section.path == old.path) {
            return Ok(Some(section));
        }
        let sections = self.document(&old.source, &old.path).await?;
        Ok(sections.into_iter().find(|section| section.part.trail.starts_with(&old.part.trail)))
    }

    /// The sources that have a document at this path.
    pub async fn sources_with(&self, path: &str) -> Outcome<Vec<String>> {
        let sql =
            "SELECT source FROM documents WHERE tenant = this_tenant() AND path = $1 ORDER BY 1";
        self.column(sql, &[&path]).await
    }

    /// The source and the path of each document whose path Unicode may spell in another way.
    pub async fn non_ascii_paths(&self) -> Outcome<Vec<(String, String)>> {
        let sql = "SELECT source, path FROM documents
                   WHERE tenant = this_tenant() AND path ~ '[^[:ascii:]]' ORDER BY 1, 2";
        self.pairs(sql, &[]).await
    }

    /// The name and the project of each source.
    pub async fn source_names(&self) -> Outcome<Vec<(String, String)>> {
        let sql = "SELECT name, project FROM sources WHERE tenant = this_tenant() ORDER BY name";
        self.pairs(sql, &[]).await
    }

    pub async fn document_counts(&self) -> Outcome<Counts> {
        let sql = "SELECT (SELECT count(*) FROM sources WHERE tenant = this_tenant()) AS sources,
                          (SELECT count(*) FROM documents WHERE tenant = this_tenant()) AS documents,
                          (SELECT count(*) FROM sections WHERE tenant = this_tenant()) AS sections";
        Ok(self.fetch(sql, &[]).await?.remove(0))
    }

    async fn select_sections(&self, sql: &str, values: &Parameters<'_>) -> Outcome<Vec<Section>> {
        self.rows(sql, values).await?.iter().map(read).collect()
    }
}

pub(super) fn read(row: &Row) -> Outcome<Section> {
    let part = Part {
        kind: keyword(row, "kind")?,
        trail: row.get("trail"),
        start_line: row.get("start_line"),
        content: row.get("content"),
    };
    Ok(Section { id: row.get("id"), source: row.get("source"), path: row.get("path"), part })
}
