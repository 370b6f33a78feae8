//! The ways in. A door establishes a [`Caller`](crate::caller::Caller); all below is the same.

mod gate;
pub mod http;
mod lines;
mod mcp;
mod pipe;
pub mod stdio;
