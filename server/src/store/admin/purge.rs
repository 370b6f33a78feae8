//! Erases what members wrote.

use anyhow::Result;
use serde::Serialize;
use tokio_postgres::Transaction;

use super::{Admin, rewrite, vectors};
use crate::domain::caller::Tenant;
use crate::domain::erasure::without_edits_of;
use crate::domain::note::NoteId;
use crate::store::{bullets, sessions};

pub enum Target<'a> {
    Notes(&'a [String]),
    /// Their notes, their edits of other people's, and the record of their ratings and searches.
    Author(&'a str),
}

#[derive(Serialize)]
pub struct Purged {
    pub tenant: Tenant,
    pub erased: Vec<String>,
    /// Other people's notes, from which the user's edits were taken out.
    pub reverted: Vec<String>,
    /// How many of the user's ratings, reads, reviews and searches were on record.
    pub records: u64,
    /// Notes that stay superseded, though their successor is gone.
    pub orphaned: Vec<String>,
    /// The versions, of either kind of note, whose text is erased.
    #[serde(skip)]
    pub versions: Vec<(NoteId, i32)>,
}

impl Purged {
    pub fn is_empty(&self) -> bool {
        self.erased.is_empty() && self.reverted.is_empty() && self.records == 0
    }
}

impl Admin {
    /// `operator` goes into the audit record. Without one, it only tells what would go. The text
    /// stays in the tables' files until [`Self::vacuum_erased`].
    pub async fn purge(
        &mut self,
        tenant: &Tenant,
        target: &Target<'_>,
        operator: Option<&str>,
    ) -> Result<Purged> {
        let (tx, name) = (self.client.transaction().await?, tenant.as_str());
        // No version may be added between finding the notes and erasing them.
        rewrite::lock_notes(&tx, tenant).await?;
        let (named, author) = match *target {
            Target::Notes(ids) => (ids, None),
            Target::Author(author) => (&[][..], Some(author)),
        };
        // The foreign keys take all that hangs on a note with it.
        let sql =
            "WITH erased AS (DELETE FROM notes WHERE tenant = $1 AND (id = ANY ($2) OR author = $3)
                                   RETURNING tenant, id)
             SELECT id, version, session_id FROM erased JOIN note_versions USING (tenant, id)";
        let deleted = tx.query(sql, &[&name, &named, &author]).await?;
        let mut versions: Vec<_> =
            deleted.iter().map(|row| (row.get("id"), row.get("version"))).collect();
        let session_ids: Vec<String> = deleted.iter().map(|row| row.get("session_id")).collect();
        let erased = ids(deleted);
        let mut records = 0;
        for table in ["ratings", "uses", "reviews", "people", "recall_events", "told_events"] {
            let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND member = $2");
            records += tx.execute(&sql, &[&name, &author]).await?;
        }
        let sql = "SELECT id FROM notes WHERE tenant = $1 AND superseded_by = ANY ($2) AND status = 'superseded'";
        let orphaned = ids(tx.query(sql, &[&name, &erased]).await?);
        let sql = "UPDATE note_versions SET superseded_by = NULL WHERE tenant = $1 AND superseded_by = ANY ($2)";
        tx.execute(sql, &[&name, &erased]).await?;
        let reverted = match author {
            Some(author) => revert_edits(&tx, name, author, &mut versions).await?,
            None => Vec::new(),
        };
        let (of_notes, numbers) = bullets::columns_of(&versions);
        tx.execute(bullets::MARK_ERASED, &[&of_notes, &numbers]).await?;

        let affected = [&erased[..], &reverted].concat();
        rewrite::withdraw_summaries(&tx, name, &affected, author).await?;
        drop_empty_sessions(&tx, name, &session_ids).await?;
        vectors::queue_jobs(&tx, Some(name)).await?;
        // A judge's reason can quote the note.
        let sql = r#"UPDATE decisions SET evidence = evidence || '{"reason": ""}'
                     WHERE tenant = $1 AND note = ANY ($2)"#;
        tx.execute(sql, &[&name, &reverted]).await?;
        let purged =
            Purged { tenant: tenant.clone(), erased, reverted, records, orphaned, versions };
        if let Some(operator) = operator.filter(|_| !purged.is_empty()) {
            rewrite::record(&tx, name, (operator, "purge"), &affected, author).await?;
            rewrite::announce_erasure(&tx, name).await?;
            tx.commit().await?;
        }
        Ok(purged)
    }

    /// The notes that a purge's record names. A restore can bring them back.
    pub async fn purged_but_present(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM audit_events a JOIN notes n ON n.tenant = a.tenant
                     AND id = ANY (affected)
                   WHERE tool = 'purge'";
        Ok(ids(self.client.query(sql, &[]).await?))
    }
}

/// A session's name can say what its notes were about, so it goes with the last of them.
async fn drop_empty_sessions(tx: &Transaction<'_>, tenant: &str, names: &[String]) -> Result<()> {
    let is_empty = "tenant = $1 AND session_id = ANY ($2) AND NOT EXISTS (
                        SELECT FROM note_versions n WHERE (n.tenant, n.session_id, n.author, n.visibility)
                                                = (s.tenant, s.session_id, s.author, s.visibility))";
    tx.execute(&sessions::cancel_summaries("$1", is_empty), &[&tenant, &names]).await?;
    let sql = format!("DELETE FROM sessions s WHERE {is_empty}");
    Ok(tx.execute(&sql, &[&tenant, &names]).await.map(drop)?)
}

/// Takes the user's edits out of other people's notes, and gives the notes that changed. The
/// versions that lose their text are added to `reworded`.
async fn revert_edits(
    tx: &Transaction<'_>,
    tenant: &str,
    user: &str,
    reworded: &mut Vec<(NoteId, i32)>,
) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT id FROM note_versions WHERE tenant = $1 AND changed_by = $2";
    let mut reverted = Vec::new();
    for id in ids(tx.query(sql, &[&tenant, &user]).await?) {
        let versions = rewrite::versions(tx, tenant, &id).await?;
        let cleaned = without_edits_of(user, &versions);
        for (old, note) in versions.iter().zip(&cleaned).filter(|(before, after)| before != after) {
            rewrite::replace(tx, tenant, old, note).await?;
            reworded.extend((old.content != note.content).then(|| (note.id.clone(), note.version)));
        }
        reverted.extend((cleaned != versions).then_some(id));
    }
    Ok(reverted)
}

fn ids(rows: Vec<tokio_postgres::Row>) -> Vec<String> {
    let distinct: std::collections::BTreeSet<String> =
        rows.iter().map(|row| row.get("id")).collect();
    distinct.into_iter().collect()
}
