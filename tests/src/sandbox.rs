//! A throwaway home folder on this machine, with the built programs on its `PATH`. It takes no
//! privileges. It is no wall either: a test must not reach for a fixed port or a process by name.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, iter};

use agent_memory_models::catalog;
use nix::sys::signal::kill;
use nix::unistd::{Pid, Uid, User};
use regex::Regex;

use crate::built::{model_files, program, target_folder};
use crate::{Ran, Run, processes_of};

const PROGRAMS: [&str; 4] = ["agent-memory", "agent-memory-client", "hold-lock", "team-part"];

/// Who runs the commands. Root hands them to `nobody`, so that a file's mode means something.
static USER: LazyLock<User> = LazyLock::new(|| {
    let user = match Uid::effective() {
        uid if uid.is_root() => User::from_name("nobody"),
        uid => User::from_uid(uid),
    };
    user.unwrap().expect("the tests need a user with a name")
});

/// The folder of a PostgreSQL with pgvector that `USER` can run. `scripts/test` puts one on `PATH`.
pub(crate) static POSTGRES: LazyLock<PathBuf> = LazyLock::new(|| {
    let has_pgvector = |folder: &PathBuf| {
        let shared = as_user(&folder.join("pg_config")).arg("--sharedir").output();
        let shared = shared.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned());
        shared.is_ok_and(|shared| Path::new(&shared).join("extension/vector.control").exists())
    };
    let path = env::var_os("PATH").unwrap_or_default();
    iter::once(target_folder().join("tools/postgres/bin"))
        .chain(env::split_paths(&path))
        .filter(|folder| folder.join("initdb").exists())
        .find(has_pgvector)
        .expect("there is no PostgreSQL with pgvector on PATH; scripts/test installs one")
});

/// What the sandboxes of one run share: copies of the programs and the models, which `USER` may not
/// be able to reach in the checkout. It is in `/tmp` because a socket's path has to be short.
static RUN: LazyLock<Swept> = LazyLock::new(|| {
    crate::end_with_the_script();
    let folder = tempfile::Builder::new().prefix("agent-memory-tests.").tempdir_in("/tmp");
    let run = Swept::start(folder.unwrap().keep());
    fs::set_permissions(&run.folder, Permissions::from_mode(0o755)).unwrap();
    let install = |files: &[PathBuf], folder: &str| {
        Command::new("install").arg("-Dt").arg(run.folder.join(folder)).args(files).run().ok()
    };
    install(&PROGRAMS.map(program), "bin");
    install(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("team-part/ssh")], "bin");
    for model in [catalog::DEFAULT.name, catalog::FIRST_DEFAULT.name] {
        install(&model_files(model), &format!("models/{model}"));
    }
    run
});

pub struct Sandbox(Swept);

/// A folder that is removed, with its processes, when this is dropped or the test is killed.
struct Swept {
    folder: PathBuf,
    sweeper: Child,
}

impl Sandbox {
    pub fn create() -> Self {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let home = RUN.folder.join(SERIAL.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&home).unwrap();
        chown(&home, Some(USER.uid.as_raw()), Some(USER.gid.as_raw())).unwrap();
        let (sandbox, run) = (Self(Swept::start(home)), RUN.folder.display());
        let cache = "~/.cache/agent-memory";
        sandbox.run(&format!("mkdir -p {cache}; ln -s {run}/models {cache}")).ok();
        sandbox
    }

    pub fn home(&self) -> &str {
        self.0.folder.to_str().unwrap()
    }

    /// The name of the account that runs the commands.
    pub fn user(&self) -> &'static str {
        &USER.name
    }

    /// A shell command line, which starts in `/` and inherits no variable.
    pub fn command(&self, line: &str) -> Command {
        let mut command = as_user(Path::new("/bin/bash"));
        command.args(["-o", "pipefail", "-ec", line]).process_group(self.leader().as_raw());
        command.envs(self.variables());
        command
    }

    /// A program from the test's own `PATH`, such as `node`, which ends with the sandbox.
    pub fn beside(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.leader().as_raw()).env("NO_PROXY", "*").env("no_proxy", "*");
        command
    }

    /// The same as `command`, as a program and its arguments for another program to start.
    pub fn words(&self, line: &str) -> Vec<String> {
        let become_user =
            format!("setpriv --reuid {} --regid {} --clear-groups", USER.uid, USER.gid);
        let become_user = become_user.split(' ').filter(|_| Uid::effective().is_root());
        let start = become_user.chain(["env", "-i", "--chdir=/"]).map(String::from);
        let variables = self.variables().map(|(name, value)| format!("{name}={value}"));
        start.chain(variables).chain(["bash", "-c", line].map(String::from)).collect()
    }

    /// The whole environment of a command.
    fn variables(&self) -> [(&'static str, String); 3] {
        let (run, postgres) = (RUN.folder.display(), POSTGRES.display());
        [
            ("HOME", self.home().into()),
            ("PATH", format!("{run}/bin:{postgres}:/usr/local/bin:/usr/bin:/bin")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ]
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).run()
    }

    /// Starts a command that stays until it is ended. Its output goes to `~/log`.
    pub fn spawn(&self, line: &str) {
        self.run(&format!("{line} >> ~/log 2>&1 &")).ok();
    }

    /// Writes a file, with the folders above it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]> + Send) {
        self.command(&format!("mkdir -p $(dirname {path}); cat > {path}")).run_with(content).ok();
    }

    /// Writes these files and commits the folder, which becomes a repository if need be.
    pub fn commit(&self, folder: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(&format!("{folder}/{path}"), text));
        let line = format!(
            "git config --global user.name dev; git config --global user.email dev@host
             cd {folder}; git init -qb main 2> /dev/null; git add --all; git commit -qm change"
        );
        self.run(&line).ok();
    }

    /// The ids of this sandbox's processes whose command lines match.
    pub fn processes(&self, pattern: &str) -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        let all = processes_of(&self.0.folder, self.leader()).into_iter();
        all.filter(|it| pattern.is_match(&it.command)).map(|it| it.id.to_string()).collect()
    }

    /// Sends a signal, such as `STOP`, to each of those. There has to be one.
    #[track_caller]
    pub fn signal(&self, signal: &str, pattern: &str) {
        let ids = self.processes(pattern);
        assert!(!ids.is_empty(), "no process matches {pattern}");
        let signal = format!("SIG{signal}").parse().unwrap();
        for id in ids {
            // It may have just ended by itself.
            let _ = kill(Pid::from_raw(id.parse().unwrap()), Some(signal));
        }
    }

    fn leader(&self) -> Pid {
        Pid::from_raw(self.0.sweeper.id().cast_signed())
    }
}

impl Swept {
    fn start(folder: PathBuf) -> Self {
        let mut sweeper = Command::new(program("sweeper"));
        // In a group of its own, a signal to the whole run does not reach it.
        sweeper.arg(&folder).process_group(0).stdin(Stdio::piped());
        Self {
            sweeper: sweeper.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            folder,
        }
    }
}

impl Drop for Swept {
    fn drop(&mut self) {
        drop(self.sweeper.stdin.take());
        let _ = self.sweeper.wait();
    }
}

fn as_user(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir("/");
    if Uid::effective().is_root() {
        command.uid(USER.uid.as_raw()).gid(USER.gid.as_raw());
    }
    command
}
