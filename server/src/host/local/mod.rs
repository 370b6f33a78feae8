//! `--local`: a private store with its own PostgreSQL, model service and worker.
//!
//! No process supervises them. A call that finds a component missing runs the [`starter`], which puts
//! back what is missing and leaves.

mod account;
mod cache;
pub mod components;
pub mod folders;
mod postgres;
mod programs;
mod secrets;
pub mod starter;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use agent_memory_client::user_files::home;
use agent_memory_models::files;
use anyhow::Result;
use tokio::io::AsyncReadExt;
use tokio::process::Child;
use tokio::sync::Mutex;

use self::components::Component;
use self::folders::{model_cache, private_folder, resolve, socket_folder, user_folder};
use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Outcome};
use crate::domain::review::Reviewers;
use crate::service::site::{Layout, Site};
use crate::store::{Address, migrations};

/// How long a call waits for a start before it answers with how far that is.
const START_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Local {
    pub site: Site,
    sockets: PathBuf,
    /// This program's path. It is noted early, because an upgrade may replace the file.
    program: PathBuf,
    starter: Mutex<Option<Child>>,
}

impl Local {
    /// Names the store in `folder`, or the user's default one. It creates nothing.
    pub fn at(folder: Option<&Path>) -> Result<Self> {
        let root = match folder {
            // A shell leaves the tilde of `--local=~/notes` alone.
            Some(folder) => folder
                .strip_prefix("~")
                .map_or(Ok(folder.into()), |rest| home().map(|home| home.join(rest)))?,
            None => user_folder("XDG_DATA_HOME", ".local/share")?,
        };
        let layout = Layout { root: resolve(&std::path::absolute(root)?) };
        let mut settings = layout.settings()?;
        settings.choose_model(&layout, None);
        let model = settings.model()?;
        let model_dir = match &settings.model_dir {
            Some(folder) => layout.root.join(folder),
            None => files::folder(&model_cache()?, model),
        };
        let sockets = socket_folder(&layout.root);
        let database = Address::socket(&sockets.join("db"), "postgres");
        let owner = users::get_current_username().map(|name| name.to_string_lossy().into_owned());
        let site = Site {
            model_config: settings.model_config(&layout)?,
            summarise_after: settings.summarise_after(),
            keeps_queries: settings.keep_query_text == Some(true),
            // A private store's owner is its operator.
            reviewers: Reviewers(
                settings.documentation_reviewers.iter().flatten().cloned().chain(owner).collect(),
            ),
            layout,
            database,
            model_dir,
            model_socket: sockets.join("models.sock"),
            proxy_socket: sockets.join("proxy/http.sock"),
        };
        Ok(Self { site, sockets, program: env::current_exe()?, starter: Mutex::default() })
    }

    pub fn tenant() -> Tenant {
        "local".parse().expect("a valid name")
    }

    pub fn root(&self) -> &Path {
        &self.site.layout.root
    }

    /// Makes the folder of the proxy's socket. Only the store's owner can be its proxy.
    pub fn create_proxy_folder(&self) -> Result<()> {
        self.create().and_then(|()| private_folder(&self.sockets.join("proxy")))
    }

    /// Sets a start going if one is needed, and does not wait for it.
    pub async fn wake(&self) -> Result<()> {
        let mut starter = self.starter.lock().await;
        if !self.is_up()
            && starter.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None)))
        {
            let mut command = tokio::process::Command::from(self.command(Component::Starter));
            *starter = Some(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?);
        }
        Ok(())
    }

    /// Succeeds once the database takes calls. A call does without the model if it has to.
    pub async fn ready(&self) -> Outcome<()> {
        if self.is_up() {
            return Ok(());
        }
        let unavailable = |cause: String| {
            Code::DatabaseUnavailable.because(format!("the private store did not start: {cause}"))
        };
        self.wake().await.map_err(|error| unavailable(format!("{error:#}")))?;
        // The starter's error comes through a pipe, since it may be that no file can be written.
        let starter_error = async {
            let (mut starter, mut said) = (self.starter.lock().await, String::new());
            let starter = starter.as_mut()?;
            starter.wait().await.ok()?;
            starter.stderr.as_mut()?.read_to_string(&mut said).await.ok()?;
            Some(said.trim().strip_prefix("error: ")?.to_owned())
        };
        let finished = tokio::time::timeout(START_TIMEOUT, starter_error).await;
        if self.database_is_up() {
            return Ok(());
        }
        Err(match finished {
            Ok(cause) => unavailable(cause.unwrap_or("it was stopped; call again".into())),
            Err(_) => {
                let step = fs::read_to_string(self.state().join(starter::PROGRESS));
                let step = step.unwrap_or("starting".into());
                Code::Starting
                    .because(format!("the private store is {step}; call again in a few seconds"))
            }
        })
    }

    fn is_up(&self) -> bool {
        self.database_is_up() && self.answers(Component::Models) && self.answers(Component::Worker)
    }

    /// Whether this very PostgreSQL process was seen ready, with a schema no older than ours.
    fn database_is_up(&self) -> bool {
        let mark = fs::read_to_string(self.state().join(starter::READY)).unwrap_or_default();
        let numbers: Vec<i32> = mark.split(' ').filter_map(|number| number.parse().ok()).collect();
        let [pid, version] = numbers[..] else { return false };
        self.pid(Component::Postgres).is_some_and(|running| running.as_raw() == pid)
            && version >= migrations::VERSION
            && self.answers(Component::Postgres)
    }

    /// The folder of locks, logs and the starter's progress.
    fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    fn command(&self, component: Component) -> Command {
        let mut command = Command::new(&self.program);
        let mut flag = std::ffi::OsString::from("--local=");
        flag.push(self.root());
        command.arg(flag).arg(component.to_string()).current_dir("/").stdin(Stdio::null());
        command
    }
}
