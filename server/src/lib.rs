//! The server of agent-memory. Each layer imports only from those after it in this list:
//!
//! | layer | job |
//! |---|---|
//! | `cli` | The command line, and the curator's commands |
//! | `host` | Installing and running a team server or a private store |
//! | `doors` | stdio and HTTP. Each finds out who is calling, and hands the request over |
//! | `jobs` | The worker and its queue |
//! | `service` | One module for each feature |
//! | `store` | SQL and nothing else |
//! | `domain` | Types and rules that need no input or output |
//! | `unix` | Accounts, programs, files and sockets |

pub mod cli;
mod domain;
mod doors;
mod host;
mod jobs;
#[cfg(test)]
mod manual;
mod service;
mod store;
mod unix;

/// What `tests/team-part` needs to serve a team from a folder of its own.
pub mod parts {
    pub use agent_memory_api::ServerName;

    pub use crate::doors::http::settings::HttpSettings;
    pub use crate::doors::{http, stdio};
    pub use crate::host::local::Local;
    pub use crate::store::admin::Admin;
}
