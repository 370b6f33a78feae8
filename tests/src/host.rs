//! A throwaway Debian host with real systemd, journald, sshd, sudo, PostgreSQL and Docker.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use agent_memory_models::catalog;
use nix::sched::{CloneFlags, setns};
use tempfile::TempDir;

use crate::built::{model_files, program, target_folder};
use crate::{Http, Ran, Run, eventually};

const PATH: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/share/bin";

static IMAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let system = std::env::var("HOST_SYSTEM").unwrap_or("debian".into());
    let image = target_folder().join(format!("tmp/{system}-image"));
    Command::new(script("build-image")).arg(&image).arg(system).run().ok();
    image
});

/// It sees the binaries in `/share/bin` and the model in `/share/models`, and nothing else of ours.
pub struct Host {
    supervisor: Child,
    init: String,
    folder: TempDir,
}

impl Host {
    /// With no network but its own loopback.
    pub fn boot() -> Self {
        crate::end_with_the_script();
        let image = IMAGE.join("root");
        let folder = tempfile::tempdir_in(target_folder().join("tmp")).unwrap();
        fs::create_dir(folder.path().join("share")).unwrap();
        let mut boot = Command::new(script("boot"));
        // In a group of its own it outlasts a signal to the whole run, and then cleans up.
        boot.args([&image, folder.path()])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut supervisor = boot.spawn().unwrap();
        let parent = BufReader::new(supervisor.stdout.as_mut().unwrap()).lines().next();
        let parent = parent.expect("booting a host takes root").unwrap();

        let mut init = String::new();
        eventually("systemd is the host's first process", || {
            init = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"))
                .unwrap()
                .trim()
                .into();
            fs::read_to_string(format!("/proc/{init}/comm")).is_ok_and(|name| name == "systemd\n")
        });
        let host = Self { supervisor, init, folder };
        for name in ["agent-memory", "agent-memory-client", "mcp-dispatcher", "mcp-wrapper"] {
            host.share(&program(name), &format!("bin/{name}"));
        }
        host.share_model(catalog::DEFAULT.name);
        eventually("the host is up", || {
            host.run("systemctl is-active multi-user.target").code == Some(0)
        });
        host
    }

    /// Shows `/share/base.tar`, a stand-in for the containers' base image.
    pub fn share_base_image(&self) {
        self.share(&IMAGE.join("base.tar"), "base.tar");
    }

    pub fn share_model(&self, name: &str) {
        for file in model_files(name) {
            self.share(&file, &format!("models/{name}/{}", file.file_name().unwrap().display()));
        }
    }

    /// Shows a file of this machine as `/share/NAME`. The host must not write into it.
    pub fn share(&self, file: &Path, name: &str) {
        let link = self.folder.path().join("share").join(name);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        fs::set_permissions(link.parent().unwrap(), fs::Permissions::from_mode(0o755)).unwrap();
        let linked = fs::hard_link(file, &link).or_else(|_| fs::copy(file, &link).map(drop));
        linked.unwrap_or_else(|error| panic!("{}: {error}; run scripts/test", file.display()));
    }

    /// The same for a folder.
    pub fn share_folder(&self, folder: &Path, name: &str) {
        assert!(folder.exists(), "{} is missing; run scripts/test", folder.display());
        Command::new("cp")
            .arg("-al")
            .arg(folder)
            .arg(self.folder.path().join("share").join(name))
            .run()
            .ok();
    }

    /// A free port on the host's own loopback.
    pub fn listen(&self) -> TcpListener {
        in_network(&self.network(), || TcpListener::bind("127.0.0.1:0").unwrap())
    }

    /// A request to the HTTP door.
    pub fn http(&self, path: &str) -> Http {
        Http::to((Ipv4Addr::LOCALHOST, 3102).into(), Some(self.network()), path)
    }

    /// A program of this machine, on the host's network.
    pub fn beside(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--net", "--target", &self.init, program]).current_dir(self.folder.path());
        command.env("NO_PROXY", "*").env("no_proxy", "*");
        command
    }

    fn network(&self) -> PathBuf {
        format!("/proc/{}/ns/net", self.init).into()
    }

    /// Writes a file as `user`, with the folders above it.
    pub fn write(&self, user: &str, path: &str, text: &str) {
        self.command(user, &format!("mkdir -p $(dirname {path}); cat > {path}"))
            .run_with(text)
            .ok();
    }

    /// Writes these files as `user`, and commits the folder, which becomes a repository if need be.
    pub fn commit(&self, user: &str, folder: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(user, &format!("{folder}/{path}"), text));
        let line = format!(
            "git config --global user.name {user}; git config --global user.email {user}@host
             cd {folder}; git init -qb main 2> /dev/null; git add --all; git commit -qm change"
        );
        self.run_as(user, &line).ok();
    }

    /// A shell command line, as `user` after a fresh login.
    pub fn command(&self, user: &str, line: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--all", "--target", &self.init, "/usr/sbin/runuser", "--user", user, "--"]);
        let home = if user == "root" { "HOME=/root".into() } else { format!("HOME=/home/{user}") };
        command.args(["/usr/bin/env", "-i", PATH, &home, "bash", "-o", "pipefail", "-ec", line]);
        command
    }

    /// As root.
    pub fn run(&self, line: &str) -> Ran {
        self.command("root", line).run()
    }

    pub fn run_as(&self, user: &str, line: &str) -> Ran {
        self.command(user, line).run()
    }

    /// An ordinary account, whose cache has the model.
    pub fn add_user(&self, name: &str) {
        self.run(&format!("useradd --create-home --shell /bin/bash --password '*' {name}")).ok();
        self.cache_model(name);
    }

    pub fn cache_model(&self, user: &str) {
        self.run_as(
            user,
            "mkdir -p ~/.cache/agent-memory; ln -s /share/models ~/.cache/agent-memory",
        )
        .ok();
    }

    /// The ids of the host's processes whose command lines match.
    pub fn processes(&self, pattern: &str) -> Vec<String> {
        let listed = self
            .command("root", "read -r pattern; pgrep --full \"$pattern\"")
            .run_with(format!("{pattern}\n"));
        listed.stdout.lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn signal(&self, signal: &str, pattern: &str) {
        self.run(&format!("kill -{signal} {}", self.processes(pattern).join(" "))).ok();
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        let _ = self.supervisor.wait();
    }
}

/// A socket stays in the network that it was made in.
pub(crate) fn in_network<T: Send>(network: &Path, open: impl FnOnce() -> T + Send) -> T {
    let enter_and_open = || {
        setns(fs::File::open(network).unwrap(), CloneFlags::CLONE_NEWNET).unwrap();
        open()
    };
    std::thread::scope(|scope| scope.spawn(enter_and_open).join().unwrap())
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("host").join(name)
}
