//! The spellings under which a literal, such as a path or a qualified name, is found.

use std::collections::BTreeSet;

use super::{camel_case_parts, is_letter};

/// How many endings of a long path or name count as spellings of it.
const MAX_SUFFIXES: usize = 6;

/// Files, without their endings, and products that have a place in most projects.
const COMMONPLACE: &str = "__init__ agents app cargo changelog changes claude compose config \
    conftest contributing docker-compose dockerfile github gitlab go graphql index javascript lib \
    license macos main makefile mod mongodb mysql next node node_modules oauth oauth2 openapi \
    package package-lock postgresql powershell pypi pyproject python3 readme requirements settings \
    setup sqlite tox tsconfig typescript utils websocket";

/// A token that is more than a word: it has a symbol, a digit or an inner capital.
pub fn is_literal(token: &str) -> bool {
    let has_symbol_or_digit = token.contains(|c: char| !is_letter(c) || c.is_ascii_digit());
    token.len() > 1
        && token.contains(is_letter)
        && (has_symbol_or_digit || camel_case_parts(token).len() > 1)
}

/// The one form of a literal, before its letter case is dropped. `Pool::open` and `Pool#open` become
/// `Pool.open`, and `v2.4.1` becomes `2.4.1`.
pub fn normal(token: &str) -> String {
    let token =
        token.strip_prefix(['v', 'V']).filter(|it| starts_with_version(it)).unwrap_or(token);
    let token = token.replace('\\', "/").replace("::", ".");
    match token.split_once('#') {
        Some((owner, member)) if !owner.is_empty() && member.starts_with(char::is_alphabetic) => {
            format!("{owner}.{member}")
        }
        _ => token,
    }
}

/// What a literal in its normal form names: itself, and each side of a `:` or an `=`. So
/// `src/db/pool.rs:42` names the same file as `src/db/pool.rs`.
pub fn names(literal: &str) -> impl Iterator<Item = &str> {
    let sides = literal.split([':', '=']).filter(move |side| *side != literal && is_literal(side));
    sides.chain([literal])
}

/// The names, and each part of them that someone may ask for by itself, in lower case.
pub fn spellings(literal: &str) -> BTreeSet<String> {
    let mut found: Vec<&str> = names(literal).collect();
    found.extend(names(literal).flat_map(|name| suffixes(name, '/')));
    for segment in literal.split(['/', ':', '@', '=']) {
        found.push(segment);
        found.extend(versions(segment));
        if !starts_with_version(segment.trim_start_matches(['v', 'V'])) {
            found.extend(parts_of_qualified_name(segment));
        }
    }
    found.into_iter().filter(|spelling| is_literal(spelling)).map(str::to_lowercase).collect()
}

/// Whether a literal is more than what prose is full of: amounts, years, dates and hyphens.
pub fn is_identifier(literal: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(char::is_alphabetic);
    let number = ["st", "nd", "rd", "th", "s", "am", "pm"]
        .iter()
        .fold(literal, |rest, ending| rest.trim_end_matches(ending));
    if number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains(char::is_alphabetic) {
        let is_code = number.parse().is_ok_and(|code: u64| {
            code > 1000 && !code.is_multiple_of(100) && !(1900..2100).contains(&code)
        });
        return is_code || number.matches('.').count() > 1;
    }
    let is_hyphenated = literal.contains('-') && literal.split('-').all(is_word);
    !is_hyphenated && !["e.g", "i.e", "a.m", "p.m", "and/or"].contains(&literal)
}

/// Whether an identifier's term would mean the same thing in another project. A version, a flag or
/// `package.json` would not.
pub fn is_distinctive(term: &str) -> bool {
    let file = term.trim_start_matches('=').rsplit('/').next().unwrap_or_default();
    let has_ending = file.rsplit_once('.').is_some_and(|(_, ending)| ending.len() <= 4);
    let stem = if has_ending { file.split('.').next().unwrap_or_default() } else { file };
    // A word in capitals has the term of the plain word. It may be shouted, unless it is spelt as
    // an error code or a signal is.
    let is_exact = ["=", "e", "sig"].iter().any(|start| term.starts_with(start));
    is_exact
        && file.len() > 5
        && file.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !COMMONPLACE.split(' ').any(|name| name == stem)
}

fn suffixes(name: &str, separator: char) -> impl Iterator<Item = &str> {
    name.rmatch_indices(separator).take(MAX_SUFFIXES).map(|(at, _)| &name[at + 1..])
}

/// Of `a.b.c.d`: each part, each pair of neighbours, and each ending.
fn parts_of_qualified_name(name: &str) -> impl Iterator<Item = &str> {
    let dots = name.match_indices('.').map(|(at, _)| at + 1);
    let starts: Vec<_> = [0].into_iter().chain(dots).chain([name.len() + 1]).collect();
    let pairs: Vec<_> = starts.windows(3).map(|three| &name[three[0]..three[2] - 1]).collect();
    let parts = name.split('.').chain(pairs).chain(suffixes(name, '.'));
    // The ending of `app-1.2.3` is not the version 2.3.
    parts.filter(|part| !part.starts_with(|c: char| c.is_ascii_digit()))
}

/// The version in `v2.4.1`, `app-2.4.1.tar` or `2.4.1-rc1`, and its series, `2.4`.
fn versions(segment: &str) -> impl Iterator<Item = &str> {
    let numbers = segment.split(|c: char| !c.is_ascii_digit() && c != '.');
    let versions = numbers.map(|it| it.trim_matches('.')).filter(|it| starts_with_version(it));
    versions.flat_map(|version| {
        let series = version.match_indices('.').nth(1).map(|(at, _)| &version[..at]);
        series.into_iter().chain([version])
    })
}

fn starts_with_version(text: &str) -> bool {
    text.split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}
