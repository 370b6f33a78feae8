//! The HTTP door, and its client.

mod client;
mod conformance;
mod door;
mod keys;
pub mod login;
mod oidc;
mod sessions;
