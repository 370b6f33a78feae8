//! The counts of how often notes were told, and of what followed.

use agent_memory_api::Effects;
use jiff::Timestamp;
use serde::Serialize;
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::{CuratorTx, MemberTx};
use crate::domain::failure::Outcome;
use crate::domain::record::Increment;

/// The counts of each project's team notes from the day of `$1` on, the most told first.
pub(super) const BY_PROJECT: &str = "
    SELECT project, sum(told) AS told, sum(heeded) AS heeded, sum(fixed) AS fixed, sum(ignored) AS ignored
    FROM team_effects WHERE day >= ($1::timestamptz AT TIME ZONE 'UTC')::date
    GROUP BY project ORDER BY told DESC, project";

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
        let sql = "INSERT INTO effects AS e (tenant, note, version, audience, day, told, fired, heeded, fixed, ignored)
                   SELECT this_tenant(), i.note, i.version, v.audience, i.day, sum(told), sum(fired),
                          sum(heeded), sum(fixed), sum(ignored)
                   FROM jsonb_to_recordset($1) AS i (note text, version int, day date, told int,
                                                     fired int, heeded int, fixed int, ignored int)
                   JOIN note_versions v ON (v.tenant, v.id, v.version) = (this_tenant(), i.note, i.version)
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
        Ok(self.rows(BY_PROJECT, &[&since]).await?.iter().map(read_project).collect())
    }

    /// The notes with the most outcomes first, and then the most told.
    pub async fn effects_by_note(&self, since: Timestamp, limit: i64) -> Outcome<Vec<NoteEffects>> {
        let sql = "SELECT e.*, content
                   FROM (SELECT note, sum(told) AS told, sum(heeded) AS heeded, sum(fixed) AS fixed,
                                sum(ignored) AS ignored
                         FROM team_effects WHERE day >= ($1::timestamptz AT TIME ZONE 'UTC')::date
                         GROUP BY note) e
                   JOIN notes ON (tenant, id) = (this_tenant(), note)
                   ORDER BY heeded + fixed + ignored DESC, told DESC, note LIMIT $2";
        let note = |row: &Row| NoteEffects {
            id: row.get("note"),
            content: row.get("content"),
            effects: read(row),
        };
        Ok(self.rows(sql, &[&since, &limit]).await?.iter().map(note).collect())
    }
}

pub(super) fn read_project(row: &Row) -> ProjectEffects {
    ProjectEffects { project: row.get("project"), effects: read(row) }
}

pub(super) fn read(row: &Row) -> Effects {
    let [told, heeded, fixed, ignored] =
        ["told", "heeded", "fixed", "ignored"].map(|it| row.get(it));
    Effects { told, heeded, fixed, ignored }
}
