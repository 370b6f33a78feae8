//! Sessions: whether each is open, and the summary jobs of those that have ended.
//!
//! An open session has no job. Every statement locks a session's row before its job's.

use std::time::Duration;

use jiff::Timestamp;

use super::jobs::{Job, OR_RESTART, time_left};
use super::tx::{Parameters, SessionWrites};
use super::{Actor, MemberTx, Tx, WorkerTx};
use crate::domain::failure::{Code, Outcome};
use crate::domain::job::JobState;
use crate::domain::note::{Note, NoteId, Visibility};
use crate::domain::summary::{SessionPart, SummaryState};

/// Matches the rows of one session part, given as `$1` to `$3`.
pub(super) const IN_PART: &str =
    "(tenant, author, session_id, visibility) = (this_tenant(), $1, $2, $3)";

/// The subject of the summary job for the row `s` of `sessions`.
const SUBJECT: &str = "jsonb_build_array(s.author, s.session_id, s.visibility)::text";

/// What `resume_session` and `end_session` report.
pub struct SessionActivity {
    pub notes: i64,
    pub last_at: Timestamp,
    /// None if the session has only imported notes.
    pub state: Option<SummaryState>,
    pub has_summary: bool,
}

/// A statement that queues a summary, due at the time `due`, for each row `s` of `sessions` that
/// `rows` gives. A worker that is making one of them loses its lease.
pub(super) fn queue_summaries(rows: &str, due: &str) -> String {
    format!(
        "INSERT INTO jobs (tenant, kind, subject, audience, due_at)
         SELECT tenant, 'summary', {SUBJECT}, audience, {due} FROM {rows} {OR_RESTART}"
    )
}

/// An expression for the state of the job of the row `s` of `sessions`. It is null without a job.
pub(super) fn job_state() -> String {
    format!(
        "(SELECT state FROM jobs WHERE tenant = s.tenant AND kind = 'summary'
            AND subject = (SELECT {SUBJECT}))"
    )
}

/// A statement that deletes the summary jobs of the rows of `sessions` that match `condition`.
pub(super) fn cancel_summaries(tenant: &str, condition: &str) -> String {
    format!(
        "DELETE FROM jobs WHERE tenant = {tenant} AND kind = 'summary'
           AND subject = ANY (ARRAY(SELECT {SUBJECT} FROM sessions s WHERE {condition}))"
    )
}

impl Job {
    /// The session part that a summary job is about.
    pub fn session_part(&self) -> Outcome<SessionPart> {
        let (author, session_id, visibility) = serde_json::from_str(&self.subject)
            .map_err(|_| Code::Internal.because("a summary job names no session"))?;
        Ok(SessionPart { author, session_id, visibility })
    }
}

impl<A: Actor> Tx<A> {
    /// Remembers that a version was added. `before` is who could see the one that it follows.
    pub(super) fn touch_sessions(&self, note: &Note, before: Option<Visibility>) {
        let mut touched = self.touched.lock().expect("no holder panics");
        let part = SessionPart::of(note);
        touched.entry(part.clone()).or_default().has_new_note |= before != Some(note.visibility);
        if let Some(visibility) = before {
            let part = SessionPart { visibility, ..part };
            touched.entry(part).or_default().changed.push(note.id.clone());
        }
    }

    /// Brings the sessions that this transaction wrote to up to date, just before it commits. A new
    /// note opens its session. A changed note removes its summary, and queues another. Sessions are
    /// locked last and in order, so that writers neither wait long nor deadlock.
    pub(super) async fn update_sessions(&self) -> Outcome<()> {
        let touched = std::mem::take(&mut *self.touched.lock().expect("no holder panics"));
        for (part, SessionWrites { has_new_note, changed }) in touched {
            let [author, session_id, visibility] = part.key();
            let key: &Parameters = &[&author, &session_id, &visibility];
            if has_new_note {
                self.open_session(key).await?;
            } else {
                let sql = format!(
                    "WITH s AS (UPDATE sessions SET written_at = clock_timestamp() WHERE {IN_PART}
                                RETURNING *) {}",
                    queue_summaries("s WHERE NOT is_open", "now()")
                );
                self.run(&sql, key).await?;
            }
            if !changed.is_empty() {
                // The lock on the job has waited for a worker that was storing a summary, so this
                // statement sees that summary.
                let changed: Vec<_> = changed.iter().map(NoteId::as_str).collect();
                let sql = format!("DELETE FROM summaries WHERE {IN_PART} AND notes && $4");
                self.run(&sql, &[&author, &session_id, &visibility, &changed]).await?;
            }
        }
        Ok(())
    }

    async fn open_session(&self, key: &Parameters<'_>) -> Outcome<()> {
        // Most writes go to a session that is open, and need only this statement.
        let sql = format!(
            "UPDATE sessions SET written_at = clock_timestamp() WHERE {IN_PART} RETURNING is_open"
        );
        if self.rows(&sql, key).await?.first().is_some_and(|row| row.get("is_open")) {
            return Ok(());
        }
        let sql = "INSERT INTO sessions
                       (tenant, author, session_id, visibility, audience, written_at, is_open)
                   VALUES (this_tenant(), $1, $2, $3, CASE $3 WHEN 'private' THEN $1 ELSE '' END,
                           clock_timestamp(), true)
                   ON CONFLICT (tenant, author, session_id, visibility) DO UPDATE
                   SET (written_at, is_open) = (clock_timestamp(), true)";
        self.run(sql, key).await?;
        // This is a statement of its own, so that it sees a job that was queued while the one
        // above waited for its lock.
        self.run(&cancel_summaries("this_tenant()", IN_PART), key).await
    }
}

impl MemberTx {
    /// None for a session in which `author` has no note.
    pub async fn session_activity(
        &self,
        author: &str,
        session_id: &str,
    ) -> Outcome<Option<SessionActivity>> {
        let sql = "SELECT count(*) FILTER (WHERE status = 'active' AND (expires_at <= now()) IS NOT TRUE) AS notes,
                          max(changed_at) AS last_at,
                          ARRAY(SELECT state FROM session_states WHERE author = $1 AND session_id = $2) AS states,
                          EXISTS (SELECT FROM summaries
                                  WHERE (tenant, author, session_id) = (this_tenant(), $1, $2)
                                    AND (expires_at <= now()) IS NOT TRUE) AS has_summary
                   FROM notes WHERE (tenant, author, session_id) = (this_tenant(), $1, $2)";
        let row = self.row(sql, &[&author, &session_id]).await?;
        let state_of_part = |state: Option<&str>| match state.map(str::parse) {
            None => SummaryState::Done,
            Some(Ok(JobState::Queued)) => SummaryState::Queued,
            Some(Ok(JobState::Running)) => SummaryState::Running,
            Some(Ok(JobState::Failed)) => SummaryState::Failed,
            Some(Err(_)) => SummaryState::Open,
        };
        let state = row.get::<_, Vec<_>>("states").into_iter().map(state_of_part).min();
        let activity = |last_at| SessionActivity {
            notes: row.get("notes"),
            last_at,
            state,
            has_summary: row.get("has_summary"),
        };
        Ok(row.get::<_, Option<_>>("last_at").map(activity))
    }

    /// Queues a summary, due after `wait`, for each part that is open, has failed or was imported.
    pub async fn end_session(&self, author: &str, session_id: &str, wait: Duration) -> Outcome<()> {
        let session = "tenant = this_tenant() AND author = $1 AND session_id = $2";
        // A part is still open when its last note has changed visibility, so it is looked for too.
        let sql = format!(
            "WITH ended AS (
                 INSERT INTO sessions AS s
                     (tenant, author, session_id, visibility, audience, written_at, is_open)
                 SELECT tenant, author, session_id, visibility, audience, now(), false
                 FROM notes WHERE {session}
                 UNION
                 SELECT tenant, author, session_id, visibility, audience, now(), false
                 FROM sessions WHERE {session} AND is_open
                 ORDER BY visibility DESC
                 ON CONFLICT (tenant, author, session_id, visibility) DO UPDATE SET is_open = false
                 WHERE s.is_open OR {} = 'failed'
                 RETURNING *) {}",
            job_state(),
            queue_summaries("ended s", "now() + make_interval(secs => $3)")
        );
        self.run(&sql, &[&author, &session_id, &wait.as_secs_f64()]).await
    }
}

impl WorkerTx {
    /// Ends the sessions that have had no write for `idle`, and says how long it is until the next.
    pub async fn end_idle_sessions(&self, idle: Duration) -> Outcome<Option<Duration>> {
        let is_idle = "tenant = this_tenant() AND is_open
                       AND written_at <= (SELECT now() - make_interval(secs => $1))";
        // The inner query passes over sessions that a writer has locked.
        let sql = format!(
            "WITH ended AS (
                 UPDATE sessions SET is_open = false WHERE {is_idle} AND ctid = ANY (ARRAY(
                     SELECT ctid FROM sessions WHERE {is_idle}
                     ORDER BY written_at LIMIT 1000 FOR UPDATE SKIP LOCKED))
                 RETURNING *) {}",
            queue_summaries("ended s", "now()")
        );
        self.run(&sql, &[&idle.as_secs_f64()]).await?;
        let sql = "SELECT date_part('epoch', min(written_at) - clock_timestamp()) + $1
                   FROM sessions WHERE tenant = this_tenant() AND is_open";
        Ok(time_left(&self.row(sql, &[&idle.as_secs_f64()]).await?))
    }

    /// Has each summary made again in which a note has expired.
    pub async fn queue_expired_summaries(&self) -> Outcome<()> {
        let sql = format!(
            "WITH due AS (
                 SELECT s.* FROM summaries JOIN sessions s USING (tenant, author, session_id, visibility)
                 WHERE tenant = this_tenant() AND expires_at <= now() AND NOT is_open AND {} IS NULL
                 FOR UPDATE OF s SKIP LOCKED) {}",
            job_state(),
            queue_summaries("due s", "now()")
        );
        self.run(&sql, &[]).await
    }

    /// The last notes of a session part that are active and have not expired, oldest first.
    pub async fn notes_of(&self, part: &SessionPart, limit: usize) -> Outcome<Vec<Note>> {
        let sql = "SELECT * FROM notes_with_signals
                   WHERE (author, session_id, visibility) = ($1, $2, $3)
                     AND status = 'active' AND (expires_at <= now()) IS NOT TRUE
                   ORDER BY created_at DESC LIMIT $4";
        let [author, session_id, visibility] = part.key();
        let mut notes =
            self.notes(sql, &[&author, &session_id, &visibility, &(limit as i64)]).await?;
        notes.reverse();
        Ok(notes)
    }
}
