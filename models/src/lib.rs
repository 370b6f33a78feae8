//! The resident model service, behind a Unix socket: turns text into vectors on the CPU, and is the
//! only gateway to other providers. It knows no tenant and no database.

mod bert;
pub mod builtin;
pub mod catalog;
pub mod client;
pub mod config;
pub mod embedder;
pub mod files;
mod fingerprint;
mod linear;
pub mod protocol;
mod queue;
pub mod remote;
pub mod service;
