//! The patterns in a note's `commands`, `globs` and `errors`. The server checks them when a note is
//! saved, and the hooks match them on the user's machine. Nothing here does input or output.

mod arguments;
pub mod commands;
pub mod errors;
pub mod failures;
pub mod globs;
mod launchers;
mod message;
pub mod quotes;
pub mod shell;

/// Why a pattern is refused. The text continues a sentence that begins with the pattern.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(&'static str);
