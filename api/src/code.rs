//! What ties a note to the code that it is about. `docs/code.md` has the rules.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_COMMIT_BYTES, MAX_FILE_BYTES, MAX_PATH_BYTES};
use crate::{AnchorKind, Basis, StaleReason, is_false};

/// After a commit's id, this says that the work tree had changes, as it does in `git describe`.
pub const DIRTY: &str = "-dirty";

/// A file or a symbol that a note is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Anchor {
    #[schemars(with = "AnchorKind")]
    pub kind: AnchorKind,
    /// As the note spells it.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub name: String,
    /// From the top of the repository.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub path: String,
}

/// One reason why a note may no longer hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stale {
    /// The name of the anchor.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub anchor: String,
    #[schemars(with = "StaleReason")]
    pub reason: StaleReason,
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub detail: String,
    /// The commit that did it. It is null for a change that is not committed yet.
    #[schemars(length(max = MAX_COMMIT_BYTES))]
    pub commit: Option<String>,
}

/// An anchor whose code has changed since the note was written, and is still there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    /// The name of the anchor, or the line that the note quotes.
    #[schemars(length(max = MAX_FILE_BYTES))]
    pub anchor: String,
    /// The commit that did it. It is null for a change that is not committed yet.
    #[schemars(length(max = MAX_COMMIT_BYTES))]
    pub commit: Option<String>,
    #[schemars(length(max = MAX_PATH_BYTES))]
    pub detail: String,
}

/// What a note seems to say of the code, before any code has been looked at.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// When the note was written, or last corrected or confirmed.
    pub asserted_at: Timestamp,
    /// True if that was a correction or a confirmation.
    pub is_renewed: bool,
    pub basis: Basis,
    pub commit: Option<String>,
    pub branch: Option<String>,
    /// The paths that its author gave, each from the top of the repository.
    pub files: Vec<String>,
    /// The paths in its text, which may lack their first folders.
    pub paths: Vec<String>,
    /// The folder that it applies to, from which its paths and names are looked for first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The code-shaped names in its text, such as `parse_config` or `Context.invoke`. A parameter
    /// is spelt `Client(app=)`.
    pub names: Vec<String>,
    /// The numbers and strings that it quotes.
    pub values: Vec<String>,
    /// The make targets and package scripts that it runs, such as `npm run test:e2e`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<String>,
    /// The packages that it gives a version of, each with that version.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<(String, String)>,
    /// The lines of code that it quotes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<String>,
}

/// What a repository had of a [`Claim`] when the note was written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anchoring {
    /// The commit at which the ties were found. Without one, none of them can go stale.
    pub baseline: Option<String>,
    /// True if a later look may find more, because the author had not committed or pushed yet.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_provisional: bool,
    pub ties: Vec<Tie>,
}

/// An anchor, with all that it takes to tell whether it still holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tie {
    pub name: String,
    pub hold: Hold,
    /// The first few files that had it.
    pub paths: Vec<String>,
    /// True if the note itself says in which file the symbol is.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_placed: bool,
    /// The value that it had, if the note quotes that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// In what way the code had a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// As a file or a folder.
    Path,
    /// As a definition.
    Defined,
    /// As a definition in the class or type that the name begins with.
    Member,
    /// Anywhere outside a comment, as a setting's key or a parameter is.
    Named,
    /// In the signature of the function, or of the class's constructor, that the name begins with.
    Parameter,
    /// As a make target or a package script.
    Task,
    /// As a dependency, at the version in the tie's value.
    Pin,
    /// As a line of code. Such a tie can drift, and never goes stale.
    Quote,
}

impl Claim {
    /// True if no state of the code could bear on the note.
    pub fn is_empty(&self) -> bool {
        self.mentions() == 0 && self.branch.as_deref().is_none_or(is_trunk)
    }

    /// How many ties it could have.
    pub fn mentions(&self) -> usize {
        let lists = [&self.files, &self.paths, &self.names, &self.tasks, &self.quotes];
        lists.iter().map(|list| list.len()).sum::<usize>() + self.pins.len()
    }
}

/// True for the usual names of the branch that all others are merged into.
pub fn is_trunk(branch: &str) -> bool {
    ["main", "master", "trunk"].contains(&branch)
}

/// True for a commit's id, whole or abbreviated. Git cannot take such a text for an option.
pub fn is_commit_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A path within a repository as git spells it, or none if it leaves the repository. The top of
/// the repository is the empty path.
pub fn normal_path(path: &str) -> Option<String> {
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    if has_drive || path.starts_with(['/', '\\']) || path.starts_with("~/") {
        return None;
    }
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            name if name.contains(char::is_control) => return None,
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// The path, and each shorter one that a note might call it by, down to the file's name.
pub fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}

/// The folders that hold the path, the nearest first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.rsplit_once('/')?.0)).skip(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_spelt_as_git_does_and_cannot_leave_the_repository() {
        for given in ["src/a.rs", "./src//a.rs", r"src\a.rs", "lib/../src/a.rs"] {
            assert_eq!(normal_path(given).as_deref(), Some("src/a.rs"), "{given}");
        }
        for outside in ["/etc/passwd", "../a", "src/../../a", r"C:\a", "~/a", "a\nb"] {
            assert_eq!(normal_path(outside), None, "{outside}");
        }
    }
}
