//! Holds the docs against the code.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use agent_memory_api::{ErrorCode, Notice, ServerName};
use clap::CommandFactory;
use regex::Regex;
use serde::de::DeserializeOwned;
use strum::VariantArray;

use crate::cli::Cli;
use crate::doors::http::settings::HttpSettings;
use crate::service::site::Settings;
use crate::service::tools::Toolbox;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// With their texts.
fn files(folder: &str, ending: &str) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(root().join(folder)).flatten().map(ignore::DirEntry::into_path);
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == ending));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// What stands under a page's heading, up to the next.
fn section(page: &str, heading: &str) -> String {
    let text = fs::read_to_string(root().join("docs").join(page)).unwrap();
    text.split_once(&format!("# {heading}\n")).unwrap().1.split("\n## ").next().unwrap().into()
}

fn all(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The names in the first column of a table.
fn first_column(text: &str) -> BTreeSet<String> {
    all(r"(?m)^\| (`.*?) \|", text).iter().flat_map(|cell| all(r"`\[?(\w+)\]?`", cell)).collect()
}

/// The keys that `T` takes, as it lists them when it meets another.
fn keys_of<T: DeserializeOwned>() -> BTreeSet<String> {
    let error = toml::from_str::<T>("unknown = 0").err().unwrap();
    all(r"`(\w+)`", error.message()).into_iter().skip(1).collect()
}

#[test]
fn the_tool_reference_has_every_tool_with_exactly_its_arguments() {
    for (server, heading) in ServerName::ALL.into_iter().zip(["Tools", "The knowledge base"]) {
        let (text, tools) = (section("tools.md", heading), Toolbox::of(server).tools);
        assert_eq!(first_column(&text), tools.iter().map(|tool| tool.name.into()).collect());
        for tool in tools {
            let names = tool
                .rules()
                .fields
                .iter()
                .map(|it| format!("`{}{}`", it.name, if it.is_required { "*" } else { "" }));
            let row = format!("| `{}` | {} |", tool.name, names.collect::<Vec<_>>().join(", "))
                .replace("  ", " ");
            assert!(text.contains(&row), "{row}");
        }
    }
}

#[test]
fn the_tool_reference_has_every_code() {
    let errors = ErrorCode::VARIANTS.iter().map(ErrorCode::to_string);
    assert_eq!(first_column(&section("tools.md", "Errors")), errors.collect());
    assert_eq!(
        first_column(&section("tools.md", "Warnings")),
        Notice::VARIANTS.iter().map(Notice::to_string).collect()
    );
}

#[test]
fn the_configuration_reference_has_exactly_the_settings() {
    assert_eq!(
        first_column(&section("configuration.md", "agent-memory.toml")),
        keys_of::<Settings>()
    );
    assert_eq!(first_column(&section("http.md", "Settings")), keys_of::<HttpSettings>());
    let providers = first_column(&section("providers.md", "Settings"));
    assert!(
        keys_of::<agent_memory_models::remote::settings::Table>().is_subset(&providers),
        "{providers:?}"
    );
}

#[test]
fn every_command_and_option_that_the_docs_name_exists() {
    let mut program = Cli::command();
    program.build();
    let mut checked = 0;
    for (page, text) in files(".", "md") {
        for span in all(r"`([a-z][^`\n]*)`", &text) {
            let mut words = span.trim_start_matches("agent-memory ").split([' ', '=']).peekable();
            let mut command = &program;
            while let Some(inner) = words.peek().and_then(|word| command.find_subcommand(word)) {
                (command, _) = (inner, words.next());
            }
            let is_ours = command.get_name() != "agent-memory" || span.starts_with("agent-memory ");
            // A word in the place of a subcommand, which is none, would hide every option after it.
            let is_a_word = |word: &&str| word.bytes().all(|it| it.is_ascii_lowercase());
            let is_unknown = span.starts_with("agent-memory ")
                && command.has_subcommands()
                && command.get_positionals().next().is_none()
                && words.peek().is_some_and(is_a_word);
            assert!(!is_unknown, "`{span}` in {} is no command", page.display());
            for option in words.filter_map(|word| word.strip_prefix("--")).filter(|_| is_ours) {
                let is_known = command.get_arguments().any(|it| it.get_long() == Some(option));
                assert!(is_known, "`{span}` in {}", page.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 30, "only {checked} options were found in the docs");
}

#[test]
fn every_link_and_every_test_that_the_docs_name_exists() {
    let code: String = files(".", "rs").into_iter().map(|(_, text)| text).collect();
    for (page, text) in files(".", "md") {
        for name in all(r"`([a-z0-9]+(?:_[a-z0-9]+){4,})`", &text) {
            assert!(code.contains(&format!("fn {name}(")), "{name} in {}", page.display());
        }
        for link in all(r"\]\(([^:)]+)\)", &text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let slug = |title: &String| {
                title
                    .to_lowercase()
                    .replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "")
                    .replace(' ', "-")
            };
            let has_it =
                |text: String| all(r"(?m)^#+ (.*)", &text).iter().any(|it| slug(it) == anchor);
            let is_there = anchor.is_empty() && target.exists()
                || fs::read_to_string(target).is_ok_and(has_it);
            assert!(is_there, "{link} in {}", page.display());
        }
    }
}

#[test]
fn the_registrys_entry_has_this_version_and_the_doors_path() {
    let entry: serde_json::Value = serde_json::from_str(include_str!("../../server.json")).unwrap();
    assert_eq!(entry["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        entry["remotes"][0]["url"],
        format!("https://{{host}}{}", ServerName::Memory.path())
    );
}
