//! The user commands. They speak only MCP, so they work from a laptop and get no private shortcut.

pub mod commands;
pub mod connection;
mod render;
pub mod session;
pub mod terminal;
mod workspace;
