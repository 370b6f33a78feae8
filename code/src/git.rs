//! Runs git, only to read. Any user can see a process's arguments, so no word of a note, and no path
//! that a note names, is among them.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::thread;
use std::time::SystemTime;

/// A larger file is generated, and is not read.
pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;

/// A work tree that has at least one commit.
#[derive(Clone, Debug)]
pub struct Git {
    pub root: PathBuf,
    pub head: String,
    /// None while no branch is checked out.
    pub branch: Option<String>,
    pub(crate) is_shallow: bool,
    /// The folder that it was opened in, below `root` and with its last slash.
    pub(crate) prefix: String,
    pub(crate) home: Option<PathBuf>,
}

/// A file that differs between two commits.
pub(crate) struct Difference {
    pub path: String,
    /// The ids of its content, on each side that has it.
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Git in this folder, with no input and no effect of the caller's environment on which repository it
/// means. Every run of git in the product starts here. `home` replaces `HOME`.
pub fn command(folder: &Path, home: Option<&Path>) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "log.showSignature=false", "-c", "log.follow=false"]);
    git.current_dir(folder).envs(home.map(|home| ("HOME", home))).stdin(Stdio::null());
    // With SUDO_UID, root's git would trust that user's repository, and run its hooks.
    for inherited in ["SUDO_UID", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(inherited);
    }
    git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    git.env("GIT_LITERAL_PATHSPECS", "1");
    git
}

impl Git {
    /// The repository that holds a folder. None if there is none, or no commit, or no git.
    pub fn around(folder: &Path) -> Option<Self> {
        Self::within(folder, None).map(|git| Self { prefix: String::new(), ..git })
    }

    /// The same, but blind to the files outside the folder. `home` replaces `HOME`.
    pub fn within(folder: &Path, home: Option<PathBuf>) -> Option<Self> {
        let (head, prefix) = Default::default();
        let git = Self { root: folder.into(), head, branch: None, is_shallow: false, prefix, home };
        let question = "rev-parse --show-toplevel --show-prefix --is-shallow-repository HEAD \
                        --symbolic-full-name HEAD";
        let facts = git.run(&Vec::from_iter(question.split(' '))).ok()?;
        let [root, prefix, is_shallow, head, name] = Vec::from_iter(facts.lines())[..] else {
            return None;
        };
        Some(Self {
            root: root.into(),
            head: head.into(),
            branch: name.strip_prefix("refs/heads/").map(String::from),
            is_shallow: is_shallow == "true",
            prefix: prefix.into(),
            ..git
        })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut git = command(&self.root, self.home.as_deref());
        git.args(arguments).env("GIT_NO_LAZY_FETCH", "1");
        git
    }

    pub fn run(&self, arguments: &[&str]) -> io::Result<String> {
        printed(arguments[0], self.command(arguments).output()?)
    }

    /// The commits up to `HEAD` that changed a path, one a line, in this format.
    pub(crate) fn log_of(&self, path: &str, format: &str) -> io::Result<String> {
        let mut command = self.command(&["log", format, "--stdin"]);
        let mut git =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let request = format!("{}\n--\n{path}\n", self.head);
        git.stdin.take().expect("it is piped").write_all(request.as_bytes())?;
        printed("log", git.wait_with_output()?)
    }

    /// Whether a file was changed after this time. One that is gone goes by its nearest folder.
    pub(crate) fn was_touched_since(&self, path: &str, time: impl Into<SystemTime>) -> bool {
        let (file, time) = (self.root.join(path), time.into());
        let modified = file.ancestors().find_map(|it| it.symlink_metadata().ok()?.modified().ok());
        modified.is_none_or(|modified| modified > time)
    }

    /// The files that differ from the last commit, with those that git does not know yet.
    pub fn uncommitted(&self) -> io::Result<Vec<String>> {
        let listed = self.run(&["status", "--porcelain", "-z", "--no-renames", "-uall"])?;
        Ok(listed.split('\0').filter_map(|entry| entry.get(3..)).map(String::from).collect())
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit, of]).is_ok()
    }

    pub(crate) fn sees(&self, path: &str) -> bool {
        path.starts_with(&self.prefix) && !path.contains(char::is_control)
    }

    /// Without `from`, every file of `to` is new.
    pub(crate) fn differences(&self, from: Option<&str>, to: &str) -> io::Result<Vec<Difference>> {
        let content = |id: &str| id.bytes().any(|digit| digit != b'0').then(|| id.to_owned());
        let mut differences: Vec<_> = match from {
            Some(from) => {
                let listed = self.run(&["diff-tree", "-r", "-z", "--no-renames", from, to])?;
                let read = |entry: &[&str]| {
                    let mut ids = entry[0].split(' ').skip(2).map(content);
                    let (before, after) = (ids.next()?, ids.next()?);
                    Some(Difference { path: entry[1].into(), before, after })
                };
                Vec::from_iter(listed.split('\0')).chunks_exact(2).filter_map(read).collect()
            }
            None => {
                let read = |entry: &str| {
                    let (facts, path) = entry.split_once('\t')?;
                    let after = content(facts.rsplit(' ').next()?);
                    Some(Difference { path: path.into(), before: None, after })
                };
                self.run(&["ls-tree", "-r", "-z", to])?.split('\0').filter_map(read).collect()
            }
        };
        differences.retain(|difference| self.sees(&difference.path));
        Ok(differences)
    }
}

fn printed(command: &str, output: Output) -> io::Result<String> {
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("git {command}: {}", complaint.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A running `git cat-file`, which gives any number of objects for the price of one process.
pub(crate) struct Objects {
    child: Child,
    replies: BufReader<ChildStdout>,
}

pub(crate) struct Object {
    pub id: String,
    /// None unless it is a file of text, and small enough to read.
    pub text: Option<String>,
}

impl Objects {
    pub fn open(git: &Git) -> io::Result<Self> {
        let mut command = git.command(&["cat-file", "--batch"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        Ok(Self { replies: BufReader::new(child.stdout.take().expect("it is piped")), child })
    }

    /// `name` is an object's id, or `COMMIT:PATH`.
    pub fn read(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.child
            .stdin
            .as_ref()
            .expect("it is piped")
            .write_all(format!("{name}\n").as_bytes())?;
        next_object(&mut self.replies)
    }

    /// Reads many objects without waiting for each. `visit` gets the text of each, in their order.
    pub fn read_all(&mut self, ids: &[&str], mut visit: impl FnMut(usize, &str)) -> io::Result<()> {
        let mut requests = BufWriter::new(self.child.stdin.as_ref().expect("it is piped"));
        thread::scope(|scope| {
            scope.spawn(move || ids.iter().try_for_each(|id| writeln!(requests, "{id}")));
            for place in 0..ids.len() {
                let text = next_object(&mut self.replies)?.and_then(|object| object.text);
                visit(place, text.as_deref().unwrap_or_default());
            }
            Ok(())
        })
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn next_object(replies: &mut impl BufRead) -> io::Result<Option<Object>> {
    let mut header = String::new();
    if replies.read_line(&mut header)? == 0 {
        return Err(io::Error::other("git cat-file ended early; the repository may be damaged"));
    }
    let [id, kind, size] = Vec::from_iter(header.trim_end().split(' '))[..] else {
        return Ok(None);
    };
    let Ok(size) = size.parse::<u64>() else { return Ok(None) };
    let wanted = if kind == "blob" && size <= MAX_FILE_BYTES { size } else { 0 };
    let mut bytes = Vec::new();
    replies.take(wanted).read_to_end(&mut bytes)?;
    // The rest, and the line break after it.
    io::copy(&mut replies.take(size - wanted + 1), &mut io::sink())?;
    Ok(Some(Object { id: id.into(), text: text_of(&bytes).filter(|_| wanted == size) }))
}

/// None for a binary file.
pub(crate) fn text_of(bytes: &[u8]) -> Option<String> {
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(bytes).into_owned())
}
