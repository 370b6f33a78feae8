//! What waits for a person, and the counts that tell how a memory is doing. A member reads these,
//! so they take in that member's private notes and nobody else's.

use std::sync::LazyLock;

use agent_memory_api::Concern;
use agent_memory_api::tools::Week;
use tokio_postgres::Row;

use super::MemberTx;
use super::effects::IGNORED;
use super::exposure::EXPOSED;
use super::filter::CONTRADICTED;
use super::signals::{OUTDATED, RATED_WRONG, STALE, conflicts, holds};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

/// By their ranks in [`WAITING`].
const CONCERNS: [Concern; 8] = [
    Concern::Exposed,
    Concern::Conflict,
    Concern::Wrong,
    Concern::Proposal,
    Concern::Overruled,
    Concern::Stale,
    Concern::Ignored,
    Concern::Scope,
];
const WEEKS: i32 = 26;

/// A table `waiting`, of the project whose key is `$1` or of all. A conflict is there once, under
/// the note that names the other. A note in doubt is there for its weightiest doubt alone.
static WAITING: LazyLock<String> = LazyLock::new(|| {
    let (holds, pairs, outdated, exposed) = (holds("n"), conflicts("true"), &*OUTDATED, &*EXPOSED);
    let ignored = &*IGNORED;
    format!(
        "WITH pairs AS ({pairs}),
         doubts AS (SELECT note, min(rank) AS rank FROM (
                        SELECT one, 1 FROM pairs
                        UNION ALL SELECT note, 2 FROM ({RATED_WRONG}) r
                        UNION ALL SELECT note, 5 FROM ({outdated}) s
                        UNION ALL SELECT note, 6 FROM ({ignored}) i) d (note, rank)
                    GROUP BY note),
         waiting AS (SELECT * FROM (
             SELECT d.rank, n.id AS item, n.id AS note, n.version, n.project
             FROM doubts d JOIN notes n ON n.id = d.note WHERE {holds}
             UNION ALL
             SELECT DISTINCT 0, n.id, n.id, n.version, n.project FROM ({exposed}) e,
             LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = e.note OFFSET 0) n
             WHERE e.tenant = :tenant AND n.valid_to IS NULL
             UNION ALL
             SELECT 3, d.id, n.id, n.version, n.project FROM decisions d,
             LATERAL (SELECT * FROM notes n WHERE n.id = d.note AND {holds} OFFSET 0) n
             WHERE d.tenant = :tenant AND d.state = 'proposed' AND n.private_to IS NULL
               AND NOT EXISTS (SELECT FROM doubts WHERE note = d.note)
               AND NOT EXISTS (SELECT FROM pairs WHERE other = d.note)
               AND n.content = (SELECT content FROM notes
                                WHERE tenant = :tenant AND id = d.note AND version = d.version)
             UNION ALL
             SELECT CASE status WHEN 'active' THEN 7 ELSE 4 END, id, id, version, project FROM notes n
             WHERE tenant = :tenant AND review_reason IS NOT NULL AND valid_to IS NULL
               AND ({holds} OR {CONTRADICTED})) w
             WHERE $1::text IS NULL OR project = $1)"
    )
});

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
        let rank = |concern| CONCERNS.iter().position(|it| *it == concern).map(|it| it as i32);
        let (last_rank, last_item) =
            after.map(|(concern, id)| (rank(concern), id)).unwrap_or_default();
        let sql = format!(
            "{} SELECT rank, item, note, version FROM waiting
             WHERE rank = coalesce($2, rank) AND (rank, item) > (coalesce($3, -1), $4)
             ORDER BY rank, item LIMIT $5",
            *WAITING
        );
        let (only, limit) = (only.and_then(rank), limit as i64);
        let read = |row: &Row| Waiting {
            concern: concern_of(row),
            item: row.get("item"),
            note: row.get("note"),
            version: row.get("version"),
        };
        Ok(self
            .rows(&sql, &[&project_key, &only, &last_rank, &last_item, &limit])
            .await?
            .iter()
            .map(read)
            .collect())
    }

    /// How many wait, for each project's key and each concern.
    pub async fn count_waiting(
        &self,
        project_key: Option<&str>,
    ) -> Outcome<Vec<(String, Concern, i64)>> {
        let sql = format!("{} SELECT rank, project, count(*) FROM waiting GROUP BY 1, 2", *WAITING);
        let read = |row: &Row| (row.get("project"), concern_of(row), row.get("count"));
        Ok(self.rows(&sql, &[&project_key]).await?.iter().map(read).collect())
    }

    pub async fn weeks(&self, project_key: Option<&str>) -> Outcome<Vec<Week>> {
        let is_counted = format!("{} AND ($1::text IS NULL OR n.project = $1)", holds("n"));
        // What is older than the first week has a row before it, which counts towards the totals.
        let sql = format!(
            "WITH span AS (SELECT date_trunc('week', now() AT TIME ZONE 'UTC')::date AS last),
             counts AS (
                 SELECT (occurred_at AT TIME ZONE 'UTC')::date AS day, count(*) AS added,
                        0 AS stale, 0 AS uses
                 FROM notes n WHERE {is_counted} GROUP BY 1
                 UNION ALL
                 SELECT (occurred_at AT TIME ZONE 'UTC')::date, 0, count(*), 0
                 FROM notes n WHERE {is_counted} AND n.id IN ({STALE}) GROUP BY 1
                 UNION ALL
                 SELECT day, 0, 0, count(*) FROM uses u JOIN notes n ON n.id = u.note
                 WHERE u.tenant = :tenant AND day > current_date - 7 * ({WEEKS} + 1) AND {is_counted}
                 GROUP BY 1
                 UNION ALL
                 SELECT last - 7 * back, 0, 0, 0 FROM span, generate_series(0, {WEEKS}) back)
             SELECT start, sum(added)::int8, (sum(sum(added)) OVER (ORDER BY start))::int8,
                    sum(stale)::int8, sum(uses)::int8
             FROM counts, span, LATERAL (SELECT least(last, greatest(last - 7 * {WEEKS},
                                            date_trunc('week', day::timestamp)::date))) w (start)
             GROUP BY start ORDER BY start OFFSET 1"
        );
        let week = |row: &Row| {
            let [added, total, stale, uses] = std::array::from_fn(|column| row.get(column + 1));
            Week { start: row.get(0), added, total, stale, uses }
        };
        Ok(self.rows(&sql, &[&project_key]).await?.iter().map(week).collect())
    }
}

fn concern_of(row: &Row) -> Concern {
    CONCERNS[row.get::<_, i32>("rank") as usize]
}
