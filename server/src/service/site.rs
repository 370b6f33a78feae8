//! Where an installation keeps its settings and secrets. A team server and a private store have
//! the same layout, under different roots.

use std::net::SocketAddr;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use agent_memory_api::ServerName;
use agent_memory_models::catalog::{self, Model};
use agent_memory_models::config::{self, ModelConfig};
use agent_memory_models::protocol::Role;
use anyhow::{Context, Result};
use mcp_platform::names::ServiceName;
use mcp_platform::services;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::domain::caller::{Permission, Tenant};
use crate::domain::review::Reviewers;
use crate::service::call::Backend;
use crate::store::{Address, Login, Store};

pub const TEAM_ROOT: &str = "/etc/mcp";
pub const TEAM_MODELS: &str = "/var/lib/agent-memory/models";
/// Not under `/run`, so that a container's mount of it has the right owner after a reboot.
pub const TEAM_MODEL_SOCKET: &str = "/var/lib/agent-memory/sockets/models/models.sock";
pub const TEAM_CHAT_SOCKET: &str = "/var/lib/agent-memory/sockets/chat/chat.sock";
pub const TEAM_PROXY_SOCKET: &str = "/var/lib/agent-memory/proxy/http.sock";

/// The accounts of a team server. Each holds only what its part needs.
pub const STDIO_ACCOUNT: &str = "mcp";
pub const READER_ACCOUNT: &str = "mcp-reader";
pub const METRICS_ACCOUNT: &str = "mcp-metrics";
pub const MODELS_ACCOUNT: &str = "mcp-models";
pub const WORKER_ACCOUNT: &str = "mcp-worker";
pub const HTTP_ACCOUNT: &str = "mcp-http";

pub fn service(server: ServerName) -> ServiceName {
    server.as_str().parse().expect("a valid name")
}

/// `agent-memory.toml`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A PostgreSQL connection string without user or password. A private store ignores it.
    pub database: Option<String>,
    pub model: Option<String>,
    /// A folder that holds the model's files, for a host that cannot download them.
    pub model_dir: Option<PathBuf>,
    /// What the container images are built on.
    pub base_image: Option<String>,
    /// The GGUF file, among the models, that the stack serves for chat.
    pub chat_model: Option<String>,
    /// An image that has `llama-server`.
    pub chat_image: Option<String>,
    /// Where `setup` keeps the metrics served, if anywhere.
    pub metrics_listen: Option<SocketAddr>,
    pub keep_audit_days: Option<NonZero<u16>>,
    pub keep_recall_days: Option<NonZero<u16>>,
    pub keep_backups: Option<NonZero<u16>>,
    /// The `age` recipients that backups are encrypted to.
    pub backup_recipients: Option<Vec<String>>,
    pub summaries: Option<bool>,
    pub session_idle_minutes: Option<NonZero<u16>>,
    pub keep_query_text: Option<bool>,
    pub apply_nightly: Option<bool>,
    pub documentation_reviewers: Option<Vec<String>>,
    /// Read apart, since a fault in one of them must not keep a server from starting.
    #[serde(skip_serializing)]
    pub embedding: Option<toml::Value>,
    #[serde(skip_serializing)]
    pub chat: Option<toml::Value>,
    #[serde(skip_serializing)]
    pub http: Option<toml::Value>,
}

impl Settings {
    pub fn model(&self) -> Result<&'static Model> {
        Ok(self.model.as_deref().map_or(Ok(catalog::FIRST_DEFAULT), catalog::find)?)
    }

    /// Gives a store that does not exist yet its model, unless the settings name one. `offered` is a
    /// folder with a model's files.
    pub fn choose_model(&mut self, layout: &Layout, offered: Option<&Path>) {
        if self.model.is_none() && !layout.key_dir().exists() {
            let folder = offered.map(PathBuf::from);
            let folder = folder.or_else(|| Some(layout.root.join(self.model_dir.as_ref()?)));
            self.model = Some(catalog::for_new_store(folder.as_deref()).name.into());
        }
    }

    pub fn model_config(&self, layout: &Layout) -> Result<ModelConfig> {
        let keys = layout.provider_keys();
        let served = self.chat_model.as_deref().map(|model| {
            toml::Value::from(toml::toml! {
                provider = "openai"
                model = model
                socket = TEAM_CHAT_SOCKET
                timeout_seconds = 900
            })
        });
        Ok(ModelConfig {
            builtin: self.model()?,
            embedding: config::read(Role::Embedding, self.embedding.as_ref(), &keys),
            chat: config::read(Role::Chat, self.chat.as_ref().or(served.as_ref()), &keys),
        })
    }

    /// How long a session is idle before it is summarised. None when summaries are off.
    pub fn summarise_after(&self) -> Option<Duration> {
        let minutes = self.session_idle_minutes.map_or(30, NonZero::get);
        (self.summaries != Some(false)).then(|| Duration::from_mins(minutes.into()))
    }
}

/// The files under an installation's root.
#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    pub fn team() -> Self {
        Self { root: TEAM_ROOT.into() }
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("agent-memory.toml")
    }

    pub fn key_dir(&self) -> PathBuf {
        self.root.join("secrets")
    }

    pub fn key_ring(&self) -> PathBuf {
        self.key_dir().join("keys.json")
    }

    pub fn key_file(&self, server: ServerName, tenant: &Tenant) -> PathBuf {
        services::key_file(&self.key_dir(), &service(server), tenant)
    }

    /// The tenants' passwords, as stdio processes read them.
    pub fn stdio_passwords(&self) -> PathBuf {
        self.key_dir().join("db")
    }

    /// The passwords of the tenants' read-only logins, for the stdio processes of read-only members.
    pub fn read_only_passwords(&self) -> PathBuf {
        self.key_dir().join("db-read-only")
    }

    /// The worker's own copies of the tenants' passwords.
    pub fn worker_passwords(&self) -> PathBuf {
        self.root.join("worker-secrets")
    }

    /// And the HTTP door's.
    pub fn http_passwords(&self) -> PathBuf {
        self.root.join("http-secrets")
    }

    pub fn metrics_secrets(&self) -> PathBuf {
        self.root.join("metrics-secrets")
    }

    pub fn metrics_password(&self) -> PathBuf {
        self.metrics_secrets().join("metrics.password")
    }

    pub fn provider_keys(&self) -> PathBuf {
        self.root.join("provider-secrets")
    }

    pub fn operator_passwords(&self) -> PathBuf {
        self.root.join("operator-secrets")
    }

    pub fn owner_password(&self) -> PathBuf {
        self.operator_passwords().join("owner.password")
    }

    /// This installation's own `age` keys, with which it verifies its encrypted backups.
    pub fn backup_identity(&self) -> PathBuf {
        self.operator_passwords().join("backup.identity")
    }

    /// For a PostgreSQL that agent-memory runs itself.
    pub fn superuser_password(&self) -> PathBuf {
        self.operator_passwords().join("postgres.password")
    }

    /// The settings, or the defaults when there is no file.
    pub fn settings(&self) -> Result<Settings> {
        let file = self.settings_file();
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let settings: Settings =
            toml::from_str(&text).with_context(|| format!("cannot use {}", file.display()))?;
        Ok(Settings { model: settings.model.or_else(|| self.default_model()), ..settings })
    }

    /// It names the model that a private store was made with.
    pub fn default_model_file(&self) -> PathBuf {
        self.root.join("default-model")
    }

    /// The model for settings that have lost theirs. A store from the first releases has none.
    fn default_model(&self) -> Option<String> {
        if self.root != Path::new(TEAM_ROOT) {
            return fs::read_to_string(self.default_model_file()).ok();
        }
        let folder = agent_memory_models::files::folder(Path::new(TEAM_MODELS), catalog::DEFAULT);
        folder.exists().then(|| catalog::DEFAULT.name.into())
    }
}

/// A file's text, without the byte order mark and line ending that an editor may have added.
pub fn read_secret(path: &Path) -> Result<SecretString> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

pub fn password_file(folder: &Path, tenant: &Tenant) -> PathBuf {
    folder.join(format!("{tenant}.password"))
}

/// An installation, with its settings resolved.
#[derive(Clone)]
pub struct Site {
    pub layout: Layout,
    pub database: Address,
    pub model_config: ModelConfig,
    pub summarise_after: Option<Duration>,
    pub keeps_queries: bool,
    pub reviewers: Reviewers,
    pub model_dir: PathBuf,
    pub model_socket: PathBuf,
    pub proxy_socket: PathBuf,
}

impl Site {
    pub fn team() -> Result<Self> {
        Self::team_with(&Layout::team().settings()?)
    }

    pub fn team_with(settings: &Settings) -> Result<Self> {
        let layout = Layout::team();
        let database = settings.database.as_deref().with_context(|| {
            format!(
                "{} names no database; run `agent-memory setup` to make this a team server, or \
                 use --local for a private store",
                layout.settings_file().display()
            )
        })?;
        let model = settings.model()?;
        let downloaded = || agent_memory_models::files::folder(Path::new(TEAM_MODELS), model);
        Ok(Self {
            model_config: settings.model_config(&layout)?,
            summarise_after: settings.summarise_after(),
            keeps_queries: settings.keep_query_text == Some(true),
            reviewers: Reviewers(
                settings.documentation_reviewers.clone().unwrap_or_default().into(),
            ),
            layout,
            database: database.parse()?,
            model_dir: settings.model_dir.clone().unwrap_or_else(downloaded),
            model_socket: TEAM_MODEL_SOCKET.into(),
            proxy_socket: TEAM_PROXY_SOCKET.into(),
        })
    }

    pub fn tenant_login(
        &self,
        passwords: &Path,
        tenant: &Tenant,
        permission: Permission,
    ) -> Result<Login> {
        let password = read_secret(&password_file(passwords, tenant))?;
        let (role, password) = self.database.credentials(tenant, &password, permission);
        Ok(self.database.login(&role, &password))
    }

    pub fn owner_login(&self) -> Result<Login> {
        let password = read_secret(&self.layout.owner_password())?;
        Ok(self.database.login(&self.database.owner_role(), &password))
    }

    pub fn metrics_login(&self) -> Result<Login> {
        let password = read_secret(&self.layout.metrics_password())?;
        Ok(self.database.login(&self.database.metrics_role(), &password))
    }

    pub fn superuser_login(&self) -> Result<Login> {
        Ok(self.database.login("postgres", &read_secret(&self.layout.superuser_password())?))
    }

    /// What one tenant's calls work on, with its password from this folder.
    pub fn backend(
        &self,
        passwords: &Path,
        tenant: &Tenant,
        permission: Permission,
    ) -> Result<Backend> {
        let login = self.tenant_login(passwords, tenant, permission)?;
        Ok(self.backend_on(Store::new(tenant.clone(), login)?))
    }

    /// What a member's stdio process works on. That of a read-only member cannot read the password
    /// that allows writing, and so has a file of its own.
    pub fn stdio_backend(&self, tenant: &Tenant, permission: Permission) -> Result<Backend> {
        if permission == Permission::ReadWrite {
            return self.backend(&self.layout.stdio_passwords(), tenant, permission);
        }
        let password = read_secret(&password_file(&self.layout.read_only_passwords(), tenant))?;
        let login = self.database.login(&self.database.read_only_role(tenant), &password);
        Ok(self.backend_on(Store::new(tenant.clone(), login)?))
    }

    pub fn backend_on(&self, store: Store) -> Backend {
        Backend {
            store,
            models: self.models(),
            model_config: self.model_config.clone().into(),
            summarise_after: self.summarise_after,
            keeps_queries: self.keeps_queries,
            reviewers: self.reviewers.clone(),
        }
    }

    pub fn models(&self) -> agent_memory_models::client::Client {
        agent_memory_models::client::Client::new(self.model_socket.clone())
    }
}
