//! Changes stored versions in place, which only `purge` and `mask` do.

use anyhow::Result;
use serde_json::json;
use tokio_postgres::Transaction;

use super::work_for;
use crate::domain::caller::Tenant;
use crate::domain::note::Note;
use crate::store::index::{INDEX_VERSIONS, index_entry};
use crate::store::{note_rows, sessions};

/// Keeps members from adding versions until the transaction ends.
pub async fn lock_notes(tx: &Transaction<'_>, tenant: &Tenant) -> Result<()> {
    // Like any call, it first waits for a restore.
    let sql =
        format!("LOCK migrations IN ACCESS SHARE MODE; LOCK \"notes__{tenant}\" IN EXCLUSIVE MODE");
    tx.batch_execute(&sql).await?;
    work_for(tx, tenant.as_str()).await?;
    // Writers that met can leave rows that add up to nothing, and these still name a project.
    let sql = "DELETE FROM tallies a WHERE tenant = $1 AND 0 = (
                   SELECT sum(notes) FROM tallies b
                   WHERE (b.tenant, b.project, b.audience, b.status, b.archived)
                         = (a.tenant, a.project, a.audience, a.status, a.archived))";
    Ok(tx.execute(sql, &[&tenant.as_str()]).await.map(drop)?)
}

/// Oldest first.
pub async fn versions(tx: &Transaction<'_>, tenant: &str, id: &str) -> Result<Vec<Note>> {
    let sql = "SELECT * FROM note_versions WHERE tenant = $1 AND id = $2 ORDER BY version";
    tx.query(sql, &[&tenant, &id]).await?.iter().map(|row| Ok(note_rows::read(row)?)).collect()
}

/// Puts `note` in place of the `stored` version, and indexes it anew.
pub async fn replace(tx: &Transaction<'_>, tenant: &str, stored: &Note, note: &Note) -> Result<()> {
    let (id, version, key) = (note.id.as_str(), &note.version, note.project_key());
    // Two notes may now be equal, and the index on first versions admits each digest once.
    let sql = "UPDATE note_versions v
               SET (content, bytes, project, project_spelling, tags, change_reason, review_reason, path, repo,
                    provenance, origin, files, branch, pinned, expires_at, confirmed_by, confirmed_at,
                    text_version, conflicts_with, distinct_from, triggers, handoff)
                 = (SELECT $5::text, bytes, project, project_spelling, tags, change_reason, review_reason, path, repo,
                    provenance, origin, files, branch, pinned, expires_at, confirmed_by, confirmed_at,
                    text_version, conflicts_with, distinct_from, triggers, handoff
                    FROM jsonb_populate_record(NULL::notes, $4)),
                   digest = CASE WHEN version = 1 AND EXISTS (
                                     SELECT FROM notes WHERE (tenant, digest, version) = ($1, $6, 1) AND id <> $2)
                                 THEN sha256($6 || convert_to(id, 'UTF8')) ELSE $6 END
               WHERE tenant = $1 AND id = $2 AND version = $3";
    let (row, content) = (note_rows::write(note), note.content.as_str());
    tx.execute(sql, &[&tenant, &id, version, &row, &content, &note.digest()]).await?;
    // A check holds names and values from the note, and a rating's reason can quote its text.
    if (note.claim(), &key) != (stored.claim(), &stored.project_key())
        || note.content != stored.content
    {
        for sql in [
            "UPDATE checks SET (is_due, anchoring, anchors, stale, drift, set_aside)
                             = (source <> '', NULL, NULL, NULL, NULL, NULL)",
            "DELETE FROM anchors",
        ] {
            tx.execute(&format!("{sql} WHERE tenant = $1 AND note = $2"), &[&tenant, &id]).await?;
        }
    }
    if note.content != stored.content {
        let sql =
            "UPDATE ratings SET reason = NULL WHERE (tenant, note, text_version) = ($1, $2, $3)";
        tx.execute(sql, &[&tenant, &id, &stored.attributes.text_version]).await?;
    } else if note.attributes.text_version != stored.attributes.text_version {
        // A confirmation is gone, and the votes that came after it are on the same text.
        let sql = "UPDATE ratings SET text_version = $4
                   WHERE (tenant, note, text_version) = ($1, $2, $3)";
        let (from, to) = (stored.attributes.text_version, note.attributes.text_version);
        tx.execute(sql, &[&tenant, &id, &from, &to]).await?;
    }
    for table in ["backlog", "passages", "past_passages", "postings", "past_postings"] {
        let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND note = $2 AND revision = $3");
        tx.execute(&sql, &[&tenant, &id, version]).await?;
    }
    tx.execute(INDEX_VERSIONS, &[&json!(Vec::from_iter(index_entry(note))), &true]).await?;
    Ok(())
}

/// Has the summaries of these notes made again, and takes a user's sessions away.
pub async fn withdraw_summaries(
    tx: &Transaction<'_>,
    tenant: &str,
    notes: &[String],
    user: Option<&str>,
) -> Result<()> {
    let lock = format!("LOCK \"sessions__{tenant}\", \"jobs__{tenant}\" IN EXCLUSIVE MODE");
    tx.batch_execute(&lock).await?;
    // A job that is running may have read the notes already.
    let stale = format!(
        "sessions s WHERE tenant = $1 AND NOT is_open
           AND ({} = 'running' OR (author, session_id, visibility) IN (
                    SELECT author, session_id, visibility FROM summaries
                    WHERE tenant = $1 AND notes && $2))",
        sessions::job_state()
    );
    tx.execute(&sessions::queue_summaries(&stale, "now()"), &[&tenant, &notes]).await?;
    let sql = sessions::cancel_summaries("$1", "tenant = $1 AND author = $2");
    tx.execute(&sql, &[&tenant, &user]).await?;
    let sql = "DELETE FROM summaries WHERE tenant = $1 AND (notes && $2 OR author = $3)";
    tx.execute(sql, &[&tenant, &notes, &user]).await?;
    tx.execute("DELETE FROM sessions WHERE tenant = $1 AND author = $2", &[&tenant, &user]).await?;
    Ok(())
}

/// Has clients drop their caches, and `doctor` ask for a vacuum until one has finished.
pub async fn announce_erasure(tx: &Transaction<'_>, tenant: &str) -> Result<()> {
    let sql =
        "UPDATE tenants SET (erased_at, needs_vacuum) = (clock_timestamp(), true) WHERE name = $1";
    Ok(tx.execute(sql, &[&tenant]).await.map(drop)?)
}

/// Puts an operator's command on the record, and blanks the hashes of the calls that wrote or
/// showed these notes or were this user's, since a hash would confirm a guess at the text.
pub async fn record(
    tx: &Transaction<'_>,
    tenant: &str,
    (operator, command): (&str, &str),
    affected: &[String],
    user: Option<&str>,
) -> Result<()> {
    let sql = "UPDATE audit_events SET arguments_hash = ''
               WHERE tenant = $1 AND (affected && $2 OR member = $3)";
    tx.execute(sql, &[&tenant, &affected, &user]).await?;
    let sql = "INSERT INTO audit_events
               VALUES ($1, DEFAULT, $2, $3, 'operator', '', $4, '', $5,
                       extract(epoch FROM clock_timestamp() - now()) * 1000, 'OK')";
    let request_id = crate::domain::random::digits::<16>();
    Ok(tx.execute(sql, &[&tenant, &request_id, &operator, &command, &affected]).await.map(drop)?)
}
