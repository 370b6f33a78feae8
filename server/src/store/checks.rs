//! How notes stand to the code of their project's sources.
//!
//! A write makes a note due, and a sync checks those that are due. Both change the note's row in
//! `checks`, so its lock and its `asserted_at` keep a sync from storing a result for an older text.

use agent_memory_api::code::endings;
use agent_memory_api::project;
use agent_memory_code::check::changes::Changes;
use agent_memory_code::check::{Finding, Subject};
use serde_json::{Value, json};

use super::note_rows::{json, read, sql_time};
use super::{Editor, MemberTx, Tx, WorkerTx};
use crate::domain::document::Source;
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId, Status};
use crate::domain::signals::Check;
use crate::domain::text::terms::{name_term, path_term};

/// How many of the notes that wait for a push or a merge one sync looks at again.
const MAX_WAITING: i64 = 500;

impl<A: Editor> Tx<A> {
    /// Has the next sync of each of their projects' sources check these notes, which are stored.
    /// `are_fresh` says that they were written just now, and not imported or restored.
    pub async fn queue_checks(&self, notes: &[&Note], are_fresh: bool) -> Outcome<()> {
        let ids = Vec::from_iter(notes.iter().filter(|it| !it.claim().is_empty()).map(|it| &it.id));
        if ids.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO checks (tenant, note, source, audience, asserted_at, earlier_head)
                   SELECT n.tenant, n.id, s.name, n.audience, n.asserted_at,
                          CASE WHEN $2 THEN s.checked_commit END
                   FROM notes n JOIN sources s ON (s.tenant, s.checked_project) = (n.tenant, n.project)
                   WHERE n.tenant = this_tenant() AND n.id = ANY ($1)
                   ON CONFLICT (tenant, note, source) DO UPDATE
                   SET is_due = true, asserted_at = excluded.asserted_at,
                       earlier_head = CASE checks.asserted_at WHEN excluded.asserted_at
                                      THEN checks.earlier_head ELSE excluded.earlier_head END";
        self.run(sql, &[&ids, &are_fresh]).await
    }

    /// Drops what no longer holds of a note's checks, now that `next` has been stored.
    pub async fn renew_checks(&self, previous: &Note, next: &Note) -> Outcome<()> {
        let (before, now) = (&previous.attributes, &next.attributes);
        let is_asserted = now.asserted_at != before.asserted_at;
        let has_new_branch = now.branch.is_some() && now.branch != before.branch;
        if has_new_branch
            || (&next.content, &now.files, next.project_key())
                != (&previous.content, &before.files, previous.project_key())
        {
            let sql = "WITH c AS (DELETE FROM checks WHERE tenant = this_tenant() AND note = $1)
                       DELETE FROM anchors WHERE tenant = this_tenant() AND note = $1";
            self.run(sql, &[&next.id]).await?;
        } else if is_asserted {
            // The anchors that still hold stay until the next sync, so that the note is found by its files.
            let sql = "UPDATE checks
                       SET anchoring = nullif(set_aside -> $3::text -> 0, 'null'),
                           stale = nullif(set_aside -> $3::text -> 1, 'null'),
                           drift = nullif(set_aside -> $3::text -> 2, 'null'),
                           anchors = coalesce(
                               nullif(set_aside -> $3::text -> 3, 'null'),
                               (SELECT coalesce(jsonb_agg(a), '[]') FROM jsonb_array_elements(anchors) a
                                WHERE NOT stale @> jsonb_build_array(jsonb_build_object(
                                              'anchor', a -> 'name', 'reason', 'gone'))
                                HAVING stale IS NOT NULL),
                               anchors),
                           set_aside = jsonb_build_object(
                               $2::text, jsonb_build_array(anchoring, stale, drift, anchors))
                       WHERE tenant = this_tenant() AND note = $1";
            let [from, to] = [before, now].map(|it| it.asserted_at.as_microsecond().to_string());
            self.run(sql, &[&next.id, &from, &to]).await?;
        } else if next.status == previous.status {
            return Ok(());
        }
        self.queue_checks(&[next], now.asserted_at == next.changed_at).await
    }
}

impl MemberTx {
    /// Keeps the anchors and marks that an export had, until a source here has checked the notes.
    pub async fn import_checks(&self, checks: &[(&Note, &Check)]) -> Outcome<()> {
        if checks.is_empty() {
            return Ok(());
        }
        let row = |(note, Check { anchors, stale, drift, .. }): &(&Note, &Check)| {
            let (stale, drift) = (unless_empty(stale), unless_empty(drift));
            json!({ "note": note.id, "audience": note.private_to().unwrap_or_default(), "anchors": anchors, "stale": stale, "drift": drift })
        };
        let sql = "WITH r AS (SELECT * FROM jsonb_to_recordset($1)
                                  r (note text, audience text, anchors jsonb, stale jsonb, drift jsonb)),
                   stored AS (INSERT INTO checks (tenant, note, source, audience, asserted_at,
                                                  is_due, anchors, stale, drift)
                              SELECT this_tenant(), note, '', audience, now(), false, anchors, stale, drift
                              FROM r ON CONFLICT DO NOTHING)
                   INSERT INTO anchors SELECT this_tenant(), anchor ->> 'path', note, '', audience
                   FROM r, jsonb_array_elements(anchors) anchor ON CONFLICT DO NOTHING";
        self.run(sql, &[&checks.iter().map(row).collect::<Value>()]).await
    }
}

/// These need the operator's login, and see private notes too.
impl WorkerTx {
    /// The commit at which the notes of a source's project were last checked, if they were.
    pub async fn checked_commit(&self, source: &Source) -> Outcome<Option<String>> {
        let sql = "SELECT checked_commit FROM sources
                   WHERE tenant = this_tenant() AND name = $1 AND checked_project = $2";
        Ok(self.column(sql, &[&source.name, &project::key(&source.project)]).await?.pop().flatten())
    }

    /// From now on, each note of a source's project is due as soon as it is written.
    pub async fn follow_project(&self, source: &Source) -> Outcome<()> {
        let sql = "UPDATE sources SET checked_project = $2, checked_commit = NULL
                   WHERE tenant = this_tenant() AND name = $1 AND checked_project IS DISTINCT FROM $2
                   RETURNING true";
        match self.rows(sql, &[&source.name, &project::key(&source.project)]).await?.is_empty() {
            true => Ok(()),
            false => self.drop_checks(&source.name).await,
        }
    }

    /// For a source that is being removed, or whose folder is no repository any more.
    pub async fn stop_following(&self, source: &str) -> Outcome<()> {
        let sql = "UPDATE sources SET checked_project = NULL, checked_commit = NULL
                   WHERE tenant = this_tenant() AND name = $1 AND checked_project IS NOT NULL
                   RETURNING true";
        match self.rows(sql, &[&source]).await?.is_empty() {
            true => Ok(()),
            false => self.drop_checks(source).await,
        }
    }

    async fn drop_checks(&self, source: &str) -> Outcome<()> {
        let sql = "WITH c AS (DELETE FROM checks WHERE tenant = this_tenant() AND source = $1)
                   DELETE FROM anchors WHERE tenant = this_tenant() AND source = $1";
        self.run(sql, &[&source]).await
    }

    /// Waits for the writes in progress, which may have begun before `follow_project`.
    pub async fn wait_for_writers(&self) -> Outcome<()> {
        self.script(&format!("LOCK \"notes__{}\" IN SHARE MODE", self.tenant())).await
    }

    /// Makes every note of a source's project due.
    pub async fn queue_all_checks(&self, source: &Source) -> Outcome<()> {
        let sql = "INSERT INTO checks (tenant, note, source, audience, asserted_at)
                   SELECT this_tenant(), id, $1, audience, asserted_at FROM notes
                   WHERE tenant = this_tenant() AND project = $2 AND status = 'active' FOR KEY SHARE
                   ON CONFLICT (tenant, note, source) DO UPDATE SET is_due = true";
        self.run(sql, &[&source.name, &project::key(&source.project)]).await
    }

    /// Makes the notes due that a change can bear on. It reads no row of any other note.
    pub async fn queue_touched_checks(&self, source: &str, changes: &Changes) -> Outcome<()> {
        let paths = Vec::from_iter(&changes.paths);
        let terms = paths.iter().flat_map(|path| endings(path)).map(path_term);
        let terms: Vec<_> = terms.chain(changes.words.iter().map(|it| name_term(it))).collect();
        let sql = "UPDATE checks SET is_due = true
                   WHERE tenant = this_tenant() AND source = $1 AND NOT is_due AND note = ANY (ARRAY(
                       SELECT note FROM anchors WHERE tenant = this_tenant() AND path = ANY ($2)
                       UNION SELECT note FROM postings WHERE tenant = this_tenant() AND term = ANY ($3)))";
        self.run(sql, &[&source, &paths, &terms]).await
    }

    /// Makes the notes due that have waited the longest, and records the commit that is checked.
    pub async fn begin_checks(&self, source: &str, commit: &str) -> Outcome<()> {
        let sql = "UPDATE checks SET is_due = true
                   WHERE tenant = this_tenant() AND source = $1 AND note = ANY (ARRAY(
                       SELECT note FROM checks
                       WHERE tenant = this_tenant() AND source = $1 AND waits_since IS NOT NULL
                       ORDER BY waits_since LIMIT $2))";
        self.run(sql, &[&source, &MAX_WAITING]).await?;
        let sql =
            "UPDATE sources SET checked_commit = $2 WHERE tenant = this_tenant() AND name = $1";
        self.run(sql, &[&source, &commit]).await
    }

    /// The oldest of the notes that are due. One that needs no check has an empty claim. With a
    /// `reader`, the private notes of all others are left out.
    pub async fn due_checks(
        &self,
        source: &str,
        reader: Option<&str>,
        limit: i64,
    ) -> Outcome<Vec<(NoteId, Subject)>> {
        let sql = "SELECT n.*, c.anchoring, c.earlier_head, c.is_merged, c.asserted_at AS token
                   FROM (SELECT * FROM checks WHERE tenant = this_tenant() AND source = $1 AND is_due
                           AND (audience = '' OR audience = coalesce($3, audience))
                         ORDER BY asserted_at LIMIT $2) c
                   JOIN notes n ON (n.tenant, n.id) = (this_tenant(), c.note) ORDER BY token";
        let subject = |row: &tokio_postgres::Row| {
            let note = read(row)?;
            let mut claim =
                if note.status == Status::Active { note.claim() } else { Default::default() };
            claim.asserted_at = row.get("token");
            let anchoring = json(row, "anchoring")?;
            // A branch that was found merged stays so, however its lines change afterwards.
            claim.branch.take_if(|_| row.get("is_merged") && anchoring.is_some());
            Ok((note.id, Subject { claim, anchoring, earlier_head: row.get("earlier_head") }))
        };
        self.rows(sql, &[&source, &limit, &reader]).await?.iter().map(subject).collect()
    }

    /// Stores findings, but not for a note that has changed meanwhile or is being changed. Gives
    /// the number that it has stored.
    pub async fn save_checks(
        &self,
        source: &str,
        checked: &[(&NoteId, &Subject, Option<Finding>)],
    ) -> Outcome<usize> {
        let row = |(note, subject, finding): &(&NoteId, &Subject, Option<Finding>)| {
            let found = finding.as_ref().map(|it| {
                json!({
                    "anchoring": it.anchoring,
                    "anchors": it.anchors,
                    "stale": unless_empty(&it.stale),
                    "drift": unless_empty(&it.drift),
                    "is_merged": it.is_merged,
                    "is_waiting": it.is_waiting(),
                    "paths": it.paths,
                })
            });
            let mut row = found.unwrap_or(json!({}));
            row["note"] = json!(note);
            row["asserted_at"] = sql_time(subject.claim.asserted_at).into();
            row
        };
        let rows: Value = checked.iter().map(row).collect();
        let sql = "SELECT r.note FROM jsonb_to_recordset($2) r (note text, asserted_at timestamptz)
                   JOIN notes n ON (n.tenant, n.id) = (this_tenant(), r.note)
                   JOIN checks c ON (c.tenant, c.note, c.source, c.asserted_at)
                                  = (this_tenant(), r.note, $1, r.asserted_at)
                   FOR KEY SHARE OF n SKIP LOCKED FOR UPDATE OF c SKIP LOCKED";
        let locked: Vec<String> = self.column(sql, &[&source, &rows]).await?;
        let sql = "WITH imported AS (DELETE FROM checks
                                     WHERE tenant = this_tenant() AND note = ANY ($2) AND source = '')
                   DELETE FROM anchors
                   WHERE tenant = this_tenant() AND note = ANY ($2) AND source IN ($1, '')";
        self.run(sql, &[&source, &locked]).await?;
        let sql = "WITH stored AS (
                       UPDATE checks c
                       SET (is_due, waits_since, anchoring, anchors, stale, drift, is_merged)
                         = (false, CASE WHEN r.is_waiting THEN now() END, r.anchoring, r.anchors,
                            r.stale, r.drift, r.is_merged IS TRUE)
                       FROM jsonb_to_recordset($3) r (note text, anchoring jsonb, anchors jsonb,
                                stale jsonb, drift jsonb, is_merged bool, is_waiting bool,
                                paths text[])
                       WHERE c.tenant = this_tenant() AND c.note = r.note AND c.source = $1
                         AND c.note = ANY ($2)
                       RETURNING c.note, c.audience, r.paths)
                   INSERT INTO anchors SELECT this_tenant(), path, note, $1, audience
                   FROM stored, unnest(paths) path WHERE octet_length(path) <= 1024";
        self.run(sql, &[&source, &locked, &rows]).await.map(|()| locked.len())
    }
}

fn unless_empty<T>(marks: &[T]) -> Option<&[T]> {
    if marks.is_empty() { None } else { Some(marks) }
}
