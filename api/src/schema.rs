//! Turns a request's type into the rules that a server reads it by, and the schema that it publishes.
//!
//! schemars derives a full schema from the type, with comments as descriptions and with the limits.
//! Some clients accept only a flat object with one plain type for each property, so the full schema
//! is reduced to [`Rules`], and the published one is written from those.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The keyword under which a type in [`argument`](crate::argument) names its rule.
pub(crate) const RULE: &str = "x-rule";

/// What a tool does, and the arguments that it takes.
#[derive(Debug)]
pub struct Rules {
    pub description: String,
    pub fields: Vec<Field>,
}

/// An argument, or a field of an object within one.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub is_required: bool,
    pub description: String,
}

/// How a value is read.
#[derive(Clone, Debug)]
pub enum Kind {
    /// A text that is kept exactly, of up to this many bytes. A blank one is an error.
    Verbatim(usize),
    /// A text that is trimmed, of up to this many bytes. A blank one is absent.
    Text(usize),
    /// A list of up to `count` texts, each of up to `bytes` bytes.
    Texts {
        count: usize,
        bytes: usize,
        /// What separates them if they come as one text: a comma, or for sentences a line break.
        separator: char,
    },
    /// One of these words, in any letter case.
    Choice(Vec<String>),
    /// A whole number from 1 up to this.
    Count(i32),
    Flag,
    /// A time, for which a bare date means its first instant.
    Start,
    /// A time, for which a bare date means its last instant.
    End,
    /// Such a time, or a span from now, or `never`.
    Expiry,
    Object(Vec<Field>),
    /// A list of objects.
    List(Vec<Field>),
    /// A list of up to this many objects, each of which is accepted or rejected by itself.
    Batch(Vec<Field>, usize),
}

impl Rules {
    /// # Panics
    ///
    /// If a field is of a type that has no rule, or is a text or a list of texts without a limit.
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
        Self { description: description(&schema), fields: fields(&schema) }
    }

    /// The schema for `tools/list`.
    pub fn flat_schema(&self) -> Map<String, Value> {
        let property = |field: &Field| {
            let mut property = field.kind.flat_schema();
            property["description"] = field.description.as_str().into();
            (field.name.clone(), property)
        };
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.fields.iter().map(property).collect());
        let required = self.fields.iter().filter(|field| field.is_required);
        let required: Vec<_> = required.map(|field| field.name.as_str()).collect();
        schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
        schema
    }
}

impl Kind {
    fn of(schema: &Value) -> Option<Self> {
        let limit = |keyword: &str| schema[keyword].as_u64().map(|limit| limit as usize);
        let items = &schema["items"];
        // An optional field has a list of types, which ends with `null`.
        let plain_type = schema["type"].as_str().or(schema["type"][0].as_str())?;
        Some(match (plain_type, schema[RULE].as_str()) {
            ("string", Some("verbatim")) => Self::Verbatim(limit("maxLength")?),
            ("string", Some("start")) => Self::Start,
            ("string", Some("end")) => Self::End,
            ("string", Some("expiry")) => Self::Expiry,
            ("string", None) if schema["enum"].is_array() => Self::Choice(words(&schema["enum"])),
            ("string", None) => Self::Text(limit("maxLength")?),
            ("integer", None) => Self::Count(limit("maximum").map_or(i32::MAX, |max| max as i32)),
            ("boolean", None) => Self::Flag,
            ("object", _) => Self::Object(fields(schema)),
            ("array", rule) => match Self::of(items)? {
                Self::Text(bytes) => {
                    let separator = if rule == Some("lines") { '\n' } else { ',' };
                    Self::Texts { count: limit("maxItems")?, bytes, separator }
                }
                Self::Object(fields) if items[RULE] == "checked" => {
                    Self::Batch(fields, limit("maxItems")?)
                }
                Self::Object(fields) => Self::List(fields),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn flat_schema(&self) -> Value {
        match self {
            Self::Verbatim(_) | Self::Text(_) | Self::Start | Self::End | Self::Expiry => {
                json!({"type": "string"})
            }
            Self::Texts { .. } => json!({"type": "array", "items": {"type": "string"}}),
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
            Self::Count(_) => json!({"type": "integer"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Object(_) => json!({"type": "object"}),
            Self::List(_) | Self::Batch(..) => {
                json!({"type": "array", "items": {"type": "object"}})
            }
        }
    }
}

fn fields(object: &Value) -> Vec<Field> {
    let required = words(&object["required"]);
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        kind: Kind::of(schema)
            .unwrap_or_else(|| panic!("{name} needs a limit, or a type with a rule: {schema}")),
        is_required: required.contains(name),
        description: description(schema),
    };
    object["properties"].as_object().into_iter().flatten().map(field).collect()
}

/// A comment without its line breaks.
fn description(schema: &Value) -> String {
    let comment = schema["description"].as_str().unwrap_or_default();
    comment.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}

#[cfg(test)]
#[allow(dead_code, reason = "only the schemas of these types are read")]
mod tests {
    use super::*;
    use crate::Visibility;
    use crate::argument::End;

    #[test]
    fn the_published_schema_has_plain_types_and_no_rules() {
        /// Does one
        /// thing.
        #[derive(JsonSchema)]
        struct Request {
            /// A name.
            #[schemars(length(max = 9))]
            name: String,
            /// Who.
            visibility: Option<Visibility>,
            /// When.
            until: Option<End>,
        }
        let rules = Rules::of::<Request>();
        assert_eq!(rules.description, "Does one thing.");
        let kinds: Vec<_> = rules.fields.iter().map(|field| &field.kind).collect();
        assert!(matches!(kinds[..], [Kind::Text(9), Kind::Choice(_), Kind::End]), "{kinds:?}");
        let properties = json!({
            "name": { "type": "string", "description": "A name." },
            "visibility": { "type": "string", "enum": ["team", "private"], "description": "Who." },
            "until": { "type": "string", "description": "When." },
        });
        assert_eq!(
            Value::from(rules.flat_schema()),
            json!({ "type": "object", "properties": properties, "required": ["name"] })
        );
    }

    #[test]
    #[should_panic(expected = "name needs a limit")]
    fn a_text_without_a_limit_is_no_argument() {
        #[derive(JsonSchema)]
        struct Request {
            name: Option<String>,
        }
        Rules::of::<Request>();
    }
}
