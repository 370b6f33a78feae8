//! All that touches a source happens in a child process, as the source's owner. Git runs the
//! repository's hooks, and a link or a parser's bug must reach nothing that the owner could not.

mod git;
pub mod promotion;
pub mod retraction;
pub mod scan;
pub mod trace;

use std::collections::HashMap;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use agent_memory_api::markdown_files::Rules;
use agent_memory_code::check::changes::{self, Changes};
use agent_memory_code::check::{self, Subject, Target};
use agent_memory_code::clone::Gap;
use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{self, Pid, User};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use self::promotion::{Branch, Bullet};
use self::retraction::Retraction;
use self::trace::Query;
use crate::domain::document::{Fingerprint, Folder};
use crate::unix;

/// Between two replies. A fetch or a check can take long; a hook must not outlast the transaction
/// that waits.
const LONG_LIMIT: Duration = Duration::from_secs(600);
const USUAL_LIMIT: Duration = Duration::from_secs(45);

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Gives a [`git::Repository`], if the folder is in one.
    Inspect,
    Fetch,
    /// Gives a [`scan::Finding`] for each file.
    Scan(HashMap<String, Fingerprint>),
    /// Gives the commit.
    Promote(Bullet),
    /// Gives the commit of an earlier `Promote`, if there is one.
    Find(Bullet),
    /// Gives a [`promotion::Withdrawal`].
    Withdraw(Bullet),
    /// Gives a [`trace::Trace`], if the bullet's line can be told.
    Trace(Query),
    /// Gives the commits that it rewrote, by decision.
    Retract(Retraction),
    /// Says whether the branch waits to be merged.
    IsPending(Branch),
    /// Says for each bullet whether it has reached its base branch.
    AreMerged(Vec<Bullet>),
    /// Gives the paths of the files that git does not know.
    Untracked,
    /// Gives a [`CodeState`] since this commit, if the folder is in a repository that has commits.
    CodeState(Option<String>),
    /// Gives a [`check::Finding`] for each note.
    Check(Vec<Subject>),
    /// Gives the [`Rules`] that the source has for this project.
    Rules(String),
}

#[derive(Serialize, Deserialize)]
pub struct CodeState {
    pub head: String,
    /// None if anything may have changed.
    pub changes: Option<Changes>,
    /// Why this clone cannot give every mark, if it lacks some of its history.
    pub gap: Option<String>,
}

pub use self::git::Repository;

/// A child process that runs one task as the owner of a source.
pub struct OwnerProcess {
    child: Child,
    /// Held open while the task is wanted. The kernel closes it however this process ends.
    _input: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    timeout: Duration,
}

/// Runs a task that has one reply.
pub async fn run_as_owner<T: DeserializeOwned>(folder: &Folder, task: Task) -> Result<T> {
    let mut process = OwnerProcess::start(folder, task).await?;
    let reply = process.next().await?.context("the owner's process gave no answer")?;
    process.next::<()>().await.map(|_| reply)
}

impl OwnerProcess {
    pub async fn start(folder: &Folder, task: Task) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("as-owner").stdin(Stdio::piped()).stdout(Stdio::piped());
        if folder.owner != users::get_effective_uid() {
            command.env_clear().env("PATH", format!("/usr/local/bin:{}", mcp_platform::PATH));
        }
        let mut child = command.spawn()?;
        let (output, mut input) = child.stdout.take().zip(child.stdin.take()).expect("piped");
        input.write_all((serde_json::to_string(&(folder, &task))? + "\n").as_bytes()).await?;
        let timeout = if matches!(task, Task::Fetch | Task::Check(_) | Task::Rules(_)) {
            LONG_LIMIT
        } else {
            USUAL_LIMIT
        };
        Ok(Self { child, _input: input, replies: BufReader::new(output).lines(), timeout })
    }

    /// None once the task has ended well.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let line = tokio::time::timeout(self.timeout, self.replies.next_line()).await;
        let seconds = self.timeout.as_secs();
        match line.map_err(|_| anyhow!("git or the disk did not answer within {seconds} s"))?? {
            Some(line) => serde_json::from_str::<Result<T, String>>(&line)?
                .map(Some)
                .map_err(|cause| anyhow!(cause)),
            None => {
                let status = self.child.wait().await?;
                ensure!(status.success(), "the owner's process ended early ({status})");
                Ok(None)
            }
        }
    }
}

/// Ends the child, together with git and its hooks.
impl Drop for OwnerProcess {
    fn drop(&mut self) {
        let _ = self.child.id().map(|id| killpg(Pid::from_raw(id as i32), Signal::SIGKILL));
    }
}

/// The client's readers of Markdown, with which a sync takes a file as an import does.
pub struct Readers {
    pub rules_of_a_source: fn(&Path, &str) -> Result<Rules>,
    pub is_private_file: fn(&Path, &str) -> bool,
}

/// Runs in the child: reads one task, becomes the owner, and writes the replies.
pub fn serve(readers: &Readers) -> Result<()> {
    // In a session of its own, a hook cannot reach the operator's terminal.
    unistd::setsid()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let (folder, task): (Folder, Task) = serde_json::from_str(&line)?;
    std::thread::spawn(end_with_input);
    let outcome = enter(&folder).and_then(|git| match task {
        Task::Inspect => reply(git.repository()?),
        Task::Fetch => reply(git.fetch()?),
        Task::Scan(known) => scan::run(&git, &known, readers, reply),
        Task::Promote(bullet) => reply(bullet.promote(&git)?),
        Task::Find(bullet) => reply(bullet.find(&git)?),
        Task::Withdraw(bullet) => reply(bullet.withdraw(&git)?),
        Task::Trace(query) => reply(query.trace(&git)?),
        Task::Retract(retraction) => reply(retraction.run(&git)?),
        Task::IsPending(branch) => reply(branch.pending(&git)?.is_some()),
        Task::AreMerged(bullets) => {
            reply(bullets.iter().map(|it| it.is_merged(&git)).collect::<Result<Vec<_>>>()?)
        }
        Task::Rules(project) => reply((readers.rules_of_a_source)(&folder.path, &project)?),
        Task::Untracked => reply(git.untracked()?),
        Task::CodeState(last) => reply(git.code().map(|it| code_state(&it, last)).transpose()?),
        Task::Check(subjects) => {
            let code = git.code().context("it is no repository any more")?;
            reply(check::check(&code, Target::Head, &subjects)?)
        }
    });
    outcome.or_else(|error| write_line(&Err::<(), _>(format!("{error:#}"))))
}

fn code_state(git: &agent_memory_code::git::Git, last: Option<String>) -> Result<CodeState> {
    let gap = git.gap()?;
    let comparable = if gap == Some(Gap::Partial) { None } else { last };
    let changes = comparable.map(|commit| changes::since(git, &commit)).transpose()?.flatten();
    Ok(CodeState { head: git.head.clone(), changes, gap: gap.map(|gap| gap.to_string()) })
}

/// Waits for the end of the input, which says that the command is gone. Then it ends this process,
/// with git and its hooks.
fn end_with_input() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    // SIGTERM lets git remove its lock files. The shell outlives it, to kill what has ignored it.
    let script = "trap '' TERM; kill -s TERM 0; sleep 1; kill -s KILL 0";
    let mut shell = std::process::Command::new("/bin/sh");
    let _ = shell.args(["-c", script]).stdout(Stdio::null()).stderr(Stdio::null()).status();
    let _ = killpg(Pid::this(), Signal::SIGKILL);
}

/// Becomes the owner, in the folder.
fn enter(Folder { path, owner }: &Folder) -> Result<git::Git> {
    let cannot = || format!("cannot read {}", path.display());
    let (user, mut home) = (User::from_uid((*owner).into())?, None);
    if unix::is_root() && *owner != 0 {
        let user = user.with_context(|| {
            format!("{} belongs to uid {owner}, which has no account; chown it", path.display())
        })?;
        unix::become_user(&user)?;
        home = Some(user.dir);
    }
    std::env::set_current_dir(path).with_context(cannot)?;
    ensure!(
        std::env::current_dir()? == *path && std::fs::metadata(".")?.uid() == *owner,
        "{} has changed owner or become a link; if that is right, run `docs add` on it again",
        path.display()
    );
    Ok(git::Git { home })
}

fn reply(value: impl Serialize) -> Result<()> {
    write_line(&Ok::<_, ()>(value))
}

fn write_line(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?)
}
