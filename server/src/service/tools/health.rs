//! `healthcheck`. It describes an outage instead of failing with it.

use agent_memory_models::protocol::{ModelInfo, Provider, Role};
use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::domain::caller::Caller;
use crate::domain::failure::{Failure, Outcome};
use crate::service::call::Call;
use crate::service::embedding;
use crate::store::corpus::Index;
use crate::store::{PinnedModel, migrations};

pub const OF_MEMORY: Tool = Tool {
    name: "healthcheck",
    description: "Say who you are to this server, and whether its database and models work.",
    effect: Effect::Reads,
    params: &[],
    run: |call, _| Box::pin(healthcheck(call, Index::Notes)),
};

pub const OF_KNOWLEDGE_BASE: Tool =
    Tool { run: |call, _| Box::pin(healthcheck(call, Index::Sections)), ..OF_MEMORY };

async fn healthcheck(call: &mut Call, index: Index) -> Outcome<Value> {
    let ((running, mut providers), database) = tokio::join!(providers(call), database(call, index));
    let (database, pending, pinned) = match database {
        Ok(facts) => facts,
        Err(failure) => return Ok(unhealthy(call, &failure).await),
    };
    if let Some(Err(mismatch)) = running.map(|model| embedding::check_model(&model, &pinned)) {
        providers[0].fail(&mismatch, false);
    }
    let is_sound = providers.iter().all(|provider| provider.error.is_none());
    let status = if is_sound { "healthy" } else { "degraded" };
    Ok(report(status, &call.caller, database, &providers, Some(pending)))
}

pub async fn unhealthy(call: &Call, failure: &Failure) -> Value {
    let database = json!({ "connected": false, "error": failure.to_string() });
    report("unhealthy", &call.caller, database, &providers(call).await.1, None)
}

/// As the model service has them, or else as the settings do.
async fn providers(call: &Call) -> (Option<ModelInfo>, [Provider; 2]) {
    call.backend.models.providers().await.unwrap_or_else(|error| {
        let describe = |role| {
            let mut provider = call.backend.choice.describe(role);
            provider.fail(&error, false);
            provider
        };
        (None, [Role::Embedding, Role::Chat].map(describe))
    })
}

fn report(
    status: &str,
    caller: &Caller,
    database: Value,
    providers: &[Provider],
    pending: Option<i64>,
) -> Value {
    json!({
        "status": status,
        "version": env!("CARGO_PKG_VERSION"),
        "caller": {
            "user": caller.user,
            "tenant": caller.tenant,
            "source": caller.door.to_string(),
            "session_id": caller.session_id,
        },
        "database": database,
        "providers": providers,
        "pending_embeddings": pending,
    })
}

async fn database(call: &Call, index: Index) -> Outcome<(Value, i64, PinnedModel)> {
    let tx = call.read().await?;
    let counts = match index {
        Index::Notes => json!(tx.counts().await?),
        Index::Sections => json!(tx.document_counts().await?),
    };
    let pending = tx.backlog_length(index).await?;
    let pinned = tx.model.clone();
    call.commit(tx, &[]).await?;
    let database =
        json!({ "connected": true, "schema_version": migrations::VERSION, "counts": counts });
    Ok((database, pending, pinned))
}
