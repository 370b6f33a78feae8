//! The user commands. They speak only MCP, so they work from a laptop and get no private shortcut.

pub mod checkup;
pub mod commands;
pub mod configure;
pub mod connection;
mod render;
pub mod report;
pub mod session;
pub mod settings;
pub mod terminal;
mod workspace;
