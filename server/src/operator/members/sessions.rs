//! Ends live sessions. From the host, the processes in a container are in view too.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid, User};

use crate::site::STDIO_ACCOUNT;
use crate::unix;

/// A session that was admitted just before may not have become a server yet.
const PAUSE: Duration = Duration::from_millis(200);

/// Ends the processes that serve `member`, or anyone, and gives their number.
pub fn end(member: Option<&User>) -> Result<usize> {
    let account = unix::user(STDIO_ACCOUNT)?.uid;
    let sender =
        member.map_or("MCP_SENDER_NAME=".into(), |user| format!("MCP_SENDER_NAME={}@", user.name));
    let mut ended = HashSet::new();
    for round in 0..3 {
        std::thread::sleep(PAUSE * round);
        for entry in fs::read_dir("/proc")?.flatten() {
            let pid =
                entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Pid::from_raw);
            if let Some(pid) =
                pid.filter(|_| serves(&entry.path(), account, &sender).unwrap_or(false))
            {
                // A call in progress rolls back.
                ended.extend(kill(pid, Signal::SIGKILL).map(|()| pid));
            }
        }
    }
    Ok(ended.len())
}

/// A server has the sender in its environment, and `docker exec` has it among its arguments.
fn serves(process: &Path, account: Uid, sender: &str) -> Option<bool> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let uid =
        status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?;
    (uid == account.to_string()).then_some(())?;
    let bytes =
        [fs::read(process.join("environ")).ok()?, fs::read(process.join("cmdline")).ok()?].concat();
    let text = String::from_utf8_lossy(&bytes);
    let has = |test: &dyn Fn(&str) -> bool| text.split('\0').any(test);
    Some(has(&|word| word.starts_with(sender)) && has(&|word| word.ends_with("/agent-memory")))
}
