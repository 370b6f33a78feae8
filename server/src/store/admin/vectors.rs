//! Which model the vectors come from, and the way to another.

use agent_memory_models::protocol::ModelInfo;
use anyhow::Result;
use tokio_postgres::GenericClient;

use super::Admin;
use crate::store::corpus::{Index, Tables, indexed_part};
use crate::store::jobs::OR_RERUN;

impl Admin {
    /// Pins `model`, and queues every revision that lacks its vectors. Gives the backlog's length.
    pub async fn queue_for(&mut self, model: &ModelInfo) -> Result<i64> {
        let is_swapped = self.pinned_model().await?.is_impersonated_by(model);
        let tx = self.client.transaction().await?;
        if is_swapped {
            let sql = "UPDATE models SET identity = identity || ' before ' || id WHERE is_current";
            tx.execute(sql, &[]).await?;
        }
        let id = pin(&tx, model).await?;
        queue_missing_vectors(&tx, id).await?;
        queue_jobs(&tx, None).await?;
        tx.commit().await?;
        self.backlog_length().await
    }

    pub async fn drop_other_models(&mut self) -> Result<()> {
        let tx = self.client.transaction().await?;
        for row in tx.query("DELETE FROM models WHERE NOT is_current RETURNING id", &[]).await? {
            let id: i16 = row.get(0);
            let sql = format!(
                "DELETE FROM passages WHERE model = {id}; DROP INDEX passages_of_model_{id};
                 DELETE FROM past_passages WHERE model = {id};
                 DELETE FROM section_passages WHERE model = {id}; DROP INDEX section_passages_of_model_{id}"
            );
            tx.batch_execute(&sql).await?;
            tx.execute("DELETE FROM fingerprints WHERE model = $1", &[&id]).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// Puts every revision into the backlog that has no vectors from the model `id`.
pub(super) async fn queue_missing_vectors(client: &impl GenericClient, id: i16) -> Result<()> {
    // The row lock waits for a note that is being made private.
    let queue = "INSERT INTO backlog (tenant, note, revision, audience)
                     SELECT tenant, id, revision, audience FROM note_versions v
                     WHERE version = revision AND NOT EXISTS (
                         SELECT FROM all_passages p
                         WHERE (p.tenant, p.note, p.revision, p.model) = (v.tenant, v.id, v.revision, $1))
                     FOR KEY SHARE OF v ON CONFLICT DO NOTHING";
    client.execute(queue, &[&id]).await?;
    let queue = "INSERT INTO section_backlog SELECT tenant, id, revision FROM sections s
                     WHERE NOT EXISTS (SELECT FROM section_passages p
                                       WHERE (p.tenant, p.note, p.model) = (s.tenant, s.id, $1))
                     FOR SHARE OF s ON CONFLICT DO NOTHING";
    client.execute(queue, &[&id]).await?;
    Ok(())
}

/// Queues the vectors job of this tenant, or of every tenant, if it has a backlog.
pub(super) async fn queue_jobs(client: &impl GenericClient, tenant: Option<&str>) -> Result<()> {
    let sql = format!(
        "INSERT INTO jobs (tenant, kind, subject) SELECT name, 'vectors', '' FROM tenants
         WHERE name = coalesce($1, name)
           AND (EXISTS (SELECT FROM backlog WHERE tenant = name)
                OR EXISTS (SELECT FROM section_backlog WHERE tenant = name))
         ORDER BY name {OR_RERUN}"
    );
    Ok(client.execute(&sql, &[&tenant]).await.map(drop)?)
}

/// Makes `model` the one that vectors come from, with an index of its own. Gives its id.
pub(super) async fn pin(client: &impl GenericClient, model: &ModelInfo) -> Result<i16> {
    let (identity, dimension) = (&model.identity, i32::try_from(model.dimension)?);
    client
        .execute("UPDATE models SET is_current = false WHERE identity <> $1", &[identity])
        .await?;
    let known = "UPDATE models SET is_current = true WHERE identity = $1 RETURNING id";
    if let Some(row) = client.query_opt(known, &[identity]).await? {
        return Ok(row.get(0));
    }
    let sql =
        "INSERT INTO models SELECT coalesce(max(id), 0) + 1, $1, $2, true FROM models RETURNING id";
    let id = client.query_one(sql, &[identity, &dimension]).await?.get(0);
    index_passages(client, id, dimension).await.map(|()| id)
}

pub(super) async fn index_passages(
    client: &impl GenericClient,
    id: i16,
    dimension: i32,
) -> Result<()> {
    for Tables { passages, .. } in Index::ALL.map(Index::tables) {
        let sql = format!(
            "CREATE INDEX IF NOT EXISTS {passages}_of_model_{id} ON {passages}
             USING hnsw (({}) halfvec_ip_ops) WHERE model = {id}",
            indexed_part("embedding", dimension)
        );
        client.batch_execute(&sql).await?;
    }
    Ok(())
}
