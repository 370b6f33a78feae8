//! What waits for a person, and the counts that tell how a memory is doing. A member reads these,
//! so they take in that member's private notes and nobody else's.

use agent_memory_api::Concern;
use agent_memory_api::tools::Week;
use tokio_postgres::Row;

use super::MemberTx;
use super::note_rows::keyword;
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

const WEEKS: i32 = 26;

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
        let read = |row: &Row| Ok((row.get("project"), keyword(row, "concern")?, row.get("count")));
        self.rows(sql, &[&project_key]).await?.iter().map(read).collect()
    }

    pub async fn weeks(&self, project_key: Option<&str>) -> Outcome<Vec<Week>> {
        // What is older than the first week has a row before it, which counts towards the totals.
        let sql = "
            WITH span AS (SELECT date_trunc('week', now() AT TIME ZONE 'UTC')::date AS last),
            counted AS NOT MATERIALIZED (
                SELECT id, (occurred_at AT TIME ZONE 'UTC')::date AS day FROM active_notes
                WHERE project = coalesce($1, project)),
            counts AS (
                SELECT day, count(*) AS added, 0 AS stale, 0 AS uses FROM counted GROUP BY 1
                UNION ALL
                SELECT day, 0, count(*), 0 FROM counted WHERE id IN (TABLE stale_checks) GROUP BY 1
                UNION ALL
                SELECT u.day, 0, 0, count(*) FROM uses u JOIN counted ON id = u.note
                WHERE u.tenant = this_tenant() AND u.day > current_date - 7 * ($2::int + 1) GROUP BY 1
                UNION ALL
                SELECT last - 7 * back, 0, 0, 0 FROM span, generate_series(0, $2) back)
            SELECT start, sum(added)::int8 AS added, (sum(sum(added)) OVER (ORDER BY start))::int8 AS total,
                   sum(stale)::int8 AS stale, sum(uses)::int8 AS uses
            FROM counts, span, LATERAL (SELECT least(last, greatest(last - 7 * $2,
                                           date_trunc('week', day::timestamp)::date))) w (start)
            GROUP BY start ORDER BY start OFFSET 1";
        let week = |row: &Row| {
            let [added, total, stale, uses] =
                ["added", "total", "stale", "uses"].map(|it| row.get(it));
            Week { start: row.get("start"), added, total, stale, uses }
        };
        Ok(self.rows(sql, &[&project_key, &WEEKS]).await?.iter().map(week).collect())
    }
}
