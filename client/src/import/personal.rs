//! Which files are their user's own, and so not for the team: those that git ignores, and those that
//! agents read as one person's instructions.

use std::collections::HashSet;
use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use super::front_matter::FrontMatter;
use crate::worktree::checkout::git;

/// The folders whose instructions apply to all of one user's projects: each in a home, and the
/// variable that moves it.
const AGENT_FOLDERS: [(&str, &str); 4] = [
    (".claude", "CLAUDE_CONFIG_DIR"),
    (".codex", "CODEX_HOME"),
    (".copilot", "COPILOT_HOME"),
    (".gemini", "GEMINI_CLI_HOME"),
];
/// The same for the agents that have no such variable.
const OTHER_FOLDERS: [&str; 7] = [
    ".agents",
    ".cline",
    ".codeium/windsurf/memories",
    ".config/opencode",
    ".cursor",
    "Cline/Rules",
    "Documents/Cline/Rules",
];

/// For a file or a folder that a user has named.
pub fn is_personal(path: &Path) -> Result<bool> {
    let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
    let ignored = Ignored::around(folder)?;
    Ok(has_personal_name(path) || real.ancestors().any(|it| ignored.0.contains(it)))
}

/// True for the likes of `CLAUDE.local.md`, `AGENTS.override.md` and `~/.claude/CLAUDE.md`. A link
/// counts by its own place and by its target's.
pub fn has_personal_name(file: &Path) -> bool {
    let folders = agent_folders();
    let own_place = || {
        let file = path::absolute(file).ok()?;
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    };
    own_place().into_iter().chain(file.canonicalize()).any(|file| {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_in = |folder: &PathBuf| {
            file.parent() == Some(folder)
                || ["rules", "instructions"].iter().any(|it| file.starts_with(folder.join(it)))
        };
        stem.ends_with(".local") || stem.ends_with(".override") || folders.iter().any(is_in)
    })
}

/// Whether a Markdown file with this text is one person's own, by its name or its front matter.
pub fn is_private_file(file: &Path, text: &str) -> bool {
    has_personal_name(file) || FrontMatter::marks_private(text)
}

/// Their real paths, for those that exist.
fn agent_folders() -> Vec<PathBuf> {
    let places = |(name, variable): (&str, &str)| {
        let chosen = env::var_os(variable).map(PathBuf::from);
        // Gemini's variable names a home, and the others name the folder itself.
        let chosen = chosen.map(|it| if name == ".gemini" { it.join(name) } else { it });
        env::home_dir().map(|home| home.join(name)).into_iter().chain(chosen)
    };
    let others = OTHER_FOLDERS.into_iter().filter_map(|name| Some(env::home_dir()?.join(name)));
    AGENT_FOLDERS
        .into_iter()
        .flat_map(places)
        .chain(others)
        .filter_map(|it| it.canonicalize().ok())
        .collect()
}

/// The real paths of files and folders that git ignores.
#[derive(Default)]
pub struct Ignored(HashSet<PathBuf>);

impl Ignored {
    /// Those of the repository that a folder is in. It fails if there is one that git cannot read.
    pub fn around(folder: &Path) -> Result<Self> {
        let mut ignored = Self::default();
        if let Some(root) = folder.ancestors().find(|it| it.join(".git").exists()) {
            ignored.add_repository(root)?;
        }
        Ok(ignored)
    }

    pub fn add_repository(&mut self, root: &Path) -> Result<()> {
        let question = "ls-files -z --others --ignored --exclude-standard --directory";
        let listed = git(root, &Vec::from_iter(question.split(' '))).with_context(|| {
            format!(
                "git cannot tell which files of {} it ignores; check that git is installed, and \
                 that `git status` works there",
                root.display()
            )
        })?;
        self.0.extend(listed.split_terminator('\0').map(|path| root.join(path)));
        Ok(())
    }

    pub fn contains(&self, real_path: &Path) -> bool {
        self.0.contains(real_path)
    }
}
