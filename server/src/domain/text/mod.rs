//! Pure functions of text.

pub mod bullet;
pub mod outline;

pub use agent_memory_text::{language, masking, passages, terms};
