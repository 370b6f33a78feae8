//! Tells by its path whether a Markdown file holds an agent's rules, other notes, or prose that goes
//! to the archive.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The heading of the block that `rules --write` keeps in a rules file.
pub const BLOCK_HEADING: &str = "Rules from the team's memory";

/// The rules that a source has for its team.
#[derive(Default, Serialize, Deserialize)]
pub struct Rules {
    /// Each with its file, from the source's folder, and its line.
    pub records: Vec<(String, u64, Value)>,
    /// The files that could not be read, each with the line and the cause.
    pub faults: Vec<(String, u64, String)>,
    pub warnings: Vec<(String, u64, String)>,
}

/// The files that agents load from any folder, in lower case.
const RULES_FILES: [&str; 11] = [
    "agent.md",
    "agents.md",
    "agents.override.md",
    "agents.local.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
    "copilot-instructions.md",
    ".clinerules",
    ".cursorrules",
    ".windsurfrules",
];
/// The folders in which agents keep their settings, each with its folder of rules.
const AGENT_FOLDERS: [(&str, &str); 8] = [
    (".claude", "rules"),
    (".cline", "rules"),
    (".clinerules", ""),
    (".copilot", "instructions"),
    (".cursor", "rules"),
    (".gemini", "rules"),
    (".github", "instructions"),
    (".windsurf", "rules"),
];
/// What Cline keeps beside its rules, and loads only when it is asked to.
const NOT_RULES: [&str; 3] = ["hooks", "skills", "workflows"];
const DOCUMENTATION: [&str; 6] = ["content", "doc", "docs", "documentation", "site", "website"];

/// The files in which people collect notes, without their extension.
const NOTES_FILES: [&str; 8] =
    ["conventions", "decisions", "gotchas", "learnings", "lessons", "memory", "notes", "rules"];
/// The folders of rules and of agents' memories.
const NOTES_FOLDERS: [&str; 8] = [
    ".cursor",
    ".windsurf",
    "instructions",
    "memories",
    "memory",
    "memory-bank",
    "rules",
    "steering",
];

/// True for a hidden folder that may have rules files in it.
pub fn is_an_agents_folder(name: &str) -> bool {
    AGENT_FOLDERS.iter().any(|(folder, _)| folder.eq_ignore_ascii_case(name))
}

/// For a rules file, the folder to which its rules apply. The top of a repository is the empty path.
pub fn folder_of_rules(path: &str) -> Option<String> {
    let mut folders = Vec::from_iter(path.split(['/', '\\']));
    let spelt = folders.pop()?;
    let (name, is) = (spelt.to_lowercase(), |a: &str, b: &str| a.eq_ignore_ascii_case(b));
    let extension = name.rsplit('.').next().unwrap_or_default();
    if let Some(place) = folders.iter().rposition(|folder| is_an_agents_folder(folder)) {
        let (_, rules) = AGENT_FOLDERS.iter().find(|(folder, _)| is(folder, folders[place]))?;
        let is_a_rule = match folders.get(place + 1) {
            below if rules.is_empty() => {
                ["md", "txt"].contains(&extension)
                    && below.is_none_or(|it| !NOT_RULES.iter().any(|other| is(other, it)))
            }
            Some(below) => is(below, rules) && ["md", "mdc"].contains(&extension),
            None => RULES_FILES.contains(&&*name) || extension == "mdc" || name == *rules,
        };
        if is_a_rule {
            return Some(folders[..place].join("/"));
        }
        if folders.get(place + 1).is_some_and(|below| is(below, "skills")) {
            return None;
        }
    }
    if RULES_FILES.contains(&&*name) && !is_a_page(path) {
        return Some(folders.join("/"));
    }
    if extension == "mdc" || name.ends_with(".instructions.md") {
        Some(String::new())
    } else {
        None
    }
}

/// In a folder of documentation, `agents.md` and `memory.md` are pages about those subjects.
fn is_a_page(path: &str) -> bool {
    let mut parts = path.rsplit(['/', '\\']);
    parts.next().is_some_and(|name| name.starts_with(char::is_lowercase))
        && parts
            .take(3)
            .any(|folder| DOCUMENTATION.iter().any(|it| it.eq_ignore_ascii_case(folder)))
}

/// True for a folder such as `adr`, `decisions` or `architecture-decision-records`.
pub fn is_a_decision_log(folder: &str) -> bool {
    let folder = folder.to_lowercase();
    folder
        .split(['-', '_', ' ', '.'])
        .any(|it| ["adr", "adrs", "decision", "decisions"].contains(&it))
}

/// True for a rules file, a memory tool's file and a decision record.
pub fn holds_notes(path: &str) -> bool {
    if folder_of_rules(path).is_some() {
        return true;
    }
    let (is_a_page, path) = (is_a_page(path), path.to_lowercase());
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    if ["index", "readme"].contains(&stem) || stem.ends_with("template") {
        return false;
    }
    NOTES_FILES.contains(&stem) && !(stem == "memory" && is_a_page)
        || stem.starts_with("adr") && !stem[3..].starts_with(char::is_alphabetic)
        // Further up, an absolute path has folders that say nothing of the file.
        || parts.take(2).any(|folder| NOTES_FOLDERS.contains(&folder) || is_a_decision_log(folder))
}

/// What the first line of an imported rule ends with, so that its text says where it applies.
pub fn scope_in_words(globs: &[String]) -> String {
    const MAX_BYTES: usize = 200;
    let listed = globs.join(", ");
    match listed.len() {
        0 => String::new(),
        1..=MAX_BYTES => format!("(applies to {listed})"),
        _ => format!("(applies to {}…)", &listed[..listed.floor_char_boundary(MAX_BYTES)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_rules_belong_to_the_folder_above_its_settings() {
        for (paths, folder) in [
            (
                "AGENTS.md .cursorrules .claude/CLAUDE.md .claude/rules/a/b.md .clinerules/1.txt",
                Some(""),
            ),
            (".github/copilot-instructions.md .github/instructions/a.instructions.md", Some("")),
            (".windsurf/rules .windsurf/rules/a.md rules/a.mdc Agents.MD", Some("")),
            (
                "web/GEMINI.md web/agents.md web/.cursor/rules/a/RULE.md web/.cline/rules/a.md",
                Some("web"),
            ),
            (".github/workflows/AGENTS.md", Some(".github/workflows")),
            ("docs/gemini.md .clinerules/workflows/a.md .claude/commands/a.md .github/a.md", None),
            (".claude/skills/a/AGENTS.md README.md", None),
        ] {
            for path in paths.split(' ') {
                assert_eq!(folder_of_rules(path).as_deref(), folder, "{path}");
            }
        }
    }

    #[test]
    fn rules_memories_and_decisions_are_notes_and_other_prose_is_not() {
        for path in ["Claude.local.md", "a.mdc", "doc/adr/0001-a.md", "ADR-7.md", "x/memory/a.md"] {
            assert!(holds_notes(path), "{path}");
        }
        for path in ["README.md", "adr/template.md", "adrift.md", "/srv/memory/shop/docs/a.md"] {
            assert!(!holds_notes(path), "{path}");
        }
    }
}
