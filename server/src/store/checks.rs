//! How notes stand to the code of their project's sources.
//!
//! A write makes a note due, and a sync checks those that are due. Both change the note's row in
//! `checks`, so its lock and its `asserted_at` keep a sync from storing a result for an older text.

use agent_memory_api::code::endings;
use agent_memory_api::project;
use agent_memory_code::check::changes::Changes;
use agent_memory_code::check::{Finding, Subject};
use serde_json::{Value, json};
use tokio_postgres::types::Json;

use super::notes::{COLUMNS, read};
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
        let row = |note: &&Note| json!({ "note": note.id, "version": note.version, "project": note.project_key() });
        let rows: Vec<_> = notes.iter().filter(|note| !note.claim().is_empty()).map(row).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO checks (tenant, note, source, private_to, asserted_at, earlier_head)
                   SELECT :tenant, r.note, s.name, n.private_to, n.asserted_at,
                          CASE WHEN $2 THEN s.checked_commit END
                   FROM jsonb_to_recordset($1) r (note text, version int, project text)
                   JOIN sources s ON s.tenant = :tenant AND s.checked_project = r.project,
                   LATERAL (SELECT private_to, coalesce(asserted_at, valid_from) AS asserted_at
                            FROM notes WHERE tenant = :tenant AND id = r.note AND version = r.version
                            OFFSET 0) n
                   ON CONFLICT (tenant, note, source) DO UPDATE
                   SET is_due = true, asserted_at = excluded.asserted_at,
                       earlier_head = CASE checks.asserted_at WHEN excluded.asserted_at
                                      THEN checks.earlier_head ELSE excluded.earlier_head END";
        self.run(sql, &[&Value::from(rows), &are_fresh]).await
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
            for table in ["checks", "anchors"] {
                let sql = format!("DELETE FROM {table} WHERE tenant = :tenant AND note = $1");
                self.run(&sql, &[&next.id]).await?;
            }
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
                       WHERE tenant = :tenant AND note = $1";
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
            json!({ "note": note.id, "private_to": note.private_to(), "anchors": anchors, "stale": stale, "drift": drift })
        };
        let sql = "WITH r AS (SELECT * FROM jsonb_to_recordset($1)
                                  r (note text, private_to text, anchors jsonb, stale jsonb, drift jsonb)),
                   stored AS (INSERT INTO checks (tenant, note, source, private_to, asserted_at,
                                                  is_due, anchors, stale, drift)
                              SELECT :tenant, note, '', private_to, now(), false, anchors, stale, drift
                              FROM r ON CONFLICT DO NOTHING)
                   INSERT INTO anchors SELECT :tenant, anchor ->> 'path', note, '', private_to
                   FROM r, jsonb_array_elements(anchors) anchor ON CONFLICT DO NOTHING";
        self.run(sql, &[&checks.iter().map(row).collect::<Value>()]).await
    }
}

/// These need the operator's login, and see private notes too.
impl WorkerTx {
    /// The commit at which the notes of a source's project were last checked, if they were.
    pub async fn checked_commit(&self, source: &Source) -> Outcome<Option<String>> {
        let sql = "SELECT checked_commit FROM sources
                   WHERE tenant = :tenant AND name = $1 AND checked_project = $2";
        let rows = self.rows(sql, &[&source.name, &project::key(&source.project)]).await?;
        Ok(rows.first().and_then(|row| row.get(0)))
    }

    /// From now on, each note of a source's project is due as soon as it is written.
    pub async fn follow_project(&self, source: &Source) -> Outcome<()> {
        let sql = "UPDATE sources SET checked_project = $2, checked_commit = NULL
                   WHERE tenant = :tenant AND name = $1 AND checked_project IS DISTINCT FROM $2
                   RETURNING true";
        match self.rows(sql, &[&source.name, &project::key(&source.project)]).await?.is_empty() {
            true => Ok(()),
            false => self.drop_checks(&source.name).await,
        }
    }

    /// For a source that is being removed, or whose folder is no repository any more.
    pub async fn stop_following(&self, source: &str) -> Outcome<()> {
        let sql = "UPDATE sources SET checked_project = NULL, checked_commit = NULL
                   WHERE tenant = :tenant AND name = $1 AND checked_project IS NOT NULL
                   RETURNING true";
        match self.rows(sql, &[&source]).await?.is_empty() {
            true => Ok(()),
            false => self.drop_checks(source).await,
        }
    }

    async fn drop_checks(&self, source: &str) -> Outcome<()> {
        for table in ["checks", "anchors"] {
            let sql = format!("DELETE FROM {table} WHERE tenant = :tenant AND source = $1");
            self.run(&sql, &[&source]).await?;
        }
        Ok(())
    }

    /// Waits for the writes in progress, which may have begun before `follow_project`.
    pub async fn wait_for_writers(&self) -> Outcome<()> {
        self.script(&format!("LOCK \"notes__{}\" IN SHARE MODE", self.tenant())).await
    }

    /// Makes every note of a source's project due.
    pub async fn queue_all_checks(&self, source: &Source) -> Outcome<()> {
        let sql = "INSERT INTO checks (tenant, note, source, private_to, asserted_at)
                   SELECT :tenant, id, $1, private_to, coalesce(asserted_at, valid_from) FROM notes
                   WHERE tenant = :tenant AND project = $2 AND valid_to IS NULL AND status = 'active'
                   ON CONFLICT (tenant, note, source) DO UPDATE SET is_due = true";
        self.run(sql, &[&source.name, &project::key(&source.project)]).await
    }

    /// Makes the notes due that a change can bear on. It reads no row of any other note.
    pub async fn queue_touched_checks(&self, source: &str, changes: &Changes) -> Outcome<()> {
        let paths = Vec::from_iter(&changes.paths);
        let terms = paths.iter().flat_map(|path| endings(path)).map(path_term);
        let terms: Vec<_> = terms.chain(changes.words.iter().map(|it| name_term(it))).collect();
        let sql = "UPDATE checks SET is_due = true
                   WHERE tenant = :tenant AND source = $1 AND NOT is_due AND note = ANY (ARRAY(
                       SELECT note FROM anchors WHERE tenant = :tenant AND path = ANY ($2)
                       UNION SELECT note FROM postings WHERE tenant = :tenant AND term = ANY ($3)))";
        self.run(sql, &[&source, &paths, &terms]).await
    }

    /// Makes the notes due that have waited the longest, and records the commit that is checked.
    pub async fn begin_checks(&self, source: &str, commit: &str) -> Outcome<()> {
        let sql = "UPDATE checks SET is_due = true
                   WHERE tenant = :tenant AND source = $1 AND note = ANY (ARRAY(
                       SELECT note FROM checks
                       WHERE tenant = :tenant AND source = $1 AND waits_since IS NOT NULL
                       ORDER BY waits_since LIMIT $2))";
        self.run(sql, &[&source, &MAX_WAITING]).await?;
        let sql = "UPDATE sources SET checked_commit = $2 WHERE tenant = :tenant AND name = $1";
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
        let sql = format!(
            "SELECT {COLUMNS}, c.anchoring, c.earlier_head, c.is_merged, c.asserted_at AS token
             FROM (SELECT * FROM checks WHERE tenant = :tenant AND source = $1 AND is_due
                     AND (private_to = $3) IS NOT FALSE
                   ORDER BY asserted_at LIMIT $2) c,
             LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = c.note AND valid_to IS NULL
                      OFFSET 0) n
             WHERE (n.private_to = $3) IS NOT FALSE"
        );
        let subject = |row: &tokio_postgres::Row| {
            let note = read(row)?;
            let mut claim =
                if note.status == Status::Active { note.claim() } else { Default::default() };
            claim.asserted_at = row.get("token");
            let anchoring = row.try_get::<_, Option<Json<_>>>("anchoring")?.map(|json| json.0);
            // A branch that was found merged stays so, however its lines change afterwards.
            claim.branch.take_if(|_| row.get("is_merged") && anchoring.is_some());
            Ok((note.id, Subject { claim, anchoring, earlier_head: row.get("earlier_head") }))
        };
        self.rows(&sql, &[&source, &limit, &reader]).await?.iter().map(subject).collect()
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
            row["asserted_at"] = super::bulk::sql_time(subject.claim.asserted_at).into();
            row
        };
        let rows: Value = checked.iter().map(row).collect();
        let sql =
            "SELECT r.note FROM jsonb_to_recordset($2) r (note text, asserted_at timestamptz),
                   LATERAL (SELECT FROM checks c WHERE tenant = :tenant AND c.note = r.note
                              AND source = $1 AND c.asserted_at = r.asserted_at
                            FOR UPDATE SKIP LOCKED) c";
        let locked = self.rows(sql, &[&source, &rows]).await?;
        let locked: Vec<&str> = locked.iter().map(|row| row.get(0)).collect();
        let sql = "WITH imported AS (DELETE FROM checks
                                     WHERE tenant = :tenant AND note = ANY ($2) AND source = '')
                   DELETE FROM anchors
                   WHERE tenant = :tenant AND note = ANY ($2) AND source IN ($1, '')";
        self.run(sql, &[&source, &locked]).await?;
        let sql = "WITH stored AS (
                       UPDATE checks c
                       SET (is_due, waits_since, anchoring, anchors, stale, drift, is_merged)
                         = (false, CASE WHEN r.is_waiting THEN now() END, r.anchoring, r.anchors,
                            r.stale, r.drift, r.is_merged IS TRUE)
                       FROM jsonb_to_recordset($3) r (note text, anchoring jsonb, anchors jsonb,
                                stale jsonb, drift jsonb, is_merged bool, is_waiting bool,
                                paths text[])
                       WHERE c.tenant = :tenant AND c.note = r.note AND c.source = $1
                         AND c.note = ANY ($2)
                       RETURNING c.note, c.private_to, r.paths)
                   INSERT INTO anchors SELECT :tenant, path, note, $1, private_to
                   FROM stored, unnest(paths) path WHERE octet_length(path) <= 1024";
        self.run(sql, &[&source, &locked, &rows]).await.map(|()| locked.len())
    }
}

fn unless_empty<T>(marks: &[T]) -> Option<&[T]> {
    if marks.is_empty() { None } else { Some(marks) }
}
