//! What one file defines, and which names it has outside its comments.

mod fingerprint;
mod notebook;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use self::syntax::Syntax;
use crate::language::{FileKind, Language};
use crate::values::{self, Assignment};
use crate::words;

const CONSTRUCTORS: [&str; 6] =
    ["__init__", "__construct", "constructor", "init", "initialize", "new"];

#[derive(Default)]
pub struct Symbols {
    pub definitions: Vec<Definition>,
    /// The file's text, with spaces in place of its comments.
    code: String,
    /// The parts in which a definition could hide, such as a macro's arguments or a syntax error.
    unparsed: Vec<Range<usize>>,
    /// The code without its layout, made on first use.
    tokens: OnceCell<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    /// The class, type or module that it is a member of.
    pub owner: Option<String>,
    /// The first line is 1.
    pub line: usize,
    /// What it extends or implements.
    pub bases: Vec<String>,
    #[serde(skip)]
    pub(crate) body: Body,
}

/// What a definition has beside its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Body {
    /// It stays the same when only the name, the layout or a comment changes.
    pub fingerprint: u64,
    /// The whole definition, its name, and what stands between the name and its block.
    pub range: Range<usize>,
    pub name: Range<usize>,
    pub signature: Range<usize>,
    /// False for a constant, a field or a mere declaration.
    pub has_block: bool,
}

impl Symbols {
    pub fn of(path: &str, text: &str) -> Self {
        match FileKind::of(path) {
            FileKind::Source(language) => Self::parse(language, text),
            FileKind::Notebook => match notebook::code_of(text) {
                Some((Some(language), code)) => Self::parse(language, &code),
                Some((None, code)) => Self::unparsed(&code),
                None => Self::unparsed(text),
            },
            FileKind::Text => Self::unparsed(text),
            FileKind::Inert => Self::default(),
        }
    }

    fn unparsed(text: &str) -> Self {
        let (code, whole) = (blanked(text, &likely_comments(text)), 0..text.len());
        Self { code, unparsed: vec![whole], ..Self::default() }
    }

    fn parse(language: Language, text: &str) -> Self {
        let (mut symbols, mut comments) = (Self::default(), Vec::new());
        let (tree, syntax) = (language.parse(text), Syntax { language, text });
        // A stack and not recursion, since a file can nest as deep as it likes.
        let mut pending: Vec<(Node, Option<&str>, bool)> = Vec::new();
        pending.extend(tree.as_ref().map(|tree| (tree.root_node(), None, false)));
        while let Some((node, owner, is_local)) = pending.pop() {
            if syntax.is_comment(node) {
                comments.push(node.byte_range());
                continue;
            }
            if node.is_error() || !is_local && syntax.may_hide_definitions(node) {
                symbols.unparsed.push(node.byte_range());
            }
            symbols.definitions.extend(syntax.definitions(node, owner, is_local));
            let (owner, is_local) = match syntax.type_opened_by(node) {
                Some(name) => (Some(name), false),
                None => (owner, is_local || syntax.is_function(node)),
            };
            let first = pending.len();
            pending.extend(node.named_children(&mut node.walk()).map(|it| (it, owner, is_local)));
            pending[first..].reverse();
        }
        if let Some(tree) = &tree {
            fingerprint::fill_in(&syntax, tree, &mut symbols.definitions);
        }
        Self { code: blanked(text, &comments), ..symbols }
    }

    pub(crate) fn definitions_of<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Definition> {
        self.definitions.iter().filter(move |definition| definition.name == name)
    }

    /// The names that it defines, or in a file that is not parsed, those that look like code.
    pub(crate) fn telling_names(&self) -> Vec<&str> {
        match self.definitions.is_empty() {
            true => words::all(&self.code).filter(|word| words::is_only_code(word)).collect(),
            false => self.definitions.iter().map(|it| it.name.as_str()).collect(),
        }
    }

    /// Whether the name stands anywhere outside a comment.
    pub(crate) fn names(&self, name: &str) -> bool {
        words::places(&self.code, name).next().is_some()
    }

    /// Whether the name stands where no parser could tell if it is being defined.
    pub(crate) fn may_define(&self, name: &str) -> bool {
        words::places(&self.code, name).any(|at| self.unparsed.iter().any(|it| it.contains(&at)))
    }

    /// Whether a function, or a class's constructor, has this parameter. None if the file defines
    /// no such thing, or only a class that leaves its constructor to another.
    pub(crate) fn has_parameter(&self, callable: &str, parameter: &str) -> Option<bool> {
        let is_its_constructor = |it: &&Definition| {
            it.owner.as_deref() == Some(callable)
                && (CONSTRUCTORS.contains(&it.name.as_str()) || it.name == callable)
        };
        let has_it = |it: &Definition| {
            let signature = self.code.get(it.body.signature.clone()).unwrap_or_default();
            words::places(signature, parameter).next().is_some()
        };
        let constructors = Vec::from_iter(self.definitions.iter().filter(is_its_constructor));
        let own = Vec::from_iter(self.definitions_of(callable));
        if own.iter().chain(&constructors).any(|it| has_it(it)) {
            return Some(true);
        }
        let is_known = !constructors.is_empty() || own.iter().any(|it| it.bases.is_empty());
        if is_known { Some(false) } else { None }
    }

    /// Whether it has this code, in any layout.
    pub(crate) fn has_code(&self, quote: &str) -> bool {
        let tokens = self.tokens.get_or_init(|| words::without_layout(&self.code));
        tokens.contains(&words::without_layout(quote))
    }

    pub(crate) fn assignments<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Assignment<'a>> {
        values::assignments(&self.code, name)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.code.len()
    }
}

fn blanked(text: &str, comments: &[Range<usize>]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for comment in comments {
        bytes[comment.clone()].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b' ');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The comments of a language that is not parsed, by the signs that most languages use.
fn likely_comments(text: &str) -> Vec<Range<usize>> {
    let (mut comments, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let openings = ["#", "//", "-- ", ";", "/*", "* ", "<!--"];
        let is_comment = openings.iter().any(|sign| line.trim_start().starts_with(sign));
        let remark = [" # ", " // ", " -- "].iter().filter_map(|sign| line.find(sign)).min();
        let from = if is_comment { Some(0) } else { remark };
        comments.extend(from.map(|from| start + from..start + line.len()));
        start += line.len();
    }
    comments
}
