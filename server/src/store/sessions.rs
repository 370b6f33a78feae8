//! Sessions, which are also the queue of summary jobs.

use std::time::Duration;

use jiff::Timestamp;
use tokio_postgres::Row;

use super::notes::keyword;
use super::{Actor, MemberTx, Tx, WorkerTx};
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId, Visibility};
use crate::domain::random;
use crate::domain::summary::{Half, Stage};

pub(super) const HALF: &str = "(tenant, author, session_id, visibility) = (:tenant, $1, $2, $3)";

/// What a transaction's new versions mean for one half of a session.
#[derive(Default)]
pub(super) struct Touch {
    has_new_note: bool,
    changed: Vec<NoteId>,
}

/// A half that one worker may summarise, until its lease runs out or a write takes it away.
pub struct Job {
    pub half: Half,
    pub attempt: i32,
    lease: String,
}

pub struct Activity {
    pub notes: i64,
    pub last_at: Timestamp,
    /// None if it only has imported notes.
    pub stage: Option<Stage>,
}

impl<A: Actor> Tx<A> {
    /// Notes that a version was added. `before` is who could see the one that it follows.
    pub(super) fn touch_sessions(&self, note: &Note, before: Option<Visibility>) {
        let mut touched = self.touched.lock().expect("no holder panics");
        touched.entry(Half::of(note)).or_default().has_new_note |= before != Some(note.visibility);
        if let Some(visibility) = before {
            let half = Half { visibility, ..Half::of(note) };
            touched.entry(half).or_default().changed.push(note.id.clone());
        }
    }

    /// A new note opens its session. A changed one takes its summary away, and queues another.
    /// Halves are locked last and in order, so that writers neither wait long nor deadlock.
    pub(super) async fn settle_sessions(&self) -> Outcome<()> {
        let touched = std::mem::take(&mut *self.touched.lock().expect("no holder panics"));
        for (half, Touch { has_new_note, changed }) in touched {
            let [author, session_id, visibility] = half.key();
            let sql = if has_new_note {
                "INSERT INTO sessions
                 VALUES (:tenant, $1, $2, $3, CASE $3 WHEN 'private' THEN $1 END,
                         'open', clock_timestamp(), NULL, 0)
                 ON CONFLICT (tenant, author, session_id, visibility) DO UPDATE
                 SET (state, due_at, lease, attempts) = ('open', clock_timestamp(), NULL, 0)"
            } else {
                &format!(
                    "UPDATE sessions SET (due_at, lease, attempts) = (clock_timestamp(), NULL, 0),
                                         state = CASE state WHEN 'open' THEN state ELSE 'queued' END
                     WHERE {HALF}"
                )
            };
            self.run(sql, &[&author, &session_id, &visibility]).await?;
            if !changed.is_empty() {
                // After the lock on the half, this sees a summary that a worker has just finished.
                let changed: Vec<_> = changed.iter().map(NoteId::as_str).collect();
                let sql = format!("DELETE FROM summaries WHERE {HALF} AND notes && $4");
                self.run(&sql, &[&author, &session_id, &visibility, &changed]).await?;
            }
        }
        Ok(())
    }
}

impl MemberTx {
    /// None for a session in which `author` has no note.
    pub async fn activity(&self, author: &str, session_id: &str) -> Outcome<Option<Activity>> {
        let session = "tenant = :tenant AND author = $1 AND session_id = $2";
        let sql = format!(
            "SELECT count(*) FILTER (WHERE status = 'active'), max(valid_from),
                    ARRAY(SELECT state FROM sessions WHERE {session})
             FROM notes WHERE {session} AND valid_to IS NULL"
        );
        let row = self.row(&sql, &[&author, &session_id]).await?;
        let stage = row.get::<_, Vec<&str>>(2).iter().filter_map(|state| state.parse().ok()).min();
        let activity = |last_at| Activity { notes: row.get(0), last_at, stage };
        Ok(row.get::<_, Option<_>>(1).map(activity))
    }

    /// Queues the halves that are open, have failed, or were imported.
    pub async fn end_session(&self, author: &str, session_id: &str, wait: Duration) -> Outcome<()> {
        let sql = "INSERT INTO sessions
                   SELECT DISTINCT tenant, author, session_id, visibility, private_to,
                          'queued', now() + make_interval(secs => $3), NULL, 0
                   FROM notes WHERE tenant = :tenant AND author = $1 AND session_id = $2
                     AND valid_to IS NULL
                   ORDER BY visibility DESC
                   ON CONFLICT (tenant, author, session_id, visibility) DO UPDATE
                   SET (state, due_at, attempts) = ('queued', excluded.due_at, 0)
                   WHERE sessions.state IN ('open', 'failed')";
        self.run(sql, &[&author, &session_id, &wait.as_secs_f64()]).await
    }
}

impl WorkerTx {
    /// Takes a half that is queued, whose worker has gone silent, or that has been `idle` so long.
    pub async fn claim(&self, idle: Duration, lease_time: Duration) -> Outcome<Option<Job>> {
        let sql = "UPDATE sessions
                   SET (state, due_at, lease, attempts)
                     = ('running', now() + make_interval(secs => $2), $3, attempts + 1)
                   WHERE (tenant, author, session_id, visibility) = (
                       SELECT tenant, author, session_id, visibility FROM sessions
                       WHERE tenant = :tenant AND state IN ('open', 'queued', 'running')
                         AND due_at <= now()
                         AND (state <> 'open' OR due_at <= now() - make_interval(secs => $1))
                       ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
                     AND tenant = :tenant
                   RETURNING *";
        let lease = random::digits::<16>();
        let rows =
            self.rows(sql, &[&idle.as_secs_f64(), &lease_time.as_secs_f64(), &lease]).await?;
        let job = |row: &Row| {
            let (author, session_id) = (row.get("author"), row.get("session_id"));
            let half = Half { author, session_id, visibility: keyword(row, "visibility")? };
            Ok(Job { half, attempt: row.get("attempts"), lease })
        };
        rows.first().map(job).transpose()
    }

    /// Moves the job to `stage`, due after `wait`. False means that it is no longer this worker's.
    pub async fn advance(&self, job: &Job, stage: Stage, wait: Duration) -> Outcome<bool> {
        let sql = format!(
            "UPDATE sessions SET (state, due_at) = ($5, now() + make_interval(secs => $6))
             WHERE {HALF} AND lease = $4 AND state = 'running' RETURNING true"
        );
        let ([author, session_id, visibility], stage) = (job.half.key(), stage.to_string());
        let values: &super::tx::Parameters =
            &[&author, &session_id, &visibility, &job.lease, &stage, &wait.as_secs_f64()];
        Ok(!self.rows(&sql, values).await?.is_empty())
    }

    /// The last active notes of a half, oldest first.
    pub async fn notes_of(&self, half: &Half, limit: usize) -> Outcome<Vec<Note>> {
        let condition = format!(
            "{HALF} AND valid_to IS NULL AND status = 'active' ORDER BY created_at DESC LIMIT $4"
        );
        let [author, session_id, visibility] = half.key();
        let mut notes =
            self.notes(&condition, &[&author, &session_id, &visibility, &(limit as i64)]).await?;
        notes.reverse();
        Ok(notes)
    }
}
