//! What readers have made of notes: their ratings, and the days on which they used one.

use agent_memory_api::{Rating, Ratings};
use serde_json::{Value, json};

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
use crate::domain::failure::Outcome;
use crate::domain::note::{Note, NoteId};

/// A use counts towards a place in the brief for this many days.
const RECENT_DAYS: i32 = 90;

impl MemberTx {
    /// It takes the place of the member's earlier rating of the note.
    pub async fn rate(
        &self,
        note: &Note,
        member: &str,
        rating: Rating,
        reason: Option<&str>,
    ) -> Outcome<()> {
        let sql =
            "INSERT INTO ratings (tenant, note, member, private_to, asserted_at, rating, reason)
                   VALUES (:tenant, $1, $2, $3, $4, $5, $6)
                   ON CONFLICT (tenant, note, member) DO UPDATE
                   SET (asserted_at, rating, reason) = ($4, $5, $6)";
        let (private_to, asserted_at) = (note.private_to(), &note.attributes.asserted_at);
        self.run(sql, &[&note.id, &member, &private_to, asserted_at, &rating.to_string(), &reason])
            .await
    }

    /// Keeps the counts that an export had.
    pub async fn import_ratings(&self, rated: &[(&Note, Ratings)]) -> Outcome<()> {
        if rated.is_empty() {
            return Ok(());
        }
        let row =
            |(note, ratings): &(&Note, Ratings)| json!({ "note": note.id, "counts": ratings });
        let sql =
            "INSERT INTO ratings (tenant, note, member, private_to, asserted_at, rating, votes)
                   SELECT :tenant, note, ' ' || rating, private_to, asserted_at, rating, votes::int
                   FROM jsonb_to_recordset($1) r (note text, counts jsonb),
                        jsonb_each_text(counts) c (rating, votes),
                   LATERAL (SELECT private_to, asserted_at FROM notes
                            WHERE tenant = :tenant AND id = r.note AND valid_to IS NULL OFFSET 0) n
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[&rated.iter().map(row).collect::<Value>()]).await
    }

    /// A member counts once a day.
    pub async fn record_use(&self, note: &Note, member: &str) -> Outcome<()> {
        let sql = "INSERT INTO uses VALUES (:tenant, $1, $2, $3) ON CONFLICT DO NOTHING";
        self.run(sql, &[&note.id, &member, &note.private_to()]).await
    }

    /// The notes that have lately been used the most, and their present versions.
    pub async fn most_used(&self, filter: &Filter, limit: usize) -> Outcome<Vec<(NoteId, i32)>> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT n.id, n.version FROM (
                 SELECT note, count(*) AS uses FROM uses
                 WHERE tenant = :tenant AND day > current_date - {RECENT_DAYS}
                 GROUP BY note ORDER BY uses DESC OFFSET 0) u,
             LATERAL (SELECT * FROM (SELECT * FROM notes WHERE tenant = :tenant AND id = u.note
                                     OFFSET 0) n WHERE {} OFFSET 0) n
             LIMIT {}",
            filter.condition(&mut bindings),
            bindings.add(limit as i64)
        );
        let rows = self.rows(&sql, &bindings.values()).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }
}
