//! The items of a source file, as tree-sitter parses them.

use tree_sitter::{Node, Parser};

use super::{Mark, line_start};

/// Of modules and classes inside each other.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
    /// JavaScript too, of which it is a superset.
    Tsx,
}

impl Language {
    pub(super) fn of(extension: &str) -> Option<Self> {
        match extension {
            "rs" => Some(Self::Rust),
            "py" | "pyi" => Some(Self::Python),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Some(Self::Tsx),
            _ => None,
        }
    }
}

pub(super) fn marks(language: Language, text: &str) -> Vec<Mark> {
    let grammar = match language {
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
    };
    let (mut parser, mut marks) = (Parser::new(), Vec::new());
    parser.set_language(&grammar.into()).expect("the grammars are pinned with the parser");
    if let Some(tree) = parser.parse(text, None) {
        mark_items(tree.root_node(), text, &[], &mut marks);
    }
    marks
}

fn mark_items(body: Node, text: &str, outer: &[String], marks: &mut Vec<Mark>) {
    let (mut preamble, mut follows_item, mut last_row) = (None, false, None);
    for node in body.named_children(&mut body.walk()) {
        if node.kind().ends_with("comment")
            || ["attribute_item", "decorator"].contains(&node.kind())
        {
            // A remark at the end of a line belongs to that line.
            if last_row != Some(node.start_position().row) {
                preamble.get_or_insert(node.start_byte());
            }
            continue;
        }
        last_row = Some(node.end_position().row);
        let start = text.floor_char_boundary(preamble.take().unwrap_or(node.start_byte()));
        let (start, item) = (line_start(text, start), unwrapped(node));
        let Some(title) = title(item, text) else {
            if std::mem::take(&mut follows_item) {
                marks.push(Mark { start, trail: outer.to_vec() });
            }
            continue;
        };
        let trail = [outer, &[title]].concat();
        marks.push(Mark { start, trail: trail.clone() });
        follows_item = true;
        let holds_items = ["class", "impl_item", "trait_item", "mod_item", "internal_module"]
            .iter()
            .any(|kind| item.kind().contains(kind));
        if let Some(body) = item.child_by_field_name("body")
            && holds_items
            && trail.len() < MAX_DEPTH
        {
            mark_items(body, text, &trail, marks);
        }
    }
}

/// Without its `export` or its decorators.
fn unwrapped(node: Node) -> Node {
    let inner = match node.kind() {
        "export_statement" => node.child_by_field_name("declaration"),
        "decorated_definition" => node.child_by_field_name("definition"),
        "expression_statement" => node.named_child(0).filter(|it| it.kind() == "internal_module"),
        _ => None,
    };
    inner.unwrap_or(node)
}

/// As a programmer would name the item. None for what is too small to be one, such as an import.
fn title(item: Node, text: &str) -> Option<String> {
    let field = |node: Node, name| text.get(node.child_by_field_name(name)?.byte_range());
    let keyword = match item.kind() {
        "function_item" => "fn",
        "struct_item" => "struct",
        "union_item" => "union",
        "enum_item" | "enum_declaration" => "enum",
        "trait_item" => "trait",
        "macro_definition" => "macro",
        "mod_item" => item.child_by_field_name("body").map(|_| "mod")?,
        "function_definition" => "def",
        "class_definition" | "class_declaration" | "abstract_class_declaration" => "class",
        "function_declaration" | "generator_function_declaration" => "function",
        "interface_declaration" => "interface",
        "type_alias_declaration" => "type",
        "internal_module" => "namespace",
        "method_definition" => return field(item, "name").map(String::from),
        "impl_item" => {
            let of_trait = field(item, "trait").map(|name| format!("{name} for "));
            return Some(format!("impl {}{}", of_trait.unwrap_or_default(), field(item, "type")?));
        }
        "lexical_declaration" => {
            let variable = item.named_child(0)?;
            let is_function = variable.child_by_field_name("value")?.kind().contains("function");
            return Some(format!("const {}", field(variable, "name").filter(|_| is_function)?));
        }
        _ => return None,
    };
    Some(format!("{keyword} {}", field(item, "name")?))
}
