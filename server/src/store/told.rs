//! A member's own rows of the record. The view `tellings` shows no others.

use std::collections::HashSet;

use agent_memory_api::argument::Start;
use agent_memory_api::tools::{Telling, ToldSession};
use tokio_postgres::Row;

use super::MemberTx;
use super::note_rows::keyword;
use crate::domain::failure::Outcome;
use crate::domain::note::NoteId;

impl MemberTx {
    /// Two hooks of one session may send the same rows at once.
    pub async fn lock_record(&self, member: &str, session_id: &str) -> Outcome<()> {
        let sql = "SELECT pg_advisory_xact_lock(
                       hashtextextended(concat_ws(' ', this_tenant(), 'told', $1::text, $2::text), 0))";
        self.run(sql, &[&member, &session_id]).await
    }

    /// Those of these versions of notes that the member can see.
    pub async fn visible_versions(
        &self,
        wanted: &[(NoteId, i32)],
    ) -> Outcome<HashSet<(NoteId, i32)>> {
        let (ids, versions): (Vec<_>, Vec<_>) =
            wanted.iter().map(|(id, it)| (id.as_str(), *it)).unzip();
        let sql = "SELECT id, version FROM unnest($1::text[], $2::int[]) w (id, version)
                   JOIN note_versions USING (id, version) WHERE tenant = this_tenant()";
        Ok(HashSet::from_iter(self.pairs(sql, &[&ids, &versions]).await?))
    }

    /// Oldest first.
    pub async fn tellings(&self, member: &str, session_id: &str) -> Outcome<Vec<Telling>> {
        let sql = "SELECT note, version, hook, reason, outcome, at FROM tellings
                   WHERE tenant = this_tenant() AND member = $1 AND session_id = $2
                   ORDER BY at, note, reason, outcome";
        self.rows(sql, &[&member, &session_id]).await?.iter().map(read).collect()
    }

    /// The latest first.
    pub async fn told_sessions(&self, offset: i64, limit: i64) -> Outcome<Vec<ToldSession>> {
        let sql = "SELECT t.session_id, min(at) AS started_at, count(DISTINCT note) AS notes,
                          (array_agg(DISTINCT coalesce(project_spelling, project)))[:5] AS projects
                   FROM tellings t JOIN notes n ON (n.tenant, n.id) = (this_tenant(), note)
                   GROUP BY 1 ORDER BY 2 DESC, 1 OFFSET $1 LIMIT $2";
        let read = |row: &Row| ToldSession {
            session_id: row.get("session_id"),
            started_at: row.get("started_at"),
            projects: row.get("projects"),
            notes: row.get("notes"),
        };
        Ok(self.rows(sql, &[&offset, &limit]).await?.iter().map(read).collect())
    }

    pub async fn add_tellings(
        &self,
        member: &str,
        session_id: &str,
        tellings: &[Telling],
    ) -> Outcome<()> {
        let sql = "INSERT INTO tellings (tenant, member, session_id, note, version, hook, reason,
                                         outcome, at)
                   SELECT this_tenant(), $1, $2, id, version, hook, reason, coalesce(outcome, ''), at
                   FROM jsonb_to_recordset($3)
                     AS t (id text, version int, hook text, reason text, outcome text, at timestamptz)";
        self.run(sql, &[&member, &session_id, &tokio_postgres::types::Json(tellings)]).await
    }
}

fn read(row: &Row) -> Outcome<Telling> {
    let has_outcome = !row.get::<_, &str>("outcome").is_empty();
    Ok(Telling {
        id: row.get("note"),
        version: row.get("version"),
        hook: row.get("hook"),
        reason: keyword(row, "reason")?,
        outcome: if has_outcome { Some(keyword(row, "outcome")?) } else { None },
        at: Start(row.get("at")),
    })
}
