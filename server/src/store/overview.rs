//! The counts that tell a member how the memory is doing, with their own private notes.

use agent_memory_api::Effects;
use agent_memory_api::tools::Activity;
use jiff::civil::Date;
use tokio_postgres::Row;

use super::{MemberTx, effects};
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

impl MemberTx {
    /// Each day on which anything happened, oldest first. The notes from before `first` count on the day before it.
    pub async fn activity(
        &self,
        project_key: Option<&str>,
        first: Date,
    ) -> Outcome<Vec<(Date, Activity)>> {
        let sql = "
            WITH counted AS NOT MATERIALIZED (
                SELECT id, greatest((occurred_at AT TIME ZONE 'UTC')::date, $2::date - 1) AS day
                FROM active_notes WHERE project = coalesce($1, project))
            SELECT day, coalesce(added, 0) AS added, coalesce(stale, 0) AS stale, coalesce(uses, 0) AS uses,
                   coalesce(told, 0) AS told, coalesce(heeded, 0) AS heeded, coalesce(fixed, 0) AS fixed,
                   coalesce(ignored, 0) AS ignored
            FROM (SELECT day, count(*) AS added FROM counted GROUP BY 1) a
            FULL JOIN (SELECT day, count(*) AS stale FROM (SELECT DISTINCT note FROM stale_checks) c,
                       LATERAL (SELECT day FROM counted WHERE id = note OFFSET 0) n GROUP BY 1) s USING (day)
            FULL JOIN (SELECT day, count(*) AS uses FROM uses WHERE tenant = this_tenant() AND day >= $2
                       AND ($1::text IS NULL OR $1 = (SELECT project FROM notes WHERE (tenant, id) = (this_tenant(), note)))
                       GROUP BY 1) u USING (day)
            FULL JOIN (SELECT day, sum(told) AS told, sum(heeded) AS heeded, sum(fixed) AS fixed,
                              sum(ignored) AS ignored
                       FROM effects WHERE tenant = this_tenant() AND day >= $2
                       AND ($1::text IS NULL OR $1 = (SELECT project FROM notes WHERE (tenant, id) = (this_tenant(), note)))
                       GROUP BY 1) e USING (day)
            ORDER BY day";
        let read = |row: &Row| {
            let [added, stale, uses] = ["added", "stale", "uses"].map(|it| row.get(it));
            (row.get("day"), Activity { added, stale, uses, effects: effects::read(row) })
        };
        Ok(self.rows(sql, &[&project_key, &first]).await?.iter().map(read).collect())
    }

    /// The active notes that have more often helped than been ignored since `first`, or the reverse,
    /// the clearest first. One that is often told with no outcome at all is among the latter.
    pub async fn by_effect(
        &self,
        project_key: Option<&str>,
        first: Date,
        has_helped: bool,
        limit: i64,
    ) -> Outcome<Vec<(NoteId, Effects)>> {
        let sql = "SELECT e.*
                   FROM (SELECT note, sum(told) AS told, sum(heeded) AS heeded, sum(fixed) AS fixed,
                                sum(ignored) AS ignored, sum(heeded + fixed - ignored) AS balance
                         FROM effects WHERE tenant = this_tenant() AND day >= $2 GROUP BY note) e
                   CROSS JOIN LATERAL (SELECT project FROM active_notes WHERE id = note OFFSET 0) n
                   WHERE project = coalesce($1, project)
                     AND CASE WHEN $3 THEN balance > 0
                              ELSE balance < 0 OR balance = 0 AND note IN (TABLE ignored_notes) END
                   ORDER BY abs(balance) DESC, told DESC, note LIMIT $4";
        let rows = self.rows(sql, &[&project_key, &first, &has_helped, &limit]).await?;
        Ok(rows.iter().map(|row| (row.get("note"), effects::read(row))).collect())
    }
}
