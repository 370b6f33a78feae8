//! Finds the value that follows a secret's name, in configuration, code, markup and sentences.

use super::judgement::{self, Context};
use super::names::{Class, Name};
use super::randomness::{is_among, is_opaque, looks_random, words};
use super::rule::Text;
use super::values::{self, Value};
use super::{Span, formats};

/// Parts of the names of types and variables, such as `SecretStr` and `newPassword`.
const TYPE_WORDS: &str = "str string bytes char chars type field value secret password pass pwd \
    token key hash hashed credential credentials input text config ref sequence new old";

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 14] =
    ["===", "==", "!==", "!=", ":=", "=>", "?=", "||=", "||", "??", "<-", "=", ":", "："];

/// A name, with the text around it.
struct Place<'a> {
    text: &'a str,
    before: &'a str,
    name: &'a str,
    class: Class,
    /// Where the name ends.
    end: usize,
}

pub fn find(text: &Text) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for Name { span, class } in &text.names {
        if spans.last().is_some_and(|last| span.start < last.end) {
            continue;
        }
        let (before, name) = (&text.all[..span.start], &text.all[span.clone()]);
        // In a query, even a bare `key` is a credential.
        let is_in_query = before.ends_with(['?', '&']);
        let class = if is_in_query && *class == Class::Faint { Class::Vague } else { *class };
        let place = Place { text: text.all, before, name, class, end: span.end };
        let forms =
            [Place::assignment, Place::element, Place::argument, Place::directive, Place::sentence];
        spans.extend(forms.iter().find_map(|form| form(&place)));
    }
    spans
}

impl Place<'_> {
    /// `name = X`, `"name": "X"`, `name: Type = X`, `**Name:** X` and the like.
    fn assignment(&self) -> Option<Span> {
        let closed = self.skip(self.end, "\\\"'`[]*");
        let at = self.skip(closed, " \t");
        let operator = OPERATORS.iter().find(|it| self.text[at..].starts_with(**it))?;
        let mut after = at + operator.len();
        if self.before.ends_with("${") && self.text[after..].starts_with('-') {
            after += 1;
        } else if self.text[after..].starts_with(':')
            || (*operator == ":" && self.before.trim_end_matches('!').ends_with(':'))
        {
            // A path such as `Token::new`, or a part of an ARN or of a list of ciphers.
            return None;
        }
        if self.text[after..].starts_with("** ") || self.text[after..].starts_with("__ ") {
            after += 2;
        }
        let start = self.skip(after, " \t");
        let is_tight = closed == at && start == after;
        let is_variable = self.name.len() > 4 && !self.name.contains(char::is_lowercase);
        if !(is_tight && *operator == "=") {
            if *operator == ":" && self.text[start..].starts_with(['|', '>']) {
                return formats::block_scalar(self.text, self.before.len(), start, self.class);
            }
            if let Some(span) = self.typed(start).or_else(|| self.on_next_line(start)) {
                return Some(span);
            }
        }
        // After `NAME=`, a space ends an empty value. A quote there may end the name's own string.
        let ends_string = self.before.ends_with(['"', '\''])
            && closed == self.end
            && self.text[start..].starts_with(&self.before[self.before.len() - 1..]);
        let value = self.field(start).unwrap_or_else(|| self.value(start));
        let rest = &self.text[value.span.end..];
        let is_empty = *operator == "="
            && closed == at
            && start > after
            && self.text[value.span.clone()].trim_end_matches('=').contains('=');
        if ends_string || is_empty {
            return None;
        }
        let is_argument = rest.starts_with([',', ')']) && !is_variable;
        let context = match *operator {
            "=" if is_tight && !is_argument => Context::Literal,
            ":" if is_variable && judgement::ends_line(rest) => Context::Literal,
            "=" | ":" if self.is_a_setting(&value, operator) => Context::Literal,
            "=" | ":" | "：" | ":=" | "?=" | "=>" => Context::Bare,
            _ if value.is_quoted => Context::Prose,
            _ => return None,
        };
        self.judge(value, context).or_else(|| self.wrapped(start))
    }

    /// True if the name and one plain word are all of a line, as in a YAML or INI file.
    fn is_a_setting(&self, value: &Value, operator: &str) -> bool {
        let indent = self.before.trim_end_matches(['"', '\'']).trim_end_matches([' ', '\t', '-']);
        let word = values::window(&self.text[..value.span.end], value.span.start);
        // A line of source can look the same: `password: SecretStr`, `password = newValue`.
        let (symbols, is_identifier) = match operator {
            ":" => ("-_!", words(word).any(|part| part != word && is_among(part, TYPE_WORDS))),
            _ => ("", word.chars().skip(1).any(char::is_uppercase)),
        };
        let is_plain = word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || symbols.contains(c));
        (indent.is_empty() || indent.ends_with(['\n', '\r', '\u{feff}']))
            && judgement::ends_line(&self.text[value.span.end..])
            && is_plain
            && word.len() >= 4
            && !is_identifier
    }

    /// A field of a query or of a connection string, whose separator shows where it ends.
    fn field(&self, start: usize) -> Option<Value> {
        let rest = values::window(self.text, start);
        if !self.text[..start].ends_with('=') || rest.starts_with(['"', '\'', '\\']) {
            return None;
        }
        if self.before.ends_with(['?', '&']) {
            let value = values::read(self.text, start);
            let length = self.text[value.span.clone()].find(['&', '#'])?;
            return Some(Value::delimited(value.span.start..value.span.start + length));
        }
        if !self.before.ends_with(';') {
            return None;
        }
        if let Some((inside, _)) = rest.strip_prefix('{').and_then(|it| it.split_once('}')) {
            let is_escaped = looks_random(inside) || inside.contains(';');
            return (is_escaped && !inside.contains('\n'))
                .then(|| Value::delimited(start + 1..start + 1 + inside.len()));
        }
        let length = rest.find([';', '"', '\'', '\n'])?;
        (rest[length..].starts_with(';') && rest[..length].matches(' ').count() <= 3)
            .then(|| Value::delimited(start..start + length))
    }

    /// The string after a type, as in `password: Option<&str> = "X"`.
    fn typed(&self, start: usize) -> Option<Span> {
        let rest = values::window(self.text, start);
        let is_in_type = |c: char| c.is_ascii_alphanumeric() || "_&'<>[]?|. ".contains(c);
        let length = values::length_of(rest, is_in_type);
        let spaces = rest[..length].matches(' ').count();
        let is_type =
            words(&rest[..length]).any(|word| is_among(word, "str string char u byte bytes any"));
        if !rest[length..].starts_with('=') || spaces > 3 || !is_type {
            return None;
        }
        let start = self.skip(start + length + 1, " ");
        self.string(start, Context::Literal).or_else(|| self.wrapped(start))
    }

    /// The string in a constructor, as in `String::from("X")`.
    fn wrapped(&self, start: usize) -> Option<Span> {
        let (function, _) = values::window(self.text, start).split_once('(')?;
        let constructors = "Some String::from String SecretStr Secret::new SecretString::from []byte \
            Buffer.from aws.String";
        let name = function.strip_prefix("new ").unwrap_or(function);
        is_among(name, constructors)
            .then(|| self.string(start + function.len() + 1, Context::Literal))?
    }

    /// A random value alone on the line after its name.
    fn on_next_line(&self, start: usize) -> Option<Span> {
        if !self.text[start..].starts_with(['\r', '\n']) {
            return None;
        }
        let value = values::read(self.text, self.skip(start, " \t\r\n"));
        let rest = self.text[value.span.end..].trim_start_matches(['"', '\'', '`', ',', ';']);
        let written = &self.text[value.span.clone()];
        let is_alone =
            judgement::ends_line(rest) && looks_random(written) && !written.contains(['=', ':']);
        is_alone.then(|| self.judge(value, Context::Prose))?
    }

    /// `<name>X</name>`, with or without attributes.
    fn element(&self) -> Option<Span> {
        let tag = self.before.strip_suffix(':').map_or(self.before, |prefixed| {
            prefixed.trim_end_matches(|c: char| c.is_ascii_alphanumeric())
        });
        let rest = values::window(self.text, self.end);
        if !tag.ends_with('<') || !rest.starts_with(['>', ' ']) {
            return None;
        }
        let start = self.end + rest.find('>')? + 1;
        let value = values::read(self.text, start);
        // `<password>` is also how documentation writes a placeholder, which no end tag follows.
        let end = values::window(self.text, self.skip(value.span.end, " \t\r\n]>"));
        let is_closed = end.starts_with("</") && end.split('>').next()?.ends_with(self.name);
        (is_closed || value.is_cut).then(|| self.judge(value, Context::Literal))?
    }

    /// `setName("X")`, `define("NAME", "X")` and `["--name", "X"]`.
    fn argument(&self) -> Option<Span> {
        if self.text[self.end..].starts_with('(') {
            let function = self.name.rsplit('.').next()?;
            let is_setter = is_among(words(function).next()?, "set with")
                || (function.len() < self.name.len()
                    && is_among(function, "password token apikey"));
            let span = is_setter
                .then(|| self.string(self.skip(self.end + 1, " "), Context::Literal))??;
            return (!self.text[self.skip(span.end, "\\\"'")..].starts_with(',')).then_some(span);
        }
        let opened = self.before.strip_suffix(['"', '\''])?.trim_end_matches(' ');
        let comma = self.skip(self.end, "\"'");
        if comma == self.end || !self.text[comma..].starts_with(',') {
            return None;
        }
        let start = self.skip(comma + 1, " \r\n");
        if self.name.starts_with("--") {
            return self.string(start, Context::Literal);
        }
        let function = opened.strip_suffix('(')?;
        let function =
            &function[function.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
        let is_setter = is_among(function, "define put putenv setenv setproperty setdefault set");
        self.string(start, if is_setter { Context::Literal } else { Context::Prose })
    }

    /// `--name X`, `ENV NAME X` and `config set name X`.
    fn directive(&self) -> Option<Span> {
        let start = self.skip(self.end, " \t");
        if start == self.end {
            return None;
        }
        let keyword = self.before.strip_suffix(' ').map_or("", |before| {
            &before[before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '-').len()..]
        });
        let is_option = self.name.starts_with('-')
            && !self.before.ends_with(|c: char| !c.is_whitespace() && !"`\"'".contains(c));
        let is_variable = self.name.contains(['_', '.']) || !self.name.contains(char::is_lowercase);
        let is_set =
            is_variable && (keyword == "ENV" || is_among(keyword, "setenv setx define set -x -gx"));
        if is_option || is_set {
            let start = if self.text[start..].starts_with("\\\n") {
                self.skip(start + 2, " \t")
            } else {
                start
            };
            let is_value = !self.text[start..].starts_with(['-', '=', '|', '>'])
                && !self.text[start..].starts_with("pass:");
            return is_value
                .then(|| self.judge(values::read(self.text, start), Context::Literal))?;
        }
        // Go and C write the type, or its size, after the name.
        self.typed(start)
    }

    /// "The password for staging is X", "Password (prod): X" and "with password X".
    fn sentence(&self) -> Option<Span> {
        let mut at = self.skip(self.end, "`*");
        let (mut is_linked, mut previous) = (true, "set");
        for count in 0..8 {
            let link = ["是", "为", "は"].iter().find(|link| self.text[at..].starts_with(**link));
            let start = self.skip(at + link.map_or(0, |link| link.len()), " \t");
            if start == at || self.class > Class::Token {
                return None;
            }
            if is_linked {
                let value = self.value(start);
                let written = &self.text[value.span.clone()];
                // With no verb, or far from the name, only an unmistakable value is taken.
                let is_plausible = match count {
                    0 if link.is_none() && self.class == Class::Password => {
                        (value.is_quoted || looks_random(written))
                            && !judgement::may_be_identifier(written)
                    }
                    0 if link.is_none() => is_opaque(written),
                    0 | 1 if previous.starts_with(char::is_alphabetic) => true,
                    _ => !judgement::may_be_identifier(written),
                };
                let is_word = !written.trim_end_matches('=').contains(['=', '(', '[', '<']);
                if is_plausible
                    && is_word
                    && let Some(span) = self.judge(value, Context::Prose)
                {
                    return Some(span);
                }
            }
            let rest = values::window(self.text, start);
            let word = &rest[..values::length_of(rest, |c| !c.is_whitespace())];
            let openers = "is was for of on to has changed reset now set will should - – — -> →";
            if count == 0
                && !is_among(word.trim_end_matches(':'), openers)
                && !word.starts_with('(')
                || word.ends_with(['.', ',', ';'])
            {
                return None;
            }
            is_linked = is_among(word, "is was now be = - – — -> →")
                || (word == "to" && is_among(previous, "set reset changed rotated updated"))
                || word.trim_end_matches('*').ends_with(':');
            (at, previous) = (start + word.len(), word);
        }
        None
    }

    /// The value at `start`, without the stars that make it bold.
    fn value(&self, start: usize) -> Value {
        let mut value = values::read(self.text, start);
        let inside =
            self.text[value.span.clone()].strip_prefix("**").and_then(|it| it.strip_suffix("**"));
        if inside.is_some_and(|inside| !inside.is_empty() && !inside.contains('*')) {
            value.span = value.span.start + 2..value.span.end - 2;
        }
        value
    }

    fn string(&self, start: usize, context: Context) -> Option<Span> {
        let value = values::read(self.text, start);
        value.is_quoted.then(|| self.judge(value, context))?
    }

    fn judge(&self, value: Value, context: Context) -> Option<Span> {
        // Markdown puts names and code in backticks as well as values.
        let is_code_span = value.is_quoted && self.text[..value.span.start].ends_with('`');
        let is_quoted = value.is_quoted
            && (!is_code_span || !judgement::is_code(&self.text[value.span.clone()]));
        judgement::secret(self.text, Value { is_quoted, ..value }, self.class, context)
    }

    /// The offset after any of these ASCII characters.
    fn skip(&self, at: usize, characters: &str) -> usize {
        at + values::length_of(values::window(self.text, at), |c| characters.contains(c))
    }
}
