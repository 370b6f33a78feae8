//! The door's routes, called without a socket. No call gets as far as a database.

use std::convert::Infallible;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_api::jsonrpc::{MAX_REQUEST_BYTES, MAX_VALUES};
use axum::body::{Body, to_bytes};
use axum::http::Request;
use futures_util::stream;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc::unbounded_channel;
use tower::ServiceExt;

use super::identity::Peer;
use super::routes::{App, app};
use super::settings::HttpSettings;
use super::tenants::threads_per_tenant;
use super::{EnsureRunning, HttpDoor};
use crate::domain::failure::Code;
use crate::domain::random;
use crate::doors::keys::{Entry, KeyRing};
use crate::service::site::{self, Settings, Site};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const CALL: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_projects"}}"#;
/// Only a failing test waits this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);

/// A door for the tenants `red` and `blue`. Each one's key is its name.
fn door(ensure_running: Option<EnsureRunning>) -> (App, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let database = Some(format!("host={} dbname=none", folder.path().display()));
    let mut site = Site::team_with(&Settings { database, ..Settings::default() }).unwrap();
    site.layout.root = folder.path().into();
    site.model_socket = folder.path().join("none");
    let mut ring = KeyRing::default();
    for name in ["red", "blue"] {
        let tenant = name.parse().unwrap();
        ring.set_stdio_key(&random::secret(), &site::service(ServerName::Memory), &tenant);
        ring.keys.push(Entry::for_http(&name.into(), &tenant, "dev1"));
        fs::write(site::password_file(folder.path(), &tenant), "unused").unwrap();
    }
    fs::create_dir(site.layout.key_dir()).unwrap();
    fs::write(site.layout.key_ring(), ring.to_json()).unwrap();
    let door = HttpDoor::new(site, folder.path().into(), ensure_running, HttpSettings::default());
    (app(door), folder)
}

fn post(path: &str, key: &str, body: impl Into<Body>) -> Request<Body> {
    Request::post(path)
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("authorization", format!("Bearer {key}"))
        .extension(Peer::Tcp([127, 0, 0, 1].into()))
        .body(body.into())
        .unwrap()
}

fn with(name: &'static str, value: &str, mut request: Request<Body>) -> Request<Body> {
    request.headers_mut().insert(name, value.parse().unwrap());
    request
}

async fn expect(app: App, request: Request<Body>, status: u16, words: &str) {
    let (head, body) = app.oneshot(request).await.unwrap().into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let body = String::from_utf8_lossy(&body);
    assert!(head.status == status && body.contains(words), "no {status} {words}: {head:?} {body}");
}

#[tokio::test]
async fn a_tenant_is_served_while_every_thread_of_another_is_stuck() {
    // The first calls hold their threads without yielding, as heavy computation does.
    let (got_stuck, mut stuck) = unbounded_channel();
    let (release, released) = mpsc::channel::<()>();
    let (released, calls) = (Mutex::new(released), AtomicUsize::new(0));
    let (app, _folder) = door(Some(Arc::new(move || {
        if calls.fetch_add(1, Ordering::SeqCst) < threads_per_tenant() {
            got_stuck.send(()).unwrap();
            let ended = released.lock().unwrap().recv_timeout(GIVE_UP_AFTER);
            assert_eq!(ended, Err(mpsc::RecvTimeoutError::Disconnected), "never released");
        }
        Box::pin(async { Err(Code::Starting.because("the call has run")) })
    })));
    let call = |key| expect(app.clone(), post("/mc/mcp", key, CALL), 200, "the call has run");

    let mut of_red = Vec::new();
    for _ in 0..threads_per_tenant() {
        of_red.push(tokio::spawn(call("red")));
        tokio::time::timeout(GIVE_UP_AFTER, stuck.recv()).await.unwrap().unwrap();
    }
    // This one finds no thread free.
    of_red.push(tokio::spawn(call("red")));

    call("blue").await;
    expect(app.clone(), post("/healthz", "", ""), 200, "ok").await;
    assert!(of_red.iter().all(|call| !call.is_finished()));
    drop(release);
    for call in of_red {
        call.await.unwrap();
    }
}

#[tokio::test]
async fn a_call_is_cancelled_when_its_client_goes() {
    let (began, mut calls) = unbounded_channel();
    let (app, _folder) = door(Some(Arc::new(move || {
        let (held, dropped) = tokio::sync::oneshot::channel::<()>();
        began.send(dropped).unwrap();
        Box::pin(async move {
            let _held = held;
            std::future::pending().await
        })
    })));
    let client = tokio::spawn(app.clone().oneshot(post("/mc/mcp", "red", CALL)));
    let dropped = calls.recv().await.unwrap();
    client.abort();
    assert!(tokio::time::timeout(GIVE_UP_AFTER, dropped).await.is_ok(), "it is still running");
}

#[tokio::test]
async fn the_host_is_checked_first_and_the_key_before_the_body() {
    let (app, _folder) = door(None);
    let foreign = |path| with("host", "other.example.com", post(path, "red", PING));
    let announced = |key| with("content-length", "5000000", post("/mc/mcp", key, ""));
    for (request, status, words) in [
        (post("/mc/mcp", "red", PING), 200, "result"),
        (post("/mc/mcp/", "red", PING), 200, "result"),
        (post("/kb/mcp", "red", PING), 403, "is closed"),
        (post("/sse", "red", PING), 404, "MCP is at"),
        (foreign("/healthz"), 200, "ok"),
        (foreign("/mc/mcp"), 403, "this Host"),
        (foreign("/sse"), 403, "this Host"),
        (with("origin", "null", post("/mc/mcp", "red", PING)), 403, "this Origin"),
        (announced("unknown"), 401, "unknown or revoked"),
        (announced("red"), 413, "4 MiB"),
    ] {
        expect(app.clone(), request, status, words).await;
    }
}

#[tokio::test]
async fn a_body_of_unannounced_length_may_reach_the_limit_and_no_more() {
    let (app, _folder) = door(None);
    for (length, status, words) in
        [(MAX_REQUEST_BYTES, 200, "result"), (MAX_REQUEST_BYTES + 1, 413, "4 MiB")]
    {
        let chunks = [PING.to_owned(), " ".repeat(length - PING.len())];
        let body = Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>)));
        expect(app.clone(), post("/mc/mcp", "red", body), status, words).await;
    }
}

#[tokio::test]
async fn a_malformed_message_gets_the_reply_that_it_gets_over_stdio() {
    let (app, _folder) = door(None);
    let params = json!({ "name": "list_projects", "arguments": { "x": vec![0; MAX_VALUES] } });
    let crowded = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    for (body, status, words) in [
        (r#"{"id":7,"#.into(), 400, r#""id":7,"error":{"code":-32700"#),
        (format!("[{PING}]"), 400, "not a JSON-RPC 2.0 request"),
        (PING.replace(":1,", ":1.5,"), 400, "not a JSON-RPC 2.0 request"),
        (crowded.to_string(), 400, "150,000 JSON values"),
        (format!("\u{feff}{PING}"), 200, "result"),
    ] {
        expect(app.clone(), post("/mc/mcp", "red", body), status, words).await;
    }
}
