//! Projects and routes. A project exists for a member as long as they can see a note in it.

use jiff::Timestamp;
use serde::Serialize;

use super::Tx;
use super::notes::keyword;
use crate::failure::Outcome;
use crate::note::Route;

#[derive(Serialize)]
pub struct Project {
    pub name: String,
    pub count: i64,
    pub last_activity_at: Timestamp,
}

impl Tx {
    pub async fn has_project(&self, name: &str) -> Outcome<bool> {
        let sql = "SELECT FROM notes
                   WHERE tenant = :tenant AND project BETWEEN $1 AND $1 AND valid_to IS NULL
                   ORDER BY project LIMIT 1";
        Ok(!self.rows(sql, &[&name]).await?.is_empty())
    }

    /// One step through the index per project, however many notes each has.
    pub async fn project_names(&self) -> Outcome<Vec<String>> {
        let sql = "WITH RECURSIVE names (name) AS (
                       SELECT '' COLLATE \"C\"
                       UNION ALL
                       SELECT (SELECT project FROM notes
                               WHERE tenant = :tenant AND project > name AND valid_to IS NULL
                               ORDER BY project LIMIT 1)
                       FROM names WHERE name IS NOT NULL)
                   SELECT name FROM names WHERE name <> ''";
        Ok(self.rows(sql, &[]).await?.iter().map(|row| row.get(0)).collect())
    }

    /// The projects with active notes, by name.
    pub async fn projects(&self, after: &str, limit: usize) -> Outcome<Vec<Project>> {
        let sql = "SELECT project, count(*), max(valid_from) FROM notes
                   WHERE tenant = :tenant AND project > $1 AND valid_to IS NULL
                     AND status = 'active'
                   GROUP BY project ORDER BY project LIMIT $2";
        let rows = self.rows(sql, &[&after, &(limit as i64)]).await?;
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
        team_only: bool,
    ) -> Outcome<Option<String>> {
        let sql = "SELECT project FROM notes
                   WHERE tenant = :tenant AND session_id = $1 AND author = $2 AND valid_to IS NULL
                     AND (private_to IS NULL OR NOT $3)
                   ORDER BY created_at DESC LIMIT 1";
        Ok(self.rows(sql, &[&session_id, &author, &team_only]).await?.pop().map(|row| row.get(0)))
    }

    pub async fn routes(&self) -> Outcome<Vec<Route>> {
        let sql = "SELECT kind, pattern, project FROM routes WHERE tenant = :tenant";
        self.rows(sql, &[]).await?.iter().map(read_route).collect()
    }
}

pub(super) fn read_route(row: &tokio_postgres::Row) -> Outcome<Route> {
    Ok(Route {
        kind: keyword(row, "kind")?,
        pattern: row.get("pattern"),
        project: row.get("project"),
    })
}
