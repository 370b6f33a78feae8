//! What notes and sections have in common, so that one ranking serves both.

use postgres_from_row::FromRow;

use super::bindings::Bindings;
use crate::domain::fusion::Scorable;
use crate::domain::period::Period;

/// Which texts are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    Notes,
    /// Every version of the notes, for a search with `as_of`.
    History,
    Sections,
}

/// The names of an index's tables. Those of all three have one shape, so the same statements search any.
pub(super) struct Tables {
    pub texts: &'static str,
    pub postings: &'static str,
    pub passages: &'static str,
}

/// The texts that one search may find. A filter is one.
pub trait Corpus: Clone + Send + Sync {
    type Entry: Entry;

    fn index(&self) -> Index;

    /// A condition on the text `n` that admits at most one version of it.
    fn condition(&self, bindings: &mut Bindings) -> String;

    /// A part of that condition which needs only the text's `id`, and is cheaper than reading its row.
    fn condition_on_id(&self, _id: &str, _bindings: &mut Bindings) -> String {
        "true".into()
    }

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
#[derive(FromRow)]
pub struct Extent {
    pub all: f64,
    pub share: f64,
}

/// What ranking knows of a text without reading it.
pub trait Entry: FromRow + Scorable + Clone + Send + Sync {
    type Id: AsRef<str> + Clone + Eq + std::hash::Hash + Send + Sync;
    const COLUMNS: &str;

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
    /// Those that have a backlog and a vector index.
    pub const ALL: [Self; 2] = [Self::Notes, Self::Sections];

    pub(super) fn tables(self) -> Tables {
        let [texts, postings, passages] = match self {
            Self::Notes => ["notes", "postings", "passages"],
            Self::History => ["note_versions", "all_postings", "all_passages"],
            Self::Sections => ["sections", "section_postings", "section_passages"],
        };
        Tables { texts, postings, passages }
    }
}
