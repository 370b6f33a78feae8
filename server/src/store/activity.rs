//! What a tenant has been doing, for the digest. It reads with the operator's login, and counts and
//! quotes team notes only.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use tokio_postgres::Row;

use super::CuratorTx;
use crate::domain::failure::Outcome;

#[derive(Serialize)]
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

#[derive(Serialize)]
pub struct Recalled {
    pub id: String,
    pub content: String,
    pub recalls: i64,
    pub people: i64,
}

#[derive(Serialize)]
pub struct Miss {
    pub query: String,
    pub count: i64,
}

impl CuratorTx {
    /// Every day from that of `since` on, in UTC.
    pub async fn days(&self, since: Timestamp) -> Outcome<Vec<Day>> {
        let count = |kind| format!("count(*) FILTER (WHERE kind = '{kind}')");
        let sql = format!(
            "SELECT (at AT TIME ZONE 'UTC')::date, {} FROM (
                 SELECT created_at AS at, CASE WHEN scope_source IN ('inferred', 'fallback')
                                          THEN scope_source ELSE 'placed' END AS kind
                 FROM notes WHERE tenant = :tenant AND version = 1 AND private_to IS NULL
                   AND created_at BETWEEN $1 AND now()
                 UNION ALL
                 SELECT at, CASE WHEN missed THEN 'missed' WHEN recalled <> '{{}}' THEN 'found' END
                 FROM recall_events WHERE tenant = :tenant AND at >= $1
                 UNION ALL
                 SELECT generate_series($1, now(), '24 hours'), NULL) t
             GROUP BY 1 ORDER BY 1",
            ["placed", "inferred", "fallback", "found", "missed"].map(count).join(", ")
        );
        let day = |row: &Row| {
            let [placed, inferred, fallback, found, missed] =
                std::array::from_fn(|i| row.get(i + 1));
            Day { day: row.get(0), placed, inferred, fallback, found, missed }
        };
        Ok(self.rows(&sql, &[&since]).await?.iter().map(day).collect())
    }

    /// The path and the present project of each note whose project was guessed when it was written.
    pub async fn guessed_paths(&self, since: Timestamp) -> Outcome<Vec<(String, String)>> {
        let sql = "SELECT first.path, n.project FROM notes first,
                   LATERAL (SELECT coalesce(project_spelling, project) AS project
                            FROM notes WHERE tenant = :tenant AND id = first.id
                              AND valid_to IS NULL OFFSET 0) n
                   WHERE first.tenant = :tenant AND version = 1 AND private_to IS NULL
                     AND scope_source IN ('inferred', 'fallback') AND path IS NOT NULL
                     AND created_at >= $1";
        Ok(self.rows(sql, &[&since]).await?.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    pub async fn most_recalled(&self, since: Timestamp, limit: i64) -> Outcome<Vec<Recalled>> {
        let sql = "SELECT note, content, recalls, people
                   FROM (SELECT note, count(*) AS recalls, count(DISTINCT member) AS people
                         FROM recall_events, unnest(recalled) note
                         WHERE tenant = :tenant AND at >= $1 GROUP BY note) r,
                   LATERAL (SELECT content FROM notes WHERE tenant = :tenant AND id = note
                              AND valid_to IS NULL AND private_to IS NULL AND status = 'active'
                            OFFSET 0) n
                   ORDER BY recalls DESC, note LIMIT $2";
        let recalled = |row: &Row| Recalled {
            id: row.get(0),
            content: row.get(1),
            recalls: row.get(2),
            people: row.get(3),
        };
        Ok(self.rows(sql, &[&since, &limit]).await?.iter().map(recalled).collect())
    }

    pub async fn misses(&self, since: Timestamp, limit: i64) -> Outcome<Vec<Miss>> {
        let sql = "SELECT min(query), count(*) FROM recall_events
                   WHERE tenant = :tenant AND at >= $1 AND query IS NOT NULL
                   GROUP BY lower(query) ORDER BY 2 DESC, 1 LIMIT $2";
        let miss = |row: &Row| Miss { query: row.get(0), count: row.get(1) };
        Ok(self.rows(sql, &[&since, &limit]).await?.iter().map(miss).collect())
    }
}
