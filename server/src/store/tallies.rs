//! How many notes a member can see. Triggers keep the counts, so reading them does not slow down as
//! a store grows.

use agent_memory_api::tools::NoteCounts;

use super::bindings::Bindings;
use super::corpus::{Corpus, Extent};
use super::{Actor, MemberTx, Tx};
use crate::domain::failure::Outcome;

impl<A: Actor> Tx<A> {
    /// No tally knows of expiry, so expired notes are taken off one by one. Only in a small store does
    /// each of them matter, so it reads a thousand at most.
    pub(super) async fn tallied_extent(&self, filter: &impl Corpus) -> Outcome<Extent> {
        let mut bindings = Bindings::default();
        let sql = format!(
            "SELECT coalesce(sum(notes), 0)::float8 AS all,
                    coalesce(sum(notes) FILTER (WHERE {}) / nullif(sum(notes), 0), 0)::float8 AS share
             FROM (SELECT project, audience, status, archived, notes, NULL::timestamptz AS expires_at
                   FROM tallies WHERE tenant = this_tenant()
                   UNION ALL
                   (SELECT project, audience, status, archived, -1, NULL FROM notes
                    WHERE tenant = this_tenant() AND expires_at <= now() ORDER BY expires_at LIMIT 1000)) n",
            filter.condition(&mut bindings)
        );
        Ok(self.fetch(&sql, &bindings.values()).await?.remove(0))
    }
}

impl MemberTx {
    pub async fn counts(&self) -> Outcome<NoteCounts> {
        let sql = "SELECT * FROM
                       (SELECT coalesce(sum(notes) FILTER (WHERE status = 'active'), 0)::int8 AS with_expired,
                               coalesce(sum(notes) FILTER (WHERE status = 'superseded'), 0)::int8 AS superseded,
                               coalesce(sum(notes) FILTER (WHERE status = 'forgotten'), 0)::int8 AS forgotten
                        FROM tallies WHERE tenant = this_tenant()) t,
                       (SELECT coalesce(sum(count), 0)::int8 AS active, count(*) AS projects FROM projects) p,
                       (SELECT count(DISTINCT note) AS needs_review FROM concerns) c";
        let row = self.row(sql, &[]).await?;
        let [with_expired, active, superseded, forgotten, projects, needs_review]: [i64; 6] =
            ["with_expired", "active", "superseded", "forgotten", "projects", "needs_review"]
                .map(|column| row.get(column));
        let expired = with_expired - active;
        Ok(NoteCounts { active, expired, superseded, forgotten, projects, needs_review })
    }
}
