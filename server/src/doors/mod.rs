//! The ways in. A door establishes a [`Caller`](crate::domain::caller::Caller); all below is the same.

pub mod admission;
pub mod http;
pub mod keys;
mod lines;
mod mcp;
mod pipe;
pub mod stdio;
