//! How many notes a member can see. Triggers keep the counts, so reading them does not slow down as
//! a store grows.

use agent_memory_api::tools::NoteCounts;

use super::bindings::Bindings;
use super::corpus::{Corpus, Extent};
use super::filter::CONTRADICTED;
use super::signals::DOUBTED;
use super::{Actor, MemberTx, Tx};
use crate::domain::failure::Outcome;
use crate::domain::note::Status;

/// The key and the `count` of each project that has active notes which have not expired. It takes
/// more conditions on `key`.
pub(super) const ACTIVE_BY_PROJECT: &str = "SELECT * FROM (
         SELECT project AS key, sum(notes)::bigint AS count FROM (
             SELECT project, notes FROM tallies WHERE tenant = :tenant AND status = 'active'
             UNION ALL
             SELECT project, -1 FROM (
                 SELECT * FROM notes WHERE expires_at <= now() AND valid_to IS NULL AND status = 'active'
                 ORDER BY expires_at OFFSET 0) n
             WHERE tenant = :tenant) counts
         GROUP BY project) t
     WHERE count > 0";

/// The most versions that a search reads for that. Only in a small store does each note matter.
const MAX_EXPIRED: usize = 1000;

impl<A: Actor> Tx<A> {
    /// No tally knows of expiry, so the notes that time has ended are taken off one by one.
    pub(super) async fn tallied_extent(&self, filter: &impl Corpus) -> Outcome<Extent> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT coalesce(sum(notes), 0)::float8, coalesce(sum(notes) FILTER (WHERE {}), 0)::float8
             FROM (SELECT *, NULL::timestamptz AS valid_to, NULL::timestamptz AS expires_at
                   FROM (SELECT project, private_to, status, archived, notes FROM tallies
                         WHERE tenant = :tenant
                         UNION ALL
                         SELECT project, private_to, status, archived, -1
                         FROM (SELECT * FROM notes WHERE tenant = :tenant AND expires_at <= now()
                               ORDER BY project, expires_at LIMIT {MAX_EXPIRED}) expired
                         WHERE valid_to IS NULL) counts) n",
            filter.condition(&mut bindings)
        );
        // While the table has no statistics, the planner would read every note and sort the expired.
        let rows = self.rows_without_sorting("", &sql, &bindings.values()).await?;
        let (all, passing): (f64, f64) = (rows[0].get(0), rows[0].get(1));
        Ok(Extent { all, share: passing / all.max(1.0) })
    }
}

impl MemberTx {
    pub async fn counts(&self) -> Outcome<NoteCounts> {
        let sum = |condition: &str| format!("coalesce(sum(notes) FILTER (WHERE {condition}), 0)");
        let with = |status: Status| sum(&format!("status = '{status}'"));
        // A doubt is in no tally, since it can end without any change to the note.
        let only_doubted = format!(
            "SELECT count(*) FROM (SELECT DISTINCT id FROM ({}) doubted (id)) doubted,
             LATERAL (SELECT * FROM notes WHERE tenant = :tenant AND id = doubted.id OFFSET 0) n
             WHERE valid_to IS NULL AND review_reason IS NULL
               AND (status = 'active' OR {CONTRADICTED})",
            *DOUBTED
        );
        let sql = format!(
            "SELECT * FROM (SELECT {}::bigint, {}::bigint, {}::bigint, {}::bigint + ({only_doubted})
                            FROM tallies WHERE tenant = :tenant) t,
                           (SELECT coalesce(sum(count), 0)::bigint, count(*)
                            FROM ({ACTIVE_BY_PROJECT}) p) p",
            with(Status::Active),
            with(Status::Superseded),
            with(Status::Forgotten),
            sum("is_flagged"),
        );
        let row = self.row(&sql, &[]).await?;
        let [with_expired, superseded, forgotten, needs_review, active, projects]: [i64; 6] =
            std::array::from_fn(|i| row.get(i));
        let expired = with_expired - active;
        Ok(NoteCounts { active, expired, superseded, forgotten, projects, needs_review })
    }
}
