//! The items of a source file, by which the knowledge base cuts it into sections.

use tree_sitter::Node;

use crate::language::Language;
use crate::symbols::syntax::{block_of, declared_name, receiver};

/// How many modules and classes inside each other get a place in a trail.
const MAX_TRAIL: usize = 4;
/// How deep the search for items goes, also through blocks that have no name.
const MAX_DEPTH: usize = 16;

/// From this byte on, until the next mark, the text stands under this trail.
pub struct Mark {
    pub start: usize,
    pub trail: Vec<String>,
}

pub fn marks(language: Language, text: &str) -> Vec<Mark> {
    let mut outline = Outline { language, text, marks: Vec::new() };
    if let Some(tree) = language.parse(text) {
        outline.mark_items(tree.root_node(), &[], 0);
    }
    outline.marks
}

/// Back over the indentation before `at`, if there is nothing else before it on its line.
pub fn line_start(text: &str, at: usize) -> usize {
    let before = text[..at].trim_end_matches([' ', '\t']);
    if before.is_empty() || before.ends_with('\n') { before.len() } else { at }
}

struct Outline<'a> {
    language: Language,
    text: &'a str,
    marks: Vec<Mark>,
}

impl Outline<'_> {
    fn mark_items(&mut self, body: Node, outer: &[String], depth: usize) {
        let (mut preamble, mut follows_item, mut last_row) = (None, false, None);
        for node in body.named_children(&mut body.walk()).filter(|_| depth < MAX_DEPTH) {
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
            let start = self.text.floor_char_boundary(preamble.take().unwrap_or(node.start_byte()));
            let (start, item) = (line_start(self.text, start), unwrapped(node));
            let Some(title) = self.title(item) else {
                if std::mem::take(&mut follows_item) {
                    self.marks.push(Mark { start, trail: outer.to_vec() });
                }
                if let Some(block) = nameless_block(item) {
                    self.mark_items(block, outer, depth + 1);
                }
                continue;
            };
            let trail = [outer, &[title]].concat();
            self.marks.push(Mark { start, trail: trail.clone() });
            follows_item = true;
            if let Some(body) = block_of(item)
                && holds_items(item.kind())
                && trail.len() < MAX_TRAIL
            {
                self.mark_items(body, &trail, depth + 1);
            }
        }
    }

    /// As a programmer would name the item. None for what is too small to be one, such as an import.
    fn title(&self, item: Node) -> Option<String> {
        let text = self.text;
        let field = |node: Node, name| text.get(node.child_by_field_name(name)?.byte_range());
        let with_body = |keyword| item.child_by_field_name("body").map(|_| keyword);
        let declared = || text.get(declared_name(item)?.byte_range());
        let keyword = match item.kind() {
            "function_definition" if self.language.is_c_or_cpp() => {
                return declared().map(String::from);
            }
            "type_definition" => {
                item.child_by_field_name("type")?.child_by_field_name("body")?;
                return Some(format!("typedef {}", declared()?));
            }
            "function_declaration" if self.language == Language::Go => "func",
            "method_declaration" if self.language == Language::Go => {
                return Some(format!("func ({}) {}", receiver(item, text)?, field(item, "name")?));
            }
            "function_declaration" if self.language == Language::Kotlin => "fun",
            "function_declaration" if self.language == Language::Swift => "func",
            "function_definition" if self.language == Language::Php => "function",
            "class_declaration" | "protocol_declaration" if self.language == Language::Swift => {
                field(item, "declaration_kind")?
            }
            "init_declaration" => return Some("init".into()),
            "object_declaration" => "object",
            "function_item" => "fn",
            "struct_item" | "struct_declaration" => "struct",
            "union_item" => "union",
            "enum_item" | "enum_declaration" => "enum",
            "trait_item" | "trait_declaration" => "trait",
            "macro_definition" => "macro",
            "mod_item" => with_body("mod")?,
            "struct_specifier" => with_body("struct")?,
            "class_specifier" => with_body("class")?,
            "union_specifier" => with_body("union")?,
            "enum_specifier" => with_body("enum")?,
            "function_definition" | "method" | "singleton_method" => "def",
            "class" | "class_definition" | "class_declaration" | "abstract_class_declaration" => {
                "class"
            }
            "record_declaration" => "record",
            "module" => "module",
            "function_declaration" | "generator_function_declaration" => "function",
            "interface_declaration" => "interface",
            "type_alias_declaration" | "type_spec" => "type",
            "internal_module" | "namespace_definition" | "namespace_declaration" => "namespace",
            "method_definition" | "method_declaration" | "constructor_declaration" => {
                return field(item, "name").map(String::from);
            }
            "impl_item" => {
                let of_trait = field(item, "trait").map(|name| format!("{name} for "));
                let of_trait = of_trait.unwrap_or_default();
                return Some(format!("impl {of_trait}{}", field(item, "type")?));
            }
            "lexical_declaration" => {
                let variable = item.named_child(0)?;
                let value = variable.child_by_field_name("value")?;
                let name = field(variable, "name").filter(|_| value.kind().contains("function"));
                return Some(format!("const {}", name?));
            }
            _ => return None,
        };
        Some(format!("{keyword} {}", field(item, "name")?))
    }
}

fn holds_items(kind: &str) -> bool {
    let kinds = ["impl_item", "trait_item", "mod_item", "struct_declaration", "record_declaration"];
    kinds.contains(&kind)
        || ["class", "module", "namespace", "object", "trait"].iter().any(|it| kind.contains(it))
}

/// The inside of an include guard, an `extern "C"` or a namespace without a name.
fn nameless_block(node: Node) -> Option<Node> {
    match node.kind() {
        "preproc_ifdef" | "preproc_if" | "preproc_else" | "preproc_elif" => Some(node),
        "linkage_specification" | "namespace_definition" => node.child_by_field_name("body"),
        _ => None,
    }
}

/// Without its `export`, its decorators or its template parameters.
fn unwrapped(node: Node) -> Node {
    let inner = match node.kind() {
        "export_statement" => node.child_by_field_name("declaration"),
        "decorated_definition" => node.child_by_field_name("definition"),
        "expression_statement" => node.named_child(0).filter(|it| it.kind() == "internal_module"),
        "type_declaration" => node.named_child(0),
        "template_declaration" => node.named_children(&mut node.walk()).last(),
        _ => None,
    };
    inner.unwrap_or(node)
}
