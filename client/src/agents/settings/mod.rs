//! The parts of an agent's settings that are ours, in the shapes that several agents share.

pub mod hooks;
pub mod json;
pub mod permissions;
pub mod servers;
