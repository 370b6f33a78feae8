//! One tree for front matter in YAML, TOML or JSON. It keeps scalars as they were written, with
//! their lines, and it keeps every one of several equal keys.

use std::collections::HashMap;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle};
use toml::de::{DeTable, DeValue};

const MAX_DEPTH: usize = 32;
/// The most that the anchors and aliases of one block may copy, as [`Node::size`] counts it.
const MAX_COPIED: usize = 256 << 10;

#[derive(Clone)]
pub enum Node {
    Scalar(Scalar),
    List(Vec<Node>),
    /// The keys are in lower case.
    Map(Vec<(String, Node)>),
}

#[derive(Clone)]
pub struct Scalar {
    pub text: String,
    pub line: u64,
}

/// What is wrong, and on which line of the file.
#[derive(Debug)]
pub struct Remark {
    pub line: u64,
    pub message: String,
}

impl Node {
    const NULL: Self = Self::List(Vec::new());

    /// All the scalars in it that are not blank, at any depth.
    pub fn scalars(&self) -> Vec<&Scalar> {
        match self {
            Self::Scalar(scalar) if scalar.text.trim().is_empty() => Vec::new(),
            Self::Scalar(scalar) => vec![scalar],
            _ => self.children().flat_map(Self::scalars).collect(),
        }
    }

    /// The same, for texts that may have a colon. YAML reads `- Error: disk full` as a key and a value.
    pub fn texts(&self) -> Vec<Scalar> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::texts).collect(),
            Self::Scalar(_) => self.scalars().into_iter().cloned().collect(),
            Self::Map(entries) => {
                let joined = |(key, value): &(String, Self)| {
                    let texts = value.texts().into_iter();
                    Vec::from_iter(
                        texts.map(|it| Scalar { text: format!("{key}: {}", it.text), ..it }),
                    )
                };
                entries.iter().flat_map(joined).collect()
            }
        }
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let items = if let Self::List(items) = self { &items[..] } else { &[] };
        items.iter().chain(self.entries().iter().map(|(_, value)| value))
    }

    /// One for each node, and one for each byte of text.
    fn size(&self) -> usize {
        let text = if let Self::Scalar(scalar) = self { scalar.text.len() } else { 0 };
        let keys: usize = self.entries().iter().map(|(key, _)| key.len()).sum();
        1 + text + keys + self.children().map(Self::size).sum::<usize>()
    }

    fn depth(&self) -> usize {
        self.children().map(|child| child.depth() + 1).max().unwrap_or_default()
    }

    fn within_depth(self, line: u64) -> Result<Self, Remark> {
        if self.depth() > MAX_DEPTH { Err(too_deep(line)) } else { Ok(self) }
    }
}

fn too_deep(line: u64) -> Remark {
    Remark { line, message: format!("it is nested more than {MAX_DEPTH} deep") }
}

fn key(text: &str) -> String {
    text.trim().to_lowercase()
}

/// Here and below, `first_line` is the line of the file on which `text` starts.
pub fn yaml(text: &str, first_line: u64) -> Result<Node, Remark> {
    let in_file = |line: usize| first_line + (line as u64).saturating_sub(1);
    // Each collection that is still open has its anchor, and its keys and values in turn.
    let (mut open, mut root) = (Vec::<(usize, Vec<Node>)>::new(), None);
    let (mut anchors, mut copied) = (HashMap::<usize, Node>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| Remark {
            line: in_file(error.marker().line()),
            message: error.info().into(),
        })?;
        let line = in_file(span.start.line());
        let (anchor, node) = match event {
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => {
                open.push((anchor, Vec::new()));
                if open.len() > MAX_DEPTH {
                    return Err(too_deep(line));
                }
                continue;
            }
            Event::MappingEnd => open.pop().map(|(anchor, items)| (anchor, pairs(items))),
            Event::SequenceEnd => open.pop().map(|(anchor, items)| (anchor, Node::List(items))),
            Event::Scalar(text, ScalarStyle::Plain, anchor, _)
                if ["", "~", "null", "Null", "NULL"].contains(&&*text) =>
            {
                Some((anchor, Node::NULL))
            }
            Event::Scalar(text, _, anchor, _) => {
                Some((anchor, Node::Scalar(Scalar { text: text.into(), line })))
            }
            Event::Alias(anchor) => anchors.get(&anchor).map(|node| {
                copied += node.size();
                (0, node.clone())
            }),
            _ => continue,
        }
        .ok_or_else(|| Remark { line, message: "an alias refers to itself".into() })?;
        if anchor != 0 {
            copied += node.size();
            anchors.insert(anchor, node.clone().within_depth(line)?);
        }
        if copied > MAX_COPIED {
            return Err(Remark { line, message: "its aliases expand to more than 256 KiB".into() });
        }
        match open.last_mut() {
            Some((_, items)) => items.push(node),
            None if root.is_none() => root = Some(node),
            None => return Err(Remark { line, message: "a second document starts here".into() }),
        }
    }
    root.unwrap_or(Node::Map(Vec::new())).within_depth(first_line)
}

fn pairs(keys_and_values: Vec<Node>) -> Node {
    let mut items = keys_and_values.into_iter();
    let entry = || {
        let name = items.next()?.scalars().first().map(|name| key(&name.text));
        Some((name.unwrap_or_default(), items.next()?))
    };
    Node::Map(std::iter::from_fn(entry).collect())
}

pub fn toml(text: &str, first_line: u64) -> Result<Node, Remark> {
    let source = Source::new(text, first_line);
    let table = DeTable::parse(text).map_err(|error| Remark {
        line: source.line(error.span().unwrap_or_default().start),
        message: error.message().into(),
    })?;
    source.toml(&DeValue::Table(table.into_inner()), 0..0).within_depth(first_line)
}

pub fn json(text: &str, first_line: u64) -> Result<Node, Remark> {
    let source = Source::new(text, first_line);
    let parsed = jsonc_parser::parse_to_ast(text, &<_>::default(), &<_>::default());
    let parsed = parsed.map_err(|error| Remark {
        line: source.line(error.range().start),
        message: error.kind().to_string(),
    })?;
    parsed.value.map_or(Node::NULL, |value| source.json(&value)).within_depth(first_line)
}

/// A block's text, for the parsers that give places as byte offsets.
struct Source<'a> {
    text: &'a str,
    first_line: u64,
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    fn new(text: &'a str, first_line: u64) -> Self {
        Self { text, first_line, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() }
    }

    fn line(&self, offset: usize) -> u64 {
        self.first_line + self.line_ends.partition_point(|end| *end < offset) as u64
    }

    fn scalar(&self, text: &str, offset: usize) -> Node {
        Node::Scalar(Scalar { text: text.into(), line: self.line(offset) })
    }

    fn toml(&self, value: &DeValue, span: std::ops::Range<usize>) -> Node {
        let node = |value: &toml::Spanned<DeValue>| self.toml(value.get_ref(), value.span());
        match value {
            DeValue::Table(table) => {
                Node::Map(table.iter().map(|(name, it)| (key(name.get_ref()), node(it))).collect())
            }
            DeValue::Array(items) => Node::List(items.iter().map(node).collect()),
            DeValue::String(text) => self.scalar(text, span.start),
            _ => self.scalar(&self.text[span.clone()], span.start),
        }
    }

    fn json(&self, value: &ast::Value) -> Node {
        match value {
            ast::Value::Object(object) => {
                let entry = |it: &ast::ObjectProp| (key(it.name.as_str()), self.json(&it.value));
                Node::Map(object.properties.iter().map(entry).collect())
            }
            ast::Value::Array(list) => {
                Node::List(list.elements.iter().map(|item| self.json(item)).collect())
            }
            ast::Value::NullKeyword(_) => Node::NULL,
            ast::Value::StringLit(text) => self.scalar(&text.value, value.start()),
            _ => self.scalar(&self.text[value.start()..value.end()], value.start()),
        }
    }
}
