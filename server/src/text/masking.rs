//! Replaces secrets that have a recognisable shape. It is a net under careless writes, not a
//! guarantee: a password in plain prose passes.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};

struct Rule {
    kind: &'static str,
    /// Lower-case text without which the pattern cannot match. Most notes have none of these, so
    /// most processes never pay for compiling a pattern.
    hints: &'static [&'static str],
    /// The group `secret` is what gets replaced.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

const fn rule(kind: &'static str, hints: &'static [&'static str], pattern: &'static str) -> Rule {
    judged(kind, hints, pattern, |_| true)
}

const fn judged(
    kind: &'static str,
    hints: &'static [&'static str],
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
) -> Rule {
    Rule { kind, hints, pattern, is_secret, compiled: OnceLock::new() }
}

static RULES: [Rule; 13] = [
    // A key whose end was cut off is masked as far as its base64 lines go.
    rule(
        "private-key",
        &["private key"],
        concat!(
            r"(?<secret>-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----",
            r"(?:(?su:.*?)-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----",
            r"|(?:(?:\s|\\[nr])*[A-Za-z0-9+/=]{16,})+))",
        ),
    ),
    rule(
        "github-token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?<secret>gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
    ),
    rule("gitlab-token", &["glpat-"], r"(?<secret>glpat-[\w-]{20,})"),
    rule("aws-key", &["akia", "asia"], r"\b(?<secret>(?:AKIA|ASIA)[0-9A-Z]{16})\b"),
    rule(
        "slack-token",
        &["xox", "hooks.slack.com"],
        r"(?<secret>xox[abeprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,})",
    ),
    judged("api-key", &["sk-"], r"\b(?<secret>sk-[\w-]{20,})", looks_random),
    rule(
        "stripe-key",
        &["k_live_", "k_test_"],
        r"\b(?<secret>[sr]k_(?:live|test)_[A-Za-z0-9]{16,})",
    ),
    rule("google-key", &["aiza"], r"\b(?<secret>AIza[\w-]{35})"),
    rule(
        "registry-token",
        &["npm_", "pypi-", "hf_"],
        r"\b(?<secret>(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,})",
    ),
    rule("jwt", &["eyj"], r"\b(?<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    judged("password", &["://"], r"://[\w.%+~-]*:(?<secret>(?u:[^\s/]+))@[\w\[.%/-]", |value| {
        !is_placeholder(value)
    }),
    judged(
        "credential",
        &["bearer ", "basic "],
        r"(?i:\bbearer|authorization: *basic) +(?<secret>[\w+/.~=-]{16,})",
        looks_random,
    ),
    judged(
        "credential",
        &["passw", "secret", "token", "key"],
        concat!(
            r"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)",
            r#"["']? *[:=] *["']?"#,
            r"(?<secret>[\w+/=!@#%^&*~-][\w+/=!@#$%^&*~.-]{6,}[\w+/=!@#$%^&*~-])",
        ),
        |value| looks_random(value) && !value.starts_with(['/', '~']),
    ),
];

/// The text with each secret replaced by `[masked:<kind>]`, and the kinds that were found.
pub fn mask(text: &str) -> (String, Vec<&'static str>) {
    replace(text, |_| String::new())
}

/// The same for a file, whose lines keep their numbers.
pub fn mask_in_place(text: &str) -> (String, Vec<&'static str>) {
    replace(text, |secret| secret.matches('\n').collect())
}

fn replace(text: &str, kept_of: fn(&str) -> String) -> (String, Vec<&'static str>) {
    let lower_case = text.to_ascii_lowercase();
    let (mut text, mut found) = (text.to_owned(), Vec::new());
    for rule in RULES.iter().filter(|rule| rule.hints.iter().any(|hint| lower_case.contains(hint)))
    {
        let masked = rule.regex().replace_all(&text, |captures: &Captures| {
            let (whole, secret) =
                (captures.get_match(), captures.name("secret").expect("in every rule"));
            if !(rule.is_secret)(secret.as_str()) {
                return whole.as_str().to_owned();
            }
            if !found.contains(&rule.kind) {
                found.push(rule.kind);
            }
            let (before, after) =
                (&text[whole.start()..secret.start()], &text[secret.end()..whole.end()]);
            format!("{before}[masked:{}]{}{after}", rule.kind, kept_of(secret.as_str()))
        });
        if let Cow::Owned(masked) = masked {
            text = masked;
        }
    }
    (text, found)
}

impl Rule {
    fn regex(&self) -> &Regex {
        let compile =
            || RegexBuilder::new(self.pattern).unicode(false).build().expect("a valid rule");
        self.compiled.get_or_init(compile)
    }
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '<', '{', '*']) || value.starts_with("[masked:")
}

/// Words and the names of variables rarely mix digits with lower case, or both cases with symbols.
fn looks_random(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_name = value.contains('_') && !has(u8::is_ascii_lowercase);
    let mixes_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let mixes_digits = has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    !is_name && (mixes_digits || (mixes_cases && value.contains(['+', '/', '=', '!', '#'])))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Built here, so that no scanner takes this file for a leak.
    fn noise(length: usize) -> String {
        "aB3dE6gH9".chars().cycle().take(length).collect()
    }

    #[test]
    fn secrets_are_replaced_and_their_surroundings_kept() {
        let begin = format!("-----BEGIN RSA {} KEY-----", "PRIVATE");
        let body = format!("{}\r\n{}", noise(64), noise(20));
        for (text, expected) in [
            (format!("use ghp_{}.", noise(36)), "use [masked:github-token]."),
            (format!("密钥ghp_{}", noise(36)), "密钥[masked:github-token]"),
            (
                format!("a {begin}\n{body}\n{} b", begin.replace("BEGIN", "END")),
                "a [masked:private-key] b",
            ),
            (format!("{begin}\n{body}\nwas cut off"), "[masked:private-key]\nwas cut off"),
            ("postgres://u:pw@db/x".into(), "postgres://u:[masked:password]@db/x"),
            ("redis://:p@ß@cache:6379".into(), "redis://:[masked:password]@cache:6379"),
            (format!("AKIA{}", "A1".repeat(8)), "[masked:aws-key]"),
            (format!("sk-ant-{}", noise(30)), "[masked:api-key]"),
            (
                format!("Authorization: Bearer {}", noise(24)),
                "Authorization: Bearer [masked:credential]",
            ),
            (format!("DB_PASSWORD=\"{}\"", noise(12)), "DB_PASSWORD=\"[masked:credential]\""),
            (format!("eyJ{0}.eyJ{0}.{0}", noise(12)), "[masked:jwt]"),
        ] {
            let (masked, kinds) = mask(&text);
            assert_eq!((masked.as_str(), kinds.len()), (expected, 1));
            assert_eq!(mask(&masked), (masked, vec![]), "masking twice changes nothing");
        }
    }

    #[test]
    fn what_only_resembles_a_secret_passes_unchanged() {
        for text in [
            "fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
            "request 123e4567-e89b-12d3-a456-426614174000 failed",
            "set token=$API_KEY, or password: ${DB_PASSWORD_2}",
            "postgres://app:$PASSWORD@db/x and https://example.com:8443/a@b",
            "git@github.com:acme/api.git, ssh://git@host:22/x",
            "the secret: rotate it monthly; token = DEPLOY_TOKEN_V2",
            "secret=/run/secrets/db1, task-queue-for-nightly-builds-2026",
            "the bearer authentication-middleware runs first",
        ] {
            assert_eq!(mask(text), (text.to_owned(), vec![]));
        }
    }

    proptest! {
        #[test]
        fn masking_any_text_changes_only_whole_secrets_and_keeps_its_lines(
            text in "(\\PC{0,6}|ghp_|sk-|://u:|@h|token=|Bearer |[a-zA-Z0-9]{20}|İ|é|\n|\
                     -----(BEGIN|END) PRIVATE KEY-----){0,24}"
        ) {
            let (masked, kinds) = mask_in_place(&text);
            prop_assert_eq!(kinds.is_empty(), masked == text);
            prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
            let (start, end) = (masked.split("[masked:").next().unwrap(), masked.rsplit(']').next().unwrap());
            prop_assert!(text.starts_with(start) && text.ends_with(end.trim_start_matches('\n')));
        }

        #[test]
        fn a_token_is_masked_whatever_surrounds_it(before in "\\PC{0,30}", after in "\\PC{0,30}") {
            let (masked, _) = mask(&format!("{before}ghp_{}{after}", noise(36)));
            prop_assert!(!masked.contains(&noise(36)));
        }
    }
}
