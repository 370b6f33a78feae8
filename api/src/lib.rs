//! What a client and a server of agent-memory agree on: names, limits, and the requests and results
//! of the tools. Nothing here does input or output.

pub mod data_uri;
pub mod id;
pub mod jsonrpc;
pub mod parts;
pub mod project;
mod server_name;
pub mod split;

pub use self::server_name::ServerName;

/// The key in a call's `_meta` that says that a hook made it. Such a call counts as no recall, and
/// its disconnect ends no session.
pub const AUTOMATIC: &str = "agent-memory/automatic";
/// How many `remotes` a call may name beside its `repo`.
pub const MAX_REMOTES: usize = 8;
