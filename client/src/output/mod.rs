//! What the commands print: text for a terminal, tables, progress and failures.

pub mod browser;
pub mod failure;
pub mod render;
pub mod report;
pub mod table;
pub mod terminal;
