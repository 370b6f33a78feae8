//! The allow-list: which servers may start, as which account, and for which groups.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::names::{RoleName, ServiceName, SystemName};
use crate::trusted::{self, Untrusted};

/// Fixed, because whoever chooses this file chooses what runs.
pub const FILE: &str = "/etc/mcp/services.toml";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Untrusted(#[from] Untrusted),
    #[error("{FILE}, line {line}: {message}")]
    Syntax { line: usize, message: String },
    #[error("{FILE}: service {0} {1}")]
    Invalid(ServiceName, &'static str),
    #[error("{0} is not a service on this host; ask an operator to add it to {FILE}")]
    Unknown(ServiceName),
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AllowList {
    #[serde(default)]
    pub services: BTreeMap<ServiceName, Service>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub account: SystemName,
    pub key_dir: PathBuf,
    pub command: Vec<String>,
    /// In order of precedence.
    pub roles: Vec<Role>,
    pub container: Option<Container>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_only: Option<ReadOnly>,
}

/// Where the server runs for the users whom `keys.json` in the key folder lists as read-only. An
/// account of their own keeps their processes from the secrets that allow writing.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReadOnly {
    pub account: SystemName,
    /// For a service with a container. `exec` adds a container's groups to each process, so this one
    /// has to differ from the service's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<SystemName>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub name: RoleName,
    pub group: SystemName,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub engine: PathBuf,
    pub name: SystemName,
    /// Where the service's `key_dir` is mounted inside.
    pub key_dir: PathBuf,
    /// For Podman, which has no daemon: the socket at which root's containers are served. The
    /// account has to own its folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub socket: Option<PathBuf>,
    /// Files that schemas 15 to 19 wrote have this key. It has no effect, and `setup` drops it.
    #[serde(default, skip_serializing)]
    pub launcher: Option<serde::de::IgnoredAny>,
}

/// As Podman takes it in `CONTAINER_HOST`.
pub fn socket_address(socket: &Path) -> String {
    format!("unix://{}", socket.display())
}

impl AllowList {
    pub fn load() -> Result<Self, Error> {
        Self::parse(&trusted::read(Path::new(FILE))?)
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let list: Self = toml::from_str(text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            Error::Syntax { line, message: error.message().into() }
        })?;
        for (name, service) in &list.services {
            service.validate().map_err(|fault| Error::Invalid(name.clone(), fault))?;
        }
        Ok(list)
    }

    pub fn service(&self, name: &ServiceName) -> Result<&Service, Error> {
        self.services.get(name).ok_or_else(|| Error::Unknown(name.clone()))
    }
}

impl Service {
    /// The account that sudo leads to. Only the service's own may start a process in a container.
    pub fn sudo_account<'a>(&'a self, read_only: Option<&'a ReadOnly>) -> &'a SystemName {
        match read_only {
            Some(ReadOnly { account, container: None }) => account,
            _ => &self.account,
        }
    }

    fn validate(&self) -> Result<(), &'static str> {
        let program = self.command.first().ok_or("has an empty command")?;
        let mut paths = vec![Path::new(program), &self.key_dir];
        if let Some(container) = &self.container {
            paths.extend([container.engine.as_path(), &container.key_dir]);
        }
        if paths.iter().any(|path| path.is_relative()) {
            return Err("has a relative path; each program and folder needs an absolute one");
        }
        let reader = self.read_only.as_ref();
        if self.account.as_str() == "root" || reader.is_some_and(|it| it.account.as_str() == "root")
        {
            return Err("would run as root, which can read every role's key");
        }
        if reader.is_some_and(|it| it.container.is_some() != self.container.is_some()) {
            return Err("has a container for only one of itself and its read-only users");
        }
        let repeats = |(index, role): (usize, &Role)| {
            self.roles[..index].iter().any(|r| r.name == role.name || r.group == role.group)
        };
        if self.roles.iter().enumerate().any(repeats) {
            return Err("names a role or a group twice");
        }
        Ok(())
    }
}

/// The file in `key_dir` that holds a role's key.
pub fn key_file(key_dir: &Path, service: &ServiceName, role: &RoleName) -> PathBuf {
    key_dir.join(format!("{service}-{role}.key"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = r#"[services.notes]
account = "mcp"
key_dir = "/etc/mcp/secrets"
command = ["/usr/bin/notes"]
roles = [{ name = "admin", group = "admins" }, { name = "dev", group = "devs" }]
"#;

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let list = AllowList::parse(&format!("\u{feff}{}", VALID.replace('\n', "\r\n"))).unwrap();
        assert_eq!(list.service(&"notes".parse().unwrap()).unwrap().roles.len(), 2);
    }

    #[test]
    fn a_faulty_service_is_named_with_its_fault() {
        for (from, to, expected) in [
            ("/usr/bin/notes", "notes", "relative path"),
            (r#"["/usr/bin/notes"]"#, "[]", "empty command"),
            (r#""mcp""#, r#""root""#, "as root"),
            ("devs", "admins", "twice"),
            ("key_dir", "keydir", "line 3: unknown field `keydir`"),
            ("devs", "ALL", "not a valid user, group or container name"),
        ] {
            let error = AllowList::parse(&VALID.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
