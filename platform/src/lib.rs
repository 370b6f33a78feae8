//! What `mcp-dispatcher` and `mcp-wrapper` share: the allow-list, the trusted-file check and the
//! journal line. Nothing here knows about memory; any stdio MCP server can stand behind it.

pub mod journal;
pub mod names;
pub mod services;
pub mod trusted;

/// The only `PATH` that a child process gets.
pub const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
