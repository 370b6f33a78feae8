//! The types of arguments that are read by a rule of their own. Each names its rule in its schema.

use std::borrow::Cow;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::limits::MAX_CONTENT_BYTES;
use crate::schema::RULE;

/// The text of a note. Unlike other texts it is not trimmed, and a blank one is an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-rule" = "verbatim", "maxLength" = MAX_CONTENT_BYTES))]
pub struct NoteText(pub String);

/// A time for which a bare date means the day's first instant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-rule" = "start"))]
pub struct Start(#[schemars(with = "String")] pub Timestamp);

/// A time for which a bare date means the day's last instant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-rule" = "end"))]
pub struct End(#[schemars(with = "String")] pub Timestamp);

/// When a note expires: a time, a span from now such as `30d`, or `never`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(with = "String", extend("x-rule" = "expiry"))]
pub enum Expiry {
    Never,
    #[serde(untagged)]
    At(Timestamp),
}

impl Expiry {
    pub fn instant(self) -> Option<Timestamp> {
        if let Self::At(instant) = self { Some(instant) } else { None }
    }
}

/// One object of a list, or why the server's parser rejected it. A rejected one stops no other.
#[derive(Clone, Debug, Deserialize)]
pub struct Checked<T>(pub Result<T, String>);

impl<T: JsonSchema> JsonSchema for Checked<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        schema.insert(RULE.into(), "checked".into());
        schema
    }
}

/// The schema of every kind of id.
pub(crate) fn id_schema() -> Schema {
    json_schema!({ "type": "string", "maxLength": (crate::limits::MAX_ID_BYTES) })
}

impl From<Start> for Timestamp {
    fn from(Start(instant): Start) -> Self {
        instant
    }
}

impl From<End> for Timestamp {
    fn from(End(instant): End) -> Self {
        instant
    }
}
