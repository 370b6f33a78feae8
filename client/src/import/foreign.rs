//! Turns other memory tools' records into ours. Each is told by its fields.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{Item, Problem, dates};
use agent_memory_api::data_uri;

const UNKNOWN: &str = "content is missing, and this is no record of a known tool";

/// The records that one JSON value stands for, and any warnings about them.
pub fn items(mut value: Value) -> Vec<Item> {
    // One of our own exports is a copy of what a store holds, and has to arrive unchanged.
    if value["format"].is_null() || value["content"].is_null() {
        omit_data(&mut value);
    }
    let mut items = Vec::new();
    match records(value) {
        Ok(records) => {
            for mut record in records {
                let dated = read_dates(&mut record, &mut items);
                items.push(dated.map(|()| record).map_err(Problem::from));
            }
        }
        Err(error) => items.push(Err(error.into())),
    }
    items
}

fn omit_data(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(rest) = data_uri::omit(text) {
                *text = data_uri::close_up(&rest).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(omit_data),
        Value::Object(fields) => fields.values_mut().for_each(omit_data),
        _ => {}
    }
}

/// Rewrites each date of a record and of its history as RFC 3339.
fn read_dates(record: &mut Value, warnings: &mut Vec<Item>) -> Result<(), String> {
    for name in ["occurred_at", "created_at", "changed_at"] {
        let text = match &record[name] {
            Value::String(text) if !text.trim().is_empty() => text.clone(),
            Value::Number(count) => count.to_string(),
            _ => continue,
        };
        let warn = |message| warnings.push(Err(Problem::Warning(message)));
        record[name] = json!(dates::read(name, &text, warn)?);
    }
    let history = record.get_mut("history").and_then(Value::as_array_mut);
    history.into_iter().flatten().try_for_each(|version| read_dates(version, warnings))
}

fn records(value: Value) -> Result<Vec<Value>, String> {
    let Value::Object(fields) = value else { return Err("a record must be a JSON object".into()) };
    let record = Fields::new(fields);
    let has = |names: &[&str]| names.iter().any(|name| record.0.contains_key(*name));
    if has(&["memory_type", "content_hash", "metadata"]) && has(&["content"]) {
        return Ok(vec![memory_service(record)]);
    }
    if has(&["content"]) {
        return Ok(vec![record.0.into()]);
    }
    match () {
        _ if has(&["memory"]) => Ok(vec![mem0(record)]),
        _ if has(&["entitytype", "observations"]) => entity(record),
        _ if has(&["relationtype"]) => relation(record),
        _ if has(&["document", "metadata"]) => neo(record).map(|note| vec![note]),
        _ => Err(UNKNOWN.into()),
    }
}

/// Of the official MCP memory server. Each observation becomes a note that names its entity.
fn entity(mut record: Fields) -> Result<Vec<Value>, String> {
    let name = record.text("name").ok_or("the entity has no name")?;
    let kind = record.text("entitytype");
    let observations = Some(record.take("observations")).filter(|list| !list.is_null());
    let observations: Vec<String> = serde_json::from_value(observations.unwrap_or(json!([])))
        .map_err(|_| "observations must be a list of strings")?;
    let mut contents: Vec<_> = observations.iter().map(|fact| format!("{name}: {fact}")).collect();
    if contents.is_empty() {
        contents.push(kind.as_ref().map_or(name.clone(), |kind| format!("{name} ({kind})")));
    }
    let note = |content| {
        json!({
            "content": content,
            "tags": Vec::from_iter(&kind),
            "source": "mcp-memory",
        })
    };
    Ok(contents.into_iter().map(note).collect())
}

fn relation(mut record: Fields) -> Result<Vec<Value>, String> {
    let words = ["from", "relationtype", "to"].map(|name| record.text(name));
    let [Some(from), Some(verb), Some(to)] = words else {
        return Err("a relation needs from, to and relationType".into());
    };
    let content = format!("{from} {} {to}", verb.replace('_', " "));
    Ok(vec![json!({ "content": content, "tags": ["relation"], "source": "mcp-memory" })])
}

fn memory_service(mut record: Fields) -> Value {
    let mut tags = match record.take("tags") {
        Value::Array(tags) => tags,
        Value::String(tags) => tags.split(',').map(Value::from).collect(),
        _ => Vec::new(),
    };
    tags.extend(record.text("memory_type").map(Value::from));
    let (content, id) = (record.take("content"), record.take("content_hash"));
    let note = json!({
        "content": content,
        "id": id,
        "tags": tags,
        "created_at": record.take("created_at"),
    });
    record.finish(note, "mcp-memory-service")
}

fn mem0(mut record: Fields) -> Value {
    let note = json!({
        "content": record.take("memory"),
        "id": record.take("id"),
        "author": record.take("user_id"),
        "session_id": record.take("run_id"),
        "tags": record.take("categories"),
        "created_at": record.take("created_at"),
        "expires_at": record.take("expiration_date"),
    });
    record.finish(note, "mem0")
}

/// Of Neo.mjs Memory Core. Its vector is from another model, and is left behind.
fn neo(mut record: Fields) -> Result<Value, String> {
    record.take("embedding");
    let mut metadata =
        Fields::new(record.take("metadata").as_object().cloned().unwrap_or_default());
    let (mut content, mut missing) = (record.text("document").unwrap_or_default(), Vec::new());
    for label in ["Prompt", "Thought", "Response"] {
        let part = metadata.text(&label.to_lowercase()).filter(|part| !content.contains(part));
        missing.extend(part.map(|part| format!("\n{label}: {part}")));
    }
    content.extend(missing);
    if content.is_empty() {
        return Err(UNKNOWN.into());
    }
    let note = json!({
        "content": content.trim(),
        "id": record.take("id"),
        "session_id": metadata.take("sessionid"),
        "created_at": metadata.take("timestamp"),
    });
    record.0.insert("metadata".into(), metadata.0.into());
    Ok(record.finish(note, "neo"))
}

/// An object whose keys are in lower case. What is read from it is taken out.
struct Fields(Map<String, Value>);

impl Fields {
    fn new(fields: Map<String, Value>) -> Self {
        Self(fields.into_iter().map(|(name, value)| (name.trim().to_lowercase(), value)).collect())
    }

    fn take(&mut self, name: &str) -> Value {
        self.0.shift_remove(name).unwrap_or_default()
    }

    fn text(&mut self, name: &str) -> Option<String> {
        let text = match self.take(name) {
            Value::Null => return None,
            Value::String(text) => text,
            other => other.to_string(),
        };
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// What is left becomes provenance. A field that says where the note belongs still counts.
    fn finish(mut self, mut note: Value, tool: &str) -> Value {
        for name in
            ["project", "path", "repo", "visibility", "supersedes", "occurred_at", "session_id"]
        {
            if self.0.contains_key(name) {
                note[name] = self.take(name);
            }
        }
        // Other tools have no such field, so people put it among the metadata.
        let nested = self.0.get("metadata").and_then(Value::as_object).into_iter().flatten();
        if self.0.iter().chain(nested).any(|(name, value)| is_private_mark(name, value)) {
            note["visibility"] = "private".into();
        }
        self.0.retain(|_, value| !value.is_null() && *value != json!({}));
        let metadata = (!self.0.is_empty()).then(|| Value::from(self.0).to_string());
        note["provenance"] = json!({ "source": tool, "metadata": metadata });
        note
    }
}

fn is_private_mark(name: &str, value: &Value) -> bool {
    let says = |word: &str| value.as_str().is_some_and(|it| it.trim().eq_ignore_ascii_case(word));
    match name.to_lowercase().as_str() {
        "visibility" => says("private"),
        "private" | "is_private" => *value == true || says("true") || says("yes"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(value: Value) -> Value {
        items(value).pop().unwrap().unwrap()
    }

    #[test]
    fn dates_are_read_as_in_front_matter() {
        for value in [
            json!({ "content": "a", "created_at": "2024-03-05 01:00:00 +0100" }),
            json!({ "memory": "a", "created_at": "March 5th, 2024" }),
            json!({ "content": "a", "content_hash": "1", "created_at": 1709596800.0 }),
            json!({ "document": "a", "metadata": { "timestamp": "2024/03/05" } }),
        ] {
            assert_eq!(record(value)["created_at"], "2024-03-05T00:00:00Z");
        }
        let ambiguous = items(json!({ "memory": "a", "occurred_at": "01/02/2024" }));
        assert!(
            matches!(&ambiguous[..], [Err(Problem::Rejection(it))] if it.contains("01/02/2024"))
        );
        let template = items(json!({ "content": "a", "occurred_at": "TBD" }));
        let [Err(Problem::Warning(_)), Ok(note)] = &template[..] else { panic!("{template:?}") };
        assert!(note["occurred_at"].is_null());
    }

    #[test]
    fn a_private_mark_among_another_tools_metadata_counts() {
        for (metadata, visibility) in [
            (json!({ "Visibility": "Private" }), json!("private")),
            (json!({ "private": true }), json!("private")),
            (json!({ "private": false, "visibility": "org" }), Value::Null),
        ] {
            for text in ["memory", "content", "document"] {
                assert_eq!(
                    record(json!({ text: "a", "metadata": metadata }))["visibility"],
                    visibility
                );
            }
        }
    }

    #[test]
    fn embedded_data_is_left_out_of_all_but_our_own_exports() {
        let text = format!("![chart](data:image/png;base64,{})", "AAAA".repeat(100));
        for value in [json!({ "content": text }), json!({ "memory": text })] {
            assert_eq!(record(value)["content"], "![chart]([omitted:image/png])");
        }
        assert_eq!(record(json!({ "format": 1, "content": text }))["content"], text);
    }
}
