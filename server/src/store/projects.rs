//! Projects and routes. A project exists for a member as long as they can see a note in it.
//!
//! A look-up takes the `audience` of what will carry the name. For the team, it sees no private note.

use jiff::Timestamp;
use serde::Serialize;

use super::notes::keyword;
use super::tallies::ACTIVE_BY_PROJECT;
use super::{Actor, MemberTx, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{NoteId, Route, Visibility};

#[derive(Serialize)]
pub struct Project {
    pub name: String,
    pub count: i64,
    pub last_activity_at: Timestamp,
}

/// The name of the project whose key is `key`, as one of its notes has it. Private notes count
/// if `with_private` is true.
const SPELLING: &str = "SELECT coalesce(project_spelling, project) FROM notes
                        WHERE tenant = :tenant AND project BETWEEN key AND key AND valid_to IS NULL
                          AND (private_to IS NULL OR with_private)
                        ORDER BY project, occurred_at, created_at, id LIMIT 1";
/// When one of its active notes was last written. The condition is that of the index `notes_by_change`.
const LAST_CHANGE: &str = "SELECT valid_from FROM notes
                           WHERE tenant = :tenant AND project BETWEEN key AND key
                             AND status = 'active' AND num_nulls(valid_to) = 1
                           ORDER BY project DESC, valid_from DESC LIMIT 1";
/// How many of a project's latest notes tell who works on it.
const SAMPLE: i64 = 200;

impl<A: Actor> Tx<A> {
    pub async fn routes(&self) -> Outcome<Vec<Route>> {
        let sql = "SELECT kind, pattern, project FROM routes WHERE tenant = :tenant";
        self.rows(sql, &[]).await?.iter().map(read_route).collect()
    }

    /// How the project with this key is spelt, if it exists.
    pub async fn project_spelling(
        &self,
        key: &str,
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = format!(
            "SELECT ({SPELLING}) FROM (SELECT $1::text AS key, $2::bool AS with_private) k"
        );
        Ok(self.row(&sql, &[&key, &with_private(audience)]).await?.get(0))
    }
}

impl MemberTx {
    /// Whether another of the member's private notes is in a project, in which this note has never
    /// been shared.
    pub async fn is_project_of_other_private_notes(&self, key: &str, id: &NoteId) -> Outcome<bool> {
        let sql = "SELECT EXISTS (SELECT FROM notes WHERE tenant = :tenant AND project = $1
                                    AND valid_to IS NULL AND id <> $2)
                      AND NOT EXISTS (SELECT FROM notes WHERE tenant = :tenant AND id = $2
                                        AND project = $1 AND visibility = 'team')";
        Ok(self.row(sql, &[&key, id]).await?.get(0))
    }

    /// One step through the index per project, however many notes each has.
    pub async fn project_keys(&self, audience: Visibility) -> Outcome<Vec<String>> {
        let sql = "WITH RECURSIVE keys (key) AS (
                       SELECT '' COLLATE \"C\"
                       UNION ALL
                       SELECT (SELECT project FROM notes
                               WHERE tenant = :tenant AND project > key AND valid_to IS NULL
                                 AND (private_to IS NULL OR $1)
                               ORDER BY project LIMIT 1)
                       FROM keys WHERE key IS NOT NULL)
                   SELECT key FROM keys WHERE key <> ''";
        Ok(self.rows(sql, &[&with_private(audience)]).await?.iter().map(|row| row.get(0)).collect())
    }

    /// Which of these projects has the most authors, and then the most notes. None if none exists.
    pub async fn most_shared_project(
        &self,
        keys: &[String],
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT key FROM unnest($1::text[]) WITH ORDINALITY k (key, place),
                   LATERAL (SELECT count(DISTINCT author) FILTER (WHERE private_to IS NULL) AS authors,
                                   count(*) AS notes
                            FROM (SELECT author, private_to FROM notes
                                  WHERE tenant = :tenant AND project BETWEEN key AND key
                                    AND valid_to IS NULL AND (private_to IS NULL OR $3)
                                  ORDER BY project DESC, occurred_at DESC LIMIT $2) n) p
                   WHERE notes > 0 ORDER BY authors DESC, notes DESC, place LIMIT 1";
        Ok(self
            .rows(sql, &[&keys, &SAMPLE, &with_private(audience)])
            .await?
            .pop()
            .map(|row| row.get(0)))
    }

    /// The projects with active notes, in the order of their keys.
    pub async fn projects(&self, after: &str, limit: usize) -> Outcome<Vec<Project>> {
        let sql = format!(
            "SELECT ({SPELLING}), count, ({LAST_CHANGE})
             FROM ({ACTIVE_BY_PROJECT} AND key > $1 ORDER BY key LIMIT $2) p,
                  (SELECT true AS with_private) w
             ORDER BY key"
        );
        let after = agent_memory_api::project::key(after);
        let rows = self.rows(&sql, &[&after, &(limit as i64)]).await?;
        let project = |row: tokio_postgres::Row| Project {
            name: row.get(0),
            count: row.get(1),
            last_activity_at: row.get(2),
        };
        Ok(rows.into_iter().map(project).collect())
    }

    pub async fn last_project(
        &self,
        author: &str,
        session_id: &str,
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT coalesce(project_spelling, project) FROM notes
                   WHERE tenant = :tenant AND session_id = $1 AND author = $2 AND valid_to IS NULL
                     AND (private_to IS NULL OR $3)
                   ORDER BY created_at DESC LIMIT 1";
        Ok(self
            .rows(sql, &[&session_id, &author, &with_private(audience)])
            .await?
            .pop()
            .map(|row| row.get(0)))
    }
}

fn with_private(audience: Visibility) -> bool {
    audience.may_draw_on(Visibility::Private)
}

pub(super) fn read_route(row: &tokio_postgres::Row) -> Outcome<Route> {
    Ok(Route {
        kind: keyword(row, "kind")?,
        pattern: row.get("pattern"),
        project: row.get("project"),
    })
}
