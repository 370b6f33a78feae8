//! The reconciler's decisions, and the measurements of its judges.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio_postgres::Row;
use tokio_postgres::types::Json;

use super::note_rows::{json, keyword};
use super::tx::Parameters;
use super::{Actor, CuratorTx, Tx};
use crate::domain::decision::{Decision, Durability, State, Verdict};
use crate::domain::failure::Outcome;
use crate::domain::ids::DecisionId;
use crate::domain::note::{Note, NoteId};

/// The last measurement of a judge.
pub struct Measurement {
    pub measured_at: Timestamp,
    pub agreed: i32,
    pub cases: i32,
    /// Its verdicts on the team's reviewed decisions, by their ids. None is a malformed reply.
    pub verdicts: BTreeMap<DecisionId, Option<Verdict>>,
}

impl CuratorTx {
    /// The notes outside the archive whose present text has no decision and no proposal from this judge, most durable
    /// first; or else the `named` ones. Durability is people times days of use.
    pub async fn unreconciled(
        &self,
        judge: &str,
        least: i64,
        named: &[NoteId],
    ) -> Outcome<Vec<(NoteId, Durability)>> {
        // A note that still has the text of a Markdown file in a repository or in a source is written
        // down already. Only a file outside a repository has an absolute path as its origin.
        let sql = r"
            SELECT id, coalesce(people, 0) AS people, coalesce(days, 0) AS days
            FROM active_notes n
            LEFT JOIN (SELECT note, count(DISTINCT member) AS people, count(DISTINCT day) AS days
                       FROM uses WHERE tenant = this_tenant() GROUP BY note) u ON u.note = n.id
            WHERE coalesce(people * days, 0) >= $2 AND (n.id = ANY ($3) OR $3 = '{}'
              AND NOT n.archived AND NOT n.handoff
              AND (n.source = 'git' OR n.origin ~ '#[^#]+#\d+$'
                   AND (n.origin !~ '^([/\\]|.:)'
                        OR EXISTS (SELECT FROM sources WHERE tenant = this_tenant() AND n.origin ^@ (folder || '/')))
                   AND (n.origin ~ '#decision#\d+$'
                        OR n.content = (SELECT content FROM note_versions WHERE tenant = this_tenant() AND id = n.id
                                        ORDER BY version LIMIT 1))) IS NOT TRUE
              AND NOT EXISTS (
                  SELECT FROM decisions d JOIN note_versions judged
                    ON (judged.tenant, judged.id, judged.version) = (d.tenant, d.note, d.version)
                  WHERE d.tenant = this_tenant() AND d.note = n.id AND d.verdict IS NOT NULL
                    AND judged.content = n.content AND (d.state <> 'proposed' OR d.judge = $1)))
            ORDER BY coalesce(people * days, 0) DESC, created_at";
        let entry = |row: &Row| {
            (row.get("id"), Durability { people: row.get("people"), days: row.get("days") })
        };
        Ok(self.rows(sql, &[&judge, &least, &named]).await?.iter().map(entry).collect())
    }

    /// The team notes whose project was guessed, oldest first.
    pub async fn guesses(&self) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM notes_with_signals
                   WHERE id IN (SELECT note FROM concerns WHERE concern = 'scope') ORDER BY occurred_at";
        self.notes(sql, &[]).await
    }

    /// The team notes that are stale, in conflict, rated wrong or ignored, oldest first.
    pub async fn doubted(&self) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM notes_with_signals
                   WHERE id IN (SELECT note FROM concerns JOIN concern_ranks USING (concern) WHERE is_a_doubt)
                   ORDER BY occurred_at";
        self.notes(sql, &[]).await
    }

    /// A new proposal takes the place of the note's earlier one.
    pub async fn save_decision(&self, decision: &Decision) -> Outcome<()> {
        let Decision { id, note, state, .. } = decision;
        if *state == State::Proposed {
            let sql = "DELETE FROM decisions
                       WHERE tenant = this_tenant() AND note = $1 AND state = 'proposed' AND id <> $2";
            self.run(sql, &[&note.as_str(), id]).await?;
        }
        let sql = "INSERT INTO decisions SELECT (jsonb_populate_record(NULL::decisions,
                       $1 || jsonb_build_object('tenant', this_tenant()))).*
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
        let sql =
            "DELETE FROM decisions WHERE tenant = this_tenant() AND id = $1 AND state = 'proposed'";
        self.run(sql, &[&id]).await
    }

    /// No one else decides it until this transaction ends.
    pub async fn lock_decision(&self, id: &DecisionId) -> Outcome<Option<Decision>> {
        Ok(self
            .decisions(
                "SELECT * FROM decisions WHERE tenant = this_tenant() AND id = $1 FOR UPDATE",
                &[&id],
            )
            .await?
            .pop())
    }

    /// Oldest first.
    pub async fn decisions_in(&self, state: State) -> Outcome<Vec<Decision>> {
        self.decisions("SELECT * FROM decisions WHERE tenant = this_tenant() AND state = $1 ORDER BY created_at", &[&state.to_string()]).await
    }

    /// The decision, or those of the run, with this id. Those made last come first.
    pub async fn decisions_named(&self, id: &str) -> Outcome<Vec<Decision>> {
        self.decisions("SELECT * FROM decisions WHERE tenant = this_tenant() AND $1 IN (id, run) ORDER BY decided_at DESC", &[&id]).await
    }

    /// What has been decided about team notes, newest first.
    pub async fn decided(&self, only_reviewed: bool, limit: i64) -> Outcome<Vec<Decision>> {
        let sql = "SELECT d.* FROM decisions d
                   JOIN note_versions v ON (v.tenant, v.id, v.version) = (d.tenant, d.note, d.version)
                   WHERE d.tenant = this_tenant() AND state <> 'proposed' AND (is_reviewed OR NOT $1)
                   ORDER BY decided_at DESC LIMIT $2";
        self.decisions(sql, &[&only_reviewed, &limit]).await
    }

    pub async fn measurement(&self, judge: &str) -> Outcome<Option<Measurement>> {
        let sql = "SELECT * FROM gates WHERE tenant = this_tenant() AND judge = $1";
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
        let sql = "INSERT INTO gates VALUES (this_tenant(), $1, $2, $3, $4, $5)
                   ON CONFLICT (tenant, judge) DO UPDATE
                   SET (measured_at, agreed, cases, verdicts) = ($2, $3, $4, $5)";
        self.run(sql, &[&judge, measured_at, agreed, cases, &Json(verdicts)]).await
    }
}

impl<A: Actor> Tx<A> {
    /// In no order. The database shows a member only those on team notes.
    pub async fn decisions_among(&self, ids: &[&str]) -> Outcome<Vec<Decision>> {
        self.decisions(
            "SELECT * FROM decisions WHERE tenant = this_tenant() AND id = ANY ($1)",
            &[&ids],
        )
        .await
    }

    async fn decisions(&self, sql: &str, values: &Parameters<'_>) -> Outcome<Vec<Decision>> {
        self.rows(sql, values).await?.iter().map(read).collect()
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
