//! Finds and ends processes through `/proc`. From the host, those in a container are in view too.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The pause before the search is repeated. Someone who was admitted just before may not have their
/// process yet.
const PAUSE: Duration = Duration::from_millis(200);

/// Kills the processes that `is_meant` picks, and gives their number.
pub fn end(mut is_meant: impl FnMut(Pid) -> bool) -> Result<usize> {
    let mut ended = HashSet::new();
    for round in 0..3 {
        std::thread::sleep(PAUSE * round);
        for entry in fs::read_dir("/proc")?.flatten() {
            let pid =
                entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Pid::from_raw);
            if let Some(pid) = pid.filter(|pid| is_meant(*pid)) {
                ended.extend(kill(pid, Signal::SIGKILL).map(|()| pid));
            }
        }
    }
    Ok(ended.len())
}

/// The first value of a field of `/proc/PID/status`. For `Uid`, that is the real one.
pub fn status(pid: Pid, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let values = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    values.split_whitespace().next().map(String::from)
}
