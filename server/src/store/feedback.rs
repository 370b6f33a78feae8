//! What readers have made of notes: their ratings, and the days on which they used one.

use agent_memory_api::limits::MAX_RATING_REASONS;
use agent_memory_api::{Rating, RatingReason};

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
use super::notes::keyword;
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
        let sql = "INSERT INTO ratings (tenant, note, member, private_to, text_version, rating,
                                        reason, is_reason_private)
                   VALUES (:tenant, $1, $2, $3, $4, $5, $6, $3::text IS NOT NULL)
                   ON CONFLICT (tenant, note, member) DO UPDATE
                   SET (text_version, rating, reason, is_reason_private)
                     = ($4, $5, $6, excluded.is_reason_private)";
        let (private_to, text_version) = (note.private_to(), &note.attributes.text_version);
        self.run(sql, &[&note.id, &member, &private_to, text_version, &rating.to_string(), &reason])
            .await
    }

    /// The reasons of the ratings that count, those of `wrong` first.
    pub async fn rating_reasons(&self, note: &Note) -> Outcome<Vec<RatingReason>> {
        let sql = "SELECT rating, reason FROM ratings
                   WHERE tenant = :tenant AND note = $1 AND text_version = $2 AND reason IS NOT NULL
                   ORDER BY rating DESC, reason LIMIT $3";
        let limit = MAX_RATING_REASONS as i64;
        let rows = self.rows(sql, &[&note.id, &note.attributes.text_version, &limit]).await?;
        let read = |row| Ok(RatingReason { rating: keyword(row, "rating")?, reason: row.get(1) });
        rows.iter().map(read).collect()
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
