//! The seeded tests that need a host.

mod fuzz;
pub mod kills;
