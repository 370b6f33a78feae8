//! Finds where a block of front matter starts and ends, and which language it is in.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::loose_yaml::{self, BlockScalar};
use super::tree::{self, Node, Remark};
use super::{FIELDS, privacy};

const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Yaml,
    Toml,
    Json,
}

/// Text that is fenced as front matter is. It can also be a paragraph between two rules.
pub struct Block<'a> {
    pub syntax: Syntax,
    /// What is between the fences.
    pub text: &'a str,
    /// The offset in the file of what follows the block.
    pub end: usize,
    /// The line that opens it.
    pub line: u64,
    first_line_of_text: u64,
    pub is_closed: bool,
}

impl<'a> Block<'a> {
    /// The block that follows this offset, with nothing but white space before it.
    pub fn at(file: &'a str, offset: usize) -> Option<Self> {
        let rest =
            file[offset..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (start, opener) = (file.len() - rest.len(), rest.split_inclusive('\n').next()?);
        let (syntax, fence) = match opener.split(" #").next()?.trim_end() {
            "---" | "---yaml" => (Syntax::Yaml, Some("---")),
            "---toml" => (Syntax::Toml, Some("---")),
            "---json" => (Syntax::Json, Some("---")),
            "+++" => (Syntax::Toml, Some("+++")),
            _ if rest.strip_prefix('{')?.trim_start().starts_with('"') => (Syntax::Json, None),
            _ => return None,
        };
        let inside = start + fence.map_or(0, |_| opener.len());
        let rest = &file[inside..];
        let closer = match fence {
            Some(fence) => closing_fence(rest, fence),
            None => json_length(rest).map(|length| length..length),
        };
        let is_closed = closer.is_some();
        let closer = closer.unwrap_or_else(|| {
            let length = length_of_fields(rest);
            length..length
        });
        let line = 1 + file[..start].matches('\n').count() as u64;
        let (text, end) = (&rest[..closer.start], inside + closer.end);
        let first_line_of_text = line + u64::from(fence.is_some());
        Some(Self { syntax, text, end, line, first_line_of_text, is_closed })
    }

    /// Gives a mapping.
    pub fn parse(&self) -> Result<Node, Remark> {
        let fault = |message: &str| Err(Remark { line: self.line, message: message.into() });
        let parse = match self.syntax {
            _ if !self.is_closed => return fault("it is never closed"),
            _ if self.text.len() > MAX_BYTES => return fault("it is larger than 64 KiB"),
            Syntax::Yaml => loose_yaml::parse,
            Syntax::Toml => tree::toml,
            Syntax::Json => tree::json,
        };
        match parse(self.text, self.first_line_of_text)? {
            node @ Node::Map(_) => Ok(node),
            _ => fault("it is no list of keys and values"),
        }
    }

    /// Whether a line of it sets a field that an import uses, however broken the rest is.
    pub fn names_a_field(&self) -> bool {
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            let field = format!(r#"(?im)^[ \t{{"'-]*({})["']?[ \t]*[:=]"#, FIELDS.join("|"));
            Regex::new(&field).expect("a valid pattern")
        });
        FIELD.is_match(self.text) || privacy::has_field(self.text)
    }

    /// Whether a line of it says where or when a rule applies.
    pub fn names_a_trigger(&self) -> bool {
        let keys = ["globs", "paths", "applyto", "alwaysapply", "commands", "errors", "guard"];
        let mut found = self.text.lines().filter_map(|line| line.split_once([':', '=']));
        found.any(|(key, _)| keys.contains(&key.trim_end().to_lowercase().as_str()))
    }

    /// Whether its first line, after any comments, has a key of one word. Prose seldom does.
    pub fn starts_with_a_key(&self) -> bool {
        let mut lines = self.text.lines().map(str::trim);
        lines.find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(has_key)
    }
}

fn has_key(line: &str) -> bool {
    let key = line.split_once([':', '=']).map(|(key, _)| key.trim());
    key.is_some_and(|key| !key.is_empty() && !key.contains(' '))
}

/// Each line, with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        end += line.len();
        (end - line.len(), line)
    })
}

fn closing_fence(text: &str, fence: &str) -> Option<Range<usize>> {
    let mut block_scalar = BlockScalar::default();
    let (at, line) = lines(text).find(|(_, line)| {
        !block_scalar.holds(line)
            && (line.trim() == fence || fence == "---" && line.trim() == "...")
    })?;
    Some(at..at + line.len())
}

/// Hugo's JSON has no fences. If it is not strict JSON, a line with only a brace ends it.
fn json_length(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next()? {
        Ok(_) => Some(values.byte_offset()),
        Err(_) => lines(text).find(|(_, line)| line.trim_end() == "}").map(|(at, _)| at + 1),
    }
}

/// A block that is never closed is taken to end at the first paragraph that starts with no key.
fn length_of_fields(text: &str) -> usize {
    let (mut has_begun, mut follows_blank) = (false, false);
    for (at, line) in lines(text) {
        let is_blank = line.trim().is_empty();
        if has_begun
            && follows_blank
            && !is_blank
            && !line.starts_with([' ', '['])
            && !has_key(line)
        {
            return at;
        }
        (has_begun, follows_blank) = (has_begun || !is_blank, is_blank);
    }
    text.len()
}
