//! `Mcp-Session-Id`. It only names one of the caller's own sessions, so the door keeps no record of
//! it, and it opens nothing.

use agent_memory_api::AGENT_SESSION_HEADER;
use agent_memory_api::limits::MAX_NAME_BYTES;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::Deserialize;

use super::rejection::Rejection;
use crate::domain::caller::{DAILY_SESSION, is_a_session_id, unnamed_session};
use crate::domain::failure::Outcome;
use crate::doors::admission::Admission;
use crate::service::call::Call;
use crate::service::sessions;

pub const HEADER: HeaderName = HeaderName::from_static("mcp-session-id");

/// Takes the header off the request, since rmcp would look for a session of its own.
pub fn take(head: &mut Parts) -> Result<Option<String>, Rejection> {
    let read = |value: HeaderValue| {
        let fault = || format!("Mcp-Session-Id has 1 to {MAX_NAME_BYTES} visible ASCII characters");
        value
            .to_str()
            .ok()
            .filter(|id| is_a_session_id(id))
            .map(String::from)
            .ok_or_else(|| Rejection::Malformed(fault()))
    };
    head.headers.remove(HEADER).map(read).transpose()
}

/// The agent's own name for its session. One that lacks the variable for it sends the placeholder.
pub fn of_the_agent(head: &Parts) -> Option<String> {
    let id = head.headers.get(AGENT_SESSION_HEADER)?.to_str().ok()?;
    if is_a_session_id(id) && !id.starts_with('$') { Some(id.into()) } else { None }
}

/// The session of a client that sends no header.
pub fn of_today() -> String {
    format!("{DAILY_SESSION}{}", Timestamp::now().strftime("%F"))
}

/// A new id, if the request is a client's `initialize`.
pub fn offer(head: &Parts, body: &[u8]) -> Option<HeaderValue> {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    let Message { method } = serde_json::from_slice(body).ok()?;
    (head.method == Method::POST && method == "initialize")
        .then(|| unnamed_session().parse().ok())?
}

/// Answers a `DELETE` by queueing the session's summary.
pub async fn end(call: Call, admission: Admission) -> Response {
    let ended: Outcome<_> = async {
        admission.admit().await?;
        if call.caller.is_read_only() { Ok(None) } else { sessions::end(&call, None).await }
    }
    .await;
    match ended {
        Ok(_) => StatusCode::NO_CONTENT.into_response(),
        Err(failure) => Rejection::Unavailable(failure.message).into_response(),
    }
}
