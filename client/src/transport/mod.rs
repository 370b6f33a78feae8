//! The ways to a server: ssh, HTTP, a private store, or a command of the user's own.

pub mod connect;
pub mod connection;
pub mod default_port;
pub mod http;
#[cfg(unix)]
pub mod keeper;
pub mod locator;
pub mod notice;
pub mod refusal;
mod release;
pub mod saved_connections;
pub mod session;
pub mod sign_in;
mod stdio;
