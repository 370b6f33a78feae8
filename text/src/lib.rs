//! The functions that every byte of stored text passes through. They are a crate of their own so
//! that tests can run them optimised while the server is not.

pub mod language;
pub mod masking;
pub mod passages;
pub mod terms;
