//! The HTTP door, and its client.

mod client;
mod conformance;
mod door;
mod keys;
mod oidc;
mod sessions;
