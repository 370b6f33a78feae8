//! Pure functions of a note's text.

pub mod masking;
pub mod passages;
pub mod terms;
