//! The fields above a Markdown file's text, in one or more blocks of YAML, TOML or JSON.

mod block;
mod loose_yaml;
mod privacy;
mod tree;

use jiff::Timestamp;

use self::block::{Block, Syntax};
use self::tree::Node;
pub use self::tree::{Remark, Scalar};
use super::dates;

/// The fields that an import uses.
const FIELDS: [&str; 11] = [
    "title",
    "name",
    "description",
    "project",
    "tags",
    "type",
    "visibility",
    "private",
    "occurred_at",
    "date",
    "author",
];
/// Those of rules and of decision records. Other text has such keys too, so they count only in a
/// block that is front matter anyway.
const FURTHER_FIELDS: [&str; 15] = [
    "globs",
    "paths",
    "applyto",
    "alwaysapply",
    "trigger",
    "pinned",
    "when",
    "commands",
    "errors",
    "guard",
    "status",
    "supersedes",
    "superseded_by",
    "superseded-by",
    "supersededby",
];
/// Claude Code, Hugo and Zola keep fields under these keys. The last is YAML's merge key.
const CONTAINERS: [&str; 5] = ["metadata", "params", "extra", "taxonomies", "<<"];
const MAX_BLOCKS: usize = 16;

#[derive(Default)]
pub struct FrontMatter {
    pub title: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub project: Option<String>,
    pub author: Option<String>,
    pub tags: Vec<String>,
    pub types: Vec<String>,
    pub occurred_at: Option<Timestamp>,
    pub is_private: bool,
    /// The offset at which the text of the notes starts.
    pub body: usize,
    /// The offset at which headings count. Before it are any fenced blocks that are kept as text.
    pub markdown: usize,
    pub warnings: Vec<Remark>,
    fields: Fields,
}

/// The values of each field, in the order in which they count.
#[derive(Default)]
struct Fields(Vec<(String, Node)>);

impl FrontMatter {
    /// An error says why the file must not be imported.
    pub fn read(file: &str) -> Result<Self, Remark> {
        let mut matter = Self::default();
        let fields = matter.read_blocks(file)?;
        matter.read_visibility(file, &fields)?;
        [matter.title, matter.name, matter.description, matter.project, matter.author] =
            ["title", "name", "description", "project", "author"]
                .map(|key| matter.single(&fields, key).map(|value| value.text));
        (matter.tags, matter.types) = (fields.list("tags"), fields.list("type"));
        for key in ["occurred_at", "date"] {
            if matter.occurred_at.is_none()
                && let Some(Scalar { text, line }) = matter.single(&fields, key)
            {
                let date = dates::read(key, &text, |message| matter.warn(line, message));
                matter.occurred_at = date.map_err(|message| Remark { line, message })?;
            }
        }
        Ok(Self { fields, ..matter })
    }

    /// Whether a file's front matter says that it is private, whatever else is wrong with it.
    pub fn marks_private(file: &str) -> bool {
        let mut matter = Self::default();
        let _ = matter.read_blocks(file);
        matter.is_private
    }

    /// A field's text, or each item of its list, as it is written.
    pub fn texts(&self, key: &str) -> Vec<Scalar> {
        self.fields.values(key).flat_map(Node::texts).collect()
    }

    /// None if the field is absent or empty.
    pub fn flag(&self, key: &str) -> Result<Option<bool>, Remark> {
        let Some(Scalar { text, line }) = self.texts(key).into_iter().next() else {
            return Ok(None);
        };
        match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Some(true)),
            "false" | "no" | "off" => Ok(Some(false)),
            _ => Err(Remark { line, message: format!("{key} is {text:.60}; write true or false") }),
        }
    }

    fn read_blocks(&mut self, file: &str) -> Result<Fields, Remark> {
        let mut fields = Fields::default();
        for place in 0..MAX_BLOCKS {
            let Some(block) = Block::at(file, self.markdown) else { break };
            // Only the first fenced block is front matter even without a field that is used here.
            let is_expected = place == 0
                && block.syntax != Syntax::Json
                && (block.syntax == Syntax::Toml || block.starts_with_a_key());
            match block.parse() {
                Ok(node) => {
                    let (own, is_private) = (Fields::of(&node), privacy::is_marked(&node));
                    let is_empty = place == 0 && node.entries().is_empty();
                    let has_a_field = own.0.iter().any(|(key, _)| FIELDS.contains(&key.as_str()));
                    let is_matter = is_expected || is_empty || is_private || has_a_field;
                    if is_matter && self.body == self.markdown {
                        self.body = block.end;
                    }
                    self.is_private |= is_private;
                    if is_matter {
                        fields.0.extend(own.0);
                    }
                }
                Err(Remark { line, message }) if is_expected || block.names_a_field() => {
                    let fault = format!("the front matter cannot be read ({message})");
                    if privacy::is_mentioned(block.text) {
                        let advice = "it may say who can see the note, so correct it first";
                        return Err(Remark { line, message: format!("{fault}; {advice}") });
                    }
                    if block.names_a_trigger() {
                        let advice = "it says when its rules apply, so correct it first";
                        return Err(Remark { line, message: format!("{fault}; {advice}") });
                    }
                    self.warn(line, format!("{fault}, so it is imported as text"));
                }
                // It was a rule above ordinary Markdown.
                Err(_) => break,
            }
            self.markdown = block.end;
        }
        Ok(fields)
    }

    fn read_visibility(&mut self, file: &str, fields: &Fields) -> Result<(), Remark> {
        if self.is_private {
            return Ok(());
        }
        let other_than = |key, words: &[&str]| {
            let mut values = fields.values(key).flat_map(Node::scalars);
            values.find(|value| !words.contains(&value.text.trim().to_lowercase().as_str()))
        };
        let doubt = match other_than("private", &["false", "no", "off", "n", "0"]) {
            Some(value) => Some((value.line, "private is neither true nor false")),
            None => privacy::stray_mark(file, self.body).map(|line| {
                (line, "this line is no field of the front matter, but reads as a mark")
            }),
        };
        if let Some((line, cause)) = doubt {
            self.is_private = true;
            self.warn(line, format!("{cause}, so the file is imported as private"));
        } else if let Some(Scalar { text, line }) = other_than("visibility", &["team", "public"]) {
            let message = format!("visibility {text:.60} is unknown; write team or private");
            return Err(Remark { line: *line, message });
        }
        Ok(())
    }

    /// The first value of a field that can have only one. A list becomes one text.
    fn single(&mut self, fields: &Fields, key: &str) -> Option<Scalar> {
        let mut values = fields.values(key).filter_map(|value| {
            // An author can be a mapping, with a name and an address.
            let name = value.entries().iter().find(|(key, _)| key == "name");
            let scalars = name.map_or(value, |(_, name)| name).scalars();
            let parts: Vec<_> = scalars.iter().map(|scalar| scalar.text.trim()).collect();
            Some(Scalar { text: parts.join(", ").replace('\n', " "), line: scalars.first()?.line })
        });
        let first = values.next()?;
        if let Some(other) = values.find(|other| other.text != first.text) {
            self.warn(other.line, format!("{key} is also on line {}, which is used", first.line));
        }
        Some(first)
    }

    fn warn(&mut self, line: u64, message: String) {
        self.warnings.push(Remark { line, message });
    }
}

impl Fields {
    /// Those at the top level, and then those in a container.
    fn of(mapping: &Node) -> Self {
        let under = |keys: &'static [&str]| {
            mapping.entries().iter().filter(|(key, _)| keys.contains(&key.as_str()))
        };
        let nested = under(&CONTAINERS).flat_map(|(_, inner)| Self::of(inner).0);
        Self(under(&FIELDS).chain(under(&FURTHER_FIELDS)).cloned().chain(nested).collect())
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &Node> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value)
    }

    /// The items of all its values. One text can hold several, as `a, b` or `#a #b` does.
    fn list(&self, key: &str) -> Vec<String> {
        let mut items = Vec::new();
        for Scalar { text, .. } in self.values(key).flat_map(Node::scalars) {
            let text = text.trim().trim_matches(['[', ']']).replace(" #", ",#");
            let parts = text.split([',', '\n']).map(|item| item.trim().trim_matches(['"', '\'']));
            items.extend(parts.filter(|item| !item.is_empty()).map(String::from));
        }
        items
    }
}

#[cfg(test)]
mod tests;
