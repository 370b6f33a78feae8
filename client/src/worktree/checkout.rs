//! The git work tree that a user is in: which commit it stands on, and how it names its files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use agent_memory_api::code::{DIRTY, is_commit_id, normal_path};
use agent_memory_api::limits::MAX_BRANCH_BYTES;
use agent_memory_code::git;

#[derive(Clone)]
pub struct Checkout {
    pub root: PathBuf,
    /// The folder that it was found from, below `root` and with its last slash.
    pub prefix: String,
    pub git_folder: PathBuf,
}

/// The arguments that tell a tool where a note's author stood.
#[derive(Clone, Default)]
pub struct Position {
    pub branch: Option<String>,
    pub commit: Option<String>,
}

/// It changes whenever a file does. None stands for a file that is not there.
pub type Stamp = Option<(SystemTime, u64)>;

impl Checkout {
    /// None outside a work tree, or without git.
    pub fn around(folder: &Path) -> Option<Self> {
        let facts =
            git(folder, &["rev-parse", "--show-toplevel", "--show-prefix", "--absolute-git-dir"])?;
        let [root, prefix, git_folder] = Vec::from_iter(facts.lines())[..] else { return None };
        Some(Self { root: root.into(), prefix: prefix.into(), git_folder: git_folder.into() })
    }

    pub fn position(&self) -> Position {
        let question =
            "status --porcelain=v2 --branch --no-ahead-behind --no-renames --ignore-submodules";
        let status = git(&self.root, &Vec::from_iter(question.split(' '))).unwrap_or_default();
        let header = |name: &str| status.lines().find_map(|line| line.strip_prefix(name));
        let is_dirty = status.lines().any(|line| !line.starts_with('#'));
        let commit = header("# branch.oid ").filter(|id| is_commit_id(id));
        Position {
            branch: header("# branch.head ").filter(|it| *it != "(detached)").map(String::from),
            commit: commit.map(|id| format!("{id}{}", if is_dirty { DIRTY } else { "" })),
        }
    }

    /// It changes whenever `HEAD` moves, and takes no run of git. None if git keeps no such log.
    pub fn head_stamp(&self) -> Option<[Stamp; 2]> {
        let stamps = ["HEAD", "logs/HEAD"].map(|name| stamp(&self.git_folder.join(name)));
        stamps[1].map(|_| stamps)
    }

    /// An absolute path from the top of the work tree, if it is within that.
    pub fn within(&self, path: &Path) -> Option<String> {
        // Git gives the root with its links resolved, and the file need not exist.
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir())?;
        let real = folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?);
        normal_path(path.strip_prefix(&self.root).or(real.strip_prefix(&self.root)).ok()?.to_str()?)
    }

    /// A path that someone has typed, from the top of the work tree. One that leaves the tree stays
    /// as it is, for the server to refuse.
    pub fn typed_path(&self, typed: &str) -> String {
        let here = normal_path(&format!("{}{typed}", self.prefix));
        let exists = |path: &String| self.root.join(path).exists();
        let found = match Path::new(typed).is_absolute() {
            true => self.within(Path::new(typed)),
            false => here.clone().filter(exists).or(normal_path(typed).filter(exists)).or(here),
        };
        found.map_or(typed.into(), |path| if path.is_empty() { ".".into() } else { path })
    }
}

/// None if no branch is checked out there, or if its name is longer than a server takes.
pub fn branch_at(folder: &Path) -> Option<String> {
    let name = git(folder, &["branch", "--show-current"])?.trim_end().to_owned();
    if (1..=MAX_BRANCH_BYTES).contains(&name.len()) { Some(name) } else { None }
}

pub fn stamp(file: &Path) -> Stamp {
    let facts = file.symlink_metadata().ok()?;
    Some((facts.modified().ok()?, facts.len()))
}

/// What git prints, unless it fails.
pub fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = git::command(folder, None).args(arguments).output().ok();
    let output = output.filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}
