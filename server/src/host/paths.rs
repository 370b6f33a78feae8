//! Where a team server's programs and data are.

use std::path::{Path, PathBuf};

pub const DATA: &str = "/var/lib/agent-memory";
/// The homes of MCP-only accounts. Root owns them, so their keys cannot be changed from within.
pub const MEMBER_HOMES: &str = "/var/lib/agent-memory/members";
/// What the metrics' listener may know of the backups.
pub const BACKUP_STATUS: &str = "/var/lib/agent-memory/backup-status";
pub const SUDO_RULES: &str = "/etc/sudoers.d/mcp";
/// Where the package puts the programs.
pub const PACKAGED_PROGRAMS: &str = "/usr/bin";
/// Where `setup` copies the programs of a build.
pub const COPIED_PROGRAMS: &str = "/usr/local/bin";

pub const PROGRAMS: [&str; 3] = ["agent-memory", "mcp-dispatcher", "mcp-wrapper"];
/// The links to `mcp-wrapper`, one for each server.
pub const LINKS: [&str; 2] = ["mcp-agent-memory", "mcp-knowledge-base"];

pub fn is_packaged() -> bool {
    Path::new(PACKAGED_PROGRAMS).join("mcp-wrapper").exists()
}

/// The folder that this host runs the programs from.
pub fn programs() -> PathBuf {
    if is_packaged() { PACKAGED_PROGRAMS } else { COPIED_PROGRAMS }.into()
}
