//! A type for each kind of id, so that one cannot be passed for another. An id's first letter tells
//! its kind, and it is read in any letter case.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(from = "String")]
        #[cfg_attr(feature = "postgres", derive(postgres_derive::ToSql, postgres_derive::FromSql))]
        #[cfg_attr(feature = "postgres", postgres(transparent))]
        pub struct $name(String);

        impl $name {
            pub const PREFIX: char = $prefix;

            pub fn with_digits(digits: &str) -> Self {
                Self(format!("{}{digits}", Self::PREFIX))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id.to_lowercase())
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

ids! {
    /// A note, through all of its versions.
    NoteId = 'm';
    /// A section of the knowledge base. It lasts as long as its heading or its text.
    SectionId = 'd';
    /// A summary. It is the same each time the summary is made.
    SummaryId = 's';
    /// A proposal of the reconciler, and what became of it.
    DecisionId = 'p';
    /// One run of the reconciler, or of a review.
    RunId = 'r';
}

/// What has taken a note's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, from = "String")]
pub enum Successor {
    Note(NoteId),
    /// The documentation contradicts the note.
    Section(SectionId),
}

impl Successor {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Note(id) => id.as_str(),
            Self::Section(id) => id.as_str(),
        }
    }

    pub fn note(&self) -> Option<&NoteId> {
        if let Self::Note(id) = self { Some(id) } else { None }
    }
}

impl From<String> for Successor {
    fn from(id: String) -> Self {
        match id.to_lowercase().starts_with(SectionId::PREFIX) {
            true => Self::Section(id.into()),
            false => Self::Note(id.into()),
        }
    }
}

/// What `get_memory` can read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, from = "String")]
pub enum ReadableId {
    Note(NoteId),
    Summary(SummaryId),
}

impl From<String> for ReadableId {
    fn from(id: String) -> Self {
        match id.to_lowercase().starts_with(SummaryId::PREFIX) {
            true => Self::Summary(id.into()),
            false => Self::Note(id.into()),
        }
    }
}

/// Lets these ids be arguments of a tool.
macro_rules! as_arguments {
    ($($name:ident),+) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                crate::argument::id_schema()
            }
        }
    )+};
}

as_arguments!(NoteId, Successor, ReadableId);
