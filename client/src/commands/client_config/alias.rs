//! The ssh alias. It has a key and a `ControlPath` of its own, because a master connection keeps
//! the rights of the key that opened it.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::transport::connection;

/// The comment on a key that was made here, and on a line that was put into `known_hosts`.
pub const MARK: &str = "agent-memory";
/// Only a block with the alias's own key has this line.
const NO_AGENT: &str = "IdentityAgent none";
/// ssh refuses to run our command if a later block of the user's has one for every host.
const NO_OTHER_COMMAND: &str = "RemoteCommand none";

pub struct Alias {
    pub name: String,
    pub host: String,
    pub user: String,
    pub port: u16,
    pub jump: Option<String>,
    /// A key that the user chose, in the place of the alias's own.
    pub identity: Option<String>,
}

impl Alias {
    /// Reads `destination` as ssh does, through the user's own configuration.
    pub fn resolve(name: &str, destination: &str, ssh_config: &Path) -> Result<Self> {
        connection::check_destination(destination)?;
        let mut ssh = Command::new("ssh");
        if ssh_config.exists() {
            ssh.arg("-F").arg(ssh_config);
        }
        let output = ssh
            .args(["-T", "-G", destination])
            .stdin(Stdio::null())
            .output()
            .context("cannot run ssh")?;
        let settings = String::from_utf8_lossy(&output.stdout);
        let setting =
            |key| settings.lines().find_map(|line| line.strip_prefix(key)).map(String::from);
        let needed = |key| {
            setting(key).with_context(|| {
                format!("ssh says: {}", String::from_utf8_lossy(&output.stderr).trim())
            })
        };
        let jump = setting("proxyjump ").map(|jump| format!("ProxyJump {jump}"));
        Ok(Self {
            name: name.into(),
            host: needed("hostname ")?,
            user: needed("user ")?,
            port: needed("port ")?.parse()?,
            jump: jump
                .or(setting("proxycommand ").map(|command| format!("ProxyCommand {command}"))),
            identity: None,
        })
    }

    pub fn key_file(&self) -> String {
        self.identity.clone().unwrap_or(format!("~/.ssh/{}_ed25519", self.name))
    }

    pub fn known_host(&self, key: &str) -> String {
        if self.port == 22 {
            format!("{} {key}", self.host)
        } else {
            format!("[{}]:{} {key}", self.host, self.port)
        }
    }

    /// Windows' OpenSSH has no master connections.
    pub fn block(&self, has_masters: bool) -> Result<String> {
        let Self { name, host, user, port, .. } = self;
        for word in [name, host, user] {
            let is_plain = |c: char| c.is_alphanumeric() || "-_.:@".contains(c);
            ensure!(
                word.chars().all(is_plain) && !word.starts_with('-') && !word.is_empty(),
                "{word:?} is no name for an ssh configuration"
            );
        }
        let key_file = self.key_file();
        ensure!(!key_file.contains(['"', '\n', '%']), "ssh cannot name the key file {key_file:?}");
        let mut lines = vec![
            format!("Host {name}"),
            format!("HostName {host}"),
            format!("User {user}"),
            format!("Port {port}"),
        ];
        lines.extend(self.jump.clone());
        lines.extend([format!("IdentityFile \"{key_file}\""), "IdentitiesOnly yes".into()]);
        // ssh would prefer a key from the agent, which may be one that opens a shell.
        lines.extend(self.identity.is_none().then(|| NO_AGENT.into()));
        lines.extend(
            [
                "PreferredAuthentications publickey",
                NO_OTHER_COMMAND,
                "ServerAliveInterval 30",
                "ServerAliveCountMax 4",
            ]
            .map(String::from),
        );
        if has_masters {
            // %C is the same for two aliases of one host and user. A socket's path has to be short.
            let control_path =
                format!("ControlPath ~/.ssh/mcp-{}-%C", hex::encode(&Sha256::digest(name)[..3]));
            lines.extend(["ControlMaster auto".into(), control_path, "ControlPersist 1h".into()]);
        }
        Ok(lines.join("\n    ") + "\n")
    }

    /// Ours comes first, since ssh takes the first value that it finds for each setting.
    pub fn merge(&self, config: &str) -> Result<String> {
        let ([begin, end], (before, after)) = (fences(&self.name), around(&self.name, config)?);
        let names_ours = |line: &str| {
            let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
            words.next().is_some_and(|word| word.eq_ignore_ascii_case("host"))
                && words.any(|word| word == self.name)
        };
        ensure!(
            !before.lines().chain(after.lines()).any(names_ours),
            "it has a Host {} already; choose another name with --alias",
            self.name
        );
        Ok(format!("{before}{begin}{}{end}{after}", self.block(!cfg!(windows))?))
    }
}

pub fn remove(name: &str, config: &str) -> Result<String> {
    around(name, config).map(|(before, after)| [before, after].concat())
}

/// The block that an earlier run has written under this name.
pub fn block_in<'a>(name: &str, config: &'a str) -> Option<&'a str> {
    let [begin, end] = fences(name);
    Some(config.split_once(&begin)?.1.split_once(&end)?.0)
}

/// True for a block that lacks what this release writes.
pub fn is_outdated(block: &str) -> bool {
    !block.contains(NO_OTHER_COMMAND)
}

/// The key of a block, if its user chose that key.
pub fn chosen_key(block: &str) -> Option<&str> {
    let file = block.lines().find_map(|line| line.trim().strip_prefix("IdentityFile "))?;
    (!block.contains(NO_AGENT)).then(|| file.trim_matches('"'))
}

/// What stands before our block, and what after it.
fn around<'a>(name: &str, config: &'a str) -> Result<(&'a str, &'a str)> {
    let [begin, end] = fences(name);
    let Some((before, rest)) = config.split_once(&begin) else { return Ok(("", config)) };
    Ok((before, rest.split_once(&end).with_context(|| format!("it lacks the lines {end:?}"))?.1))
}

fn fences(name: &str) -> [String; 2] {
    let begin = format!("# begin {name}, kept by `agent-memory client-config`\n");
    [begin, format!("Host *\n# end {name}\n")]
}
