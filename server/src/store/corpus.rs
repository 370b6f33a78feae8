//! What notes and sections have in common, so that one ranking serves both.

use tokio_postgres::Row;

use super::bindings::Bindings;
use crate::domain::fusion::Scorable;
use crate::domain::period::Period;

/// A table of texts, with its postings, passages and backlog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Notes,
    Sections,
}

/// The texts that one search may find. A filter is one.
pub trait Corpus: Clone + Send + Sync {
    type Entry: Entry;
    const INDEX: Index;

    /// A condition on the text `n` that admits at most one version of it.
    fn condition(&self, bindings: &mut Bindings) -> String;

    /// Those of the texts that are from a period, if they have dates.
    fn during(&self, _period: Period) -> Option<Self> {
        None
    }

    /// A filter that admits about the same texts and reads only what `tallies` has, if there is one.
    fn for_tallies(&self) -> Option<Self> {
        None
    }
}

/// About how many texts there are, and the share of them that passes a filter.
pub struct Extent {
    pub all: f64,
    pub share: f64,
}

/// What ranking knows of a text without reading it.
pub trait Entry: Scorable + Clone + Send + Sync {
    type Id: AsRef<str> + Clone + Eq + std::hash::Hash + Send + Sync;
    const COLUMNS: &str;

    fn read(row: &Row) -> Self;
    fn id(&self) -> &Self::Id;
    fn revision(&self) -> i32;
}

/// An expression for what the HNSW index has of a vector. pgvector indexes 4,000 numbers at most, so
/// a longer vector is nominated by its first 4,000, and then scored whole.
pub(super) fn indexed_part(vector: &str, dimension: i32) -> String {
    match dimension {
        ..=4000 => format!("{vector}::halfvec({dimension})"),
        _ => format!("subvector({vector}, 1, 4000)::halfvec(4000)"),
    }
}

impl Index {
    pub const ALL: [Self; 2] = [Self::Notes, Self::Sections];

    /// `sql` with `:texts`, `:postings`, `:passages` and `:backlog` written out.
    pub(super) fn tables_in(self, sql: &str) -> String {
        let (texts, prefix) = match self {
            Self::Notes => ("notes", ""),
            Self::Sections => ("sections", "section_"),
        };
        ["postings", "passages", "backlog"]
            .iter()
            .fold(sql.replace(":texts", texts), |sql, name| {
                sql.replace(&format!(":{name}"), &format!("{prefix}{name}"))
            })
    }
}
