//! The table of links between notes, sections and documents.

use tokio_postgres::Row;

use super::{Actor, CuratorTx, MemberTx, Tx};
use crate::domain::failure::Outcome;
use crate::domain::ids::{NoteId, SectionId};
use crate::domain::link::Link;
use crate::domain::note::Note;

/// A link with the id and the version of the note or section that it starts at.
pub type Edge<'a> = (&'a str, i32, Link);

impl<A: Actor> Tx<A> {
    pub async fn links_of_sections(&self, ids: &[&SectionId]) -> Outcome<Vec<(SectionId, Link)>> {
        let sql = "SELECT origin, relation, target FROM links
                   WHERE tenant = this_tenant() AND origin = ANY ($1)";
        let rows = self.rows(sql, &[&ids]).await?;
        Ok(rows.iter().filter_map(|row| Some((row.get("origin"), read(row)?))).collect())
    }

    /// The notes and sections that have a link to this target, each with that link. A base class is
    /// the target of all the links that inherit from it.
    pub async fn links_to(&self, target: &str, limit: usize) -> Outcome<Vec<(String, Link)>> {
        let sql = "SELECT DISTINCT origin, relation, target
                   FROM links WHERE tenant = this_tenant() AND target >= $1 AND target < $2
                     AND (target = $1 OR relation = 'inherits') LIMIT $3";
        let rows = self.rows(sql, &[&target, &format!("{target}!"), &(limit as i64)]).await?;
        Ok(rows.iter().filter_map(|row| Some((row.get("origin"), read(row)?))).collect())
    }
}

impl MemberTx {
    /// Those that were made for a version with the text that this one has.
    pub async fn links_of(&self, note: &Note) -> Outcome<Vec<Link>> {
        let sql = "SELECT DISTINCT relation, target FROM links l
                   WHERE tenant = this_tenant() AND origin = $1
                     AND EXISTS (SELECT FROM note_versions n WHERE n.tenant = this_tenant() AND n.id = $1
                                   AND n.version = l.version AND n.content = $2)";
        let rows = self.rows(sql, &[&note.id, &note.content.as_str()]).await?;
        Ok(rows.iter().filter_map(read).collect())
    }
}

impl CuratorTx {
    /// Puts `edges` in place of all links that start at one of `origins`.
    pub(super) async fn replace_links(&self, origins: &[&str], edges: &[Edge<'_>]) -> Outcome<()> {
        self.run(
            "DELETE FROM links WHERE tenant = this_tenant() AND origin = ANY ($1)",
            &[&origins],
        )
        .await?;
        let columns: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = edges
            .iter()
            .map(|(origin, version, link)| (*origin, link.relation(), link.target(), *version))
            .collect();
        let sql = "INSERT INTO links (tenant, origin, relation, target, version)
                   SELECT this_tenant(), * FROM unnest($1::text[], $2::text[], $3::text[], $4::int[])
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[&columns.0, &columns.1, &columns.2, &columns.3]).await
    }

    /// Adds a link from a version of a note, unless that has become private.
    pub(super) async fn link_note(&self, id: &NoteId, version: i32, link: &Link) -> Outcome<()> {
        let sql = "INSERT INTO links (tenant, origin, note, version, relation, target)
                   SELECT tenant, id, id, version, $3, $4 FROM note_versions
                   WHERE tenant = this_tenant() AND id = $1 AND version = $2
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[id, &version, &link.relation(), &link.target()]).await
    }

    /// Takes away a version's links of one relation.
    pub(super) async fn unlink_note(&self, id: &NoteId, version: i32, link: &Link) -> Outcome<()> {
        let sql = "DELETE FROM links
                   WHERE tenant = this_tenant() AND origin = $1 AND relation = $3 AND version = $2";
        self.run(sql, &[id, &version, &link.relation()]).await
    }

    /// For sections that are about to go. A link to one passes to another section of its source
    /// with the same text, or else to the first that stands under its heading.
    pub(super) async fn redirect_links(&self, ids: &[&str]) -> Outcome<()> {
        let sql = "WITH gone AS (DELETE FROM links WHERE tenant = this_tenant() AND target = ANY ($1)
                                 RETURNING *)
                   INSERT INTO links (tenant, origin, relation, target, note, version, audience)
                   SELECT this_tenant(), origin, relation, heir.id, note, version, audience
                   FROM gone JOIN sections old ON old.tenant = this_tenant() AND old.id = target,
                   LATERAL (SELECT id FROM sections s
                            WHERE s.tenant = this_tenant() AND s.source = old.source AND s.id <> ALL ($1)
                              AND (s.digest = old.digest OR s.path = old.path
                                   AND s.trail[:cardinality(old.trail)] = old.trail)
                            ORDER BY s.digest = old.digest DESC, place LIMIT 1) heir
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[&ids]).await
    }
}

fn read(row: &Row) -> Option<Link> {
    Link::parse(row.get("relation"), row.get("target"))
}
