//! `healthcheck`. It describes an outage instead of failing with it.

use serde_json::{Value, json};

use super::{Effect, Tool};
use crate::call::Call;
use crate::caller::Caller;
use crate::embedding;
use crate::failure::{Failure, Outcome};
use crate::store::{PinnedModel, migrations};

pub const HEALTHCHECK: Tool = Tool {
    name: "healthcheck",
    description: "Say who you are to this server, and whether its database and embedding model \
                  work.",
    effect: Effect::Reads,
    params: &[],
    run: |call, _| Box::pin(healthcheck(call)),
};

async fn healthcheck(call: &mut Call) -> Outcome<Value> {
    let (running, database) = tokio::join!(call.backend.models.status(), database(call));
    let (database, pending, pinned) = match database {
        Ok(facts) => facts,
        Err(failure) => return Ok(unhealthy(&call.caller, &failure)),
    };
    let fault =
        running.map_err(Into::into).and_then(|model| embedding::check_model(&model, &pinned)).err();
    let mut embeddings = json!({
        "role": "embedding",
        "name": "builtin",
        "model": pinned.identity,
        "dimension": pinned.dimension,
        "local": true,
        "available": fault.is_none(),
    });
    if let Some(fault) = &fault {
        embeddings["error"] = fault.to_string().into();
        embeddings["starting"] = fault.is_starting().into();
    }
    let status = if fault.is_none() { "healthy" } else { "degraded" };
    Ok(report(status, &call.caller, database, vec![embeddings], Some(pending)))
}

pub fn unhealthy(caller: &Caller, failure: &Failure) -> Value {
    report(
        "unhealthy",
        caller,
        json!({ "connected": false, "error": failure.to_string() }),
        vec![],
        None,
    )
}

fn report(
    status: &str,
    caller: &Caller,
    database: Value,
    providers: Vec<Value>,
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

async fn database(call: &Call) -> Outcome<(Value, i64, PinnedModel)> {
    let tx = call.read().await?;
    let (counts, pending) = tokio::try_join!(tx.counts(), tx.backlog_length())?;
    let pinned = tx.model.clone();
    call.commit(tx, &[]).await?;
    let database =
        json!({ "connected": true, "schema_version": migrations::VERSION, "counts": counts });
    Ok((database, pending, pinned))
}
