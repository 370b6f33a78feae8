//! What readers have made of notes: their ratings, and the days on which they used one.

use std::collections::HashMap;

use agent_memory_api::limits::MAX_RATING_REASONS;
use agent_memory_api::{Rating, RatingReason};

use super::MemberTx;
use super::bindings::Bindings;
use super::corpus::Corpus;
use super::filter::Filter;
use super::note_rows::keyword;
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
        let sql = "INSERT INTO ratings (tenant, note, member, audience, text_version, rating,
                                        reason, is_reason_private)
                   VALUES (this_tenant(), $1, $2, $3, $4, $5, $6, $3::text <> '')
                   ON CONFLICT (tenant, note, member) DO UPDATE
                   SET (text_version, rating, reason, is_reason_private)
                     = ($4, $5, $6, excluded.is_reason_private)";
        let (audience, text_version) =
            (note.private_to().unwrap_or_default(), &note.attributes.text_version);
        self.run(sql, &[&note.id, &member, &audience, text_version, &rating.to_string(), &reason])
            .await
    }

    /// A member's ratings of the present texts of these notes.
    pub async fn ratings_by(
        &self,
        member: &str,
        notes: &[&NoteId],
    ) -> Outcome<HashMap<NoteId, Rating>> {
        let sql = "SELECT note, rating FROM ratings r
                   JOIN notes n ON (n.tenant, n.id, n.text_version) = (r.tenant, r.note, r.text_version)
                   WHERE r.tenant = this_tenant() AND note = ANY ($2) AND member = $1";
        let rows = self.rows(sql, &[&member, &notes]).await?;
        rows.iter().map(|row| Ok((row.get("note"), keyword(row, "rating")?))).collect()
    }

    /// The reasons of the ratings that count, those of `wrong` first.
    pub async fn rating_reasons(&self, note: &Note) -> Outcome<Vec<RatingReason>> {
        let sql = "SELECT rating, reason FROM ratings
                   WHERE tenant = this_tenant() AND note = $1 AND text_version = $2 AND reason IS NOT NULL
                   ORDER BY rating DESC, reason LIMIT $3";
        let limit = MAX_RATING_REASONS as i64;
        let rows = self.rows(sql, &[&note.id, &note.attributes.text_version, &limit]).await?;
        let read =
            |row| Ok(RatingReason { rating: keyword(row, "rating")?, reason: row.get("reason") });
        rows.iter().map(read).collect()
    }

    /// A member counts once a day.
    pub async fn record_use(&self, note: &Note, member: &str) -> Outcome<()> {
        let sql = "INSERT INTO uses (tenant, note, audience, member)
                   SELECT tenant, id, audience, $2 FROM notes WHERE tenant = this_tenant() AND id = $1
                   FOR KEY SHARE ON CONFLICT DO NOTHING";
        self.run(sql, &[&note.id, &member]).await
    }

    /// The notes that have lately been used the most, and their present versions.
    pub async fn most_used(&self, filter: &Filter, limit: usize) -> Outcome<Vec<(NoteId, i32)>> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT n.id, n.version
             FROM (SELECT note, count(*) AS uses FROM uses
                   WHERE tenant = this_tenant() AND day > current_date - {RECENT_DAYS} GROUP BY note) u
             JOIN notes n ON (n.tenant, n.id) = (this_tenant(), u.note)
             WHERE {} ORDER BY uses DESC LIMIT {}",
            filter.condition(&mut bindings),
            bindings.add(limit as i64)
        );
        self.pairs(&sql, &bindings.values()).await
    }
}
