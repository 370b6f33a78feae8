//! The reconciler's decisions, and the measurements of its judges.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::notes::keyword;
use super::signals::DOUBTED;
use super::tx::Parameters;
use super::{Actor, CuratorTx, Tx};
use crate::domain::decision::{Decision, Durability, State, Verdict};
use crate::domain::failure::Outcome;
use crate::domain::ids::DecisionId;
use crate::domain::note::{Note, NoteId};

/// Of a note `n`.
const STANDING: &str =
    "n.tenant = :tenant AND n.valid_to IS NULL AND n.private_to IS NULL AND n.status = 'active'";

/// The last measurement of a judge.
pub struct Measurement {
    pub measured_at: Timestamp,
    pub agreed: i32,
    pub cases: i32,
    /// Its verdicts on the team's reviewed decisions, by their ids. None is a malformed reply.
    pub verdicts: BTreeMap<DecisionId, Option<Verdict>>,
}

/// Of a note `n`: it still has the text of a Markdown file in a repository or in a source, so it is
/// written down already. Only a file outside a repository has an absolute path as its origin.
const IS_IN_A_REPOSITORY: &str = r"n.source = 'git' OR n.origin ~ '#[^#]+#\d+$'
    AND (n.origin !~ '^([/\\]|.:)'
         OR EXISTS (SELECT FROM sources WHERE tenant = :tenant AND n.origin ^@ (folder || '/')))
    AND (n.origin ~ '#decision#\d+$'
         OR n.content = (SELECT content FROM notes WHERE tenant = :tenant AND id = n.id
                         ORDER BY version LIMIT 1))";

impl CuratorTx {
    /// The notes outside the archive whose present text has no decision and no proposal from this judge, most durable
    /// first; or else the `named` ones. Durability is people times days of use.
    pub async fn unreconciled(
        &self,
        judge: &str,
        least: i64,
        named: &[NoteId],
    ) -> Outcome<Vec<(NoteId, Durability)>> {
        let sql = format!(
            "SELECT * FROM (
                 SELECT id, max(people) AS people, max(days) AS days, min(created_at) AS created_at
                 FROM (SELECT id, 0 AS people, 0 AS days, created_at FROM notes n
                       WHERE {STANDING} AND (n.id = ANY ($3) OR $3 = '{{}}' AND NOT n.archived
                           AND NOT n.handoff AND ({IS_IN_A_REPOSITORY}) IS NOT TRUE AND NOT EXISTS (
                           SELECT FROM decisions d JOIN notes judged
                             ON (judged.tenant, judged.id, judged.version)
                              = (d.tenant, d.note, d.version)
                           WHERE d.tenant = :tenant AND d.note = n.id AND d.verdict IS NOT NULL
                             AND judged.content = n.content AND (d.state <> 'proposed' OR d.judge = $1)
                           OFFSET 0))
                       UNION ALL
                       SELECT note, count(DISTINCT member),
                              count(DISTINCT (at AT TIME ZONE 'UTC')::date), NULL
                       FROM (SELECT note, member, at FROM recall_events, unnest(recalled) note
                             WHERE tenant = :tenant AND is_use
                             UNION ALL
                             SELECT note, member, day::timestamp AT TIME ZONE 'UTC' FROM uses
                             WHERE tenant = :tenant) uses
                       GROUP BY note) t
                 GROUP BY id) t
             WHERE created_at IS NOT NULL AND people * days >= $2
             ORDER BY people * days DESC, created_at"
        );
        let entry =
            |row: &Row| (row.get("id"), Durability { people: row.get(1), days: row.get(2) });
        let named: Vec<_> = named.iter().map(NoteId::as_str).collect();
        Ok(self.rows(&sql, &[&judge, &least, &named]).await?.iter().map(entry).collect())
    }

    /// The team notes whose project was guessed, oldest first.
    pub async fn guesses(&self) -> Outcome<Vec<Note>> {
        let condition =
            format!("{STANDING} AND n.review_reason IS NOT NULL ORDER BY n.occurred_at");
        self.notes(&condition, &[]).await
    }

    /// The team notes that are stale, in conflict, rated wrong or ignored, oldest first.
    pub async fn doubted(&self) -> Outcome<Vec<Note>> {
        let condition = format!(
            "{STANDING} AND n.id IN ({}) AND (n.expires_at IS NULL OR n.expires_at > now())
             ORDER BY n.occurred_at",
            *DOUBTED
        );
        self.notes(&condition, &[]).await
    }

    /// A new proposal takes the place of the note's earlier one.
    pub async fn save_decision(&self, decision: &Decision) -> Outcome<()> {
        let Decision { id, note, state, .. } = decision;
        if *state == State::Proposed {
            let sql = "DELETE FROM decisions
                       WHERE tenant = :tenant AND note = $1 AND state = 'proposed' AND id <> $2";
            self.run(sql, &[&note.as_str(), id]).await?;
        }
        let sql = "INSERT INTO decisions SELECT (jsonb_populate_record(NULL::decisions,
                       $1 || jsonb_build_object('tenant', :tenant))).*
                   ON CONFLICT (tenant, id) DO UPDATE
                   SET (run, state, action, decided_by, decided_at, is_reviewed, promotion, section,
                        version)
                     = (excluded.run, excluded.state, excluded.action, excluded.decided_by,
                        excluded.decided_at, excluded.is_reviewed, excluded.promotion,
                        excluded.section, excluded.version)";
        self.run(sql, &[&Json(decision)]).await?;
        match (state, decision.link()) {
            (State::Applied, Some(link)) => self.link_note(note, decision.version, &link).await,
            (State::Undoing | State::Undone, Some(link)) => {
                self.unlink_note(note, decision.version, &link).await
            }
            _ => Ok(()),
        }
    }

    pub async fn drop_proposal(&self, id: &DecisionId) -> Outcome<()> {
        let sql = "DELETE FROM decisions WHERE tenant = :tenant AND id = $1 AND state = 'proposed'";
        self.run(sql, &[&id]).await
    }

    /// No one else decides it until this transaction ends.
    pub async fn lock_decision(&self, id: &DecisionId) -> Outcome<Option<Decision>> {
        Ok(self.decisions("id = $1 FOR UPDATE", &[&id]).await?.pop())
    }

    /// Oldest first.
    pub async fn decisions_in(&self, state: State) -> Outcome<Vec<Decision>> {
        self.decisions("state = $1 ORDER BY created_at", &[&state.to_string()]).await
    }

    /// The decision, or those of the run, with this id. Those made last come first.
    pub async fn decisions_named(&self, id: &str) -> Outcome<Vec<Decision>> {
        self.decisions("$1 IN (id, run) ORDER BY decided_at DESC", &[&id]).await
    }

    /// What has been decided about team notes, newest first.
    pub async fn decided(&self, only_reviewed: bool, limit: i64) -> Outcome<Vec<Decision>> {
        let condition = "state <> 'proposed' AND (is_reviewed OR NOT $1) AND EXISTS (
                             SELECT FROM notes n WHERE n.tenant = :tenant AND n.id = d.note
                               AND n.version = d.version AND n.private_to IS NULL OFFSET 0)
                         ORDER BY decided_at DESC LIMIT $2";
        self.decisions(condition, &[&only_reviewed, &limit]).await
    }

    pub async fn measurement(&self, judge: &str) -> Outcome<Option<Measurement>> {
        let sql = "SELECT * FROM gates WHERE tenant = :tenant AND judge = $1";
        let read = |row: Row| {
            Ok(Measurement {
                measured_at: row.get("measured_at"),
                agreed: row.get("agreed"),
                cases: row.get("cases"),
                verdicts: json(&row, "verdicts")?.unwrap_or_default(),
            })
        };
        self.rows(sql, &[&judge]).await?.pop().map(read).transpose()
    }

    pub async fn save_measurement(&self, judge: &str, measurement: &Measurement) -> Outcome<()> {
        let Measurement { measured_at, agreed, cases, verdicts } = measurement;
        let sql = "INSERT INTO gates VALUES (:tenant, $1, $2, $3, $4, $5)
                   ON CONFLICT (tenant, judge) DO UPDATE
                   SET (measured_at, agreed, cases, verdicts) = ($2, $3, $4, $5)";
        self.run(sql, &[&judge, measured_at, agreed, cases, &Json(verdicts)]).await
    }
}

impl<A: Actor> Tx<A> {
    /// In no order. The database shows a member only those on team notes.
    pub async fn decisions_among(&self, ids: &[&str]) -> Outcome<Vec<Decision>> {
        self.decisions("id = ANY ($1)", &[&ids]).await
    }

    async fn decisions(&self, condition: &str, values: &Parameters<'_>) -> Outcome<Vec<Decision>> {
        let sql = format!("SELECT * FROM decisions d WHERE tenant = :tenant AND {condition}");
        self.rows(&sql, values).await?.iter().map(read).collect()
    }
}

fn read(row: &Row) -> Outcome<Decision> {
    let verdict = |column| row.get::<_, Option<&str>>(column).map(|_| keyword(row, column));
    Ok(Decision {
        id: row.get("id"),
        run: row.get("run"),
        created_at: row.get("created_at"),
        note: row.get("note"),
        version: row.get("version"),
        judge: row.get("judge"),
        verdict: verdict("verdict").transpose()?,
        evidence: json(row, "evidence")?.unwrap_or_default(),
        section: json(row, "section")?,
        state: keyword(row, "state")?,
        action: verdict("action").transpose()?,
        decided_by: row.get("decided_by"),
        decided_at: row.get("decided_at"),
        is_reviewed: row.get("is_reviewed"),
        promotion: json(row, "promotion")?,
    })
}

fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Outcome<Option<T>> {
    Ok(row.try_get::<_, Option<Json<T>>>(column)?.map(|json| json.0))
}
