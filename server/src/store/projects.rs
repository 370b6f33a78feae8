//! Projects and routes. A project exists for a member as long as they can see a note in it.
//!
//! A statement that wants one project's first or last note compares it with `BETWEEN` and sorts by it. With
//! `=`, a plan that serves every project would walk all notes by their time.
//!
//! A look-up takes the `audience` of what will carry the name. For the team, it sees no private note.

use jiff::Timestamp;
use postgres_from_row::FromRow;
use serde::Serialize;

use super::note_rows::keyword;
use super::{Actor, MemberTx, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::{NoteId, Route, Visibility};

#[derive(Serialize, FromRow)]
pub struct Project {
    pub name: String,
    pub count: i64,
    pub last_activity_at: Timestamp,
}

/// How many of a project's latest notes tell who works on it.
const SAMPLE: i64 = 200;

impl<A: Actor> Tx<A> {
    pub async fn routes(&self) -> Outcome<Vec<Route>> {
        let sql = "SELECT kind, pattern, project FROM routes WHERE tenant = this_tenant()";
        self.rows(sql, &[]).await?.iter().map(read_route).collect()
    }

    /// How the project with this key is spelt, if it exists.
    pub async fn project_spelling(
        &self,
        key: &str,
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT coalesce(project_spelling, project) FROM notes
                   WHERE tenant = this_tenant() AND project BETWEEN $1 AND $1 AND (audience = '' OR $2)
                   ORDER BY project, occurred_at, created_at, id LIMIT 1";
        Ok(self.column(sql, &[&key, &with_private(audience)]).await?.pop())
    }
}

impl MemberTx {
    /// Whether another of the member's private notes is in a project, in which this note has never
    /// been shared.
    pub async fn is_project_of_other_private_notes(&self, key: &str, id: &NoteId) -> Outcome<bool> {
        let sql = "SELECT EXISTS (SELECT FROM notes WHERE tenant = this_tenant() AND project = $1 AND id <> $2)
                      AND NOT EXISTS (SELECT FROM note_versions WHERE tenant = this_tenant() AND id = $2
                                        AND project = $1 AND visibility = 'team')";
        self.value(sql, &[&key, id]).await
    }

    pub async fn project_keys(&self, audience: Visibility) -> Outcome<Vec<String>> {
        let sql =
            "SELECT project FROM tallies WHERE tenant = this_tenant() AND (audience = '' OR $1)
                   GROUP BY project HAVING sum(notes) > 0 ORDER BY project";
        self.column(sql, &[&with_private(audience)]).await
    }

    /// Which of these projects has the most authors, and then the most notes. None if none exists.
    pub async fn most_shared_project(
        &self,
        keys: &[String],
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT key FROM unnest($1::text[]) WITH ORDINALITY k (key, place),
                   LATERAL (SELECT count(DISTINCT author) FILTER (WHERE audience = '') AS authors,
                                   count(*) AS notes
                            FROM (SELECT author, audience FROM notes
                                  WHERE tenant = this_tenant() AND project BETWEEN key AND key
                                    AND (audience = '' OR $3)
                                  ORDER BY project DESC, occurred_at DESC LIMIT $2) n) p
                   WHERE notes > 0 ORDER BY authors DESC, notes DESC, place LIMIT 1";
        Ok(self.column(sql, &[&keys, &SAMPLE, &with_private(audience)]).await?.pop())
    }

    /// The projects with active notes, in the order of their keys.
    pub async fn projects(&self, after: &str, limit: usize) -> Outcome<Vec<Project>> {
        let sql = "SELECT count,
                          (SELECT coalesce(project_spelling, project) FROM notes
                           WHERE tenant = this_tenant() AND project BETWEEN key AND key
                           ORDER BY project, occurred_at, created_at, id LIMIT 1) AS name,
                          (SELECT changed_at FROM notes
                           WHERE tenant = this_tenant() AND project BETWEEN key AND key AND status = 'active'
                           ORDER BY project DESC, changed_at DESC LIMIT 1) AS last_activity_at
                   FROM projects WHERE key > $1 ORDER BY key LIMIT $2";
        self.fetch(sql, &[&agent_memory_api::project::key(after), &(limit as i64)]).await
    }

    pub async fn last_project(
        &self,
        author: &str,
        session_id: &str,
        audience: Visibility,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT coalesce(project_spelling, project) FROM notes
                   WHERE tenant = this_tenant() AND session_id = $1 AND author = $2
                     AND (audience = '' OR $3)
                   ORDER BY created_at DESC LIMIT 1";
        Ok(self.column(sql, &[&session_id, &author, &with_private(audience)]).await?.pop())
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
