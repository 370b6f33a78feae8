//! Ending and resuming sessions. The worker summarises the ones that have ended.

pub mod extractive;
pub mod generated;

use std::time::Duration;

use crate::domain::failure::{Code, Failure, Outcome};
use crate::domain::summary::SummaryState;
use crate::service::call::Call;
use crate::store::sessions::SessionActivity;

/// How long a summary waits after its client has gone. A client that only lost its connection
/// writes again within this time, which reopens the session.
const GRACE: Duration = Duration::from_secs(5);

/// Ends the named session, or else the connection's own. Gives None if that has no note yet.
pub async fn end(call: &Call, named: Option<&str>) -> Outcome<Option<SessionActivity>> {
    let (author, id) = (&call.caller.user, named.unwrap_or(&call.caller.session_id));
    let tx = call.write().await?;
    tx.end_session(author, id, Duration::ZERO).await?;
    let activity = tx.session_activity(author, id).await?;
    if activity.is_none() && named.is_some() {
        return Err(not_found(id));
    }
    call.commit(tx, &[]).await.map(|()| activity)
}

/// Ends the sessions that a client wrote to, once that client has gone.
pub async fn abandon(call: &Call, ids: impl IntoIterator<Item = String>) -> Outcome<()> {
    let tx = call.read().await?;
    for id in ids {
        tx.end_session(&call.caller.user, &id, GRACE).await?;
    }
    tx.commit().await
}

/// Checks that a session can be continued. It changes nothing.
pub async fn resume(call: &Call, id: &str) -> Outcome<SessionActivity> {
    let tx = call.read().await?;
    let activity =
        tx.session_activity(&call.caller.user, id).await?.ok_or_else(|| not_found(id))?;
    match activity.state {
        Some(SummaryState::Running) => Err(Code::SessionBusy
            .because(format!("the session {id:?} is being summarised; call again shortly"))),
        Some(SummaryState::Done) if !activity.has_summary => {
            Err(Code::SessionFinalized.because(format!(
                "the session {id:?} has ended, and has no summary; list its notes with \
                 query_memories and session_id, or reopen it with add_memory"
            )))
        }
        Some(SummaryState::Done) => Err(Code::SessionFinalized.because(format!(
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
