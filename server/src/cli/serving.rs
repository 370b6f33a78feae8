//! The commands that stay and serve, and `stop`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use agent_memory_client::ServerName;
use agent_memory_client::terminal::Output;
use agent_memory_models::builtin::Source;
use agent_memory_models::service;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

use crate::doors::stdio;
use crate::local::parts::Part;
use crate::local::{Local, starter};
use crate::site::{MODELS_ACCOUNT, Site, WORKER_ACCOUNT};
use crate::{owner, unix, worker};

#[derive(Subcommand)]
pub enum ServingCommand {
    /// Serve one MCP client on standard input and output
    Stdio {
        #[arg(long, value_enum, default_value_t)]
        server: ServerName,
    },
    /// Run the resident model service
    Models,
    /// Run the resident worker, which fills in missing vectors and summarises sessions
    Worker,
    /// End a private store's processes; its notes stay
    Stop,
    #[command(hide = true)]
    Starter,
    #[command(hide = true)]
    Postgres,
    #[command(hide = true)]
    AsOwner,
}

impl ServingCommand {
    pub fn stdio() -> Self {
        Self::Stdio { server: ServerName::Memory }
    }

    pub async fn run(self, local: Option<Local>, output: Output) -> Result<()> {
        match (self, local) {
            (Self::Stdio { server }, None) => stdio::serve_team(server).await,
            (Self::Stdio { server }, Some(local)) => stdio::serve_local(server, local).await,
            (Self::Models, None) => until_signalled(models(&team_as(MODELS_ACCOUNT)?, false)).await,
            (Self::Models, Some(local)) => {
                let _claim = local.claim(Part::Models)?;
                until_signalled(models(&local.site, true)).await
            }
            (Self::Worker, None) => until_signalled(work(&team_as(WORKER_ACCOUNT)?)).await,
            (Self::Worker, Some(local)) => {
                let _claim = local.claim(Part::Worker)?;
                until_signalled(work(&local.site)).await
            }
            (Self::Stop, local) => {
                let local = local.map_or_else(|| Local::at(None), Ok)?;
                let stopped = local.stop()?;
                let verb = if stopped { "Stopped" } else { "Nothing was running for" };
                let text = || format!("{verb} the private store in {}", local.root().display());
                Ok(output.show(&json!({ "stopped": stopped }), text)?)
            }
            (Self::AsOwner, _) => owner::serve(),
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

async fn models(site: &Site, download: bool) -> Result<()> {
    let socket = &site.model_socket;
    ensure!(
        UnixStream::connect(socket).await.is_err(),
        "a model service is already at {}",
        socket.display()
    );
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)
        .with_context(|| format!("cannot listen at {}", socket.display()))?;
    // Its folder decides who gets here.
    fs::set_permissions(socket, Permissions::from_mode(0o666))?;
    let source = Source { folder: site.model_dir.clone(), download };
    service::serve(listener, site.choice.clone(), source).await
}

async fn work(site: &Site) -> Result<()> {
    worker::run(site).await
}

/// The first process of a container gets no default action for a signal.
async fn until_signalled(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}
