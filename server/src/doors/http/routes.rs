//! The door's paths, and the steps that a request passes on its way to a tool.

use std::sync::Arc;
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_api::jsonrpc::MAX_REQUEST_BYTES;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::header::ACCEPT;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use axum::{Extension, Router};
use governor::clock::Clock;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use tower::ServiceBuilder;
use tower_http::limit::RequestBodyLimitLayer;
use tower_http::normalize_path::NormalizePath;

use super::identity::Peer;
use super::rejection::{Rejection, json_response};
use super::{HttpDoor, origin, session};
use crate::domain::caller::Caller;
use crate::doors::admission::{Admission, KeyCheck};
use crate::doors::lines::{self, Line};
use crate::doors::mcp::Server;
use crate::service::call::Call;
use crate::service::tools::Toolbox;

pub const LIVENESS: &str = "/healthz";
const METADATA: &str = "/.well-known/oauth-protected-resource";
/// For the whole body. tower-http's time-out starts anew at each chunk, so it is not used.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// The whole door as a service. Each request has to carry its [`Peer`] as an extension.
pub type App = NormalizePath<Router>;

/// The state of one server's path.
type Endpoint = (Arc<HttpDoor>, ServerName);

pub(super) fn app(door: HttpDoor) -> App {
    let door = Arc::new(door);
    let mut router = Router::new();
    for server in ServerName::ALL {
        router = router.route(server.path(), mcp_route((door.clone(), server)));
    }
    if let Some(oidc) = &door.oidc {
        for resource in ServerName::ALL.map(|server| server.path()).into_iter().chain([""]) {
            let metadata = oidc.metadata(resource);
            let answer = move || async move { json_response(StatusCode::OK, &metadata) };
            router = router.route(&format!("{METADATA}{resource}"), any(answer));
        }
    }
    let is_alive = || async { json_response(StatusCode::OK, &json!({ "status": "ok" })) };
    let router = router
        .fallback(|| async { Rejection::NotFound })
        .layer(from_fn_with_state(door, check_origin))
        // A layer wraps only the routes before it, so a probe may send any `Host`.
        .route(LIVENESS, any(is_alive));
    NormalizePath::trim_trailing_slash(router)
}

/// Takes every method, so that a stranger gets a 401 and only a known caller a 405.
fn mcp_route(endpoint: Endpoint) -> MethodRouter {
    let steps = ServiceBuilder::new()
        .layer(from_fn_with_state(endpoint.clone(), authenticate))
        .layer(from_fn_with_state(endpoint.0.clone(), limit_rate))
        .layer(from_fn(explain_too_large))
        .layer(DefaultBodyLimit::disable())
        .layer(RequestBodyLimitLayer::new(MAX_REQUEST_BYTES));
    any(call).layer(steps).with_state(endpoint)
}

async fn check_origin(
    State(door): State<Arc<HttpDoor>>,
    request: Request,
    next: Next,
) -> Result<Response, Rejection> {
    origin::check(&door.settings, request.headers())?;
    Ok(next.run(request).await)
}

/// Adds the [`Caller`] to the request, or turns the request away.
async fn authenticate(
    State((door, server)): State<Endpoint>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    mut request: Request,
    next: Next,
) -> Response {
    match door.identify(server, &headers, peer).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(rejection) => {
            if let Rejection::BadToken(cause) | Rejection::Forbidden(cause) = &rejection {
                tracing::warn!("REJECT from={} reason={cause:?}", peer.address(&headers));
            }
            let public_url = door.settings.public_url.as_ref().filter(|_| door.oidc.is_some());
            let metadata = public_url.map(|url| format!("{url}{METADATA}{}", server.path()));
            rejection.with_metadata(metadata, door.oidc.as_ref().map_or(&[], |it| it.scopes()))
        }
    }
}

async fn limit_rate(
    State(door): State<Arc<HttpDoor>>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> Result<Response, Rejection> {
    let limiter = &door.rate_limiter;
    limiter
        .check_key(&(caller.tenant, caller.user))
        .map_err(|not_until| Rejection::TooFast(not_until.wait_time_from(limiter.clock().now())))?;
    Ok(next.run(request).await)
}

/// Replaces tower-http's plain-text 413 with a JSON-RPC error that names the limit.
async fn explain_too_large(request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    match response.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Rejection::TooLarge.into_response(),
        _ => response,
    }
}

/// Reads the body, and has the tenant's threads answer it.
async fn call(
    State((door, server)): State<Endpoint>,
    Extension(mut caller): Extension<Caller>,
    mut head: Parts,
    request: Request,
) -> Result<Response, Rejection> {
    let named = session::take(&mut head)?;
    let ends_a_session = named.is_some() && head.method == Method::DELETE;
    caller.session_id = session::of_the_agent(&head).or(named).unwrap_or_else(session::of_today);
    let tenant = door.tenants.get(&door.site, &caller.tenant)?;
    let permit = tenant.reserve()?;
    let body = read_body(request).await?;
    let (backend, ensure_running) =
        (tenant.backend(caller.permission), door.ensure_running.clone());
    let admission = move || Admission {
        key_check: KeyCheck::DoneByDoor,
        ensure_running: ensure_running.clone(),
    };
    if ends_a_session {
        let call = Call::new(backend, caller, "end_session");
        return Ok(tenant.run(permit, session::end(call, admission())).await);
    }
    let new_server =
        move || Server::new(Toolbox::of(server), backend.clone(), caller.clone(), admission());
    Ok(tenant.run(permit, answer(new_server, head, body)).await)
}

/// The body, without a byte order mark.
async fn read_body(request: Request) -> Result<Bytes, Rejection> {
    match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body.slice_ref(lines::without_byte_order_mark(&body))),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            Err(Rejection::TooLarge)
        }
        _ => Err(Rejection::TooSlow),
    }
}

/// Hands the message to rmcp, which parses it and runs the call.
async fn answer(
    new_server: impl Fn() -> Server + Send + Sync + 'static,
    mut head: Parts,
    body: Bytes,
) -> Response {
    let is_post = head.method == Method::POST;
    if is_post && let Some(reply) = lines::refuse_too_many_values(&body) {
        return json_response(StatusCode::BAD_REQUEST, &reply);
    }
    // Every reply is JSON, whatever else the client would take.
    head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES)
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(new_server()), sessions, config);
    let new_session = session::offer(&head, &body);
    let mut response = service.handle(Request::from_parts(head, Body::from(body.clone()))).await;

    // A malformed message gets the same reply as over stdio. rmcp never answers one with a 200,
    // so a call that it has served is not parsed again.
    if is_post
        && response.status() != StatusCode::OK
        && let Some(Line::Refused(reply)) = lines::parse(body.trim_ascii())
    {
        return json_response(StatusCode::BAD_REQUEST, &reply);
    }
    response.headers_mut().extend(new_session.map(|id| (session::HEADER, id)));
    response.into_response()
}
