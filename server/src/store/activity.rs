//! What a tenant has been doing, for the digest. It reads with the operator's login, and counts and
//! quotes team notes only.

use jiff::Timestamp;
use jiff::civil::Date;
use postgres_from_row::FromRow;
use serde::Serialize;

use super::CuratorTx;
use crate::domain::failure::Outcome;

#[derive(Serialize, FromRow)]
pub struct Day {
    pub day: Date,
    /// Notes, by how they got their project.
    pub placed: i64,
    pub inferred: i64,
    pub fallback: i64,
    /// Searches.
    pub found: i64,
    pub missed: i64,
}

#[derive(Serialize, FromRow)]
pub struct Recalled {
    pub id: String,
    pub content: String,
    pub recalls: i64,
    pub people: i64,
}

#[derive(Serialize, FromRow)]
pub struct Miss {
    pub query: String,
    pub count: i64,
}

impl CuratorTx {
    /// Every day from that of `since` on, in UTC.
    pub async fn days(&self, since: Timestamp) -> Outcome<Vec<Day>> {
        let sql = "SELECT (at AT TIME ZONE 'UTC')::date AS day,
                          count(*) FILTER (WHERE kind NOT IN ('inferred', 'fallback', 'found', 'missed')) AS placed,
                          count(*) FILTER (WHERE kind = 'inferred') AS inferred,
                          count(*) FILTER (WHERE kind = 'fallback') AS fallback,
                          count(*) FILTER (WHERE kind = 'found') AS found,
                          count(*) FILTER (WHERE kind = 'missed') AS missed
                   FROM (SELECT created_at AS at, scope_source AS kind FROM note_versions
                         WHERE tenant = this_tenant() AND version = 1 AND created_at BETWEEN $1 AND now()
                         UNION ALL
                         SELECT at, CASE WHEN missed THEN 'missed' WHEN recalled <> '{}' THEN 'found' END
                         FROM recall_events WHERE tenant = this_tenant() AND at >= $1
                         UNION ALL
                         SELECT generate_series($1, now(), '24 hours'), NULL) t
                   GROUP BY 1 ORDER BY 1";
        self.fetch(sql, &[&since]).await
    }

    /// The path and the present project of each note whose project was guessed when it was written.
    pub async fn guessed_paths(&self, since: Timestamp) -> Outcome<Vec<(String, String)>> {
        let sql = "SELECT first.path, coalesce(n.project_spelling, n.project)
                   FROM note_versions first JOIN notes n USING (tenant, id)
                   WHERE tenant = this_tenant() AND first.version = 1 AND first.created_at >= $1
                     AND first.scope_source IN ('inferred', 'fallback') AND first.path IS NOT NULL";
        self.pairs(sql, &[&since]).await
    }

    pub async fn most_recalled(&self, since: Timestamp, limit: i64) -> Outcome<Vec<Recalled>> {
        let sql = "SELECT id, content, recalls, people
                   FROM (SELECT id, count(*) AS recalls, count(DISTINCT member) AS people
                         FROM recall_events, unnest(recalled) id
                         WHERE tenant = this_tenant() AND at >= $1 GROUP BY id) r
                   JOIN active_notes USING (id) ORDER BY recalls DESC, id LIMIT $2";
        self.fetch(sql, &[&since, &limit]).await
    }

    pub async fn misses(&self, since: Timestamp, limit: i64) -> Outcome<Vec<Miss>> {
        let sql = "SELECT min(query) AS query, count(*) FROM recall_events
                   WHERE tenant = this_tenant() AND at >= $1 AND query IS NOT NULL
                   GROUP BY lower(query) ORDER BY 2 DESC, 1 LIMIT $2";
        self.fetch(sql, &[&since, &limit]).await
    }
}
