//! Reads what a user imports into records. A record stays JSON here, as its file has it, since only
//! the server says what is wrong with one.

mod claude;
pub(crate) mod commits;
mod dates;
pub(crate) mod files;
mod foreign;
mod front_matter;
mod json;
mod markdown;
mod message;
pub(crate) mod order;
pub mod personal;
pub(crate) mod rules_block;
pub(crate) mod totals;
pub(crate) mod transcripts;

use std::io;

use serde_json::Value;

pub use self::files::rules_of_a_source;
use self::totals::Place;

pub(crate) const TOO_LONG: &str = "a record can have 4 MB and 150,000 JSON values at most";

/// A record, or something to tell the user about the file.
pub(crate) type Item = Result<Value, Problem>;

#[derive(Debug, PartialEq)]
pub(crate) enum Problem {
    /// Why a record, or a whole file, is not imported.
    Rejection(String),
    /// Something that was not taken as written. It stops no record.
    Warning(String),
}

impl<T: Into<String>> From<T> for Problem {
    fn from(error: T) -> Self {
        Self::Rejection(error.into())
    }
}

/// Takes each item with its line, and fails once nobody wants more.
type Sink<'a> = &'a mut dyn FnMut(u64, Item) -> io::Result<()>;

/// The same for items from several files.
type Found<'a> = &'a dyn Fn(Place, Item) -> io::Result<()>;

/// Whether a file's front matter keeps it from the team. If that cannot be read, the word counts.
pub fn is_marked_private(file: &str) -> bool {
    let read = front_matter::FrontMatter::read(file);
    read.map_or_else(|_| file.to_lowercase().contains("private"), |fields| fields.is_private)
}
