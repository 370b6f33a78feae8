//! Ending and resuming sessions. The worker summarises the ones that have ended.

pub mod extract;
pub mod narrate;

use std::time::Duration;

use crate::domain::failure::{Code, Failure, Outcome};
use crate::domain::summary::Stage;
use crate::service::call::Call;
use crate::store::sessions::Activity;

/// A client that has only lost its connection writes again before this has passed.
const GRACE: Duration = Duration::from_secs(5);

/// None when the connection's own session has no note yet.
pub async fn end(call: &Call, named: Option<&str>) -> Outcome<Option<Activity>> {
    let (author, id) = (&call.caller.user, named.unwrap_or(&call.caller.session_id));
    let tx = call.write().await?;
    tx.end_session(author, id, Duration::ZERO).await?;
    let activity = tx.activity(author, id).await?;
    if activity.is_none() && named.is_some() {
        return Err(not_found(id));
    }
    call.commit(tx, &[]).await.map(|()| activity)
}

/// For the sessions that a client wrote to, once it has gone.
pub async fn abandon(call: &Call, ids: impl IntoIterator<Item = String>) -> Outcome<()> {
    let tx = call.read().await?;
    for id in ids {
        tx.end_session(&call.caller.user, &id, GRACE).await?;
    }
    tx.commit().await
}

pub async fn resume(call: &Call, id: &str) -> Outcome<Activity> {
    let tx = call.read().await?;
    let activity = tx.activity(&call.caller.user, id).await?.ok_or_else(|| not_found(id))?;
    match activity.stage {
        Some(Stage::Running) => Err(Code::SessionBusy
            .because(format!("the session {id:?} is being summarised; call again shortly"))),
        Some(Stage::Done) => Err(Code::SessionFinalized.because(format!(
            "the session {id:?} has been summarised; read that with query_summaries, or reopen it \
             with add_memory"
        ))),
        _ => call.commit(tx, &[]).await.map(|()| activity),
    }
}

fn not_found(id: &str) -> Failure {
    Code::SessionNotFound.because(format!(
        "you have no notes in a session {id:?}; a new note with that session_id starts it"
    ))
}
