//! Gives a member all that was stored under another of their names. The audit trail stays as it is.

use anyhow::Result;
use tokio_postgres::Transaction;

use super::Admin;
use super::rewrite;
use crate::store::sessions;

impl Admin {
    pub async fn count_notes_by(&self, author: &str) -> Result<i64> {
        let sql = "SELECT count(*) FROM notes WHERE author = $1";
        Ok(self.client.query_one(sql, &[&author]).await?.get(0))
    }

    /// Works in every tenant, and gives the number of notes that have a new author.
    pub async fn merge_author(&mut self, from: &str, to: &str, operator: &str) -> Result<u64> {
        let moved = self.count_notes_by(from).await?;
        for (tenant, _) in self.tenants().await? {
            let tx = self.client.transaction().await?;
            rewrite::lock_notes(&tx, &tenant).await?;
            if rename(&tx, tenant.as_str(), from, to).await? {
                let names = [from.into(), to.into()];
                rewrite::record(&tx, tenant.as_str(), (operator, "identity link"), &names, None)
                    .await?;
            }
            tx.commit().await?;
        }
        Ok(moved as u64)
    }
}

/// Says whether the tenant had anything under the old name.
async fn rename(tx: &Transaction<'_>, tenant: &str, from: &str, to: &str) -> Result<bool> {
    // A private version's digest covers its author. If the member has the same note, both stay.
    let digest = |author: &str| {
        format!(
            r"sha256(convert_to(n.project, 'UTF8') || '\x00' || convert_to({author}::text, 'UTF8')
                     || '\x00' || convert_to(n.content, 'UTF8')
                     || CASE WHEN n.handoff THEN '\x00' || convert_to(n.branch, 'UTF8') ELSE '' END)"
        )
    };
    let (old, new) = (digest("$2"), digest("$3"));
    let swap = |column: &str| format!("{column} = CASE {column} WHEN $2 THEN $3 ELSE {column} END");
    let mut statements = vec![format!(
        "UPDATE note_versions n SET {}, digest = CASE
             WHEN author <> $2 OR digest <> {old} THEN digest
             WHEN version = 1 AND EXISTS (
                 SELECT FROM notes other WHERE (other.tenant, other.digest, other.version) = ($1, {new}, 1))
             THEN sha256({new} || convert_to(id, 'UTF8')) ELSE {new} END
         WHERE tenant = $1 AND $2 IN (author, changed_by, confirmed_by)",
        ["author", "audience", "changed_by", "confirmed_by"].map(swap).join(", ")
    )];
    // Where the member has done the same under both names, it counts once.
    for (table, same) in [
        ("ratings", "a.note = b.note"),
        ("uses", "(a.note, a.day) = (b.note, b.day)"),
        (
            "told_events",
            "(a.session_id, a.note, a.reason, a.outcome) = (b.session_id, b.note, b.reason, b.outcome)",
        ),
        ("reviews", "(a.decision, a.state, 'queued') = (b.decision, b.state, b.state)"),
    ] {
        statements.push(format!(
            "DELETE FROM {table} a USING {table} b
             WHERE (a.tenant, a.member, b.tenant, b.member) = ($1, $2, $1, $3) AND {same}"
        ));
    }
    let columns = [
        ("ratings", "member"),
        ("uses", "member"),
        ("reviews", "member"),
        ("decisions", "decided_by"),
        ("recall_events", "member"),
        ("told_events", "member"),
    ];
    statements.extend(columns.map(|(table, column)| {
        format!("UPDATE {table} SET {column} = $3 WHERE tenant = $1 AND {column} = $2")
    }));
    statements.push(
        "UPDATE summaries SET authors = array_replace(array_remove(authors, $3), $2, $3)
         WHERE tenant = $1 AND author <> $2 AND $2 = ANY (authors)"
            .into(),
    );
    statements.push(format!(
        "WITH s AS (
             INSERT INTO sessions (tenant, author, session_id, visibility, audience, written_at, is_open)
             SELECT tenant, $3::text, session_id, visibility,
                    CASE visibility WHEN 'private' THEN $3 ELSE '' END, written_at, is_open
             FROM sessions WHERE tenant = $1 AND author = $2
             ON CONFLICT (tenant, author, session_id, visibility)
             DO UPDATE SET written_at = greatest(sessions.written_at, excluded.written_at)
             RETURNING *) {}",
        sessions::queue_summaries("s WHERE NOT is_open", "now()")
    ));
    let mut changed = 0;
    for statement in statements {
        changed += tx.execute(&statement, &[&tenant, &from, &to]).await?;
    }
    rewrite::withdraw_summaries(tx, tenant, &[], Some(from)).await?;
    tx.execute("DELETE FROM people WHERE tenant = $1 AND member = $2", &[&tenant, &from]).await?;
    Ok(changed > 0)
}
