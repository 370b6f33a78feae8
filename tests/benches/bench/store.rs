//! A private store on this machine, in `target/tmp/bench`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent_memory_tests::{Mcp, Ran, Run, program, target_folder};
use serde_json::Value;

/// Its folder, and the program that serves it.
pub struct Store(pub PathBuf, PathBuf);

impl Store {
    pub fn folder(name: &str) -> PathBuf {
        target_folder().join("tmp/bench").join(name)
    }

    pub fn this_build() -> PathBuf {
        program("agent-memory")
    }

    pub fn empty(name: &str, model: &str) -> Self {
        Self::empty_for(&Self::this_build(), name, model)
    }

    pub fn empty_for(program: &Path, name: &str, model: &str) -> Self {
        let folder = Self::folder(name);
        let store = Self(folder.clone(), program.into());
        store.cli(&["stop"]).ok();
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("agent-memory.toml"), format!("model = {model:?}")).unwrap();
        store.cli(&["status", "--wait"]).says("healthy");
        store
    }

    /// With the notes of an earlier run.
    pub fn kept(name: &str) -> Self {
        let store = Self(Self::folder(name), Self::this_build());
        store.cli(&["status", "--wait"]).says("healthy");
        store
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.1);
        command.env("XDG_STATE_HOME", self.0.join("hooks"));
        command.arg(format!("--local={}", self.0.display()));
        // A server takes its project from the git work tree that it runs in, and this is in none.
        command.current_dir("/");
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Ran {
        self.command().args(arguments).run()
    }

    /// What a hook prints for this input.
    pub fn hook(&self, event: &str, input: &Value) -> String {
        self.command().args(["hook", event]).run_with(input.to_string()).ok()
    }

    pub fn mcp(&self) -> Mcp {
        Mcp::open(self.command())
    }

    pub fn knowledge_base(&self) -> Mcp {
        let mut command = self.command();
        command.args(["stdio", "--server", "knowledge-base"]);
        Mcp::open(command)
    }

    pub fn load(&self, notes: impl Iterator<Item = Value>) {
        self.command().arg("import").arg(self.file_of(notes)).run().ok();
        self.cli(&["status", "--wait"]).ok();
    }

    /// For `import`.
    pub fn file_of(&self, notes: impl Iterator<Item = Value>) -> PathBuf {
        let file = self.0.join("notes.jsonl");
        fs::write(&file, notes.map(|note| note.to_string() + "\n").collect::<String>()).unwrap();
        file
    }

    /// The folder of its sockets, as PostgreSQL records it.
    pub fn sockets(&self) -> PathBuf {
        let record = fs::read_to_string(self.0.join("postgres/postmaster.pid")).unwrap();
        PathBuf::from(record.lines().nth(4).unwrap()).parent().unwrap().into()
    }

    /// As the superuser.
    pub fn sql(&self, sql: &str) -> String {
        let password =
            fs::read_to_string(self.0.join("operator-secrets/postgres.password")).unwrap();
        let mut psql = Command::new("psql");
        psql.env("PGPASSWORD", password)
            .env("PGOPTIONS", "--search_path=memory,public")
            .env("PGHOST", self.sockets().join("db"));
        psql.args(["-XqAt", "-vON_ERROR_STOP=1", "-Upostgres"]).run_with(sql).ok()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.cli(&["stop"]);
    }
}
