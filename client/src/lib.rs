//! The user commands. They speak only MCP, so they work from a laptop and get no private shortcut.
//!
//! The modules are layers, and each imports only from those below it.

pub mod cli;

pub mod commands;

mod page;

pub mod hooks;

pub mod import;

mod conversation;

pub mod transport;

pub mod agents;

pub mod worktree;

pub mod output;

pub mod user_files;
