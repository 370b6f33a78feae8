//! What waits for a person. A member reads this, so it takes in that member's private notes and
//! nobody else's.

use agent_memory_api::Concern;
use tokio_postgres::Row;

use super::MemberTx;
use super::note_rows::keyword;
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

pub struct Waiting {
    pub concern: Concern,
    /// The id of the proposal, or else of the note.
    pub item: String,
    pub note: NoteId,
    pub version: i32,
}

impl MemberTx {
    /// In the order of their concerns and then of their ids.
    pub async fn waiting(
        &self,
        project_key: Option<&str>,
        only: Option<Concern>,
        after: Option<(Concern, String)>,
        limit: usize,
    ) -> Outcome<Vec<Waiting>> {
        let (last_concern, last_item) = after.map(|(it, id)| (it.to_string(), id)).unzip();
        let sql = "SELECT * FROM review_queue
                   WHERE project = coalesce($1, project) AND concern = coalesce($2, concern)
                     AND ($3::text IS NULL OR (rank, item) > ((SELECT rank FROM concern_ranks WHERE concern = $3), $4))
                   ORDER BY rank, item LIMIT $5";
        let (only, limit) = (only.map(|it| it.to_string()), limit as i64);
        let read = |row: &Row| {
            let (item, note, version) = (row.get("item"), row.get("note"), row.get("version"));
            Ok(Waiting { concern: keyword(row, "concern")?, item, note, version })
        };
        let rows =
            self.rows(sql, &[&project_key, &only, &last_concern, &last_item, &limit]).await?;
        rows.iter().map(read).collect()
    }

    /// How many wait, for each project's key and each concern.
    pub async fn count_waiting(
        &self,
        project_key: Option<&str>,
    ) -> Outcome<Vec<(String, Concern, i64)>> {
        let sql = "SELECT project, concern, count(*) FROM review_queue
                   WHERE project = coalesce($1, project) GROUP BY 1, 2";
        self.rows(sql, &[&project_key]).await?.iter().map(read_count).collect()
    }

    /// The same for the active notes that have a concern, each under its weightiest.
    pub async fn count_unsound(
        &self,
        project_key: Option<&str>,
    ) -> Outcome<Vec<(String, Concern, i64)>> {
        let sql = "SELECT project, concern, count(*)
                   FROM (SELECT DISTINCT ON (note) note, concern FROM concerns JOIN concern_ranks USING (concern)
                         ORDER BY note, rank) c
                   CROSS JOIN LATERAL (SELECT project FROM active_notes WHERE id = note OFFSET 0) n
                   WHERE project = coalesce($1, project) GROUP BY 1, 2";
        self.rows(sql, &[&project_key]).await?.iter().map(read_count).collect()
    }
}

fn read_count(row: &Row) -> Outcome<(String, Concern, i64)> {
    Ok((row.get("project"), keyword(row, "concern")?, row.get("count")))
}
