//! Finds the processes that belong to one sandbox, among all of this machine's.

use std::fs;
use std::path::Path;

use nix::unistd::Pid;

pub struct Process {
    pub id: Pid,
    /// Its arguments, with spaces between them.
    pub command: String,
    pub name: String,
    parent: Pid,
    is_ours: bool,
}

/// The live processes that are in the process group `leader` or work in `folder`, and their
/// descendants. The leader is left out.
///
/// One sign would not do: a private store's parts leave the group, PostgreSQL drops its
/// environment, and a stdio server hides all but its arguments.
pub fn processes_of(folder: &Path, leader: Pid) -> Vec<Process> {
    let ids = fs::read_dir("/proc").expect("the tests need Linux's /proc").flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw);
    let (mut ours, mut others): (Vec<_>, Vec<_>) = ids
        .filter(|id| *id != leader)
        .filter_map(|id| read(id, folder, leader))
        .partition(|process| process.is_ours);
    let mut next = 0;
    while let Some(parent) = ours.get(next).map(|process| process.id) {
        ours.extend(others.extract_if(.., |process| process.parent == parent));
        next += 1;
    }
    ours
}

/// Gives nothing for a process that has ended.
fn read(id: Pid, folder: &Path, leader: Pid) -> Option<Process> {
    let text = |file| {
        let bytes = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let status = text("stat");
    let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    let [parent, group] = [fields.next()?.parse().ok()?, fields.next()?.parse().ok()?];

    let command = text("cmdline").replace('\0', " ").trim().to_owned();
    let is_home = |variable: &str| {
        variable.strip_prefix("HOME=").is_some_and(|home| Path::new(home).starts_with(folder))
    };
    let is_ours = group == leader.as_raw()
        || command.contains(&format!("--local={}/", folder.display()))
        || command.contains(&format!("postgres -D {}/", folder.display()))
        || text("environ").split('\0').any(is_home)
        || name == "postgres"
            && fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|at| at.starts_with(folder));
    Some(Process { id, command, name: name.into(), parent: Pid::from_raw(parent), is_ours })
}
