//! Reads source code and git history, to tie notes to the code that they are about.
//!
//! | module | says |
//! |---|---|
//! | [`mentions`] | Which paths, names, values, tasks and versions a note's text has |
//! | [`outline`], [`symbols`] | What a source file consists of, and what it defines |
//! | [`leads`] | By which files and names the notes on a piece of work can be looked up |
//! | [`check`] | What a repository had of a note then, and what it has now |
//!
//! The server runs a check on a source's last commit, and a client on its user's work tree.

pub mod check;
pub mod clone;
pub mod git;
pub mod language;
pub mod leads;
mod manifests;
pub mod mentions;
pub mod outline;
pub mod symbols;
mod values;
mod words;
