//! Keeps the HNSW indexes sound.
//!
//! Before pgvector 0.8.4, a vacuum beside an insert can corrupt an index. With such a version,
//! autovacuum is kept off the indexes, and they are cleaned only while nobody stores vectors.

use anyhow::Result;
use tokio_postgres::GenericClient;

use super::Admin;
use super::extensions::numbers;
use crate::store::corpus::indexed_part;

const FIRST_SAFE_PGVECTOR: [i32; 3] = [0, 8, 4];
/// How many of an index's vectors are looked up in it.
const SAMPLE: i64 = 100;
/// A search is approximate, so a sound index misses a few too.
const MAX_MISSED_SHARE: f64 = 0.1;

impl Admin {
    /// Takes dead rows out of the indexes, and builds those again that are damaged. Gives their names.
    pub async fn maintain_vector_indexes(&mut self) -> Result<Vec<String>> {
        let is_unsafe = guard_from_autovacuum(&self.client).await?;
        let damaged = self.damaged_vector_indexes().await?;
        for name in &damaged {
            self.client.batch_execute(&format!("REINDEX INDEX CONCURRENTLY {name}")).await?;
        }
        if is_unsafe {
            self.vacuum_vector_indexes().await?;
        }
        Ok(damaged)
    }

    /// Whoever stores vectors writes to one of the locked tables too. Locking the passages
    /// themselves would stop the vacuum.
    pub(super) async fn vacuum_vector_indexes(&self) -> Result<()> {
        let mut guard = self.login.connect().await?;
        for (passages, written_too) in
            [("passages", "backlog"), ("section_passages", "sections, section_backlog")]
        {
            let lock = guard.transaction().await?;
            lock.batch_execute(&format!(
                "SET LOCAL idle_in_transaction_session_timeout = 0; LOCK {written_too} IN SHARE MODE"
            ))
            .await?;
            self.client.batch_execute(&format!("{} {passages}", super::vacuum::VACUUM)).await?;
            lock.commit().await?;
        }
        Ok(())
    }

    /// The indexes that fail a search, or do not find the vectors that they should hold.
    pub async fn damaged_vector_indexes(&self) -> Result<Vec<String>> {
        let sql = "SELECT inhrelid::regclass::text AS index, indrelid::regclass::text AS partition,
                          id, dimension
                   FROM models, unnest(ARRAY['passages', 'section_passages']) parent,
                        pg_inherits JOIN pg_index ON indexrelid = inhrelid
                   WHERE is_current AND inhparent = to_regclass(parent || '_of_model_' || id)
                   ORDER BY 1";
        let mut damaged = Vec::new();
        for row in self.client.query(sql, &[]).await? {
            let (partition, model): (&str, i16) = (row.get("partition"), row.get("id"));
            let [stored, sought] =
                ["p.embedding", "s.embedding"].map(|it| indexed_part(it, row.get("dimension")));
            // Ids are random, so the first are a sample of all.
            let missed_share = format!(
                "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off;
                 SET LOCAL hnsw.ef_search = 200; SET LOCAL hnsw.iterative_scan = strict_order;
                 SELECT coalesce(avg(coalesce(nearest > ({sought} <#> {sought}) + 0.001, true)::int), 0)
                 FROM (SELECT embedding FROM {partition} WHERE model = {model}
                       ORDER BY tenant, note LIMIT {SAMPLE}) s
                 LEFT JOIN LATERAL (SELECT {stored} <#> {sought} AS nearest FROM {partition} p
                                    WHERE model = {model} ORDER BY 1 LIMIT 1) found ON true"
            );
            if self.is_damaged(&missed_share).await? {
                damaged.push(row.get("index"));
            }
        }
        Ok(damaged)
    }

    async fn is_damaged(&self, missed_share: &str) -> Result<bool> {
        use tokio_postgres::SimpleQueryMessage::Row;
        match self.client.simple_query(missed_share).await {
            Ok(replies) => Ok(replies.iter().any(|reply| {
                let Row(row) = reply else { return false };
                row.get(0).and_then(|share| share.parse().ok()) > Some(MAX_MISSED_SHARE)
            })),
            // The class of internal errors and corrupted data.
            Err(error) if error.code().is_some_and(|it| it.code().starts_with("XX")) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }
}

/// Sets each partition's option to fit the pgvector that is installed. Says whether that is unsafe.
pub(super) async fn guard_from_autovacuum(client: &impl GenericClient) -> Result<bool> {
    let sql = "SELECT default_version FROM pg_available_extensions WHERE name = 'vector'";
    let is_unsafe = numbers(client.query_one(sql, &[]).await?.get(0)) < FIRST_SAFE_PGVECTOR.into();
    let change =
        if is_unsafe { "SET (vacuum_index_cleanup = off)" } else { "RESET (vacuum_index_cleanup)" };
    let sql = "SELECT oid::regclass::text FROM pg_class JOIN pg_inherits ON inhrelid = oid
               WHERE inhparent IN ('passages'::regclass, 'section_passages'::regclass)
                 AND coalesce('vacuum_index_cleanup=off' = ANY (reloptions), false) <> $1";
    for row in client.query(sql, &[&is_unsafe]).await? {
        client.batch_execute(&format!("ALTER TABLE {} {change}", row.get::<_, &str>(0))).await?;
    }
    Ok(is_unsafe)
}
