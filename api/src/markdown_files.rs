//! Tells by its path whether a Markdown file holds notes, or prose that goes to the archive.

/// The files in which agents look for their rules, and in which people collect notes, without their extension.
const RULES_FILES: [&str; 15] = [
    "decisions",
    "gotchas",
    "learnings",
    "lessons",
    "notes",
    "rules",
    "agent",
    "agents",
    "agents.override",
    "claude",
    "claude.local",
    "conventions",
    "copilot-instructions",
    "gemini",
    "memory",
];
/// The folders of agents' rules, of their memories, and of decision records.
const FOLDERS: [&str; 13] = [
    ".clinerules",
    "adr",
    "adrs",
    "decision-records",
    "decisions",
    "instructions",
    "memories",
    "memory",
    "memory-bank",
    "rules",
    "steering",
    ".cursor",
    ".windsurf",
];

/// True for a rules file, a memory tool's file and a decision record.
pub fn holds_notes(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.next().unwrap_or_default();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    RULES_FILES.contains(&stem)
        || extension == "mdc"
        || stem.ends_with(".instructions")
        || stem.starts_with("adr") && !stem[3..].starts_with(char::is_alphabetic)
        // Further up, an absolute path has folders that say nothing of the file.
        || parts.take(2).any(|folder| FOLDERS.contains(&folder))
}

#[cfg(test)]
mod tests {
    use super::holds_notes;

    #[test]
    fn rules_memories_and_decisions_are_notes_and_other_prose_is_not() {
        for path in [
            "web/AGENTS.md",
            "Claude.local.md",
            "a.mdc",
            "doc/adr/0001-a.md",
            "ADR-7.md",
            "x/memory/a.md",
        ] {
            assert!(holds_notes(path), "{path}");
        }
        for path in ["README.md", "docs/guide.md", "adrift.md", "/srv/memory/shop/docs/a.md"] {
            assert!(!holds_notes(path), "{path}");
        }
    }
}
