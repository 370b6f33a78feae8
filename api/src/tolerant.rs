//! Wrappers that let a client read the results of a server that is newer than itself.

use std::fmt;
use std::ops::Deref;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A keyword in a result: one that this release knows, or one that a later release has added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Open<T> {
    Known(T),
    Other(String),
}

impl<T> From<T> for Open<T> {
    fn from(keyword: T) -> Self {
        Self::Known(keyword)
    }
}

impl<T: PartialEq> PartialEq<T> for Open<T> {
    fn eq(&self, other: &T) -> bool {
        matches!(self, Self::Known(keyword) if keyword == other)
    }
}

impl<T: fmt::Display> fmt::Display for Open<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(keyword) => keyword.fmt(f),
            Self::Other(word) => f.pad(word),
        }
    }
}

/// A value that is read as a `T` and written again as it came, with the fields that `T` lacks.
#[derive(Clone, Debug)]
pub struct Verbatim<T> {
    value: T,
    json: Value,
}

impl<T: DeserializeOwned> Verbatim<T> {
    pub fn read(json: Value) -> serde_json::Result<Self> {
        Ok(Self { value: T::deserialize(&json)?, json })
    }
}

impl<T> Verbatim<T> {
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Verbatim<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Serialize for Verbatim<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(output)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verbatim<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(input)?).map_err(D::Error::custom)
    }
}
