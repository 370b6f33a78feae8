//! The resident model service: turns text into vectors on the CPU, behind a Unix socket. It knows
//! no tenant and no database.

mod bert;
pub mod catalog;
pub mod client;
pub mod embedder;
pub mod files;
mod linear;
pub mod protocol;
mod queue;
pub mod service;
