//! Ends live sessions.

use std::fs;

use anyhow::Result;
use nix::unistd::{Pid, Uid};

use super::processes;
use crate::service::site::STDIO_ACCOUNT;
use crate::unix;

/// Ends the processes that serve `member`, or anyone, and gives their number. A call in progress
/// rolls back.
pub fn end(member: Option<&str>) -> Result<usize> {
    let account = unix::user(STDIO_ACCOUNT)?.uid;
    let sender =
        member.map_or("MCP_SENDER_NAME=".into(), |name| format!("MCP_SENDER_NAME={name}@"));
    processes::end(|pid| serves(pid, account, &sender).unwrap_or(false))
}

/// A server has the sender in its environment, and `docker exec` has it among its arguments.
fn serves(pid: Pid, account: Uid, sender: &str) -> Option<bool> {
    (processes::status(pid, "Uid")? == account.to_string()).then_some(())?;
    let read = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let bytes = [read("environ")?, read("cmdline")?].concat();
    let text = String::from_utf8_lossy(&bytes);
    let has = |test: &dyn Fn(&str) -> bool| text.split('\0').any(test);
    Some(has(&|word| word.starts_with(sender)) && has(&|word| word.ends_with("/agent-memory")))
}
