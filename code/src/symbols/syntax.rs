//! What the nodes of each grammar mean. The grammars share most of their names for nodes.

use tree_sitter::Node;

use super::{Body, Definition};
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
                | "lambda_literal"
                | "anonymous_function"
                | "anonymous_initializer"
                | "secondary_constructor"
                | "init_declaration"
                | "deinit_declaration"
                | "computed_property"
                | "willset_didset_block"
                | "getter"
                | "setter"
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
            | "object_declaration"
            | "protocol_declaration"
            | "trait_declaration"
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
            let last = last.trim_end_matches(['?', '!', '=']).trim_start_matches(['@', '$']);
            let receiver = receiver(node, self.text).or_else(|| self.extended_type(node, name));
            words::is_identifier(last).then(|| Definition {
                name: last.into(),
                owner: receiver.or(qualifier).or(owner).map(String::from),
                line: name.start_position().row + 1,
                bases: self.bases(node),
                body: body(node, name),
            })
        };
        self.names_defined_by(node, is_local).into_iter().filter_map(definition).collect()
    }

    fn names_defined_by<'t>(&self, node: Node<'t>, is_local: bool) -> Vec<Node<'t>> {
        let field = |name| Vec::from_iter(node.children_by_field_name(name, &mut node.walk()));
        let is_function = || field("value").iter().any(|value| self.is_function(*value));
        let child = |node: Node<'t>, kind| child_of_kind(node, kind);
        let is_kotlin = self.language == Language::Kotlin;
        match node.kind() {
            "property_declaration" | "protocol_property_declaration" if is_local => Vec::new(),
            "property_declaration" if is_kotlin => {
                let variable = child(node, "variable_declaration");
                Vec::from_iter(variable.and_then(|it| child(it, "identifier")))
            }
            "class_parameter" if child(node, "val").or(child(node, "var")).is_some() => {
                Vec::from_iter(child(node, "identifier"))
            }
            "enum_entry" | "type_alias" if is_kotlin => Vec::from_iter(child(node, "identifier")),
            "const_element" => Vec::from_iter(child(node, "name")),
            "class_declaration" if child(node, "extension").is_some() => Vec::new(),
            // Swift's grammar gives a type that follows the name the same field.
            "function_declaration"
            | "protocol_function_declaration"
            | "init_declaration"
            | "typealias_declaration"
            | "associatedtype_declaration" => Vec::from_iter(node.child_by_field_name("name")),
            "protocol_property_declaration" => {
                let pattern = node.child_by_field_name("name");
                Vec::from_iter(pattern.and_then(|it| it.child_by_field_name("bound_identifier")))
            }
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
            | "property_element"
            | "property_promotion_parameter"
            | "enum_case"
            | "enum_entry"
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
                    | "delegation_specifiers"
                    | "inheritance_specifier"
                    | "base_clause"
                    | "class_interface_clause"
            ) || node.kind() == "class_definition" && it.kind() == "argument_list"
                || node.kind() == "trait_item" && it.kind() == "trait_bounds"
        };
        let mut pending: Vec<_> = node.named_children(&mut node.walk()).filter(is_list).collect();
        pending.extend(embedded_types(node));
        if self.language == Language::Php {
            pending.extend(used_traits(node));
        }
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

    /// The `Cart` of Kotlin's `fun Cart.total()`.
    fn extended_type(&self, node: Node, name: Node) -> Option<&'a str> {
        if self.language != Language::Kotlin || self.type_opened_by(node).is_some() {
            return None;
        }
        let extended = child_of_kind(node, "user_type").or(child_of_kind(node, "nullable_type"))?;
        type_name(self.text_of(extended)).filter(|_| extended.end_byte() < name.start_byte())
    }

    pub fn is_javascript(&self) -> bool {
        matches!(self.language, Language::TypeScript | Language::Tsx)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// Its fingerprint is filled in later.
fn body(node: Node, name: Node) -> Body {
    let value = node.child_by_field_name("value").unwrap_or(node);
    let block = block_of(node).or_else(|| block_of(value));
    let end = block.map_or(node.end_byte(), |block| block.start_byte());
    Body {
        fingerprint: 0,
        // The members of such an enum have no node of their own.
        range: if node.kind() == "enum_body" { name.byte_range() } else { node.byte_range() },
        name: name.byte_range(),
        signature: name.end_byte()..end,
        has_block: block.is_some(),
    }
}

/// The block of a function or a type. Kotlin's grammar has no field for it.
pub fn block_of(node: Node) -> Option<Node> {
    let mut kinds = ["function_body", "class_body", "enum_class_body"].into_iter();
    node.child_by_field_name("body").or_else(|| kinds.find_map(|kind| child_of_kind(node, kind)))
}

fn child_of_kind<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// The traits that a PHP class takes members from.
fn used_traits(class: Node) -> Vec<Node> {
    let Some(block) = class.child_by_field_name("body") else { return Vec::new() };
    let mut traits = Vec::new();
    for usage in block.children(&mut block.walk()).filter(|it| it.kind() == "use_declaration") {
        traits.extend(usage.named_children(&mut usage.walk()).filter(|it| it.kind() != "use_list"));
    }
    traits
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
