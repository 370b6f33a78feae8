//! `--local`: a private store with its own PostgreSQL, model service and worker.
//!
//! No process supervises them. A call that finds a part missing runs the [`starter`], which puts
//! back what is missing and leaves.

pub mod parts;
mod postgres;
mod programs;
pub mod starter;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use agent_memory_api::ServerName;
use agent_memory_client::settings::{self, home};
use agent_memory_models::files;
use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use tokio::process::Child;
use tokio::sync::Mutex;

use self::parts::Part;
use crate::domain::caller::Tenant;
use crate::domain::failure::{Code, Outcome};
use crate::domain::random;
use crate::doors::keys::KeyRing;
use crate::service::site::{self, Layout, Site, password_file};
use crate::store::{Address, migrations};
use crate::unix;

/// How long a call waits for a start before it answers with how far that is.
const PATIENCE: Duration = Duration::from_secs(8);
/// A socket's whole path has 103 bytes at most, on macOS.
const MAX_SOCKET_FOLDER_BYTES: usize = 75;

pub struct Local {
    pub site: Site,
    sockets: PathBuf,
    /// Noted early, because an upgrade may replace the file.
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
        let settings = layout.settings()?;
        let model = settings.model()?;
        let model_dir = match &settings.model_dir {
            Some(folder) => layout.root.join(folder),
            None => files::folder(&model_cache()?, model),
        };
        let sockets = socket_folder(&layout.root);
        let database = Address::socket(&sockets.join("db"), "postgres");
        let site = Site {
            choice: settings.choice(&layout)?,
            summarise_after: settings.summarise_after(),
            keeps_queries: settings.keep_query_text == Some(true),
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

    /// Makes the folders, and the secrets that the store has not had yet.
    pub fn create(&self) -> Result<()> {
        private_folder(&self.state())?;
        private_folder(&self.sockets)?;
        let (layout, tenant) = (&self.site.layout, Self::tenant());
        let last = layout.key_file(ServerName::KnowledgeBase, &tenant);
        if last.exists() {
            return Ok(());
        }
        let lock = File::open(self.state())?;
        lock.lock()?;
        if !layout.key_dir().exists() {
            self.create_secrets()?;
        }
        if !last.exists() {
            // A store from before the knowledge base may be shut, and then stays so.
            let (key, mut ring) = (random::secret(), KeyRing::load(&layout.key_ring())?);
            if ring.opens_stdio(&site::service(ServerName::Memory), &tenant) {
                ring.set_stdio_key(&key, &site::service(ServerName::KnowledgeBase), &tenant);
                write_private(&layout.key_ring(), &ring.to_json())?;
            }
            write_private(&last, key.expose_secret())?;
        }
        Ok(())
    }

    fn create_secrets(&self) -> Result<()> {
        let (layout, tenant) = (&self.site.layout, Self::tenant());
        for path in [layout.owner_password(), layout.superuser_password()] {
            if !path.exists() {
                write_private(&path, random::secret().expose_secret())?;
            }
        }
        // Written out, so that a later release's default does not change this store's model.
        if !layout.settings_file().exists() {
            let model = self.site.choice.builtin.name;
            write_private(&layout.settings_file(), &format!("model = \"{model}\"\n"))?;
        }
        // The key folder appears last and whole: with it, a missing key is a refusal.
        let staged = Layout { root: self.state() };
        let (key, password, mut ring) = (random::secret(), random::secret(), KeyRing::default());
        ring.set_stdio_key(&key, &site::service(ServerName::Memory), &tenant);
        write_private(&staged.key_file(ServerName::Memory, &tenant), key.expose_secret())?;
        write_private(&staged.key_ring(), &ring.to_json())?;
        for folder in [staged.stdio_passwords(), layout.worker_passwords()] {
            write_private(&password_file(&folder, &tenant), password.expose_secret())?;
        }
        Ok(fs::rename(staged.key_dir(), layout.key_dir())?)
    }

    /// Only the store's owner can be its proxy.
    pub fn create_proxy_folder(&self) -> Result<()> {
        self.create().and_then(|()| private_folder(&self.sockets.join("proxy")))
    }

    /// Sets a start going if one is needed, and does not wait for it.
    pub async fn wake(&self) -> Result<()> {
        let mut starter = self.starter.lock().await;
        if !self.is_up()
            && starter.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None)))
        {
            let mut command = tokio::process::Command::from(self.command(Part::Starter));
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
        // Through a pipe, since the cause may be that no file can be written.
        let last_words = async {
            let (mut starter, mut said) = (self.starter.lock().await, String::new());
            let starter = starter.as_mut()?;
            starter.wait().await.ok()?;
            starter.stderr.as_mut()?.read_to_string(&mut said).await.ok()?;
            Some(said.trim().strip_prefix("error: ")?.to_owned())
        };
        let finished = tokio::time::timeout(PATIENCE, last_words).await;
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
        self.database_is_up() && self.answers(Part::Models) && self.answers(Part::Worker)
    }

    /// Whether this very PostgreSQL process was seen ready, with a schema no older than ours.
    fn database_is_up(&self) -> bool {
        let mark = fs::read_to_string(self.state().join(starter::READY)).unwrap_or_default();
        let numbers: Vec<i32> = mark.split(' ').filter_map(|number| number.parse().ok()).collect();
        let [pid, version] = numbers[..] else { return false };
        self.process(Part::Postgres).is_some_and(|running| running.as_raw() == pid)
            && version >= migrations::VERSION
            && self.answers(Part::Postgres)
    }

    /// Locks, logs and the starter's notes.
    fn state(&self) -> PathBuf {
        self.root().join("state")
    }

    fn command(&self, part: Part) -> Command {
        let mut command = Command::new(&self.program);
        let mut flag = std::ffi::OsString::from("--local=");
        flag.push(self.root());
        command.arg(flag).arg(part.to_string()).current_dir("/").stdin(Stdio::null());
        command
    }
}

/// Shared by all of a user's stores.
pub fn model_cache() -> Result<PathBuf> {
    Ok(cache()?.join("models"))
}

fn cache() -> Result<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

fn user_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    Ok(settings::folder(variable, usual)?.join("agent-memory"))
}

/// One name for a folder, however it was reached and whether or not it exists yet.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.into(),
    })
}

/// Inside the store where that can work. Root's PostgreSQL runs as a user who cannot get there.
fn socket_folder(root: &Path) -> PathBuf {
    let inside = root.join("run");
    let is_usable =
        |path: &str| path.len() <= MAX_SOCKET_FOLDER_BYTES && !path.contains([',', '"']);
    if inside.to_str().is_some_and(is_usable) && !unix::is_root() {
        return inside;
    }
    let digest = hex::encode(&Sha256::digest(root.as_os_str().as_encoded_bytes())[..8]);
    format!("/tmp/agent-memory-{}-{digest}", users::get_effective_uid()).into()
}

fn write_private(path: &Path, text: &str) -> Result<()> {
    private_folder(path.parent().expect("a file in a folder"))?;
    unix::replace_file(path, text.as_bytes(), 0o600, None)
}

/// Creates a folder for this user alone, and refuses one that someone else has prepared.
fn private_folder(path: &Path) -> Result<()> {
    let create = || -> io::Result<_> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::symlink_metadata(path)
    };
    let found = create().with_context(|| format!("cannot create {}", path.display()))?;
    ensure!(
        found.is_dir() && found.uid() == users::get_effective_uid() && found.mode() & 0o022 == 0,
        "{} belongs to another user, or others can write to it; run as its owner, or choose \
         another folder with --local=DIR",
        path.display()
    );
    Ok(())
}
