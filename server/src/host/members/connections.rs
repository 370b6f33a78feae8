//! Ends a member's ssh connections. sshd checks a key once, when a connection opens, so a master
//! connection would go on starting sessions after its key has been removed.

use std::collections::HashSet;
use std::{fs, iter};

use anyhow::Result;
use nix::unistd::Pid;

use super::processes;

pub struct Ended {
    pub count: usize,
    /// Whether one was left open because this command runs over it.
    pub has_spared_own: bool,
}

/// Ends the user's connections that have no terminal. An MCP key cannot get one.
pub fn end(user: &str) -> Result<Ended> {
    let ancestors: HashSet<_> = iter::successors(Some(Pid::this()), |pid| parent(*pid)).collect();
    let mut has_spared_own = false;
    let count = processes::end(|pid| {
        let is_theirs = is_connection_of(user, pid).unwrap_or(false);
        has_spared_own |= is_theirs && ancestors.contains(&pid);
        is_theirs && !ancestors.contains(&pid)
    })?;
    Ok(Ended { count, has_spared_own })
}

/// It goes by the name in sshd's process title, since a deleted account has no uid to go by. Anyone
/// can give a process that title, but only sshd's own have root's sshd as their parent.
fn is_connection_of(user: &str, pid: Pid) -> Option<bool> {
    let title = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
    has_no_terminal(&title, user).then_some(())?;
    let parent = parent(pid)?;
    let (uid, name) = (processes::status(parent, "Uid")?, processes::status(parent, "Name")?);
    Some(uid == "0" && name.starts_with("sshd"))
}

/// The title lists a connection's terminals after the user's name. Until its first session it has
/// the name alone. OpenSSH 9.8 renamed the program.
fn has_no_terminal(title: &str, user: &str) -> bool {
    let title = title.trim_end_matches(['\0', ' ']);
    let rest = ["sshd: ", "sshd-session: "].iter().find_map(|program| title.strip_prefix(program));
    matches!(rest.and_then(|rest| rest.strip_prefix(user)), Some("" | "@notty"))
}

fn parent(pid: Pid) -> Option<Pid> {
    processes::status(pid, "PPid")?.parse().ok().map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::has_no_terminal;

    #[test]
    fn only_the_users_own_connections_without_a_terminal_match() {
        for (title, expected) in [
            ("sshd: dev1@notty\0\0", true),
            ("sshd-session: dev1@notty", true),
            ("sshd-session: dev1 \0", true),
            ("sshd: dev1@pts/0,pts/1", false),
            ("sshd: dev1 [priv]", false),
            ("sshd: dev10@notty", false),
            ("grep\0sshd: dev1@notty", false),
        ] {
            assert_eq!(has_no_terminal(title, "dev1"), expected, "{title:?}");
        }
    }
}
