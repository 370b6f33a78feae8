//! What the nodes of each grammar mean. The grammars share most of their names for nodes.

use tree_sitter::Node;

use super::Definition;
use crate::language::Language;
use crate::words;

pub(super) struct Syntax<'a> {
    pub language: Language,
    pub text: &'a str,
}

impl<'a> Syntax<'a> {
    /// A Python string that is a statement by itself is a docstring.
    pub fn is_comment(&self, node: Node) -> bool {
        node.kind().ends_with("comment")
            || self.language == Language::Python
                && node.kind() == "expression_statement"
                && node.named_child(0).is_some_and(|it| it.kind() == "string")
    }

    pub fn may_hide_definitions(&self, node: Node) -> bool {
        match node.kind() {
            "macro_invocation" | "macro_rule" | "preproc_arg" => true,
            // As in `attr_reader :name`.
            "simple_symbol" => true,
            _ => false,
        }
    }

    pub fn is_function(&self, node: Node) -> bool {
        matches!(
            node.kind(),
            "function_item"
                | "function_definition"
                | "function_declaration"
                | "function_expression"
                | "generator_function_declaration"
                | "arrow_function"
                | "method_definition"
                | "method_declaration"
                | "constructor_declaration"
                | "accessor_declaration"
                | "method"
                | "singleton_method"
                | "func_literal"
                | "lambda"
                | "lambda_expression"
        )
    }

    /// The name of the class or type whose members stand inside this node.
    pub fn type_opened_by(&self, node: Node) -> Option<&'a str> {
        let name = match node.kind() {
            "impl_item" => node.child_by_field_name("type")?,
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                node.child_by_field_name("body").and(node.child_by_field_name("name"))?
            }
            "struct_item"
            | "enum_item"
            | "union_item"
            | "trait_item"
            | "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "struct_declaration"
            | "record_declaration"
            | "type_spec"
            | "annotation_type_declaration"
            | "internal_module"
            | "class"
            | "module" => node.child_by_field_name("name")?,
            _ => return None,
        };
        type_name(self.text_of(name))
    }

    /// What a node defines. `is_local` says that it is inside a function, whose variables do not count.
    pub fn definitions(&self, node: Node, owner: Option<&str>, is_local: bool) -> Vec<Definition> {
        let definition = |name: Node| {
            let text = self.text_of(name);
            // The `Cart` of `Cart::total` in C++, and of `Cart.total = …` in JavaScript.
            let (qualifier, last) = words::split(text.split('<').next().unwrap_or(text));
            let qualifier = qualifier.filter(|it| !["self", "this", "cls"].contains(it));
            let qualifier = match qualifier {
                Some("prototype") => text.split('.').next(),
                other => other,
            };
            let last = last.trim_end_matches(['?', '!', '=']).trim_start_matches('@');
            words::is_identifier(last).then(|| Definition {
                name: last.into(),
                owner: receiver(node, self.text).or(qualifier).or(owner).map(String::from),
                line: name.start_position().row + 1,
                bases: self.bases(node),
            })
        };
        self.names_defined_by(node, is_local).into_iter().filter_map(definition).collect()
    }

    fn names_defined_by<'t>(&self, node: Node<'t>, is_local: bool) -> Vec<Node<'t>> {
        let field = |name| Vec::from_iter(node.children_by_field_name(name, &mut node.walk()));
        let is_function = || field("value").iter().any(|value| self.is_function(*value));
        match node.kind() {
            "function_definition" | "type_definition" | "declaration" | "field_declaration"
                if self.language.is_c_or_cpp() =>
            {
                field("declarator").into_iter().filter(|_| !is_local).map(innermost).collect()
            }
            // Such a block adds to a type that is defined elsewhere.
            "impl_item" => Vec::new(),
            _ if self.type_opened_by(node).is_some() => field("name"),
            "function_item"
            | "function_signature_item"
            | "function_definition"
            | "function_declaration"
            | "generator_function_declaration"
            | "function_signature"
            | "function_expression"
            | "local_function_statement"
            | "method_definition"
            | "method_declaration"
            | "method_signature"
            | "abstract_method_signature"
            | "method_elem"
            | "method"
            | "singleton_method"
            | "alias"
            | "macro_definition"
            | "preproc_def"
            | "preproc_function_def"
            | "type_item"
            | "type_alias"
            | "type_alias_declaration"
            | "alias_declaration"
            | "associated_type"
            | "delegate_declaration"
            | "const_item"
            | "static_item"
            | "const_spec"
            | "mod_item"
            | "enum_variant"
            | "enum_constant"
            | "enumerator"
            | "enum_assignment"
            | "enum_member_declaration"
            | "field_declaration"
            | "public_field_definition"
            | "property_signature"
            | "property_declaration"
            | "enum_body" => field("name"),
            "variable_declarator" | "var_spec" if !is_local || is_function() => field("name"),
            "pair" if is_function() => field("key"),
            "use_as_clause" | "aliased_import" | "export_specifier" if !is_local => field("alias"),
            "assignment" | "assignment_expression" => {
                let is_member = |it: &Node| {
                    ["self.", "this.", "@"].iter().any(|own| self.text_of(*it).starts_with(own))
                };
                let mut names = field("left");
                names.retain(|name| !is_local || is_member(name));
                names
            }
            _ => Vec::new(),
        }
    }

    fn bases(&self, node: Node) -> Vec<String> {
        let is_list = |it: &Node| {
            matches!(
                it.kind(),
                "superclass"
                    | "super_interfaces"
                    | "extends_interfaces"
                    | "class_heritage"
                    | "extends_type_clause"
                    | "base_class_clause"
                    | "base_list"
            ) || node.kind() == "class_definition" && it.kind() == "argument_list"
                || node.kind() == "trait_item" && it.kind() == "trait_bounds"
        };
        let mut pending: Vec<_> = node.named_children(&mut node.walk()).filter(is_list).collect();
        pending.extend(embedded_types(node));
        let mut bases = Vec::new();
        while let Some(part) = pending.pop() {
            match part.kind() {
                "keyword_argument" | "access_specifier" | "type_arguments" | "lifetime" => {}
                "extends_clause" | "implements_clause" | "type_list" => {
                    pending.extend(part.named_children(&mut part.walk()));
                }
                _ if is_list(&part) => pending.extend(part.named_children(&mut part.walk())),
                _ => bases.extend(type_name(self.text_of(part)).map(String::from)),
            }
        }
        bases.reverse();
        bases
    }

    fn text_of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// The types that a Go struct embeds, which is how that language extends one.
fn embedded_types(node: Node) -> Vec<Node> {
    let body = node.child_by_field_name("type").filter(|it| it.kind() == "struct_type");
    let Some(fields) = body.filter(|_| node.kind() == "type_spec").and_then(|it| it.named_child(0))
    else {
        return Vec::new();
    };
    let fields = Vec::from_iter(fields.named_children(&mut fields.walk())).into_iter();
    let nameless = fields.filter(|field| field.child_by_field_name("name").is_none());
    nameless.filter_map(|field| field.child_by_field_name("type")).collect()
}

/// The type that a Go method belongs to.
pub fn receiver<'a>(method: Node, text: &'a str) -> Option<&'a str> {
    let list = method.child_by_field_name("receiver").filter(|it| it.kind() == "parameter_list")?;
    type_name(text.get(list.named_child(0)?.child_by_field_name("type")?.byte_range())?)
}

/// The name in a C declaration, which stands inside its pointers, arrays and parameters.
pub fn declared_name(declaration: Node) -> Option<Node> {
    declaration.child_by_field_name("declarator").map(innermost)
}

fn innermost(mut declarator: Node) -> Node {
    while declarator.kind().ends_with("_declarator") {
        match declarator.child_by_field_name("declarator").or(declarator.named_child(0)) {
            Some(inner) => declarator = inner,
            None => break,
        }
    }
    declarator
}

/// The `Cart` of `&'a shop::Cart<T>`.
fn type_name(text: &str) -> Option<&str> {
    words::all(text.split(['<', '[', '(']).next()?).last()
}
