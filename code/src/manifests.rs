//! The files that define a project's tasks and pin its dependencies, such as `Makefile`,
//! `package.json` and `requirements.txt`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const NAMES: &str = "makefile gnumakefile justfile .justfile package.json composer.json \
    pyproject.toml setup.py setup.cfg tox.ini pipfile environment.yml environment.yaml cargo.toml \
    rust-toolchain.toml go.mod gemfile podfile .tool-versions mise.toml .mise.toml";
const ENDINGS: [&str; 7] =
    [".mk", ".gradle", ".gradle.kts", ".versions.toml", ".csproj", ".gemspec", ".dockerfile"];

pub fn is_manifest(path: &str) -> bool {
    let path = path.to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_a_list_of_packages = path.contains("requirements") || starts(&["constraints"]);
    let is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
    let is_one = NAMES.split_whitespace().any(|known| known == name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || starts(&["dockerfile", "containerfile"])
        || is_a_list_of_packages && (name.ends_with(".txt") || name.ends_with(".in"))
        || is_yaml
            && (starts(&["compose", "docker-compose"]) || path.contains(".github/workflows/"));
    is_one && !path.contains("node_modules/")
}

/// Whether a file defines a task, given as it is run: `make lint` or `npm run test:e2e`.
pub fn has_task(path: &str, text: &str, task: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let (runner, target) = (task.split(' ').next(), task.rsplit(' ').next().unwrap_or_default());
    match runner.unwrap_or_default() {
        "make" => (name.ends_with("makefile") || name.ends_with(".mk")) && has_target(text, target),
        "just" => name.ends_with("justfile") && has_recipe(text, target),
        "composer" => name == "composer.json" && has_script(text, target),
        _ => name == "package.json" && has_script(text, target),
    }
}

fn has_target(makefile: &str, target: &str) -> bool {
    let makefile = makefile.replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = makefile.lines().filter(|line| !line.starts_with('\t'));
    let lines = Vec::from_iter(lines.map(|line| line.split('#').next().unwrap_or_default()));
    let is_in_a_variable = |variable: &str| {
        let name = variable.trim_start_matches('$').trim_matches(['(', ')', '{', '}']);
        let assignments = lines.iter().filter_map(|line| line.split_once('='));
        let mut own = assignments.filter(|it| it.0.trim_matches([' ', ':', '?', '+']) == name);
        own.any(|(_, words)| words.split_whitespace().any(|word| word == target))
    };
    let is_it = |name: &str| match name.split_once('%') {
        Some((start, end)) => name != "%" && target.starts_with(start) && target.ends_with(end),
        None => name == target || name.starts_with('$') && is_in_a_variable(name),
    };
    let rules = lines.iter().filter_map(|line| line.split_once(':'));
    let mut rules = rules
        .filter(|(names, rest)| !names.contains('=') && !rest.trim_matches(':').starts_with('='));
    rules.any(|(names, _)| names.split_whitespace().any(is_it))
}

fn has_recipe(justfile: &str, recipe: &str) -> bool {
    justfile.lines().filter(|line| line.contains(':')).any(|line| {
        let line = line.trim_start_matches("alias ").trim_start_matches('@');
        line.split([' ', ':']).next() == Some(recipe)
    })
}

/// A file that is no valid JSON just now has the script while it has the name.
fn has_script(manifest: &str, script: &str) -> bool {
    let name = format!("\"{script}\"");
    let read = || serde_json::from_str::<Value>(manifest.trim_start_matches('\u{feff}'));
    manifest.contains(&name) && read().map_or(true, |it| it["scripts"].get(script).is_some())
}

/// The versions that a file gives a package. In every format, one follows the name on its line.
pub fn versions<'a>(text: &'a str, package: &str) -> Vec<&'a str> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        let between = r#"(?:\[[\w,-]+\])?[ \t"'=<>~^:@,{(]+(?:[Vv]ersion[ \t"'=<>~^]+)?v?"#;
        Regex::new(&format!(r"^{between}([0-9][0-9A-Za-z.]*)")).expect("a valid pattern")
    });
    // Python's package names ignore letter case, and take `-` and `_` as the same.
    let folded = |text: &str| text.to_ascii_lowercase().replace('_', "-");
    let is_in_a_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let version = |(start, name): (usize, &str)| {
        let before = &text[text.floor_char_boundary(start.saturating_sub(200))..start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_a_comment = line.contains('#') || line.trim_start().starts_with("//");
        let is_of_another_scope = line.ends_with('/') && line.contains('@');
        if before.ends_with(is_in_a_name) || is_a_comment || is_of_another_scope {
            return None;
        }
        Some(VERSION.captures(&text[start + name.len()..])?.get(1)?.as_str())
    };
    folded(text).match_indices(&folded(package)).filter_map(version).collect()
}

/// Whether a pin is the version that a note gives, which may be less exact: `5.1` covers `5.1.2`.
pub fn is_version(pinned: &str, given: &str) -> bool {
    pinned.strip_prefix(given).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        || given.strip_prefix(pinned).is_some_and(|rest| rest.split(".0").all(str::is_empty))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_rule_and_no_mere_mention() {
        let has = |text| has_task("Makefile", text, "make lint-all");
        for text in ["lint-all:", "a lint-all: b\r\n", "lint-%: a", "ALL := a lint-all\n$(ALL):"] {
            assert!(has(text), "{text}");
        }
        for text in [".PHONY: lint-all", "# lint-all:", "a:\n\tlint-all: b", "lint-all := 1", "%:"]
        {
            assert!(!has(text), "{text}");
        }
        assert!(has_task("justfile", "@lint mode='a':\n  echo", "just lint"));
        let package = r#"{"scripts": {"test:e2e": "a"}, "dependencies": {"lint": "1"}}"#;
        assert!(has_task("web/package.json", package, "npm run test:e2e"));
        assert!(!has_task("package.json", package, "yarn lint"));
    }

    #[test]
    fn a_version_is_read_in_each_format() {
        for text in [
            "Twine[keyring]==5.1.0  # why",
            r#""twine": "^5.1.0","#,
            r#"twine = { version = "5.1.0" }"#,
            "gem 'twine', '~> 5.1.0'",
            "example.org/x/twine v5.1.0",
            "FROM twine:5.1.0-slim",
            r#"<PackageReference Include="twine" Version="5.1.0" />"#,
        ] {
            assert_eq!(versions(text, "twine"), ["5.1.0"], "{text}");
        }
        for text in ["# twine==5.1.0", "re-twine==5", "twine2==5", r#""@types/twine": "5""#] {
            assert!(versions(text, "twine").is_empty(), "{text}");
        }
        assert!(is_version("5.1.2", "5.1") && is_version("5.1", "5.1.0"));
        assert!(!is_version("5.10", "5.1") && !is_version("5.1", "5.1.2"));
    }
}
