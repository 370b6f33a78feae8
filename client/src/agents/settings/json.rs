//! Reads and edits JSON settings, which may have comments.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

/// An empty text reads as null.
pub fn read(text: &str) -> Result<Value> {
    let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &Default::default())?;
    Ok(root.to_serde_value().unwrap_or_default())
}

/// Null takes the field away.
pub fn set(object: &CstObject, name: &str, value: Value) {
    match (object.get(name), value) {
        (Some(old), Value::Null) => old.remove(),
        (Some(old), value) => old.set_value(input(value)),
        (None, Value::Null) => {}
        (None, value) => drop(object.append(name, input(value))),
    }
}

/// The same for a field of the object `outer`, which is created if need be.
pub fn set_within(object: &CstObject, outer: &str, name: &str, value: Value) -> Result<()> {
    let inner = object.object_value_or_create(outer);
    set(&inner.with_context(|| format!("`{outer}` is not an object"))?, name, value);
    Ok(())
}

/// An object's fields that are null are left out.
pub fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => truth.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
            CstInputValue::Object(fields.map(|(name, value)| (name, input(value))).collect())
        }
    }
}

/// Takes a field away if its list or object has nothing left, not even a comment.
pub fn remove_if_empty(object: &CstObject, name: &str) {
    let field =
        object.get(name).filter(|it| it.value().is_some_and(|it| is_empty(&it.to_string())));
    field.into_iter().for_each(|field| field.remove());
}

/// The text of the settings, or none at all if they have nothing left.
pub fn unless_empty(root: &CstRootNode) -> String {
    Some(root.to_string()).filter(|text| !is_empty(text)).unwrap_or_default()
}

fn is_empty(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}
