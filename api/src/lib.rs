//! What a client and a server of agent-memory agree on: names, limits, and the requests and results
//! of the tools. Nothing here does input or output.

pub mod argument;
pub mod code;
mod codes;
pub mod data_uri;
pub mod id;
pub mod instructions;
pub mod jsonrpc;
mod keywords;
pub mod limits;
pub mod markdown_files;
mod memory;
pub mod parts;
mod privacy;
pub mod project;
pub mod record;
pub mod schema;
mod server_name;
pub mod sign_in;
pub mod split;
pub mod tools;
mod triggers;

pub use self::codes::{ErrorCode, Notice, Warning};
pub use self::keywords::*;
pub use self::memory::{
    Effects, Memory, Passage, Provenance, RatingReason, Ratings, Section, Summary,
};
pub use self::server_name::ServerName;
pub use self::triggers::{GivenTriggers, Triggers};

/// The key in a call's `_meta` that says that a hook made it. Such a call counts as no recall, and
/// its disconnect ends no session.
pub const AUTOMATIC: &str = "agent-memory/automatic";

/// The key in a call's `_meta` for the [`Step`](tools::Step) that it is a part of.
pub const STEP: &str = "agent-memory/step";

/// The key in a call's `_meta` under which Codex names its session.
pub const AGENT_SESSION: &str = "sessionId";

/// The HTTP header in which an agent's settings pass on its name for the session.
pub const AGENT_SESSION_HEADER: &str = "Agent-Session-Id";

/// The key in a result's `_meta` that gives the time of the tenant's last `purge` or `mask`, if it
/// has had one. A client that sees a new time drops what it has cached of notes.
pub const ERASED_AT: &str = "agent-memory/erased-at";

/// The tag of a turn that a hook has saved.
pub const CAPTURED_TAG: &str = "captured";
/// The tags of an imported commit message, and of one whose commit was reverted later.
pub const COMMIT_TAG: &str = "commit";
pub const REVERTED_TAG: &str = "reverted";
/// Where the HTTP door listens, and where a client looks for it, unless they are told otherwise.
pub const DEFAULT_HTTP_ADDRESS: &str = "127.0.0.1:3102";

/// For `skip_serializing_if`, on a flag that is present only when it is set.
fn is_false(flag: &bool) -> bool {
    !flag
}
