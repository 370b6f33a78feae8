//! The only statements that erase what members wrote.

use anyhow::Result;
use serde::Serialize;
use tokio_postgres::Transaction;

use super::Admin;
use crate::caller::Tenant;
use crate::note::{Note, NoteId};
use crate::store::{bullets, index, notes};
use crate::text::terms::Terms;

/// What is derived from a note, by `note` and `revision`.
const DERIVED: [&str; 3] = ["backlog", "passages", "postings"];

pub enum Target<'a> {
    Notes(&'a [String]),
    /// Their notes, and their edits of other people's.
    Author(&'a str),
}

#[derive(Serialize)]
pub struct Purged {
    pub tenant: Tenant,
    pub erased: Vec<String>,
    /// Other people's notes, from which the user's edits were taken out.
    pub reverted: Vec<String>,
    /// Notes that stay superseded, though their successor is gone.
    pub orphaned: Vec<String>,
    /// The versions, of either kind of note, whose text is erased.
    #[serde(skip)]
    pub versions: Vec<(NoteId, i32)>,
}

impl Admin {
    /// `operator` goes into the audit record. Without one, it only tells what would go.
    pub async fn purge(
        &mut self,
        tenant: &Tenant,
        target: &Target<'_>,
        operator: Option<&str>,
    ) -> Result<Purged> {
        let (tx, name) = (self.client.transaction().await?, tenant.as_str());
        // Like any call, it waits here for a restore.
        tx.batch_execute("LOCK migrations IN ACCESS SHARE MODE").await?;
        // No version may be added between finding the notes and erasing them.
        tx.batch_execute(&format!("LOCK \"notes__{tenant}\" IN EXCLUSIVE MODE")).await?;
        let (named, author) = match *target {
            Target::Notes(ids) => (ids, None),
            Target::Author(author) => (&[][..], Some(author)),
        };
        let sql = "DELETE FROM notes WHERE tenant = $1 AND (id = ANY ($2) OR author = $3)
             RETURNING id, version";
        let deleted = tx.query(sql, &[&name, &named, &author]).await?;
        let mut versions: Vec<_> =
            deleted.iter().map(|row| (notes::id(row, "id"), row.get("version"))).collect();
        let erased = ids(deleted);
        for table in DERIVED {
            let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND note = ANY ($2)");
            tx.execute(&sql, &[&name, &erased]).await?;
        }
        let sql = "UPDATE notes SET superseded_by = NULL WHERE tenant = $1
                     AND superseded_by = ANY ($2)
                   RETURNING CASE WHEN valid_to IS NULL AND status = 'superseded' THEN id END";
        let orphaned = ids(tx.query(sql, &[&name, &erased]).await?);
        let reverted = match author {
            Some(author) => revert_edits(&tx, name, author, &mut versions).await?,
            None => Vec::new(),
        };
        let (of_notes, numbers) = bullets::columns_of(&versions);
        let sql = bullets::MARK_ERASED.replace(":tenant", "$3");
        tx.execute(&sql, &[&of_notes, &numbers, &name]).await?;

        let affected = [&erased[..], &reverted].concat();
        withdraw_summaries(&tx, name, &affected, author).await?;
        // A judge's reason can quote the note.
        let sql = "DELETE FROM decisions WHERE tenant = $1 AND note = ANY ($2)";
        tx.execute(sql, &[&name, &erased]).await?;
        let sql = r#"UPDATE decisions SET evidence = evidence || '{"reason": ""}'
                     WHERE tenant = $1 AND note = ANY ($2)"#;
        tx.execute(sql, &[&name, &reverted]).await?;
        let sql = "UPDATE recall_events SET query = NULL
                   WHERE tenant = $1 AND member = $2 AND query IS NOT NULL";
        tx.execute(sql, &[&name, &author]).await?;
        if let Some(operator) = operator.filter(|_| !affected.is_empty()) {
            // A hash would confirm a guess at the text.
            let sql = "UPDATE audit_events SET arguments_hash = '' WHERE tenant = $1
                         AND (affected && $2 OR member = $3)";
            tx.execute(sql, &[&name, &affected, &author]).await?;
            let sql = "INSERT INTO audit_events
                       VALUES ($1, DEFAULT, $2, $3, 'operator', '', 'purge', '', $4,
                           extract(epoch FROM clock_timestamp() - now()) * 1000, 'OK')";
            tx.execute(sql, &[&name, &crate::random::digits::<16>(), &operator, &affected]).await?;
            tx.commit().await?;
            self.sweep().await?;
        }
        Ok(Purged { tenant: tenant.clone(), erased, reverted, orphaned, versions })
    }

    /// The notes that a purge's record names. A restore can bring them back.
    pub async fn purged_but_present(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM audit_events a JOIN notes n ON n.tenant = a.tenant
                     AND id = ANY (affected)
                   WHERE tool = 'purge'";
        Ok(ids(self.client.query(sql, &[]).await?))
    }

    /// Dead rows, the planner's samples and the copy of an interrupted backup or restore all hold text.
    async fn sweep(&self) -> Result<()> {
        self.begin_staging().await?;
        self.end_staging().await?;
        Ok(self
            .client
            .batch_execute("VACUUM (ANALYZE) notes, postings, passages, summaries, decisions")
            .await?)
    }
}

/// Has the summaries of these notes made again, and takes a user's sessions away.
async fn withdraw_summaries(
    tx: &Transaction<'_>,
    tenant: &str,
    notes: &[String],
    user: Option<&str>,
) -> Result<()> {
    // A job that is running may have read the notes already.
    let sql = "UPDATE sessions SET (state, due_at, lease, attempts) = ('queued', now(), NULL, 0)
               WHERE tenant = $1 AND (state = 'running' OR state <> 'open'
                 AND (author, session_id, visibility) IN (
                     SELECT author, session_id, visibility FROM summaries
                     WHERE tenant = $1 AND notes && $2))";
    tx.batch_execute(&format!("LOCK \"sessions__{tenant}\" IN EXCLUSIVE MODE")).await?;
    tx.execute(sql, &[&tenant, &notes]).await?;
    let sql = "DELETE FROM summaries WHERE tenant = $1 AND (notes && $2 OR author = $3)";
    tx.execute(sql, &[&tenant, &notes, &user]).await?;
    tx.execute("DELETE FROM sessions WHERE tenant = $1 AND author = $2", &[&tenant, &user]).await?;
    Ok(())
}

/// Takes the user's words out of other people's notes, and gives the notes that changed. The
/// versions that lose their text are added to `reworded`.
async fn revert_edits(
    tx: &Transaction<'_>,
    tenant: &str,
    user: &str,
    reworded: &mut Vec<(NoteId, i32)>,
) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT id FROM notes WHERE tenant = $1 AND changed_by = $2";
    let mut reverted = Vec::new();
    for id in ids(tx.query(sql, &[&tenant, &user]).await?) {
        let sql = "SELECT * FROM notes WHERE tenant = $1 AND id = $2 ORDER BY version";
        let versions = tx
            .query(sql, &[&tenant, &id])
            .await?
            .iter()
            .map(notes::read)
            .collect::<Result<Vec<_>, _>>()?;
        let cleaned = without_words_of(user, &versions);
        for (old, note) in versions.iter().zip(&cleaned).filter(|(before, after)| before != after) {
            rewrite(tx, tenant, note).await?;
            reworded.extend((old.content != note.content).then(|| (note.id.clone(), note.version)));
        }
        reverted.extend((cleaned != versions).then_some(id));
    }
    Ok(reverted)
}

/// A text, project or tag is the user's if it first appears in a version that they made. Wherever
/// it stands, it gives way to what was there just before. That was a team version, as they saw it.
fn without_words_of(user: &str, versions: &[Note]) -> Vec<Note> {
    let mut cleaned: Vec<Note> = Vec::new();
    for version in versions {
        let mut note = version.clone();
        let before_theirs = |has_it: &dyn Fn(&Note) -> bool| {
            let first = versions
                .iter()
                .position(has_it)
                .filter(|&first| versions[first].changed_by == user)?;
            cleaned.get(first.checked_sub(1)?)
        };
        if let Some(earlier) = before_theirs(&|other| other.content == version.content) {
            note.content = earlier.content.clone();
        }
        if let Some(earlier) = before_theirs(&|other| other.project == version.project) {
            note.project = earlier.project.clone();
        }
        note.tags.retain(|tag| before_theirs(&|other| other.tags.contains(tag)).is_none());
        note.change_reason.take_if(|_| version.changed_by == user);
        cleaned.push(note);
    }
    cleaned
}

async fn rewrite(tx: &Transaction<'_>, tenant: &str, note: &Note) -> Result<()> {
    let Note { version, project, tags, change_reason, .. } = note;
    let (id, content) = (note.id.as_str(), note.content.as_str());
    let sql = "UPDATE notes SET (content, bytes, project, tags, change_reason, digest)
                              = ($4, octet_length($4::text), $5, $6, $7, $8)
               WHERE tenant = $1 AND id = $2 AND version = $3 RETURNING private_to";
    let row = tx
        .query_one(
            sql,
            &[&tenant, &id, version, &content, project, tags, change_reason, &note.digest()],
        )
        .await?;
    if note.revision != *version {
        return Ok(());
    }
    for table in DERIVED {
        let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND note = $2 AND revision = $3");
        tx.execute(&sql, &[&tenant, &id, version]).await?;
    }
    let (terms, private_to): (_, Option<&str>) = (Terms::of_note(content, tags), row.get(0));
    let (texts, frequencies) = index::postings_of(&terms);
    let sql = index::INSERT_POSTINGS.replace(":tenant", "$7");
    tx.execute(&sql, &[&texts, &frequencies, &id, version, &terms.length, &private_to, &tenant])
        .await?;
    tx.execute(
        "INSERT INTO backlog VALUES ($1, $2, $3, $4)",
        &[&tenant, &id, version, &private_to],
    )
    .await?;
    Ok(())
}

fn ids(rows: Vec<tokio_postgres::Row>) -> Vec<String> {
    let distinct: std::collections::BTreeSet<String> =
        rows.iter().filter_map(|row| row.get(0)).collect();
    distinct.into_iter().collect()
}
