//! A type for each kind of id, so that one cannot be passed for another. An id's first letter tells
//! its kind, and it is read in any letter case.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::ErrorCode;

const NOTE_LENGTH: usize = 11;
const SUMMARY_LENGTH: usize = 15;

/// A prefix that several ids have, with some of them.
#[derive(Debug)]
pub struct Ambiguous(String, Vec<String>);

/// Whether a text could be the start of a note's or a summary's id, and not all of it.
pub fn is_prefix(text: &str) -> bool {
    let length = if text.starts_with(['s', 'S']) { SUMMARY_LENGTH } else { NOTE_LENGTH };
    (1..length).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// The one of the `known` ids that begins with `typed`, or `typed` itself if none does.
pub fn complete<'a>(
    typed: &str,
    known: impl Iterator<Item = &'a str>,
) -> Result<String, Ambiguous> {
    let typed = typed.trim().to_lowercase();
    let matches: BTreeSet<_> =
        known.filter(|id| !typed.is_empty() && id.starts_with(&typed)).collect();
    match matches.first() {
        Some(&only) if matches.len() == 1 || only == typed => Ok(only.into()),
        Some(_) => Err(Ambiguous(typed, matches.into_iter().take(5).map(String::from).collect())),
        None => Ok(typed),
    }
}

impl fmt::Display for Ambiguous {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, Self(prefix, ids)) = (ErrorCode::InvalidArgument, self);
        write!(
            f,
            "{code}: {prefix} is ambiguous, as it begins {}; type more of it",
            ids.join(" and ")
        )
    }
}

impl std::error::Error for Ambiguous {}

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

as_arguments!(NoteId, DecisionId, RunId, Successor, ReadableId);
