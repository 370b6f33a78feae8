//! A hash of each definition that formatting and comments do not change.
//!
//! It is taken over the syntax tree, so indentation and precedence count. Brackets and separators are
//! left out, and a node with one child stands for that child, so `(x)`, `{ x }` and `x` are the same.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Definition;
use super::syntax::Syntax;

/// The hashes of a node's children that count, each with its place.
type Parts = Vec<(u64, Range<usize>)>;

/// It walks the tree once and without recursion, since a file can nest as deep as it likes.
pub(super) fn fill_in(syntax: &Syntax, tree: &Tree, definitions: &mut [Definition]) {
    let mut by_range = HashMap::<_, Vec<_>>::new();
    for definition in definitions {
        by_range.entry(definition.body.range.clone()).or_default().push(&mut definition.body);
    }
    let (mut cursor, mut open) = (tree.walk(), vec![Parts::new()]);
    loop {
        let node = cursor.node();
        let is_skipped = is_layout(syntax, node);
        if !is_skipped && !is_a_string(node) && cursor.goto_first_child() {
            open.push(Parts::new());
            continue;
        }
        let mut hash = if is_skipped { None } else { Some(of_a_leaf(syntax, node)) };
        loop {
            let siblings = open.last_mut().expect("the root has a list too");
            siblings.extend(hash.map(|hash| (hash, cursor.node().byte_range())));
            if cursor.goto_next_sibling() {
                break;
            }
            if !cursor.goto_parent() {
                return;
            }
            let parts = open.pop().unwrap_or_default();
            // The innermost of several nodes with one range is the definition.
            for body in by_range.remove(&cursor.node().byte_range()).unwrap_or_default() {
                let beside_the_name = parts.iter().filter(|(_, range)| *range != body.name);
                body.fingerprint = hash_of(Vec::from_iter(beside_the_name.map(|part| part.0)));
            }
            hash = Some(match &parts[..] {
                [(only, _)] => *only,
                _ => hash_of(Vec::from_iter(parts.iter().map(|part| part.0))),
            });
        }
    }
}

fn is_layout(syntax: &Syntax, node: Node) -> bool {
    let kind = node.kind();
    ["(", ")", "{", "}", ",", ";", "\n", "\\", "line_continuation", "empty_statement"].contains(&kind)
        // Like a decorator, these stand before the body and are no part of it.
        || ["visibility_modifier", "modifiers", "attribute_list"].contains(&kind)
        || node.byte_range().is_empty()
        || syntax.is_comment(node)
}

fn is_a_string(node: Node) -> bool {
    node.is_named() && node.kind().contains("string")
}

/// Formatters change a string's quotation marks, and break or join it. They also change the letter
/// case in a number, and quote the keys of an object.
fn of_a_leaf(syntax: &Syntax, node: Node) -> u64 {
    let text = syntax.text_of(node);
    if !is_a_string(node) {
        let is_a_number = text.starts_with(|c: char| c.is_ascii_digit());
        return if is_a_number { hash_of(text.to_lowercase()) } else { hash_of(text) };
    }
    let pieces = match node.kind() {
        "concatenated_string" => node.named_children(&mut node.walk()).collect(),
        _ => vec![node],
    };
    let mut content = String::new();
    for piece in pieces.into_iter().filter(|piece| is_a_string(*piece)) {
        let quoted =
            syntax.text_of(piece).trim_start_matches(['b', 'f', 'r', 'u', 'B', 'F', 'R', 'U']);
        content.extend(quoted.chars().filter(|c| !c.is_whitespace() && !"\"'\\".contains(*c)));
    }
    let is_a_key = syntax.text.get(node.end_byte()..).is_some_and(|rest| rest.starts_with(':'))
        && syntax.is_javascript();
    if is_a_key { hash_of(content) } else { hash_of(("string", content)) }
}

fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
