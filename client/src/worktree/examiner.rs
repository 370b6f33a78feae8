//! Holds the notes that a hook is about to show against the user's work tree.
//!
//! The first look at a note can mean a search of the whole repository, which may take longer than
//! a hook has. So a child process does the work and saves each result, and it goes on when the
//! hook gives up. The hook then shows the marks that the server has.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, thread};

use agent_memory_api::code::{Stale, is_commit_id};
use agent_memory_api::tools::{Claimed, CodeClaim};
use agent_memory_code::check::{self, Finding, Subject, Target};
use agent_memory_code::git::Git;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::checkout::{Checkout, Stamp, stamp};
use super::findings;

/// How long a child waits for an earlier one, so that they do not pile up behind a long search.
const QUEUE_LIMIT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Question {
    code: CodeClaim,
    /// The server's marks.
    marks: Vec<Stale>,
}

/// A finding, with the state of the work tree for which it holds.
#[derive(Serialize, Deserialize)]
struct Saved {
    finding: Finding,
    marks: Vec<Stale>,
    head: Option<[Stamp; 2]>,
    /// One for each of the finding's paths.
    files: Vec<Stamp>,
}

/// Brings each note's marks and branch into line with the work tree. Gives what was found of each,
/// if that is known by the deadline.
pub async fn examine(
    checkout: Option<&Checkout>,
    notes: &mut [Claimed],
    deadline: Instant,
) -> Vec<Option<Finding>> {
    let mut findings = vec![None; notes.len()];
    let Some(checkout) = checkout else { return findings };
    let (mut open, mut questions) = (Vec::new(), Vec::new());
    for (place, Claimed { memory, code }) in notes.iter().enumerate() {
        let Some(code) = code.clone() else { continue };
        let question = Question { code, marks: memory.stale.clone() };
        match Saved::of(checkout, &question).filter(|it| it.still_holds(checkout, &question)) {
            Some(saved) => findings[place] = Some(saved.finding),
            None => {
                open.push(place);
                questions.push(question);
            }
        }
    }
    if !questions.is_empty()
        && let Ok(Ok(answers)) =
            tokio::time::timeout_at(deadline.into(), ask(checkout, &questions)).await
    {
        open.into_iter().zip(answers).for_each(|(place, it)| findings[place] = Some(it));
    }
    for (Claimed { memory, .. }, finding) in notes.iter_mut().zip(&findings) {
        if let Some(Finding { anchoring, stale, drift, is_merged, .. }) = finding {
            memory.stale.clone_from(stale);
            if anchoring.baseline.is_some() {
                memory.drift.clone_from(drift);
            }
            memory.branch.take_if(|_| *is_merged);
        }
    }
    findings
}

async fn ask(checkout: &Checkout, questions: &[Question]) -> Result<Vec<Finding>> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("examine").current_dir(&checkout.root);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    child.stdin.take().expect("it is piped").write_all(&serde_json::to_vec(questions)?).await?;
    Ok(serde_json::from_slice(&child.wait_with_output().await?.stdout)?)
}

/// Runs in the child: reads the questions, and writes a finding for each.
pub fn serve() -> Result<()> {
    let questions: Vec<Question> = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let checkout = Checkout::around(".".as_ref()).context("this is no work tree")?;
    // Where nothing can be saved, the answers are still of use.
    let lock = folder_of(&checkout).ok().and_then(|it| open_lock(&it).ok());
    lock.as_ref().map(wait_for).transpose()?;
    let head = checkout.head_stamp();
    let git = Git::around(&checkout.root).context("it has no commit")?;
    let subject = |question: &Question| {
        let own = Saved::of(&checkout, question).map(|saved| saved.finding.anchoring);
        let anchoring = own.filter(|it| !it.is_provisional).or(question.code.anchoring.clone());
        Subject { claim: question.code.claim.clone(), anchoring, earlier_head: None }
    };
    let mut findings =
        check::check(&git, Target::WorkTree, &Vec::from_iter(questions.iter().map(subject)))?;
    for (question, finding) in questions.iter().zip(&mut findings) {
        merge_server_marks(&git, finding, &question.marks);
        let files = finding.paths.iter().map(|path| stamp(&checkout.root.join(path))).collect();
        let saved = Saved { finding: finding.clone(), marks: question.marks.clone(), head, files };
        let _ = saved.write(&checkout, question);
    }
    serde_json::to_writer(io::stdout(), &findings)?;
    Ok(io::stdout().flush()?)
}

/// A mark of the server's stays unless this work tree has its commit, and so knows better.
fn merge_server_marks(git: &Git, finding: &mut Finding, marks: &[Stale]) {
    for mark in marks {
        let has_it = |commit: &str| is_commit_id(commit) && git.is_ancestor(commit, &git.head);
        let is_known = finding.stale.iter().any(|own| own.anchor == mark.anchor)
            || finding.anchoring.baseline.is_some() && mark.commit.as_deref().is_some_and(has_it);
        finding.stale.extend((!is_known).then(|| mark.clone()));
    }
}

impl Saved {
    fn of(checkout: &Checkout, question: &Question) -> Option<Self> {
        serde_json::from_slice(
            &fs::read(folder_of(checkout).ok()?.join(hash(&question.code.claim))).ok()?,
        )
        .ok()
    }

    /// A change that is not committed may be half done, and go on in a file that is not watched.
    fn still_holds(&self, checkout: &Checkout, question: &Question) -> bool {
        let Self { finding, marks, head, files } = self;
        head.is_some()
            && (*head, marks) == (checkout.head_stamp(), &question.marks)
            && finding.stale.iter().all(|mark| mark.commit.is_some())
            && finding
                .paths
                .iter()
                .map(|path| stamp(&checkout.root.join(path)))
                .eq(files.iter().copied())
    }

    fn write(&self, checkout: &Checkout, question: &Question) -> Result<()> {
        let folder = folder_of(checkout)?;
        let mut staged = tempfile::NamedTempFile::new_in(&folder)?;
        staged.write_all(&serde_json::to_vec(self)?)?;
        Ok(staged.persist(folder.join(hash(&question.code.claim))).map(drop)?)
    }
}

fn open_lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    File::create(folder.join("lock"))
}

fn wait_for(lock: &File) -> Result<()> {
    let began = Instant::now();
    while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        ensure!(began.elapsed() < QUEUE_LIMIT, "an earlier search is still under way");
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

fn folder_of(checkout: &Checkout) -> Result<PathBuf> {
    Ok(findings::folder()?.join(hash(&checkout.root)))
}

fn hash(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}
