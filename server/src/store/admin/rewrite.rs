//! Changes stored versions in place, which only `purge` and `mask` do.

use anyhow::Result;
use tokio_postgres::Transaction;
use tokio_postgres::types::Json;

use crate::domain::caller::Tenant;
use crate::domain::note::Note;
use crate::store::{index, notes, sessions};

/// What is derived from a note, by `note` and `revision`.
pub const DERIVED: [&str; 3] = ["backlog", "passages", "postings"];

/// Keeps members from adding versions until the transaction ends.
pub async fn lock_notes(tx: &Transaction<'_>, tenant: &Tenant) -> Result<()> {
    // Like any call, it first waits for a restore.
    let sql =
        format!("LOCK migrations IN ACCESS SHARE MODE; LOCK \"notes__{tenant}\" IN EXCLUSIVE MODE");
    tx.batch_execute(&sql).await?;
    // Writers that met can leave rows that add up to nothing, and these still name a project.
    let sql = "DELETE FROM tallies a WHERE tenant = $1 AND 0 = (
                   SELECT sum(notes) FROM tallies b
                   WHERE (b.tenant, b.project, b.status, b.is_flagged, b.archived)
                         = (a.tenant, a.project, a.status, a.is_flagged, a.archived)
                     AND b.private_to IS NOT DISTINCT FROM a.private_to)";
    Ok(tx.execute(sql, &[&tenant.as_str()]).await.map(drop)?)
}

/// Oldest first.
pub async fn versions(tx: &Transaction<'_>, tenant: &str, id: &str) -> Result<Vec<Note>> {
    let sql = "SELECT * FROM notes WHERE tenant = $1 AND id = $2 ORDER BY version";
    tx.query(sql, &[&tenant, &id]).await?.iter().map(|row| Ok(notes::read(row)?)).collect()
}

/// Puts `note` in place of the `stored` version, and indexes it anew.
pub async fn replace(tx: &Transaction<'_>, tenant: &str, stored: &Note, note: &Note) -> Result<()> {
    let Note { version, project, tags, change_reason, review_reason, path, repo, .. } = note;
    let (id, content) = (note.id.as_str(), note.content.as_str());
    let (key, provenance) = (note.project_key(), note.provenance.as_ref().map(Json));
    // Two notes may now be equal, and the index on first versions admits each digest once.
    let sql = "UPDATE notes n
               SET (content, bytes, project, project_spelling, tags, change_reason, review_reason,
                    path, repo, provenance, origin, files, branch, pinned, expires_at, confirmed_by,
                    confirmed_at, text_version, conflicts_with, distinct_from, triggers,
                    handoff)
                 = ($4, octet_length($4::text), $5, nullif($6::text, $5), $7, $8, $9, $10, $11, $12,
                    $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25),
                   digest = CASE WHEN version = 1 AND valid_to IS NULL AND EXISTS (
                                     SELECT FROM notes twin WHERE digest = $13 AND tenant = $1
                                       AND id <> $2 AND version = 1 AND valid_to IS NULL)
                                 THEN sha256($13 || convert_to(id, 'UTF8')) ELSE $13 END
               WHERE tenant = $1 AND id = $2 AND version = $3 RETURNING private_to";
    let digest = note.digest();
    let values: &crate::store::tx::Parameters = &[
        &tenant,
        &id,
        version,
        &content,
        &key,
        project,
        tags,
        change_reason,
        review_reason,
        path,
        repo,
        &provenance,
        &digest,
        &note.origin,
        &note.attributes.files,
        &note.attributes.branch,
        &note.attributes.pinned,
        &note.attributes.expires_at,
        &note.attributes.confirmed_by,
        &note.attributes.confirmed_at,
        &note.attributes.text_version,
        &note.attributes.conflicts_with,
        &note.attributes.distinct_from,
        &notes::stored_triggers(note),
        &note.attributes.handoff,
    ];
    let row = tx.query_one(sql, values).await?;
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
    for table in DERIVED {
        let sql = format!("DELETE FROM {table} WHERE tenant = $1 AND note = $2 AND revision = $3");
        tx.execute(&sql, &[&tenant, &id, version]).await?;
    }
    let (terms, frequencies, length) = index::postings_for(note);
    let private_to: Option<&str> = row.get(0);
    let sql = index::INSERT_POSTINGS.replace(":tenant", "$7");
    tx.execute(&sql, &[&terms, &frequencies, &id, version, &length, &private_to, &tenant]).await?;
    if note.revision == *version {
        let sql = "INSERT INTO backlog VALUES ($1, $2, $3, $4)";
        tx.execute(sql, &[&tenant, &id, version, &private_to]).await?;
    }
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
