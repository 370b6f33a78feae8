//! The HTTP door: stateless Streamable HTTP, where each request proves anew who is calling.

mod identity;
mod listen;
mod oidc;
mod rejection;
pub mod settings;

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_memory_api::ServerName;
use agent_memory_api::jsonrpc::MAX_REQUEST_BYTES;
use anyhow::{Result, ensure};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{ACCEPT, HOST, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Method, Request, StatusCode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use tokio::sync::Semaphore;

use self::listen::Peer;
use self::oidc::Oidc;
use self::rejection::{Rejection, respond};
use self::settings::HttpSettings;
use super::admission::{Admission, EnsureRunning, KeyCheck};
use super::lines::{self, Line};
use super::mcp::Server;
use crate::domain::caller::{Caller, Tenant};
use crate::service::call::Backend;
use crate::service::site::Site;
use crate::service::tools::Toolbox;
use crate::store::Store;

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

pub const LIVENESS: &str = "/healthz";
const METADATA: &str = "/.well-known/oauth-protected-resource";
/// These two are for each tenant, so that none can crowd out another.
const MAX_DATABASE_CONNECTIONS: usize = 8;
const MAX_IN_FLIGHT: usize = 64;
const BODY_LIMIT: Duration = Duration::from_secs(30);

pub struct HttpDoor {
    site: Site,
    passwords: PathBuf,
    ensure_running: Option<EnsureRunning>,
    settings: HttpSettings,
    oidc: Option<Arc<Oidc>>,
    pace: DefaultKeyedRateLimiter<(Tenant, String)>,
    tenants: Mutex<HashMap<Tenant, (Backend, Arc<Semaphore>)>>,
}

pub async fn serve(
    site: Site,
    passwords: PathBuf,
    ensure_running: Option<EnsureRunning>,
    settings: HttpSettings,
) -> Result<()> {
    let (address, rate) = (settings.listen, settings.requests_per_second);
    ensure!(
        !address.ip().is_unspecified() || settings.public_url.is_some(),
        "to listen on {address}, set public_url under [http], so that Host can be checked"
    );
    if !address.ip().is_loopback() {
        tracing::warn!(
            "{address} is not loopback, and this door has no TLS; let only a proxy reach it"
        );
    }
    let socket: Option<PathBuf> = settings.proxy.as_ref().map(|_| site.proxy_socket.clone());
    let oidc = settings.oidc.clone().zip(settings.public_url.clone());
    let door = Arc::new(HttpDoor {
        site,
        passwords,
        ensure_running,
        settings,
        oidc: oidc.map(|(settings, public_url)| Oidc::new(settings, public_url).into()),
        pace: RateLimiter::keyed(
            Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get())),
        ),
        tenants: Mutex::default(),
    });
    let for_the_proxy = async {
        let Some(socket) = &socket else { return Ok(()) };
        listen::for_the_proxy(door.clone(), socket).await
    };
    tokio::try_join!(for_the_proxy, listen::on_tcp(door.clone(), address)).map(drop)
}

impl HttpDoor {
    async fn answer(&self, request: Request<Incoming>, peer: Peer) -> Response {
        let path = request.uri().path().trim_end_matches('/');
        let server = ServerName::ALL.into_iter().find(|server| server.path() == path);
        let metadata = (self.settings.public_url.as_ref().zip(server))
            .filter(|_| self.oidc.is_some())
            .map(|(url, server)| format!("{url}{METADATA}{}", server.path()));
        let outcome = async {
            let path = request.uri().path();
            if path == LIVENESS {
                return Ok(respond(StatusCode::OK, &json!({ "status": "ok" })));
            }
            self.check_site(request.headers())?;
            let is_resource = |it: &&str| {
                it.is_empty() || ServerName::ALL.iter().any(|server| server.path() == *it)
            };
            match (server, &self.oidc, path.strip_prefix(METADATA).filter(is_resource)) {
                (Some(server), ..) => self.call(server, request, peer).await,
                (_, Some(oidc), Some(resource)) => {
                    Ok(respond(StatusCode::OK, &oidc.metadata(resource)))
                }
                _ => Err(Rejection::NotFound),
            }
        };
        outcome.await.unwrap_or_else(|rejection| rejection.into_response(metadata))
    }

    /// Keeps out a web page that has pointed its own name at this address.
    fn check_site(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let HttpSettings { listen, public_url, allowed_origins, .. } = &self.settings;
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let public = public_url.as_ref().and_then(|url| url.parse::<hyper::Uri>().ok());
        let is_ours = |host: &Authority| {
            let ip = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
            let names = ["localhost"].into_iter().chain(public.as_ref().and_then(|url| url.host()));
            ip.is_ok_and(|ip| ip.is_loopback() || ip == listen.ip())
                || names.into_iter().any(|name| name.eq_ignore_ascii_case(host.host()))
        };
        let foreign = || Rejection::Forbidden("this Host is not the server's public_url".into());
        let host = host.filter(is_ours).ok_or_else(foreign)?;
        let own = [format!("http://{host}")];
        let allowed = || own.iter().chain(public_url).chain(allowed_origins);
        match headers
            .get_all(ORIGIN)
            .iter()
            .all(|origin| allowed().any(|it| origin == it.trim_end_matches('/')))
        {
            true => Ok(()),
            false => Err(Rejection::Forbidden("this Origin is not among allowed_origins".into())),
        }
    }

    async fn call(
        &self,
        server: ServerName,
        request: Request<Incoming>,
        peer: Peer,
    ) -> Result<Response, Rejection> {
        let (mut head, body) = request.into_parts();
        let caller = self.identify(server, &head.headers, peer).await.inspect_err(|rejection| {
            if let Rejection::BadToken(cause) | Rejection::Forbidden(cause) = rejection {
                tracing::warn!("REJECT from={} reason={cause:?}", peer.address(&head.headers));
            }
        })?;
        self.pace.check_key(&(caller.tenant.clone(), caller.user.clone())).map_err(
            |not_until| Rejection::TooFast(not_until.wait_time_from(self.pace.clock().now())),
        )?;
        let (backend, places) = self.tenant(&caller)?;
        let full =
            |_| Rejection::Unavailable(format!("{MAX_IN_FLIGHT} calls of your team are under way"));
        let _place = places.try_acquire().map_err(full)?;

        let body = read(body).await?;
        let body = body.slice(if body.starts_with("\u{feff}".as_bytes()) { 3.. } else { 0.. });
        // A malformed message gets the reply that it gets over stdio.
        if let Some(Line::Refused(reply)) =
            lines::parse(body.trim_ascii()).filter(|_| head.method == Method::POST)
        {
            return Ok(respond(StatusCode::BAD_REQUEST, &reply));
        }
        let ensure_running = self.ensure_running.clone();
        let serve = move || {
            let admission = Admission {
                key_check: KeyCheck::DoneByDoor,
                ensure_running: ensure_running.clone(),
            };
            Ok(Server::new(Toolbox::of(server), backend.clone(), caller.clone(), admission))
        };
        // Every reply is JSON, whatever else the client would take.
        head.headers
            .insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false);
        let config = config.with_json_response(true).disable_allowed_hosts();
        let service =
            StreamableHttpService::new(serve, Arc::new(NeverSessionManager::default()), config);
        Ok(service.handle(Request::from_parts(head, Full::new(body))).await)
    }

    /// Each tenant has connections of its own, under its own database role.
    fn tenant(
        &self,
        Caller { tenant, .. }: &Caller,
    ) -> Result<(Backend, Arc<Semaphore>), Rejection> {
        let mut tenants = self.tenants.lock().expect("no holder panics");
        if !tenants.contains_key(tenant) {
            let open =
                |login| Store::with_connections(tenant.clone(), login, MAX_DATABASE_CONNECTIONS);
            let store = self.site.tenant_login(&self.passwords, tenant).and_then(open).map_err(
                |error| {
                    tracing::error!("{error:#}");
                    Rejection::Unavailable(format!(
                        "the door cannot log in as {tenant}; an operator has to run setup"
                    ))
                },
            )?;
            let backend = self.site.backend_on(store);
            tenants.insert(tenant.clone(), (backend, Arc::new(Semaphore::new(MAX_IN_FLIGHT))));
        }
        Ok(tenants[tenant].clone())
    }
}

async fn read(body: Incoming) -> Result<Bytes, Rejection> {
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(Rejection::TooLarge);
    }
    match tokio::time::timeout(BODY_LIMIT, Limited::new(body, MAX_REQUEST_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Rejection::TooLarge),
        _ => Err(Rejection::TooSlow),
    }
}
