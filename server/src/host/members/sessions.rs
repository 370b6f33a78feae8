//! Ends live sessions.

use std::fs;

use agent_memory_api::ServerName;
use anyhow::Result;
use nix::unistd::{Pid, Uid};

use super::processes;
use crate::service::site::STDIO_ACCOUNT;
use crate::unix;

/// Ends the processes that serve `member`, or anyone, and gives their number. A call in progress
/// rolls back.
pub fn end(member: Option<&str>) -> Result<usize> {
    let account = unix::user(STDIO_ACCOUNT)?.uid;
    processes::end(|pid| serves(pid, account, member).unwrap_or(false))
}

/// A server has the sender in its environment, and `docker exec` has it among its arguments. A wrapper
/// that is waiting for a launcher has only sudo's word.
fn serves(pid: Pid, account: Uid, member: Option<&str>) -> Option<bool> {
    (processes::status(pid, "Uid")? == account.to_string()).then_some(())?;
    let read = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let bytes = [read("environ")?, read("cmdline")?].concat();
    let text = String::from_utf8_lossy(&bytes);
    let has = |test: &dyn Fn(&str) -> bool| text.split('\0').any(test);
    let sender = format!("MCP_SENDER_NAME={}", member.map_or(String::new(), |it| format!("{it}@")));
    let is_server = has(&|word| word.ends_with("/agent-memory"));
    let wraps =
        |server: &ServerName| text.contains(&format!("/mcp-wrapper\0serve\0{}\0", server.as_str()));
    Some(
        is_server && has(&|word| word.starts_with(&sender))
            || ServerName::ALL.iter().any(wraps)
                && member
                    .is_none_or(|name| has(&|word| word.strip_prefix("SUDO_USER=") == Some(name))),
    )
}
