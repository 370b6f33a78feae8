//! Pure functions of text.

pub mod bullet;
pub mod masking;
pub mod outline;
pub mod passages;
pub mod terms;
