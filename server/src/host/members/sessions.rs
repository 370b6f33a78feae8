//! Ends live sessions.

use std::fs;

use anyhow::Result;
use nix::unistd::{Pid, Uid};

use super::processes;
use crate::domain::caller::Tenant;
use crate::service::site::{READER_ACCOUNT, STDIO_ACCOUNT};
use crate::unix;

/// Whose processes to end.
#[derive(Clone, Copy)]
pub enum Served<'a> {
    Anyone,
    Member(&'a str),
    Tenant(&'a Tenant),
}

/// Ends the stdio servers that are meant, and gives their number. A call in progress rolls back.
pub fn end(served: Served) -> Result<usize> {
    let mut accounts = vec![unix::user(STDIO_ACCOUNT)?.uid];
    // It is missing until `setup` has finished an upgrade.
    accounts.extend(unix::user(READER_ACCOUNT).map(|user| user.uid));
    processes::end(|pid| serves(pid, &accounts, served).unwrap_or(false))
}

/// A server has its member and its role in its environment, and `docker exec` among its arguments.
fn serves(pid: Pid, accounts: &[Uid], served: Served) -> Option<bool> {
    if !accounts.contains(&Uid::from_raw(processes::status(pid, "Uid")?.parse().ok()?)) {
        return None;
    }
    let read = |file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let words = [vec![0], read("environ")?, read("cmdline")?].concat();
    let words = String::from_utf8_lossy(&words);
    let sign = match served {
        Served::Anyone => "\0MCP_SENDER_NAME=".into(),
        Served::Member(name) => format!("\0MCP_SENDER_NAME={name}@"),
        Served::Tenant(tenant) => format!("\0MCP_ROLE={tenant}\0"),
    };
    Some(words.contains("/agent-memory\0") && words.contains(&sign))
}
