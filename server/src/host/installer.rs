//! Brings accounts and files to a wanted state, and changes nothing that is right already. A dry
//! run therefore lists all that has drifted, which is how `doctor` checks them.

use std::fmt;
use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;
use std::process::Command;

use agent_memory_client::output::terminal::Output;
use anyhow::{Context, Result};
use nix::unistd::{Gid, Group, Uid, User};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use crate::domain::random;
use crate::service::site::read_secret;
use crate::unix;

/// A file's owner, group and mode.
#[derive(Clone, Copy)]
pub struct Rights<'a>(pub &'a str, pub &'a str, pub u32);

pub const PUBLIC_FILE: Rights = Rights("root", "root", 0o644);
pub const PUBLIC_FOLDER: Rights = Rights("root", "root", 0o755);

pub struct Installer {
    pub dry_run: bool,
    pub changes: Vec<String>,
    /// What is left for the operator to do or to know.
    pub advice: Vec<String>,
    /// Where changes are announced as they happen.
    output: Option<Output>,
}

impl Installer {
    pub fn new(dry_run: bool, output: Option<Output>) -> Self {
        Self { dry_run, changes: Vec::new(), advice: Vec::new(), output }
    }

    /// Records a change, and says whether to really make it.
    pub fn will(&mut self, change: impl Into<String>) -> bool {
        let change = change.into();
        if let Some(output) = self.output {
            let _ = output.say(&format!("{}{change}", if self.dry_run { "would " } else { "" }));
        }
        self.changes.push(change);
        !self.dry_run
    }

    /// Prints the command's result and its advice.
    pub fn conclude(&self, output: Output, outcome: &str) -> Result<()> {
        let Self { dry_run, changes, advice, .. } = self;
        output.present(&Changes { dry_run: *dry_run, changes, advice, outcome })?;
        self.warn(output);
        Ok(())
    }

    pub fn warn(&self, output: Output) {
        output.advise(&self.advice);
    }

    pub fn run(&mut self, change: impl Into<String>, command: &mut Command) -> Result<()> {
        if self.will(change) { unix::run(command).map(drop) } else { Ok(()) }
    }

    pub fn group(&mut self, name: &str) -> Result<()> {
        if Group::from_name(name)?.is_some() {
            return Ok(());
        }
        self.run(
            format!("create the group {name}"),
            Command::new("groupadd").args(["--system", name]),
        )
    }

    /// Creates an account that nobody can log in to, with a group of its own name.
    pub fn account(&mut self, name: &str) -> Result<()> {
        self.group(name)?;
        if User::from_name(name)?.is_some() {
            return Ok(());
        }
        let mut useradd = Command::new("useradd");
        useradd.args(["--system", "--no-create-home", "--home-dir", "/nonexistent"]);
        useradd.args(["--shell", "/usr/sbin/nologin", "--gid", name, name]);
        self.run(format!("create the account {name}"), &mut useradd)
    }

    pub fn membership(&mut self, user: &str, group: &str, is_wanted: bool) -> Result<()> {
        let (flag, change) = match (unix::is_in_group(user, group), is_wanted) {
            (false, true) => ("--add", format!("add {user} to the group {group}")),
            (true, false) => ("--delete", format!("remove {user} from the group {group}")),
            _ => return Ok(()),
        };
        self.run(change, Command::new("gpasswd").args([flag, user, group]))
    }

    pub fn folder(&mut self, path: impl AsRef<Path>, rights: Rights) -> Result<()> {
        let path = path.as_ref();
        if path.exists() {
            return self.rights(path, rights);
        }
        if self.will(format!("create {}", path.display())) {
            let created = DirBuilder::new().mode(0o700).create(path);
            created.with_context(|| format!("cannot create {}", path.display()))?;
            rights.apply(path)?;
        }
        Ok(())
    }

    /// Gives the file this content and these rights. Says whether the content had to change.
    pub fn file(
        &mut self,
        path: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
        rights: Rights,
    ) -> Result<bool> {
        let (path, content) = (path.as_ref(), content.as_ref());
        if fs::read(path).is_ok_and(|found| found == content) {
            return self.rights(path, rights).map(|()| false);
        }
        if self.will(format!("write {}", path.display())) {
            unix::replace_file(path, content, rights.2, Some(rights.ids()?))?;
        }
        Ok(true)
    }

    /// The secret in `path`, which is made if there is none.
    pub fn secret(&mut self, path: &Path, rights: Rights) -> Result<SecretString> {
        if path.exists() {
            self.rights(path, rights)?;
            return read_secret(path);
        }
        let secret = random::secret();
        self.file(path, secret.expose_secret(), rights)?;
        Ok(secret)
    }

    pub fn link(&mut self, path: &Path, target: &Path) -> Result<()> {
        if path.read_link().is_ok_and(|found| found == target) {
            return Ok(());
        }
        if self.will(format!("link {} to {}", path.display(), target.display())) {
            let _ = fs::remove_file(path);
            symlink(target, path).with_context(|| format!("cannot create {}", path.display()))?;
        }
        Ok(())
    }

    pub fn remove(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let Ok(found) = path.symlink_metadata() else { return Ok(()) };
        if self.will(format!("remove {}", path.display())) {
            let removed =
                if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    pub fn rights(&mut self, path: &Path, rights: Rights) -> Result<()> {
        let found = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let owner = (Uid::from(found.uid()), Gid::from(found.gid()));
        let is_right =
            rights.ids().is_ok_and(|ids| ids == owner) && found.mode() & 0o7777 == rights.2;
        if !is_right
            && self.will(format!("set {} from {} to {rights}", path.display(), describe(&found)))
        {
            rights.apply(path)?;
        }
        Ok(())
    }
}

impl Rights<'_> {
    fn ids(self) -> Result<(Uid, Gid)> {
        Ok((unix::user(self.0)?.uid, unix::group(self.1)?.gid))
    }

    fn apply(self, path: &Path) -> Result<()> {
        let (uid, gid) = self.ids()?;
        chown(path, Some(uid.as_raw()), Some(gid.as_raw()))?;
        Ok(fs::set_permissions(path, Permissions::from_mode(self.2))?)
    }
}

impl fmt::Display for Rights<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} {:04o}", self.0, self.1, self.2)
    }
}

fn describe(file: &Metadata) -> String {
    let user = User::from_uid(file.uid().into())
        .ok()
        .flatten()
        .map_or(file.uid().to_string(), |user| user.name);
    let group = Group::from_gid(file.gid().into())
        .ok()
        .flatten()
        .map_or(file.gid().to_string(), |group| group.name);
    Rights(&user, &group, file.mode() & 0o7777).to_string()
}

/// The result of a command that has announced its changes one by one.
#[derive(Serialize)]
struct Changes<'a> {
    dry_run: bool,
    changes: &'a [String],
    advice: &'a [String],
    /// The last line for a person, if something has really changed.
    #[serde(skip)]
    outcome: &'a str,
}

impl fmt::Display for Changes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.dry_run, self.changes.is_empty()) {
            (_, true) => "Nothing to change.",
            (true, false) => "This was a dry run; nothing has changed.",
            (false, false) => self.outcome,
        })
    }
}
