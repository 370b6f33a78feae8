//! A private store in a sandbox: the real program, with a PostgreSQL and a worker of its own.

use std::ops::Deref;
use std::process::Command;
use std::sync::LazyLock;

use crate::{Http, Mcp, PSQL, Port, Provider, Ran, Run, Sandbox, eventually};

/// An empty store in `~/template`, which tests copy since `initdb` takes seconds. Beside it runs
/// the model service that they share, since loading the model takes another.
static TEMPLATE: LazyLock<Private> = LazyLock::new(|| {
    let store = Private::cold();
    store.cli("status --wait").says("healthy");
    // No test cuts the power, and a killed PostgreSQL would leave its files in /dev/shm.
    store.sql(
        "ALTER SYSTEM SET fsync = off; ALTER SYSTEM SET wal_init_zero = off;
         ALTER SYSTEM SET dynamic_shared_memory_type = mmap",
    );
    store.cli("stop").ok();
    store.run(&format!("cp -a {} ~/template; rm -r ~/template/state", Private::FOLDER)).ok();
    store.cli("status --wait").says("healthy");
    store
});

pub struct Private {
    sandbox: Sandbox,
    port: Port,
    door: Option<Http>,
}

impl Private {
    /// For a shell to expand.
    pub const FOLDER: &str = "$HOME/.local/share/agent-memory";

    /// Nothing exists yet, so the first call is a real first start.
    pub fn cold() -> Self {
        Self { sandbox: Sandbox::create(), port: Port::reserve(), door: None }
    }

    /// An empty store that is running. It uses the shared model service until it is stopped.
    pub fn start() -> Self {
        let store = Self::cold();
        store.add_store(Self::FOLDER);
        store.cli("starter").ok();
        store
    }

    /// For a test with so much text that its vectors would keep the model busy for minutes.
    pub fn without_a_model() -> Self {
        let store = Self::cold();
        store.add_store_without_a_model(Self::FOLDER);
        store.cli("starter").ok();
        store
    }

    /// For a test that stops or kills the model service.
    pub fn with_its_own_model_service() -> Self {
        let store = Self::cold();
        store.create_store(Self::FOLDER);
        store.cli("status --wait").says("healthy");
        store
    }

    /// With these lines under `[http]`. Its `mcp` goes through that door.
    pub fn behind_http(settings: &str) -> Self {
        let mut store = Self::start();
        store.open_door("agent-memory --local http", settings);
        let key = store.cli(&format!("key new --user {}", store.user())).ok();
        store.door = Some(store.http("/mc/mcp").as_holder_of(&key));
        store
    }

    /// Makes a second store beside this one, which also uses the shared model service.
    pub fn add_store(&self, folder: &str) {
        self.create_store(folder);
        self.lend_model_service(folder);
    }

    /// Its model's folder is a file, so the model neither loads nor downloads.
    pub fn add_store_without_a_model(&self, folder: &str) {
        self.create_store(folder);
        self.run(&format!(
            "cd {folder}; touch none; echo 'model_dir = \"none\"' > agent-memory.toml"
        ))
        .ok();
    }

    /// Makes an empty store for `--local=FOLDER`, faster than a first start would.
    fn create_store(&self, folder: &str) {
        let template = TEMPLATE.home();
        self.run(&format!("mkdir -p $(dirname {folder}); cp -a {template}/template {folder}")).ok();
    }

    /// Lets the store in `folder` take the shared model service for its own. A store asks two
    /// things of a part: that its lock is held, and that its socket is there.
    pub fn lend_model_service(&self, folder: &str) {
        let shared = Self::FOLDER.replace("$HOME", TEMPLATE.home());
        let line = format!(
            "umask 77; mkdir -p {folder}/{{run,state}}; ln -sf {shared}/run/models.sock {folder}/run
             hold-lock {folder}/state/models.lock 2>> ~/log &"
        );
        self.run(&line).ok();
    }

    /// `{door}` in the settings stands for its address.
    pub(crate) fn open_door(&self, command: &str, settings: &str) {
        let table = format!("\n[http]\nlisten = '{}'\n{settings}\n", self.port);
        let table = table.replace("{door}", &self.port.to_string());
        self.command(&format!("cat >> {}/agent-memory.toml", Self::FOLDER)).run_with(table).ok();
        self.spawn(command);
        eventually("the door is open", || self.port.is_open());
    }

    /// Where its HTTP door listens, once that is open.
    pub fn port(&self) -> &Port {
        &self.port
    }

    /// A request to the HTTP door, with no key.
    pub fn http(&self, path: &str) -> Http {
        Http::to(self.port.address(), None, path)
    }

    /// A request to the memory server, with the owner's key.
    pub fn door(&self) -> Http {
        self.door.clone().expect("it is behind HTTP")
    }

    /// Stops the store, and gives it these settings and a provider's key.
    pub fn configure(&self, settings: &str) {
        self.cli("stop").ok();
        self.write(&format!("{}/agent-memory.toml", Self::FOLDER), settings);
        self.write(&format!("{}/provider-secrets/key", Self::FOLDER), Provider::KEY);
    }

    pub fn cli(&self, arguments: &str) -> Ran {
        self.run(&format!("agent-memory --local {arguments}"))
    }

    pub fn server(&self) -> Command {
        self.command("exec agent-memory --local stdio")
    }

    pub fn mcp(&self) -> Mcp {
        self.door.clone().map_or_else(|| Mcp::open(self.server()), Mcp::over_http)
    }

    pub fn knowledge_base(&self) -> Mcp {
        Mcp::open(self.command("exec agent-memory --local stdio --server knowledge-base"))
    }

    /// Runs SQL as the superuser.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let psql = format!("PGOPTIONS=--search_path=memory,public {PSQL}");
        self.as_superuser(&psql).run_with(sql).ok()
    }

    /// A client program of PostgreSQL, logged in as the superuser.
    pub fn as_superuser(&self, line: &str) -> Command {
        self.as_role("postgres", "operator-secrets/postgres.password", line)
    }

    pub(crate) fn as_role(&self, role: &str, password_file: &str, line: &str) -> Command {
        let folder = Self::FOLDER;
        self.command(&format!(
            "PGUSER={role} PGPASSWORD=$(< {folder}/{password_file}) PGHOST={folder}/run/db \
             PGDATABASE=postgres {line}"
        ))
    }
}

impl Deref for Private {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}
