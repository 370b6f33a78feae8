//! The user commands. They speak only MCP, so they work from a laptop and get no private shortcut.

pub mod checkup;
pub mod cli;
mod commands;
pub mod configure;
mod connect;
pub mod connection;
mod hooks;
pub mod http;
pub mod import;
pub mod jsonrpc;
pub mod project;
mod render;
pub mod report;
mod rows;
mod server_name;
pub mod session;
pub mod settings;
pub mod terminal;
pub mod workspace;

pub use self::server_name::ServerName;
