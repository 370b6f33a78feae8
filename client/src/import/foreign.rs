//! Turns other memory tools' records into ours. Each is told by its fields.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

/// A count past this is of milliseconds: as seconds it would be the year 5138.
const MILLISECONDS_FROM: f64 = 1e11;

pub fn records(value: Value) -> Result<Vec<Value>, String> {
    let Value::Object(fields) = value else { return Err("a record must be a JSON object".into()) };
    let mut record = Fields::new(fields);
    let has = |names: &[&str]| names.iter().any(|name| record.0.contains_key(*name));
    if has(&["memory_type", "content_hash", "metadata"]) && has(&["content"]) {
        return Ok(vec![memory_service(record)]);
    }
    if has(&["content"]) {
        for name in ["occurred_at", "created_at"] {
            let instant = record.time(name);
            record.0.insert(name.into(), instant);
        }
        return Ok(vec![record.0.into()]);
    }
    match () {
        _ if has(&["memory"]) => Ok(vec![mem0(record)]),
        _ if has(&["entitytype", "observations"]) => entity(record),
        _ if has(&["relationtype"]) => relation(record),
        _ if has(&["document", "metadata"]) => Ok(vec![neo(record)]),
        _ => Err("content is missing, and this is no record of a known tool".into()),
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
        "created_at": record.time("created_at"),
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
        "created_at": record.time("created_at"),
    });
    record.finish(note, "mem0")
}

/// Of Neo.mjs Memory Core. Its vector is from another model, and is left behind.
fn neo(mut record: Fields) -> Value {
    record.take("embedding");
    let mut metadata =
        Fields::new(record.take("metadata").as_object().cloned().unwrap_or_default());
    let (mut content, mut missing) = (record.text("document").unwrap_or_default(), Vec::new());
    for label in ["Prompt", "Thought", "Response"] {
        let part = metadata.text(&label.to_lowercase()).filter(|part| !content.contains(part));
        missing.extend(part.map(|part| format!("\n{label}: {part}")));
    }
    content.extend(missing);
    let note = json!({
        "content": content.trim(),
        "id": record.take("id"),
        "session_id": metadata.take("sessionid"),
        "created_at": metadata.time("timestamp"),
    });
    record.0.insert("metadata".into(), metadata.0.into());
    record.finish(note, "neo")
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

    /// A count since 1970 becomes RFC 3339. The server reads, or refuses, every other spelling.
    fn time(&mut self, name: &str) -> Value {
        let value = self.take(name);
        let count = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        // A smaller one is more likely a year, or a date such as 20260301.
        let micros = count.filter(|count| *count >= 1e8).map(|count| {
            (count * if count < MILLISECONDS_FROM { 1e6 } else { 1e3 }).round() as i64
        });
        micros
            .and_then(|micros| Timestamp::from_microsecond(micros).ok())
            .map_or(value, |at| json!(at))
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
        self.0.retain(|_, value| !value.is_null() && *value != json!({}));
        let metadata = (!self.0.is_empty()).then(|| Value::from(self.0).to_string());
        note["provenance"] = json!({ "source": tool, "metadata": metadata });
        note
    }
}
