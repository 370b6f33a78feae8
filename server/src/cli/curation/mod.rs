//! The curator's commands, which turn lasting notes into documentation.

mod branches;
mod gate;
pub mod reconcile;
pub mod review;
mod tally;
pub mod undo;
mod views;
