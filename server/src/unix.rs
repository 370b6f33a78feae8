//! Accounts, running programs, replacing files whole, and sockets.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::unistd::{self, Gid, Group, Uid, User};
use tokio::net::{UnixListener, UnixStream};

pub fn is_root() -> bool {
    Uid::effective().is_root()
}

/// The name of who ran this program, through sudo or not. A label, never a right.
pub fn invoking_user() -> String {
    let name = std::env::var_os("SUDO_USER").or_else(users::get_current_username);
    name.unwrap_or_default().to_string_lossy().into()
}

pub fn user(name: &str) -> Result<User> {
    User::from_name(name)?.with_context(|| format!("there is no user {name}"))
}

pub fn group(name: &str) -> Result<Group> {
    Group::from_name(name)?.with_context(|| format!("there is no group {name}"))
}

/// By the group database, as primary or supplementary group.
pub fn is_in_group(user: &str, group: &str) -> bool {
    let groups = users::get_user_by_name(user).and_then(|user| user.groups());
    groups.is_some_and(|groups| groups.iter().any(|held| held.name() == group))
}

/// Looks only where root installs programs.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = mcp_platform::PATH.split(':').chain(["/usr/local/sbin", "/usr/local/bin"]);
    folders.map(|folder| Path::new(folder).join(name)).find(|path| path.is_file())
}

/// Gives up root for good.
pub fn become_user(user: &User) -> Result<()> {
    #[cfg(target_os = "linux")]
    unistd::initgroups(&CString::new(user.name.as_str())?, user.gid)?;
    unistd::setgid(user.gid)?;
    Ok(unistd::setuid(user.uid)?)
}

/// Root with another user's rights, until this is dropped.
pub struct ActingAs(Gid);

impl ActingAs {
    pub fn user(user: &User) -> Result<Self> {
        let acting = Self(Gid::effective());
        #[cfg(target_os = "linux")]
        unistd::setgroups(&[])?;
        unistd::setegid(user.gid)?;
        unistd::seteuid(user.uid)?;
        Ok(acting)
    }
}

impl Drop for ActingAs {
    fn drop(&mut self) {
        let restored = unistd::seteuid(Uid::current()).and_then(|()| unistd::setegid(self.0));
        restored.expect("the real user can always be taken back");
    }
}

/// Runs a program to its end and gives its output. A failure quotes what it said last.
pub fn run(command: &mut Command) -> Result<String> {
    run_with_input(command, Stdio::null())
}

pub fn run_with_input(command: &mut Command, input: impl Into<Stdio>) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(input).output().with_context(|| format!("cannot run {program}"))?;
    let [said, complained] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    let last_words = last_lines(&format!("{said}{complained}"));
    ensure!(output.status.success(), "{program} failed ({}): {last_words}", output.status);
    Ok(said.into_owned())
}

pub fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(6)..].join(" / ")
}

/// Readers see the old file or the new one, and the new one never has a wider mode than `mode`.
pub fn replace_file(path: &Path, bytes: &[u8], mode: u32, owner: Option<(Uid, Gid)>) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        fchown(&file, owner.map(|(uid, _)| uid.as_raw()), owner.map(|(_, gid)| gid.as_raw()))?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Takes over a socket that nothing serves. Its folder decides who gets there.
pub async fn listen(socket: &Path) -> Result<UnixListener> {
    ensure!(
        UnixStream::connect(socket).await.is_err(),
        "{} is being served already",
        socket.display()
    );
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)
        .with_context(|| format!("cannot listen at {}", socket.display()))?;
    fs::set_permissions(socket, Permissions::from_mode(0o666))?;
    Ok(listener)
}
