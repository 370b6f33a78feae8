//! Finds the programs that a shell script runs and the files that it writes, without running it.

use std::borrow::Cow;
use std::collections::HashMap;

use tree_sitter::{Node, Parser};

use crate::launchers::{self, Launched};

/// How many scripts deep `bash -c` and `eval` are followed. Each level is parsed again.
const MAX_NESTED_SCRIPTS: usize = 4;
/// How many programs such as `sudo` and `env` may stand before the one that does the work.
const MAX_LAUNCHERS: usize = 12;
/// A variable with a longer value counts as unknown, so that expanding cannot blow up a script.
const MAX_VALUE_BYTES: usize = 256;
/// See [`without_costly_expansions`].
const MAX_EXPANDED_COLUMN: usize = 2000;
/// Stands for text that is only known when the script runs.
pub(crate) const UNKNOWN: &str = "\u{fffd}";

/// One run of a program.
#[derive(Debug, Default)]
pub struct Invocation {
    /// The variables that are set for it, as `NAME=value`.
    pub assignments: Vec<String>,
    /// The program and its arguments, without their quotes. There is at least one.
    pub words: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Script {
    /// `sudo rm x` gives two: that of `sudo`, and that of `rm`.
    pub invocations: Vec<Invocation>,
    /// The files that a redirection, `tee` or `sed -i` writes, from the folder in which the script
    /// starts. One in the home folder begins with `~`.
    pub written_files: Vec<String>,
    variables: HashMap<String, String>,
    /// Where the last `cd` has led. It is empty at the start, and otherwise ends with a slash.
    folder: String,
}

impl Script {
    /// Of a script with a syntax error, it gives the parts that can be read.
    pub fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.read(source, 0);
        script
    }

    /// False means that the script writes no file, which is known without parsing it.
    pub fn may_write(source: &str) -> bool {
        [">", "tee", "sed", "perl"].iter().any(|sign| source.contains(sign))
    }

    fn read(&mut self, source: &str, depth: usize) {
        let source = &*without_costly_expansions(source);
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits");
        let Some(tree) = parser.parse(source, None) else { return };
        // A long list of commands is a deep tree, so this walk does not recurse.
        let (mut cursor, mut subshells) = (tree.walk(), Vec::new());
        loop {
            let node = cursor.node();
            // A `cd` ends with the subshell that it is in.
            while let Some((_, folder)) = subshells.pop_if(|(end, _)| *end <= node.start_byte()) {
                self.folder = folder;
            }
            match node.kind() {
                "subshell" | "command_substitution" => {
                    subshells.push((node.end_byte(), self.folder.clone()))
                }
                // The parser takes the words after a redirection for more of its targets.
                "redirected_statement" => self.add_with_later_words(node, source, depth),
                _ => self.visit(node, source, depth),
            }
            if cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    fn visit(&mut self, node: Node, source: &str, depth: usize) {
        match node.kind() {
            "command" => {
                let invocation = self.invocation(node, source);
                self.add(invocation, depth, 0);
            }
            "variable_assignment" => {
                let text = self.text(node, source);
                let (name, value) = text.split_once('=').unwrap_or((&text, ""));
                let value = if value.len() <= MAX_VALUE_BYTES { value } else { UNKNOWN };
                self.variables.insert(name.into(), value.into());
            }
            "file_redirect" => {
                let operators = [">", ">>", ">|", "&>", "&>>"];
                let mut cursor = node.walk();
                if node.children(&mut cursor).any(|child| operators.contains(&child.kind()))
                    && let Some(file) = node.child_by_field_name("destination")
                {
                    self.add_written_file(&self.text(file, source));
                }
            }
            _ => {}
        }
    }

    fn invocation(&self, command: Node, source: &str) -> Invocation {
        let (mut invocation, mut cursor) = (Invocation::default(), command.walk());
        for child in command.named_children(&mut cursor) {
            let word = match child.kind() {
                "command_name" => child.child(0).unwrap_or(child),
                _ => child,
            };
            let text = self.text(word, source);
            match word.kind() {
                "variable_assignment" => invocation.assignments.push(text),
                "file_redirect" | "herestring_redirect" | "comment" => {}
                // The shell splits the value of a variable that is not in quotes.
                "simple_expansion" | "expansion" => {
                    invocation.words.extend(text.split_whitespace().map(String::from))
                }
                _ => invocation.words.push(text),
            }
        }
        invocation
    }

    fn add_with_later_words(&mut self, statement: Node, source: &str, depth: usize) {
        let Some(command) =
            statement.child_by_field_name("body").filter(|it| it.kind() == "command")
        else {
            return;
        };
        let mut later = Vec::new();
        for redirect in statement.children_by_field_name("redirect", &mut statement.walk()) {
            let mut cursor = redirect.walk();
            let targets = redirect.children_by_field_name("destination", &mut cursor);
            later.extend(targets.skip(1).map(|word| self.text(word, source)));
        }
        if !later.is_empty() {
            let mut invocation = self.invocation(command, source);
            invocation.words.extend(later);
            self.add(invocation, depth, 0);
        }
    }

    fn add_written_file(&mut self, file: &str) {
        let path = self.path_of(file);
        if !path.starts_with(UNKNOWN) {
            self.written_files.push(path);
        }
    }

    fn path_of(&self, file: &str) -> String {
        match file.starts_with(['/', '~']) || file.starts_with(UNKNOWN) {
            true => file.into(),
            false => format!("{}{file}", self.folder),
        }
    }

    /// Adds an invocation, and whatever that launches in its turn.
    fn add(&mut self, invocation: Invocation, depth: usize, launchers: usize) {
        if invocation.words.is_empty() {
            return;
        }
        launchers::written_files(&invocation.words).for_each(|file| self.add_written_file(file));
        if ["cd", "pushd"].contains(&&*invocation.words[0]) {
            let folder = self.path_of(invocation.words[1..].last().map_or("~", |it| it)) + "/";
            self.folder = if folder.len() <= MAX_VALUE_BYTES { folder } else { UNKNOWN.into() };
        }
        match launchers::launched_by(&invocation) {
            Some(Launched::Program(inner)) if launchers < MAX_LAUNCHERS => {
                self.add(inner, depth, launchers + 1)
            }
            Some(Launched::Script(source)) if depth < MAX_NESTED_SCRIPTS => {
                let folder = self.folder.clone();
                self.read(&source, depth + 1);
                self.folder = folder;
            }
            _ => {}
        }
        self.invocations.push(invocation);
    }

    /// A word as the program would get it.
    fn text(&self, node: Node, source: &str) -> String {
        let spelling = &source[node.byte_range()];
        match node.kind() {
            "word" => unescape(spelling, |_| true),
            "string_content" => unescape(spelling, |c| "$`\"\\\n".contains(c)),
            "raw_string" | "ansi_c_string" => {
                let quoted = spelling.trim_start_matches('$');
                quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default().into()
            }
            "\"" => String::new(),
            "simple_expansion" | "expansion" if spelling.len() <= MAX_VALUE_BYTES => {
                let name = spelling.trim_matches(['$', '{', '}']);
                let (name, default) = name.split_once(":-").unwrap_or((name, UNKNOWN));
                let default = match name {
                    "HOME" => "~",
                    "PWD" => ".",
                    _ => default,
                };
                self.variables.get(name).map_or(default, String::as_str).into()
            }
            "string" | "concatenation" | "variable_assignment" => {
                let (mut text, mut end) = (String::new(), node.start_byte());
                for child in node.children(&mut node.walk()) {
                    // The line breaks within quotes belong to no node.
                    text += source.get(end..child.start_byte()).unwrap_or_default();
                    text += &match child.kind() {
                        "variable_assignment" => UNKNOWN.into(),
                        _ => self.text(child, source),
                    };
                    end = child.end_byte();
                }
                text
            }
            _ if node.child_count() == 0 => spelling.into(),
            _ => UNKNOWN.into(),
        }
    }
}

/// At each expansion in a here-document, the parser goes back to the start of the line. To keep its
/// time linear, the expansions far along a line are made plain text.
fn without_costly_expansions(source: &str) -> Cow<'_, str> {
    let Some(start) = source.find("<<") else { return source.into() };
    let mut lines = source[start..].split_inclusive('\n');
    let mut text = source[..start].to_owned() + lines.next().unwrap_or_default();
    for line in lines {
        let (near, far) = line.split_at(line.floor_char_boundary(MAX_EXPANDED_COLUMN));
        text += near;
        text += &far.replace('$', "_");
    }
    text.into()
}

/// Removes each backslash that stands before a character which it escapes.
fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && is_escapable(*next)) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirections_tee_and_sed_in_place_write_files() {
        for (source, expected) in [
            ("cat > a.sql <<EOF\nx > b.sql\nEOF", "a.sql"),
            ("echo x >> 'a b' 2>&1 < c", "a b"),
            ("echo x | sudo tee -a a b", "a b"),
            ("sed -i.bak s/x/y/ a", "a"),
            ("sed -E -i -e s/x/y/ a b", "a b"),
            ("(cd a; cd b && tee c); tee d", "a/b/c d"),
            ("cd /tmp; tee a $HOME/b; cd $X; tee c", "/tmp/a ~/b"),
            ("sed -n 1p a; grep '>' b", ""),
        ] {
            assert_eq!(Script::parse(source).written_files.join(" "), expected, "{source}");
        }
    }

    #[test]
    fn a_deep_or_self_expanding_script_is_read_in_bounded_space() {
        let nested = format!("{}rm x{}", "a $(".repeat(20_000), ")".repeat(20_000));
        let doubling = format!("A=x; {} rm $A", "A=$A$A; ".repeat(200));
        let listed = "true && ".repeat(20_000) + "rm x";
        for source in [nested, doubling, listed] {
            let invocations = Script::parse(&source).invocations;
            assert!(invocations.iter().any(|it| it.words[0] == "rm"));
            let bytes: usize = invocations.iter().flat_map(|it| &it.words).map(String::len).sum();
            assert!(bytes < 2 * source.len());
        }
    }
}
