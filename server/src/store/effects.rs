//! The counts of how often notes were told, and of what followed.

use std::sync::LazyLock;

use agent_memory_api::Effects;
use jiff::Timestamp;
use serde::Serialize;
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::{CuratorTx, MemberTx};
use crate::domain::failure::Outcome;
use crate::domain::record::Increment;

/// A version goes to review once it has been ignored this often, and ten times as often as it helped.
const TIMES_IGNORED: i32 = 5;
/// Or once its commands or errors have fired this often, and nobody has shown that it helps.
const TIMES_FIRED: i32 = 30;

/// Whether the present version `n` of a note goes to review, as an aggregate of its rows `e`.
static IS_IGNORED: LazyLock<String> = LazyLock::new(|| {
    let sum = |count| format!("coalesce(sum({count}) FILTER (WHERE e.version = n.version), 0)");
    let (fired, helped, ignored) = (sum("fired"), sum("heeded + fixed"), sum("ignored"));
    format!(
        "({ignored} >= greatest({TIMES_IGNORED}, 10 * {helped})
          OR {fired} >= {TIMES_FIRED} AND {helped} = 0 AND n.confirmed_at IS NULL AND NOT EXISTS (
              SELECT FROM ratings r
              WHERE r.tenant = :tenant AND r.note = n.id AND r.rating = 'helpful'))"
    )
});

/// The part of a note `n`'s signals that comes from these counts. It has no row if there are none.
pub(super) static EFFECTS_OF_A_NOTE: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT jsonb_build_object('is_ignored', {}, 'effects', jsonb_build_object(
                    'told', sum(told), 'heeded', sum(heeded), 'fixed', sum(fixed),
                    'ignored', sum(ignored)))
         FROM effects e WHERE e.tenant = :tenant AND e.note = n.id HAVING count(*) > 0",
        *IS_IGNORED
    )
});

/// The ids of the notes that go to review.
pub(super) static IGNORED: LazyLock<String> = LazyLock::new(|| {
    format!(
        "SELECT note FROM (SELECT note FROM effects WHERE tenant = :tenant GROUP BY note
                           HAVING sum(ignored) >= {TIMES_IGNORED} OR sum(fired) >= {TIMES_FIRED}) often,
         LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = often.note OFFSET 0) n
         WHERE n.valid_to IS NULL
           AND (SELECT {} FROM effects e WHERE e.tenant = :tenant AND e.note = n.id)",
        *IS_IGNORED
    )
});

/// Each team note's counts from the day of `$1` on. Those of its private days are left out.
pub(super) const OF_TEAM_NOTES: &str = "
    SELECT e.*, coalesce(n.project_spelling, n.project) AS project, n.content
    FROM (SELECT note, sum(told) AS told, sum(heeded) AS heeded, sum(fixed) AS fixed,
                 sum(ignored) AS ignored
          FROM effects WHERE tenant = :tenant AND private_to IS NULL
            AND day >= ($1::timestamptz AT TIME ZONE 'UTC')::date
          GROUP BY note) e,
    LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = e.note OFFSET 0) n
    WHERE n.valid_to IS NULL AND n.private_to IS NULL";

/// The sums of such rows, under the same names.
pub(super) const SUMS: &str = "sum(told)::int8 AS told, sum(heeded)::int8 AS heeded,
                               sum(fixed)::int8 AS fixed, sum(ignored)::int8 AS ignored";

#[derive(Serialize)]
pub struct ProjectEffects {
    pub project: String,
    #[serde(flatten)]
    pub effects: Effects,
}

#[derive(Serialize)]
pub struct NoteEffects {
    pub id: String,
    pub content: String,
    #[serde(flatten)]
    pub effects: Effects,
}

impl MemberTx {
    /// The notes are locked. The counts take the audience of the version that was told.
    pub async fn add_effects(&self, increments: &[Increment]) -> Outcome<()> {
        let sql = "INSERT INTO effects AS e
                   SELECT :tenant, i.note, i.version, n.private_to, i.day, sum(told), sum(fired),
                          sum(heeded), sum(fixed), sum(ignored)
                   FROM jsonb_to_recordset($1) AS i (note text, version int, day date, told int,
                                                     fired int, heeded int, fixed int, ignored int),
                   LATERAL (SELECT private_to FROM notes
                            WHERE tenant = :tenant AND id = i.note AND version = i.version OFFSET 0) n
                   GROUP BY 2, 3, 4, 5
                   ON CONFLICT (tenant, note, version, day) DO UPDATE
                   SET (told, fired, heeded, fixed, ignored)
                     = (e.told + excluded.told, e.fired + excluded.fired, e.heeded + excluded.heeded,
                        e.fixed + excluded.fixed, e.ignored + excluded.ignored)";
        self.run(sql, &[&Json(increments)]).await
    }
}

impl CuratorTx {
    /// The most told first.
    pub async fn effects_by_project(&self, since: Timestamp) -> Outcome<Vec<ProjectEffects>> {
        let sql = format!(
            "SELECT project, {SUMS} FROM ({OF_TEAM_NOTES}) e GROUP BY 1 ORDER BY 2 DESC, 1"
        );
        Ok(self.rows(&sql, &[&since]).await?.iter().map(read_project).collect())
    }

    /// The notes with the most outcomes first, and then the most told.
    pub async fn effects_by_note(&self, since: Timestamp, limit: i64) -> Outcome<Vec<NoteEffects>> {
        let sql = format!(
            "{OF_TEAM_NOTES} ORDER BY heeded + fixed + ignored DESC, told DESC, note LIMIT $2"
        );
        let note = |row: &Row| NoteEffects {
            id: row.get("note"),
            content: row.get("content"),
            effects: read(row),
        };
        Ok(self.rows(&sql, &[&since, &limit]).await?.iter().map(note).collect())
    }
}

pub(super) fn read_project(row: &Row) -> ProjectEffects {
    ProjectEffects { project: row.get("project"), effects: read(row) }
}

fn read(row: &Row) -> Effects {
    let [told, heeded, fixed, ignored] =
        ["told", "heeded", "fixed", "ignored"].map(|it| row.get(it));
    Effects { told, heeded, fixed, ignored }
}
