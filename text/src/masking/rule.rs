//! What a rule is, and what it is given to search.

use super::Span;
use super::judgement::Context;
use super::names::Name;

pub struct Rule {
    /// What the mark calls the secret.
    pub kind: &'static str,
    /// The rule runs only on a text that has one of these, or on any text if there are none. Most
    /// processes therefore never pay for compiling a pattern. Hints are compared with the text in
    /// lower case, except for a [`Finder::Token`].
    pub hints: &'static [&'static str],
    pub finder: Finder,
}

pub enum Finder {
    /// A pattern that matches a long word. The function tells a secret from a look-alike.
    Token(&'static str, fn(&str) -> bool),
    /// A pattern whose group `secret` is masked if the function agrees.
    Place(&'static str, fn(&str) -> bool),
    /// A pattern that ends where a value starts, unless a group `value` says where that is. A group
    /// `name` gives the value's class. Without one, the value is a password.
    Lead(&'static str, Context),
    /// A function, for a format that no pattern describes.
    Scan(fn(&Text) -> Vec<Span>),
}

/// A text, with the names in it that suggest a secret.
pub struct Text<'a> {
    pub all: &'a str,
    pub names: Vec<Name>,
}
