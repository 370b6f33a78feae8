//! The knowledge base: keeping it in step with its sources, reading from it, and answering from it.

pub mod answer;
mod check;
pub mod pages;
pub mod read;
pub mod search;
pub mod secrets;
pub mod sync;
