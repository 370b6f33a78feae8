//! Decides whether a value is a secret. The surer its name and its context, the less random the
//! value has to look.

use super::names::{self, Class};
use super::randomness::{
    has_symbol, is_among, is_hexadecimal, is_opaque, is_pronounceable, looks_random, words,
};
use super::values::{self, Value};
use super::{MARK_START, Span};

/// How sure it is that the text at a place is data, and not code or a sentence.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// Nothing but a password stands here: `mysql -pX`, `IDENTIFIED BY 'X'`.
    Certain,
    /// A literal stands here, which may be a setting or a name: `NAME=X`, `name: "X"`.
    Literal,
    /// Code or prose may stand here, unless it has quotes: `name: X`, `name = X`.
    Bare,
    /// A sentence, with or without quotes: "the password is X".
    Prose,
}

/// Settings, types and remarks that stand where a password could.
const NON_VALUES: &str = "true false yes no on off none null nil undefined empty blank unset unknown \
    required optional default auto random generated enabled disabled hidden redacted masked removed \
    omitted encrypted hashed string str text int integer number bool boolean bytes any object value \
    env file stdin prompt ask todo tbd n/a na same see password passwd pass pwd pw passphrase token \
    key option flag argument parameter switch expired invalid missing incorrect wrong ok set \
    placeholder sensitive filtered rotated changed varchar";

/// Technical terms that mix letters and digits as a password does.
const TERMS: &str = "argon sha md base pbkdf aes rsa utf oauth hs rs es ed x ipv uint int u i v \
    pkcs varchar char bcrypt scram tls tlsv ec s http vec float";

/// Words that make a sentence of a text with spaces.
const FUNCTION_WORDS: &str = "a an the is are was be to of for in on at and or not no your you \
    must should please enter can cannot with from by if it this that see will does do as when \
    password passwords invalid required characters";

/// The span to mask, if the value is a secret.
pub fn secret(text: &str, value: Value, class: Class, context: Context) -> Option<Span> {
    let (written, after) =
        (values::window(&text[..value.span.end], value.span.start), &text[value.span.end..]);
    let is_given = || written.len() >= 2 && !is_reference(written) && !is_placeholder(written);
    if context == Context::Certain {
        return (is_given() && !is_among(written, NON_VALUES)).then(|| values::whole(text, value));
    }
    let context = match context {
        Context::Bare if value.is_quoted => Context::Literal,
        Context::Literal if continues_sentence(text, &value) => Context::Bare,
        context => context,
    };
    let is_secret = match class {
        _ if written.contains(char::is_whitespace) => {
            class <= Class::Secret && context == Context::Literal && is_passphrase(written)
        }
        Class::Faint => written.len() >= 20 && is_opaque(written) && !has_many_parts(written),
        Class::Vague if context != Context::Literal && may_be_identifier(written) => false,
        Class::Vague => written.len() >= 16 && looks_random(written) && !has_many_parts(written),
        Class::Password if context == Context::Literal => is_chosen(written, 3),
        Class::Secret if context == Context::Literal => is_chosen(written, 8),
        Class::Password if context == Context::Bare => {
            is_word_or_symbol_password(written) || is_plain_password(written, after)
        }
        Class::Password => is_word_or_symbol_password(written),
        _ if context == Context::Prose => written.len() >= 10 && looks_random(written),
        _ => written.len() >= 8 && (looks_random(written) || is_decorated_word(written)),
    };
    let is_scheme = written.starts_with("AWS4-HMAC");
    let is_secret = is_secret
        && is_given()
        && !is_scheme
        && !is_location(written)
        && (value.is_quoted || !is_code(written));
    is_secret.then(|| values::whole(text, value))
}

/// True for a variable, a template's field or a mark, which stand for a secret kept elsewhere.
pub fn is_reference(value: &str) -> bool {
    let is_named = |rest: &str| {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "_.:-/>[]".contains(c);
        rest.chars().all(is_name) && (!looks_random(rest) || !rest.contains(char::is_lowercase))
    };
    let inside = |open: char, close: char| {
        let rest = value.strip_prefix(open)?;
        Some(rest.strip_suffix(close).unwrap_or(rest))
    };
    let is_field = |inside: &str| !looks_random(inside) && !has_symbol(inside);
    ["${", "$(", "{{", "#{", "<%", "%(", "%{", "((", "\\$", "\\<", "&lt;", MARK_START].iter().any(
        |start| value.starts_with(start) || (start.ends_with(['{', ':']) && value.contains(start)),
    ) || is_format_field(value)
        || value.strip_prefix('$').is_some_and(is_named)
        || value.strip_prefix(['@', ':']).is_some_and(|name| is_among(name, NON_VALUES))
        || inside('%', '%')
            .is_some_and(|name| is_named(name) && (name.len() < 3 || value.ends_with('%')))
        || [('<', '>'), ('{', '}'), ('[', ']'), ('(', ')')]
            .iter()
            .any(|(open, close)| inside(*open, *close).is_some_and(is_field))
        || value.chars().all(|c| "*xX•●.…#_-?\\".contains(c))
}

/// True for a field of a format string, such as `{auth!r}`, `{self.token:>8}` or `{keys[0]:?}`.
fn is_format_field(value: &str) -> bool {
    let Some(field) = value.strip_prefix('{') else { return false };
    let field = field.split_once('}').map_or(field, |(inside, _)| inside);
    let (expression, format) = field.split_at(field.find(['!', ':', '=']).unwrap_or(field.len()));
    let format = format.strip_prefix('=').unwrap_or(format);
    let format = ["!r", "!s", "!a"].iter().find_map(|it| format.strip_prefix(it)).unwrap_or(format);
    let is_in_expression = |c: char| c.is_ascii_alphanumeric() || "_.[]()'".contains(c);
    !expression.is_empty()
        && expression.chars().all(is_in_expression)
        && !looks_random(expression)
        && (format.is_empty() || format.starts_with(':') && format.len() <= 8)
}

/// True for text that the reader is meant to replace, or that was cut short or starred out.
fn is_placeholder(value: &str) -> bool {
    let is_in_capitals = value.contains('_') && !value.contains(char::is_lowercase);
    let is_instruction = |word| is_among(word, "your here replace insert placeholder redacted");
    let is_starred = ["***", "...", "…", "xxxxx", "XXXXX"].iter().any(|it| value.contains(it));
    let is_format = value.contains("%s") && value.matches(char::is_alphanumeric).count() <= 2;
    is_starred
        || is_format
        || value.ends_with("_password")
        || ((is_in_capitals || value.starts_with("your") || words(value).any(is_instruction))
            && !looks_random(value)
            && !has_symbol(value))
}

/// True for a path, a URL or a reference into a store of secrets.
fn is_location(value: &str) -> bool {
    let scheme = value.split_once(':').map_or("", |(scheme, _)| scheme);
    let extension = value.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_path = (value.contains('/') && !has_symbol(value.trim_start_matches(['~', '@'])))
        || value.get(1..3) == Some(":\\");
    let is_rooted = value.starts_with(['/', '~', '.']);
    value.contains("://")
        || value.starts_with("ENC[")
        || value.starts_with("ENC(")
        || value.starts_with("@Microsoft.KeyVault")
        || is_among(
            scheme,
            "arn urn vault env file ssm kms ref secret secretsmanager keyring sha256",
        )
        || is_among(extension, "pem key crt json yaml yml txt env p12 pfx jks gpg conf toml md pub")
        || (is_path && if is_rooted { !is_opaque(value) } else { !looks_random(value) })
}

/// True for an expression or a type: a call, an index, a field, or a variable named for a secret.
pub fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@', ':', '(', '[', '{', '$']);
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || "_.:->?!".contains(c);
    let (path, rest) = value.split_at(values::length_of(value, is_in_path));
    if !path.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || looks_random(path) {
        return false;
    }
    let last = path.rsplit(['.', ':', '>']).next().unwrap_or(path);
    let is_field =
        last.len() < path.len() && last.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let is_variable = !path.starts_with(char::is_uppercase)
        && !path.contains(['-', '!'])
        && path.contains(|c: char| c.is_uppercase() || c == '_')
        && !path.ends_with(char::is_numeric)
        && names::classify(path).is_some();
    (rest.starts_with(['(', '[', '<', '{']) && (path.len() > 3 || !looks_random(value)))
        || (rest.is_empty() && ((is_field && !path.starts_with(char::is_uppercase)) || is_variable))
        || (rest.is_empty() && is_field && !path.contains(char::is_numeric))
}

/// True for a word of a sentence, as in "--password takes a value".
pub fn continues_sentence(text: &str, value: &Value) -> bool {
    let (word, after) = (&text[value.span.clone()], &text[value.span.end..]);
    let next = after.strip_prefix(' ').unwrap_or("");
    let next = values::window(next, 0);
    let length = values::length_of(next, char::is_alphabetic);
    text[..value.span.start].ends_with(' ')
        && word.chars().all(char::is_alphabetic)
        && (is_among(word, FUNCTION_WORDS)
            || (length > 0
                && !next[length..].starts_with('=')
                && is_among(&next[..length], FUNCTION_WORDS)))
}

fn is_passphrase(value: &str) -> bool {
    let is_sentence = value.split([' ', '.', ',', ':']).any(|word| is_among(word, FUNCTION_WORDS));
    // The text between two strings, as in `"password=" + password + "&"`, is code.
    let is_between_strings = value.starts_with([' ', ',', ')', '+']) || value.ends_with(' ');
    let first = value.split(' ').next().unwrap_or(value);
    let is_remark = is_term(first) || is_among(first, NON_VALUES);
    !is_between_strings
        && !is_remark
        && !value.ends_with(':')
        && (!is_sentence || value.split(' ').any(looks_random))
}

/// True for any literal but a setting or the name of a secret, such as `db-password`.
fn is_chosen(value: &str, min_bytes: usize) -> bool {
    let last = words(value).last().unwrap_or("");
    let is_name = value.contains(['-', '_', '.'])
        && !has_symbol(value)
        && (is_among(last, "password pass pwd key token credentials creds name")
            || has_version(value));
    let is_small_number = value.len() < 4 && value.chars().all(char::is_numeric);
    value.len() >= min_bytes
        && value.contains(char::is_alphanumeric)
        && !value.starts_with("--")
        && (looks_random(value)
            || !(is_name || is_small_number || is_term(value) || is_among(value, NON_VALUES)))
}

/// True for a value that is no word of a sentence: `hunter2`, `P@ssword` or `Zr8vNq31Lm`.
pub fn is_word_or_symbol_password(value: &str) -> bool {
    value.len() >= 6
        && !is_reference(value)
        && !is_location(value)
        && !is_term(value)
        && (looks_random(value) || is_decorated_word(value))
}

/// True for words with digits or symbols added, as people make passwords.
fn is_decorated_word(value: &str) -> bool {
    let bare = value.trim_matches(['*', '?', '!', '&', '@', '#', '~', '=', '+']);
    let is_slug = value.contains(['-', '_', '.', ':']) && !value.contains(char::is_uppercase);
    let has_number = value.contains(|c: char| c.is_ascii_digit()) && !is_slug && !is_term(bare);
    // A name such as `oauth2Token` or `TestLogin2` joins whole words, and has no long number.
    let scraps = words(value)
        .filter(|word| word.starts_with(char::is_alphabetic) && !is_pronounceable(word));
    let is_name = words(value).count() >= 3
        && value.chars().skip(1).any(|c| c.is_uppercase() || !c.is_alphanumeric())
        && scraps.map(str::len).sum::<usize>() <= 2
        && !has_symbol(value)
        && value.chars().rev().take_while(char::is_ascii_digit).count() < 2;
    let is_sentence = !value.is_ascii() && value.bytes().filter(u8::is_ascii).count() < 3;
    let is_address = bare.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    value.contains(char::is_alphabetic)
        && !(is_sentence || is_address)
        && ((has_number && !is_name)
            || (has_symbol(bare) && !bare.contains('='))
            || (value.ends_with('!') && value.contains(char::is_numeric)))
}

/// True for a PIN or for words joined by hyphens, with nothing after them on the line.
fn is_plain_password(value: &str, after: &str) -> bool {
    let is_pin = value.len() >= 4 && value.chars().all(|c| c.is_ascii_digit());
    let is_phrase = value.starts_with(char::is_alphabetic)
        && (value.matches('-').count() >= 2
            || (value.contains(char::is_numeric) && value.contains('-')))
        && !words(value).any(|word| is_among(word, FUNCTION_WORDS));
    ends_line(after) && (is_pin || (is_phrase && is_chosen(value, 8)))
}

pub fn ends_line(after: &str) -> bool {
    let after = values::window(after, 0).trim_start_matches([' ', '\t']);
    after.is_empty() || after.starts_with(['\n', '\r', '#'])
}

/// True for a measure, such as `15-minute`, or for a term, such as `argon2id` or `1Password`.
fn is_term(value: &str) -> bool {
    let mut words = words(value);
    let (first, second) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    let is_number = |word: &str| word.starts_with(char::is_numeric);
    let is_measure = is_number(first)
        && first.len() <= 4
        && second.starts_with(char::is_alphabetic)
        && (value.trim_start_matches(char::is_numeric).starts_with(['-', '+'])
            || is_among(second, "password chars characters bit bits bytes days hours minutes fa"));
    // A single letter makes a term of `v2` and `s3-backed`, but not of `s3cret`.
    let after_number = value.get(first.len() + second.len()..).unwrap_or("");
    let is_whole = first.len() > 1 || !after_number.starts_with(char::is_alphabetic);
    let is_numbered = is_among(first, TERMS) && is_number(second) && is_whole;
    value.is_ascii()
        && (is_measure || is_numbered || first == "scram")
        && !looks_random(value)
        && !value.contains(['!', '@', '#', '$'])
}

fn has_version(value: &str) -> bool {
    value.trim_end_matches(char::is_numeric).ends_with("-v")
}

/// True for the key of an object or a cache entry, such as `user:42:3f786850e387`.
fn has_many_parts(value: &str) -> bool {
    let value = value.strip_prefix("base64:").unwrap_or(value);
    value.contains([':', '(', '[']) || (value.contains('/') && value.contains(['.', '-']))
}

/// True for a value that may be a commit hash or a UUID.
pub fn may_be_identifier(value: &str) -> bool {
    is_hexadecimal(value) && matches!(value.len(), 7..=12 | 36 | 40)
}
