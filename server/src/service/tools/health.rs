//! `healthcheck`. It describes an outage instead of failing with it.

use agent_memory_api::HealthStatus;
use agent_memory_api::tools::{
    Counts, DatabaseHealth, DocumentCounts, Health, Healthcheck, Identity, ProviderHealth,
};
use agent_memory_models::protocol::{ModelInfo, Provider, Role};

use crate::domain::caller::Caller;
use crate::domain::failure::{Failure, Outcome};
use crate::service::call::Call;
use crate::service::embedding;
use crate::store::corpus::Index;
use crate::store::{PinnedModel, migrations, sections};

pub async fn of_memory(call: &Call, _: Healthcheck) -> Outcome<Health> {
    healthcheck(call, Index::Notes).await
}

pub async fn of_knowledge_base(call: &Call, _: Healthcheck) -> Outcome<Health> {
    healthcheck(call, Index::Sections).await
}

async fn healthcheck(call: &Call, index: Index) -> Outcome<Health> {
    let ((running, mut providers), database) = tokio::join!(providers(call), database(call, index));
    let (database, pending, pinned) = match database {
        Ok(facts) => facts,
        Err(failure) => return Ok(unhealthy(call, &failure).await),
    };
    if let Some(Err(mismatch)) = running.map(|model| embedding::check_model(&model, &pinned)) {
        providers[0].fail(&mismatch, false);
    }
    let is_sound = providers.iter().all(|provider| provider.error.is_none());
    let status = if is_sound { HealthStatus::Healthy } else { HealthStatus::Degraded };
    Ok(report(status, &call.caller, database, &providers, Some(pending)))
}

pub async fn unhealthy(call: &Call, failure: &Failure) -> Health {
    let database = DatabaseHealth::unreachable(failure.to_string());
    report(HealthStatus::Unhealthy, &call.caller, database, &providers(call).await.1, None)
}

/// The providers as the model service reports them, or else as the settings describe them.
async fn providers(call: &Call) -> (Option<ModelInfo>, [Provider; 2]) {
    call.backend.models.providers().await.unwrap_or_else(|error| {
        let describe = |role| {
            let mut provider = call.backend.model_config.describe(role);
            provider.fail(&error, false);
            provider
        };
        (None, [Role::Embedding, Role::Chat].map(describe))
    })
}

fn report(
    status: HealthStatus,
    caller: &Caller,
    database: DatabaseHealth,
    providers: &[Provider],
    pending_embeddings: Option<i64>,
) -> Health {
    let provider = |provider: &Provider| ProviderHealth {
        role: provider.role.to_string(),
        name: provider.name.clone(),
        host: provider.host.clone(),
        model: provider.model.clone(),
        dimension: provider.dimension,
        local: provider.local,
        available: provider.available,
        error: provider.error.clone(),
        starting: provider.starting,
    };
    Health {
        status,
        version: env!("CARGO_PKG_VERSION").into(),
        caller: Identity {
            user: caller.user.clone(),
            tenant: caller.tenant.to_string(),
            source: caller.door.to_string(),
            session_id: caller.session_id.clone(),
            read_only: caller.is_read_only(),
        },
        database,
        providers: providers.iter().map(provider).collect(),
        pending_embeddings,
    }
}

/// The database's state, the length of its backlog, and the model that made its vectors.
async fn database(call: &Call, index: Index) -> Outcome<(DatabaseHealth, i64, PinnedModel)> {
    let tx = call.read().await?;
    tx.check_disk().await?;
    let counts = match index {
        Index::Notes | Index::History => Counts::Notes(tx.counts().await?),
        Index::Sections => {
            let sections::Counts { sources, documents, sections } = tx.document_counts().await?;
            Counts::Documents(DocumentCounts { sources, documents, sections })
        }
    };
    let pending = tx.backlog_length(index).await?;
    let pinned = tx.model.clone();
    call.commit(tx, &[]).await?;
    let database = DatabaseHealth {
        connected: true,
        schema_version: Some(migrations::VERSION),
        counts: Some(counts),
        error: None,
    };
    Ok((database, pending, pinned))
}
