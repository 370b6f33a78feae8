//! Members' reviews of proposals. A member adds one, and the operator's job finishes it.

use agent_memory_api::tools::ReviewRecord;
use agent_memory_api::{ReviewAction, ReviewState};
use tokio_postgres::Row;

use super::note_rows::keyword;
use super::{CuratorTx, MemberTx};
use crate::domain::failure::Outcome;
use crate::domain::ids::{DecisionId, NoteId};
use crate::domain::random;
use crate::domain::review::Intent;

/// A job that has held a review for this long is taken to have died.
const LEASE: &str = "15 minutes";

/// The database shows a member only their own.
impl MemberTx {
    /// None if the member has one queued for that proposal already.
    pub async fn queue_review(
        &self,
        intent: &Intent,
        note: &NoteId,
    ) -> Outcome<Option<ReviewRecord>> {
        let Intent { member, decision, action, verdict, wording, destination, by_agent } = intent;
        let sql =
            "INSERT INTO reviews (tenant, id, member, decision, note, action, verdict, wording,
                                        destination, by_agent)
                   VALUES (this_tenant(), $1, $2, $3, $4, $5, $6, $7, $8, $9)
                   ON CONFLICT DO NOTHING RETURNING *";
        let (id, action, verdict) =
            (random::digits::<16>(), action.to_string(), verdict.map(|it| it.to_string()));
        let rows = self
            .rows(
                sql,
                &[&id, member, decision, note, &action, &verdict, wording, destination, by_agent],
            )
            .await?;
        rows.first().map(record).transpose()
    }

    /// Says whether there was one that the job had not begun.
    pub async fn withdraw_review(&self, decision: &DecisionId) -> Outcome<bool> {
        let sql =
            "DELETE FROM reviews WHERE tenant = this_tenant() AND decision = $1 AND state = 'queued'
                     AND action <> 'undo' RETURNING id";
        Ok(!self.rows(sql, &[decision]).await?.is_empty())
    }

    /// The newest first, of these proposals or of any.
    pub async fn reviews(&self, of: Option<&[&str]>, limit: i64) -> Outcome<Vec<ReviewRecord>> {
        let sql = "SELECT * FROM reviews WHERE tenant = this_tenant()
                     AND ($1::text[] IS NULL OR decision = ANY ($1))
                   ORDER BY requested_at DESC LIMIT $2";
        self.rows(sql, &[&of, &limit]).await?.iter().map(record).collect()
    }
}

impl CuratorTx {
    /// The oldest that nobody works on, with its id.
    pub async fn claim_review(&self) -> Outcome<Option<(String, Intent)>> {
        let sql = format!(
            "UPDATE reviews SET claimed_at = now() WHERE tenant = this_tenant() AND id = (
                 SELECT id FROM reviews WHERE tenant = this_tenant() AND state = 'queued'
                   AND (claimed_at IS NULL OR claimed_at < now() - interval '{LEASE}')
                 ORDER BY requested_at LIMIT 1 FOR UPDATE SKIP LOCKED)
             RETURNING *"
        );
        let Some(row) = self.rows(&sql, &[]).await?.pop() else { return Ok(None) };
        let intent = Intent {
            member: row.get("member"),
            decision: row.get("decision"),
            action: keyword(&row, "action")?,
            verdict: row.get::<_, Option<&str>>("verdict").and_then(|it| it.parse().ok()),
            wording: row.get("wording"),
            destination: row.get("destination"),
            by_agent: row.get("by_agent"),
        };
        Ok(Some((row.get("id"), intent)))
    }

    pub async fn finish_review(&self, id: &str, state: ReviewState, outcome: &str) -> Outcome<()> {
        // Only a member's latest review of a proposal keeps its wording, and only if it has failed.
        let sql = "UPDATE reviews SET wording = NULL WHERE tenant = this_tenant() AND state = 'failed'
                     AND (member, decision) IN (SELECT member, decision FROM reviews WHERE id = $1)";
        self.run(sql, &[&id]).await?;
        let sql = "UPDATE reviews SET (state, outcome, wording) = ($2, $3, CASE $2 WHEN 'failed' THEN wording END)
                   WHERE tenant = this_tenant() AND id = $1";
        self.run(sql, &[&id, &state.to_string(), &outcome]).await
    }
}

fn record(row: &Row) -> Outcome<ReviewRecord> {
    Ok(ReviewRecord {
        decision: row.get("decision"),
        note: row.get("note"),
        action: keyword::<ReviewAction>(row, "action")?,
        state: keyword::<ReviewState>(row, "state")?,
        requested_at: row.get("requested_at"),
        outcome: row.get("outcome"),
        text: row.get("wording"),
        destination: row.get("destination"),
    })
}
