//! Tests that take their steps from a seed. `scripts/soak` runs them for longer, with other seeds.

pub mod fuzz;
mod model;
mod operations;
