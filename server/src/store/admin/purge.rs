//! The only statements that erase what members wrote.

use anyhow::Result;
use serde::Serialize;
use tokio_postgres::Transaction;

use super::Admin;
use crate::caller::Tenant;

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
        // No version may be added between finding the notes and erasing them.
        tx.batch_execute(&format!("LOCK \"notes__{tenant}\" IN EXCLUSIVE MODE")).await?;
        let (named, author) = match *target {
            Target::Notes(ids) => (ids, None),
            Target::Author(author) => (&[][..], Some(author)),
        };
        let sql =
            "DELETE FROM notes WHERE tenant = $1 AND (id = ANY ($2) OR author = $3) RETURNING id";
        let erased = ids(tx.query(sql, &[&name, &named, &author]).await?);
        for table in DERIVED {
            let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND note = ANY ($2)");
            tx.execute(&sql, &[&name, &erased]).await?;
        }
        let sql =
            "UPDATE notes SET superseded_by = NULL WHERE tenant = $1 AND superseded_by = ANY ($2)
                   RETURNING CASE WHEN valid_to IS NULL AND status = 'superseded' THEN id END";
        let orphaned = ids(tx.query(sql, &[&name, &erased]).await?);
        let reverted = match author {
            Some(author) => revert_edits(&tx, name, author).await?,
            None => Vec::new(),
        };

        let affected = [&erased[..], &reverted].concat();
        if let Some(operator) = operator.filter(|_| !affected.is_empty()) {
            // A hash would confirm a guess at the text.
            let sql = "UPDATE audit_events SET arguments_hash = '' WHERE tenant = $1 AND (affected && $2 OR member = $3)";
            tx.execute(sql, &[&name, &affected, &author]).await?;
            let sql = "INSERT INTO audit_events VALUES ($1, DEFAULT, $2, $3, 'operator', '', 'purge', '', $4,
                           extract(epoch FROM clock_timestamp() - now()) * 1000, 'OK')";
            tx.execute(sql, &[&name, &crate::random::digits::<16>(), &operator, &affected]).await?;
            tx.commit().await?;
            self.sweep().await?;
        }
        Ok(Purged { tenant: tenant.clone(), erased, reverted, orphaned })
    }

    /// Dead rows, the planner's samples and an interrupted backup's copy all hold text.
    async fn sweep(&self) -> Result<()> {
        self.begin_staging().await?;
        self.end_staging().await?;
        Ok(self.client.batch_execute("VACUUM (ANALYZE) notes, postings, passages").await?)
    }
}

/// Gives every revision that holds the user's text the content and tags of the last one without it.
async fn revert_edits(tx: &Transaction<'_>, tenant: &str, user: &str) -> Result<Vec<String>> {
    let find = "
        CREATE TEMPORARY TABLE reverted ON COMMIT DROP AS
        WITH revisions AS (
            SELECT id, revision, content, tags, private_to, changed_by,
                   first_value(changed_by) OVER (PARTITION BY id, content ORDER BY version) AS writer
            FROM notes WHERE tenant = $1 AND version = revision
              AND id IN (SELECT id FROM notes WHERE tenant = $1 AND changed_by = $2))
        SELECT r.id, r.revision, r.private_to, clean.revision AS source, clean.content, clean.tags
        FROM revisions r,
        LATERAL (SELECT * FROM revisions c
                 WHERE c.id = r.id AND c.revision < r.revision AND $2 NOT IN (c.writer, c.changed_by)
                   -- Never a text that was private in the place of one that was not.
                   AND EXISTS (SELECT FROM notes WHERE tenant = $1 AND id = c.id AND revision = c.revision
                                                   AND visibility = 'team')
                 ORDER BY c.revision DESC LIMIT 1) clean
        WHERE $2 IN (r.writer, r.changed_by)";
    tx.execute(find, &[&tenant, &user]).await?;
    for table in DERIVED {
        let sql = format!(
            "DELETE FROM {table} d USING reverted r WHERE tenant = $1 AND note = r.id AND d.revision = r.revision"
        );
        tx.execute(&sql, &[&tenant]).await?;
    }
    for sql in [
        "INSERT INTO postings SELECT tenant, term, note, r.revision, frequency, length, r.private_to
         FROM postings p, reverted r WHERE tenant = $1 AND note = r.id AND p.revision = r.source",
        "INSERT INTO backlog SELECT $1, id, revision, private_to FROM reverted",
        r"UPDATE notes n SET content = r.content, tags = r.tags, digest = sha256(
              convert_to(project, 'UTF8') || '\x00'
              || convert_to(CASE visibility WHEN 'private' THEN author ELSE '' END, 'UTF8') || '\x00'
              || convert_to(r.content, 'UTF8'))
          FROM reverted r WHERE tenant = $1 AND n.id = r.id AND n.revision = r.revision",
    ] {
        tx.execute(sql, &[&tenant]).await?;
    }
    let sql = "WITH reasons AS (UPDATE notes SET change_reason = NULL
                                WHERE tenant = $1 AND changed_by = $2 AND change_reason IS NOT NULL RETURNING id)
               SELECT id FROM reasons UNION SELECT id FROM reverted";
    Ok(ids(tx.query(sql, &[&tenant, &user]).await?))
}

fn ids(rows: Vec<tokio_postgres::Row>) -> Vec<String> {
    let distinct: std::collections::BTreeSet<String> =
        rows.iter().filter_map(|row| row.get(0)).collect();
    distinct.into_iter().collect()
}
