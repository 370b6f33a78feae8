//! A pattern in `globs`, which is matched against a path from the top of the repository.
//!
//! As in `.gitignore`, a pattern without a slash matches in any folder, and a folder stands for all
//! that is in it.

use fast_glob::glob_match;

use crate::Refusal;

/// Matching tries each way of choosing within the braces.
const MAX_ALTERNATIVES: usize = 256;
/// Paths that have nothing in common. A pattern that matches all of them matches nearly any file.
const UNRELATED_PATHS: [&str; 3] = ["src/app/main.rs", "docs/how-to/Guide.md", "lib/x/y.py"];

/// The patterns in a text, each of which is valid.
pub fn parse(text: &str) -> Result<Vec<String>, Refusal> {
    split(text)?.into_iter().map(check).collect()
}

/// Rules files separate several patterns with commas. Only their braces are checked here.
pub fn split(text: &str) -> Result<Vec<&str>, Refusal> {
    let (mut patterns, mut start, mut choices) = (Vec::new(), 0, Vec::new());
    let (mut alternatives, mut braces) = (1_usize, 0);
    for (place, character) in text.char_indices().chain([(text.len(), ',')]) {
        match (character, choices.last_mut()) {
            ('{', _) => {
                braces += 1;
                choices.push(1);
            }
            ('}', _) => {
                let count = choices.pop().ok_or(Refusal("has a } without its {"))?;
                alternatives = alternatives.saturating_mul(count);
            }
            (',', Some(count)) => *count += 1,
            (',', None) if alternatives > MAX_ALTERNATIVES || braces > 8 => {
                return Err(Refusal(
                    "has too many alternatives in braces; split it into several patterns",
                ));
            }
            (',', None) => {
                patterns.push(text[start..place].trim());
                (start, alternatives, braces) = (place + 1, 1, 0);
            }
            _ => {}
        }
    }
    if !choices.is_empty() {
        return Err(Refusal("has a { that is not closed"));
    }
    patterns.retain(|pattern| !pattern.is_empty());
    Ok(patterns)
}

fn check(pattern: &str) -> Result<String, Refusal> {
    let is_absolute = pattern.starts_with(['/', '~']) || pattern.get(1..2) == Some(":");
    if is_absolute || pattern.split('/').any(|part| part == "..") {
        return Err(Refusal("leaves the repository; give a path from its top, as in src/**/*.rs"));
    }
    if pattern.contains('\\') {
        return Err(Refusal("has a backslash; separate folders with /"));
    }
    if pattern.starts_with('!') {
        return Err(Refusal("is a negation; name the files to which the note applies"));
    }
    if pattern.rfind('[') > pattern.rfind(']') {
        return Err(Refusal("has a [ that is not closed"));
    }
    if matches_every_file(pattern) {
        return Err(Refusal("would match every file; narrow it, or pin the note instead"));
    }
    Ok(pattern.into())
}

/// For a pattern that has few alternatives, as one from [`split`] has.
pub fn matches_every_file(pattern: &str) -> bool {
    let names_the_top = pattern.trim_matches(['.', '/']).is_empty();
    names_the_top || UNRELATED_PATHS.iter().all(|path| matches(pattern, path))
}

/// The deepest folder that has every file which these patterns match, unless that is the top.
pub fn common_folder(patterns: &[String]) -> Option<&str> {
    let first = patterns.first()?;
    let fixed = &first[..first.find(['*', '?', '{']).unwrap_or(first.len())];
    let mut ends = fixed.rmatch_indices('/').map(|(end, _)| end);
    let end = ends.find(|&end| patterns.iter().all(|it| it.starts_with(&first[..=end])))?;
    Some(first[..end].trim_start_matches("./")).filter(|folder| *folder != ".")
}

pub fn matches(pattern: &str, path: &str) -> bool {
    let (is_folder, pattern) = (pattern.ends_with('/'), pattern.trim_end_matches('/'));
    let (is_anchored, pattern) = (pattern.contains('/'), pattern.trim_start_matches("./"));
    // Some frameworks have brackets in the names of their folders, as in `app/[id]`.
    let is_a_route =
        |name: &str| name.starts_with('[') && name.ends_with(']') && !name.contains('-');
    let has_a_route = pattern.split('/').any(is_a_route);
    let is_match = |path: &str| {
        let path = if is_anchored { path } else { path.rsplit('/').next().unwrap_or(path) };
        pattern == path
            || !has_a_route && glob_match(pattern, path)
            || pattern.contains('[') && glob_match(pattern.replace('[', "\\["), path)
    };
    let may_be_a_folder =
        is_folder || !pattern.rsplit('/').next().unwrap_or_default().contains('*');
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    !is_folder && is_match(path) || may_be_a_folder && folders.any(is_match)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_as_in_gitignore() {
        for (pattern, matched, unmatched) in [
            ("src/*.rs", "src/a.rs", "src/a/b.rs lib/src/a.rs"),
            ("src/*", "src/a.rs", "src/a/b.rs"),
            ("src/**/*.{ts,tsx}", "src/a.ts src/a/b/c.tsx", "src/a.js a.ts"),
            ("**/migrations/**", "migrations/1.sql a/migrations/b/1.sql", "migrations.sql"),
            ("*.sql", "a.sql db/a.sql", "a.sql.bak a.sql/b"),
            ("./Makefile", "Makefile", "docs/Makefile"),
            ("db/migrations", "db/migrations/1.sql", "db/migrations2/1.sql"),
            ("vendor/", "vendor/a a/vendor/b/c", "vendor"),
            (".github/**", ".github/workflows/ci.yml", "github/a"),
            ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/other/page.tsx"),
            ("app/[id]/**", "app/[id]/page.tsx", "app/i/page.tsx"),
        ] {
            for (paths, expected) in [(matched, true), (unmatched, false)] {
                for path in paths.split(' ') {
                    assert_eq!(matches(pattern, path), expected, "{pattern} on {path}");
                }
            }
        }
    }

    #[test]
    fn commas_outside_braces_separate_patterns() {
        assert_eq!(parse("*.{a,b}, src/**,").unwrap(), ["*.{a,b}", "src/**"]);
    }

    #[test]
    fn an_invalid_or_boundless_pattern_is_refused_with_the_reason() {
        let many = "{a,b,c}".repeat(6);
        for (patterns, reason) in [
            ("* ** **/* *.* ./** {a,**} . */ **/*.*", "every file"),
            ("/etc/hosts ../a ~/a C:/a", "leaves the repository"),
            ("src/{a,b src/[a", "not closed"),
            ("a}", "without its"),
            ("!test/**", "negation"),
            (&many, "too many"),
        ] {
            for pattern in patterns.split(' ') {
                let refusal = parse(pattern).unwrap_err().to_string();
                assert!(refusal.contains(reason), "{pattern}: {refusal}");
            }
        }
    }
}
