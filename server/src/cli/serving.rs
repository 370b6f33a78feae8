//! The commands that stay and serve, and `stop`.

use std::fmt;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use agent_memory_api::ServerName;
use agent_memory_client::import::personal::is_private_file;
use agent_memory_client::import::rules_of_a_source;
use agent_memory_client::output::terminal::Output;
use agent_memory_client::transport::locator::Locator;
use agent_memory_models::builtin::ModelFolder;
use agent_memory_models::service;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use crate::doors::admission::EnsureRunning;
use crate::doors::http::settings::HttpSettings;
use crate::doors::stdio::{AddWorkspace, PrivateStore};
use crate::doors::{http, stdio};
use crate::host::local::components::Component;
use crate::host::local::{Local, starter};
use crate::jobs;
use crate::service::site::{HTTP_ACCOUNT, MODELS_ACCOUNT, Site, WORKER_ACCOUNT};
use crate::service::sources;
use crate::unix;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ServingCommand {
    /// Serve one MCP client on standard input and output
    Stdio {
        #[arg(long, value_enum, default_value_t)]
        server: ServerName,
    },
    /// Serve MCP over HTTP, at /mc/mcp and /kb/mcp
    Http {
        /// [default: `listen` under [http] in the settings, or 127.0.0.1:3102]
        #[arg(long, value_name = "ADDR")]
        listen: Option<SocketAddr>,
    },
    /// Run the resident model service
    Models,
    /// Run the resident worker, which fills in missing vectors and summarises sessions
    Worker,
    /// End a private store's processes; its notes stay
    Stop,
    #[command(hide = true)]
    HoldPort,
    #[command(hide = true)]
    Starter,
    #[command(hide = true)]
    Postgres,
    #[command(hide = true)]
    AsOwner,
}

#[derive(Serialize)]
struct Stopped<'a> {
    /// Whether any process was running.
    stopped: bool,
    #[serde(skip)]
    store: &'a Path,
}

impl fmt::Display for Stopped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.stopped { "Stopped" } else { "Nothing was running for" };
        write!(f, "{verb} the private store in {}", self.store.display())
    }
}

impl ServingCommand {
    pub fn stdio() -> Self {
        Self::Stdio { server: ServerName::Memory }
    }

    pub async fn run(self, local: Option<Local>, output: Output) -> Result<()> {
        match (self, local) {
            (Self::Stdio { server }, None) => stdio::serve_team(server, Site::team).await,
            (Self::Stdio { server }, Some(local)) => private_stdio(server, local).await,
            (Self::Http { listen }, local) => until_signalled(http(listen, local)).await,
            (Self::Models, None) => until_signalled(models(&team_as(MODELS_ACCOUNT)?, false)).await,
            (Self::Models, Some(local)) => {
                let _claim = local.claim(Component::Models)?;
                until_signalled(models(&local.site, true)).await
            }
            (Self::Worker, None) => until_signalled(work(&team_as(WORKER_ACCOUNT)?)).await,
            (Self::Worker, Some(local)) => {
                let _claim = local.claim(Component::Worker)?;
                until_signalled(work(&local.site)).await
            }
            (Self::Stop, local) => {
                let local = local.map_or_else(|| Local::at(None), Ok)?;
                Ok(output.present(&Stopped { stopped: local.stop()?, store: local.root() })?)
            }
            (Self::HoldPort, _) => {
                until_signalled(http::port::hold(&team_as(HTTP_ACCOUNT)?.layout)).await
            }
            (Self::AsOwner, _) => {
                sources::serve(&sources::Readers { rules_of_a_source, is_private_file })
            }
            (Self::Starter, local) => starter::run(&local.context("it needs --local")?).await,
            (Self::Postgres, local) => {
                match local.context("it needs --local")?.become_postgres()? {}
            }
        }
    }
}

/// The team's site. Started as root, the process first becomes the account that it is meant to be.
fn team_as(account: &str) -> Result<Site> {
    let site = Site::team()?;
    if unix::is_root() {
        unix::become_user(&unix::user(account)?)?;
    }
    Ok(site)
}

async fn private_stdio(server: ServerName, local: Local) -> Result<()> {
    local.create()?;
    local.wake().await?;
    let add_workspace = Locator::of_this_process().ok().map(|locator| -> AddWorkspace {
        Box::new(move |tool, arguments| {
            locator.fill_in(tool, arguments);
            agent_memory_client::worktree::trigger_copy::outdate_after(tool);
        })
    });
    let (site, tenant) = (local.site.clone(), Local::tenant());
    let store = PrivateStore { site, tenant, ensure_running: ensure_running(local), add_workspace };
    stdio::serve_local(server, store).await
}

fn ensure_running(local: Local) -> EnsureRunning {
    let local = Arc::new(local);
    Arc::new(move || {
        let local = local.clone();
        Box::pin(async move { local.ready().await })
    })
}

async fn http(listen: Option<SocketAddr>, local: Option<Local>) -> Result<()> {
    let site = match &local {
        Some(local) => local.create_proxy_folder().map(|()| local.site.clone())?,
        None => team_as(HTTP_ACCOUNT)?,
    };
    let mut settings = HttpSettings::of(&site.layout.settings()?)?;
    settings.listen = listen.unwrap_or(settings.listen);
    if let Some(local) = &local {
        let is_its_own = settings.tenants().all(|tenant| *tenant == Local::tenant());
        ensure!(is_its_own, "[http] in agent-memory.toml: a private store's only role is `local`");
        local.wake().await?;
    }
    let passwords = match local {
        Some(_) => site.layout.stdio_passwords(),
        None => site.layout.http_passwords(),
    };
    http::serve(site, passwords, local.map(ensure_running), settings).await
}

async fn models(site: &Site, download: bool) -> Result<()> {
    let listener = unix::listen(&site.model_socket).await?;
    let folder = ModelFolder { path: site.model_dir.clone(), download };
    service::serve(listener, site.model_config.clone(), folder).await
}

async fn work(site: &Site) -> Result<()> {
    jobs::run(site).await
}

/// Runs `work` until SIGTERM or SIGINT. The first process of a container has no default action for
/// them.
async fn until_signalled(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}
