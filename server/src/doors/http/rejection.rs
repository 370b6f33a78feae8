//! Why a request gets no further than the door.

use std::time::Duration;

use agent_memory_api::jsonrpc::TOO_LONG;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

/// A reason to turn a request away. The texts are causes, which the client is told.
pub enum Rejection {
    NoCredential(String),
    BadToken(String),
    Forbidden(String),
    Malformed(String),
    TooFast(Duration),
    /// The door cannot serve it now, or cannot tell who is calling. That is never a 401.
    Unavailable(String),
    TooLarge,
    TooSlow,
    NotFound,
}

impl Rejection {
    /// The response. A 401 points to `metadata`, the URL where a client learns how to get a token,
    /// and names the `scopes` to ask for.
    pub fn with_metadata(self, metadata: Option<String>, scopes: &[String]) -> Response {
        let mut challenge = vec![r#"realm="agent-memory""#.to_owned()];
        challenge.extend(metadata.map(|url| format!(r#"resource_metadata="{url}""#)));
        if !scopes.is_empty() {
            challenge.push(format!(r#"scope="{}""#, scopes.join(" ")));
        }
        challenge
            .extend(matches!(self, Self::BadToken(_)).then(|| r#"error="invalid_token""#.into()));
        let challenge = Some((WWW_AUTHENTICATE, format!("Bearer {}", challenge.join(", "))));
        let retry = |wait: Duration| Some((RETRY_AFTER, (wait.as_secs() + 1).to_string()));
        let (status, message, header) = match self {
            Self::NoCredential(cause) | Self::BadToken(cause) => {
                (StatusCode::UNAUTHORIZED, format!("UNAUTHORIZED: {cause}"), challenge)
            }
            Self::Forbidden(cause) => (StatusCode::FORBIDDEN, format!("FORBIDDEN: {cause}"), None),
            Self::Malformed(cause) => {
                (StatusCode::BAD_REQUEST, format!("INVALID_ARGUMENT: {cause}"), None)
            }
            Self::TooFast(wait) => (
                StatusCode::TOO_MANY_REQUESTS,
                "SERVER_BUSY: too many requests a second".into(),
                retry(wait),
            ),
            Self::Unavailable(cause) => (
                StatusCode::SERVICE_UNAVAILABLE,
                format!("SERVER_BUSY: {cause}"),
                retry(Duration::ZERO),
            ),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, TOO_LONG.into(), None),
            Self::TooSlow => (
                StatusCode::REQUEST_TIMEOUT,
                "CANCELLED: the request's body did not arrive".into(),
                None,
            ),
            Self::NotFound => {
                (StatusCode::NOT_FOUND, "NOT_FOUND: MCP is at /mc/mcp and /kb/mcp".into(), None)
            }
        };
        let error = json!({ "code": -32000, "message": message });
        let mut response =
            json_response(status, &json!({ "jsonrpc": "2.0", "id": null, "error": error }));
        let header =
            header.and_then(|(name, value)| Some((name, HeaderValue::try_from(value).ok()?)));
        response.headers_mut().extend(header);
        response
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        self.with_metadata(None, &[])
    }
}

pub fn json_response(status: StatusCode, body: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
