//! The user commands. They speak only MCP, so they work from a laptop and get no private shortcut.

mod check;
pub mod checkout;
pub mod checkup;
pub mod cli;
mod commands;
pub mod configure;
mod connect;
pub mod connection;
mod connections;
mod conversation;
mod default_port;
mod examiner;
mod export;
pub mod failure;
mod file_age;
mod findings;
#[cfg(unix)]
pub mod hook_socket;
pub mod hooks;
pub mod http;
pub mod import;
pub mod local_time;
pub mod locator;
mod refusal;
mod render;
pub mod report;
pub mod review;
mod rules_block;
pub mod session;
pub mod settings;
mod status;
pub mod table;
pub mod terminal;
pub mod trigger_copy;
mod ui;
mod undo;
pub mod workspace;
